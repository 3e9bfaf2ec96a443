// Barriers and subgroups in every kind of control flow. Each kernel replaces every item's word, and gets a
// number that is the same for all items.
#include <offload.h>

#define KERNEL(name) OFFLOAD_GROUP_KERNEL(name, (OFFLOAD_GLOBAL uint32_t *, words), (uint32_t, number))
#define START                                                                                      \
  OFFLOAD_SHARED(uint32_t, board[1024]);                                                           \
  const uint32_t row = offload_local_id(2) * offload_group_size(1) + offload_local_id(1);          \
  const uint32_t me = row * offload_group_size(0) + offload_local_id(0);                           \
  const uint32_t items = offload_group_size(0) * offload_group_size(1) * offload_group_size(2);    \
  words += offload_group_id(0) * items;                                                            \
  uint32_t own = words[me]

// Mixes the word of the item `other` into this item's.
#define TAKE(other)                                                                                \
  do {                                                                                             \
    board[me] = own;                                                                               \
    offload_barrier();                                                                             \
    own = own * 31 + board[other];                                                                 \
    offload_barrier();                                                                             \
  } while (0)
#define TAKE_AHEAD(distance) TAKE((me + (distance)) % items)

KERNEL(in_loops) {
  START;
  uint32_t earlier = 1, counts[4] = {0};
  for (uint32_t round = 0; round < number; round++) {
    for (uint32_t distance = 1; distance <= round; distance *= 2) {
      const uint32_t next = own;
      TAKE_AHEAD(distance);
      own += earlier, earlier = next;
    }
    counts[own % 4] += round;
    if (me < round)
      own ^= counts[me % 4];
  }
  words[me] = own;
}

// The group leaves the loop because of what one item has written.
KERNEL(until_told) {
  START;
  OFFLOAD_SHARED(uint32_t, verdict);
  for (;;) {
    if (me == items - 1)
      verdict = own;
    TAKE_AHEAD(1);
    const uint32_t seen = verdict;
    offload_barrier();
    if (seen % 4 == 0 || !number--)
      break;
    if (seen % 4 == 1)
      continue;
    TAKE_AHEAD(seen % 7);
  }
  words[me] = own;
}

// All items take the same paths, which no compiler can prove.
KERNEL(in_conditions) {
  START;
  board[me] = number;
  offload_barrier();
  const uint32_t same = board[items - 1 - me];
  offload_barrier();
  for (uint32_t round = 0; round < same; round++)
    if (round % 3)
      TAKE_AHEAD(round);
    else if (own & 1)
      own += me;
  TAKE_AHEAD(3);
  words[me] = own;
}

KERNEL(after_returns) {
  START;
  for (uint32_t left = items; left > 1; left = (left + 1) / 2) {
    if (me >= left)
      return;
    TAKE(left - 1 - me);
    words[me] = own;
  }
}

// The loop has two entries.
KERNEL(in_irreducible_flow) {
  START;
  if (number % 2)
    goto second;
first:
  TAKE_AHEAD(1);
  if (!number--)
    goto done;
second:
  own ^= me;
  TAKE_AHEAD(5);
  if (number--)
    goto first;
done:
  words[me] = own;
}

KERNEL(in_all_subgroups) {
  START;
  own ^= offload_subgroup_scan_add(own);
  TAKE_AHEAD(offload_subgroup_reduce_max(own) % 64);
  words[me] = own + (uint32_t)offload_subgroup_ballot(own % number);
}

// Each subgroup repeats the loop as often as it likes.
KERNEL(in_subgroups_own_loops) {
  START;
  for (uint32_t round = offload_subgroup_id() % 3; round < number; round++)
    own = own * 3 + offload_subgroup_reduce_max(own);
  TAKE_AHEAD(33);
  words[me] = own;
}

// Each item waits for the one behind it.
KERNEL(in_turn) {
  START;
  OFFLOAD_SHARED(uint32_t, turn);
  if (me == 0)
    turn = items - 1, board[0] = number;
  offload_barrier();
  while (offload_atomic_load_explicit(&turn, OFFLOAD_ACQUIRE, OFFLOAD_SCOPE_GROUP) != me) {
  }
  words[me] = board[0] = board[0] * 31 + own;
  offload_atomic_store_explicit(&turn, me - 1, OFFLOAD_RELEASE, OFFLOAD_SCOPE_GROUP);
}
