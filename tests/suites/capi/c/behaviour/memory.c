#include "check.h"
#include <dlfcn.h>

enum { WORDS = 1000, BYTES = 4 * WORDS };

static void test_allocation(ol_alloc_type_t type) {
  char *block = NULL, *base;
  ol_device_handle_t owner;
  ol_alloc_type_t found;
  size_t size;
  OK(olMemAlloc(device, type, 1000, (void **)&block));
  OK(olGetMemInfo(block + 999, OL_MEM_INFO_BASE, sizeof base, &base));
  OK(olGetMemInfo(block + 1, OL_MEM_INFO_SIZE, sizeof size, &size));
  OK(olGetMemInfo(block, OL_MEM_INFO_DEVICE, sizeof owner, &owner));
  OK(olGetMemInfo(block, OL_MEM_INFO_TYPE, sizeof found, &found));
  CHECK(base == block && size == 1000 && owner == device && found == type);
  OK(olGetMemInfoSize(block, OL_MEM_INFO_TYPE, &size));
  CHECK(size == sizeof found);
  FAILS(NOT_FOUND, olGetMemInfo(block + 1000, OL_MEM_INFO_BASE, sizeof base, &base));
  FAILS(INVALID_SIZE, olGetMemInfo(block, OL_MEM_INFO_BASE, 4, &base));
  FAILS(INVALID_ENUMERATION, olGetMemInfoSize(block, OL_MEM_INFO_LAST, &size));
  if (type >= OL_ALLOC_TYPE_MANAGED) {
    *(uint32_t *)block = 5;
    CHECK(read_word(block) == 5);
  }
  FAILS(INVALID_ARGUMENT, olMemFree(block + 1));
  OK(olMemFree(block));
  FAILS(INVALID_ARGUMENT, olMemFree(block));
  FAILS(NOT_FOUND, olGetMemInfoSize(block, OL_MEM_INFO_BASE, &size));
}

/* From ordinary memory through two device blocks and pinned memory, and back. */
static void round_trip(ol_queue_handle_t queue, size_t words) {
  size_t bytes = 4 * words;
  uint32_t *source = ramp(words, 3), *target = ramp(words, 0);
  void *first = allocate(device, OL_ALLOC_TYPE_DEVICE, bytes);
  void *second = allocate(device, OL_ALLOC_TYPE_DEVICE, bytes);
  uint32_t *pinned = allocate(device, OL_ALLOC_TYPE_HOST, bytes);
  OK(olMemcpy(queue, first, device, source, host, bytes));
  memset(source, 0, bytes); /* The queue was idle, so the source has been read. */
  OK(olMemcpy(queue, second, device, first, device, bytes));
  OK(olMemcpy(queue, pinned, host, second, device, bytes));
  OK(olMemcpy(queue, target, host, second, device, bytes));
  if (queue) OK(olSyncQueue(queue));
  CHECK(is_ramp(pinned, words, 3) && is_ramp(target, words, 3));
  OK(olMemcpy(NULL, source, host, pinned, host, bytes));
  CHECK(is_ramp(source, words, 3));
  pinned[words - 1] = 9;
  OK(olMemcpy(queue, first, device, pinned, host, bytes));
  if (queue) OK(olSyncQueue(queue));
  CHECK(read_word((uint32_t *)first + words - 1) == 9);
  need(olMemFree(first)), need(olMemFree(second)), need(olMemFree(pinned));
  free(source), free(target);
}

static void copy_nothing(void) {
  void *block = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
  OK(olMemcpy(NULL, block, device, "", host, 0));
  OK(olMemFill(NULL, block, 1, "", 0));
  need(olMemFree(block));
}

