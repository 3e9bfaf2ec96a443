// A program that clang itself makes call __sycl_register_lib. Its kernel is SPIR-V.
#include "../../../kernels/intel/sycl.cpp"

#ifndef __SYCL_DEVICE_ONLY__
#include <OffloadExtensions.h>
#include <stdio.h>

static bool run(ol_device_handle_t device, void *) {
  ol_symbol_handle_t kernel;
  struct { int *value, factor; } captures = {nullptr, 7};
  ol_kernel_launch_size_args_t one = {1, {1, 1, 1}, {1, 1, 1}, 0};
  ol_result_t error = olxGetRegisteredKernel(device, "_ZTS5Scale", &kernel);
  if (!error) error = olMemAlloc(device, OL_ALLOC_TYPE_MANAGED, 4, (void **)&captures.value);
  if (!error) *captures.value = 6;
  if (!error) error = olLaunchKernel(nullptr, device, kernel, &captures, sizeof captures, &one);
  error ? puts(error->Details) : printf("result %d\n", *captures.value);
  return true;
}

int main() { return olInit() || olIterateDevices(run, nullptr) || olShutDown(); }
#endif
