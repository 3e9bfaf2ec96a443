/* Updates of sections with gaps, where they meet structs, attached pointers, mappers and the ends of mappings. */
#include "check.h"

enum { ON_DEVICE = 1000 };

/* Maps `count` numbers that rise from ON_DEVICE, and leaves the host with ones that rise from 0. */
static int *map_ramps(int *numbers, int count) {
  fill_ramp(numbers, count, ON_DEVICE);
#pragma omp target enter data map(always, to : numbers[0 : count])
  return fill_ramp(numbers, count, 0);
}

/* Checks that just the numbers with a 1 in `picture` have come from the device. */
static void check_fetched(const int *numbers, const char *picture) {
  for (int i = 0; picture[i]; i++)
    CHECK_EQUAL(numbers[i], picture[i] == '1' ? ON_DEVICE + i : i);
}

CASE(the_last_column_has_no_whole_step_behind_it) {
  int grid[3][5];
  map_ramps(grid[0], 15);
#pragma omp target update from(grid[1 : 2][0 : 3 : 2])
  check_fetched(grid[0], "00000" "10101" "10101");
}

CASE(one_directive_updates_several_items) {
  int a[2][3], b[4], c[2][2];
  map_ramps(a[0], 6), map_ramps(b, 4), map_ramps(c[0], 4);
#pragma omp target update from(a[0 : 2][1 : 2], b[1 : 2]) to(c[0 : 2][1 : 1])
  check_fetched(a[0], "011" "011");
  check_fetched(b, "0110");
  CHECK(device_int(&c[1][0]) == ON_DEVICE + 2 && device_int(&c[1][1]) == 3);
}

CASE(a_column_is_one_copy, "OFFLOAD_PROFILE=profile.json") {
  int grid[7][100];
  map_ramps(grid[0], 700);
#pragma omp target update to(grid[0 : 7][3 : 1])
  expect_in_file("profile.json", "\"bytes\":%zu}", 7 * sizeof(int));
  CHECK(device_int(&grid[6][3]) == 603 && device_int(&grid[6][4]) == ON_DEVICE + 604);
}

/* The descriptions of clang 22 and 23 look alike for these. */
CASE(elements_of_one_byte) {
  char text[3][4] = {"abc", "def", "ghi"};
#pragma omp target enter data map(to : text)
  memset(text, '.', sizeof text);
#pragma omp target update from(text[1 : 2][1 : 2])
  CHECK(!memcmp(text, "...." ".ef." ".hi.", sizeof text));
}

CASE(only_the_mapped_part_is_updated) {
  int grid[4][4];
  map_ramps(grid[0], 10);
  fill_ramp(grid[0], 16, 0);
#pragma omp target update from(grid[0 : 4][1 : 2])
  check_fetched(grid[0], "0110" "0110" "0100" "0000");
}

CASE(present_needs_all_of_the_section) {
  int grid[4][4];
  map_ramps(grid[0], 10);
  expect_failure();
  expect_message("`grid[0:4][1:2]`*does not lie within it");
#pragma omp target update from(present : grid[0 : 4][1 : 2])
}

typedef struct {
  int number;
  int *pointer;
} Holder;

CASE(attached_pointers_stay_as_they_are) {
  int pointee = 0;
  Holder holders[2][2] = {{{1}, {2}}, {{3}, {4, &pointee}}}, *last = &holders[1][1];
#pragma omp target enter data map(to : holders)
#pragma omp target enter data map(to : last->pointer[0 : 1])
  last->number = 5;
#pragma omp target update to(holders[0 : 2][1 : 1])
  CHECK(device_int(&last->number) == 5 && device_pointer(&last->pointer) == mapped(&pointee));
  holders[0][1].number = holders[1][0].number = 0;
#pragma omp target update from(holders[0 : 2][1 : 1])
  CHECK(holders[0][1].number == 2 && holders[1][0].number == 0 && last->pointer == &pointee);
}

#pragma omp declare mapper(deep : Holder holder) map(holder, holder.pointer[0 : 1])

CASE(a_mapper_gets_each_element) {
  int numbers[6];
  Holder holders[2][3];
  for (int i = 0; i < 6; i++)
    holders[i / 3][i % 3] = (Holder){i, numbers + i};
  map_ramps(numbers, 6);
#pragma omp target enter data map(to : holders)
#pragma omp target update from(mapper(deep) : holders[0 : 2][1 : 2])
  check_fetched(numbers, "011" "011");
}

typedef struct {
  int first, grid[3][3], last;
} Framed;

static Framed framed;

/* Clang 19 describes a section of a member wrongly, and the library says so. */
static void map_framed(void) {
  if (__clang_major__ == 19) {
    expect_failure();
    expect_message("clang 19 to 21 do not describe such a section");
  }
  map_ramps(&framed.first, sizeof framed / sizeof(int));
}

CASE(a_section_of_a_member) {
  map_framed();
  Framed *pointer = &framed;
#pragma omp target update from(pointer->grid[1 : 2][1 : 2])
  check_fetched(&framed.first, "0" "000" "011" "011" "0");
}

CASE(a_section_of_the_lowest_member) {
  map_framed();
#pragma omp target update from(framed.last, framed.grid[0 : 2 : 2][1 : 1])
  check_fetched(&framed.first, "0" "010" "000" "010" "1");
}

CASE(a_section_of_the_highest_member) {
  map_framed();
#pragma omp target update from(framed.first, framed.grid[1 : 2][0 : 2])
  check_fetched(&framed.first, "1" "000" "110" "110" "0");
}

CASE(a_section_between_two_members_is_refused) {
  map_framed();
  expect_failure();
  expect_message("`framed.grid[1:2][0:2]`*has gaps");
#pragma omp target update from(framed.first, framed.grid[1 : 2][0 : 2], framed.last)
}
