// Kernels that reach for the buffers behind printf and malloc, as AMD's device library does.
#include "kernel.h"

KERNEL hostcall(u64 *out) { *out = IMPLICIT(u64, 80); }

KERNEL heap(u64 *out) { *out = IMPLICIT(u64, 96); }

static void wake_the_host(void) { __builtin_amdgcn_s_sendmsg(1, IMPLICIT(u64, 80)); }
EXPORT void (*volatile hook)(void) = wake_the_host;

KERNEL indirect_hostcall(u64 *out) { hook(); }

KERNEL no_service(u64 *out) { *out = IMPLICIT(u32, 0); }
