// Above 4 KiB of parameters, cubins describe them with another record.
struct Large { char bytes[20000]; };

extern "C" __attribute__((global)) void large(int index, Large large, char *out) {
  *out = large.bytes[index];
}
