#include "check.h"
#include <pthread.h>

enum { ITEMS = 128, THREADS = 4, ROUNDS = 20 };

bool is_ptx(File file) { return memcmp(file.bytes, "\177ELF", 4) && backend == OL_PLATFORM_BACKEND_CUDA; }

static bool is_valid(File file) {
  bool answer;
  need(olIsValidBinary(device, file.bytes, file.size, &answer));
  return answer;
}

static void check_affine(ol_queue_handle_t queue, ol_symbol_handle_t affine, size_t block_bytes) {
  uint32_t *words = ramp(ITEMS, 0), *block = allocate(device, OL_ALLOC_TYPE_DEVICE, 4 * ITEMS);
  need(olMemcpy(NULL, block, device, words, host, 4 * ITEMS));
  Affine arguments = {block, block, 1, 100, ITEMS - 1};
  OK(launch_block(queue, device, affine, &arguments, block_bytes, SIZES(ITEMS / 32, 32)));
  memset(&arguments, 0, sizeof arguments);
  if (queue) OK(olSyncQueue(queue));
  need(olMemcpy(NULL, words, host, block, device, 4 * ITEMS));
  CHECK(is_ramp(words, ITEMS - 1, 100) && words[ITEMS - 1] == ITEMS - 1);
  need(olMemFree(block)), free(words);
}

static void test_geometry(ol_program_handle_t program) {
  uint32_t *out = allocate(device, OL_ALLOC_TYPE_MANAGED, 48 * 96);
  ol_kernel_launch_size_args_t sizes = {1, {2, 3, 1}, {4, 2, 2}, 0};
  OK(launch_block(NULL, device, kernel_of(program, "ids"), &out, sizeof out, &sizes));
  CHECK(!memcmp(out + 95 * 12, (uint32_t[]){3, 1, 1, 1, 2, 0, 4, 2, 2, 2, 3, 1}, 48));
  need(olMemFree(out));
}

static void test_symbols(ol_program_handle_t program) {
  ol_symbol_handle_t kernel = kernel_of(program, "use_globals"), counter = NULL, other;
  ol_symbol_kind_t kind;
  void *address;
  size_t size;
  CHECK(kernel == kernel_of(program, "use_globals"));
  OK(olGetSymbol(program, "counter", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &counter));
  OK(olGetSymbolInfo(counter, OL_SYMBOL_INFO_KIND, sizeof kind, &kind));
  OK(olGetSymbolInfo(counter, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE, sizeof size, &size));
  OK(olGetSymbolInfo(counter, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, sizeof address, &address));
  CHECK(kind == OL_SYMBOL_KIND_GLOBAL_VARIABLE && size == 4 && read_word(address) == 41);
  OK(olMemcpy(NULL, address, device, &(uint32_t){1000}, host, 4));
  OK(launch_block(NULL, device, kernel_of(program, "bump"), &address, sizeof address, SIZES(1, 1)));
  CHECK(read_word(address) == 1001);
  FAILS(INVALID_ARGUMENT, olMemFree(address));
  FAILS(NOT_FOUND, olGetMemInfoSize(address, OL_MEM_INFO_BASE, &size));

  OK(olGetSymbolInfo(kernel, OL_SYMBOL_INFO_KIND, sizeof kind, &kind));
  OK(olGetSymbolInfoSize(kernel, OL_SYMBOL_INFO_KIND, &size));
  CHECK(kind == OL_SYMBOL_KIND_KERNEL && size == sizeof kind);
  FAILS(SYMBOL_KIND, olGetSymbolInfo(kernel, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, 8, &address));
  FAILS(SYMBOL_KIND, olGetSymbolInfoSize(kernel, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE, &size));
  FAILS(INVALID_SIZE, olGetSymbolInfo(kernel, OL_SYMBOL_INFO_KIND, 1, &kind));
  FAILS(INVALID_ENUMERATION, olGetSymbolInfoSize(kernel, OL_SYMBOL_INFO_LAST, &size));
  FAILS(INVALID_NULL_POINTER, olGetSymbolInfo(kernel, OL_SYMBOL_INFO_KIND, 4, NULL));
  FAILS(NOT_FOUND, olGetSymbol(program, "absent", OL_SYMBOL_KIND_KERNEL, &other));
  FAILS(NOT_FOUND, olGetSymbol(program, "absent", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &other));
  FAILS(INVALID_ENUMERATION, olGetSymbol(program, "bump", OL_SYMBOL_KIND_LAST, &other));
  FAILS(INVALID_NULL_POINTER, olGetSymbol(program, NULL, OL_SYMBOL_KIND_KERNEL, &other));
  FAILS(INVALID_NULL_POINTER, olGetSymbol(program, "bump", OL_SYMBOL_KIND_KERNEL, NULL));
  FAILS(SYMBOL_KIND, launch_block(NULL, device, counter, NULL, 0, SIZES(1, 1)));
  FAILS(SYMBOL_KIND, olCalculateOptimalOccupancy(device, counter, 0, &size));
  FAILS(INVALID_NULL_POINTER, olCalculateOptimalOccupancy(device, kernel, 0, NULL));
  FAILS(INVALID_NULL_HANDLE, olCalculateOptimalOccupancy(NULL, kernel, 0, NULL));

  if (backend == OL_PLATFORM_BACKEND_CUDA) {
    OK(olCalculateOptimalOccupancy(device, kernel, 0, &size));
    printf("best group size = %zu\n", size);
  } else {
    DIFFERS("occupancy", UNSUPPORTED, SUCCESS, olCalculateOptimalOccupancy(device, kernel, 0, &size));
  }
  CHECK(size >= 1 && size <= 1024);
}

