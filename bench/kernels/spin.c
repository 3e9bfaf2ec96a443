#include <offload.h>

// Has `bump`'s signature, and does what it does after `n` microseconds. NVIDIA only.
OFFLOAD_KERNEL(spin, (OFFLOAD_GLOBAL float *, counter), (float, step), (uint32_t, n)) {
  uint64_t start, now;
  __asm__ volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do
    __asm__ volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < n * 1000ull);
  *counter += step;
}
