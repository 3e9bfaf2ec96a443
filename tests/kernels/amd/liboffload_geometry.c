// A second opinion: runs `geometry` through LLVM's liboffload, and prints what it reports.
// Arguments: the code object, then the groups, the group size, the dynamic LDS and the tag of each launch.
#include <stdbool.h>

#include <OffloadAPI.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORDS = 12, NUMBERS_PER_LAUNCH = 8 };

static void check(ol_result_t error) {
  if (error) {
    fprintf(stderr, "liboffload: %s\n", error->Details);
    exit(1);
  }
}

static bool take_amd_gpu(ol_device_handle_t device, void *gpu) {
  ol_platform_handle_t platform;
  ol_platform_backend_t backend;
  check(olGetDeviceInfo(device, OL_DEVICE_INFO_PLATFORM, sizeof platform, &platform));
  check(olGetPlatformInfo(platform, OL_PLATFORM_INFO_BACKEND, sizeof backend, &backend));
  if (backend == OL_PLATFORM_BACKEND_AMDGPU)
    *(ol_device_handle_t *)gpu = device;
  return backend != OL_PLATFORM_BACKEND_AMDGPU;
}

int main(int count, char **words) {
  static char image[1 << 20];
  FILE *file = fopen(words[1], "rb");
  if (!file)
    return perror(words[1]), 1;
  size_t bytes = fread(image, 1, sizeof image, file);

  ol_device_handle_t gpu = NULL;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  struct {
    unsigned long *out;
    unsigned tag;
  } arguments;
  check(olInit());
  check(olIterateDevices(take_amd_gpu, &gpu));
  check(olCreateProgram(gpu, image, bytes, &program));
  check(olGetSymbol(program, "geometry", OL_SYMBOL_KIND_KERNEL, &kernel));
  check(olMemAlloc(gpu, OL_ALLOC_TYPE_HOST, WORDS * sizeof *arguments.out, (void **)&arguments.out));

  for (int next = 2; next + NUMBERS_PER_LAUNCH <= count;) {
    unsigned n[NUMBERS_PER_LAUNCH];
    for (int i = 0; i < NUMBERS_PER_LAUNCH; i++)
      n[i] = atoi(words[next++]);
    ol_kernel_launch_size_args_t size = {3, {n[0], n[1], n[2]}, {n[3], n[4], n[5]}, n[6]};
    arguments.tag = n[7];
    check(olLaunchKernel(NULL, gpu, kernel, &arguments, sizeof arguments, &size));
    for (int i = 0; i < WORDS; i++)
      printf("%lu\n", arguments.out[i]);
  }
  check(olMemFree(arguments.out));
  check(olDestroyProgram(program));
  check(olShutDown());
}
