/* The calls that clang makes for `<<<...>>>` with -foffload-via-llvm. A bare region stands for the kernel, since the
   suite's GPU programs are built by clang 19, which lacks that flag. */
#include "check.h"

#if DEVICE != CPU && __clang_major__ == 19
#include <ompx.h>

typedef struct {
  unsigned x, y, z;
} Axes;
unsigned __llvmPushCallConfiguration(Axes, Axes, size_t, void *);
unsigned __llvmPopCallConfiguration(Axes *, Axes *, size_t *, void **);
unsigned llvmLaunchKernel(const void *, Axes, Axes, void *, size_t, void *);
void *llvm_omp_target_alloc_host(size_t, int);

extern struct Entry {
  void *key;
  const char *name;
  uint64_t others[2];
} __start_omp_offloading_entries[];

enum { COUNT = 2 * 3 * 4 };

void number_each_thread(int *numbers, long first) {
#pragma omp target teams ompx_bare num_teams(1) thread_limit(4) is_device_ptr(numbers) firstprivate(first)
  {
    int index = (ompx_block_id_y() * 2 + ompx_block_id_x()) * 4 + ompx_thread_id_x();
    numbers[index] = first + index;
  }
}

static void launch(void *arguments) {
  struct Entry *entry = __start_omp_offloading_entries;
  while (!strstr(entry->name, "number_each_thread"))
    entry++;
  Axes grid, block;
  size_t shared_bytes;
  void *stream;
  CHECK_EQUAL(NEWER(__llvmPushCallConfiguration)((Axes){2, 3, 0}, (Axes){4, 0, 0}, 0, NULL), 0);
  /* This stands for a launch within the arguments. */
  NEWER(__llvmPushCallConfiguration)((Axes){9, 9, 9}, (Axes){9, 9, 9}, 9, NULL);
  for (int pop = 0; pop < 2; pop++)
    CHECK_EQUAL(NEWER(__llvmPopCallConfiguration)(&grid, &block, &shared_bytes, &stream), 0);
  CHECK_EQUAL(NEWER(llvmLaunchKernel)(entry->key, grid, block, arguments, shared_bytes, stream), 0);
}

CASE(arguments_come_as_a_block_or_as_pointers) {
  struct {
    void *launch_environment;
    int *numbers;
    long first;
  } block = {NULL, llvm_omp_target_alloc_host(COUNT * sizeof(int), 0), 100};
  launch((uintptr_t[]){sizeof block, (uintptr_t)&block, 0});
  CHECK_RAMP(block.numbers, COUNT, 100);
  void *pointers[] = {&block.launch_environment, &block.numbers, &(long){200}};
  /* Clang 23 sets only the lower half of the first word. */
  launch((uintptr_t[]){0xdead00000003, (uintptr_t)pointers});
  CHECK_RAMP(block.numbers, COUNT, 200);
}
#endif
