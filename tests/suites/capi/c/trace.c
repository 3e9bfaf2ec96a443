/* Calls that give the same results on both libraries with no GPU, one of each kind of parameter. */
#include <stdbool.h>

#include <OffloadAPI.h>

static bool keep_last(ol_device_handle_t device, void *last) {
  *(ol_device_handle_t *)last = device;
  return true;
}

int main(void) {
  ol_device_handle_t host;
  ol_platform_handle_t platform;
  char text[64];
  size_t size;
  uint32_t word = 0;
#ifdef OL_INIT_ARGS_INIT
  olInit(&(ol_init_args_t)OL_INIT_ARGS_INIT);
#else
  olInit();
#endif
  olIterateDevices(keep_last, &host);
  olGetDeviceInfo(host, OL_DEVICE_INFO_PLATFORM, sizeof platform, &platform);
  olGetDeviceInfo(host, OL_DEVICE_INFO_TYPE, sizeof word, &word);
  olGetDeviceInfoWithCodeLoc(host, OL_DEVICE_INFO_ADDRESS_BITS, sizeof word, &word, &(ol_code_location_t){0});
  olGetPlatformInfoSize(platform, OL_PLATFORM_INFO_NAME, &size);
  olGetPlatformInfo(platform, OL_PLATFORM_INFO_NAME, size, text);
  olMemcpy(NULL, text, host, &word, host, sizeof word);
  olMemAlloc(host, OL_ALLOC_TYPE_MANAGED, 0, NULL);
  olMemFree(text);
  olMemFill(NULL, text, 4, &word, 6);
  olMemRegister(host, text, 0, 0, NULL);
  olGetSymbol(NULL, "saxpy", OL_SYMBOL_KIND_KERNEL, NULL);
  ol_kernel_launch_size_args_t sizes = {2, {3, 4, 1}, {5, 6, 1}, 7};
#ifdef OL_INIT_ARGS_INIT
  ol_kernel_launch_prop_t properties[] = {{OL_KERNEL_LAUNCH_PROP_TYPE_IS_COOPERATIVE, text}, OL_KERNEL_LAUNCH_PROP_END};
  ol_queue_handle_t queue;
  ol_event_handle_t event;
  olLaunchKernel(NULL, host, NULL, &sizes, properties, 0, NULL, NULL);
  olMemUnregister(NULL, text, OL_MEMORY_REGISTER_FLAG_UNLOCK_MEMORY);
  olMemAllocAligned(host, OL_ALLOC_TYPE_DEVICE, 8, 3, NULL);
  olCreateQueue(host, &queue);
  olQueryQueue(queue, &(bool){0});
  olMemPrefetch(queue, 0, NULL, NULL, OL_MEM_MIGRATION_FLAG_DEVICE_TO_HOST);
  olCreateEvent(queue, OL_EVENT_FLAGS_ENABLE_PROFILING, &event);
  olGetEventElapsedTime(event, event, &(float){0});
  olGetKernelMaxCooperativeGroupCount(host, NULL, &sizes, NULL);
  olPlatformRegisterRPCCallback(platform, NULL);
#else
  olLaunchKernel(NULL, host, NULL, text, 8, &sizes);
  olMemUnregister(NULL, text);
#endif
  olLaunchHostFunction(NULL, NULL, text);
  olCalculateOptimalOccupancy(host, NULL, 9, NULL);
  olIsValidBinary(host, NULL, 3, NULL);
  olCreateProgram(host, text, 3, NULL);
  olWaitEvents(NULL, NULL, 2);
  olShutDown();
}
