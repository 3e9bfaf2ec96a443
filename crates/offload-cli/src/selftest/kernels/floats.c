// Some Intel GPUs refuse a whole module with float atomics, so in SPIR-V this is one of its own.

#include <offload.h>

OFFLOAD_KERNEL(float_atomics, (OFFLOAD_GLOBAL float *, cells)) {
  float value = (uint32_t)offload_global_id(0);
  offload_atomic_add(&cells[0], value);
  offload_atomic_min(&cells[1], -value);
  offload_atomic_max(&cells[2], value);
}