static void test_fill(ol_queue_handle_t queue, size_t width) {
  unsigned char pattern[24], found[64 + 24 * 25];
  for (size_t i = 0; i < width; i++) pattern[i] = 1 + i;
  size_t bytes = 24 * width;
  char *block = allocate(device, OL_ALLOC_TYPE_DEVICE, sizeof found);
  OK(olMemFill(queue, block, 1, "\xee", sizeof found));
  OK(olMemFill(queue, block + 64, width, pattern, bytes));
  if (queue) OK(olSyncQueue(queue));
  OK(olMemcpy(NULL, found, host, block, device, sizeof found));
  size_t wrong = 0;
  for (size_t i = 0; i < sizeof found; i++)
    wrong += found[i] != (i >= 64 && i < 64 + bytes ? pattern[(i - 64) % width] : 0xee);
  CHECK(wrong == 0);
  need(olMemFree(block));
}

static void fill_without_a_queue(void) {
  test_fill(NULL, 4), test_fill(NULL, 3);
  uint32_t word = 0;
  FAILS(INVALID_ARGUMENT, olMemFill(NULL, &word, 1, "x", 4));
  FAILS(INVALID_SIZE, olMemFill(NULL, &word, 0, "x", 4));
}

static void test_registration(ol_queue_handle_t queue) {
  uint32_t *words = ramp(2 * WORDS, 0), *pinned, *inner;
  uint32_t *block = allocate(device, OL_ALLOC_TYPE_DEVICE, BYTES);
  OK(olMemRegister(device, words, BYTES, LOCK, (void **)&pinned));
  OK(olMemRegister(device, words + 10, 40, LOCK, (void **)&inner));
  CHECK(inner == pinned + 10);
  FAILS(INVALID_ARGUMENT, olMemRegister(device, words + 10, BYTES, LOCK, (void **)&inner));
  OK(olMemcpy(queue, block, device, words + 5, host, 400));
  OK(olMemcpy(queue, words + 500, host, block, device, 400));
  OK(olSyncQueue(queue));
  CHECK(is_ramp(words + 500, 100, 5) && words[600] == 600);
  OK(unregister(device, words + 10));
  OK(unregister(device, words));
  FAILS(INVALID_ARGUMENT, unregister(device, words));
  OK(olMemRegister(device, words, 2 * BYTES, LOCK, (void **)&pinned));
  OK(unregister(device, words));
  need(olMemFree(block)), free(words);
}

/* Memory that the program got from the driver itself. */
static void test_cuda_pointer(ol_queue_handle_t queue) {
  void *cuda = dlopen("libcuda.so.1", RTLD_NOW), *context, *block;
  CHECK(((int (*)(void **, int))dlsym(cuda, "cuDevicePrimaryCtxRetain"))(&context, 0) == 0);
  CHECK(((int (*)(void *))dlsym(cuda, "cuCtxSetCurrent"))(context) == 0);
  /* Its address may well be one that the library has just given back. */
  need(olMemFree(allocate(device, OL_ALLOC_TYPE_DEVICE, BYTES)));
  CHECK(((int (*)(void **, size_t))dlsym(cuda, "cuMemAlloc_v2"))(&block, BYTES) == 0);
  uint32_t *words = ramp(WORDS, 7);
  OK(olMemcpy(queue, block, device, words, host, BYTES));
  OK(olMemFill(queue, block, 4, &(uint32_t){1}, 4));
  OK(olMemcpy(queue, words, host, block, device, BYTES));
  OK(olSyncQueue(queue));
  CHECK(words[0] == 1 && is_ramp(words + 1, WORDS - 1, 8));
  FAILS(INVALID_ARGUMENT, olMemFree(block));
  CHECK(((int (*)(void *))dlsym(cuda, "cuMemFree_v2"))(block) == 0);
  CHECK(((int (*)(int))dlsym(cuda, "cuDevicePrimaryCtxRelease_v2"))(0) == 0);
  free(words);
}

enum { VARIABLE_WORDS = 4, VARIABLE_BYTES = 4 * VARIABLE_WORDS };

