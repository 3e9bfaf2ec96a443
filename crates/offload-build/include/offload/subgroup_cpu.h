// Subgroups on the CPU, where the lanes take turns on one thread. Part of <offload/subgroup.h>.
//
// A function that takes `lanes` is called by all of those that have not returned.

OFFLOAD_INLINE_ uint32_t offload_subgroup_size(void) { return OFFLOAD_SUBGROUP_SIZE_; }
OFFLOAD_INLINE_ uint32_t offload_subgroup_lane(void) {
  return OFFLOAD_IS_SPLIT_ ? offload_split_lane_() : offload_local_index_() % 32;
}
OFFLOAD_INLINE_ uint32_t offload_subgroup_id(void) {
  return OFFLOAD_IS_SPLIT_ ? offload_split_subgroup_() : offload_local_index_() / 32;
}
OFFLOAD_INLINE_ uint32_t offload_subgroup_count(void) { return (offload_group_items_() + 31) / 32; }

// What the lanes of one exchange have brought. It is valid until the item next waits.
typedef struct {
  // The calling lane, and all that took part.
  uint32_t lane, lanes;
  uint64_t *values;
} offload_exchange_t_;

// Waits until each of `lanes` has brought a value or has returned.
OFFLOAD_INLINE_ offload_exchange_t_ offload_exchange_(uint32_t lanes, uint64_t value) {
  OFFLOAD_NEEDS_GROUP_();
  OFFLOAD_NEEDS_SUBGROUP_();
  const offload_fiber_t_ *fiber = offload_item_.own;
  offload_extension_t_ *extension = fiber->extension;
  if (offload_group_items_() == 1)
    extension->lanes = 1, extension->values[0] = value;
  else
    OFFLOAD_WAIT_(extension->exchange(fiber->fiber, lanes, value));
  offload_exchange_t_ exchange = {fiber->lane, extension->lanes & lanes, extension->values};
  return exchange;
}

// Lanes go on in the order of their numbers, so the first can work out a result for all of them.
OFFLOAD_INLINE_ int offload_goes_first_(offload_exchange_t_ exchange) {
  return (exchange.lanes & -exchange.lanes) == 1u << exchange.lane;
}

OFFLOAD_INLINE_ uint32_t offload_ballot_(uint32_t lanes, OFFLOAD_BOOL_ condition) {
  if (OFFLOAD_IS_SPLIT_)
    return offload_split_ballot_(condition) & lanes;
  offload_exchange_t_ exchange = offload_exchange_(lanes, condition);
  if (!exchange.lanes)
    return 0;
  uint64_t *result = &exchange.values[offload_lowest_lane_(exchange.lanes)];
  if (offload_goes_first_(exchange)) {
    uint32_t votes = 0;
    for (uint32_t lane = 0; lane < 32; lane++)
      votes |= (uint32_t)(exchange.values[lane] & 1) << lane;
    *result = votes & exchange.lanes;
  }
  return (uint32_t)*result;
}
OFFLOAD_INLINE_ int offload_any_(uint32_t lanes, OFFLOAD_BOOL_ condition) {
  return offload_ballot_(lanes, condition) != 0;
}
OFFLOAD_INLINE_ int offload_all_(uint32_t lanes, OFFLOAD_BOOL_ condition) {
  return offload_ballot_(lanes, !condition) == 0;
}
OFFLOAD_INLINE_ void offload_wait_for_lanes_(uint32_t lanes) {
  if (OFFLOAD_IS_SPLIT_)
    offload_split_subgroup_barrier_();
  else
    offload_exchange_(lanes, 0);
}

// The lanes that make this call from the same place in the code. It is not inlined, so that its
// return address tells the place.
#ifdef __cplusplus
__attribute__((host, device))
#endif
static __attribute__((noinline, unused)) uint32_t offload_active_lanes_(void) {
  OFFLOAD_NEEDS_GROUP_();
  OFFLOAD_NEEDS_SUBGROUP_();
  if (OFFLOAD_IS_SPLIT_)
    return offload_split_ballot_(1);
  const offload_fiber_t_ *fiber = offload_item_.own;
  OFFLOAD_WAIT_(fiber->extension->gather(fiber->fiber, (uintptr_t)__builtin_return_address(0)));
  return fiber->extension->lanes;
}

// In a split kernel, gives the low `bytes` of the `bits` that `lane` has.
OFFLOAD_INLINE_ uint64_t offload_read_lane_(uint64_t bits, size_t bytes, uint32_t lane) {
  const uint64_t low = offload_split_shuffle_((uint32_t)bits, lane);
  return bytes <= 4 ? low : low | (uint64_t)offload_split_shuffle_((uint32_t)(bits >> 32), lane) << 32;
}

// A lane that takes no part gives 0, as it does on AMD's GPUs.
OFFLOAD_INLINE_ uint64_t offload_shuffle_bits_(int kind, uint32_t lanes, uint64_t bits,
                                               size_t bytes, uint32_t n, uint32_t width) {
  if (OFFLOAD_IS_SPLIT_) {
    const uint32_t source = offload_source_lane_(kind, offload_split_lane_(), n, width) % 32;
    const uint64_t read = offload_read_lane_(bits, bytes, source);
    return (offload_split_ballot_(1) & lanes) >> source & 1 ? read : 0;
  }
  offload_exchange_t_ exchange = offload_exchange_(lanes, bits);
  uint32_t source = offload_source_lane_(kind, exchange.lane, n, width) % 32;
  return exchange.lanes >> source & 1 ? exchange.values[source] : 0;
}
