/* What LLVM 23 added or changed. Against LLVM 22's header, this file is empty. */
#include "check.h"
#ifdef OL_INIT_ARGS_INIT
#include <dlfcn.h>
#include <time.h>
#include <unistd.h>

#define COOPERATIVE(answer) \
  ((ol_kernel_launch_prop_t[]){{OL_KERNEL_LAUNCH_PROP_TYPE_IS_COOPERATIVE, &(bool){answer}}, OL_KERNEL_LAUNCH_PROP_END})

ol_result_t launch_block(ol_queue_handle_t queue, ol_device_handle_t on, ol_symbol_handle_t kernel, void *block,
                         size_t bytes, const ol_kernel_launch_size_args_t *sizes) {
  if (bytes <= sizeof(void *))
    return olLaunchKernel(queue, on, kernel, sizes, NULL, bytes > 0, block ? &block : NULL, block ? &bytes : NULL);
  Affine *fields = block;
  void *values[] = {&fields->to, &fields->from, &fields->times, &fields->plus, &fields->count};
  size_t left = bytes - offsetof(Affine, count);
  return olLaunchKernel(queue, on, kernel, sizes, NULL, 5, values, (size_t[]){8, 8, 4, 4, left < 4 ? left : 4});
}

static bool supports(ol_device_info_t property) {
  bool answer;
  need(olGetDeviceInfo(device, property, sizeof answer, &answer));
  return answer;
}

static bool has_capabilities(ol_device_info_t property) {
  ol_device_fp_capability_flags_t flags;
  need(olGetDeviceInfo(device, property, sizeof flags, &flags));
  return flags != 0;
}

static unsigned handle_nothing(void *port, unsigned lanes) { return (void)port, (void)lanes, 0; }

static void test_properties(void) {
  CHECK(supports(OL_DEVICE_INFO_SINGLE_FP_SUPPORT));
  CHECK(supports(OL_DEVICE_INFO_DOUBLE_FP_SUPPORT) == has_capabilities(OL_DEVICE_INFO_DOUBLE_FP_CONFIG));
  CHECK(supports(OL_DEVICE_INFO_HALF_FP_SUPPORT) == has_capabilities(OL_DEVICE_INFO_HALF_FP_CONFIG));

  ol_platform_handle_t platform;
  need(olGetDeviceInfo(device, OL_DEVICE_INFO_PLATFORM, sizeof platform, &platform));
  FAILS(INVALID_NULL_HANDLE, olPlatformRegisterRPCCallback(NULL, NULL));
  FAILS(INVALID_NULL_POINTER, olPlatformRegisterRPCCallback(platform, NULL));
  DIFFERS("RPC", SUCCESS, UNSUPPORTED, olPlatformRegisterRPCCallback(platform, handle_nothing));
}

/* The block is aligned, and all of it can be used. */
static void check_aligned(ol_alloc_type_t type, size_t alignment) {
  char *block = NULL, *base = NULL;
  size_t size = 0;
  OK(olMemAllocAligned(device, type, 1000, alignment, (void **)&block));
  CHECK((uintptr_t)block % alignment == 0);
  need(olGetMemInfo(block + 999, OL_MEM_INFO_BASE, sizeof base, &base));
  need(olGetMemInfo(block, OL_MEM_INFO_SIZE, sizeof size, &size));
  need(olMemcpy(NULL, block + 996, device, &(uint32_t){alignment}, host, 4));
  CHECK(base == block && size == 1000 && read_word(block + 996) == alignment);
  OK(olMemFree(block));
  FAILS(INVALID_ARGUMENT, olMemFree(block));
}

static void align_to_more_than_a_page(void) {
  for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++)
    for (size_t alignment = 512; alignment <= 2 << 20; alignment *= 8) check_aligned(type, alignment);
  /* Neighbours in memory are told apart, wherever in its block each one starts. */
  void *blocks[32];
  for (int i = 0; i < 32; i++) need(olMemAllocAligned(device, OL_ALLOC_TYPE_DEVICE, 300, i % 2 ? 4096 : 256, blocks + i));
  for (int i = 0; i < 32; i++) OK(olMemFree(blocks[i]));
  CHECK(olMemAllocAligned(device, OL_ALLOC_TYPE_DEVICE, 1, (size_t)1 << 63, blocks) != OL_SUCCESS);
}

