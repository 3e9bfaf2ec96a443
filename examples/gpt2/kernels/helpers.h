// Wide loads, dot products and reductions over a group, for gpt2.cpp.
#pragma once

#include <algorithm>
#include <math.h>
#include <offload.h>

// Elements are read eight at a time, in loads of 16 bytes. So every vector, and every row of a
// matrix, is padded with zeros to whole packs.
constexpr uint32_t PACK = 8;

template <class T> struct alignas(16) Pack {
  T at[PACK];
};

static uint32_t packs(uint32_t length) { return (length + PACK - 1) / PACK; }
static uint32_t padded(uint32_t length) { return packs(length) * PACK; }

template <class T> static const Pack<T> *as_packs(const T *elements) {
  return reinterpret_cast<const Pack<T> *>(elements);
}

// The dot product of the packs `first`, `first + step` and so on, below `count`.
template <class T>
static float dot(const Pack<T> *a, const Pack<float> *b, uint32_t count, uint32_t first, uint32_t step) {
  float sums[PACK] = {};
  auto add = [&](uint32_t i) {
#ifdef OFFLOAD_CPU
    // One core cannot use its share of the memory's speed unless it asks far ahead.
    __builtin_prefetch(reinterpret_cast<const char *>(a + i) + 2048, 0, 2);
#endif
    const Pack<T> left = a[i];
    const Pack<float> right = b[i];
    for (uint32_t k = 0; k < PACK; k++)
      sums[k] += float(left.at[k]) * right.at[k];
  };
  uint32_t i = first;
  // With three packs in a round, a GPU waits for their loads together.
  for (; i + 2 * step < count; i += 3 * step)
    add(i), add(i + step), add(i + 2 * step);
  for (; i < count; i += step)
    add(i);
  float sum = 0;
  for (float part : sums)
    sum += part;
  return sum;
}

// The dot product of `count` packs, which the lanes of a subgroup share out. Each gets the result.
template <class T> static float subgroup_dot(const Pack<T> *a, const Pack<float> *b, uint32_t count) {
  const uint32_t lanes = std::min<uint32_t>(offload_subgroup_size(), offload_group_size(0));
  return offload_subgroup_reduce_add(dot(a, b, count, offload_subgroup_lane(), lanes));
}

// Reduces within each subgroup, and then the subgroups' results. Every item of the group must call
// it, and gets the result. It is also a barrier.
template <class T, class Reduce> static T group_reduce(T value, T neutral, Reduce reduce) {
  OFFLOAD_SHARED(T, parts[32]);
  const uint32_t lane = offload_subgroup_lane();
  value = reduce(value);
  if (lane == 0)
    parts[offload_subgroup_id()] = value;
  offload_barrier();
  value = reduce(lane < offload_subgroup_count() ? parts[lane] : neutral);
  // The next call must not overwrite a part that a slower item has yet to read.
  offload_barrier();
  return value;
}

static float group_sum(float value) {
  return group_reduce(value, 0.0f, [](float it) { return offload_subgroup_reduce_add(it); });
}

static float group_max(float value) {
  return group_reduce(value, -INFINITY, [](float it) { return offload_subgroup_reduce_max(it); });
}

static uint32_t group_min(uint32_t value) {
  return group_reduce(value, UINT32_MAX, [](uint32_t it) { return offload_subgroup_reduce_min(it); });
}
