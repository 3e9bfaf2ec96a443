// What every random kernel includes: short names of types, and operations that are defined for all operands.
#include <math.h>
#include <offload.h>

// The random suite gives each buffer the size that these need.
enum { MOST_ITEMS = 128, INPUT_WORDS = 256, ROW = 4 };

#define HELPER static inline __attribute__((unused))
#define VECTOR(name, lanes) typedef name name##x##lanes __attribute__((ext_vector_type(lanes)));
#define NUMBER(name, type)                                                                         \
  typedef type name;                                                                               \
  VECTOR(name, 2) VECTOR(name, 3) VECTOR(name, 4) VECTOR(name, 8) VECTOR(name, 16)

NUMBER(i8, int8_t) NUMBER(i16, int16_t) NUMBER(i32, int32_t) NUMBER(i64, int64_t)
NUMBER(u8, uint8_t) NUMBER(u16, uint16_t) NUMBER(u32, uint32_t) NUMBER(u64, uint64_t)
NUMBER(f16, _Float16) NUMBER(f32, float) NUMBER(f64, double)

// An overflow gives the first operand.
#define CHECKED(type, name)                                                                        \
  HELPER type checked_##name##_##type(type a, type b) {                                            \
    type result;                                                                                   \
    return __builtin_##name##_overflow(a, b, &result) ? a : result;                                \
  }
#define CAN_DIVIDE(type, a, b) (b != 0 && !((type)-1 < 0 && b == (type)-1))
#define INTEGER(type)                                                                              \
  CHECKED(type, add) CHECKED(type, sub) CHECKED(type, mul)                                         \
  HELPER type divide_##type(type a, type b) { return CAN_DIVIDE(type, a, b) ? a / b : a; }         \
  HELPER type remainder_##type(type a, type b) { return CAN_DIVIDE(type, a, b) ? a % b : a; }      \
  HELPER type min_##type(type a, type b) { return a < b ? a : b; }                                 \
  HELPER type max_##type(type a, type b) { return a > b ? a : b; }                                 \
  HELPER type distance_##type(type a, type b) { return a > b ? (u64)a - b : (u64)b - a; }

INTEGER(i8) INTEGER(i16) INTEGER(i32) INTEGER(i64) INTEGER(u8) INTEGER(u16) INTEGER(u32) INTEGER(u64)

// Devices differ in the bits of a NaN, and in which zero is the lesser. `plain_` leaves one of each.
#define FLOAT(type, bits)                                                                          \
  HELPER type plain_##type(type x) { return x != x ? (type)NAN : x == 0 ? (type)0 : x; }           \
  HELPER bits bits_##type(type x) { return x != x ? 1 : __builtin_bit_cast(bits, x); }             \
  HELPER type within_##type(type x, type least, type most) { return x > least && x < most ? x : 1; }

FLOAT(f16, u16) FLOAT(f32, u32) FLOAT(f64, u64)

typedef union {
  u64 whole;
  i32 words[2];
  u16 halves[4];
  i8 bytes[8];
  f32 floats[2];
} pun;

// A difference in `hash` or in `value` always changes the result.
HELPER u32 mix(u32 hash, u32 value) { return (hash << 5 | hash >> 27) * 0x9e3779b1u + value; }
HELPER u32 mix64(u32 hash, u64 value) { return mix(mix(hash, value), value >> 32); }

#define ITEMS (offload_group_size(0) * offload_group_size(1) * offload_group_size(2))
#define ME                                                                                         \
  (offload_local_id(0) +                                                                           \
   offload_group_size(0) * (offload_local_id(1) + offload_group_size(1) * offload_local_id(2)))
#define GROUP                                                                                      \
  (offload_group_id(0) +                                                                           \
   offload_group_count(0) * (offload_group_id(1) + offload_group_count(1) * offload_group_id(2)))

// These work on runs of 32 lanes, so their results do not depend on the subgroup's size.
#define LANE (offload_subgroup_lane() & 31)
#define FIRST_LANE (offload_subgroup_lane() & 32)
#define BALLOT(condition) ((u32)(offload_subgroup_ballot(condition) >> FIRST_LANE))
#define IF_LANE_EXISTS(lane, value) ((u32)(lane) < 32 && (ME & ~31u) + (lane) < ITEMS ? value : 0)
#define SUM_UP_TO_LANE(value)                                                                      \
  ({                                                                                               \
    u32 sum = offload_subgroup_scan_add(value), earlier = offload_subgroup_shuffle(sum, 31);       \
    FIRST_LANE ? sum - earlier : sum;                                                              \
  })

// Each member is changed by one operation, so its last value does not depend on the items' order.
typedef struct {
  u32 add, sub, max, or_, xor_, swapped;
  i32 min;
  f32 add_float;
  u64 add_wide, xor_wide;
  i64 max_wide;
} totals_t;

#define ADD_BY_SWAPPING(at, value)                                                                 \
  for (u32 more = value, old = 0, found;                                                           \
       (found = offload_atomic_compare_exchange(at, old, old + more)) != old;)                     \
  old = found
