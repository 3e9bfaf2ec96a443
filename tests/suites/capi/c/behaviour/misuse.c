/* What is undefined in the original, and an error or safe here. */
#include "check.h"

static void use_stale_handles(void) {
  ol_queue_handle_t queue = new_queue();
  ol_program_handle_t program = new_program(image);
  ol_symbol_handle_t kernel = kernel_of(program, "empty");
  ol_event_handle_t event;
  size_t size;
  need(create_event(queue, &event));

  FAILS(INVALID_QUEUE, olSyncQueue((void *)event));
  FAILS(INVALID_QUEUE, olDestroyQueue((void *)device));
  FAILS(INVALID_QUEUE, olDestroyQueue((void *)&size));
  FAILS(INVALID_QUEUE, olSyncQueue((void *)-1));
  FAILS(INVALID_EVENT, olDestroyEvent((void *)queue));
  FAILS(INVALID_DEVICE, olGetDeviceInfoSize((void *)queue, OL_DEVICE_INFO_NAME, &size));
  FAILS(INVALID_DEVICE, launch_block(queue, (void *)queue, kernel, NULL, 0, SIZES(1, 1)));
  FAILS(INVALID_PLATFORM, olGetPlatformInfoSize((void *)device, OL_PLATFORM_INFO_NAME, &size));
  FAILS(INVALID_ARGUMENT, olDestroyProgram((void *)kernel));
  FAILS(INVALID_ARGUMENT, launch_block(queue, device, (void *)program, NULL, 0, SIZES(1, 1)));

  OK(olDestroyEvent(event));
  OK(olDestroyProgram(program));
  FAILS(INVALID_EVENT, olWaitEvents(queue, &event, 1));
  FAILS(INVALID_ARGUMENT, launch_block(queue, device, kernel, NULL, 0, SIZES(1, 1)));
  OK(olDestroyQueue(queue));
  /* New objects take the old ones' places, and must not answer to their handles. */
  ol_queue_handle_t successor = new_queue();
  FAILS(INVALID_QUEUE, olDestroyQueue(queue));
  FAILS(INVALID_QUEUE, create_event(queue, &event));
  FAILS(INVALID_EVENT, olDestroyEvent(event));
  FAILS(INVALID_EVENT, olSyncEvent(event));
  FAILS(INVALID_ARGUMENT, olDestroyProgram(program));
  FAILS(INVALID_ARGUMENT, olGetSymbol(program, "empty", OL_SYMBOL_KIND_KERNEL, &kernel));
  OK(olDestroyQueue(successor));
}

static void leave_allocations(void) {
  ol_queue_handle_t queue = new_queue();
  char bytes[128] = {0};
  for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) {
    char *block = allocate(device, type, 100);
    OK(olMemFill(queue, block, 1, "a", 100));
    FAILS(INVALID_SIZE, olMemcpy(queue, block, device, bytes, host, 101));
    FAILS(INVALID_SIZE, olMemcpy(NULL, bytes, host, block + 99, device, 2));
    FAILS(INVALID_SIZE, olMemcpy(queue, block + 100, device, bytes, host, 1));
    FAILS(INVALID_SIZE, olMemcpy(queue, block, device, bytes, host, (size_t)-1));
    FAILS(INVALID_SIZE, olMemFill(queue, block + 4, 4, bytes, 100));
    CHECK(olMemFill(queue, block - 4, 4, bytes, 8) != OL_SUCCESS);
    OK(olSyncQueue(queue));
    CHECK(read_word(block) == 0x61616161 && read_word(block + 96) == 0x61616161);
    OK(olMemFree(block));
    FAILS(INVALID_ARGUMENT, olMemcpy(queue, block + 8, device, bytes, host, 4));
    FAILS(INVALID_ARGUMENT, olMemcpy(NULL, bytes, host, block, host, 4));
    FAILS(INVALID_ARGUMENT, olMemFill(queue, block, 1, "b", 100));
  }
  need(olDestroyQueue(queue));
}

static void launch_wrongly(void) {
  ol_program_handle_t program = new_program(image);
  ol_symbol_handle_t affine = kernel_of(program, "affine");
  Affine none = {0};
  FAILS(INVALID_ARGUMENT, launch_block(NULL, device, affine, &none, 27, SIZES(1, 1)));
  FAILS(INVALID_ARGUMENT, launch_block(NULL, device, affine, &none, sizeof none, SIZES(1, 0)));
  FAILS(INVALID_ARGUMENT, launch_block(NULL, device, affine, &none, sizeof none, SIZES(1, 1 << 20)));
  OK(launch_block(NULL, device, affine, &none, sizeof none, SIZES(0, 1)));
  need(olDestroyProgram(program));
}

static void free_what_is_in_use(void) {
  ol_queue_handle_t queue = new_queue();
  ol_program_handle_t program = new_program(image);
  uint32_t *result = allocate(device, OL_ALLOC_TYPE_HOST, 4);
  void *word = allocate(device, OL_ALLOC_TYPE_DEVICE, 4), *later[8];
  ol_symbol_handle_t bump = kernel_of(program, "bump");
  need(olMemFill(NULL, word, 4, &(uint32_t){7}, 4));
  for (int i = 0; i < 8; i++) later[i] = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
  for (int i = 0; i < 8; i++) need(olMemFree(later[i]));
  Gate gate;
  close_gate(queue, &gate);
  need(launch_block(queue, device, bump, &word, sizeof word, SIZES(1, 1)));
  need(olMemcpy(queue, result, host, word, device, 4));
  OK(olMemFree(word));
  OK(olDestroyProgram(program));
  for (int i = 0; i < 8; i++) CHECK((later[i] = allocate(device, OL_ALLOC_TYPE_DEVICE, 4)) != word);
  gate.open = true;
  OK(olSyncQueue(queue));
  CHECK(*result == 8);
  for (int i = 0; i < 8; i++) need(olMemFree(later[i]));
  need(olMemFree(result)), need(olDestroyQueue(queue));
}

static void sync_from_within(void *queue) {
  FAILS(BACKEND_FAILURE, olSyncQueue(queue));
  ol_device_handle_t owner = NULL;
  OK(olGetQueueInfo(queue, OL_QUEUE_INFO_DEVICE, sizeof owner, &owner));
  CHECK(owner == device);
}

static void call_from_a_host_function(void) {
  ol_queue_handle_t queue = new_queue();
  need(olLaunchHostFunction(queue, sync_from_within, queue));
  need(olSyncQueue(queue)), need(olDestroyQueue(queue));
}

void test_misuse(void) {
  ours_only("stale handles", use_stale_handles);
  ours_only("ranges", leave_allocations);
  ours_only("launches", launch_wrongly);
  ours_only("freeing", free_what_is_in_use);
  ours_only("host functions", call_from_a_host_function);
}
