// What every translation to C starts with. It is for gcc and clang, and includes nothing.
//
// Every function and variable of the file has a name that starts with `offload_c_`. The names that are
// exported are only labels for the assembler, so they may be keywords.

// `PARALLEL` stands before a loop whose rounds are independent. `NO_CALLS` and gcc's pragma keep a loop from
// becoming a call of `memset` or its like, which may be the name of a kernel.
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
// Rows are often short, and the compiler would leave a row that is shorter than its unrolled loop to scalar code.
#define PARALLEL _Pragma("clang loop vectorize(assume_safety) interleave_count(1) unroll(disable)")
#define NO_CALLS __attribute__((no_builtin("memcpy", "memmove", "memset")))
#else
#pragma GCC optimize("no-tree-loop-distribute-patterns")
#define PARALLEL _Pragma("GCC ivdep")
#define NO_CALLS
#endif

#define INLINE static inline __attribute__((always_inline, unused))
#define EXPORTED __attribute__((visibility("protected")))
#define ALIGNED(bytes) __attribute__((aligned(bytes)))

typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef __INT8_TYPE__ i8;
typedef __INT16_TYPE__ i16;
typedef __INT32_TYPE__ i32;
typedef __INT64_TYPE__ i64;
typedef float f32;
typedef double f64;
typedef char *ptr;

// A kernel may read memory as any type.
#define ANY(type) typedef type __attribute__((may_alias)) any_##type;
ANY(u8) ANY(u16) ANY(u32) ANY(u64) ANY(f32) ANY(f64) ANY(ptr)

typedef union { u32 u32; f32 f32; } bits32;
typedef union { u64 u64; f64 f64; } bits64;

// The runtime's description of one group. `offload/cpu.h` declares the same.
typedef struct {
  u32 version, vectors, id[3], count[3], size[3], is_cooperative;
  ptr arguments, shared;
} group_t;

// `is_modern` says that the processor has instructions for `fma` and for halves.
#if defined(__aarch64__) || (defined(__FMA__) && defined(__F16C__))
#define IS_MODERN 1
#else
#define IS_MODERN 0
#endif

// A function that has a frame of its own. In its caller's frame, its arrays would take the stack twice.
#define SEPARATE static __attribute__((noinline)) NO_CALLS

// Code that is built ahead of time has a variant for each width of vectors.
#define VARIANT(name, variant, is_modern, ...)                                                     \
  SEPARATE __VA_ARGS__ void name##_##variant(const group_t *group) { name(group, is_modern); }
