// Calls that the compiler cannot follow. They take a dynamic stack, and make it declare every implicit argument.
#include "kernel.h"

static u32 descend(u32 depth);
EXPORT u32 (*volatile step)(u32) = descend;
EXPORT u32 base;

static u32 descend(u32 depth) {
  volatile u32 frame[8];
  frame[depth % 8] = depth;
  return depth ? step(depth - 1) + frame[depth % 8] : base;
}

__attribute__((constructor)) static void set_base(void) { base = step(4) + 990; }

KERNEL recurse(u32 *out, u32 depth) { *out = step(depth); }
