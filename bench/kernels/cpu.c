#include "rows.c"

// Groups of 256.
OFFLOAD_GROUP_KERNEL(reduce, (OFFLOAD_GLOBAL const float *, in), (OFFLOAD_GLOBAL float *, sums)) {
  OFFLOAD_SHARED(float, partial[256]);
  uint32_t item = offload_local_id(0);
  partial[item] = in[offload_global_id(0)];
  for (uint32_t half = 128; half; half /= 2) {
    offload_barrier();
    if (item < half)
      partial[item] += partial[item + half];
  }
  if (!item)
    sums[offload_group_id(0)] = partial[0];
}
