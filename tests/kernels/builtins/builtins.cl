// Built-in functions through which items work together or reach memory. The language suite runs these from SPIR-V.

// OpenCL C has no names for these instructions.
#define SPIRV __attribute__((overloadable, convergent))
SPIRV uchar __spirv_AtomicIAdd(global uchar *, int scope, int semantics, uchar);
SPIRV short __spirv_AtomicSMin(global short *, int scope, int semantics, short);
SPIRV short __spirv_AtomicSMax(global short *, int scope, int semantics, short);
SPIRV float __spirv_AtomicFAddEXT(global float *, int scope, int semantics, float);
SPIRV float __spirv_AtomicFMinEXT(global float *, int scope, int semantics, float);
SPIRV float __spirv_AtomicFMaxEXT(global float *, int scope, int semantics, float);
SPIRV int sub_group_clustered_reduce_mul(int, uint);

kernel void atomics(global const long *values, global int *words, global float *floats,
                    global uchar *bytes, global short *shorts, global int *tickets) {
  size_t i = get_global_id(0);
  int x = values[i];
  tickets[i] = atomic_inc(&words[0]);
  atomic_dec(&words[1]);
  atomic_sub(&words[2], x);
  atomic_min(&words[3], x);
  atomic_max((global uint *)&words[4], (uint)x);
  atomic_fetch_xor((global atomic_int *)&words[5], x);
  for (int expected = 0, found; (found = atomic_cmpxchg(&words[6], expected, expected + x)) != expected;)
    expected = found;
  atomic_xchg(&words[7], 1);
  __spirv_AtomicFAddEXT(&floats[0], 1, 0, x);
  __spirv_AtomicFMinEXT(&floats[1], 1, 0, x);
  __spirv_AtomicFMaxEXT(&floats[2], 1, 0, x);
  __spirv_AtomicIAdd(&bytes[i % 4], 1, 0, (uchar)x);
  __spirv_AtomicSMin(&shorts[0], 1, 0, (short)x);
  __spirv_AtomicSMax(&shorts[1], 1, 0, (short)x);
}

kernel void whole_subgroup(global const long *values, global long *results) {
  long x = values[get_local_id(0)];
  global long *row = results + 13 * get_local_id(0);
  uint lane = get_sub_group_local_id();
  *row++ = get_max_sub_group_size();
  *row++ = sub_group_reduce_add(x);
  *row++ = sub_group_scan_inclusive_min((float)x);
  *row++ = sub_group_scan_exclusive_add((int)x);
  *row++ = sub_group_broadcast((double)x, 3);
  *row++ = sub_group_shuffle_xor((char)x, 1);
  *row++ = sub_group_shuffle_up(x, min(lane, 2u));
  *row++ = sub_group_shuffle_down(x, lane + 1 < get_sub_group_size());
  *row++ = sub_group_any(x == 50) != 0;
  *row++ = sub_group_all(x != -50) != 0;
  uint4 negative = sub_group_ballot(x < 0);
  *row++ = sub_group_ballot_bit_count(negative);
  *row++ = sub_group_ballot_exclusive_scan(negative);
  *row++ = sub_group_ballot_find_msb(negative);
}

kernel void some_lanes(global const long *values, global long *results) {
  long x = values[get_local_id(0)];
  global long *row = results + 9 * get_local_id(0);
  *row++ = get_max_sub_group_size();
  if (x % 2 != 0) {
    *row++ = sub_group_non_uniform_reduce_add((double)x);
    *row++ = sub_group_non_uniform_scan_inclusive_xor(x);
    *row++ = sub_group_non_uniform_scan_exclusive_max((int)x);
    *row++ = sub_group_clustered_reduce_mul((int)x, 4u);
    *row++ = sub_group_broadcast_first(x);
    *row++ = sub_group_elect() != 0;
    *row++ = sub_group_non_uniform_all_equal((int)get_sub_group_id()) != 0;
    *row++ = sub_group_non_uniform_all_equal((float)x) != 0;
  }
}

static void combine_group(global const long *values, global long *results) {
  size_t i = get_local_id(1) * get_local_size(0) + get_local_id(0);
  long x = values[i];
  global long *row = results + 6 * i;
  *row++ = work_group_reduce_add(x);
  *row++ = work_group_scan_inclusive_min((float)x);
  *row++ = work_group_scan_exclusive_add((int)x);
  *row++ = work_group_broadcast(x, 4, 2);
  *row++ = work_group_any(i == 70) != 0;
  *row++ = work_group_all(i != 70) != 0;
}

kernel void collectives(global const long *values, global long *results) {
  combine_group(values, results);
}

__attribute__((intel_reqd_sub_group_size(2)))
kernel void collectives_in_pairs(global const long *values, global long *results) {
  combine_group(values, results);
}

kernel void copies(global const int2 *from, global int2 *to) {
  local int2 packed[20];
  event_t event = async_work_group_strided_copy(packed, from, 20, 3, 0);
  wait_group_events(1, &event);
  packed[19 - get_local_id(0)].y = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  event = async_work_group_strided_copy(to, packed, 20, 2, 0);
  wait_group_events(1, &event);
}

kernel void stores(global const float *numbers, global half *halves, global float2 *results) {
  float3 x = vload3(1, numbers);
  vstore_half3_rtp(x, 1, halves);
  vstorea_half3_rtz(x, 2, halves);
  results[0] = vloada_half3(2, halves).yz;
  results[1] = fract(x.yz, &results[2]);
  results[3] = modf(x.yz, &results[4]);
  int2 whole;
  results[5] = frexp(x.yz, &whole);
  results[6] = convert_float2(whole);
  results[7] = remquo(x.yz, (float2)(3), &whole);
  results[8] = convert_float2(whole);
  lgamma_r(x.yz, &whole);
  results[9] = convert_float2(whole);
  sincos(x.yz * 0, &results[10]);
}

kernel void print(int n, global int *result) {
  *result = printf("%d %s 100%%\n", n, "text");
  *result |= printf("[%5.2v2hlf] %v3hhx %v2ld\n", (float2)(n / 2.0f, 2), (uchar3)(n, 1, 2), (long2)(n, 1L << 33));
}

// Each vector is aligned to its size, so padding stands before it.
kernel void wide(global long8 *sums, int8 ints, char factor, long8 longs) {
  *sums = convert_long8(ints) * factor + longs;
}
