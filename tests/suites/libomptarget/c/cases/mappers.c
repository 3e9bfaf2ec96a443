/* User-defined mappers: OpenMP 5.2, section 5.8.8. */
#include "check.h"

enum { N = 4 };

typedef struct {
  int length;
  int *data;
} Vector;
#pragma omp declare mapper(Vector v) map(v, v.data[0 : v.length])
#pragma omp declare mapper(input : Vector v) map(to : v, v.data[0 : v.length])

typedef struct {
  int count;
  Vector *rows;
} Table;
#pragma omp declare mapper(Table t) map(t, t.rows[0 : t.count])

static Vector *new_vectors(int count) {
  Vector *vectors = malloc(count * sizeof *vectors);
  for (int i = 0; i < count; i++)
    vectors[i] = (Vector){1 + i % N, new_ramp(N, i)};
  return vectors;
}

/* Checks that `added` was added to each mapped number, and that nothing is left on the device. */
static void check_vectors(Vector *vectors, int count, int added) {
  for (int i = 0; i < count; i++) {
    int length = 1 + i % N;
    CHECK_EQUAL(vectors[i].length, length);
    CHECK_RAMP(vectors[i].data, length, i + added);
    CHECK_RAMP(vectors[i].data + length, N - length, i + length);
    CHECK(!is_present(&vectors[i]) && !is_present(vectors[i].data));
  }
}

static void add_to_each(Vector *vectors, int count, int added) {
#pragma omp target teams distribute parallel for map(tofrom : vectors[0 : count])
  for (int i = 0; i < count; i++)
    for (int j = 0; j < vectors[i].length; j++)
      vectors[i].data[j] += added;
}

CASE(the_default_mapper_applies_to_an_implicit_map) {
  int *data = new_ramp(N, 0);
  Vector v = {N, data};
#pragma omp target
  for (int i = 0; i < v.length; i++)
    v.data[i] += 3;
  CHECK_EQUAL(v.data, data);
  CHECK_RAMP(data, N, 3);
  CHECK(!is_present(&v) && !is_present(data));
}

CASE(a_named_mapper_narrows_the_map_type) {
  Vector v = {N, new_ramp(N, 10)};
#pragma omp target data map(mapper(input), tofrom : v)
  {
    CHECK_EQUAL(device_int(v.data + 1), 11);
    set_device_int(v.data, -1);
  }
  CHECK_RAMP(v.data, N, 10);
}

CASE(an_array_of_a_few_structs_is_mapped) {
  Vector *vectors = new_vectors(5);
  add_to_each(vectors, 5, 7);
  check_vectors(vectors, 5, 7);
}

CASE(an_array_of_thousands_of_structs_is_mapped) {
  enum { COUNT = DEVICE == AMD ? 1000 : 10000 };
  Vector *vectors = new_vectors(COUNT);
  add_to_each(vectors, COUNT, 7);
  check_vectors(vectors, COUNT, 7);
}

/* A member names its parent in 16 bits, which are too few for so many entries. */
CASE(an_array_with_over_65535_entries_is_mapped) {
  enum { COUNT = 40000 };
  if (DEVICE == AMD)
    skip("it is too slow on the rig");
  Vector *vectors = new_vectors(COUNT);
  add_to_each(vectors, COUNT, 7);
  check_vectors(vectors, COUNT, 7);
}

CASE(a_present_array_is_not_copied_again) {
  Vector *vectors = new_vectors(5);
#pragma omp target enter data map(to : vectors[0 : 5])
  add_to_each(vectors, 5, 7);
  add_to_each(vectors, 5, 7);
  CHECK_EQUAL(vectors[3].data[0], 3);
#pragma omp target exit data map(from : vectors[0 : 5])
  check_vectors(vectors, 5, 14);
}

CASE(a_section_maps_only_its_structs) {
  Vector *vectors = new_vectors(5);
#pragma omp target data map(tofrom : vectors[2 : 2])
  for (int i = 0; i < 5; i++) {
    CHECK_EQUAL(is_present(vectors[i].data), i == 2 || i == 3);
    if (i == 2 || i == 3)
      CHECK_EQUAL(device_pointer(&vectors[i].data), mapped(vectors[i].data));
  }
  check_vectors(vectors, 5, 0);
}

CASE(delete_removes_all_that_a_mapper_mapped) {
  Vector *vectors = new_vectors(5);
#pragma omp target enter data map(to : vectors[0 : 5])
  set_device_int(vectors[1].data, -1);
#pragma omp target exit data map(delete : vectors[0 : 5])
  check_vectors(vectors, 5, 0);
}

CASE(updates_go_through_the_mapper) {
  Vector *vectors = new_vectors(3);
  int *data = vectors[1].data;
#pragma omp target data map(to : vectors[0 : 3])
  {
    data[1] = 50;
#pragma omp target update to(vectors[0 : 3])
    CHECK_EQUAL(device_int(data + 1), 50);
    CHECK_EQUAL(device_pointer(&vectors[1].data), mapped(data));
    set_device_int(data, 60);
#pragma omp target update from(vectors[0 : 3])
    CHECK_EQUAL(vectors[1].data, data);
    CHECK_EQUAL(data[0], 60);
  }
}

CASE(one_mapper_calls_another) {
  Vector *rows = new_vectors(6);
  Table tables[2] = {{4, rows}, {2, rows + 4}};
#pragma omp target map(tofrom : tables[0 : 2])
  for (int t = 0; t < 2; t++)
    for (int i = 0; i < tables[t].count; i++)
      for (int j = 0; j < tables[t].rows[i].length; j++)
        tables[t].rows[i].data[j] += 9;
  CHECK(tables[0].rows == rows && tables[1].rows == rows + 4);
  check_vectors(rows, 6, 9);
  CHECK(!is_present(tables));
}

CASE(structs_may_share_their_data) {
  int *data = new_ramp(N, 0);
  Vector vectors[3] = {{N, data}, {N, data}, {2, data}};
#pragma omp target data map(tofrom : vectors[0 : 3])
  {
    for (int i = 0; i < 3; i++)
      CHECK_EQUAL(device_pointer(&vectors[i].data), mapped(data));
    set_device_int(data + 3, 30);
  }
  CHECK_EQUAL(data[3], 30);
  CHECK(!is_present(data));
}
