#include <offload.h>

OFFLOAD_KERNEL(bump, (OFFLOAD_GLOBAL float *, counter), (float, step), (uint32_t, n)) {
  size_t i = offload_global_id(0);
  if (i < n)
    counter[i] += step;
}

OFFLOAD_KERNEL(triad, (OFFLOAD_GLOBAL float *, a), (OFFLOAD_GLOBAL const float *, b),
               (OFFLOAD_GLOBAL const float *, c), (float, scale), (uint32_t, n)) {
  size_t i = offload_global_id(0);
  if (i < n)
    a[i] = b[i] + scale * c[i];
}

// These two have `bump`'s signature but for the types. The result of a mix of them depends on its order.
OFFLOAD_KERNEL(add, (OFFLOAD_GLOBAL uint32_t *, word), (uint32_t, step), (uint32_t, n)) {
  size_t i = offload_global_id(0);
  if (i < n)
    word[i] += step;
}

OFFLOAD_KERNEL(fold, (OFFLOAD_GLOBAL uint32_t *, word), (uint32_t, step), (uint32_t, n)) {
  size_t i = offload_global_id(0);
  if (i < n)
    word[i] = word[i] * 31 + step;
}
