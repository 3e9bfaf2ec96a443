// Left to itself, LLVM 22 loses four of the bytes on gfx11, unless it optimises.
#include "kernel.h"

__attribute__((noinline, MARK)) static u64 swapped(u64 number) { return __builtin_bswap64(number); }

KERNEL swap(u64 *number) { *number = swapped(*number); }
