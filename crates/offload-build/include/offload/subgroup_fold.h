// Reductions and scans over any set of lanes. Part of <offload/subgroup.h>.
//
// Every device joins neighbouring lanes first, then neighbouring pairs, and so on. A sum of floats
// therefore has the same bits on all devices whose subgroups have the same size.

// Whose values a lane's result covers: those of all lanes, of the lanes up to itself, or of the
// lanes before itself. The first lane has none before it, and gets 0.
enum { OFFLOAD_WHOLE_, OFFLOAD_INCLUSIVE_, OFFLOAD_EXCLUSIVE_ };

// One step for any set of lanes. After the step for `run`, `total` covers the aligned run of twice that
// many lanes, and `value` covers the start of that run up to the lane itself.
#define OFFLOAD_FOLD_STEP_(type, join)                                                             \
  offload_lanes_t_ others = present & offload_run_of_lanes_((lane ^ run) & -run, run);             \
  type other = OFFLOAD_READ_(total, others ? offload_lowest_lane_(others) : lane);                 \
  total = !others ? total : lane & run ? join(other, total) : join(total, other);                  \
  value = others && (lane & run) ? join(other, value) : value;
#define OFFLOAD_FOLD_END_(type)                                                                    \
  if (part != OFFLOAD_EXCLUSIVE_)                                                                  \
    return part == OFFLOAD_WHOLE_ ? total : value;                                                 \
  const offload_lanes_t_ before = present & offload_lanes_below_(lane);                            \
  type previous = OFFLOAD_READ_(value, before ? offload_highest_lane_(before) : lane);             \
  return before ? previous : 0;

#ifdef OFFLOAD_CPU
#define OFFLOAD_READ_(from, source)                                                                \
  (own.value = from, own.bits = offload_read_lane_(own.bits, sizeof from, source), own.value)

// On fibers the lanes exchange their values once, and the first scans them in place. A reduction
// needs only the last lane of each run.
#define OFFLOAD_FOLD_BODY_(type, join)                                                             \
  union __attribute__((may_alias)) offload_cell_ {                                                 \
    uint64_t bits;                                                                                 \
    type value;                                                                                    \
  } own = {0};                                                                                     \
  if (OFFLOAD_IS_SPLIT_) {                                                                         \
    const uint32_t lane = offload_split_lane_(), present = offload_ballot_(lanes, 1);              \
    const uint32_t size = OFFLOAD_LEAST_(offload_group_items_(), OFFLOAD_SUBGROUP_SIZE_);          \
    type total = value;                                                                            \
    for (uint32_t run = 1; run < size; run *= 2) {                                                 \
      OFFLOAD_FOLD_STEP_(type, join)                                                               \
    }                                                                                              \
    OFFLOAD_FOLD_END_(type)                                                                        \
  }                                                                                                \
  own.value = value;                                                                               \
  offload_exchange_t_ exchange = offload_exchange_(lanes, own.bits);                               \
  union offload_cell_ *cells = (union offload_cell_ *)exchange.values;                             \
  const uint32_t last = offload_highest_lane_(exchange.lanes | 1);                                 \
  if (offload_goes_first_(exchange))                                                               \
    for (uint32_t run = 1; run <= last; run *= 2)                                                  \
      for (uint32_t first = 0; first + run <= last; first += 2 * run) {                            \
        uint32_t low = exchange.lanes & offload_run_of_lanes_(first, run);                         \
        uint32_t high = exchange.lanes & offload_run_of_lanes_(first + run, run);                  \
        while (low && high) {                                                                      \
          uint32_t to = offload_highest_lane_(high);                                               \
          cells[to].value = join(cells[offload_highest_lane_(low)].value, cells[to].value);        \
          high = part == OFFLOAD_WHOLE_ ? 0 : high ^ 1u << to;                                     \
        }                                                                                          \
      }                                                                                            \
  if (part == OFFLOAD_INCLUSIVE_)                                                                  \
    return cells[exchange.lane].value;                                                             \
  lanes = exchange.lanes & (part == OFFLOAD_WHOLE_ ? ~0u : offload_lanes_below_(exchange.lane));   \
  return lanes ? cells[offload_highest_lane_(lanes)].value : 0;

#else
#define OFFLOAD_READ_(value, source)                                                               \
  OFFLOAD_SHUFFLE_(OFFLOAD_FROM_LANE_, lanes, value, source, OFFLOAD_SUBGROUP_SIZE_)