static void test_alignment(void) {
  void *block = NULL;
  FAILS(INVALID_SIZE, olMemAllocAligned(NULL, OL_ALLOC_TYPE_DEVICE, 0, 0, NULL));
  FAILS(INVALID_ARGUMENT, olMemAllocAligned(NULL, OL_ALLOC_TYPE_DEVICE, 8, 0, NULL));
  FAILS(INVALID_ARGUMENT, olMemAllocAligned(NULL, OL_ALLOC_TYPE_DEVICE, 8, 24, NULL));
  FAILS(INVALID_NULL_HANDLE, olMemAllocAligned(NULL, OL_ALLOC_TYPE_DEVICE, 8, 8, NULL));
  FAILS(INVALID_NULL_POINTER, olMemAllocAligned(device, OL_ALLOC_TYPE_DEVICE, 8, 8, NULL));
  if (backend == OL_PLATFORM_BACKEND_CUDA)
    FAILS(UNSUPPORTED, olMemAllocAligned(device, OL_ALLOC_TYPE_DEVICE, 8, 4 << 20, &block));
  CHECK(block == NULL);
  for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) check_aligned(type, 1), check_aligned(type, 256);
  ours_only("alignment", align_to_more_than_a_page);
}

static void test_register_flags(void) {
  uint32_t words[100], *found = words;
  OK(olMemRegister(device, words, 200, 0, (void **)&found));
  CHECK(found == NULL);
  FAILS(INVALID_ARGUMENT, unregister(device, words));
  OK(olMemUnregister(device, words, 0));

  uint32_t *pinned;
  OK(olMemRegister(device, words, 200, LOCK, (void **)&pinned));
  OK(olMemRegister(device, words + 2, 8, 0, (void **)&found));
  CHECK(pinned && found == pinned + 2);
  FAILS(INVALID_ARGUMENT, olMemRegister(device, words + 2, 200, 0, (void **)&found));
  OK(unregister(device, words + 2));
  OK(olMemUnregister(device, words, 0));
  FAILS(INVALID_ARGUMENT, unregister(device, words));

  pinned = allocate(device, OL_ALLOC_TYPE_HOST, 400);
  OK(olMemRegister(device, pinned + 2, 8, 0, (void **)&found));
  CHECK(found == pinned + 2);
  OK(unregister(device, pinned + 2));
  OK(olMemFree(pinned));
}

/* How often the stand-in libcuda has had a call, or -1 with any other driver. */
static long count_calls(const char *name) {
  void *driver = backend == OL_PLATFORM_BACKEND_CUDA ? dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) : NULL;
  uint64_t (*count)(const char *) = driver ? dlsym(driver, "cuda_rig_count") : NULL;
  return count ? (long)count(name) : -1;
}

static void prefetch_past_the_end(void) {
  ol_queue_handle_t queue = new_queue();
  const void *block = allocate(device, OL_ALLOC_TYPE_MANAGED, 100);
  FAILS(INVALID_SIZE, olMemPrefetch(queue, 1, &block, (size_t[]){101}, OL_MEM_MIGRATION_FLAG_HOST_TO_DEVICE));
  need(olMemFree((void *)block));
  FAILS(INVALID_ARGUMENT, olMemPrefetch(queue, 1, &block, (size_t[]){100}, OL_MEM_MIGRATION_FLAG_HOST_TO_DEVICE));
  need(olDestroyQueue(queue));
}

