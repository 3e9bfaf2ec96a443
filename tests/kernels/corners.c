// What only the CPU device's cases need.
#include <offload.h>

// They lie in memory that a loader makes read-only: at once, and after relocation.
OFFLOAD_VARIABLE const uint32_t constant = 3;
OFFLOAD_VARIABLE const struct {
  uint64_t number;
  OFFLOAD_GLOBAL const uint32_t *pointer;
} relocated = {4, &constant};

// Items from `n` on end before the barrier, as on GPUs they may.
OFFLOAD_GROUP_KERNEL(rotate, (OFFLOAD_GLOBAL float *, data), (uint32_t, n)) {
  OFFLOAD_SHARED(float, tile[64]);
  uint32_t i = offload_local_id(1) * offload_group_size(0) + offload_local_id(0);
  if (i >= n)
    return;
  tile[i] = data[i];
  offload_barrier();
  data[i] = tile[(i + 1) % n];
}

OFFLOAD_KERNEL(float_atomics, (OFFLOAD_GLOBAL float *, out)) {
  float value = offload_global_id(0) % 7;
  offload_atomic_add(&out[0], value);
  offload_atomic_sub(&out[1], 0.5f);
  offload_atomic_max(&out[2], value);
}
