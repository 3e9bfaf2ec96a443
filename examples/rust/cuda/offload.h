// As much of <offload.h> as kernels/babelstream.c uses, in CUDA C++.
#include <cstdint>

#include "../../../crates/offload-build/include/offload/each.h"

#define PARAM(kernel, type, name) , type name
#define REST(first, ...) __VA_ARGS__
#define LIST(...) REST(__VA_ARGS__)

#define OFFLOAD_KERNEL(kernel, ...) __global__ void kernel(LIST(OFFLOAD_EACH_(PARAM, kernel, __VA_ARGS__)))
#define OFFLOAD_GROUP_KERNEL OFFLOAD_KERNEL
#define OFFLOAD_GLOBAL
#define OFFLOAD_SHARED(type, declarator) __shared__ type declarator
#define offload_barrier() __syncthreads()

// Those kernels use axis 0 alone.
#define offload_local_id(axis) threadIdx.x
#define offload_group_id(axis) blockIdx.x
#define offload_global_id(axis) ((size_t)blockIdx.x * blockDim.x + threadIdx.x)
#define offload_global_size(axis) ((size_t)gridDim.x * blockDim.x)
