/* Shared libraries with device code of their own. */
#include "check.h"
#include <dlfcn.h>
#include <stdio.h>

extern int linked_total;
int add_in_linked_library(int added);
void *llvm_omp_target_lock_mem(void *host, size_t bytes, int device);

typedef struct {
  void *handle;
  int (*add)(int added, int *witness);
  int *total;
} Plugin;

static Plugin open_plugin(const char *path) {
  void *handle = dlopen(path, RTLD_NOW);
  CHECK(handle);
  return (Plugin){handle, dlsym(handle, "add_in_plugin"), dlsym(handle, "plugin_total")};
}

/* The plugin's destructor on the device writes here. */
static _Alignas(4096) int witness[1024];

static int *witness_on_device(void) {
  return DEVICE == CPU ? witness : llvm_omp_target_lock_mem(witness, sizeof witness, omp_get_default_device());
}

CASE(a_linked_library_has_its_own_code_and_variables) {
  CHECK_EQUAL(add_in_linked_library(1), 101);
  CHECK_EQUAL(add_in_linked_library(2), 103);
  CHECK_EQUAL(linked_total, 100);
  CHECK_EQUAL(device_int(&linked_total), 103);
}

CASE(a_library_is_opened_before_the_first_use) {
  Plugin plugin = open_plugin("libplugin.so");
  CHECK_EQUAL(plugin.add(1, NULL), 201);
  CHECK_EQUAL(add_in_linked_library(1), 101);
}

CASE(a_library_is_closed_without_any_use) {
  dlclose(open_plugin("libplugin.so").handle);
  CHECK_EQUAL(add_in_linked_library(1), 101);
}

CASE(a_library_starts_afresh_each_time_that_it_is_opened) {
  int kept = 5, *on_device = witness_on_device();
#pragma omp target enter data map(to : kept)
  for (int round = 1; round <= 3; round++) {
    Plugin plugin = open_plugin("libplugin.so");
    CHECK_EQUAL(device_int(plugin.total), 200);
    CHECK_EQUAL(plugin.add(round, on_device), 200 + round);
    CHECK_EQUAL(*plugin.total, 200);
    dlclose(plugin.handle);
    CHECK(!is_present(plugin.total));
    CHECK_EQUAL(add_in_linked_library(1), 100 + round);
    CHECK_EQUAL(witness[0], 200 + round);
  }
  CHECK_EQUAL(device_int(&kept), 5);
}

static void print_witness(int status, void *unused) { fprintf(stderr, "the destructor saw %d\n", witness[0]); }

/* A handler that is registered this late runs after all libraries have ended, a CPU's images among them. */
__attribute__((destructor)) static void print_witness_last(void) {
  if (is_running("destructors_on_the_device_run_at_exit"))
    on_exit(print_witness, NULL);
}

CASE(destructors_on_the_device_run_at_exit) {
  expect_message("the destructor saw 207");
  CHECK_EQUAL(open_plugin("libplugin.so").add(7, witness_on_device()), 207);
}

static void open_or_offload(int index) {
  for (int round = 0; round < (DEVICE == AMD ? 3 : 30); round++) {
    if (index == 0) {
      Plugin plugin = open_plugin("libplugin.so");
      CHECK_EQUAL(plugin.add(round, NULL), 200 + round);
      dlclose(plugin.handle);
    } else {
      CHECK_EQUAL(add_in_linked_library(0), 100);
    }
  }
}

CASE(a_library_comes_and_goes_while_other_threads_offload) { on_threads(3, open_or_offload); }

#if DEVICE == CPU
static void open_once_or_offload(int index) {
  static _Atomic bool is_open;
  do {
    CHECK_EQUAL(add_in_linked_library(0), 100);
    if (index == 0) {
      CHECK_EQUAL(open_plugin("libplugin.so").add(1, NULL), 208);
      is_open = true;
    }
  } while (!is_open);
}

CASE(a_constructor_offloads_while_another_thread_loads_its_image, "PLUGIN_ADDS_AT_ONCE=1") {
  on_threads(2, open_once_or_offload);
}

/* The two compilers write the table of regions and variables in different forms, and ask for different sonames. */
CASE(a_library_from_another_clang_shares_the_device) {
  Plugin plugin = open_plugin(__clang_major__ == 19 ? "$ORIGIN/../host-22/libplugin.so" : "$ORIGIN/../host-19/libplugin.so");
  CHECK_EQUAL(plugin.add(1, NULL), 201);
  CHECK_EQUAL(device_int(plugin.total), 201);
  CHECK_EQUAL(add_in_linked_library(1), 101);
}
#endif
