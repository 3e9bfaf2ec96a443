#include <offload.h>

#define TILE 16

// c = a * b, where `a` is rows x inner and `b` is inner x columns, all stored by rows.
// A group of TILE x TILE items computes one tile of `c`, from tiles that it stages in shared memory.
OFFLOAD_GROUP_KERNEL(matmul, (OFFLOAD_GLOBAL const float *, a), (OFFLOAD_GLOBAL const float *, b),
                     (OFFLOAD_GLOBAL float *, c), (uint32_t, rows), (uint32_t, inner),
                     (uint32_t, columns)) {
  OFFLOAD_SHARED(float, a_tile[TILE][TILE]);
  OFFLOAD_SHARED(float, b_tile[TILE][TILE]);
  uint32_t x = offload_local_id(0), y = offload_local_id(1);
  size_t column = offload_global_id(0), row = offload_global_id(1);

  float sum = 0;
  for (size_t start = 0; start < inner; start += TILE) {
    // Items beyond an edge stage zeros, since every item must reach the barriers.
    a_tile[y][x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
    b_tile[y][x] = start + y < inner && column < columns ? b[(start + y) * columns + column] : 0;
    offload_barrier();
    for (uint32_t k = 0; k < TILE; k++)
      sum += a_tile[y][k] * b_tile[k][x];
    offload_barrier();
  }
  if (row < rows && column < columns)
    c[row * columns + column] = sum;
}
