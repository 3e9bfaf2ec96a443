// The conformance suite's kernels. They stay simple because the rigs interpret every instruction,
// and avoid `double` because some devices lack it.
#include "saxpy.c"

typedef OFFLOAD_GLOBAL const uint32_t *input;
typedef OFFLOAD_GLOBAL uint32_t *output;

OFFLOAD_KERNEL(empty) {}

OFFLOAD_KERNEL(bump, (output, counter)) { counter[offload_global_id(0)] += 1; }

// Steps do not commute, so a result shows the order in which launches ran.
OFFLOAD_KERNEL(affine, (output, to), (input, from), (uint32_t, times), (uint32_t, plus),
               (uint32_t, n)) {
  uint32_t i = offload_global_id(0);
  if (i < n)
    to[i] = from[i] * times + plus;
}

// Each work-item writes 12 words: its local id, group id, group size and group count.
OFFLOAD_KERNEL(ids, (output, out)) {
  uint32_t row = offload_global_id(2) * offload_global_size(1) + offload_global_id(1);
  uint32_t item = row * offload_global_size(0) + offload_global_id(0);
  output words = out + 12 * item;
  words[0] = offload_local_id(0), words[1] = offload_local_id(1), words[2] = offload_local_id(2);
  words[3] = offload_group_id(0), words[4] = offload_group_id(1), words[5] = offload_group_id(2);
  words[6] = offload_group_size(0), words[7] = offload_group_size(1);
  words[8] = offload_group_size(2), words[9] = offload_group_count(0);
  words[10] = offload_group_count(1), words[11] = offload_group_count(2);
}

typedef struct {
  uint32_t a;
  uint16_t b;
  uint8_t c, d;
  uint64_t e[3];
} record;

OFFLOAD_KERNEL(by_value, (record, r), (OFFLOAD_GLOBAL uint64_t *, out)) {
  out[0] = r.a, out[1] = r.b, out[2] = r.c, out[3] = r.d;
  out[4] = r.e[0], out[5] = r.e[1], out[6] = r.e[2];
}

typedef uint32_t vector __attribute__((vector_size(16)));

OFFLOAD_KERNEL(aligned, (uint8_t, a), (uint64_t, b), (vector, c), (uint8_t, d), (vector, e),
               (OFFLOAD_GLOBAL uint64_t *, out)) {
  out[0] = a, out[1] = b, out[2] = c[0], out[3] = c[1], out[4] = c[2], out[5] = c[3];
  out[6] = d, out[7] = e[0], out[8] = e[3];
}

OFFLOAD_KERNEL(many, (OFFLOAD_GLOBAL uint64_t *, out), (uint8_t, a), (uint16_t, b), (uint32_t, c),
               (uint64_t, d), (uint8_t, e), (uint32_t, f), (uint16_t, g), (uint64_t, h),
               (uint32_t, i), (uint32_t, j), (uint32_t, k), (uint64_t, l), (uint16_t, m),
               (uint8_t, n), (uint8_t, o), (uint64_t, p), (uint32_t, q), (uint64_t, r),
               (uint16_t, s)) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f, out[6] = g;
  out[7] = h, out[8] = i, out[9] = j, out[10] = k, out[11] = l, out[12] = m, out[13] = n;
  out[14] = o, out[15] = p, out[16] = q, out[17] = r, out[18] = s;
}

// One sum for each group, whose size is a power of two up to 256.
OFFLOAD_GROUP_KERNEL(reduce, (input, in), (output, sums)) {
  OFFLOAD_SHARED(uint32_t, tile[256]);
  uint32_t i = offload_local_id(0);
  tile[i] = in[offload_global_id(0)];
  offload_barrier();
  for (uint32_t half = offload_group_size(0) / 2; half > 0; half /= 2) {
    if (i < half)
      tile[i] += tile[i + half];
    offload_barrier();
  }
  if (i == 0)
    sums[offload_group_id(0)] = tile[0];
}

// Reverses each group's values through dynamic shared memory, in which they lie `stride` words
// apart, and adds the group's id, which goes through static shared memory.
OFFLOAD_GROUP_KERNEL(reverse, (output, data), (uint32_t, stride)) {
  OFFLOAD_SHARED(uint32_t, group[1]);
  OFFLOAD_LOCAL uint32_t *tile = offload_dynamic_shared(uint32_t);
  uint32_t i = offload_local_id(0);
  tile[i * stride] = data[offload_global_id(0)];
  if (i == 0)
    group[0] = offload_group_id(0);
  offload_barrier();
  data[offload_global_id(0)] = tile[(offload_group_size(0) - 1 - i) * stride] + group[0];
}

// Counts the values by their low 4 bits. A group has at least 16 items.
OFFLOAD_GROUP_KERNEL(histogram, (input, in), (output, bins)) {
  OFFLOAD_SHARED(uint32_t, counts[16]);
  uint32_t i = offload_local_id(0);
  if (i < 16)
    counts[i] = 0;
  offload_barrier();
  offload_atomic_add(&counts[in[offload_global_id(0)] & 15], 1);
  offload_barrier();
  if (i < 16)
    offload_atomic_add(&bins[i], counts[i]);
}

OFFLOAD_VARIABLE uint32_t counter = 41;
OFFLOAD_VARIABLE uint32_t table[4] = {10, 20, 30, 40};
OFFLOAD_VARIABLE uint32_t zeroed[8];

// For a group of 4 items.
OFFLOAD_KERNEL(use_globals, (output, out)) {
  uint32_t i = offload_local_id(0);
  out[i] = table[i] + zeroed[i];
  if (i == 0)
    counter += 1;
}

// Each group waits until all have arrived, so it ends only if they run at the same time. Every
// work-item then writes the number that its group saw.
OFFLOAD_GROUP_KERNEL(meet, (output, arrived), (output, out)) {
  OFFLOAD_SHARED(uint32_t, seen[1]);
  if (offload_local_id(0) == 0) {
    uint32_t count = offload_atomic_add(arrived, 1) + 1;
    while (count < offload_group_count(0))
      count = offload_atomic_compare_exchange(arrived, 0, 0);
    seen[0] = count;
  }
  offload_barrier();
  out[offload_global_id(0)] = seen[0];
}
