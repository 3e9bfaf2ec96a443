/* Members of structs, and attached pointers: OpenMP 5.2, section 5.8.3.

   Clang 19 describes a pointer and its target in one entry, and clang 22 has a separate entry for the attachment. */
#include "check.h"

enum { N = 8 };

struct Record {
  int head, a[N], between, b[N], tail;
};

struct Vector {
  int length;
  int *data;
  int tag;
};

static struct Record new_record(void) {
  struct Record record = {.head = 1, .between = 2, .tail = 3};
  fill_ramp(record.a, N, 100), fill_ramp(record.b, N, 200);
  return record;
}

CASE(each_member_has_its_own_map_type) {
  struct Record r = new_record();
#pragma omp target map(to : r.a) map(from : r.b[2 : 4])
  for (int i = 2; i < 6; i++)
    r.b[i] = r.a[i] + 1, r.a[i] = 0;
  CHECK_RAMP(r.a, N, 100);
  CHECK_RAMP(r.b, 2, 200);
  CHECK_RAMP(r.b + 2, 4, 103);
  CHECK_RAMP(r.b + 6, 2, 206);
  CHECK(r.head == 1 && r.between == 2 && r.tail == 3);
  CHECK(!is_present(r.a) && !is_present(r.b + 2));
}

CASE(members_keep_their_distance_and_share_a_count) {
  struct Record r = new_record();
#pragma omp target enter data map(to : r.a, r.b)
#pragma omp target enter data map(to : r.a, r.b)
  CHECK_EQUAL((int *)mapped(r.b) - (int *)mapped(r.a), N + 1);
  CHECK(!is_present(&r.head) && !is_present(&r.tail));
  set_device_int(r.a, 7), set_device_int(r.b, 8);
#pragma omp target exit data map(from : r.a, r.b)
  CHECK(r.a[0] == 100 && r.b[0] == 200);
#pragma omp target exit data map(from : r.a, r.b)
  CHECK(r.a[0] == 7 && r.b[0] == 8 && r.between == 2);
  CHECK(!is_present(r.a) && !is_present(r.b));
}

CASE(members_of_a_present_struct_are_copied_only_with_always) {
  struct Record r = new_record();
#pragma omp target data map(to : r)
  {
    r.head = r.tail = 9;
#pragma omp target data map(to : r.head) map(always, to : r.tail)
    CHECK(device_int(&r.head) == 1 && device_int(&r.tail) == 9);
    CHECK(is_present(&r));
  }
  CHECK(!is_present(&r));
}

CASE(deleting_members_removes_the_struct) {
  struct Record r = new_record();
  for (int round = 0; round < 3; round++) {
#pragma omp target enter data map(to : r.a, r.b)
  }
#pragma omp target exit data map(delete : r.a, r.b)
  CHECK(!is_present(r.a) && !is_present(r.b));
}

CASE(a_later_member_keeps_its_alignment) {
  struct {
    int unmapped, first;
    _Alignas(32) double wide[4];
  } s = {0, 1, {2}};
#pragma omp target data map(to : s.first, s.wide)
  CHECK_EQUAL((uintptr_t)mapped(s.wide) % 32, 0);
}

CASE(a_region_follows_an_attached_pointer) {
  int *data = new_ramp(N, 0);
  struct Vector v = {N, data, 1};
#pragma omp target map(tofrom : v, v.data[0 : N])
  {
    for (int i = 0; i < v.length; i++)
      v.data[i] += 10;
    v.tag = 2;
  }
  CHECK_EQUAL(v.data, data);
  CHECK_EQUAL(v.tag, 2);
  CHECK_RAMP(data, N, 10);
  CHECK(!is_present(&v) && !is_present(data));
}

CASE(a_pointer_is_attached_to_the_base_of_a_section) {
  struct Vector v = {N, new_ramp(N, 0), 1};
#pragma omp target data map(to : v, v.data[3 : 2])
  CHECK_EQUAL(device_pointer(&v.data), (int *)mapped(v.data + 3) - 3);
}

CASE(a_region_follows_two_levels_of_pointers) {
  struct Vector inner = {N, new_ramp(N, 0), 1};
  struct {
    int add;
    struct Vector *vector;
  } outer = {5, &inner};
  int *data = inner.data;
#pragma omp target enter data map(to : outer, outer.vector[0 : 1])
#pragma omp target enter data map(to : inner.data[0 : N])
#pragma omp target
  for (int i = 0; i < outer.vector->length; i++)
    outer.vector->data[i] += outer.add;
#pragma omp target exit data map(from : inner.data[0 : N])
#pragma omp target exit data map(from : outer, outer.vector[0 : 1])
  CHECK(outer.vector == &inner && inner.data == data);
  CHECK_RAMP(data, N, 5);
  CHECK(!is_present(&outer) && !is_present(&inner) && !is_present(data));
}

