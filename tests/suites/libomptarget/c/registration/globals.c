/* Variables and functions in `declare target`: OpenMP 5.2, section 7.8. */
#include "check.h"

enum { N = 4 };

int initialised[N] = {10, 11, 12, 13}, zeroed, linked[N], *global_pointer;
int seven = 7;
#pragma omp declare target enter(initialised, zeroed, global_pointer, seven) link(linked)

static int add_to_globals(int number) {
  int sum;
#pragma omp target device(number) map(from : sum)
  sum = ++initialised[1] + ++zeroed + ++seven;
  return sum;
}

CASE(each_device_starts_with_the_initial_values) {
  initialised[1] = zeroed = seven = 1000;
  for (int number = 0; number < omp_get_num_devices(); number++) {
    CHECK_EQUAL(add_to_globals(number), 21);
    CHECK_EQUAL(add_to_globals(number), 24);
  }
  CHECK(initialised[1] == 1000 && zeroed == 1000 && seven == 1000);
}

CASE(a_global_is_present_before_any_region) {
  CHECK(is_present(&initialised[N - 1]) && is_present(&seven));
  CHECK_EQUAL(device_int(&initialised[2]), 12);
  zeroed = 100;
#pragma omp target update to(zeroed)
  CHECK_EQUAL(add_to_globals(0), 121);
#pragma omp target update from(initialised[1 : 1], seven)
  CHECK(initialised[1] == 12 && seven == 8);
}

CASE(a_global_stays_mapped_and_is_copied_only_with_always) {
  zeroed = 5;
#pragma omp target data map(tofrom : zeroed)
  CHECK_EQUAL(device_int(&zeroed), 0);
#pragma omp target exit data map(delete : zeroed)
#pragma omp target exit data map(from : zeroed)
  CHECK(is_present(&zeroed) && zeroed == 5);
#pragma omp target map(always, tofrom : zeroed)
  zeroed++;
  CHECK_EQUAL(zeroed, 6);
}

static void add_through_pointer(int added) {
  for (int i = 0; i < N; i++)
    global_pointer[i] += added;
}

CASE(a_global_pointer_is_attached) {
  for (int round = 1; round <= 2; round++) {
    int *data = global_pointer = new_ramp(N, 0);
#pragma omp target data map(tofrom : global_pointer[0 : N])
#pragma omp target
    add_through_pointer(round);
    CHECK_EQUAL(global_pointer, data);
    CHECK_RAMP(data, N, round);
  }
}

static void add_to_linked(int added) {
  for (int i = 0; i < N; i++)
    linked[i] += added;
}

CASE(a_link_variable_exists_only_while_it_is_mapped) {
  fill_ramp(linked, N, 0);
  for (int round = 1; round <= 2; round++) {
    CHECK(!is_present(linked));
#pragma omp target data map(tofrom : linked)
    {
#pragma omp target
      add_to_linked(10);
      CHECK_RAMP(linked, N, 10 * round - 10);
    }
    CHECK_RAMP(linked, N, 10 * round);
  }
#pragma omp target map(tofrom : linked)
  add_to_linked(10);
  CHECK_RAMP(linked, N, 30);
}

/* The results show whether the device's function has read the device's variable. */
int add_seven(int value) { return value + seven; }
int multiply_by_seven(int value) { return value * seven; }
#pragma omp declare target enter(add_seven, multiply_by_seven) indirect

typedef int (*Function)(int);

CASE(a_region_calls_an_indirect_function_through_a_host_pointer) {
  Function functions[] = {add_seven, multiply_by_seven};
  int results[2];
  seven = 1000;
  for (int i = 0; i < 2; i++) {
    Function function = functions[i];
#pragma omp target map(from : results[i : 1])
    results[i] = function(3);
  }
  CHECK(results[0] == 10 && results[1] == 21);
}

#if DEVICE != CPU
/* A GPU's runtime has this function, which searches the table that the library has given it. */
void *__llvm_omp_indirect_call_lookup(void *host);
#pragma omp declare target enter(__llvm_omp_indirect_call_lookup) device_type(nohost)

CASE(a_gpu_finds_indirect_functions_in_its_table) {
  Function functions[] = {add_seven, multiply_by_seven};
  int results[2] = {0};
#pragma omp target map(to : functions) map(from : results)
  for (int i = 0; i < 2; i++) {
    Function function = functions[i];
#if defined(__AMDGPU__) || defined(__NVPTX__)
    function = __llvm_omp_indirect_call_lookup(function);
#endif
    results[i] = function(3);
  }
  CHECK(results[0] == 10 && results[1] == 21);
}
#endif
