// Atomics with an order and a scope, and the grid's barrier, for atomics.c and atomics_cpp.cpp. Each
// language takes half of the types.
#include <assert.h>
#include <offload.h>

#define IN(type, name) (OFFLOAD_GLOBAL const type *, name)
#define OUT(type, name) (OFFLOAD_GLOBAL type *, name)

// All items work on the five `totals`, and each on its own three `cells` and four of `seen`.
#define NUMBERS(name, type)                                                                        \
  OFFLOAD_KERNEL(name, IN(type, in), OUT(type, totals), OUT(type, cells), OUT(type, seen)) {       \
    size_t i = offload_global_id(0);                                                               \
    const int device = OFFLOAD_SCOPE_DEVICE, system = OFFLOAD_SCOPE_SYSTEM;                        \
    const int group = OFFLOAD_SCOPE_GROUP;                                                         \
    offload_atomic_add_explicit(&totals[0], in[i], OFFLOAD_RELAXED, device);                       \
    offload_atomic_add_explicit(&totals[1], in[i], OFFLOAD_SEQ_CST, system);                       \
    offload_atomic_sub_explicit(&totals[2], in[i], OFFLOAD_RELEASE, device);                       \
    offload_atomic_min_explicit(&totals[3], in[i], OFFLOAD_ACQUIRE, system);                       \
    offload_atomic_max_explicit(&totals[4], in[i], OFFLOAD_ACQ_REL, device);                       \
    cells += 3 * i, seen += 4 * i;                                                                 \
    for (int cell = 0; cell < 3; cell++)                                                           \
      offload_atomic_store_explicit(&cells[cell], in[i], OFFLOAD_RELEASE, group);                  \
    seen[0] = offload_atomic_load_explicit(&in[i], OFFLOAD_ACQUIRE, device);                       \
    seen[1] = offload_atomic_exchange_explicit(&cells[0], 1, OFFLOAD_ACQ_REL, group);              \
    seen[2] = offload_atomic_compare_exchange_explicit(&cells[1], in[i], 2, OFFLOAD_SEQ_CST, group); \
    seen[3] = offload_atomic_compare_exchange_explicit(&cells[2], 3, 4, OFFLOAD_RELEASE, device);  \
  }
#ifdef __cplusplus
NUMBERS(numbers_u32, uint32_t)
NUMBERS(numbers_i64, int64_t)
NUMBERS(numbers_f32, float)
#else
NUMBERS(numbers_i32, int32_t)
NUMBERS(numbers_u64, uint64_t)
NUMBERS(numbers_f64, double)
#endif

// The order and the scope are not constants here.
OFFLOAD_GROUP_KERNEL(bits, IN(uint64_t, in), OUT(uint64_t, out), (int32_t, order), (int32_t, scope)) {
  OFFLOAD_SHARED(uint64_t, words[3]);
  uint32_t i = offload_local_id(0);
  if (i < 3)
    offload_atomic_store(&words[i], i == 0 ? ~(uint64_t)0 : 0);
  offload_barrier();
  offload_atomic_and_explicit(&words[0], ~in[i], order, scope);
  offload_atomic_or_explicit(&words[1], in[i], order, scope);
  offload_atomic_xor_explicit(&words[2], in[i], order, scope);
  offload_barrier();
  if (i < 3)
    out[i] = offload_atomic_load(&words[i]);
}

// The group that finishes last adds up what the others have published.
OFFLOAD_GROUP_KERNEL(last_adds, OUT(uint32_t, parts), OUT(uint32_t, count_and_total)) {
  if (offload_local_id(0) != 0)
    return;
  uint32_t groups = offload_group_count(0), own = offload_group_id(0);
  parts[own] = own * own + 1;
  offload_fence(OFFLOAD_RELEASE, OFFLOAD_SCOPE_DEVICE);
  if (offload_atomic_add(&count_and_total[0], 1) != groups - 1)
    return;
  offload_fence(OFFLOAD_ACQUIRE, OFFLOAD_SCOPE_DEVICE);
  for (uint32_t group = 0; group < groups; group++)
    count_and_total[1] += parts[group];
}

// Each subgroup polls until the next one has published a value, so the last must run first.
OFFLOAD_GROUP_KERNEL(chain, OUT(uint32_t, out)) {
  OFFLOAD_SHARED(uint32_t, is_ready[33]);
  OFFLOAD_SHARED(uint32_t, values[33]);
  uint32_t i = offload_local_id(0), id = offload_subgroup_id();
  if (i <= offload_subgroup_count())
    is_ready[i] = values[i] = i == offload_subgroup_count();
  offload_barrier();
  while (!offload_atomic_load_explicit(&is_ready[id + 1], OFFLOAD_ACQUIRE, OFFLOAD_SCOPE_GROUP)) {
  }
  uint32_t value = offload_subgroup_reduce_add(values[id + 1]) + id;
  if (offload_subgroup_lane() == 0) {
    values[id] = value;
    offload_atomic_store_explicit(&is_ready[id], 1, OFFLOAD_RELEASE, OFFLOAD_SCOPE_GROUP);
  }
  offload_barrier();
  out[offload_global_id(0)] = values[0] + i;
}

static void wait_for_grid(void) { offload_grid_barrier(); }

// In each round, every item takes the value of the item one group and one place further on.
OFFLOAD_GROUP_KERNEL(circulate, OUT(uint32_t, values), (uint32_t, rounds)) {
  size_t width = offload_global_size(0), items = width * offload_global_size(1);
  size_t i = offload_global_id(1) * width + offload_global_id(0);
  for (uint32_t round = 0; round < rounds; round++) {
    uint32_t next = values[(i + offload_group_size(0) + 1) % items];
    offload_grid_barrier();
    values[i] = 3 * next + round;
    wait_for_grid();
  }
}

#ifndef OFFLOAD_AMD
// Each item counts the barriers that it passes, and fails in the round that its limit gives.
OFFLOAD_GROUP_KERNEL(falter, IN(uint32_t, limits), OUT(uint32_t, passed), (uint32_t, rounds)) {
  size_t i = offload_global_id(0);
  for (uint32_t round = 0; round < rounds; round++) {
    assert(round != limits[i]);
    offload_grid_barrier();
    passed[i]++;
  }
}
#endif
