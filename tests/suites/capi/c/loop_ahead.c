/* A loop that allocates, fills and frees without waiting stays within the pool's limit. */
#include "address_set.h"
#include "each_device.h"
#include <time.h>

enum { LIMIT_BLOCKS = 8, SLOW_BYTES = 64 << 20, SLOW_FILLS = 20 };

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

/* Keeps the queue busy for a while. The clock only sizes the work, since devices differ a lot. */
static void add_slow_work(ol_queue_handle_t queue, void *memory) {
  size_t bytes = 4096;
  /* One fill can be slow by chance, so it takes three in a row. */
  for (int slow_fills = 0; slow_fills < 3 && bytes < SLOW_BYTES;) {
    double start = seconds();
    OK(olMemFill(queue, memory, 4, "slow", bytes));
    OK(olSyncQueue(queue));
    if (seconds() - start > 0.005) slow_fills++;
    else slow_fills = 0, bytes *= 2;
  }
  for (int i = 0; i < SLOW_FILLS; i++) OK(olMemFill(queue, memory, 4, "slow", bytes));
}

static void test(void) {
  ol_queue_handle_t queue;
  ol_event_handle_t slow_work;
  void *large, *block;
  uint32_t *found;
  OK(olCreateQueue(device, &queue));
  OK(olxSetPoolLimit(device, OL_ALLOC_TYPE_DEVICE, LIMIT_BLOCKS * BLOCK_BYTES));
  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, SLOW_BYTES, &large));
  OK(olMemAlloc(device, OL_ALLOC_TYPE_HOST, 4 * ROUNDS, (void **)&found));
  add_slow_work(queue, large);
  OK(olCreateEvent(queue, &slow_work));

  /* No block can go back to the driver before the slow work has ended, so these all exist at once. */
  AddressSet at_once = {0};
  for (uint32_t round = 0; round < ROUNDS; round++) {
    bool has_ended;
    OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, BLOCK_BYTES, &block));
    OK(olGetEventInfo(slow_work, OL_EVENT_INFO_IS_COMPLETE, sizeof has_ended, &has_ended));
    if (!has_ended) note_address(&at_once, block);
    OK(olMemFill(queue, block, 4, &round, 256));
    OK(olMemcpy(queue, found + round, device, block, device, 4));
    OK(olMemFree(block));
  }
  OK(olSyncQueue(queue));
  for (uint32_t round = 0; round < ROUNDS; round++) CHECK(found[round] == round);
  CHECK(at_once.count <= LIMIT_BLOCKS + FEW_BLOCKS);
  OK(olMemFree(large));
  OK(olMemFree(found));
  OK(olDestroyEvent(slow_work));
  OK(olDestroyQueue(queue));
}
