// Kernels with barriers, which PoCL and our own compiler both build from this text.

// Groups of 256.
kernel void reduce(global const float *in, global float *sums) {
  local float partial[256];
  uint item = get_local_id(0);
  partial[item] = in[get_global_id(0)];
  for (uint step = 128; step; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < step)
      partial[item] += partial[item + step];
  }
  if (!item)
    sums[get_group_id(0)] = partial[0];
}

// Groups of 16 by 16, with one item for each element of the product. `in` has two square matrices.
kernel void matmul(global const float *in, global float *product) {
  local float left[16][16], right[16][16];
  uint n = get_global_size(0), column = get_global_id(0), row = get_global_id(1);
  uint x = get_local_id(0), y = get_local_id(1);
  global const float *a = in, *b = in + n * n;
  float sum = 0;
  for (uint tile = 0; tile < n; tile += 16) {
    left[y][x] = a[row * n + tile + x];
    right[y][x] = b[(tile + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = 0; k < 16; k++)
      sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  product[row * n + column] = sum;
}
