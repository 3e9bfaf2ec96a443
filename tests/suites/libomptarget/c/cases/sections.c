/* Array sections, and how a region finds its data through a pointer: OpenMP 5.2, sections 5.8.3 and 5.8.6. */
#include "check.h"

enum { N = 32 };

/* Returns the value that `pointer` has inside a region which does not map it. */
static int *seen_in_region(int *pointer) {
  int *seen;
#pragma omp target map(from : seen)
  seen = pointer;
  return seen;
}

CASE(a_section_keeps_its_indices) {
  int a[N], *p = new_ramp(N, 100);
  fill_ramp(a, N, 0);
#pragma omp target map(tofrom : a[8 : 4], p[20 : 4])
  for (int i = 0; i < 4; i++)
    a[8 + i] += 1000, p[20 + i] += 1000;
  CHECK_RAMP(a, 8, 0);
  CHECK_RAMP(a + 8, 4, 1008);
  CHECK_RAMP(a + 12, N - 12, 12);
  CHECK_RAMP(p, 20, 100);
  CHECK_RAMP(p + 20, 4, 1120);
  CHECK_RAMP(p + 24, N - 24, 124);
}

CASE(only_the_section_is_present) {
  int a[N];
#pragma omp target data map(alloc : a[8 : 4])
  for (int i = 0; i < N; i++)
    CHECK_EQUAL(is_present(a + i), i >= 8 && i < 12);
}

CASE(rows_of_a_matrix_are_one_section) {
  int m[4][8];
  fill_ramp(m[0], 32, 0);
#pragma omp target map(tofrom : m[1 : 2][0 : 8])
  for (int i = 8; i < 24; i++)
    m[i / 8][i % 8] += 100;
  CHECK_RAMP(m[0], 8, 0);
  CHECK_RAMP(m[1], 16, 108);
  CHECK_RAMP(m[3], 8, 24);
}

CASE(a_pointer_into_mapped_data_is_translated) {
  int *a = new_ramp(N, 0);
#pragma omp target data map(to : a[0 : N])
  {
    CHECK_EQUAL(seen_in_region(a), mapped(a));
    CHECK_EQUAL(seen_in_region(a + N - 1), (int *)mapped(a) + N - 1);
  }
  CHECK(!is_present(a));
}

CASE(a_pointer_to_unmapped_memory_keeps_its_value) {
  int a[N];
  CHECK_EQUAL(seen_in_region(a), a);
  CHECK_EQUAL(seen_in_region(NULL), NULL);
}

/* The extended address range of `a[8:4]` reaches from `a` to the section's end. */
CASE(a_pointer_in_the_extended_range_is_translated) {
  int *a = new_ramp(N, 0);
#pragma omp target data map(to : a[8 : 4])
  {
    int *first = mapped(a + 8);
    CHECK_EQUAL(seen_in_region(a), first - 8);
    CHECK_EQUAL(seen_in_region(a + 5), first - 3);
    CHECK_EQUAL(seen_in_region(a + 20), a + 20);
  }
}

CASE(a_mapped_range_wins_over_an_extended_range) {
  int *a = new_ramp(N, 0);
#pragma omp target data map(to : a[8 : 4])
#pragma omp target data map(to : a[0 : 4])
  CHECK_EQUAL(seen_in_region(a + 1), mapped(a + 1));
}

CASE(a_pointer_finds_data_that_the_same_region_maps) {
  int a[N], *before = a + 2, *after = a + 3;
  fill_ramp(a, N, 0);
#pragma omp target map(tofrom : a)
  {
    *before += 100;
    a[0] = 100;
    *after += 100;
  }
  CHECK_EQUAL(a[0], 100);
  CHECK_RAMP(a + 2, 2, 102);
}

CASE(an_empty_section_maps_nothing) {
  int *a = new_ramp(N, 0), none = 0, sum = 0;
#pragma omp target data map(tofrom : a[0 : none])
  CHECK(!is_present(a));
#pragma omp target enter data map(to : a[0 : N])
#pragma omp target map(tofrom : a[4 : none], sum)
  sum = a[4] + a[5];
  CHECK_EQUAL(sum, 9);
#pragma omp target exit data map(release : a[0 : N])
  CHECK(!is_present(a));
}

