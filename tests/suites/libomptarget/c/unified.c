/* A program that requires unified shared memory: OpenMP 5.2, section 8.2.1. */
#include "direct.h"

#pragma omp requires unified_shared_memory

enum { N = 8 };

int entered = 1, linked = 2;
#pragma omp declare target enter(entered) link(linked)

#define GIVE_IT_TO_RIGS "HSA_XNACK=1 CUDA_RIG_PAGEABLE=1"

static void need_a_device(void) {
  if (DEVICE != CPU && !omp_get_num_devices())
    skip("the device has no unified shared memory");
}

CASE(a_device_without_it_is_refused_with_the_reason) {
  if (omp_get_num_devices())
    skip("the device has unified shared memory");
  expect_failure();
  expect_message("unified*shared*memory");
  expect_message(DEVICE == AMD ? "XNACK" : "pageable memory");
#pragma omp target enter data map(to : linked)
}

CASE(a_region_follows_pointers_that_are_not_mapped, GIVE_IT_TO_RIGS) {
  need_a_device();
  struct {
    int *data;
  } holder = {new_ramp(N, 0)}, *pointer = &holder;
  bool is_host = true;
#pragma omp target map(from : is_host)
  {
    is_host = omp_is_initial_device();
    for (int i = 0; i < N; i++)
      pointer->data[i] += 5;
  }
  CHECK(!is_host);
  CHECK_RAMP(holder.data, N, 5);
}

CASE(mapped_data_is_used_in_place, GIVE_IT_TO_RIGS) {
  need_a_device();
  int *a = new_ramp(N, 0), *host = a;
#pragma omp target data map(to : a[0 : N]) use_device_ptr(a)
  CHECK_EQUAL(a, host);
#pragma omp target map(to : a[0 : N])
  a[0] = 7;
  CHECK_EQUAL(a[0], 7);
}

CASE(close_makes_a_copy, GIVE_IT_TO_RIGS) {
  need_a_device();
  int a[N], *address = NULL;
  fill_ramp(a, N, 0);
#pragma omp target map(close, tofrom : a) map(from : address)
  {
    address = a;
    a[0] = a[N - 1];
  }
  CHECK(address != a);
  CHECK_EQUAL(a[0], N - 1);
}

CASE(globals_are_those_of_the_host, GIVE_IT_TO_RIGS) {
  need_a_device();
  entered = 10, linked = 20;
#pragma omp target
  entered++, linked++;
  CHECK(entered == 11 && linked == 21);
}

CASE(a_library_with_other_requirements_is_refused) {
  enum { REQUIRES = 0x10, UNIFIED_ADDRESS = 0x4 };
  static Symbol requirement = {.version = 1, .kind = 1, .flags = REQUIRES, .name = "", .data = UNIFIED_ADDRESS};
  static Descriptor library = {0, NULL, &requirement, &requirement + 1};
  expect_failure();
  expect_message("error*requires unified_*not used consistently");
  __tgt_register_lib(&library);
}
