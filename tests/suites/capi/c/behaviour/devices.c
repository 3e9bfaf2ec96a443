#include "check.h"

static bool stop_at_once(ol_device_handle_t found, void *visits) {
  (void)found;
  ++*(int *)visits;
  return false;
}

static void print_value(const char *what, int property, const unsigned char *value, size_t size, bool is_text) {
  printf("%s property %d = ", what, property);
  if (is_text) printf("%s", value);
  for (size_t i = 0; !is_text && i < size; i++) printf("%02x", value[i]);
  printf(" (%zu bytes)\n", size);
}

static void print_properties(ol_device_handle_t of) {
  for (ol_device_info_t property = 0; property < OL_DEVICE_INFO_LAST; property++) {
    unsigned char value[512];
    size_t size;
#ifdef OL_INIT_ARGS_INIT
    /* The original cannot answer this for every device, so llvm_23.c asks it. */
    if (property == OL_DEVICE_INFO_COOPERATIVE_LAUNCH_SUPPORT) continue;
#endif
    memset(value, 0x55, sizeof value);
    need(olGetDeviceInfoSize(of, property, &size));
    need(olGetDeviceInfo(of, property, sizeof value, value));
    bool is_text = property >= OL_DEVICE_INFO_NAME && property <= OL_DEVICE_INFO_DRIVER_VERSION;
    CHECK(value[size] == 0x55 && (!is_text || strlen((char *)value) + 1 == size));
    if (property == OL_DEVICE_INFO_PLATFORM) continue;
    /* The measured clock may differ from run to run. */
    if (of == host && property == OL_DEVICE_INFO_MAX_CLOCK_FREQUENCY) continue;
    if (of == host && property != OL_DEVICE_INFO_TYPE) printf("differs [host device] ");
    print_value("device", property, value, size, is_text);
  }
  ol_platform_handle_t platform;
  need(olGetDeviceInfo(of, OL_DEVICE_INFO_PLATFORM, sizeof platform, &platform));
  for (ol_platform_info_t property = 0; property < OL_PLATFORM_INFO_LAST; property++) {
    unsigned char value[512];
    size_t size;
    OK(olGetPlatformInfoSize(platform, property, &size));
    OK(olGetPlatformInfo(platform, property, size, value));
    FAILS(INVALID_SIZE, olGetPlatformInfo(platform, property, size - 1, value));
    print_value("platform", property, value, size, property != OL_PLATFORM_INFO_BACKEND);
  }
  size_t size;
  FAILS(INVALID_ENUMERATION, olGetPlatformInfoSize(platform, OL_PLATFORM_INFO_LAST, &size));
  FAILS(INVALID_ENUMERATION, olGetPlatformInfo(platform, OL_PLATFORM_INFO_FORCE_UINT32, 8, &size));
  FAILS(INVALID_NULL_POINTER, olGetPlatformInfo(platform, OL_PLATFORM_INFO_NAME, 8, NULL));
  FAILS(INVALID_NULL_POINTER, olGetPlatformInfoSize(platform, OL_PLATFORM_INFO_NAME, NULL));
}

void test_devices(void) {
  CHECK(devices[device_count - 1] == host);
  const int rank[] = {[OL_PLATFORM_BACKEND_AMDGPU] = 0, [OL_PLATFORM_BACKEND_CUDA] = 1,
                      [OL_PLATFORM_BACKEND_LEVEL_ZERO] = 2, [OL_PLATFORM_BACKEND_HOST] = 3};
  bool is_in_order = true;
  for (int i = 0; i < device_count; i++) {
    is_in_order &= i == 0 || rank[backend_of(devices[i - 1])] <= rank[backend_of(devices[i])];
    if (devices[i] == host || backend_of(devices[i]) == backend) print_properties(devices[i]);
  }
  CHECK(is_in_order);
  int visits = 0;
  OK(olIterateDevices(stop_at_once, &visits));
  CHECK(visits == 1);

  uint32_t clock = 0, memory_clock = 0;
  OK(olGetDeviceInfo(host, OL_DEVICE_INFO_MAX_CLOCK_FREQUENCY, sizeof clock, &clock));
  OK(olGetDeviceInfo(host, OL_DEVICE_INFO_MEMORY_CLOCK_RATE, sizeof memory_clock, &memory_clock));
  CHECK(clock > 0 && memory_clock > 0);

  ol_device_type_t type;
  size_t size;
  OK(olGetDeviceInfoWithCodeLoc(device, OL_DEVICE_INFO_TYPE, sizeof type, &type, &(ol_code_location_t){0}));
  CHECK(type == (device == host ? OL_DEVICE_TYPE_HOST : OL_DEVICE_TYPE_GPU));
  FAILS(INVALID_SIZE, olGetDeviceInfo(device, OL_DEVICE_INFO_TYPE, 3, &type));
  FAILS(INVALID_ENUMERATION, olGetDeviceInfo(device, OL_DEVICE_INFO_LAST, sizeof size, &size));
  FAILS(INVALID_ENUMERATION, olGetDeviceInfoSize(host, OL_DEVICE_INFO_FORCE_UINT32, &size));
}

static void nothing(void *unused) { (void)unused; }

