// BabelStream's five kernels. cuda/babelstream.cu compiles this same file with nvcc.
#include <offload.h>

#define DOT_GROUP 256

typedef OFFLOAD_GLOBAL const double *__restrict input;
typedef OFFLOAD_GLOBAL double *__restrict output;

OFFLOAD_KERNEL(stream_copy, (input, a), (output, c), (uint32_t, n)) {
  size_t i = offload_global_id(0);
  if (i < n)
    c[i] = a[i];
}

OFFLOAD_KERNEL(stream_mul, (output, b), (input, c), (double, scalar), (uint32_t, n)) {
  size_t i = offload_global_id(0);
  if (i < n)
    b[i] = scalar * c[i];
}

OFFLOAD_KERNEL(stream_add, (input, a), (input, b), (output, c), (uint32_t, n)) {
  size_t i = offload_global_id(0);
  if (i < n)
    c[i] = a[i] + b[i];
}

OFFLOAD_KERNEL(stream_triad, (output, a), (input, b), (input, c), (double, scalar), (uint32_t, n)) {
  size_t i = offload_global_id(0);
  if (i < n)
    a[i] = b[i] + scalar * c[i];
}

// Each group of DOT_GROUP items writes its part of the sum, and the host adds those up.
OFFLOAD_GROUP_KERNEL(stream_dot, (input, a), (input, b), (output, sums), (uint32_t, n)) {
  OFFLOAD_SHARED(double, parts[DOT_GROUP]);
  uint32_t item = offload_local_id(0);
  double sum = 0;
  for (size_t i = offload_global_id(0); i < n; i += offload_global_size(0))
    sum += a[i] * b[i];
  parts[item] = sum;
  for (uint32_t half = DOT_GROUP / 2; half > 0; half /= 2) {
    offload_barrier();
    if (item < half)
      parts[item] += parts[item + half];
  }
  if (item == 0)
    sums[offload_group_id(0)] = parts[0];
}
