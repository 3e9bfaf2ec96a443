#define EXPORTED __attribute__((visibility("protected"), used))
#ifdef __NVPTX__
#define KERNEL __attribute__((nvptx_kernel)) EXPORTED void
#else
#define KERNEL __attribute__((amdgpu_kernel)) EXPORTED void
#endif
