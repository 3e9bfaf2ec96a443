/* Updates of sections with gaps: OpenMP 5.2, sections 3.2.5 and 5.9. */
#include "check.h"

enum { SIDE = 6, COUNT = SIDE * SIDE * SIDE * SIDE, ON_DEVICE = 100000 };

typedef struct {
  int first, count, step;
} Axis;

static int numbers[COUNT];

/* Whether element `index` of an array with `rank` sides of SIDE lies in the section. */
static bool is_selected(int index, int rank, const Axis *axes) {
  for (int axis = rank - 1; axis >= 0; axis--, index /= SIDE) {
    int distance = index % SIDE - axes[axis].first;
    if (distance < 0 || distance % axes[axis].step || distance / axes[axis].step >= axes[axis].count)
      return false;
  }
  return index == 0;
}

/* Gives the host and the device different numbers. */
static void reset(void) {
  fill_ramp(numbers, COUNT, ON_DEVICE);
#pragma omp target enter data map(always, to : numbers)
  fill_ramp(numbers, COUNT, 0);
}

static void check_update(bool is_to_device, int rank, const Axis *axes) {
  int device[COUNT];
  read_device(device, numbers, sizeof device);
  for (int i = 0; i < COUNT; i++) {
    bool is_copied = is_selected(i, rank, axes);
    CHECK_EQUAL(numbers[i], is_copied && !is_to_device ? ON_DEVICE + i : i);
    CHECK_EQUAL(device[i], is_copied && is_to_device ? i : ON_DEVICE + i);
  }
}

#define PRAGMA(text) _Pragma(#text)
/* Updates `section` in each direction. The further arguments are its axes. */
#define CHECK_BOTH_DIRECTIONS(section, ...)             \
  do {                                                  \
    Axis axes[] = {__VA_ARGS__};                        \
    reset();                                            \
    PRAGMA(omp target update to(section))               \
    check_update(true, sizeof axes / sizeof *axes, axes);  \
    reset();                                            \
    PRAGMA(omp target update from(section))             \
    check_update(false, sizeof axes / sizeof *axes, axes); \
  } while (0)

CASE(a_step_in_the_only_dimension_with_gaps) {
  if (__clang_major__ < 22)
    skip("this compiler drops such a step");
  int(*m)[SIDE] = (void *)numbers;
  CHECK_BOTH_DIRECTIONS(numbers[0 : 3 : 2], {0, 3, 2});
  CHECK_BOTH_DIRECTIONS(numbers[1 : 2 : 3], {1, 2, 3});
  CHECK_BOTH_DIRECTIONS(m[0 : 3 : 2][0 : 6], {0, 3, 2}, {0, 6, 1});
}

CASE(two_dimensions) {
  int(*m)[SIDE] = (void *)numbers;
  CHECK_BOTH_DIRECTIONS(m[0 : 4][2 : 2], {0, 4, 1}, {2, 2, 1});
  CHECK_BOTH_DIRECTIONS(m[0 : 6][5 : 1], {0, 6, 1}, {5, 1, 1});
  CHECK_BOTH_DIRECTIONS(m[1 : 2 : 3][1 : 3 : 2], {1, 2, 3}, {1, 3, 2});
}

CASE(three_dimensions) {
  int(*m)[SIDE][SIDE] = (void *)numbers;
  CHECK_BOTH_DIRECTIONS(m[1 : 3][2 : 3][1 : 4], {1, 3, 1}, {2, 3, 1}, {1, 4, 1});
  CHECK_BOTH_DIRECTIONS(m[1 : 3 : 2][0 : 2 : 4][2 : 2 : 3], {1, 3, 2}, {0, 2, 4}, {2, 2, 3});
}

CASE(four_dimensions) {
  int(*m)[SIDE][SIDE][SIDE] = (void *)numbers;
  CHECK_BOTH_DIRECTIONS(m[1 : 2][2 : 3][0 : 5][1 : 4], {1, 2, 1}, {2, 3, 1}, {0, 5, 1}, {1, 4, 1});
  CHECK_BOTH_DIRECTIONS(m[0 : 2 : 5][1 : 3 : 2][2 : 2 : 2][1 : 2 : 4], {0, 2, 5}, {1, 3, 2}, {2, 2, 2}, {1, 2, 4});
}

CASE(bounds_that_are_known_only_at_run_time) {
  int(*m)[SIDE] = (void *)numbers;
  for (int count = 0; count <= 3; count++)
    CHECK_BOTH_DIRECTIONS(m[count : count][1 : 2 : count + 1], {count, count, 1}, {1, 2, count + 1});
}

/* Before clang 23 these have a size in bytes in place of their number of dimensions. */
CASE(an_innermost_length_that_is_known_only_at_run_time) {
  int(*m)[SIDE] = (void *)numbers;
  for (int count = 0; count <= 3; count++) {
    CHECK_BOTH_DIRECTIONS(m[1 : 2 : 2][1 : count], {1, 2, 2}, {1, count, 1});
    /* Earlier compilers drop the step of a single row. */
    if (__clang_major__ < 22)
      continue;
    CHECK_BOTH_DIRECTIONS(m[2 : 1][0 : count : 2], {2, 1, 1}, {0, count, 2});
    CHECK_BOTH_DIRECTIONS(numbers[1 : count : 2], {1, count, 2});
  }
}

/* Its four dimensions are as many as the bytes of one element. */
CASE(a_length_of_one_is_not_taken_for_the_element) {
  int(*m)[SIDE][SIDE] = (void *)numbers;
  CHECK_BOTH_DIRECTIONS(m[1 : 3][2 : 1][0 : 1], {1, 3, 1}, {2, 1, 1}, {0, 1, 1});
}

static int grid[4][8];

CASE(columns_come_back_whole_from_a_region) {
#pragma omp target data map(to : grid)
  {
#pragma omp target
    for (int i = 0; i < 32; i++)
      grid[i / 8][i % 8] = 1;
#pragma omp target update from(grid[0 : 4][2 : 2])
  }
  for (int i = 0; i < 32; i++)
    CHECK_EQUAL(grid[i / 8][i % 8], i % 8 == 2 || i % 8 == 3);
}

CASE(a_section_of_absent_data_is_ignored) {
  fill_ramp(grid[0], 32, 0);
#pragma omp target update from(grid[0 : 4][2 : 2])
  CHECK_RAMP(grid[0], 32, 0);
}
