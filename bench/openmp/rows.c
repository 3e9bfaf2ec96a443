// What OpenMP's constructs cost on the libomptarget that this program finds.
//
// It prints `started` after its first region. If its argument names a group, it then prints that
// group's rows, each with a tab and its microseconds. A wrong result ends it with a failure.
#include "timer.h"
#include <omp.h>
#include <stdio.h>
#include <string.h>

#define REQUIRE(condition) require(condition, __func__, #condition)

enum { DOUBLES_PER_MIB = (1 << 20) / sizeof(double) };

static void require(bool holds, const char *function, const char *condition) {
  if (!holds) {
    fprintf(stderr, "%s expected that %s\n", function, condition);
    exit(EXIT_FAILURE);
  }
}

// Element i is `first + i`, so that data in the wrong place shows.
static double *new_ramp(long length, double first) {
  double *ramp = malloc(length * sizeof(double));
  REQUIRE(ramp != NULL);
  for (long i = 0; i < length; i++)
    ramp[i] = first + i;
  return ramp;
}

static bool is_ramp(const double *values, long length, double first) {
  long i = 0;
  while (i < length && values[i] == first + i)
    i++;
  return i == length;
}

static void increment(double *values, long length) {
#pragma omp target teams distribute parallel for map(tofrom : values[:length])
  for (long i = 0; i < length; i++)
    values[i]++;
}

// This also shows that the region has run on a copy of its input, and so not on the host.
static long doubled(long input) {
  long original = input, output = -1;
#pragma omp target map(to : input) map(from : output)
  output = input *= 2;
  REQUIRE(input == original);
  return output;
}

static double empty_region(void) {
  Timer timer = {.steps_per_round = 400};
  while (has_step(&timer)) {
#pragma omp target
    {
    }
  }
  return median_step(&timer);
}

static void accumulate(double *total, char a, short b, int c, long d, float e, double f) {
#pragma omp target map(tofrom : total[:1]) firstprivate(a, b, c, d, e, f)
  *total += a - b + c - d + e - f;
}

static double firstprivate_6_scalars(void) {
  Timer timer = {.steps_per_round = 400};
  double total = 0;
#pragma omp target data map(tofrom : total)
  while (has_step(&timer))
    accumulate(&total, 100, 20, timer.steps + 7, timer.steps, 0.5f, 0.25);
  REQUIRE(total == 87.25 * timer.steps);
  return median_step(&timer);
}

static double reduction_16384(void) {
  enum { LENGTH = 16384 };
  Timer timer = {.steps_per_round = 150};
  double *values = new_ramp(LENGTH, 1);
#pragma omp target data map(to : values[:LENGTH])
  while (has_step(&timer)) {
    double sum = 0, weight = timer.steps;
#pragma omp target teams distribute parallel for map(to : values[:LENGTH]) reduction(+ : sum)
    for (int i = 0; i < LENGTH; i++)
      sum += weight * values[i];
    REQUIRE(sum == weight * LENGTH * (LENGTH + 1) / 2);
  }
  free(values);
  return median_step(&timer);
}

// A region maps eight arrays that are already on the device, among `count` such arrays.
static double eight_present_of(int count) {
  enum { LENGTH = 1024 };
  double *arrays[count];
  for (int i = 0; i < count; i++) {
    double *array = arrays[i] = new_ramp(LENGTH, i);
#pragma omp target enter data map(to : array[:LENGTH])
  }
  int gap = count / 8;
  double *a = arrays[0], *b = arrays[gap], *c = arrays[2 * gap], *d = arrays[3 * gap];
  double *e = arrays[4 * gap], *f = arrays[5 * gap], *g = arrays[6 * gap], *h = arrays[7 * gap];
  Timer timer = {.steps_per_round = 400};
  while (has_step(&timer)) {
#pragma omp target teams distribute parallel for map(tofrom : a[:LENGTH])                          \
    map(to : b[:LENGTH], c[:LENGTH], d[:LENGTH], e[:LENGTH], f[:LENGTH], g[:LENGTH], h[:LENGTH])
    for (int i = 0; i < LENGTH; i++)
      a[i] += (b[i] - i) + (d[i] - c[i]) + (f[i] - e[i]) + (h[i] - g[i]);
  }
  REQUIRE(is_ramp(a, LENGTH, 0));
  for (int i = 0; i < count; i++) {
    double *array = arrays[i];
#pragma omp target exit data map(from : array[:LENGTH])
    REQUIRE(is_ramp(array, LENGTH, i == 0 ? 4.0 * gap * timer.steps : i));
    free(array);
  }
  return median_step(&timer);
}

static double present_8(void) { return eight_present_of(8); }
static double present_8_of_10000(void) { return eight_present_of(10000); }