#if defined(__x86_64__)
#define VARIANTS(name)                                                                             \
  VARIANT(name, base, IS_MODERN, )                                                                 \
  VARIANT(name, avx2, 1, __attribute__((target("avx2,fma,f16c,bmi,bmi2"))))                        \
  VARIANT(name, avx512, 1,                                                                         \
          __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,fma,f16c,bmi,bmi2"))))
#define WIDEST(name, group)                                                                        \
  (group->vectors >= 2 ? name##_avx512 : group->vectors ? name##_avx2 : name##_base)(group)
#else
#define VARIANTS(name) VARIANT(name, base, IS_MODERN, )
#define WIDEST(name, group) name##_base(group)
#endif

// Visits the runs of a group. Each starts at `item`, whose id is `x`, `y` and `z`. The body may lower `last`,
// which counts the items behind the first.
#define EACH_RUN                                                                                   \
  for (u32 item = 0, x = 0, y = 0, z = 0, last; item < items && (last = size0 - 1 - x, 1);         \
       item += last + 1, x += last + 1, x == size0 ? x = 0, ++y == size1 ? y = 0, z++ : 0 : 0)
// The same for a body that needs no ids, whose one run can span the rows.
#define ONE_RUN for (u32 item = 0, last = items - 1; !item; item = 1)
// Visits the items of a run. They are counted in both widths, so that neither count is converted to the other.
#define EACH_ITEM for (u64 i = 0; i < count; i++, j++)

#define DIVISIONS(u, i)                                                                            \
  INLINE u offload_c_div_##u(u a, u b) { return a / (b ? b : 1); }                                 \
  INLINE u offload_c_rem_##u(u a, u b) { return a % (b ? b : 1); }                                 \
  INLINE u offload_c_div_##i(i a, i b) { return b == -1 ? -(u)a : (u)(a / (b ? b : 1)); }          \
  INLINE u offload_c_rem_##i(i a, i b) { return b == -1 ? 0 : a % (b ? b : 1); }
#define EXTREMES(type)                                                                             \
  INLINE type offload_c_min_##type(type a, type b) { return a < b ? a : b; }                       \
  INLINE type offload_c_max_##type(type a, type b) { return a > b ? a : b; }
// Clang's SPIR-V for a funnel shift may shift by a type's whole width, and expects that to leave no bits.
#define SHIFTS(u, i)                                                                               \
  INLINE u offload_c_left_##u(u a, u b) { return b < 8 * sizeof a ? (a + 0u) << b : 0; }           \
  INLINE u offload_c_right_##u(u a, u b) { return b < 8 * sizeof a ? a >> b : 0; }                 \
  INLINE u offload_c_right_##i(i a, u b) { return a >> (b < 8 * sizeof a ? b : 8 * sizeof a - 1); }
#define INTEGERS(u, i) DIVISIONS(u, i) SHIFTS(u, i) EXTREMES(u) EXTREMES(i)
INTEGERS(u8, i8) INTEGERS(u16, i16) INTEGERS(u32, i32) INTEGERS(u64, i64)

INLINE u32 offload_c_clz_u32(u32 a) { return a ? __builtin_clz(a) : 32; }
INLINE u64 offload_c_clz_u64(u64 a) { return a ? __builtin_clzll(a) : 64; }

// C leaves a conversion undefined if the number does not fit, so such a number is replaced first. So is one that
// becomes 0, because gcc 12 keeps its sign if the result is converted back.
#define TO_INTEGERS(f, abs, u, i, half_range)                                                      \
  INLINE u offload_c_##f##_to_##i(f a) {                                                           \
    const f whole = abs(a) < 1 ? 0 : a;                                                            \
    return (i)(abs(a) < half_range ? whole : -half_range);                                         \
  }                                                                                                \
  INLINE u offload_c_##f##_to_##u(f a) { return a > 0 && a < 2 * half_range ? a : 0; }
#define FLOATS(f, abs, fma)                                                                        \
  TO_INTEGERS(f, abs, u32, i32, 0x1p31f)                                                           \
  TO_INTEGERS(f, abs, u64, i64, 0x1p63f)                                                           \
  INLINE f offload_c_min_##f(f a, f b) { f least = b < a ? b : a; return a != a ? b : least; }     \
  INLINE f offload_c_max_##f(f a, f b) { f most = b > a ? b : a; return a != a ? b : most; }       \
  INLINE f offload_c_mul_add_##f(f a, f b, f c, int is_modern) {                                   \
    return is_modern ? fma(a, b, c) : a * b + c;                                                   \
  }
FLOATS(f32, __builtin_fabsf, __builtin_fmaf) FLOATS(f64, __builtin_fabs, __builtin_fma)

// gcc vectorises no conversion of its own type for halves, and older processors have no instruction for one.
// So these two also have a form without branches, in which the processor's float arithmetic does the rounding.
INLINE f32 offload_c_from_half(u16 half, int is_modern) {
#if defined(__clang__)
  if (is_modern)
    return (union { u16 bits; __fp16 half; }){half}.half;
#endif
  const u32 size = (u32)(half & 0x7fff) << 13, sign = (u32)(half & 0x8000) << 16;
  const u32 normal = size + (size >= 0x0f800000 ? 0x70000000 : 0x38000000);
  const u32 small = (bits32){.f32 = (bits32){size + 0x38800000}.f32 - 0x1p-14f}.u32;
  const u32 quiet = size > 0x0f800000 ? 0x400000 : 0;
  return (bits32){(size < 0x800000 ? small : normal) | quiet | sign}.f32;
}

