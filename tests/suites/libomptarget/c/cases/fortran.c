/* Fortran's array descriptors, through the calls that Fortran compilers make. */
#include "direct.h"

enum { N = 8 };

/* Flang's descriptor of an array with one dimension. */
typedef struct {
  int *data;
  int64_t element_bytes, kind, lower_bound, extent, stride;
} Array;

static Array new_array(int extent, int first) { return (Array){new_ramp(extent, first), sizeof(int), 0, 1, extent, sizeof(int)}; }

void add_lower_bound(Array *array) {
#pragma omp target
  for (int i = 0; i < array->extent; i++)
    array->data[i] += array->lower_bound;
}

/* Flang 22's entries: the descriptor, its parts before and after the pointer, the pointer, and the data. */
static Entries five_entries(Array *array, int64_t first_type, int64_t descriptor_type, int64_t data_type) {
  Entries entries = {0};
  int64_t member = MEMBER_OF(add_entry(&entries, array, array, sizeof *array, first_type));
  add_entry(&entries, array, array, 0, member | descriptor_type);
  add_entry(&entries, array, &array->element_bytes, sizeof *array - sizeof array->data, member | descriptor_type);
  add_entry(&entries, array, &array->data, sizeof array->data, member | data_type);
  int64_t bytes = array->data ? array->extent * sizeof(int) : 0;
  add_entry(&entries, &array->data, array->data, bytes, member | POINTER_AND_OBJECT | data_type);
  return entries;
}

static void run_as_flang(Array *array) {
  Entries entries = five_entries(array, PARAMETER, ALWAYS | TO, TO | FROM);
  run_region(KEY_OF(add_lower_bound), &entries);
}

CASE(a_region_maps_an_allocatable_array) {
  Array array = new_array(N, 0), before = array;
  run_as_flang(&array);
  CHECK(!memcmp(&array, &before, sizeof array));
  CHECK_RAMP(array.data, N, 1);
  CHECK(!is_present(&array) && !is_present(array.data));
}

CASE(each_region_sends_the_descriptor_but_not_present_data) {
  Array array = new_array(N, 0);
  int *data = array.data;
  Entries entering = five_entries(&array, 0, ALWAYS | TO, TO), leaving = five_entries(&array, 0, FROM, FROM);
  enter_data(&entering);
  run_as_flang(&array);
  array.lower_bound = 10;
  run_as_flang(&array);
  CHECK_RAMP(data, N, 0);
  update_data(&leaving);
  CHECK_RAMP(data, N, 11);
  run_as_flang(&array);
  exit_data(&leaving);
  CHECK_EQUAL(array.data, data);
  CHECK_RAMP(data, N, 21);
  CHECK(!is_present(&array) && !is_present(data));
}

CASE(an_array_is_allocated_and_freed_while_its_descriptor_is_mapped) {
  Array array = {0};
  Entries unallocated = five_entries(&array, 0, ALWAYS | TO, TO);
  enter_data(&unallocated);
  CHECK_EQUAL(device_pointer(&array.data), NULL);
  for (int extent = 2; extent <= N; extent *= 2) {
    array = new_array(extent, 100);
    run_as_flang(&array);
    CHECK_RAMP(array.data, extent, 101);
    CHECK(!is_present(array.data));
  }
  array = (Array){0};
  run_as_flang(&array);
  CHECK_EQUAL(device_pointer(&array.data), NULL);
}

/* Maps the array's data, with an entry that attaches the whole descriptor. */
static void enter_with_attachment(Array *array, int64_t attach_type) {
  Entries entries = {0};
  add_entry(&entries, array->data, array->data, array->extent * sizeof(int), TO);
  add_entry(&entries, array, array->data, sizeof *array, attach_type);
  enter_data(&entries);
}

static void check_descriptor_on_device(Array *array, Array expected) {
  Array found;
  read_device(&found, array, sizeof found);
  expected.data = mapped(expected.data);
  CHECK(!memcmp(&found, &expected, sizeof found));
}

CASE(attaching_a_descriptor_sends_its_bounds) {
  Array array = {0};
#pragma omp target enter data map(alloc : array)
  for (int extent = 2; extent <= N; extent *= 2) {
    array = new_array(extent, 0);
    array.lower_bound = extent;
    enter_with_attachment(&array, ATTACH);
    check_descriptor_on_device(&array, array);
    add_lower_bound(&array);
    CHECK_EQUAL(device_int(array.data + extent - 1), 2 * extent - 1);
  }
}

CASE(an_attached_descriptor_survives_copies) {
  Array array = new_array(N, 0), attached = array;
#pragma omp target enter data map(to : array)
  enter_with_attachment(&array, ATTACH);
  array.lower_bound = 5;
  Array changed = array;
#pragma omp target update to(array)
  check_descriptor_on_device(&array, attached);
#pragma omp target update from(array)
  CHECK(!memcmp(&array, &changed, sizeof array));
}

CASE(a_present_descriptor_is_attached_to_present_data_only_with_always) {
  Array array = new_array(N, 0), attached = array;
#pragma omp target enter data map(to : array)
  enter_with_attachment(&array, ATTACH);
  array.data += 2, array.extent -= 2;
  enter_with_attachment(&array, ATTACH);
  check_descriptor_on_device(&array, attached);
  enter_with_attachment(&array, ATTACH | ALWAYS);
  check_descriptor_on_device(&array, array);
}

CASE(a_private_descriptor_points_to_the_mapped_data) {
  Array array = new_array(N, 0);
  Entries entries = {0};
  add_entry(&entries, &array, array.data, sizeof array, ATTACH | PRIVATE | PARAMETER);
  add_entry(&entries, array.data, array.data, N * sizeof(int), TO | FROM);
  run_region(KEY_OF(add_lower_bound), &entries);
  CHECK_RAMP(array.data, N, 1);
  CHECK(!is_present(&array));
}
