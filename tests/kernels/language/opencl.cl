// The parts of OpenCL C for which clang's SPIR-V back end needs help, and a kernel that calls a kernel.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

kernel void convert(global const int4 *in, global long4 *out) {
  const int4 value = *in;
  out[0] = convert_long4(convert_char4_sat(value));
  out[1] = convert_long4(convert_uchar4_sat_rte(value));
  out[2] = convert_long4(convert_short4_sat(as_uint4(value)));
  out[3] = convert_long4(convert_uint4_sat(value));
  out[4] = convert_long4(convert_uint4_rtz(value));
  out[5] = convert_long4(convert_double4(as_uint4(value)));
  out[6] = (long4)(any(value), all(value), any(value.zw), all(value.x));
  out[7] = convert_long4(ldexp(convert_float4(value), value.z));
}

constant float table[8] = {1, 2, 3, 4, 5, 6, 7, 8};

kernel __attribute__((reqd_work_group_size(2, 1, 1))) void vectors(global const half *in, global float *out) {
  local float tile[8];
  const size_t item = get_local_id(0);
  vstore4(vload4(item, table) + (float4)(vloada_half3(item, in), 0), 1 - item, tile);
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t copies[2] = {async_work_group_copy(out, tile, 4, 0), async_work_group_copy(out + 8, tile, 8, 0)};
  wait_group_events(2, copies);
}

kernel void count(volatile global int *words, volatile global long *wide) {
  const int id = get_global_id(0);
  atomic_inc(&words[0]);
  atomic_dec(&words[1]);
  atomic_min(&words[2], 5 - id);
  atomic_max((volatile global uint *)&words[3], (uint)(5 - id));
  atomic_add(&words[4], atomic_xchg(&words[5], 1));
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  atom_add(wide, (long)id << 32);
}

// The atomics of OpenCL C 2.0 make the whole file be read as 3.0.
kernel void count_more(global atomic_int *words, global long *wide) {
  count((global int *)words, wide);
  atomic_fetch_min_explicit(&words[6], -(int)get_global_id(0), memory_order_relaxed, memory_scope_device);
  int seen = atomic_load(&words[7]);
  while (!atomic_compare_exchange_weak(&words[7], &seen, seen + 3)) {
  }
}
