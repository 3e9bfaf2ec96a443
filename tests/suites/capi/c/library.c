/* A shared library that registers CONTAINER when it is loaded, and uses the runtime on its own.
   NAME starts the names of its functions, and KERNEL is one that CONTAINER has. */
#include <offload/OffloadSycl.h>

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

__asm__(".pushsection .rodata\n.balign 8\nstart: .incbin \"" CONTAINER "\"\nend:\n.popsection");
extern __attribute__((visibility("hidden"))) const char start[], end[];

__attribute__((constructor)) static void announce(void) { __sycl_register_lib(start, end - start); }
__attribute__((destructor)) static void withdraw(void) { __sycl_unregister_lib(start, end - start); }

static bool keep(ol_device_handle_t device, void *last) {
  *(ol_device_handle_t *)last = device;
  return true;
}

bool JOIN(NAME, _start)(void) { return !olInit(); }
bool JOIN(NAME, _stop)(void) { return !olShutDown(); }

bool JOIN(NAME, _finds_its_kernel)(void) {
  ol_device_handle_t device;
  ol_symbol_handle_t kernel;
  return !olIterateDevices(keep, &device) && !olxGetRegisteredKernel(device, KERNEL, &kernel);
}