static void test_prefetch(ol_queue_handle_t queue, ol_symbol_handle_t bump) {
  uint32_t *managed = allocate(device, OL_ALLOC_TYPE_MANAGED, 256), ordinary = 0;
  void *on_device = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
  const void *starts[] = {managed, managed + 32, managed, on_device, &ordinary};
  const size_t sizes[] = {128, 128, 0, 4, 4};
  FAILS(INVALID_NULL_POINTER, olMemPrefetch(NULL, 1, NULL, sizes, 4));
  FAILS(INVALID_NULL_POINTER, olMemPrefetch(NULL, 1, starts, NULL, 4));
  FAILS(INVALID_ENUMERATION, olMemPrefetch(NULL, 1, starts, sizes, 4));
  FAILS(INVALID_NULL_HANDLE, olMemPrefetch(NULL, 0, NULL, NULL, 0));
  OK(olMemPrefetch(queue, 0, NULL, NULL, OL_MEM_MIGRATION_FLAG_HOST_TO_DEVICE));

  for (uint32_t i = 0; i < 64; i++) managed[i] = i;
  long before = count_calls("cuMemPrefetchAsync");
  OK(olMemPrefetch(queue, 5, starts, sizes, OL_MEM_MIGRATION_FLAG_HOST_TO_DEVICE));
  need(launch_block(queue, device, bump, &managed, sizeof managed, SIZES(2, 32)));
  OK(olMemPrefetch(queue, 5, starts, sizes, OL_MEM_MIGRATION_FLAG_DEVICE_TO_HOST));
  OK(olSyncQueue(queue));
  CHECK(is_ramp(managed, 64, 1));
  CHECK(before < 0 || count_calls("cuMemPrefetchAsync") == before + 4);
  need(olMemFree(managed)), need(olMemFree(on_device));
  ours_only("ranges", prefetch_past_the_end);
}

static void test_query(ol_queue_handle_t queue) {
  bool has_finished = true;
  FAILS(INVALID_NULL_HANDLE, olQueryQueue(NULL, &has_finished));
  Gate gate;
  close_gate(queue, &gate);
  OK(olQueryQueue(queue, NULL));
  OK(olQueryQueue(queue, &has_finished));
  CHECK(!has_finished);
  gate.open = true;
  while (!has_finished) need(olQueryQueue(queue, &has_finished)), usleep(100);
  CHECK(gate.passed);
  OK(olSyncQueue(queue));
}

static ol_event_handle_t timed_event(ol_queue_handle_t queue) {
  ol_event_handle_t event;
  need(olCreateEvent(queue, OL_EVENT_FLAGS_ENABLE_PROFILING, &event));
  return event;
}

static void sleep_a_little(void *unused) { (void)unused, usleep(5000); }

static double milliseconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void time_unfinished_work(void) {
  double before = milliseconds_now();
  ol_queue_handle_t queue = new_queue();
  ol_event_handle_t start = timed_event(queue);
  need(olSyncEvent(start));
  need(olLaunchHostFunction(queue, sleep_a_little, NULL));
  ol_event_handle_t end = timed_event(queue);
  float forward = 0, backward = 0;
  OK(olGetEventElapsedTime(start, end, &forward));
  OK(olGetEventElapsedTime(end, start, &backward));
  /* The events enclose the sleep, and this function encloses them, however busy the machine is. */
  CHECK(forward > 1 && forward < 2 * (milliseconds_now() - before) && backward == -forward);
  need(olDestroyEvent(start)), need(olDestroyEvent(end)), need(olDestroyQueue(queue));
}

