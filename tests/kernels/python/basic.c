// These kernels also become bare images, which record no signatures.
#include <offload.h>

typedef OFFLOAD_GLOBAL const uint32_t *input;
typedef OFFLOAD_GLOBAL uint32_t *output;

OFFLOAD_KERNEL(saxpy, (float, a), (OFFLOAD_GLOBAL const float *, x), (OFFLOAD_GLOBAL float *, y),
               (uint32_t, n)) {
  size_t i = offload_global_id(0);
  if (i < n)
    y[i] = a * x[i] + y[i];
}

// Steps do not commute, so a result shows the order in which launches ran.
OFFLOAD_KERNEL(affine, (output, to), (input, source), (uint32_t, times), (uint32_t, plus)) {
  size_t i = offload_global_id(0);
  to[i] = source[i] * times + plus;
}

// Runs until the host sets `flag`, which lies in pinned memory.
OFFLOAD_KERNEL(await_flag, (output, flag)) {
  while (!offload_atomic_load_explicit(flag, OFFLOAD_ACQUIRE, OFFLOAD_SCOPE_SYSTEM)) {
#ifdef OFFLOAD_AMD
    __builtin_amdgcn_s_sleep(127);
#endif
  }
}
