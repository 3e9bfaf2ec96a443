// A kernel with three pointers to dynamic shared memory, among parameters that the caller supplies.

// Each item fills its share of every block with other numbers, and then reads its neighbour's.
kernel void blocks(local uint *a, global uint *out, local uint *b, uchar each, local uint *c) {
  const uint item = get_local_id(0), items = get_local_size(0);
  for (uint i = item * each; i < (item + 1) * each; i++)
    a[i] = i, b[i] = 1000 * i, c[i] = 1000000 * i;
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint last = ((item + 1) % items + 1) * each - 1;
  out[get_global_id(0)] = a[last] + b[last] + c[last];
}
