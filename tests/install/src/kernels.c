#include <offload.h>

OFFLOAD_KERNEL(saxpy, (float, a), (OFFLOAD_GLOBAL const float *, x), (OFFLOAD_GLOBAL float *, y),
               (uint32_t, n)) {
  size_t i = offload_global_id(0);
  if (i < n)
    y[i] = a * x[i] + y[i];
}
