// One branch, which every eighth iteration takes.
#include "kernel.h"

KERNEL branch(volatile unsigned *out, unsigned n) {
#pragma nounroll
  for (unsigned i = 0; i < n; i++) {
    if (i % 8 == 0)
      out[0] += 1;
    else
      out[1] += 2;
  }
}

#ifdef __AMDGPU__
// Its call is a site for value profiling, whose hook is as empty in OpenMP's device runtime.
KERNEL never(void (*call)(void)) { call(); }
__attribute__((no_profile_instrument_function)) void
__llvm_profile_instrument_target(unsigned long value, void *record, unsigned site) {}
#else
KERNEL never(void) {}
#endif
