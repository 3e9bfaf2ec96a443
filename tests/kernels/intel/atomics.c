// Each kernel finds the address of its atomic in another way.
#include <offload.h>

typedef OFFLOAD_GLOBAL uint32_t *counter;

typedef struct {
  counter to;
  uint64_t value;
} order;

OFFLOAD_VARIABLE uint32_t calls = 0;

static __attribute__((noinline)) void add(counter to, uint32_t value) { offload_atomic_add(to, value); }

OFFLOAD_KERNEL(by_parameter, (OFFLOAD_GLOBAL const uint32_t *, from), (OFFLOAD_GLOBAL uint32_t *, to)) {
  size_t i = offload_global_id(0);
  offload_atomic_add(&to[from[i] & 1], from[i]);
}

OFFLOAD_KERNEL(by_call, (OFFLOAD_GLOBAL const uint32_t *, from), (OFFLOAD_GLOBAL uint32_t *, to)) {
  size_t i = offload_global_id(0);
  add(&to[from[i] & 1], from[i]);
}

OFFLOAD_KERNEL(by_choice, (OFFLOAD_GLOBAL uint32_t *, even), (OFFLOAD_GLOBAL uint32_t *, odd)) {
  offload_atomic_add(offload_global_id(0) & 1 ? odd : even, 1);
}

OFFLOAD_KERNEL(by_struct, (order, item)) { offload_atomic_add(item.to, (uint32_t)item.value); }

OFFLOAD_KERNEL(by_table, (OFFLOAD_GLOBAL const uint64_t *, table)) {
  offload_atomic_add((counter)table[0], 1);
}

OFFLOAD_KERNEL(by_variable, (OFFLOAD_GLOBAL uint32_t *, out)) { *out = offload_atomic_add(&calls, 1) + 7; }

OFFLOAD_KERNEL(without_any, (OFFLOAD_GLOBAL uint32_t *, out)) { *out = 7; }
