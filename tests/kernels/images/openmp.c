// A bare kernel needs no device runtime.
int on_device(void) {
  int value = 0;
#pragma omp target teams ompx_bare num_teams(1) thread_limit(1) map(value)
  value = 1;
  return value;
}