static void test_elapsed_time(ol_queue_handle_t queue, ol_symbol_handle_t empty) {
  ol_event_handle_t start = timed_event(queue), untimed;
  need(launch_block(queue, device, empty, NULL, 0, SIZES(1, 1)));
  ol_event_handle_t end = timed_event(queue);
  need(create_event(queue, &untimed));
  OK(olSyncEvent(end));
  float time = -1, again = -2;
  OK(olGetEventElapsedTime(start, end, &time));
  OK(olGetEventElapsedTime(start, end, &again));
  CHECK(time >= 0 && again == time);
  OK(olGetEventElapsedTime(end, end, &time));
  CHECK(time == 0);
  FAILS(INVALID_ARGUMENT, olGetEventElapsedTime(start, untimed, &time));
  FAILS(INVALID_ARGUMENT, olGetEventElapsedTime(untimed, end, &time));
  FAILS(INVALID_NULL_HANDLE, olGetEventElapsedTime(NULL, end, NULL));
  FAILS(INVALID_NULL_HANDLE, olGetEventElapsedTime(start, NULL, NULL));
  FAILS(INVALID_NULL_POINTER, olGetEventElapsedTime(start, end, NULL));
  if (device != host) {
    ol_queue_handle_t other;
    need(olCreateQueue(host, &other));
    ol_event_handle_t elsewhere = timed_event(other);
    FAILS(INVALID_DEVICE, olGetEventElapsedTime(start, elsewhere, &time));
    need(olDestroyEvent(elsewhere)), need(olDestroyQueue(other));
  }
  need(olSyncQueue(queue));
  need(olDestroyEvent(start)), need(olDestroyEvent(end)), need(olDestroyEvent(untimed));
  ours_only("elapsed time", time_unfinished_work);
}

static ol_program_handle_t program;

static void pass_wrong_arguments(void) {
  ol_symbol_handle_t bump = kernel_of(program, "bump");
  uint32_t *word = allocate(device, OL_ALLOC_TYPE_MANAGED, 4);
  void *values[] = {&word, &word};
  *word = 0;
  FAILS(INVALID_ARGUMENT, olLaunchKernel(NULL, device, bump, SIZES(1, 1), NULL, 0, NULL, NULL));
  FAILS(INVALID_ARGUMENT, olLaunchKernel(NULL, device, bump, SIZES(1, 1), NULL, 2, values, (size_t[]){8, 8}));
  FAILS(INVALID_ARGUMENT, olLaunchKernel(NULL, device, bump, SIZES(1, 1), NULL, 1, values, (size_t[]){-1}));
  FAILS(INVALID_SIZE, olLaunchKernel(NULL, device, bump, SIZES(1, 1), NULL, -1, values, (size_t[]){8}));
  FAILS(INVALID_NULL_POINTER, olLaunchKernel(NULL, device, bump, SIZES(1, 1), NULL, 1, (void *[]){NULL}, (size_t[]){8}));
  ol_kernel_launch_prop_t no_data[] = {{OL_KERNEL_LAUNCH_PROP_TYPE_IS_COOPERATIVE, NULL}, OL_KERNEL_LAUNCH_PROP_END};
  FAILS(INVALID_NULL_POINTER, olLaunchKernel(NULL, device, bump, SIZES(1, 1), no_data, 1, values, (size_t[]){8}));
  ol_result_t error = olLaunchKernel(NULL, device, bump, SIZES(1, 1), NULL, 1, values, (size_t[]){4});
  CHECK(error && strstr(error->Details, "ArgSizes[0] is 4, but the arguments of `bump` have the sizes [8]"));
  CHECK(*word == 0);
  need(olMemFree(word));
}

/* The library, and not the caller, knows where each argument goes. */
static void test_arguments(void) {
  uint64_t *out = allocate(device, OL_ALLOC_TYPE_MANAGED, 9 * 8);
  void *values[] = {&(uint8_t){1}, &(uint64_t){2}, (uint32_t[]){3, 4, 5, 6}, &(uint8_t){7}, (uint32_t[]){8, 0, 0, 9}, &out};
  const size_t sizes[] = {1, 8, 16, 1, 16, 8};
  ol_symbol_handle_t aligned = kernel_of(program, "aligned");
  OK(olLaunchKernel(NULL, device, aligned, SIZES(1, 1), COOPERATIVE(false), 6, values, sizes));
  CHECK(!memcmp(out, (uint64_t[]){1, 2, 3, 4, 5, 6, 7, 8, 9}, 9 * 8));

  struct { uint32_t a; uint16_t b; uint8_t c, d; uint64_t e[3]; } record = {11, 12, 13, 14, {15, 16, 17}};
  OK(olLaunchKernel(NULL, device, kernel_of(program, "by_value"), SIZES(1, 1), NULL, 2, (void *[]){&record, &out},
                    (size_t[]){sizeof record, sizeof out}));
  CHECK(!memcmp(out, (uint64_t[]){11, 12, 13, 14, 15, 16, 17}, 7 * 8));

  FAILS(INVALID_ARGUMENT, olLaunchKernel(NULL, NULL, NULL, NULL, NULL, 0, values, NULL));
  FAILS(INVALID_ARGUMENT, olLaunchKernel(NULL, NULL, NULL, NULL, NULL, 0, NULL, sizes));
  ol_kernel_launch_prop_t unknown[] = {{OL_KERNEL_LAUNCH_PROP_TYPE_LAST, out}, OL_KERNEL_LAUNCH_PROP_END};
  FAILS(INVALID_ENUMERATION, olLaunchKernel(NULL, device, aligned, SIZES(1, 1), unknown, 6, values, sizes));
  need(olMemFree(out));
  ours_only("arguments", pass_wrong_arguments);
}

