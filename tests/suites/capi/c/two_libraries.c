/* Links two builds of library.c. Without an argument it only loads them. */
#include <assert.h>
#include <stdbool.h>

bool one_start(void), one_stop(void), one_finds_its_kernel(void);
bool two_start(void), two_stop(void), two_finds_its_kernel(void);

int main(int count, char **arguments) {
  if (count == 1) return 0;
  assert(one_start() && two_start());
  assert(one_finds_its_kernel() && two_finds_its_kernel());
  assert(one_stop() && two_finds_its_kernel());
  assert(two_stop() && !two_finds_its_kernel());
}
