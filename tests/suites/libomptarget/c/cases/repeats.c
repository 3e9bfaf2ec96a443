/* Short regions that run again and again with new values. The library takes shorter paths for such a region once it
   has seen it finish quickly, so one run would not reach them. */
#include "check.h"

enum { ROUNDS = DEVICE == AMD ? 10 : 300, N = 4 };

CASE(a_few_values_go_one_way_each) {
  for (int round = 0; round < ROUNDS; round++) {
    int input[N], sum = -1;
    fill_ramp(input, N, round);
#pragma omp target map(to : input) map(from : sum)
    {
      sum = 0;
      for (int i = 0; i < N; i++)
        sum += input[i], input[i] = 0;
    }
    CHECK_EQUAL(sum, N * round + 6);
    CHECK_RAMP(input, N, round);
  }
}

CASE(the_threads_of_a_team_update_a_result_atomically) {
  for (int round = 0; round < ROUNDS; round++) {
    int sum = -1;
#pragma omp target parallel num_threads(2) map(from : sum)
    {
#pragma omp single
      sum = round;
#pragma omp for
      for (int i = 0; i < 10; i++) {
#pragma omp atomic
        sum += i;
      }
    }
    CHECK_EQUAL(sum, round + 45);
  }
}

CASE(results_come_back_around_an_attached_pointer) {
  int *data = new_ramp(N, 0);
  struct {
    int before, *data, after;
  } holder = {0, data, 0};
  for (int round = 1; round <= ROUNDS; round++) {
#pragma omp target map(tofrom : holder, holder.data[0 : N])
    {
      holder.before++, holder.after--;
      for (int i = 0; i < N; i++)
        holder.data[i]++;
    }
    CHECK(holder.before == round && holder.data == data && holder.after == -round);
    CHECK_RAMP(data, N, round);
  }
}

static void increment_both(int *first, int *second) {
#pragma omp target map(tofrom : first[0 : 1], second[0 : 1])
  ++*first, ++*second;
}

CASE(a_result_stays_on_the_device_in_the_rounds_when_it_is_present) {
  int always_new = 0, sometimes_present = 0;
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp target data map(tofrom : sometimes_present) if (round % 3 == 0)
    {
      increment_both(&always_new, &sometimes_present);
      CHECK_EQUAL(sometimes_present, round + (round % 3 != 0));
    }
    CHECK(always_new == round + 1 && sometimes_present == round + 1);
  }
}
