// Times the steps of a row in rounds:
//
//   Timer timer = {.steps_per_round = 100};
//   while (has_step(&timer))
//     work();
//   return median_step(&timer);
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

// One more round comes before these, to warm up.
enum { ROUNDS = 7 };

typedef struct {
  long steps_per_round;
  // The number of steps that have begun.
  long steps;
  // When each round began, and when the last one ended.
  double times[ROUNDS + 2];
} Timer;

static double microseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e6 * time.tv_sec + 1e-3 * time.tv_nsec;
}

static bool has_step(Timer *timer) {
  if (timer->steps % timer->steps_per_round == 0) {
    long round = timer->steps / timer->steps_per_round;
    timer->times[round] = microseconds();
    if (round > ROUNDS)
      return false;
  }
  timer->steps++;
  return true;
}

static int compare_doubles(const void *first, const void *second) {
  double difference = *(const double *)first - *(const double *)second;
  return (difference > 0) - (difference < 0);
}

// The microseconds of one step in the median round.
static double median_step(const Timer *timer) {
  double rounds[ROUNDS];
  for (int i = 0; i < ROUNDS; i++)
    rounds[i] = timer->times[i + 2] - timer->times[i + 1];
  qsort(rounds, ROUNDS, sizeof(double), compare_doubles);
  return rounds[ROUNDS / 2] / timer->steps_per_round;
}
