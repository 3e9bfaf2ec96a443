// These kernels stand apart because a program that prints or asserts gets buffers for that.
#include <offload.h>

#include <assert.h>
#include <stdio.h>

OFFLOAD_KERNEL(greet, (int, n), (float, x)) { printf("hello %d %.2f\n", n, x); }

OFFLOAD_KERNEL(halve, (OFFLOAD_GLOBAL uint32_t *, words)) {
  size_t i = offload_global_id(0);
  assert(words[i] % 2 == 0);
  words[i] /= 2;
}
