// Some Intel GPUs refuse a whole module with `double`, so in SPIR-V this is one of its own.

#include <offload.h>

OFFLOAD_KERNEL(double_atomics, (OFFLOAD_GLOBAL double *, cells)) {
  double value = (uint32_t)offload_global_id(0);
  offload_atomic_add(&cells[0], value);
  offload_atomic_min(&cells[1], -value);
  offload_atomic_max(&cells[2], value);
}
