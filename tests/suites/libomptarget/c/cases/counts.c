/* Map types and reference counts: OpenMP 5.2, section 5.8.3. */
#include "check.h"

enum { N = 16 };

CASE(the_device_has_memory_of_its_own) {
  int a[N], is_host = 1;
  int *address = NULL;
  fill_ramp(a, N, 10);
#pragma omp target map(to : a) map(from : is_host, address)
  {
    is_host = omp_is_initial_device();
    address = a;
    for (int i = 0; i < N; i++)
      a[i] = -1;
  }
  CHECK(!is_host);
  CHECK(address && address != a);
  CHECK_RAMP(a, N, 10);
  CHECK(!is_present(a));
}

CASE(each_map_type_copies_in_its_directions) {
  int to[N], from[N], both[N], scratch[N];
  fill_ramp(to, N, 100), fill_ramp(from, N, 200), fill_ramp(both, N, 300), fill_ramp(scratch, N, 400);
#pragma omp target map(to : to) map(from : from) map(tofrom : both) map(alloc : scratch)
  for (int i = 0; i < N; i++) {
    scratch[i] = to[i] + 1;
    from[i] = scratch[i] + 1;
    both[i] += 5;
    to[i] = 0;
  }
  CHECK_RAMP(to, N, 100);
  CHECK_RAMP(from, N, 102);
  CHECK_RAMP(both, N, 305);
  CHECK_RAMP(scratch, N, 400);
}

CASE(only_the_first_entry_and_the_last_exit_copy) {
  int a[N];
  fill_ramp(a, N, 0);
#pragma omp target enter data map(to : a)
  a[0] = 50;
#pragma omp target enter data map(to : a)
  CHECK_EQUAL(device_int(a), 0);
  set_device_int(a, 60);
#pragma omp target exit data map(from : a)
  CHECK_EQUAL(a[0], 50);
  CHECK(is_present(a));
#pragma omp target exit data map(from : a)
  CHECK_EQUAL(a[0], 60);
  CHECK(!is_present(a));
}

CASE(a_region_uses_present_data_without_copies) {
  int a[N];
  fill_ramp(a, N, 0);
#pragma omp target data map(tofrom : a)
  {
    fill_ramp(a, N, 1000);
    for (int round = 0; round < 3; round++) {
#pragma omp target map(tofrom : a)
      for (int i = 0; i < N; i++)
        a[i]++;
    }
    CHECK_RAMP(a, N, 1000);
  }
  CHECK_RAMP(a, N, 3);
}

CASE(always_copies_present_data) {
  int a[N];
  fill_ramp(a, N, 0);
#pragma omp target enter data map(to : a)
  fill_ramp(a, N, 100);
#pragma omp target map(always, tofrom : a[4 : 4])
  for (int i = 4; i < 8; i++)
    a[i] += 100;
  CHECK_RAMP(a, 4, 100);
  CHECK_RAMP(a + 4, 4, 204);
  CHECK_RAMP(a + 8, 8, 108);
  CHECK_EQUAL(device_int(a + 3), 3);
  CHECK_EQUAL(device_int(a + 8), 8);
  a[0] = -1;
#pragma omp target enter data map(always, alloc : a)
  CHECK_EQUAL(device_int(a), 0);
#pragma omp target exit data map(always, from : a)
  CHECK_EQUAL(a[0], 0);
  CHECK(is_present(a));
}

CASE(release_lowers_the_count_and_delete_clears_it) {
  int a[N];
  fill_ramp(a, N, 0);
  for (int round = 0; round < 4; round++) {
#pragma omp target enter data map(to : a)
  }
  set_device_int(a, 7);
#pragma omp target exit data map(release : a)
  CHECK(is_present(a));
#pragma omp target exit data map(delete : a)
  CHECK(!is_present(a));
  CHECK_RAMP(a, N, 0);
#pragma omp target enter data map(to : a)
  CHECK_EQUAL(device_int(a), 0);
  set_device_int(a, 8);
#pragma omp target exit data map(release : a)
  CHECK(!is_present(a));
  CHECK_RAMP(a, N, 0);
}

CASE(absent_data_is_ignored_by_exits_and_updates) {
  int a[N];
  fill_ramp(a, N, 0);
#pragma omp target exit data map(from : a)
#pragma omp target exit data map(always, from : a)
#pragma omp target exit data map(delete : a)
#pragma omp target update from(a)
#pragma omp target update to(a)
  CHECK_RAMP(a, N, 0);
  CHECK(!is_present(a));
}

CASE(a_delete_inside_a_data_region_leaves_nothing_to_copy_back) {
  int a[N];
  fill_ramp(a, N, 0);
#pragma omp target data map(tofrom : a)
  {
    set_device_int(a, 7);
#pragma omp target exit data map(delete : a)
    CHECK(!is_present(a));
  }
  CHECK_RAMP(a, N, 0);
}

CASE(a_part_shares_the_count_of_its_mapping) {
  int a[N];
  fill_ramp(a, N, 0);
#pragma omp target enter data map(to : a)
#pragma omp target enter data map(to : a[2 : 3])
  CHECK_EQUAL(mapped(a + 2), (int *)mapped(a) + 2);
  set_device_int(a, 70), set_device_int(a + 9, 79);
#pragma omp target exit data map(from : a)
  CHECK_RAMP(a, N, 0);
#pragma omp target exit data map(from : a[8 : 2])
  CHECK_EQUAL(a[0], 0);
  CHECK_EQUAL(a[9], 79);
  CHECK(!is_present(a));
}

