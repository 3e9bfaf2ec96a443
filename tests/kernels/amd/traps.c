// Traps, which on gfx1100 interrupt the host with the instruction that a hostcall uses.
#include "kernel.h"

static u32 triple(u32 value) {
  if (value == 0) __builtin_trap();
#ifdef HOSTCALL
  if (value == 1) __builtin_amdgcn_s_sendmsg(1, IMPLICIT(u64, 80));
#endif
  if (value > 1000) __builtin_trap();
  return 3 * value;
}
EXPORT u32 (*volatile hook)(u32) = triple;

// The compiler cannot follow this call, and so declares the hostcall buffer.
KERNEL checked(u32 *out, u32 value) { *out = hook(value); }