static void *variable_of(ol_program_handle_t program, const char *name) {
  ol_symbol_handle_t symbol;
  void *address;
  need(olGetSymbol(program, name, OL_SYMBOL_KIND_GLOBAL_VARIABLE, &symbol));
  need(olGetSymbolInfo(symbol, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, sizeof address, &address));
  return address;
}

/* Words go from a block to a variable, on to another variable and into a block. Each of those
   copies crosses between the two devices. A GPU may fault if it reaches for its peer's variable. */
static void copy_through_variables(ol_queue_handle_t queue, int here, int there, ol_program_handle_t *programs) {
  static uint32_t first;
  uint32_t *words = ramp(VARIABLE_WORDS, first += 100), found[VARIABLE_WORDS];
  ol_device_handle_t near = devices[here], far = devices[there];
  void *source = allocate(near, OL_ALLOC_TYPE_DEVICE, VARIABLE_BYTES);
  void *target = allocate(far, OL_ALLOC_TYPE_DEVICE, VARIABLE_BYTES);
  void *far_variable = variable_of(programs[there], "table");
  void *near_variable = variable_of(programs[here], "zeroed");
  need(olMemcpy(NULL, source, near, words, host, VARIABLE_BYTES));
  need(olMemcpy(queue, far_variable, far, source, near, VARIABLE_BYTES));
  need(olMemcpy(queue, near_variable, near, far_variable, far, VARIABLE_BYTES));
  need(olMemcpy(queue, target, far, near_variable, near, VARIABLE_BYTES));
  if (queue) need(olSyncQueue(queue));
  need(olMemcpy(NULL, found, host, target, far, VARIABLE_BYTES));
  CHECK(is_ramp(found, VARIABLE_WORDS, first));
  need(olMemFree(source)), need(olMemFree(target)), free(words);
}

static void copy_between_all_devices(void) {
  ol_queue_handle_t queue = new_queue();
  ol_program_handle_t programs[16];
  for (int i = 0; i < device_count; i++)
    need(olCreateProgram(devices[i], fat_binary.bytes, fat_binary.size, programs + i));
  for (int pair = 0; pair < device_count * device_count; pair++) {
    ol_device_handle_t from = devices[pair / device_count], to = devices[pair % device_count];
    uint32_t *words = ramp(WORDS, pair), found[WORDS];
    char *source = allocate(from, OL_ALLOC_TYPE_DEVICE, BYTES);
    char *target = allocate(to, OL_ALLOC_TYPE_DEVICE, BYTES);
    need(olMemcpy(NULL, source, from, words, host, BYTES));
    need(olMemcpy(NULL, target, to, source, from, BYTES / 2));
    need(olMemcpy(queue, target + BYTES / 2, to, source + BYTES / 2, from, BYTES / 2));
    need(olSyncQueue(queue));
    need(olMemcpy(NULL, found, host, target, to, BYTES));
    CHECK(is_ramp(found, WORDS, pair));
    need(olMemFree(source)), need(olMemFree(target)), free(words);
    copy_through_variables(NULL, pair / device_count, pair % device_count, programs);
    copy_through_variables(queue, pair / device_count, pair % device_count, programs);
  }
  for (int i = 0; i < device_count; i++) need(olDestroyProgram(programs[i]));
  need(olDestroyQueue(queue));
}

static void write_ramp(void *words) {
  for (uint32_t i = 0; i < WORDS; i++) ((uint32_t *)words)[i] = 50 + i;
}

/* A host function writes the first block. The words then pass from each kind of host memory to each
   other, to the device and back. Nothing may move, or block the caller, while the gate is closed. */
