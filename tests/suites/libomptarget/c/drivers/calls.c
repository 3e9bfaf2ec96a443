/* How many calls of NVIDIA's driver a construct takes. Only the stand-in driver counts them. */
#include "check.h"
#include <dlfcn.h>

#if DEVICE == NVIDIA
enum { N = 4, STRUCTS = 100 };

static long count_of(const char *start_of_name) {
  if (!getenv("CUDA_RIG"))
    skip("only the rig counts calls");
  uint64_t (*count)(const char *) = dlsym(dlopen(getenv("CUDA_RIG"), RTLD_NOW), "cuda_rig_count");
  return count(start_of_name);
}

typedef struct {
  long uploads, downloads, launches, others;
} Calls;

static Calls calls_so_far(void) {
  long others = count_of("cuEvent") + count_of("cuLaunchHostFunc") + count_of("cuStreamAddCallback") +
                count_of("cuMemAlloc") + count_of("cuMemHostAlloc") + count_of("cuMemFree");
  return (Calls){count_of("cuMemcpyHtoD"), count_of("cuMemcpyDtoH"), count_of("cuLaunchKernel"), others};
}

/* Checks the calls of `work` once it has run before. It may use no event, callback or allocation. */
static void check_calls(void (*work)(void), Calls expected) {
  count_of("cu");
  work(), work();
  Calls before = calls_so_far();
  long copies = count_of("cuMemcpy");
  work();
  Calls after = calls_so_far();
  CHECK_EQUAL(after.uploads - before.uploads, expected.uploads);
  CHECK_EQUAL(after.downloads - before.downloads, expected.downloads);
  CHECK_EQUAL(count_of("cuMemcpy") - copies, expected.uploads + expected.downloads);
  CHECK_EQUAL(after.launches - before.launches, expected.launches);
  CHECK_EQUAL(after.others - before.others, 0);
}

static int resident[N];

static void increment_resident(void) {
#pragma omp target
  resident[0]++;
}

/* The image defines the symbol of LLVM's RPC, like most that clang builds. */
CASE(a_region_on_present_data_is_only_a_launch) {
  count_of("cu");
#pragma omp target data map(tofrom : resident)
  check_calls(increment_resident, (Calls){0, 0, 1});
  CHECK_EQUAL(resident[0], 3);
}

static void map_small_variables(void) {
  int scalar = 1, array[N] = {2}, copied[N] = {3}, result = 0;
  struct {
    int *first, *second;
  } pair = {new_ramp(N, 4), new_ramp(N, 5)};
#pragma omp target map(tofrom : scalar, array, pair, pair.first[0 : N], pair.second[0 : N]) firstprivate(copied) map(from : result)
  result = scalar++ + array[0]++ + copied[0] + pair.first[0]++ + pair.second[0]++;
  CHECK(result == 15 && scalar == 2 && array[0] == 3 && pair.first[0] == 5 && pair.second[0] == 6);
}

CASE(many_small_maps_take_one_upload_and_one_download) { check_calls(map_small_variables, (Calls){1, 1, 1}); }

typedef struct {
  int *data;
} Vector;
#pragma omp declare mapper(Vector v) map(v, v.data[0 : N])

static void map_with_mapper(void) {
  Vector vectors[STRUCTS];
  for (int i = 0; i < STRUCTS; i++)
    vectors[i].data = new_ramp(N, i);
#pragma omp target map(tofrom : vectors[0 : STRUCTS])
  for (int i = 0; i < STRUCTS; i++)
    vectors[i].data[0] += 5;
  for (int i = 0; i < STRUCTS; i++)
    CHECK_EQUAL(vectors[i].data[0], i + 5);
}

CASE(a_mapper_takes_one_upload_and_one_download) { check_calls(map_with_mapper, (Calls){1, 1, 1}); }

CASE(only_the_device_in_use_starts) {
  CHECK_EQUAL(count_of("cu"), 0);
  CHECK_EQUAL(omp_get_num_devices(), 2);
  CHECK_EQUAL(count_of("cuDevicePrimaryCtxRetain"), 0);
  omp_set_default_device(1);
  increment_resident();
  CHECK_EQUAL(count_of("cuDevicePrimaryCtxRetain"), 1);
}
#endif
