// How the items of a group meet. Only a translation whose kernels need it has this part.

// What the items hand to a ballot or a shuffle, and what they get back. A group has at most 1,024 items.
typedef struct {
  u32 values[1024 + 16], lanes[1024 + 16], results[1024 + 16];
} exchange_t;

// These two are for operations in which every item takes part.
INLINE void offload_c_shuffle(exchange_t *restrict exchange, u32 items) {
  for (u64 item = 0; item < items; item++)
    exchange->results[item] = exchange->values[(i32)(((u32)item & ~31u) | (exchange->lanes[item] & 31))];
}

INLINE void offload_c_ballot(exchange_t *restrict exchange, u32 items) {
  for (u64 first = 0; first < items; first += 32) {
    const u32 lanes = offload_c_min_u32(items - first, 32);
    u32 votes = 0;
    for (u32 lane = 0; lane < lanes; lane++)
      votes |= exchange->values[first + lane] << lane;
    for (u32 lane = 0; lane < 32; lane++)
      exchange->results[first + lane] = votes;
  }
}

// Where items may wait on different paths, each has a *place*: the number of the wait at which it goes on, and
// what it waits for. Of a subgroup's lanes, those with the least place go first. That is why a barrier has the
// highest bit.
enum { MEET, BALLOT, SHUFFLE, POLL, BARRIER };
#define PLACE(number, reason) ((u32)(number) << 3 | (reason) | (u32)((reason) == BARRIER) << 31)
#define NUMBER(place) ((place) << 1 >> 4)
#define REASON(place) ((place) & 7)
#define ENDED 0xffffffffu

typedef struct {
  u32 places[1024];
  // Each item's id, in ten bits for each axis.
  u32 ids[1024];
  // The first item of the subgroup whose turn it is, and whether that turn has only begun.
  u32 first, is_new;
  // The reason for which the items that go on in this round of the subgroups have waited.
  u32 released;
  // The reason for the next round, as far as this round has shown it.
  u32 next;
} turns_t;

// Makes every item wait at `place`, which is a barrier's.
INLINE void offload_c_start(turns_t *turns, u32 place, u32 size0, u32 size1, u32 size2) {
  u64 item = 0;
  for (u32 z = 0; z < size2; z++)
    for (u32 y = 0; y < size1; y++)
      for (u32 x = 0; x < size0; x++, item++)
        turns->places[item] = place, turns->ids[item] = x | y << 10 | z << 20;
  for (; item % 32; item++)
    turns->places[item] = ENDED;
  turns->first = 0, turns->is_new = 1, turns->released = BARRIER, turns->next = ENDED;
}

// The lanes whose places have `wanted` in the bits of `mask`.
INLINE u32 offload_c_lanes_at(const u32 *places, u32 mask, u32 wanted) {
  u32 lanes = 0;
  for (u32 lane = 0; lane < 32; lane++)
    lanes |= (u32)((places[lane] & mask) == wanted) << lane;
  return lanes;
}

// Gives the lanes that run next, of the subgroup at `turns->first`. It gives none once every item has ended.
// A subgroup keeps its turn until all its lanes poll, wait at a barrier, or have ended. A barrier opens when no
// item polls.
INLINE u32 offload_c_next_turn(turns_t *restrict turns, exchange_t *restrict exchange, u32 items) {
  for (;;) {
    const u64 first = turns->first;
    const u32 *places = turns->places + first;
    if (turns->is_new) {
      const u32 lanes = offload_c_lanes_at(places, REASON(ENDED), turns->released);
      turns->is_new = 0;
      if (lanes)
        return lanes;
    }
    u32 least = ENDED;
    for (u32 lane = 0; lane < 32; lane++)
      least = offload_c_min_u32(least, places[lane]);
    if (REASON(least) < POLL) {
      const u32 lanes = offload_c_lanes_at(places, ENDED, least), *values = exchange->values + first;
      u32 votes = 0;
      for (u32 left = REASON(least) == BALLOT ? lanes : 0; left; left &= left - 1)
        votes |= values[__builtin_ctz(left)] << __builtin_ctz(left);
      for (u32 left = REASON(least) == MEET ? 0 : lanes; left; left &= left - 1) {
        const u64 item = first + __builtin_ctz(left);
        exchange->results[item] = REASON(least) == BALLOT ? votes : values[exchange->lanes[item] & 31];
      }
      return lanes;
    }
    turns->next = offload_c_min_u32(turns->next, REASON(least));
    turns->first += 32, turns->is_new = 1;
    if (turns->first >= items) {
      if (turns->next > BARRIER)
        return 0;
      turns->first = 0, turns->released = turns->next, turns->next = ENDED;
    }
  }
}

#define EACH_TURN                                                                                  \
  offload_c_start(&turns, PLACE(start, BARRIER), size0, size1, size2);                             \
  for (u32 lanes; (lanes = offload_c_next_turn(&turns, &exchange, items));)
#define EACH_LANE for (const u64 first = turns.first; lanes; lanes &= lanes - 1)
#define LOAD_ID                                                                                    \
  const u64 item = first + __builtin_ctz(lanes);                                                   \
  const u32 id = turns.ids[item], x = id & 1023, y = id >> 10 & 1023, z = id >> 20;
// Ends the running item's turn.
#define WAIT(number, reason) { turns.places[item] = PLACE(number, reason); continue; }
