/* Target tasks: OpenMP 5.2, sections 13.8, 15.6 and 15.9. */
#include "check.h"
#include <sched.h>

enum { N = 16 };

void *llvm_omp_target_alloc_host(size_t bytes, int device);

CASE(dependences_order_a_chain_of_regions) {
  enum { LINKS = DEVICE == AMD ? 20 : 300 };
  unsigned long hash = 1, expected = 1;
#pragma omp target enter data map(to : hash) nowait depend(out : hash)
  for (int link = 0; link < LINKS; link++) {
#pragma omp target map(tofrom : hash) nowait depend(inout : hash)
    hash = hash * 31 + link;
    expected = expected * 31 + link;
  }
#pragma omp target exit data map(from : hash) nowait depend(inout : hash)
#pragma omp taskwait
  CHECK_EQUAL(hash, expected);
  CHECK(!is_present(&hash));
}

CASE(a_region_has_copied_back_before_its_successors_start) {
  int a[N], b[N], c[N];
  fill_ramp(a, N, 0);
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp target map(to : a) map(from : b) nowait depend(out : b)
    for (int i = 0; i < N; i++)
      b[i] = a[i] + 10;
#pragma omp task depend(inout : b)
    for (int i = 0; i < N; i++)
      b[i] += 100;
#pragma omp target map(to : b) map(from : c) nowait depend(in : b)
    for (int i = 0; i < N; i++)
      c[i] = b[i] + 1000;
  }
  CHECK_RAMP(c, N, 1110);
}

CASE(updates_take_part_in_dependences) {
  int a[N];
  fill_ramp(a, N, 0);
#pragma omp target data map(alloc : a)
  {
#pragma omp target update to(a) nowait depend(out : a)
#pragma omp target nowait depend(inout : a)
    for (int i = 0; i < N; i++)
      a[i] += 5;
#pragma omp target update from(a) depend(in : a)
    CHECK_RAMP(a, N, 5);
  }
}

CASE(independent_regions_share_their_input) {
  int *input = new_ramp(N, 0), *output = new_ramp(N, -N);
  for (int task = 0; task < N; task++) {
#pragma omp target map(to : input[0 : N]) map(from : output[task : 1]) nowait
    output[task] = input[N - 1] + 100 + task;
  }
#pragma omp taskwait
  CHECK_RAMP(output, N, N - 1 + 100);
  CHECK(!is_present(input));
}

/* Zeroed flags that both the host and running regions can see. */
static volatile int *new_flags(void) {
  void *flags = llvm_omp_target_alloc_host(2 * sizeof(int), omp_get_default_device());
  CHECK(flags);
  return memset(flags, 0, 2 * sizeof(int));
}

/* Starts a region that sets the flag `own`, waits for the flag `other`, and copies that to `result`. */
static void start_handshake(volatile int *own, volatile int *other, int *result) {
#pragma omp target is_device_ptr(own, other) map(from : result[0 : 1]) nowait
  {
    *own = 7;
    while (!*other) {
    }
    *result = *other;
  }
}

CASE(the_host_goes_on_while_a_region_runs) {
  volatile int *flags = new_flags();
  int result = 0, other = 1;
  start_handshake(&flags[0], &flags[1], &result);
  while (!flags[0])
    sched_yield();
  /* A construct on other data does not wait for the region either. */
#pragma omp target data map(tofrom : other)
  set_device_int(&other, 2);
  flags[1] = other;
#pragma omp taskwait
  CHECK_EQUAL(result, 2);
}

CASE(two_regions_run_at_the_same_time) {
  volatile int *flags = new_flags();
  int results[2] = {0};
  /* A GPU may load a kernel only while no other runs. */
  start_handshake(&flags[0], &flags[0], &results[0]);
#pragma omp taskwait
  flags[0] = results[0] = 0;
  start_handshake(&flags[0], &flags[1], &results[0]);
  start_handshake(&flags[1], &flags[0], &results[1]);
#pragma omp taskwait
  CHECK(results[0] == 7 && results[1] == 7);
}

/* A region has mapped its result once it has started, and none can end before all have started. */
CASE(more_regions_run_than_libomp_has_threads_for_them, "LIBOMP_NUM_HIDDEN_HELPER_THREADS=3") {
  enum { REGIONS = 6 };
  if (DEVICE == CPU)
    skip("a region on the CPU occupies the thread that starts it");
  volatile int *flags = new_flags();
  int results[REGIONS] = {0};
  for (int region = 0; region < REGIONS; region++)
    start_handshake(&flags[0], &flags[1], &results[region]);
  for (int region = 0; region < REGIONS; region++)
    while (!is_present(&results[region]))
      sched_yield();
  flags[1] = 9;
#pragma omp taskwait
  for (int region = 0; region < REGIONS; region++)
    CHECK_EQUAL(results[region], 9);
}