CASE(an_entry_counts_once_for_all_its_items) {
  int a[N], *low = a, *high = a + 8;
  fill_ramp(a, N, 0);
#pragma omp target enter data map(to : a)
#pragma omp target enter data map(to : low[0 : 4], high[0 : 4])
#pragma omp target exit data map(release : a)
  CHECK(is_present(a));
#pragma omp target exit data map(release : a)
  CHECK(!is_present(a));
}

CASE(an_exit_counts_once_and_copies_all_its_items) {
  int a[N], *low = a, *high = a + 8;
  fill_ramp(a, N, 0);
#pragma omp target enter data map(to : a)
#pragma omp target enter data map(to : a)
  set_device_int(low, 70), set_device_int(high, 78);
#pragma omp target exit data map(from : low[0 : 4], high[0 : 4])
  CHECK(is_present(a));
  CHECK_RAMP(a, N, 0);
#pragma omp target exit data map(from : low[0 : 4], high[0 : 4])
  CHECK(!is_present(a));
  CHECK_EQUAL(a[0], 70);
  CHECK_EQUAL(a[8], 78);
}

CASE(two_names_of_one_array_copy_in_both_directions) {
  int *in = new_ramp(N, 0), *out = in;
#pragma omp target map(from : out[0 : N]) map(to : in[0 : N])
  for (int i = 0; i < N; i++)
    out[i] = in[i] + 3;
  CHECK_RAMP(out, N, 3);
  CHECK(!is_present(in));
}

CASE(a_hold_outlasts_release_and_delete) {
  int a[N];
  fill_ramp(a, N, 0);
#pragma omp target data map(ompx_hold, tofrom : a)
  {
    set_device_int(a, 7);
#pragma omp target exit data map(from : a)
#pragma omp target exit data map(delete : a)
    CHECK(is_present(a));
    CHECK_EQUAL(a[0], 0);
  }
  CHECK_EQUAL(a[0], 7);
  CHECK(!is_present(a));
}

CASE(the_ordinary_count_outlasts_a_hold) {
  int a[N];
  fill_ramp(a, N, 0);
#pragma omp target data map(ompx_hold, tofrom : a)
  {
#pragma omp target enter data map(to : a)
#pragma omp target map(ompx_hold, tofrom : a)
    a[0] = 7;
  }
  CHECK_EQUAL(a[0], 0);
#pragma omp target exit data map(from : a)
  CHECK_EQUAL(a[0], 7);
  CHECK(!is_present(a));
}

CASE(present_accepts_mapped_data) {
  int a[N];
  fill_ramp(a, N, 0);
#pragma omp target enter data map(to : a)
#pragma omp target map(present, tofrom : a[1 : 2])
  a[1] = 7;
  CHECK_EQUAL(a[1], 1);
#pragma omp target update from(present : a[1 : 1])
  CHECK_EQUAL(a[1], 7);
#pragma omp target exit data map(present, release : a)
  CHECK(!is_present(a));
}

/* The modifier applies on entry to a region alone. */
CASE(present_is_not_checked_at_the_end_of_a_data_region) {
  int a[N];
#pragma omp target enter data map(alloc : a)
#pragma omp target data map(present, alloc : a)
  {
#pragma omp target exit data map(delete : a)
  }
  CHECK(!is_present(a));
}

CASE(close_maps_as_usual) {
  int a[N];
  fill_ramp(a, N, 0);
#pragma omp target data map(close, tofrom : a)
  {
    CHECK(mapped(a) != a);
    set_device_int(a + 1, device_int(a + 5));
    CHECK_EQUAL(a[1], 1);
  }
  CHECK_EQUAL(a[1], 5);
}

CASE(updates_copy_their_sections_and_keep_the_count) {
  int a[N];
  fill_ramp(a, N, 0);
#pragma omp target enter data map(to : a)
  fill_ramp(a, N, 100);
#pragma omp target update to(a[2 : 3])
  fill_ramp(a, N, 200);
#pragma omp target update from(a[1 : 5])
  CHECK_EQUAL(a[0], 200);
  CHECK_EQUAL(a[1], 1);
  CHECK_RAMP(a + 2, 3, 102);
  CHECK_EQUAL(a[5], 5);
  CHECK_RAMP(a + 6, N - 6, 206);
#pragma omp target exit data map(release : a)
  CHECK(!is_present(a));
}

/* The host may change or free its data as soon as a construct has ended. */
CASE(an_upload_has_read_the_host_when_it_returns) {
  long sizes[] = {1, 1000, 70000, 3 << 20};
  for (int size = 0; size < 4; size++) {
    long n = sizes[size];
    int *a = new_ramp(n, 1);
#pragma omp target enter data map(to : a[0 : n])
    memset(a, 0, n * sizeof *a);
#pragma omp target update from(a[0 : n])
    CHECK_RAMP(a, n, 1);
    fill_ramp(a, n, 2);
#pragma omp target update to(a[0 : n])
    memset(a, 0, n * sizeof *a);
#pragma omp target exit data map(from : a[0 : n])
    CHECK_RAMP(a, n, 2);
    free(a);
  }
}

CASE(thousands_of_neighbours_stay_apart) {
  enum { COUNT = DEVICE == AMD ? 300 : 5000 };
  int *a = new_ramp(COUNT, 0);
  for (int i = 0; i < COUNT; i++) {
#pragma omp target enter data map(to : a[i : 1])
  }
  memset(a, 0, COUNT * sizeof *a);
  for (int parity = 0; parity < 2; parity++) {
    for (int i = parity; i < COUNT; i += 2) {
#pragma omp target exit data map(from : a[i : 1])
    }
    for (int i = 0; i < COUNT; i++)
      CHECK_EQUAL(is_present(a + i), i % 2 > parity);
  }
  CHECK_RAMP(a, COUNT, 0);
}
