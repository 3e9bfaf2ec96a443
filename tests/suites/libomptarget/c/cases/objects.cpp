// C++ objects, references and lambdas: OpenMP 5.2, sections 5.8.3 and 13.8.
#include "check.h"

enum { N = 8 };

template <typename Body> static void for_each_on_device(int count, Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++)
    body(i);
}

CASE(a_lambda_reaches_mapped_data_through_its_captures) {
  int *data = new_ramp(N, 0), added = 5;
#pragma omp target data map(tofrom : data[0 : N])
  {
    for_each_on_device(N, [=](int i) { data[i] += added; });
    CHECK_RAMP(data, N, 0);
  }
  CHECK_RAMP(data, N, 5);
}

CASE(a_lambda_reaches_what_it_captured_by_reference) {
  int array[N], added = 5;
  fill_ramp(array, N, 0);
  auto add = [&](int i) { array[i] += added; };
#pragma omp target map(tofrom : array) map(to : added)
  for (int i = 0; i < N; i++)
    add(i);
  CHECK_RAMP(array, N, 5);
  // The host's closure still refers to the host's variables.
  add(0);
  CHECK_EQUAL(array[0], 10);
}

struct Scaler {
  int added;
  int *data;

  void add() {
#pragma omp target map(tofrom : data[0 : N]) map(to : added)
    for (int i = 0; i < N; i++)
      data[i] += added;
  }

  void add_through_lambda() {
#pragma omp target data map(to : this[0 : 1]) map(tofrom : data[0 : N])
    for_each_on_device(N, [this](int i) { data[i] += added; });
  }
};

CASE(a_method_maps_its_members) {
  int *data = new_ramp(N, 0);
  Scaler scaler = {3, data};
  scaler.add();
  CHECK_RAMP(data, N, 3);
  CHECK(scaler.data == data && !is_present(&scaler) && !is_present(data));
}

CASE(a_lambda_reaches_its_object) {
  int *data = new_ramp(N, 0);
  Scaler scaler = {3, data};
  scaler.add_through_lambda();
  CHECK_RAMP(data, N, 3);
  CHECK(scaler.data == data && !is_present(&scaler) && !is_present(data));
}

CASE(references_map_what_they_refer_to) {
  int scalar = 1, *data = new_ramp(N, 0);
  int &to_scalar = scalar, *&to_data = data;
#pragma omp target map(tofrom : to_scalar, to_data[0 : N])
  for (int i = 0; i < N; i++)
    to_scalar += to_data[i]++;
  CHECK_EQUAL(scalar, 29);
  CHECK_RAMP(data, N, 1);
}
