// Kernels whose arguments take more than 256 bytes, and more than 4 KiB.
#include <offload.h>

#define LAST_WORD(name, count)                                                          \
  typedef struct { uint32_t words[count]; } name##_table;                               \
  OFFLOAD_KERNEL(name, (uint8_t, plus), (name##_table, table), (uint32_t *, out)) {     \
    *out = table.words[count - 1] + plus;                                               \
  }

LAST_WORD(last_of_100, 100)
LAST_WORD(last_of_2000, 2000)
