/* Many host threads that map the same data at once. OpenMP 5.2, section 5.8.3, makes each mapping atomic. */
#include "check.h"
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

enum { THREADS = 8, ROUNDS = DEVICE == AMD ? 4 : 200, LARGE = 100000 };

static struct {
  int length;
  int *data;
} input;

/* Whichever thread creates the mapping, the others must not run before its data has arrived. */
static void read_input(int index) {
  for (int round = 0; round < ROUNDS; round++) {
    int seen = -1;
#pragma omp target map(to : input, input.data[0 : input.length]) map(from : seen)
    seen = input.data[input.length - 1 - index];
    CHECK_EQUAL(seen, input.length - 1 - index);
  }
}

CASE(regions_see_shared_input_and_its_pointer) {
  for (input.length = THREADS; input.length <= LARGE; input.length *= 100) {
    input.data = new_ramp(input.length, 0);
    on_threads(THREADS, read_input);
    CHECK(!is_present(&input) && !is_present(input.data));
  }
}

static int counters[THREADS * 64];

/* The last thread to leave copies back for all, and the next to enter must not upload older values. */
static void count_in_own_element(int index) {
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp target map(tofrom : counters)
    counters[index * 64]++;
  }
}

CASE(no_write_to_shared_output_is_lost) {
  on_threads(THREADS, count_in_own_element);
  for (int index = 0; index < THREADS; index++)
    CHECK_EQUAL(counters[index * 64], ROUNDS);
  CHECK(!is_present(counters));
}

static void enter_often(int index) {
  for (int round = 0; round < 500; round++) {
#pragma omp target enter data map(to : counters[index : 1])
  }
}

static void exit_often(int index) {
  for (int round = 0; round < 500; round++) {
#pragma omp target exit data map(release : counters[index : 1])
  }
}

CASE(counts_add_up) {
#pragma omp target enter data map(to : counters)
  on_threads(THREADS, enter_often);
  on_threads(THREADS, exit_often);
  CHECK(is_present(counters));
#pragma omp target exit data map(release : counters)
  CHECK(!is_present(counters));
}

static void use_one_of_the_devices(int index) {
  int *own = new_ramp(64, index), number = index % omp_get_num_devices();
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp target device(number) map(tofrom : own[0 : 64])
    for (int i = 0; i < 64; i++)
      own[i]++;
  }
  CHECK_RAMP(own, 64, index + ROUNDS);
}

CASE(threads_start_every_device_at_once) { on_threads(THREADS, use_one_of_the_devices); }

CASE(the_threads_of_a_parallel_region_offload) {
  int *a = new_ramp(THREADS, 0);
#pragma omp target data map(tofrom : a[0 : THREADS])
#pragma omp parallel for num_threads(THREADS)
  for (int i = 0; i < THREADS; i++) {
#pragma omp target
    a[i] += 5;
  }
  CHECK_RAMP(a, THREADS, 5);
}

static int cores_of(pid_t thread) {
  cpu_set_t cores;
  return sched_getaffinity(thread, sizeof cores, &cores) ? 0 : CPU_COUNT(&cores);
}

/* The cores of a thread that helps with copies, or 0 if there is none. */
static int cores_of_helper(void) {
  glob_t threads;
  int cores = 0;
  CHECK_EQUAL(glob("/proc/self/task/*/comm", 0, NULL, &threads), 0);
  for (size_t i = 0; i < threads.gl_pathc; i++) {
    char name[32] = "";
    FILE *file = fopen(threads.gl_pathv[i], "r");
    if (file && fgets(name, sizeof name, file) && !strcmp(name, "offload-copy\n"))
      cores = cores_of(atoi(threads.gl_pathv[i] + strlen("/proc/self/task/")));
    if (file)
      fclose(file);
  }
  globfree(&threads);
  return cores;
}

CASE(the_helpers_of_a_copy_are_not_bound_with_its_caller, "OMP_PROC_BIND=close OMP_PLACES=threads") {
  int all = cores_of(getppid()), length = 1 << 20, *data = new_ramp(length, 0);
#pragma omp parallel num_threads(2)
  CHECK(omp_get_place_num() >= 0);
  if (cores_of(0) == all)
    skip("the caller has all cores although it is bound");
#pragma omp target enter data map(to : data[0 : length])
  CHECK_EQUAL(device_int(data + length - 1), length - 1);
  /* A copy does not wait for a helper to start. */
  for (int tries = 0; tries < 5000 && cores_of_helper() != all; tries++)
    usleep(1000);
  CHECK_EQUAL(cores_of_helper(), all);
}
