// Subgroups, for subgroups.c and subgroups_cpp.cpp. Each language takes half of the types, since
// drivers are slow to compile them.
#include <offload.h>

#define IN(type, name) (OFFLOAD_GLOBAL const type *, name)
#define OUT(type, name) (OFFLOAD_GLOBAL type *, name)

static uint32_t local_index(void) {
  return (offload_local_id(2) * offload_group_size(1) + offload_local_id(1)) * offload_group_size(0) +
         offload_local_id(0);
}

static uint32_t global_index(void) {
  uint32_t items = offload_group_size(0) * offload_group_size(1) * offload_group_size(2);
  return offload_group_id(0) * items + local_index();
}

OFFLOAD_GROUP_KERNEL(places, OUT(uint32_t, out)) {
  out += 4 * global_index();
  out[0] = offload_subgroup_size();
  out[1] = offload_subgroup_lane();
  out[2] = offload_subgroup_id();
  out[3] = offload_subgroup_count();
}

// A scan joins values as a reduction does, so two types are enough to test scans.
#define FOLDS(name, type, has_scans)                                                               \
  OFFLOAD_GROUP_KERNEL(name, IN(uint32_t, stays), IN(type, in), OUT(type, out)) {                  \
    uint32_t i = global_index();                                                                   \
    if (!stays[i])                                                                                 \
      return;                                                                                      \
    out += 7 * i;                                                                                  \
    out[0] = offload_subgroup_reduce_add(in[i]);                                                   \
    out[1] = offload_subgroup_reduce_min(in[i]);                                                   \
    out[2] = offload_subgroup_reduce_max(in[i]);                                                   \
    if (!has_scans)                                                                                \
      return;                                                                                      \
    out[3] = offload_subgroup_scan_add(in[i]);                                                     \
    out[4] = offload_subgroup_scan_min(in[i]);                                                     \
    out[5] = offload_subgroup_scan_max(in[i]);                                                     \
    out[6] = offload_subgroup_exclusive_scan_add(in[i]);                                           \
  }
#ifdef __cplusplus
FOLDS(folds_u32, uint32_t, 0)
FOLDS(folds_i64, int64_t, 1)
FOLDS(folds_f64, double, 0)
#else
FOLDS(folds_i32, int32_t, 0)
FOLDS(folds_u64, uint64_t, 0)
FOLDS(folds_f32, float, 1)
#endif

#define SHUFFLES(name, type)                                                                       \
  OFFLOAD_GROUP_KERNEL(name, IN(type, in), OUT(type, out), (uint32_t, n)) {                        \
    uint32_t i = global_index();                                                                   \
    out += 4 * i;                                                                                  \
    out[0] = offload_subgroup_shuffle(in[i], 7 * i + n);                                           \
    out[1] = offload_subgroup_shuffle_xor(in[i], n);                                               \
    out[2] = offload_subgroup_shuffle_up(in[i], n);                                                \
    out[3] = offload_subgroup_shuffle_down(in[i], n);                                              \
  }
#ifdef __cplusplus
SHUFFLES(shuffles_i16, int16_t)
SHUFFLES(shuffles_bf16, __bf16)
SHUFFLES(shuffles_f64, double)
#else
SHUFFLES(shuffles_f16, _Float16)
SHUFFLES(shuffles_f32, float)
SHUFFLES(shuffles_i64, int64_t)
#endif

OFFLOAD_GROUP_KERNEL(votes, IN(uint32_t, stays), IN(uint32_t, in), OUT(uint64_t, out)) {
  uint32_t i = global_index();
  if (!stays[i])
    return;
  out[3 * i] = offload_subgroup_ballot(in[i]);
  out[3 * i + 1] = offload_subgroup_any(in[i]);
  out[3 * i + 2] = offload_subgroup_all(in[i]);
}

#ifndef __cplusplus
// Only the last subgroup adds up the parts, while the others wait at the barrier.
static uint32_t sum_of_group(uint32_t value) {
  OFFLOAD_SHARED(uint32_t, parts[32]);
  OFFLOAD_SHARED(uint32_t, total);
  uint32_t lane = offload_subgroup_lane(), count = offload_subgroup_count();
  value = offload_subgroup_reduce_add(value);
  if (lane == 0)
    parts[offload_subgroup_id()] = value;
  offload_barrier();
  if (offload_subgroup_id() == count - 1) {
    value = offload_subgroup_reduce_add(lane < count ? parts[lane] : 0);
    if (lane == 0)
      total = value;
  }
  offload_barrier();
  return total;
}

OFFLOAD_GROUP_KERNEL(sums, IN(uint32_t, in), OUT(uint32_t, out)) {
  uint32_t first = sum_of_group(in[global_index()]);
  out[global_index()] = sum_of_group(first ^ in[global_index()]) + local_index();
}

// Each subgroup rotates its part of shared memory, as often as its number says and once more.
OFFLOAD_GROUP_KERNEL(rotate, OUT(uint32_t, values)) {
  OFFLOAD_SHARED(uint32_t, tile[256]);
  uint32_t i = local_index(), size = offload_subgroup_size(), value = values[global_index()];
  for (uint32_t round = 0; round <= offload_subgroup_id(); round++) {
    tile[i] = value;
    offload_subgroup_barrier();
    value = tile[i / size * size + (i + 1) % size];
    offload_subgroup_barrier();
  }
  values[global_index()] = value;
}
#endif

#ifdef OFFLOAD_CPU
// In the second group, some lanes wait for lanes that wait for them.
OFFLOAD_GROUP_KERNEL(stuck, OUT(uint32_t, out)) {
  uint32_t i = local_index();
  if (offload_group_id(0) != 1 || i < 40)
    out[global_index()] = offload_subgroup_reduce_add(i);
  offload_barrier();
}
#endif

// Lanes leave the loop one by one, and an NVIDIA GPU does not join them again unless it is told to.
// Every item takes the branch, but no compiler can know that.
OFFLOAD_GROUP_KERNEL(vote_after_polling, (OFFLOAD_GLOBAL uint32_t *, counter),
                     (OFFLOAD_GLOBAL volatile uint32_t *, absent)) {
  if (absent[offload_local_id(0)]) {
    for (uint32_t old = 0, found; (found = offload_atomic_compare_exchange(counter, old, old + 1)) != old;)
      old = found;
    // Two paths lead to the vote, and a third goes past it.
    switch (absent[offload_local_id(0)]) {
    case 2:
      offload_atomic_add(counter, 1);
      __attribute__((fallthrough));
    case 1:
      absent[offload_local_id(0)] = offload_subgroup_size() - __builtin_popcountll(offload_subgroup_ballot(1));
    }
  }
  offload_barrier();
}
