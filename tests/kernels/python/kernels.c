// The kernels of the Python package's tests.
#include "basic.c"

OFFLOAD_VARIABLE uint32_t counter = 41;
OFFLOAD_VARIABLE float table[4] = {1, 2, 3, 4};

OFFLOAD_KERNEL(empty) {}

OFFLOAD_KERNEL(count, (uint32_t, step)) { counter += step; }

OFFLOAD_KERNEL(look_up, (OFFLOAD_GLOBAL float *, out)) {
  out[offload_global_id(0)] = table[offload_global_id(0)];
}

// The first item writes the number of groups along each axis, and then their size.
OFFLOAD_KERNEL(grid, (output, out)) {
  if (offload_global_id(0) || offload_global_id(1) || offload_global_id(2))
    return;
  out[0] = offload_group_count(0), out[1] = offload_group_count(1), out[2] = offload_group_count(2);
  out[3] = offload_group_size(0), out[4] = offload_group_size(1), out[5] = offload_group_size(2);
}

// Reverses each group's words through dynamic shared memory.
OFFLOAD_GROUP_KERNEL(reverse, (output, words)) {
  OFFLOAD_LOCAL uint32_t *tile = offload_dynamic_shared(uint32_t);
  tile[offload_local_id(0)] = words[offload_global_id(0)];
  offload_barrier();
  words[offload_global_id(0)] = tile[offload_group_size(0) - 1 - offload_local_id(0)];
}

// Each item takes the word of the next one, which may belong to another group.
OFFLOAD_GROUP_KERNEL(rotate, (output, words)) {
  size_t i = offload_global_id(0);
  uint32_t next = words[(i + 1) % offload_global_size(0)];
  offload_grid_barrier();
  words[i] = next;
}

#define STORE(name, type)                                                                          \
  OFFLOAD_KERNEL(store_##name, (OFFLOAD_GLOBAL type *, out), (type, value)) { *out = value; }

STORE(bool, bool)
STORE(int8, int8_t)
STORE(uint8, uint8_t)
STORE(int16, int16_t)
STORE(uint16, uint16_t)
STORE(int32, int32_t)
STORE(uint32, uint32_t)
STORE(int64, int64_t)
STORE(uint64, uint64_t)
STORE(float16, _Float16)
STORE(bfloat16, __bf16)
STORE(float32, float)
STORE(float64, double)

typedef struct {
  float x, y, z;
} point;

typedef struct {
  uint8_t tag;
  int32_t range[2];
  point place;
  uint64_t id;
} record;

STORE(point, point)
STORE(record, record)

OFFLOAD_KERNEL(first_byte, (output, out), (OFFLOAD_GLOBAL const void *, anything)) {
  *out = anything ? *(OFFLOAD_GLOBAL const uint8_t *)anything : 1000;
}

OFFLOAD_KERNEL(first_char, (output, out), (OFFLOAD_GLOBAL const char *, text)) { *out = *text; }

// Parameters of mixed sizes need padding between them.
OFFLOAD_KERNEL(mixed, (int8_t, a), (int64_t, b), (int16_t, c), (OFFLOAD_GLOBAL int64_t *, out),
               (uint8_t, d), (int32_t, e)) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e;
}
