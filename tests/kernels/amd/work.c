#include "kernel.h"

// The result depends on every value and on their order.
KERNEL fold(u32 *state, u32 value) { *state = *state * 31 + value; }

typedef struct {
  u32 words[1000];
} Large;

KERNEL fold_large(u32 *state, Large large) { *state = *state * 31 + large.words[0] + large.words[999]; }

// Runs until the host sets `flag`.
KERNEL await_flag(u32 *flag) {
  while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
    __builtin_amdgcn_s_sleep(127);
}

KERNEL trap(void) { __builtin_trap(); }

KERNEL store(u64 address) { *(volatile __attribute__((address_space(1))) u32 *)address = 1; }

EXPORT u32 variable = 7;

KERNEL count(u32 *total) { __atomic_fetch_add(total, 1, __ATOMIC_RELAXED); }
