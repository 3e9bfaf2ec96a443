/* Private copies and values passed to a region: OpenMP 5.2, sections 5.4 and 13.8. */
#include "check.h"

CASE(scalars_of_every_size_arrive_by_value) {
  signed char tiny = -3;
  unsigned short small = 65000;
  int word = -70000;
  long wide = -(1L << 40);
  float single = 1.5f;
  double real = -2.25;
  bool truth = true;
  long seen[7];
#pragma omp target map(from : seen)
  {
    seen[0] = tiny, seen[1] = small, seen[2] = word, seen[3] = wide;
    seen[4] = single * 4, seen[5] = real * 4, seen[6] = truth;
    word = 0;
  }
  long expected[] = {-3, 65000, -70000, -(1L << 40), 6, -9, 1};
  for (int i = 0; i < 7; i++)
    CHECK_EQUAL(seen[i], expected[i]);
  CHECK_EQUAL(word, -70000);
}

#define EIGHT(DO, row) DO(row##0) DO(row##1) DO(row##2) DO(row##3) DO(row##4) DO(row##5) DO(row##6) DO(row##7)
#define FORTY(DO) EIGHT(DO, 0) EIGHT(DO, 01) EIGHT(DO, 02) EIGHT(DO, 03) EIGHT(DO, 04)
#define DECLARE(octal) int value##octal = 100 + octal;
#define STORE(octal) seen[octal] = value##octal;

CASE(forty_parameters_keep_their_order) {
  int seen[40];
  FORTY(DECLARE)
#pragma omp target map(from : seen)
  {
    FORTY(STORE)
  }
  CHECK_RAMP(seen, 40, 100);
}

CASE(firstprivate_arrays_are_copies) {
  int small[3], large[5000], seen[4];
  char odd[5] = "abcd";
  struct {
    double real;
    int word;
  } pair = {0.5, 9};
  fill_ramp(small, 3, 10), fill_ramp(large, 5000, 100);
  for (int last = 4998; last < 5000; last++) {
#pragma omp target firstprivate(small, odd, large, pair) map(from : seen)
    {
      seen[0] = small[2]++, seen[1] = odd[3]++, seen[2] = large[last];
      seen[3] = pair.word++ + pair.real * 2;
    }
    CHECK(seen[0] == 12 && seen[1] == 'd' && seen[2] == 100 + last && seen[3] == 10);
  }
  CHECK_RAMP(small, 3, 10);
  CHECK(!is_present(small) && !is_present(large));
}

CASE(private_copies_leave_a_mapping_alone) {
  int first[4], fresh[4], seen;
  fill_ramp(first, 4, 0), fill_ramp(fresh, 4, 0);
#pragma omp target data map(tofrom : first, fresh)
  {
    first[1] = 50;
#pragma omp target firstprivate(first) private(fresh) map(from : seen)
    {
      fresh[1] = first[1]++;
      seen = fresh[1];
    }
    CHECK_EQUAL(seen, 50);
  }
  CHECK_RAMP(first, 4, 0);
  CHECK_RAMP(fresh, 4, 0);
}

CASE(defaultmap_maps_scalars) {
  int scalar = 4;
#pragma omp target defaultmap(tofrom : scalar)
  scalar *= 3;
  CHECK_EQUAL(scalar, 12);
}