static double map_8B(void) {
  Timer timer = {.steps_per_round = 400};
  while (has_step(&timer))
    REQUIRE(doubled(timer.steps) == 2 * timer.steps);
  return median_step(&timer);
}

static double map_struct_3_pointers(void) {
  enum { LENGTH = 128 };
  struct {
    int length;
    double *low, *high, *sum;
  } s = {LENGTH, new_ramp(LENGTH, 2), new_ramp(LENGTH, 5), new_ramp(LENGTH, 0)};
  Timer timer = {.steps_per_round = 150};
  while (has_step(&timer)) {
#pragma omp target teams distribute parallel for map(to : s, s.low[:s.length], s.high[:s.length])  \
    map(tofrom : s.sum[:s.length])
    for (int i = 0; i < LENGTH; i++)
      s.sum[i] += s.high[i] - s.low[i];
  }
  REQUIRE(is_ramp(s.sum, LENGTH, 3.0 * timer.steps));
  free(s.low), free(s.high), free(s.sum);
  return median_step(&timer);
}

static double update_to_1MiB(void) {
  enum { LENGTH = DOUBLES_PER_MIB };
  Timer timer = {.steps_per_round = 40};
  double *values = new_ramp(LENGTH, 0);
#pragma omp target enter data map(alloc : values[:LENGTH])
  while (has_step(&timer)) {
    values[0] = timer.steps;
#pragma omp target update to(values[:LENGTH])
  }
  memset(values, 0, LENGTH * sizeof(double));
#pragma omp target exit data map(from : values[:LENGTH])
  REQUIRE(values[0] == timer.steps && is_ramp(values + 1, LENGTH - 1, 1));
  free(values);
  return median_step(&timer);
}

static double update_from_1MiB(void) {
  enum { LENGTH = DOUBLES_PER_MIB };
  Timer timer = {.steps_per_round = 40};
  double *values = new_ramp(LENGTH, 0);
#pragma omp target enter data map(to : values[:LENGTH])
  increment(values, LENGTH);
  while (has_step(&timer)) {
    values[LENGTH - 1] = 0;
#pragma omp target update from(values[:LENGTH])
    REQUIRE(values[LENGTH - 1] == LENGTH);
  }
#pragma omp target exit data map(delete : values[:LENGTH])
  REQUIRE(is_ramp(values, LENGTH, 1));
  free(values);
  return median_step(&timer);
}

// It fetches one column of a square of doubles.
static double update_strided_1024(void) {
  enum { SIDE = 1024, COLUMN = 5 };
  static double square[SIDE][SIDE];
  Timer timer = {.steps_per_round = 3};
#pragma omp target enter data map(to : square)
  increment(square[0], SIDE * SIDE);
  while (has_step(&timer)) {
    square[SIDE - 1][COLUMN] = 0;
#pragma omp target update from(square[0:SIDE][COLUMN:1])
    REQUIRE(square[SIDE - 1][COLUMN] == 1);
  }
#pragma omp target exit data map(delete : square)
  for (int i = 0; i < SIDE * SIDE; i++)
    REQUIRE(square[i / SIDE][i % SIDE] == (i % SIDE == COLUMN));
  return median_step(&timer);
}

static double enter_exit_alloc_64MiB(void) {
  enum { LENGTH = 64 * DOUBLES_PER_MIB };
  Timer timer = {.steps_per_round = 20};
  double *values = new_ramp(LENGTH, 0);
  int device = omp_get_default_device();
  while (has_step(&timer)) {
#pragma omp target enter data map(alloc : values[:LENGTH])
    REQUIRE(omp_target_is_present(&values[LENGTH - 1], device));
#pragma omp target exit data map(delete : values[:LENGTH])
    REQUIRE(!omp_target_is_present(values, device));
  }
  free(values);
  return median_step(&timer);
}

static double enter_exit_copy_64MiB(void) {
  enum { LENGTH = 64 * DOUBLES_PER_MIB };
  Timer timer = {.steps_per_round = 2};
  double *values = new_ramp(LENGTH, 1);
  while (has_step(&timer)) {
#pragma omp target enter data map(to : values[:LENGTH])
    values[0] = values[LENGTH - 1] = 0;
#pragma omp target exit data map(from : values[:LENGTH])
  }
  REQUIRE(is_ramp(values, LENGTH, 1));
  free(values);
  return median_step(&timer);
}

static double map_tofrom_256MiB(void) {
  enum { LENGTH = 256 * DOUBLES_PER_MIB };
  Timer timer = {.steps_per_round = 1};
  double *values = new_ramp(LENGTH, 0);
  while (has_step(&timer))
    increment(values, LENGTH);
  REQUIRE(is_ramp(values, LENGTH, timer.steps));
  free(values);
  return median_step(&timer);
}

