#include <offload.h>

// Takes each word through `steps` steps of a linear congruential generator.
OFFLOAD_KERNEL(advance, (OFFLOAD_GLOBAL uint32_t *, words), (uint32_t, multiplier),
               (uint32_t, increment), (uint32_t, steps), (uint32_t, n)) {
  size_t i = offload_global_id(0);
  if (i < n) {
    uint32_t word = words[i];
    for (uint32_t step = 0; step < steps; step++)
      word = word * multiplier + increment;
    words[i] = word;
  }
}
