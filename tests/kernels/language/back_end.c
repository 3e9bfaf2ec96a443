// Code that clang's SPIR-V back end translates wrongly, or that Intel's compilers refuse, without our passes.
#include <offload.h>
#include <string.h>

OFFLOAD_KERNEL(optional, (OFFLOAD_GLOBAL const uint32_t *, in), (OFFLOAD_GLOBAL uint32_t *, out)) {
  size_t i = offload_global_id(0);
  out[i] = in ? in[i] + (in == out) : 7;
}

struct __attribute__((packed)) fields {
  uint32_t low : 3;
  int32_t middle : 11;
  uint32_t high : 10;
};

// The fields are one integer of 24 bits, and a store of 32 would change the next element.
OFFLOAD_KERNEL(bit_fields, (OFFLOAD_GLOBAL struct fields *, all)) {
  OFFLOAD_GLOBAL struct fields *own = &all[2 * offload_global_id(0)];
  own->middle = own->middle / 3 - own->low;
  own->high += 1000;
}

OFFLOAD_KERNEL(narrow_integers, (OFFLOAD_GLOBAL int32_t *, values)) {
  size_t i = offload_global_id(0);
  _BitInt(5) small = values[i];
  unsigned _BitInt(3) tiny = values[i];
  tiny += (unsigned _BitInt(3))6;
  values[i] = 100 * (small / (_BitInt(5))3) + 10 * (small < (_BitInt(5))-2) + tiny;
}

// The optimiser finds a multiplication of 128 bits in this.
OFFLOAD_KERNEL(multiply_high, (OFFLOAD_GLOBAL uint64_t *, values), (uint64_t, b)) {
  uint64_t a = values[offload_global_id(0)], low = 0xffffffff;
  uint64_t first = (a & low) * (b & low), second = (a >> 32) * (b & low) + (first >> 32);
  uint64_t third = (a & low) * (b >> 32) + (second & low);
  values[offload_global_id(0)] = (a >> 32) * (b >> 32) + (second >> 32) + (third >> 32);
}

OFFLOAD_GROUP_KERNEL(aligned, (OFFLOAD_GLOBAL uint32_t *, values)) {
  OFFLOAD_SHARED(uint32_t, tile[32] __attribute__((aligned(128))));
  uint32_t i = offload_local_id(0), copy;
  tile[i] = values[i];
  offload_barrier();
  memcpy(&copy, (uint32_t *)&tile[31 - i], sizeof copy);
  values[i] = copy;
}

// The last line is how code without the builtins finds a carry.
OFFLOAD_KERNEL(overflows, (OFFLOAD_GLOBAL const int64_t *, values), (OFFLOAD_GLOBAL int64_t *, out)) {
  int64_t a = values[offload_global_id(1)], b = values[offload_global_id(0)], wide;
  uint32_t narrow;
  out += 9 * (offload_global_id(1) * offload_global_size(0) + offload_global_id(0));
  out[0] = __builtin_add_overflow(a, b, &wide), out[1] = wide;
  out[2] = __builtin_sub_overflow(a, b, &wide), out[3] = wide;
  out[4] = __builtin_add_overflow((uint32_t)a, (uint32_t)b, &narrow), out[5] = narrow;
  out[6] = __builtin_sub_overflow((uint32_t)a, (uint32_t)b, &narrow), out[7] = narrow;
  out[8] = (uint64_t)a + (uint64_t)b < (uint64_t)a;
}

OFFLOAD_KERNEL(signed_products, (OFFLOAD_GLOBAL const int64_t *, values), (OFFLOAD_GLOBAL int64_t *, out)) {
  int64_t a = values[offload_global_id(1)], b = values[offload_global_id(0)], wide;
  int8_t narrow;
  out += 4 * (offload_global_id(1) * offload_global_size(0) + offload_global_id(0));
  out[0] = __builtin_mul_overflow(a, b, &wide), out[1] = wide;
  out[2] = __builtin_mul_overflow((int8_t)a, (int8_t)b, &narrow), out[3] = narrow;
}

typedef float float4 __attribute__((ext_vector_type(4)));
typedef int32_t int4 __attribute__((ext_vector_type(4)));

// The optimiser makes a signed conversion of booleans of the first line, and four bits of the last.
OFFLOAD_KERNEL(comparisons, (OFFLOAD_GLOBAL float4 *, values), (OFFLOAD_GLOBAL uint32_t *, any)) {
  int4 is_small = values[offload_global_id(0)] < 2;
  values[offload_global_id(0)] = __builtin_convertvector(is_small, float4);
  any[offload_global_id(0)] = (__builtin_reduce_or(is_small) != 0) - 2 * __builtin_reduce_xor(is_small);
}

__attribute__((optnone, noinline)) static uint32_t unoptimised(uint64_t wide) {
  uint32_t id = offload_local_id(0), zero;
  __builtin_add_overflow(0u, 0u, &zero);
  return (uint32_t)(uint16_t)wide + id + zero;
}

OFFLOAD_KERNEL(casts_and_constants, (OFFLOAD_GLOBAL uint64_t *, values)) {
  values[offload_global_id(0)] = unoptimised(values[offload_global_id(0)]);
}

// The target of the copy is aligned more widely than its source. The zeros are copied from a constant.
OFFLOAD_KERNEL(copy_and_clear, (OFFLOAD_GLOBAL const char *, from), (OFFLOAD_GLOBAL uint64_t *, to)) {
  memcpy(__builtin_assume_aligned((char *)to, 8), (char *)from + 1, 24);
  memset((char *)(to + 3), 7, 3);
  memset(__builtin_assume_aligned((char *)(to + 4), 8), 0, 24);
}

// From SPIR-V, this is for AMD's compiler, which before LLVM 20 took the operands for small numbers.
OFFLOAD_KERNEL(divide_extended, (OFFLOAD_GLOBAL const int8_t *, in), (OFFLOAD_GLOBAL uint64_t *, out)) {
  out[0] = (uint64_t)in[0] % 6;
  out[1] = (uint32_t)in[0] / (uint32_t)in[1];
  out[2] = (uint64_t)(in[0] * 1000000) / (uint64_t)in[1];
}

struct counts {
  uint32_t first, others[15];
};

// The variable must keep its size, though an atomic operation on a word is all that names its start.
OFFLOAD_GROUP_KERNEL(count_in_struct, (OFFLOAD_GLOBAL struct counts *, out)) {
  OFFLOAD_SHARED(struct counts, counts);
  if (offload_local_id(0) == 0)
    counts = *out;
  offload_barrier();
  offload_atomic_add(&counts.first, 1);
  offload_barrier();
  if (offload_local_id(0) == 0)
    out[1] = counts;
}
