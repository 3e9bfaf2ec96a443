// Compiles as CUDA and as HIP, for the device and for the host, with no vendor headers.
#define KERNEL extern "C" __attribute__((global))
#define DEVICE __attribute__((device))

struct dim3 { unsigned x, y, z; };
extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);

struct alignas(16) Quad { float x, y, z, w; };

DEVICE int counter = 42;
DEVICE double scale = -1.5;
DEVICE int zeros[16];
__attribute__((constant)) short table[4] = {1, -2, 3, 4};

KERNEL void mixed(unsigned char flag, unsigned long count, Quad quad, float *out) {
  *out = flag + count + quad.w + counter++ + scale++ + zeros[flag]++ + table[flag];
}

KERNEL __attribute__((launch_bounds(128))) void tile(float *data, int index) {
  static __attribute__((shared)) volatile float staged[256];
  staged[index] = *data;
  *data = staged[255 - index];
}

#if defined(__AMDGCN__)
KERNEL void items(unsigned *out) { *out = *(unsigned *)__builtin_amdgcn_implicitarg_ptr(); }
#endif
