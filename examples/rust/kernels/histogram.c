#include <offload.h>

#define BINS 256

// Adds how often each value occurs in `bytes` to `counts`. Each group counts in shared memory first,
// so that few atomics reach the device's.
OFFLOAD_GROUP_KERNEL(histogram, (OFFLOAD_GLOBAL const uint8_t *, bytes),
                     (OFFLOAD_GLOBAL uint32_t *, counts), (uint32_t, n)) {
  OFFLOAD_SHARED(uint32_t, ours[BINS]);
  for (uint32_t bin = offload_local_id(0); bin < BINS; bin += offload_group_size(0))
    ours[bin] = 0;
  offload_barrier();
  for (size_t i = offload_global_id(0); i < n; i += offload_global_size(0))
    offload_atomic_add(&ours[bytes[i]], 1);
  offload_barrier();
  for (uint32_t bin = offload_local_id(0); bin < BINS; bin += offload_group_size(0))
    offload_atomic_add(&counts[bin], ours[bin]);
}
