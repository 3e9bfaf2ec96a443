// Constructs before main, after it, and around a fork.
#include "check.h"
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int value = 1;

static int increment_on_device() {
  int seen;
#pragma omp target map(tofrom : value) map(from : seen)
  seen = omp_is_initial_device() ? -1 : ++value;
  return seen;
}

static void enter() {
#pragma omp target enter data map(to : value)
}

static void leave() {
#pragma omp target exit data map(from : value)
}

static void finish() {
  increment_on_device();
  leave();
  fprintf(stderr, "the value is %d at exit\n", value);
}

static struct Resident {
  bool is_early = is_running("a_static_object_uses_the_device_before_and_after_main");

  Resident() {
    if (is_early)
      enter();
  }
  ~Resident() {
    if (is_early || is_running("a_static_object_from_before_the_first_use_uses_the_device_after_main"))
      finish();
    if (is_running("a_static_object_from_before_the_first_use_frees_its_data")) {
#pragma omp target exit data map(delete : value)
      fputs("the data is deleted\n", stderr);
    }
  }
} resident;

static void increment_now_and_at_exit() {
  expect_message("the value is 3 at exit");
  CHECK_EQUAL(increment_on_device(), 2);
  CHECK_EQUAL(value, 1);
}

CASE(a_static_object_uses_the_device_before_and_after_main) { increment_now_and_at_exit(); }

CASE(a_static_object_from_before_the_first_use_uses_the_device_after_main) {
  enter();
  increment_now_and_at_exit();
}

CASE(a_static_object_from_before_the_first_use_frees_its_data) {
  expect_message("the data is deleted");
  enter();
  CHECK_EQUAL(increment_on_device(), 2);
}

CASE(an_exit_handler_uses_the_device) {
  enter();
  atexit(finish);
  increment_now_and_at_exit();
}

CASE(an_exit_handler_is_the_first_to_use_the_device) {
  expect_message("the value is 2 at exit");
  atexit(finish);
}

// libomp itself waits for a region that runs on one of its threads.
#if DEVICE != CPU
extern "C" void *llvm_omp_target_alloc_host(size_t bytes, int device);

CASE(the_process_ends_although_a_nowait_region_does_not) {
  auto *is_spinning = (volatile int *)llvm_omp_target_alloc_host(sizeof(int), omp_get_default_device());
  *is_spinning = 0;
#pragma omp target nowait is_device_ptr(is_spinning)
  for (*is_spinning = 1; *is_spinning;) {
  }
  while (!*is_spinning)
    usleep(1000);
}
#endif

// Runs `work` in a child, and returns whether the child ended well.
static bool succeeds_in_child(void (*work)()) {
  pid_t child = fork();
  if (!child) {
    work();
    exit(0);
  }
  int status;
  CHECK_EQUAL(waitpid(child, &status, 0), child);
  return status == 0;
}

CASE(a_child_from_before_the_first_use_has_the_device) {
  CHECK(succeeds_in_child([] { CHECK_EQUAL(increment_on_device(), 2); }));
  CHECK_EQUAL(increment_on_device(), 2);
}

CASE(the_exit_of_a_child_leaves_the_parent_its_data) {
  enter();
  CHECK_EQUAL(increment_on_device(), 2);
  CHECK(succeeds_in_child([] {}));
  CHECK_EQUAL(increment_on_device(), 3);
}

CASE(a_child_cannot_use_the_device_of_its_parent) {
  expect_message("error*fork");
  CHECK_EQUAL(increment_on_device(), 2);
  CHECK(!succeeds_in_child([] { increment_on_device(); }));
  CHECK_EQUAL(increment_on_device(), 3);
}
