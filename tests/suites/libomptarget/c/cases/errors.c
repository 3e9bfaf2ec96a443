/* Errors that end a program, and what their messages say. */
#include "direct.h"

enum { N = 16 };

#if DEVICE == CPU
#define MENDING_FLAG "-fopenmp-targets=x86_64"
#elif DEVICE == AMD
#define MENDING_FLAG "--offload-arch=gfx"
#else
#define MENDING_FLAG "--offload-arch=sm_"
#endif

CASE(a_collision_names_both_variables_and_their_lines) {
  int *whole = new_ramp(N, 0), *part = whole + 4;
  expect_failure();
  expect_message("error*`whole[0:N]` at *errors.c:%d (64 bytes*`part[0:2]` at *errors.c:%d (8 bytes", __LINE__ + 2, __LINE__ + 1);
#pragma omp target enter data map(to : part[0 : 2])
#pragma omp target enter data map(to : whole[0 : N])
}

CASE(a_region_cannot_extend_a_mapping) {
  int a[N] = {0};
  expect_failure();
  expect_message("error*`a[4:8]` at *errors.c:%d*`a[0:8]` at *errors.c:%d", __LINE__ + 2, __LINE__ + 1);
#pragma omp target data map(to : a[0 : 8])
#pragma omp target map(to : a[4 : 8])
  a[4]++;
}

CASE(a_collision_without_names_asks_for_debug_information) {
  int a[N] = {0};
  Entries entries = {0};
  add_entry(&entries, a, a, sizeof a, TO);
  expect_failure();
  expect_message("error*`a[0:8]`*-g");
#pragma omp target data map(to : a[0 : 8])
  enter_data(&entries);
}

CASE(an_item_that_spans_two_mappings_gets_a_warning) {
  int *a = new_ramp(N, 0);
  expect_message("warning*`a[0:N]`*spans*`a[0:8]`*and `a[8:8]`");
#pragma omp target enter data map(alloc : a[0 : 8])
#pragma omp target enter data map(alloc : a[8 : 8])
#pragma omp target update to(a[0 : N])
  CHECK_EQUAL(device_int(a + 7), 7);
}

static int absent[N];

static void expect_absence(int line) {
  expect_failure();
  expect_message("error*`absent[2:3]` at *errors.c:%d*`present`*not mapped", line);
}

CASE(present_fails_on_entry) {
  expect_absence(__LINE__ + 1);
#pragma omp target enter data map(present, to : absent[2 : 3])
}

CASE(present_fails_on_exit) {
  expect_absence(__LINE__ + 1);
#pragma omp target exit data map(present, from : absent[2 : 3])
}

CASE(present_fails_in_an_update) {
  expect_absence(__LINE__ + 1);
#pragma omp target update to(present : absent[2 : 3])
}

CASE(present_fails_for_a_member_of_an_absent_struct) {
  struct {
    int first, second;
  } pair = {0};
  expect_failure();
  expect_message("error*errors.c:%d*`present`*not mapped", __LINE__ + 1);
#pragma omp target enter data map(to : pair.first) map(present, to : pair.second)
}

CASE(a_negative_length_is_refused) {
  int *a = new_ramp(N, 0), length = -2;
  expect_failure();
  expect_message("error*`a[0:length]`*negative");
#pragma omp target enter data map(to : a[0 : length])
}

CASE(a_null_pointer_is_not_copied) {
  int *a = NULL;
  expect_failure();
  expect_message("error*`a[0:N]`*null");
#pragma omp target enter data map(to : a[0 : N])
}

CASE(an_unknown_region_is_an_error) {
  Entries none = {0};
  expect_failure();
  expect_message("error*no registered library has a region");
  run_region(absent, &none);
}

CASE(a_library_that_does_not_fit_gets_a_verdict_and_a_flag) {
  static const char ptx[] = ".version 8.8\n.target sm_121a\n.address_size 64\n.visible .entry region() { ret; }\n";
  static Symbol region = {.version = 1, .kind = 1, .address = &region, .name = "region"};
  static Image image = {ptx, ptx + sizeof ptx, &region, &region + 1};
  static Descriptor library = {1, &image, &region, &region + 1};
  __tgt_register_lib(&library);
  /* The program's own regions still run. */
  int value = 1;
#pragma omp target map(tofrom : value)
  value++;
  CHECK_EQUAL(value, 2);
  expect_failure();
  expect_message("sm_121a");
  expect_message(MENDING_FLAG);
  Entries none = {0};
  run_region(&region, &none);
}

#if DEVICE != CPU
CASE(a_program_that_does_not_fit_gets_a_verdict_and_a_flag, "OFFLOAD_DEVICE=cpu") {
  expect_failure();
  expect_message("no device can run this program");
  expect_message(DEVICE == AMD ? "gfx" : "sm_");
  expect_message("-fopenmp-targets=x86_64");
#pragma omp target enter data map(to : absent)
}

CASE(a_fault_names_its_region_and_the_unmapped_pointer) {
  int *stray = (int *)0x10000, value = 0;
  expect_failure();
  expect_message("`stray`*not mapped");
  expect_message("error*target region `*errors.c:%d` failed", __LINE__ + 1);
#pragma omp target map(from : value)
  value = *stray;
}

CASE(a_fault_with_nowait_names_its_region) {
  int *stray = (int *)0x10000;
  expect_failure();
  expect_message("error*target region `*errors.c:%d` failed", __LINE__ + 1);
#pragma omp target nowait
  *stray = 1;
#pragma omp taskwait
}
#endif
