#include <offload.h>

/* One step of a box of nx * ny * nz cells, of which the first is at index `first`. The factors are
   powers of two, so a fused multiply-add gives the same bits as a product and a sum. */
OFFLOAD_KERNEL(diffuse, (OFFLOAD_GLOBAL const double *, now), (OFFLOAD_GLOBAL double *, next),
               (uint64_t, first), (uint64_t, row), (uint64_t, plane), (uint32_t, nx),
               (uint32_t, ny), (uint32_t, nz)) {
  size_t x = offload_global_id(0), y = offload_global_id(1), z = offload_global_id(2);
  if (x < nx && y < ny && z < nz) {
    size_t i = first + x + y * row + z * plane;
    double around = now[i - 1] + now[i + 1] + now[i - row] + now[i + row] + now[i - plane] +
                    now[i + plane];
    next[i] = 0.25 * now[i] + 0.125 * around;
  }
}
