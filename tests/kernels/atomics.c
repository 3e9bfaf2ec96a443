// Every atomic operation, for the conformance suite to try on every kind of memory.
#include <offload.h>

// Folds the values into out[0..7]. out[7] counts the items that found out[8] still zero, and each
// item puts its value into out[9] and adds what it found there to out[10]. Each item also writes
// what it found in out[11], to which it then added its own bit.
#define INTEGERS(name, type)                                                                       \
  OFFLOAD_KERNEL(name, (OFFLOAD_GLOBAL const type *, in), (OFFLOAD_GLOBAL type *, out),            \
                 (OFFLOAD_GLOBAL type *, found)) {                                                 \
    uint32_t item = offload_global_id(0);                                                          \
    type value = in[item];                                                                         \
    offload_atomic_add(&out[0], value);                                                            \
    offload_atomic_sub(&out[1], value);                                                            \
    offload_atomic_min(&out[2], value);                                                            \
    offload_atomic_max(&out[3], value);                                                            \
    offload_atomic_and(&out[4], value);                                                            \
    offload_atomic_or(&out[5], value);                                                             \
    offload_atomic_xor(&out[6], value);                                                            \
    if (offload_atomic_compare_exchange(&out[8], 0, 1) == 0)                                       \
      offload_atomic_add(&out[7], 1);                                                              \
    offload_atomic_add(&out[10], offload_atomic_exchange(&out[9], value));                         \
    found[item] = offload_atomic_or(&out[11], (type)1 << item % 8);                                \
  }

// Folds the values into out[0..4].
#define FLOATS(name, type)                                                                         \
  OFFLOAD_KERNEL(name, (OFFLOAD_GLOBAL const type *, in), (OFFLOAD_GLOBAL type *, out)) {          \
    type value = in[offload_global_id(0)];                                                         \
    offload_atomic_add(&out[0], value);                                                            \
    offload_atomic_sub(&out[1], value);                                                            \
    offload_atomic_min(&out[2], value);                                                            \
    offload_atomic_max(&out[3], value);                                                            \
  }

INTEGERS(on_u32, uint32_t)
INTEGERS(on_i64, int64_t)
FLOATS(on_f32, float)
// A GPU without `double` would refuse the whole module.
#ifndef OFFLOAD_SPIRV
FLOATS(on_f64, double)
#endif
