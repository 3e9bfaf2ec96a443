/* The entry points that clang 14 and earlier call. */
#include "direct.h"

enum { N = 64 };

#define LAUNCH int64_t device, void *key, ARRAY_TYPES
#define LAUNCH_WITH_MAPPERS void *location, LAUNCH, void **names, void **mappers
#define DEPENDENCES int32_t, void *, int32_t, void *
#define NO_DEPENDENCES 0, NULL, 0, NULL
int __tgt_target(LAUNCH), __tgt_target_nowait(LAUNCH, DEPENDENCES);
int __tgt_target_mapper(LAUNCH_WITH_MAPPERS), __tgt_target_nowait_mapper(LAUNCH_WITH_MAPPERS, DEPENDENCES);
int __tgt_target_teams(LAUNCH, int32_t teams, int32_t threads);
int __tgt_target_teams_nowait(LAUNCH, int32_t teams, int32_t threads, DEPENDENCES);
int __tgt_target_teams_mapper(LAUNCH_WITH_MAPPERS, int32_t teams, int32_t threads);
int __tgt_target_teams_nowait_mapper(LAUNCH_WITH_MAPPERS, int32_t teams, int32_t threads, DEPENDENCES);
void __tgt_target_data_begin(int64_t, ARRAY_TYPES), __tgt_target_data_begin_nowait(int64_t, ARRAY_TYPES, DEPENDENCES);
void __tgt_target_data_end(int64_t, ARRAY_TYPES), __tgt_target_data_end_nowait(int64_t, ARRAY_TYPES, DEPENDENCES);
void __tgt_target_data_update(int64_t, ARRAY_TYPES), __tgt_target_data_update_nowait(int64_t, ARRAY_TYPES, DEPENDENCES);
void __kmpc_push_target_tripcount(int64_t device, uint64_t trip_count);
void __kmpc_push_target_tripcount_mapper(void *location, int64_t device, uint64_t trip_count);

void increment_alone(int *numbers) {
#pragma omp target
  for (int i = 0; i < N; i++)
    numbers[i]++;
}

/* It also leaves its number of teams behind the numbers. */
void increment_in_teams(int *numbers) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++) {
    numbers[i]++;
    if (i == 0)
      numbers[N] = omp_get_num_teams();
  }
}

/* These calls pass no launch environment, so an entry stands in for the one that today's kernels expect. */
static Entries entries_of(int *numbers) {
  Entries entries = {0};
  add_literal(&entries, 0);
  add_entry(&entries, numbers, numbers, (N + 1) * sizeof(int), TO | FROM | PARAMETER);
  return entries;
}

CASE(each_launch_without_teams_runs_once) {
  int *numbers = new_ramp(N + 1, 0);
  Entries entries = entries_of(numbers);
  void *key = KEY_OF(increment_alone);
  CHECK_EQUAL(__tgt_target(DEFAULT_DEVICE, key, ARRAYS(&entries)), 0);
  CHECK_EQUAL(__tgt_target_nowait(DEFAULT_DEVICE, key, ARRAYS(&entries), NO_DEPENDENCES), 0);
  CHECK_EQUAL(__tgt_target_mapper(NULL, 0, key, ARRAYS(&entries), NULL, NULL), 0);
  CHECK_EQUAL(__tgt_target_nowait_mapper(NULL, 0, key, ARRAYS(&entries), NULL, NULL, NO_DEPENDENCES), 0);
  CHECK_RAMP(numbers, N, 4);
}

static void check_teams(int result, const int *numbers, int teams) {
  CHECK_EQUAL(result, 0);
  /* The CPU's code starts its own teams. */
  CHECK(DEVICE == CPU || numbers[N] == teams);
}

CASE(each_launch_with_teams_takes_their_number) {
  int *numbers = new_ramp(N + 1, 0);
  Entries entries = entries_of(numbers);
  void *key = KEY_OF(increment_in_teams);
  check_teams(__tgt_target_teams(0, key, ARRAYS(&entries), 2, 32), numbers, 2);
  check_teams(__tgt_target_teams_nowait(0, key, ARRAYS(&entries), 3, 32, NO_DEPENDENCES), numbers, 3);
  check_teams(__tgt_target_teams_mapper(NULL, 0, key, ARRAYS(&entries), NULL, NULL, 4, 32), numbers, 4);
  check_teams(__tgt_target_teams_nowait_mapper(NULL, 0, key, ARRAYS(&entries), NULL, NULL, 5, 32, NO_DEPENDENCES), numbers, 5);
  CHECK_RAMP(numbers, N, 4);
}

CASE(a_pushed_trip_count_sizes_the_next_launch) {
  int *numbers = new_ramp(N + 1, 0);
  Entries entries = entries_of(numbers);
  void *key = KEY_OF(increment_in_teams);
  __kmpc_push_target_tripcount(DEFAULT_DEVICE, 2 * 32);
  check_teams(__tgt_target_teams(DEFAULT_DEVICE, key, ARRAYS(&entries), 0, 32), numbers, 2);
  __kmpc_push_target_tripcount_mapper(NULL, DEFAULT_DEVICE, 3 * 32);
  check_teams(__tgt_target_teams(DEFAULT_DEVICE, key, ARRAYS(&entries), 0, 32), numbers, 3);
  CHECK_RAMP(numbers, N, 2);
}

CASE(data_calls_work_without_names_and_mappers) {
  int number = 1;
  Entries to = {0}, from = {0};
  add_entry(&to, &number, &number, sizeof number, TO);
  add_entry(&from, &number, &number, sizeof number, FROM);
  __tgt_target_data_begin(DEFAULT_DEVICE, ARRAYS(&to));
  __tgt_target_data_begin_nowait(DEFAULT_DEVICE, ARRAYS(&to), NO_DEPENDENCES);
  CHECK_EQUAL(device_int(&number), 1);
  number = 2;
  __tgt_target_data_update(DEFAULT_DEVICE, ARRAYS(&to));
  number = 3;
  __tgt_target_data_update_nowait(DEFAULT_DEVICE, ARRAYS(&from), NO_DEPENDENCES);
  CHECK_EQUAL(number, 2);
  set_device_int(&number, 4);
  __tgt_target_data_end(DEFAULT_DEVICE, ARRAYS(&from));
  CHECK_EQUAL(number, 2);
  __tgt_target_data_end_nowait(DEFAULT_DEVICE, ARRAYS(&from), NO_DEPENDENCES);
  CHECK_EQUAL(number, 4);
  CHECK(!is_present(&number));
}
