// Linked with AMD's device library, whose printf and malloc call the host.
#define DEVICE extern "C" __attribute__((device))

DEVICE int printf(const char *, ...);
DEVICE unsigned long __ockl_dm_alloc(unsigned long bytes);
DEVICE void __ockl_dm_dealloc(unsigned long address);

extern "C" __attribute__((global)) void greet(int value) {
  volatile int *cell = (int *)__ockl_dm_alloc(sizeof value);
  *cell = 2 * value;
  printf("twice %d is %d\n", value, *cell);
  __ockl_dm_dealloc((unsigned long)cell);
}
