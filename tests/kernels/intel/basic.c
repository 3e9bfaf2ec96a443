#include "../saxpy.c"

typedef struct {
  OFFLOAD_GLOBAL uint32_t *to;
  uint32_t value;
  uint32_t index;
} order;

OFFLOAD_VARIABLE uint32_t counter = 41;

OFFLOAD_KERNEL(count, (OFFLOAD_GLOBAL uint32_t *, out)) { *out = ++counter; }

// The driver does not see this address among the arguments.
OFFLOAD_KERNEL(deliver, (order, item)) { item.to[item.index] = item.value; }

OFFLOAD_KERNEL(add_optional, (OFFLOAD_GLOBAL uint32_t *, to), (OFFLOAD_GLOBAL const uint32_t *, from),
               (uint32_t, plus)) {
  size_t i = offload_global_id(0);
  // A test for null would be OpPtrEqual, which the compiler of Debian's driver lacks.
  to[i] += ((uintptr_t)from >> 12 ? from[i] : 0) + plus;
}

OFFLOAD_GROUP_KERNEL(rotate, (OFFLOAD_GLOBAL uint32_t *, data)) {
  OFFLOAD_LOCAL uint32_t *shared = offload_dynamic_shared(uint32_t);
  uint32_t i = offload_local_id(0);
  shared[i] = data[i];
  offload_barrier();
  data[i] = shared[(i + 1) % offload_group_size(0)];
}