typedef struct {
  int length;
  double *values;
} Vector;
#pragma omp declare mapper(Vector vector) map(vector, vector.values[:vector.length])

static Vector *new_vectors(int count) {
  Vector *vectors = malloc(count * sizeof(Vector));
  REQUIRE(vectors != NULL);
  for (int i = 0; i < count; i++)
    vectors[i] = (Vector){8, new_ramp(8, i)};
  return vectors;
}

static void increment_vectors(Vector *vectors, int count) {
#pragma omp target teams distribute parallel for map(tofrom : vectors[:count])
  for (int i = 0; i < count; i++)
    for (int j = 0; j < vectors[i].length; j++)
      vectors[i].values[j]++;
}

static void check_and_free_vectors(Vector *vectors, int count, long increments) {
  for (int i = 0; i < count; i++) {
    REQUIRE(is_ramp(vectors[i].values, vectors[i].length, i + increments));
    free(vectors[i].values);
  }
  free(vectors);
}

static double mapper_1000(void) {
  Timer timer = {.steps_per_round = 1};
  Vector *vectors = new_vectors(1000);
  while (has_step(&timer))
    increment_vectors(vectors, 1000);
  check_and_free_vectors(vectors, 1000, timer.steps);
  return median_step(&timer);
}

// LLVM's library takes seconds for this, so it runs once and without warming up.
static double mapper_10000(void) {
  Vector *vectors = new_vectors(10000);
  double start = microseconds();
  increment_vectors(vectors, 10000);
  double time = microseconds() - start;
  check_and_free_vectors(vectors, 10000, 1);
  return time;
}

// The figure is that of a whole chain. A region that runs out of turn leaves the count behind for good.
static double nowait_chain_1000(void) {
  enum { REGIONS = 1000 };
  Timer timer = {.steps_per_round = 1};
  long finished = 0, *count = &finished;
#pragma omp target data map(tofrom : count[:1])
  for (long turn = 0; has_step(&timer);) {
    for (; turn < timer.steps * REGIONS; turn++) {
#pragma omp target nowait depend(inout : count[0]) map(tofrom : count[:1]) firstprivate(turn)
      *count += *count == turn;
    }
#pragma omp taskwait
  }
  REQUIRE(finished == timer.steps * REGIONS);
  return median_step(&timer);
}

// The figure is the elapsed time over the regions of all threads.
static double threads_8(void) {
  enum { THREADS = 8, REGIONS = 200, DOUBLES_APART = 16 };
  Timer timer = {.steps_per_round = 1};
  double totals[THREADS][DOUBLES_APART] = {{0}};
#pragma omp target data map(tofrom : totals)
  while (has_step(&timer)) {
#pragma omp parallel num_threads(THREADS)
    for (int i = 0, thread = omp_get_thread_num(); i < REGIONS; i++)
      accumulate(totals[thread], 1, 0, thread, 0, 0, 0);
  }
  for (int thread = 0; thread < THREADS; thread++)
    REQUIRE(totals[thread][0] == (1.0 + thread) * REGIONS * timer.steps);
  return median_step(&timer) / (THREADS * REGIONS);
}

#define ROW(group, function) {group, #function, function}

// OpenMP's idle threads spin, so each row that starts some has a group, and so a process, of its own.
static const struct {
  const char *group, *name;
  double (*measure)(void);
} ROWS[] = {
    ROW("serial", empty_region),
    ROW("serial", firstprivate_6_scalars),
    ROW("serial", reduction_16384),
    ROW("serial", present_8),
    ROW("serial", present_8_of_10000),
    ROW("serial", map_8B),
    ROW("serial", map_struct_3_pointers),
    ROW("serial", update_to_1MiB),
    ROW("serial", update_from_1MiB),
    ROW("serial", update_strided_1024),
    ROW("serial", enter_exit_alloc_64MiB),
    ROW("serial", enter_exit_copy_64MiB),
    ROW("serial", map_tofrom_256MiB),
    ROW("serial", mapper_1000),
    ROW("serial", mapper_10000),
    ROW("nowait", nowait_chain_1000),
    ROW("threads", threads_8),
};

int main(int argc, char **argv) {
  REQUIRE(doubled(21) == 42);
  puts("started");
  fflush(stdout);
  for (size_t i = 0; i < sizeof ROWS / sizeof ROWS[0]; i++)
    if (argc > 1 && strcmp(argv[1], ROWS[i].group) == 0)
      printf("%s\t%f\n", ROWS[i].name, ROWS[i].measure());
}