static void *bump_on_own_queue(void *kernel) {
  ol_queue_handle_t queue = new_queue();
  uintptr_t total = 0;
  for (uint32_t round = 0; round < ROUNDS; round++) {
    void *word = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
    ol_event_handle_t event;
    need(olMemFill(queue, word, 4, &round, 4));
    need(launch_block(queue, device, kernel, &word, sizeof word, SIZES(1, 1)));
    need(create_event(queue, &event)), need(olSyncEvent(event)), need(olDestroyEvent(event));
    total += read_word(word);
    need(olSyncQueue(queue)), need(olMemFree(word));
  }
  need(olDestroyQueue(queue));
  return (void *)total;
}

static void test_threads(ol_symbol_handle_t bump) {
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(threads + i, NULL, bump_on_own_queue, bump);
  for (int i = 0; i < THREADS; i++) {
    void *total;
    pthread_join(threads[i], &total);
    CHECK((uintptr_t)total == ROUNDS * (ROUNDS + 1) / 2);
  }
}

static void load_a_container(void) {
  CHECK(is_valid(fat_binary));
  ol_program_handle_t program = new_program(fat_binary);
  check_affine(NULL, kernel_of(program, "affine"), sizeof(Affine));
  OK(olDestroyProgram(program));
}

static void load_what_does_not_fit(void) {
  ol_program_handle_t program;
  ol_result_t error = olCreateProgram(device, misfit.bytes, misfit.size, &program);
  CHECK(error && error->Code == OL_ERRC_INVALID_BINARY && strstr(error->Details, "does not fit"));
  const File damaged[] = {{image.bytes, 0}, {image.bytes, 40}, {fat_binary.bytes, 100}, {"some text", 9}};
  for (int i = 0; i < 4; i++) {
    CHECK(!is_valid(damaged[i]));
    FAILS(INVALID_BINARY, olCreateProgram(device, damaged[i].bytes, damaged[i].size, &program));
  }
}

void test_programs(void) {
  report(is_ptx(image) ? "PTX" : NULL, "is_valid(image)", is_valid(image), !is_original || !is_ptx(image), "");
  CHECK(!is_valid(misfit));
  /* The bytes are copied. */
  File copy = {memcpy(malloc(image.size + 1), image.bytes, image.size + 1), image.size};
  ol_program_handle_t program = NULL;
  OK(olCreateProgram(device, copy.bytes, copy.size, &program));
  memset(copy.bytes, 0, copy.size), free(copy.bytes);

  ol_queue_handle_t queue = new_queue();
  ol_symbol_handle_t affine = kernel_of(program, "affine"), empty = kernel_of(program, "empty");
  check_affine(queue, affine, sizeof(Affine));
  check_affine(NULL, affine, offsetof(Affine, count) + 4);
  OK(launch_block(queue, device, empty, NULL, 0, SIZES(1, 1)));
  FAILS(INVALID_NULL_POINTER, launch_block(queue, device, empty, NULL, 0, NULL));
  FAILS(INVALID_NULL_HANDLE, launch_block(queue, NULL, empty, NULL, 0, NULL));
  if (device != host) FAILS(INVALID_DEVICE, launch_block(queue, host, empty, NULL, 0, SIZES(1, 1)));
  if (backend == OL_PLATFORM_BACKEND_CUDA) {
#ifndef OL_INIT_ARGS_INIT /* LLVM 23 launches a kernel whose arguments are too few; misuse.c tries that on ours. */
    FAILS(INVALID_ARGUMENT, launch_block(queue, device, affine, &(Affine){0}, 8, SIZES(1, 1)));
#endif
    DIFFERS("launches", UNKNOWN, INVALID_ARGUMENT, launch_block(queue, device, empty, NULL, 0, SIZES(1, 2048)));
  }
  OK(olSyncQueue(queue));
  test_geometry(program);
  test_symbols(program);
  test_threads(kernel_of(program, "bump"));
  OK(olDestroyQueue(queue));
  if (original_fails_to_unload(image)) DIFFERS("PTX", INVALID_BINARY, SUCCESS, olDestroyProgram(program));
  else OK(olDestroyProgram(program));

  ours_only("images", load_a_container);
  ours_only("images", load_what_does_not_fit);
}
