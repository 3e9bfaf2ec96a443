// The kernels of `offload selftest` that every device can run.
// After a change in this folder, run `cargo xtask selftest-images`.

#include <offload.h>

typedef OFFLOAD_GLOBAL uint32_t *Words;
typedef OFFLOAD_GLOBAL const uint32_t *ConstWords;
typedef struct {
  uint32_t parts[3];
} Triple;

// Each item writes its ids, a hexadecimal digit for each. The first also writes what it was given.
OFFLOAD_KERNEL(describe, (uint8_t, byte), (Words, ids), (uint16_t, half), (uint64_t, wide),
               (Triple, triple), (float, ratio), (Words, given)) {
  size_t row = offload_global_id(2) * offload_global_size(1) + offload_global_id(1);
  size_t i = row * offload_global_size(0) + offload_global_id(0);
  uint32_t digits = 0;
  for (int axis = 0; axis < 3; axis++)
    digits = digits << 8 | offload_group_id(axis) << 4 | offload_local_id(axis);
  ids[i] = digits;
  if (i != 0)
    return;
  given[0] = byte;
  given[1] = half;
  given[2] = wide;
  given[3] = wide >> 32;
  given[4] = ratio * 4;
  for (int axis = 0; axis < 3; axis++) {
    given[5 + axis] = triple.parts[axis];
    given[8 + axis] = offload_group_count(axis);
    given[11 + axis] = offload_group_size(axis);
  }
}

// It reverses the words, so that each group reads what another group of the last launch wrote.
OFFLOAD_KERNEL(advance, (ConstWords, from), (Words, to), (uint32_t, addend), (uint32_t, n)) {
  size_t i = offload_global_id(0);
  if (i < n)
    to[i] = from[n - 1 - i] * 3 + addend;
}

// It takes a time that grows with `steps`.
OFFLOAD_KERNEL(spin, (Words, result), (uint32_t, factor), (uint32_t, steps)) {
  uint32_t value = 1;
  for (uint32_t step = 0; step < steps; step++)
    value = value * factor + 1;
  *result = value;
}

// Groups of 256 pass their words around, through static and dynamic shared memory in turn.
OFFLOAD_GROUP_KERNEL(rotate, (Words, words), (uint32_t, rounds)) {
  OFFLOAD_SHARED(uint32_t, fixed[256]);
  OFFLOAD_LOCAL uint32_t *dynamic = offload_dynamic_shared(uint32_t);
  uint32_t i = offload_local_id(0), value = words[offload_global_id(0)];
  for (uint32_t round = 0; round < rounds; round++) {
    fixed[i] = value;
    offload_barrier();
    dynamic[i] = fixed[(i + 65) % 256] + 1;
    offload_barrier();
    value = dynamic[(i + 2) % 256];
  }
  words[offload_global_id(0)] = value;
}

// The array is volatile so that it lies in the item's private memory, and not in registers.
OFFLOAD_KERNEL(look_up, (Words, words), (uint32_t, n)) {
  volatile uint32_t table[64];
  uint32_t value = words[offload_global_id(0)];
  for (uint32_t k = 0; k < n; k++)
    table[k] = value + k * k;
  words[offload_global_id(0)] = table[value % 64];
}

OFFLOAD_GROUP_KERNEL(lanes, (ConstWords, words), (Words, results)) {
  size_t i = offload_global_id(0), n = offload_global_size(0);
  uint32_t value = words[i];
  uint64_t votes = offload_subgroup_ballot(value & 1);
  results[i] = offload_subgroup_size();
  results[n + i] = offload_subgroup_lane();
  results[2 * n + i] = offload_subgroup_shuffle_xor(value, 17);
  results[3 * n + i] = votes;
  results[4 * n + i] = votes >> 32;
  results[5 * n + i] = offload_subgroup_reduce_add(value);
  results[6 * n + i] = offload_subgroup_scan_add(value);
}

// No item waits or tries again, so an atomic that is lost gives a wrong result and not a hang.
OFFLOAD_KERNEL(integer_atomics, (Words, cells), (Words, tickets)) {
  uint32_t i = offload_global_id(0), value = i * 0x9e3779b1 + 7;
  offload_atomic_add((OFFLOAD_GLOBAL uint64_t *)cells, (uint64_t)value);
  tickets[i] = offload_atomic_add(&cells[2], 1);
  offload_atomic_min(&cells[3], value);
  offload_atomic_max(&cells[4], value);
  offload_atomic_or(&cells[5], 1u << i % 31);
  offload_atomic_and(&cells[6], ~(1u << i % 29));
  offload_atomic_xor(&cells[7], value);
  uint32_t before = offload_atomic_exchange(&cells[8], 5);
  offload_atomic_add(&cells[9], before);
  if (offload_atomic_compare_exchange(&cells[10], 0, 9) == 0)
    offload_atomic_add(&cells[11], 1);
}

OFFLOAD_VARIABLE uint32_t counter = 41;

OFFLOAD_KERNEL(increase, (Words, before), (uint32_t, addend)) {
  *before = counter;
  counter += addend;
}

#ifndef OFFLOAD_SPIRV
#include "doubles.c"
#include "floats.c"
#endif
