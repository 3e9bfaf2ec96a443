// A program that prints adds work to each launch and wait, so this kernel has images of its own.

#include <offload.h>
#include <stdio.h>

OFFLOAD_KERNEL(print, (float, ratio)) {
  printf("item %u of %s has %.2f\n", (uint32_t)offload_global_id(0), "selftest", ratio);
}