// Only if lanes are missing must each search for a source.
#define OFFLOAD_FOLD_BODY_(type, join)                                                             \
  const uint32_t lane = offload_subgroup_lane(), size = OFFLOAD_SUBGROUP_SIZE_;                    \
  const offload_lanes_t_ present = offload_ballot_(lanes, 1);                                      \
  type total = value;                                                                              \
  if (__builtin_expect(present == OFFLOAD_ALL_LANES_, 1)) {                                        \
    _Pragma("unroll") for (uint32_t run = 1; run < size; run *= 2) {                               \
      if (part == OFFLOAD_WHOLE_) {                                                                \
        type other = OFFLOAD_SHUFFLE_(OFFLOAD_FROM_XOR_, lanes, total, run, size);                 \
        total = join(total, other);                                                                \
      } else {                                                                                     \
        type other = OFFLOAD_READ_(value, (lane & -run) - 1);                                      \
        value = lane & run ? join(other, value) : value;                                           \
      }                                                                                            \
    }                                                                                              \
  } else {                                                                                         \
    _Pragma("nounroll") for (uint32_t run = 1; run < size; run *= 2) {                             \
      OFFLOAD_FOLD_STEP_(type, join)                                                               \
    }                                                                                              \
  }                                                                                                \
  OFFLOAD_FOLD_END_(type)
#endif

#define OFFLOAD_FOLD_(name, type, join)                                                            \
  OFFLOAD_INLINE_ type offload_fold_##name##_(int part, offload_lanes_t_ lanes, type value) {      \
    OFFLOAD_FOLD_BODY_(type, join)                                                                 \
  }

// From sm_80 on, one instruction reduces 32-bit integers.
#if defined(OFFLOAD_NVIDIA) && __CUDA_ARCH__ >= 800
#define OFFLOAD_FOLD_WORDS_(name, type, join, instruction)                                         \
  OFFLOAD_INLINE_ type offload_fold_##name##_(int part, offload_lanes_t_ lanes, type value) {      \
    if (part == OFFLOAD_WHOLE_)                                                                    \
      return __nvvm_redux_sync_##instruction(value, lanes);                                        \
    OFFLOAD_FOLD_BODY_(type, join)                                                                 \
  }
#else
#define OFFLOAD_FOLD_WORDS_(name, type, join, instruction) OFFLOAD_FOLD_(name, type, join)
#endif

// Sums of signed integers wrap around. The least or greatest float is NaN only if all are.
#define OFFLOAD_SUM_(a, b) ((a) + (b))
#define OFFLOAD_SUM_S32_(a, b) ((int32_t)((uint32_t)(a) + (uint32_t)(b)))
#define OFFLOAD_SUM_S64_(a, b) ((int64_t)((uint64_t)(a) + (uint64_t)(b)))
#define OFFLOAD_LEAST_(a, b) ((b) < (a) ? (b) : (a))
#define OFFLOAD_GREATEST_(a, b) ((b) > (a) ? (b) : (a))
#ifdef OFFLOAD_CPU
#define OFFLOAD_LEAST_REAL_(a, b) (__builtin_isnan(a) ? (b) : OFFLOAD_LEAST_(a, b))
#define OFFLOAD_GREATEST_REAL_(a, b) (__builtin_isnan(a) ? (b) : OFFLOAD_GREATEST_(a, b))
#else
#define OFFLOAD_LEAST_REAL_ __builtin_elementwise_minnum
#define OFFLOAD_GREATEST_REAL_ __builtin_elementwise_maxnum
#endif

OFFLOAD_FOLD_WORDS_(add_s32, int32_t, OFFLOAD_SUM_S32_, add)
OFFLOAD_FOLD_WORDS_(min_s32, int32_t, OFFLOAD_LEAST_, min)
OFFLOAD_FOLD_WORDS_(max_s32, int32_t, OFFLOAD_GREATEST_, max)
OFFLOAD_FOLD_WORDS_(add_u32, uint32_t, OFFLOAD_SUM_, add)
OFFLOAD_FOLD_WORDS_(min_u32, uint32_t, OFFLOAD_LEAST_, umin)
OFFLOAD_FOLD_WORDS_(max_u32, uint32_t, OFFLOAD_GREATEST_, umax)
OFFLOAD_FOLD_(add_s64, int64_t, OFFLOAD_SUM_S64_)
OFFLOAD_FOLD_(min_s64, int64_t, OFFLOAD_LEAST_)
OFFLOAD_FOLD_(max_s64, int64_t, OFFLOAD_GREATEST_)
OFFLOAD_FOLD_(add_u64, uint64_t, OFFLOAD_SUM_)
OFFLOAD_FOLD_(min_u64, uint64_t, OFFLOAD_LEAST_)
OFFLOAD_FOLD_(max_u64, uint64_t, OFFLOAD_GREATEST_)
OFFLOAD_FOLD_(add_f32, float, OFFLOAD_SUM_)
OFFLOAD_FOLD_(min_f32, float, OFFLOAD_LEAST_REAL_)
OFFLOAD_FOLD_(max_f32, float, OFFLOAD_GREATEST_REAL_)
OFFLOAD_FOLD_(add_f64, double, OFFLOAD_SUM_)
OFFLOAD_FOLD_(min_f64, double, OFFLOAD_LEAST_REAL_)
OFFLOAD_FOLD_(max_f64, double, OFFLOAD_GREATEST_REAL_)