/* As many groups run as the device says fit, and a launch of one more runs none. */
static void launch_cooperatively(ol_queue_handle_t queue, ol_symbol_handle_t bump) {
  uint32_t most = 0, alike = 0;
  OK(olGetKernelMaxCooperativeGroupCount(device, bump, SIZES(1, 64), &most));
  OK(olGetKernelMaxCooperativeGroupCount(device, bump, &(ol_kernel_launch_size_args_t){2, {0}, {8, 8, 0}, 0}, &alike));
  CHECK(most > 0 && alike == most);
  size_t words = 64 * (most + 1);
  uint32_t *counts = memset(allocate(device, OL_ALLOC_TYPE_MANAGED, 4 * words), 0, 4 * words);
  void *values[] = {&counts};
  const size_t sizes[] = {sizeof counts};
  OK(olLaunchKernel(queue, device, bump, SIZES(most, 64), COOPERATIVE(true), 1, values, sizes));
  DIFFERS("launches", UNKNOWN, INVALID_ARGUMENT,
          olLaunchKernel(queue, device, bump, SIZES(most + 1, 64), COOPERATIVE(true), 1, values, sizes));
  OK(olLaunchKernel(queue, device, bump, SIZES(most + 1, 64), COOPERATIVE(false), 1, values, sizes));
  OK(olSyncQueue(queue));
  OK(olLaunchKernel(NULL, device, bump, SIZES(most, 64), COOPERATIVE(true), 1, values, sizes));
  size_t wrong = 0;
  for (size_t i = 0; i < words; i++) wrong += counts[i] != (i < 64 * most ? 3 : 1);
  CHECK(wrong == 0);
  need(olMemFree(counts));
}

/* The kernel ends only if all of its groups run at the same time. */
static void let_groups_meet(ol_queue_handle_t queue) {
  ol_symbol_handle_t meet = kernel_of(program, "meet");
  uint32_t most = 0;
  OK(olGetKernelMaxCooperativeGroupCount(device, meet, SIZES(1, 32), &most));
  uint32_t *arrived = allocate(device, OL_ALLOC_TYPE_DEVICE, 4), *seen = allocate(device, OL_ALLOC_TYPE_DEVICE, 4 * 32 * most);
  need(olMemFill(queue, arrived, 4, &(uint32_t){0}, 4));
  OK(olLaunchKernel(queue, device, meet, SIZES(most, 32), COOPERATIVE(true), 2, (void *[]){&arrived, &seen}, (size_t[]){8, 8}));
  OK(olSyncQueue(queue));
  CHECK(read_word(seen) == most && read_word(seen + 32 * most - 1) == most);
  need(olMemFree(arrived)), need(olMemFree(seen));
}

