// A shared library with device code, which the program `registration` opens and closes.
#include <stdlib.h>
#include <unistd.h>

#pragma omp begin declare target
struct Total {
  int value;
  // The destructor leaves the value here.
  volatile int *witness;

  Total();
  ~Total() {
    if (witness)
      *witness = value;
  }
};
// The compiler cannot work out what the constructor reads from here.
volatile int first_total = 200;
Total::Total() : value(first_total), witness(nullptr) {}
Total plugin_total;
// Clang 19's code for NVIDIA GPUs runs no destructor if an image has just one.
Total second_total;
#pragma omp end declare target

extern "C" int add_in_plugin(int added, int *witness) {
  int total;
#pragma omp target map(from : total) is_device_ptr(witness)
  {
    total = plugin_total.value += added;
    plugin_total.witness = witness;
  }
  return total;
}

// The pause lets another thread begin to load this library's image, for which it needs the loader's lock that we hold.
__attribute__((constructor)) static void add_while_being_opened() {
  if (getenv("PLUGIN_ADDS_AT_ONCE")) {
    usleep(20000);
    add_in_plugin(7, nullptr);
  }
}