CASE(an_implicit_map_uses_the_part_that_is_present) {
  int a[N];
  fill_ramp(a, N, 0);
#pragma omp target data map(tofrom : a[8 : 4])
  {
#pragma omp target
    for (int i = 8; i < 12; i++)
      a[i] += 100;
    CHECK_RAMP(a, N, 0);
    CHECK(!is_present(a));
  }
  CHECK_RAMP(a, 8, 0);
  CHECK_RAMP(a + 8, 4, 108);
  CHECK_RAMP(a + 12, N - 12, 12);
  CHECK(!is_present(a + 8));
}

CASE(copies_keep_the_alignment_of_their_types) {
  struct Line {
    _Alignas(64) char bytes[64];
  } line = {{1}};
  struct Page {
    _Alignas(4096) char bytes[4096];
  } page = {{2}};
  char odd[3] = {3};
  long double wide = 0;
#pragma omp target data map(to : odd, line, wide, page)
  {
    CHECK_EQUAL((uintptr_t)mapped(&line) % 64, 0);
    CHECK_EQUAL((uintptr_t)mapped(&page) % 4096, 0);
    CHECK_EQUAL((uintptr_t)mapped(&wide) % 16, 0);
  }
  void *addresses[2];
  int sum;
#pragma omp target map(to : odd, line, page) map(from : addresses, sum)
  {
    addresses[0] = &line, addresses[1] = &page;
    sum = odd[0] + line.bytes[0] + page.bytes[0];
  }
  CHECK_EQUAL(sum, 6);
  CHECK_EQUAL((uintptr_t)addresses[0] % 64, 0);
  CHECK_EQUAL((uintptr_t)addresses[1] % 4096, 0);
}

CASE(small_items_leave_their_neighbours_alone) {
  char text[] = "abcdefghijklmnop", *one = text + 1, *three = text + 5;
#pragma omp target map(tofrom : one[0 : 1], three[0 : 3])
  one[0] = 'B', three[0] = 'F', three[2] = 'H';
  CHECK(!strcmp(text, "aBcdeFgHijklmnop"));
}

CASE(use_device_ptr_gives_the_address_for_is_device_ptr) {
  int *a = new_ramp(N, 0), *host = a;
#pragma omp target data map(tofrom : a[0 : N]) use_device_ptr(a)
  {
    CHECK_EQUAL(a, mapped(host));
#pragma omp target is_device_ptr(a)
    for (int i = 0; i < N; i++)
      a[i] += 5;
  }
  CHECK_EQUAL(a, host);
  CHECK_RAMP(a, N, 5);
}

CASE(use_device_ptr_translates_present_data_and_keeps_its_count) {
  int *a = new_ramp(N, 0), *inner = a + 4;
#pragma omp target enter data map(to : a[0 : N])
#pragma omp target data use_device_ptr(inner)
  CHECK_EQUAL(inner, mapped(a + 4));
  CHECK(is_present(a));
#pragma omp target exit data map(release : a[0 : N])
  CHECK(!is_present(a));
}

CASE(use_device_ptr_translates_the_base_of_a_section) {
  int *a = new_ramp(N, 0), *host = a;
#pragma omp target data map(to : a[8 : 4]) use_device_ptr(a)
  CHECK_EQUAL(a + 8, mapped(host + 8));
}

CASE(use_device_ptr_keeps_a_pointer_to_unmapped_memory) {
  int *a = new_ramp(N, 0), *host = a;
#pragma omp target data use_device_ptr(a)
  CHECK_EQUAL(a, host);
}

CASE(use_device_addr_gives_the_address_for_has_device_addr) {
  int a[N], scalar = 3, *host_array = a, *host_scalar = &scalar;
  fill_ramp(a, N, 0);
#pragma omp target data map(tofrom : a, scalar)
#pragma omp target data use_device_addr(a, scalar)
  {
    CHECK_EQUAL(&a[0], mapped(host_array));
    CHECK_EQUAL(&scalar, mapped(host_scalar));
#pragma omp target has_device_addr(a)
    for (int i = 0; i < N; i++)
      a[i] += 5;
  }
  CHECK_RAMP(a, N, 5);
}