static void test_cooperation(ol_queue_handle_t queue, ol_symbol_handle_t bump, ol_symbol_handle_t empty) {
  ol_symbol_handle_t variable;
  uint32_t most;
  need(olGetSymbol(program, "counter", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &variable));
  FAILS(INVALID_NULL_HANDLE, olGetKernelMaxCooperativeGroupCount(NULL, bump, NULL, NULL));
  FAILS(INVALID_NULL_HANDLE, olGetKernelMaxCooperativeGroupCount(device, NULL, NULL, NULL));
  FAILS(INVALID_NULL_POINTER, olGetKernelMaxCooperativeGroupCount(device, bump, NULL, &most));
  FAILS(INVALID_NULL_POINTER, olGetKernelMaxCooperativeGroupCount(device, bump, SIZES(1, 1), NULL));
  FAILS(SYMBOL_KIND, olGetKernelMaxCooperativeGroupCount(device, variable, SIZES(1, 1), &most));
  bool is_supported = false;
  ol_result_t asked = olGetDeviceInfo(device, OL_DEVICE_INFO_COOPERATIVE_LAUNCH_SUPPORT, 1, &is_supported);
  if (backend == OL_PLATFORM_BACKEND_AMDGPU) DIFFERS("cooperative launches", UNIMPLEMENTED, SUCCESS, asked);
  else OK(asked);
  if (backend == OL_PLATFORM_BACKEND_CUDA || device == host) CHECK(is_supported);
  if (is_supported) {
    launch_cooperatively(queue, bump);
    /* On the CPU its barrier switches stacks, which valgrind cannot follow. */
    if (device != host) let_groups_meet(queue);
    return;
  }
  FAILS(UNSUPPORTED, olGetKernelMaxCooperativeGroupCount(device, bump, SIZES(1, 1), &most));
  FAILS(UNSUPPORTED, olLaunchKernel(queue, device, empty, SIZES(1, 1), COOPERATIVE(true), 0, NULL, NULL));
}

void test_llvm_23(void) {
  program = new_program(image);
  ol_queue_handle_t queue = new_queue();
  ol_symbol_handle_t bump = kernel_of(program, "bump"), empty = kernel_of(program, "empty");
  test_properties();
  test_alignment();
  test_register_flags();
  test_prefetch(queue, bump);
  test_query(queue);
  test_elapsed_time(queue, empty);
  test_arguments();
  test_cooperation(queue, bump, empty);
  need(olDestroyQueue(queue));
  OK(olDestroyProgram(program));
}

static bool note_backend(ol_device_handle_t found, void *set) {
  *(unsigned *)set |= 1 << backend_of(found);
  return true;
}

/* The back ends that have a device, with a bit for each. */
static unsigned listed_backends(void) {
  unsigned set = 0;
  need(olIterateDevices(note_backend, &set));
  return set;
}

/* The library has been shut down when this starts. */
void test_platform_lists(void) {
  const unsigned only_host = 1 << OL_PLATFORM_BACKEND_HOST;
  FAILS(INVALID_SIZE, olInit(&(ol_init_args_t){sizeof(ol_init_args_t) - 1, 0, NULL}));
  FAILS(INVALID_NULL_POINTER, olInit(&(ol_init_args_t){sizeof(ol_init_args_t), 1, NULL}));
  FAILS(UNINITIALIZED, olShutDown());

  ol_platform_backend_t wanted[] = {OL_PLATFORM_BACKEND_UNKNOWN, 99, backend, backend};
  OK(olInit(&(ol_init_args_t){sizeof(ol_init_args_t), 2, wanted}));
  /* Only the first call chooses. */
  OK(olInit(NULL));
  OK(olInit(&(ol_init_args_t){0}));
  CHECK(listed_backends() == only_host);
  for (int i = 0; i < 3; i++) OK(olShutDown());

  OK(olInit(&(ol_init_args_t){sizeof(ol_init_args_t) + 64, 4, wanted}));
  memset(wanted, 0, sizeof wanted);
  CHECK(listed_backends() == (only_host | 1 << backend));
  OK(olShutDown());

  OK(olInit(NULL));
  unsigned all = listed_backends();
  OK(olShutDown());
  OK(olInit(&(ol_init_args_t)OL_INIT_ARGS_INIT));
  CHECK(listed_backends() == all && all >> backend & 1);
  OK(olShutDown());
}
#endif