INLINE u16 offload_c_to_half(f32 number, int is_modern) {
#if defined(__clang__)
  if (is_modern)
    return (union { __fp16 half; u16 bits; }){number}.bits;
#endif
  const u32 bits = (bits32){.f32 = number}.u32, size = bits & 0x7fffffff;
  const u32 normal = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
  const u32 small = (bits32){.f32 = (bits32){size}.f32 + 0.5f}.u32 - 0x3f000000;
  const u32 large = size > 0x7f800000 ? 0x7e00 | (size >> 13 & 0x3ff) : 0x7c00;
  const u32 finite = size < 0x38800000 ? small : normal;
  return (size >= 0x47800000 ? large : finite) | (bits >> 16 & 0x8000);
}

// Replaces the number at `at` by `next`, which may use `old`, and gives the earlier number.
#define UPDATE(type, at, next)                                                                     \
  ({                                                                                               \
    type old, wanted;                                                                              \
    __atomic_load((any_##type *)(at), &old, __ATOMIC_RELAXED);                                           \
    do                                                                                             \
      wanted = (next);                                                                             \
    while (!__atomic_compare_exchange((any_##type *)(at), &old, &wanted, 1, __ATOMIC_RELAXED,            \
                                      __ATOMIC_RELAXED));                                          \
    old;                                                                                           \
  })
#define SWAP_IF(type, at, expected, wanted)                                                        \
  ({                                                                                               \
    type old = (expected);                                                                         \
    __atomic_compare_exchange_n((any_##type *)(at), &old, wanted, 0, __ATOMIC_RELAXED,             \
                                __ATOMIC_RELAXED);                                                 \
    old;                                                                                           \
  })
// The same as `UPDATE` for shared memory, which only one thread can reach.
#define UPDATE_SHARED(type, at, next)                                                              \
  ({                                                                                               \
    const type old = *(any_##type *)(at);                                                          \
    *(any_##type *)(at) = (next);                                                                  \
    old;                                                                                           \
  })

// Takes memory for a group whose stack would be too small. A kernel cannot report a failure.
#define HEAP(bytes, align)                                                                         \
  const ptr block = __builtin_malloc((bytes) + (align));                                           \
  if (!block)                                                                                      \
    __builtin_abort();                                                                             \
  const ptr heap = block + (-(u64)block & ((align) - 1));

// Packs of eight numbers. These are macros, since not every processor can pass such a vector to a function.
typedef f32 f32x8 __attribute__((vector_size(32)));
typedef u16 u16x8 __attribute__((vector_size(16)));
typedef f32x8 __attribute__((may_alias, aligned(4))) any_f32x8;
typedef u16x8 __attribute__((may_alias, aligned(2))) any_u16x8;

#define EIGHT(lane, ...)                                                                           \
  ((f32x8){lane(0, __VA_ARGS__), lane(1, __VA_ARGS__), lane(2, __VA_ARGS__), lane(3, __VA_ARGS__), \
           lane(4, __VA_ARGS__), lane(5, __VA_ARGS__), lane(6, __VA_ARGS__), lane(7, __VA_ARGS__)})
#define MUL_ADD_AT(at, a, b, c, is_fused) offload_c_mul_add_f32(a[at], b[at], c[at], is_fused)
#define MUL_ADDS(...) EIGHT(MUL_ADD_AT, __VA_ARGS__)
#if defined(__F16C__) && !defined(__clang__)
typedef i16 i16x8 __attribute__((vector_size(16)));
#define FROM_HALVES(halves) __builtin_ia32_vcvtph2ps256((i16x8)halves)
#else
#define FROM_HALF_AT(at, halves) offload_c_from_half(halves[at], is_modern)
#define FROM_HALVES(halves) EIGHT(FROM_HALF_AT, halves)
#endif

// A loop over packs mostly streams through memory, and the processor's own reading ahead stops at each page.
#define READ_AHEAD(address) __builtin_prefetch((const void *)((u64)address + 2048), 0, 2)
