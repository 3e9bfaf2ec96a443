/* A shared library with device code, against which the program `registration` is linked. */

int linked_total = 100;
#pragma omp declare target enter(linked_total)

int add_in_linked_library(int added) {
  int total;
#pragma omp target map(from : total)
  total = linked_total += added;
  return total;
}