static void copy_behind_a_host_function(void) {
  enum { ORDINARY, PINNED, OF_THE_CPU, STEPS = 10 };
  const int kinds[STEPS] = {ORDINARY, PINNED, PINNED, OF_THE_CPU, OF_THE_CPU,
                            PINNED, ORDINARY, OF_THE_CPU, ORDINARY, ORDINARY};
  ol_queue_handle_t queue = new_queue();
  uint32_t *blocks[STEPS], *result = allocate(device, OL_ALLOC_TYPE_HOST, BYTES);
  void *on_device = allocate(device, OL_ALLOC_TYPE_DEVICE, BYTES);
  for (int i = 0; i < STEPS; i++) {
    ol_device_handle_t owner = kinds[i] == PINNED ? device : host;
    blocks[i] = memset(kinds[i] == ORDINARY ? malloc(BYTES) : allocate(owner, OL_ALLOC_TYPE_HOST, BYTES), 0, BYTES);
  }
  Gate gate;
  close_gate(queue, &gate);
  need(olLaunchHostFunction(queue, write_ramp, blocks[0]));
  for (int i = 1; i < STEPS; i++) OK(olMemcpy(queue, blocks[i], host, blocks[i - 1], host, BYTES));
  OK(olMemcpy(queue, on_device, device, blocks[STEPS - 1], host, BYTES));
  OK(olMemcpy(queue, result, host, on_device, device, BYTES));
  CHECK(!gate.passed);
  gate.open = true;
  OK(olSyncQueue(queue));
  CHECK(is_ramp(result, WORDS, 50));
  for (int i = 0; i < STEPS; i++) kinds[i] == ORDINARY ? free(blocks[i]) : need(olMemFree(blocks[i]));
  need(olMemFree(result)), need(olMemFree(on_device)), need(olDestroyQueue(queue));
}

/* Kernels change pinned memory between the copies that write and read it. */
static void copy_between_kernels(void) {
  ol_queue_handle_t queue = new_queue();
  ol_program_handle_t program = new_program(image);
  ol_symbol_handle_t bump = kernel_of(program, "bump");
  uint32_t *pinned = allocate(device, OL_ALLOC_TYPE_HOST, BYTES), *words = ramp(WORDS, 0);
  for (int round = 0; round < 3; round++) {
    need(olMemcpy(queue, pinned, host, words, host, BYTES));
    need(launch_block(queue, device, bump, &pinned, sizeof pinned, SIZES(WORDS / 50, 50)));
    need(olMemcpy(queue, words, host, pinned, host, BYTES));
  }
  OK(olSyncQueue(queue));
  CHECK(is_ramp(words, WORDS, 3));
  need(olMemFree(pinned)), need(olDestroyProgram(program)), need(olDestroyQueue(queue)), free(words);
}

static void copy_within_the_host(void) {
  copy_behind_a_host_function();
  copy_between_kernels();
}

void test_memory(void) {
  for (ol_alloc_type_t type = 0; type <= OL_ALLOC_TYPE_LAST; type++) test_allocation(type);
  void *block;
  FAILS(UNKNOWN, olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, (size_t)1 << 50, &block));

  ol_queue_handle_t queue = new_queue();
  const size_t words[] = {1, WORDS, 100003, 700001};
  for (int i = 0; i < 4; i++) round_trip(queue, words[i]), round_trip(NULL, words[i]);
  uint32_t from = 6, to = 0;
  DIFFERS("host to host", INVALID_ARGUMENT, SUCCESS, olMemcpy(queue, &to, host, &from, host, 4));
  OK(olSyncQueue(queue));
  report("host to host", "to", to, is_original ? 0 : 6, "");
  ours_only("host to host", copy_within_the_host);

  OK(olMemcpy(NULL, &to, host, &from, host, 0));
  ours_only("ranges", copy_nothing);

  const size_t widths[] = {1, 2, 3, 4, 8, 16, 24};
  for (int i = 0; i < 7; i++) test_fill(queue, widths[i]);
  ours_only("fills", fill_without_a_queue);
  test_registration(queue);
  if (backend == OL_PLATFORM_BACKEND_CUDA) test_cuda_pointer(queue);
  ours_only("copies between devices", copy_between_all_devices);
  OK(olDestroyQueue(queue));
}
