// Kernels whose conventions are written out here, since no compiler at hand emits them.
#include "kernel.h"
#include <gpuintrin.h>

typedef struct {
  char state_machine, nesting, mode;
  int min_threads, max_threads, min_teams, max_teams, reduction_bytes;
} Configuration;
typedef struct { Configuration configuration; int records; void *pointers[2]; } Environment;
typedef struct { Configuration configuration; void *pointers[2]; } ShortEnvironment;

static void report(unsigned long *out, unsigned long third) {
  if (__gpu_block_id_x() || __gpu_thread_id_x()) return;
  out[0] = __gpu_num_blocks_x();
  out[1] = __gpu_num_threads_x();
  out[2] = third;
}

EXPORTED const Environment spmd_kernel_environment = {{.mode = 2}};
KERNEL spmd(void *launch, unsigned long *out) { report(out, (unsigned long)launch); }

EXPORTED const Environment no_loop_kernel_environment = {{.mode = 6, .max_threads = 2}};
KERNEL no_loop(void *launch, unsigned long *out) { report(out, (unsigned long)launch); }

EXPORTED const char legacy_exec_mode = 1;
KERNEL legacy(unsigned long *out) { report(out, 7); }

// After LLVM 22 the launch environment comes last, and starts with a record for each team.
EXPORTED const ShortEnvironment later_kernel_environment = {{.mode = 2, .reduction_bytes = 8}};
KERNEL later(unsigned long *out, volatile unsigned long **launch) {
  if (!__gpu_thread_id_x()) launch[0][__gpu_block_id_x()] = 40 + __gpu_block_id_x();
  if (!__gpu_block_id_x() && !__gpu_thread_id_x()) report(out, launch[0][0]);
}

EXPORTED const ShortEnvironment later_shared_kernel_environment = {{.mode = 2}};
KERNEL later_shared(unsigned long *out, unsigned *launch) { *out = launch[5]; }

EXPORTED const Environment wrong_mode_kernel_environment = {{.mode = 5}};
KERNEL wrong_mode(void *launch) {}

EXPORTED const Configuration wrong_size_kernel_environment = {.mode = 2};
KERNEL wrong_size(void *launch) {}

EXPORTED struct {
  unsigned debug_bits, devices, number, shared_bytes;
  unsigned long clock_hz, *pairs, pair_count, warps;
} __omp_rtl_device_environment;
// Numbers in the place of the addresses that a compiler puts here.
EXPORTED unsigned long indirect_function = 0x5000, virtual_table = 0x7000;
KERNEL environment(unsigned long *out) {
  out[0] = __omp_rtl_device_environment.number;
  out[1] = __omp_rtl_device_environment.devices;
  out[2] = __omp_rtl_device_environment.shared_bytes;
  out[3] = __omp_rtl_device_environment.pair_count;
  for (int word = 0; word < 6; word++) out[4 + word] = __omp_rtl_device_environment.pairs[word];
}

#ifdef __NVPTX__
// Digits in the place of constructors, so that a device which cannot call still shows their order.
EXPORTED const unsigned long __init_array_object_a_0_65535 = 3, __init_array_object_b_0_1000 = 2,
                             __init_array_object_c_0_200 = 1;
EXPORTED unsigned long *__init_array_start, *__init_array_end, gathered;
KERNEL nvptx$device$init(void) {
#pragma nounroll
  for (unsigned long *entry = __init_array_start; entry < __init_array_end; entry++)
    gathered = gathered * 10 + *entry;
}
#endif
