#include "check.h"

static bool is_empty(ol_queue_handle_t queue) {
  bool answer;
  need(olGetQueueInfo(queue, OL_QUEUE_INFO_EMPTY, sizeof answer, &answer));
  return answer;
}

static bool is_complete(ol_event_handle_t event) {
  bool answer;
  need(olGetEventInfo(event, OL_EVENT_INFO_IS_COMPLETE, sizeof answer, &answer));
  return answer;
}

static void test_properties(void) {
  ol_queue_handle_t queue = NULL, source;
  ol_device_handle_t owner;
  ol_event_handle_t event = NULL;
  size_t size;
  OK(olCreateQueue(device, &queue));
  OK(olGetQueueInfo(queue, OL_QUEUE_INFO_DEVICE, sizeof owner, &owner));
  OK(olGetQueueInfoSize(queue, OL_QUEUE_INFO_EMPTY, &size));
  CHECK(owner == device && size == 1 && is_empty(queue));
  FAILS(INVALID_SIZE, olGetQueueInfo(queue, OL_QUEUE_INFO_DEVICE, 7, &owner));
  FAILS(INVALID_ENUMERATION, olGetQueueInfoSize(queue, OL_QUEUE_INFO_LAST, &size));

  OK(create_event(queue, &event));
  OK(olGetEventInfo(event, OL_EVENT_INFO_QUEUE, sizeof source, &source));
  OK(olGetEventInfoSize(event, OL_EVENT_INFO_QUEUE, &size));
  CHECK(source == queue && size == sizeof source && is_complete(event));
  FAILS(INVALID_SIZE, olGetEventInfo(event, OL_EVENT_INFO_QUEUE, 7, &source));
  FAILS(INVALID_ENUMERATION, olGetEventInfoSize(event, OL_EVENT_INFO_LAST, &size));
  FAILS(INVALID_NULL_POINTER, olGetEventInfo(event, OL_EVENT_INFO_QUEUE, 8, NULL));
  FAILS(INVALID_NULL_POINTER, olGetEventInfoSize(event, OL_EVENT_INFO_QUEUE, NULL));
  OK(olWaitEvents(queue, &event, 1));
  OK(olWaitEvents(queue, &event, 0));
  OK(olDestroyQueue(queue));
  OK(olSyncEvent(event));
  OK(olDestroyEvent(event));
}

static void append_digit(void *number) { *(int *)number = *(int *)number * 10 + *(int *)number % 10 + 1; }

static void test_order(void) {
  ol_queue_handle_t first = new_queue(), second = new_queue();
  uint32_t *pinned = allocate(device, OL_ALLOC_TYPE_HOST, 8);
  void *word = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
  ol_event_handle_t event;
  Gate gate;
  int number = 0;
  pinned[0] = pinned[1] = 0;
  close_gate(first, &gate);
  OK(olMemcpy(first, word, device, pinned, host, 4));
  for (int i = 0; i < 3; i++) OK(olLaunchHostFunction(first, append_digit, &number));
  OK(create_event(first, &event));
  OK(olWaitEvents(second, (ol_event_handle_t[]){event, event}, 2));
  OK(olMemcpy(second, pinned + 1, host, word, device, 4));
  CHECK(!is_empty(first));
  CHECK(!is_empty(second));
  bool is_amd = backend == OL_PLATFORM_BACKEND_AMDGPU;
  report(is_amd ? "events" : NULL, "is_complete(event)", is_complete(event), is_amd && is_original, "");
  pinned[0] = 42; /* A pinned source is read in queue order. */
  gate.open = true;
  OK(olSyncQueue(second));
  CHECK(pinned[1] == 42 && number == 123);
  OK(olSyncEvent(event));
  OK(olSyncQueue(first));
  CHECK(is_empty(first) && is_complete(event));
  OK(olDestroyEvent(event));

  close_gate(first, &gate);
  OK(create_event(first, &event));
  OK(olDestroyQueue(first));
  CHECK(!gate.passed);
  gate.open = true;
  OK(olSyncEvent(event));
  CHECK(gate.passed);
  need(olDestroyEvent(event)), need(olDestroyQueue(second));
  need(olMemFree(word)), need(olMemFree(pinned));
}

/* CUDA reads a small ordinary source at once. Other devices wait their turn, without blocking. */
static void test_ordinary_memory_behind_a_host_function(void) {
  ol_queue_handle_t queue = new_queue();
  void *word = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
  bool is_cuda = backend == OL_PLATFORM_BACKEND_CUDA;
  uint32_t source = 1, target = 0;
  Gate gate;
  close_gate(queue, &gate);
  OK(olMemcpy(queue, word, device, &source, host, 4));
  source = 2;
  gate.open = is_cuda;
  OK(olMemcpy(queue, &target, host, word, device, 4));
  CHECK(target == is_cuda);
  gate.open = true;
  OK(olSyncQueue(queue));
  CHECK(target == (is_cuda ? 1 : 2));
  need(olMemFree(word)), need(olDestroyQueue(queue));
}

void test_queues(void) {
  test_properties();
  test_order();
  test_ordinary_memory_behind_a_host_function();
}
