/* A loop that waits for its own queue reuses its blocks, while another queue waits for the loop. */
#include "address_set.h"
#include "each_device.h"

static atomic_bool has_loop_ended;

static void wait_for_loop(void *unused) {
  (void)unused;
  /* Only a call that waits for this function can make the loop take a minute. */
  for (int waits = 0; !has_loop_ended && waits < 60000; waits++) usleep(1000);
  CHECK(has_loop_ended);
}

static void test(void) {
  ol_queue_handle_t queue, held;
  void *block;
  uint32_t *found;
  OK(olCreateQueue(device, &queue));
  OK(olCreateQueue(device, &held));
  OK(olMemAlloc(device, OL_ALLOC_TYPE_HOST, 4, (void **)&found));
  has_loop_ended = false;
  OK(olLaunchHostFunction(held, wait_for_loop, NULL));

  AddressSet used = {0};
  for (uint32_t round = 1; round <= ROUNDS; round++) {
    OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, BLOCK_BYTES, &block));
    note_address(&used, block);
    OK(olMemFill(queue, block, 4, &round, 256));
    OK(olMemcpy(queue, found, device, block, device, 4));
    OK(olSyncQueue(queue));
    CHECK(*found == round);
    OK(olMemFree(block));
  }
  has_loop_ended = true;
  OK(olSyncQueue(held));
  CHECK(used.count <= FEW_BLOCKS);
  OK(olMemFree(found));
  OK(olDestroyQueue(held));
  OK(olDestroyQueue(queue));
}
