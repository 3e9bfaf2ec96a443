/* large_arguments LARGE_KERNELS
   LLVM 23's launch lays out large arguments on the CPU. */
#include <assert.h>
#include <offload/OffloadAPI.h>
#include <stdio.h>

static bool keep(ol_device_handle_t device, void *last) {
  *(ol_device_handle_t *)last = device;
  return true;
}

static uint32_t last_word(ol_device_handle_t cpu, ol_program_handle_t program, const char *name, size_t count) {
  uint32_t table[2000], result = 0, *out = &result;
  for (size_t i = 0; i < count; i++) table[i] = 10 * i;
  ol_symbol_handle_t kernel;
  assert(!olGetSymbol(program, name, OL_SYMBOL_KIND_KERNEL, &kernel));
  assert(!olLaunchKernel(NULL, cpu, kernel, &(ol_kernel_launch_size_args_t){1, {1, 1, 1}, {1, 1, 1}, 0}, NULL, 3,
                         (void *[]){&(uint8_t){7}, table, &out}, (size_t[]){1, 4 * count, sizeof out}));
  return result;
}

int main(int count, char **paths) {
  static char image[1 << 20];
  assert(count == 2);
  size_t size = fread(image, 1, sizeof image, fopen(paths[1], "rb"));
  ol_device_handle_t cpu;
  ol_program_handle_t program;
  assert(!olInit(&(ol_init_args_t){sizeof(ol_init_args_t), 1, &(ol_platform_backend_t){OL_PLATFORM_BACKEND_HOST}}));
  assert(!olIterateDevices(keep, &cpu) && !olCreateProgram(cpu, image, size, &program));
  assert(last_word(cpu, program, "last_of_100", 100) == 997);
  assert(last_word(cpu, program, "last_of_2000", 2000) == 19997);
}
