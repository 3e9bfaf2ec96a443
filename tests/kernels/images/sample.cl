typedef struct { char tag; int count; short last; } Record;

global int counter = 42;
global int zeros[16];
constant short table[4] = {1, -2, 3, 4};

kernel void mixed(uchar flag, ulong count, float4 quad, global float *out) {
  *out = flag + count + quad.w + counter++ + zeros[flag]++ + table[flag];
}

kernel __attribute__((reqd_work_group_size(64, 2, 1))) void tile(global float *data, int index) {
  local volatile float staged[256];
  staged[index] = *data;
  *data = staged[255 - index];
}

kernel void by_value(char first, Record record, local volatile int *scratch, global int *out) {
  scratch[first] = record.count;
  *out = scratch[0];
}
