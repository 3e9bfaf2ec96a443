/* Which device a construct uses: OpenMP 5.2, sections 13.2, 21.2.7 and 21.2.8; and OFFLOAD_DEVICE. */
#include "check.h"
#include <stdio.h>

enum { ON_HOST = -1 };

/* The number that a region on `number` sees as its own. The CPU's code cannot tell that, so there it is `number`. */
static int where_region_runs(int number) {
  int copy = 1, seen = 0;
#pragma omp target device(number) map(to : copy) map(from : seen)
  {
    seen = omp_is_initial_device() ? ON_HOST : DEVICE == CPU ? number : omp_get_device_num();
    copy = 2;
  }
  CHECK_EQUAL(copy, seen == ON_HOST ? 2 : 1);
  return seen;
}

static bool default_is_host(void) {
  bool is_host;
#pragma omp target map(from : is_host)
  is_host = omp_is_initial_device();
  return is_host;
}

/* Checks that a construct without a `device` clause maps on device `number` alone. */
static void check_default_device(int number) {
  int variable = 0;
#pragma omp target data map(to : variable)
  for (int each = 0; each < omp_get_num_devices(); each++)
    CHECK_EQUAL(omp_target_is_present(&variable, each), each == number);
}

static void need_two_devices(void) {
  if (omp_get_num_devices() < 2)
    skip("it needs two devices");
}

CASE(the_host_is_numbered_after_the_devices) {
  int count = omp_get_num_devices();
  CHECK(DEVICE == CPU ? count == 4 : count > 0);
  CHECK_EQUAL(omp_get_initial_device(), count);
  CHECK_EQUAL(omp_get_device_num(), count);
  for (int number = 0; number < count; number++)
    CHECK_EQUAL(where_region_runs(number), number);
  CHECK_EQUAL(where_region_runs(count), ON_HOST);
}

CASE(each_device_has_its_own_data) {
  int count = omp_get_num_devices(), value;
  for (int number = 0; number < count; number++) {
    value = 100 + number;
#pragma omp target enter data map(to : value) device(number)
  }
  for (int number = 0; number < count; number++) {
#pragma omp target exit data map(from : value) device(number)
    CHECK_EQUAL(value, 100 + number);
  }
}

CASE(data_constructs_on_the_initial_device_do_nothing) {
  int host = omp_get_initial_device(), value = 1, *pointer = &value;
#pragma omp target data map(tofrom : value) device(host) use_device_ptr(pointer)
  {
    CHECK_EQUAL(pointer, &value);
    value = 2;
#pragma omp target update from(value) device(host)
    CHECK(!is_present(&value));
  }
  CHECK_EQUAL(value, 2);
  omp_set_default_device(host);
  CHECK(default_is_host());
}

CASE(the_program_sets_the_default_device) {
  need_two_devices();
  check_default_device(0);
  omp_set_default_device(1);
  check_default_device(1);
}

CASE(a_variable_sets_the_default_device, "OMP_DEFAULT_DEVICE=1") {
  need_two_devices();
  check_default_device(1);
}

CASE(a_missing_device_is_an_error) {
  expect_failure();
  expect_message("no device 99*the host is %d", omp_get_num_devices());
  where_region_runs(99);
}

CASE(offload_is_the_default, "OMP_TARGET_OFFLOAD=DEFAULT") { CHECK(!default_is_host()); }

CASE(disabled_offload_leaves_only_the_host, "OMP_TARGET_OFFLOAD=disabled") {
  CHECK_EQUAL(omp_get_num_devices(), 0);
  CHECK(default_is_host());
  CHECK_EQUAL(where_region_runs(omp_get_initial_device()), ON_HOST);
}

CASE(mandatory_offload_fails_without_a_device, "OFFLOAD_DEVICE=cpu:9") {
  expect_failure();
  expect_message("OMP_TARGET_OFFLOAD is MANDATORY");
  expect_message("cpu:9");
  default_is_host();
}

CASE(default_offload_says_why_it_uses_the_host, "OMP_TARGET_OFFLOAD=DEFAULT OFFLOAD_DEVICE=cpu:9") {
  expect_message("warning*will run on the CPU");
  expect_message("cpu:9");
  CHECK(default_is_host());
}

#if DEVICE == CPU
#define BACKEND "cpu"
#elif DEVICE == AMD
#define BACKEND "amdgpu"
#else
#define BACKEND "cuda"
#endif

int __tgt_print_device_info(int64_t number);

/* Checks that the program has one device, which is the back end's of this index. */
static void check_only_device(int index) {
  CHECK_EQUAL(omp_get_num_devices(), 1);
  CHECK_EQUAL(where_region_runs(0), 0);
  if (DEVICE != CPU)
    expect_in_file("stdout", "OFFLOAD_DEVICE *" BACKEND ":%d", index);
  CHECK(__tgt_print_device_info(0));
}

CASE(a_selector_leaves_one_device, "OFFLOAD_DEVICE=" BACKEND ":0") { check_only_device(0); }

CASE(rank_0_gets_the_first_device, "OFFLOAD_DEVICE=rank LOCAL_RANK=0") { check_only_device(0); }

/* This rank is 1 modulo every usual number of GPUs. */
CASE(a_later_rank_gets_a_later_device, "OFFLOAD_DEVICE=rank LOCAL_RANK=841") {
  check_only_device(DEVICE == AMD || getenv("CUDA_RIG"));
}

static bool has_loaded(const char *library) {
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[1024];
  bool is_found = false;
  while (fgets(line, sizeof line, maps))
    is_found |= strstr(line, library) != NULL;
  fclose(maps);
  return is_found;
}

CASE(only_the_driver_in_use_is_loaded_and_only_at_the_first_use) {
  CHECK(!has_loaded("cuda.so") && !has_loaded("libhsa-runtime"));
  CHECK(!default_is_host());
  CHECK_EQUAL(has_loaded("cuda.so"), DEVICE == NVIDIA);
  CHECK_EQUAL(has_loaded("libhsa-runtime"), DEVICE == AMD);
}