CASE(a_region_follows_an_array_of_pointers) {
  int *rows[4], *host_rows[4];
#pragma omp target enter data map(alloc : rows)
  for (int row = 0; row < 4; row++) {
    host_rows[row] = rows[row] = new_ramp(N, 100 * row);
#pragma omp target enter data map(to : rows[row][0 : N])
  }
#pragma omp target
  for (int i = 0; i < 4 * N; i++)
    rows[i / N][i % N]++;
  for (int row = 0; row < 4; row++) {
#pragma omp target exit data map(from : rows[row][0 : N])
    CHECK_RAMP(host_rows[row], N, 100 * row + 1);
  }
#pragma omp target exit data map(from : rows)
  CHECK(!memcmp(rows, host_rows, sizeof rows));
  CHECK(!is_present(rows));
}

CASE(an_attached_pointer_survives_copies_to_the_device) {
  struct Vector v = {N, new_ramp(N, 0), 1};
#pragma omp target enter data map(to : v, v.data[0 : N])
  v.tag = 2;
#pragma omp target update to(v)
  CHECK_EQUAL(device_int(&v.tag), 2);
  CHECK_EQUAL(device_pointer(&v.data), mapped(v.data));
  v.length = 3;
#pragma omp target enter data map(always, to : v)
  CHECK_EQUAL(device_int(&v.length), 3);
  CHECK_EQUAL(device_pointer(&v.data), mapped(v.data));
}

CASE(the_host_pointer_survives_copies_from_the_device) {
  int *data = new_ramp(N, 0);
  struct Vector v = {N, data, 1};
#pragma omp target enter data map(to : v, v.data[0 : N])
#pragma omp target enter data map(to : v)
  set_device_int(&v.tag, 2);
#pragma omp target update from(v)
  CHECK(v.tag == 2 && v.data == data);
  set_device_int(&v.tag, 3);
#pragma omp target exit data map(always, from : v)
  CHECK(v.tag == 3 && v.data == data);
  set_device_int(&v.tag, 4);
#pragma omp target exit data map(from : v)
  CHECK(v.tag == 4 && v.data == data);
  CHECK(!is_present(&v) && is_present(data));
}

CASE(a_pointer_is_attached_again_to_new_data) {
  int *first = new_ramp(N, 0), *second = new_ramp(N, 100);
  struct Vector v = {N, first, 1};
#pragma omp target enter data map(to : v)
#pragma omp target enter data map(to : v.data[0 : N])
  CHECK_EQUAL(device_pointer(&v.data), mapped(first));
  v.data = second;
#pragma omp target enter data map(to : v.data[0 : N])
  CHECK_EQUAL(device_pointer(&v.data), mapped(second));
#pragma omp target update from(v)
  CHECK_EQUAL(v.data, second);
#pragma omp target update to(v)
  CHECK_EQUAL(device_pointer(&v.data), mapped(second));
}

CASE(a_pointer_is_attached_again_when_its_data_returns) {
  struct Vector v = {N, new_ramp(N, 0), 1};
  int *other = new_ramp(N, 0);
#pragma omp target enter data map(to : v)
#pragma omp target enter data map(to : v.data[0 : N])
#pragma omp target exit data map(release : v.data[0 : N])
  CHECK(is_present(&v) && !is_present(v.data));
  /* This may take the freed memory, so that the data gets another address. */
#pragma omp target enter data map(to : other[0 : N])
#pragma omp target enter data map(to : v.data[0 : N])
  CHECK_EQUAL(device_pointer(&v.data), mapped(v.data));
}

CASE(a_new_pointer_is_attached_to_present_data) {
  int *data = new_ramp(N, 0);
  struct Vector v = {N, data, 1};
#pragma omp target data map(to : data[0 : N])
#pragma omp target data map(to : v, v.data[0 : N])
  CHECK_EQUAL(device_pointer(&v.data), mapped(data));
}

CASE(an_attachment_ends_with_its_struct) {
  int *data = new_ramp(N, 0);
  struct Vector v = {N, data, 1};
#pragma omp target data map(to : v, v.data[0 : N])
  CHECK_EQUAL(device_pointer(&v.data), mapped(data));
#pragma omp target data map(tofrom : v)
  {
    CHECK_EQUAL(device_pointer(&v.data), data);
    write_device(&v.data, &(int *){data + 1}, sizeof data);
  }
  CHECK_EQUAL(v.data, data + 1);
}

CASE(a_null_pointer_with_an_empty_section_stays_null) {
  struct Vector v = {0, NULL, 1};
#pragma omp target data map(tofrom : v, v.data[0 : v.length])
  CHECK_EQUAL(device_pointer(&v.data), NULL);
  CHECK_EQUAL(v.data, NULL);
}

static int *global_pointer;

CASE(a_section_of_a_global_pointer_comes_and_goes) {
  int *data = global_pointer = new_ramp(N, 0);
#pragma omp target enter data map(to : global_pointer[0 : N])
#pragma omp target map(tofrom : global_pointer[0 : N])
  for (int i = 0; i < N; i++)
    global_pointer[i] += 4;
  CHECK_RAMP(data, N, 0);
#pragma omp target exit data map(from : global_pointer[0 : N])
  CHECK_EQUAL(global_pointer, data);
  CHECK_RAMP(data, N, 4);
  CHECK(!is_present(data));
}
