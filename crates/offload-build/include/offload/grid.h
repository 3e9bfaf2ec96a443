// offload_grid_barrier() waits for every item of a cooperative launch, and shows them this item's
// writes. Part of <offload.h>.
#ifndef OFFLOAD_GRID_H_
#define OFFLOAD_GRID_H_

#include "atomic.h"
#include "subgroup.h"

// With this mark, the runtime refuses a launch that is not cooperative.
#ifdef OFFLOAD_BUILD_
OFFLOAD_FUNCTION_ void offload_needs_grid_(void);
#define OFFLOAD_NEEDS_GRID_() offload_needs_grid_()
#else
#define OFFLOAD_NEEDS_GRID_() ((void)0)
#endif

#ifdef OFFLOAD_CPU
OFFLOAD_INLINE_ int offload_is_cooperative_(void) { return offload_item_.group.is_cooperative; }

OFFLOAD_INLINE_ void offload_grid_barrier(void) {
  OFFLOAD_NEEDS_GROUP_();
  OFFLOAD_NEEDS_GRID_();
  const offload_fiber_t_ *fiber = offload_item_.own;
  OFFLOAD_WAIT_(fiber->extension->grid_barrier(fiber->fiber));
}

#else
// The groups meet in one word. Its top bit flips when the barrier opens, the next 16 bits count the
// groups that have arrived, and the low 15 those that have left. No GPU holds more groups at once.
enum { OFFLOAD_ARRIVAL_ = 1 << 15 };

#ifdef OFFLOAD_NVIDIA
// The driver gives each cooperative launch two words of its own, and the second is for this purpose.
OFFLOAD_INLINE_ uint32_t *offload_launch_words_(void) {
  uint32_t high, low;
  __asm__("mov.u32 %0, %%envreg1;" : "=r"(high));
  __asm__("mov.u32 %0, %%envreg2;" : "=r"(low));
  return (uint32_t *)((uint64_t)high << 32 | low);
}
OFFLOAD_INLINE_ uint32_t *offload_grid_word_(void) { return offload_launch_words_() + 1; }
OFFLOAD_INLINE_ int offload_is_cooperative_(void) { return offload_launch_words_() != 0; }
#else
// All launches share this word, so the runtime runs one at a time. Another host must do the same.
OFFLOAD_INLINE_ OFFLOAD_GLOBAL uint32_t *offload_grid_word_(void) {
  static OFFLOAD_GLOBAL uint32_t word;
  return &word;
}
#ifdef OFFLOAD_SPIRV
// SPIR-V cannot ask. But a kernel that has the barrier is never launched otherwise, and must not skip it.
OFFLOAD_INLINE_ int offload_is_cooperative_(void) { return 1; }
#else
OFFLOAD_INLINE_ int offload_is_cooperative_(void) { return 0; }
#endif
#endif

OFFLOAD_INLINE_ uint32_t offload_grid_groups_(void) {
  return offload_group_count(0) * offload_group_count(1) * offload_group_count(2);
}

// Adds `change` to the word, and returns what it was. If groups have left, the arrivals cannot open the
// barrier, so the change that completes them opens it. The last group to leave clears its count.
OFFLOAD_INLINE_ uint32_t offload_change_grid_(uint32_t change) {
  __auto_type word = offload_grid_word_();
  const uint32_t before = offload_atomic_add_explicit(word, change, OFFLOAD_RELEASE, OFFLOAD_SCOPE_DEVICE);
  const uint32_t groups = offload_grid_groups_(), after = before + change;
  const uint32_t left = after % OFFLOAD_ARRIVAL_, sum = after / OFFLOAD_ARRIVAL_ % 0x10000;
  const uint32_t arrived = sum >= 0x8000 ? sum + groups - 0x10000 : sum;
  if (left == groups)
    offload_atomic_sub(word, left);
  else if (left && arrived + left == groups)
    offload_atomic_add(word, (0x10000 - sum) * OFFLOAD_ARRIVAL_);
  return before;
}

// The first group adds so much that the sum of all arrivals flips the top bit.
OFFLOAD_INLINE_ void offload_wait_for_groups_(void) {
  const int is_first = (offload_group_id(0) | offload_group_id(1) | offload_group_id(2)) == 0;
  const uint32_t share = is_first ? 0x10000 - (offload_grid_groups_() - 1) : 1;
  const uint32_t before = offload_change_grid_(share * OFFLOAD_ARRIVAL_);
  __auto_type word = offload_grid_word_();
  while (!((before ^ offload_atomic_load(word)) >> 31)) {
  }
  offload_fence(OFFLOAD_ACQUIRE, OFFLOAD_SCOPE_DEVICE);
}

#ifndef OFFLOAD_AMD
// Failed assertions can end all items of a group, for which the others must then not wait. If a kernel
// can fail, offload-build has each item call the first of these at its start, and the second at its end.
OFFLOAD_FUNCTION_ void offload_needs_grid_exit_(void (*enter)(void), void (*leave)(void));

OFFLOAD_INLINE_ OFFLOAD_LOCAL uint32_t *offload_items_running_(void) {
  OFFLOAD_SHARED(uint32_t, items);
  return &items;
}
OFFLOAD_INLINE_ void offload_enter_grid_(void) {
  *offload_items_running_() = offload_group_items_();
  OFFLOAD_BARRIER_();
}
OFFLOAD_INLINE_ void offload_leave_grid_(void) {
  if (offload_atomic_sub(offload_items_running_(), 1) == 1)
    offload_change_grid_(1);
}
#endif

OFFLOAD_INLINE_ void offload_grid_barrier(void) {
  OFFLOAD_NEEDS_GRID_();
#ifndef OFFLOAD_AMD
  offload_needs_grid_exit_(offload_enter_grid_, offload_leave_grid_);
#endif
  // Any particular item may have ended, so the one whose store comes last speaks for the group.
  OFFLOAD_SHARED(uint32_t, speaker);
  offload_atomic_store_explicit(&speaker, offload_local_index_(), OFFLOAD_RELAXED, OFFLOAD_SCOPE_GROUP);
  offload_barrier();
  if (speaker == offload_local_index_())
    offload_wait_for_groups_();
  offload_barrier();
}
#endif

#endif
