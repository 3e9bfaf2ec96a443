// What a kernel must keep when it is split at its barriers for the CPU: the image's variables, the
// layout of its arguments, and the CPU's macros.
#include <offload.h>

static OFFLOAD_GLOBAL uint32_t hidden[4];
OFFLOAD_VARIABLE uint32_t exported = 7000;

#ifdef OFFLOAD_CPU
enum { BY_DEVICE = 100000 };
#else
enum { BY_DEVICE = 0 };
#endif

typedef struct {
  uint8_t small;
  uint16_t picks[3];
} odd_t;

OFFLOAD_KERNEL(hide, (uint32_t, factor)) { hidden[offload_global_id(0)] = factor * offload_local_id(0); }

static uint32_t mirrored(uint32_t value) {
  OFFLOAD_SHARED(uint32_t, tile[4]);
  tile[offload_local_id(0)] = value;
  offload_barrier();
  return tile[offload_group_size(0) - 1 - offload_local_id(0)];
}

OFFLOAD_GROUP_KERNEL(mirror, (uint8_t, first), (odd_t, odd), (OFFLOAD_GLOBAL uint32_t *, out)) {
  const uint32_t item = offload_local_id(0);
  out[item] = mirrored(hidden[item] + exported) + first + odd.small + odd.picks[item % 3] + BY_DEVICE;
  hidden[item] += 1;
  if (item == 0)
    exported += 1000;
}