/* A size is checked before a null handle, and that before a null pointer. */
void test_null_arguments(void) {
  ol_queue_handle_t queue = new_queue();
  uint64_t word = 0;
  void *any = &word;

#define INFO(Kind, null_subject)                                       \
  FAILS(INVALID_SIZE, olGet##Kind##Info(NULL, 0, 0, NULL));            \
  FAILS(null_subject, olGet##Kind##Info(NULL, 0, sizeof word, NULL));  \
  FAILS(null_subject, olGet##Kind##InfoSize(NULL, 0, NULL))
  INFO(Platform, INVALID_NULL_HANDLE);
  INFO(Device, INVALID_NULL_HANDLE);
  INFO(Queue, INVALID_NULL_HANDLE);
  INFO(Event, INVALID_NULL_HANDLE);
  INFO(Symbol, INVALID_NULL_HANDLE);
  INFO(Mem, INVALID_NULL_POINTER);
  FAILS(INVALID_NULL_POINTER, olGetDeviceInfo(device, 0, 4, NULL));
  FAILS(INVALID_NULL_POINTER, olGetDeviceInfoSize(device, 0, NULL));
  FAILS(INVALID_NULL_POINTER, olGetQueueInfo(queue, 0, 8, NULL));
  FAILS(INVALID_NULL_POINTER, olGetQueueInfoSize(queue, 0, NULL));
  FAILS(INVALID_NULL_POINTER, olGetMemInfo(any, 0, 8, NULL));
  FAILS(INVALID_NULL_POINTER, olGetMemInfoSize(any, 0, NULL));
  FAILS(INVALID_NULL_POINTER, olIterateDevices(NULL, NULL));

  FAILS(INVALID_SIZE, olMemAlloc(NULL, OL_ALLOC_TYPE_DEVICE, 0, NULL));
  FAILS(INVALID_NULL_HANDLE, olMemAlloc(NULL, OL_ALLOC_TYPE_DEVICE, 1, NULL));
  FAILS(INVALID_NULL_POINTER, olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 1, NULL));
  FAILS(INVALID_NULL_POINTER, olMemFree(NULL));
  FAILS(INVALID_SIZE, olMemRegister(NULL, NULL, 0, LOCK, NULL));
  FAILS(INVALID_NULL_HANDLE, olMemRegister(NULL, NULL, 8, LOCK, NULL));
  FAILS(INVALID_NULL_POINTER, olMemRegister(device, NULL, 8, LOCK, any));
  FAILS(INVALID_NULL_POINTER, olMemRegister(device, any, 8, LOCK, NULL));
  FAILS(INVALID_NULL_HANDLE, unregister(NULL, NULL));
  FAILS(INVALID_NULL_POINTER, unregister(device, NULL));
  FAILS(INVALID_NULL_HANDLE, olMemcpy(queue, NULL, NULL, NULL, host, 1));
  FAILS(INVALID_NULL_HANDLE, olMemcpy(queue, NULL, device, NULL, NULL, 1));
  FAILS(INVALID_NULL_POINTER, olMemcpy(queue, NULL, device, any, host, 0));
  FAILS(INVALID_NULL_POINTER, olMemcpy(queue, any, host, NULL, device, 0));
  FAILS(INVALID_SIZE, olMemFill(queue, NULL, 4, NULL, 6));
  FAILS(INVALID_NULL_POINTER, olMemFill(queue, NULL, 4, any, 8));
  FAILS(INVALID_NULL_POINTER, olMemFill(queue, any, 4, NULL, 8));

  FAILS(INVALID_NULL_HANDLE, olCreateQueue(NULL, NULL));
  FAILS(INVALID_NULL_POINTER, olCreateQueue(device, NULL));
  FAILS(INVALID_NULL_HANDLE, olDestroyQueue(NULL));
  FAILS(INVALID_NULL_HANDLE, olSyncQueue(NULL));
  FAILS(INVALID_NULL_HANDLE, olWaitEvents(NULL, NULL, 1));
  FAILS(INVALID_NULL_POINTER, olWaitEvents(queue, NULL, 0));
  FAILS(INVALID_NULL_HANDLE, olWaitEvents(queue, (ol_event_handle_t[]){NULL}, 1));
  FAILS(INVALID_NULL_HANDLE, olLaunchHostFunction(NULL, nothing, NULL));
  FAILS(INVALID_NULL_POINTER, olLaunchHostFunction(queue, NULL, NULL));
  FAILS(INVALID_NULL_HANDLE, create_event(NULL, NULL));
  FAILS(INVALID_NULL_POINTER, create_event(queue, NULL));
  FAILS(INVALID_NULL_HANDLE, olDestroyEvent(NULL));
  FAILS(INVALID_NULL_HANDLE, olSyncEvent(NULL));

  FAILS(INVALID_NULL_HANDLE, olIsValidBinary(NULL, NULL, 1, NULL));
  FAILS(INVALID_NULL_POINTER, olIsValidBinary(device, NULL, 1, any));
  FAILS(INVALID_NULL_POINTER, olIsValidBinary(device, any, 1, NULL));
  FAILS(INVALID_NULL_HANDLE, olCreateProgram(NULL, NULL, 1, NULL));
  FAILS(INVALID_NULL_POINTER, olCreateProgram(device, NULL, 1, any));
  FAILS(INVALID_NULL_POINTER, olCreateProgram(device, any, 1, NULL));
  FAILS(INVALID_NULL_HANDLE, olDestroyProgram(NULL));
  FAILS(INVALID_NULL_HANDLE, olGetSymbol(NULL, NULL, OL_SYMBOL_KIND_KERNEL, NULL));
  FAILS(INVALID_NULL_HANDLE, olCalculateOptimalOccupancy(device, NULL, 0, NULL));
  FAILS(INVALID_ARGUMENT, launch_block(queue, NULL, NULL, NULL, 8, NULL));
  FAILS(INVALID_NULL_HANDLE, launch_block(queue, device, NULL, NULL, 0, NULL));
  OK(olDestroyQueue(queue));
}
