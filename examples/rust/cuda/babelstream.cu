// src/bin/babelstream.rs in CUDA C++, with the same kernels, grids, flags and clocks.
//
//   nvcc -O3 -arch=native -I cuda cuda/babelstream.cu -o babelstream-cuda
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#include "../kernels/babelstream.c"

static const uint32_t GROUP = DOT_GROUP, DOT_GROUPS_PER_UNIT = 8;
static const double START[3] = {0.1, 0.2, 0.0}, SCALAR = 0.4;

static void require(bool holds, const char *complaint) {
  if (!holds) {
    fprintf(stderr, "%s\n", complaint);
    exit(1);
  }
}

static void ok(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

static void check(double found, double expected) {
  require(fabs(found - expected) <= 1e-8 * expected, "a result is wrong");
}

struct Clock {
  bool on_device;
  cudaStream_t stream;
  cudaEvent_t start, end;

  // Launches, waits, and returns the seconds that it took.
  template <class Launch> double time(Launch launch) {
    if (on_device) {
      float milliseconds;
      ok(cudaEventRecord(start, stream));
      launch();
      ok(cudaEventRecord(end, stream));
      ok(cudaEventSynchronize(end));
      ok(cudaEventElapsedTime(&milliseconds, start, end));
      return milliseconds / 1e3;
    }
    auto before = std::chrono::steady_clock::now();
    launch();
    ok(cudaStreamSynchronize(stream));
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count();
  }
};

int main(int argc, char **argv) {
  const char *usage = "usage: [--elements 1..4294967295] [--repeats 1..5000] [--clock host|device]";
  long long elements = 1 << 25, repeats = 100;
  Clock clock = {};
  require(argc % 2 == 1, usage);
  for (int i = 1; i < argc; i += 2) {
    std::string flag = argv[i], value = argv[i + 1];
    if (flag == "--elements")
      elements = atoll(value.c_str());
    else if (flag == "--repeats")
      repeats = atoll(value.c_str());
    else {
      require(flag == "--clock" && (value == "host" || value == "device"), usage);
      clock.on_device = value == "device";
    }
  }
  require(elements >= 1 && elements <= UINT32_MAX && repeats >= 1 && repeats <= 5000, usage);
  uint32_t n = elements, groups = (elements + GROUP - 1) / GROUP;

  int units;
  ok(cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0));
  ok(cudaStreamCreateWithFlags(&clock.stream, cudaStreamNonBlocking));
  ok(cudaEventCreate(&clock.start));
  ok(cudaEventCreate(&clock.end));
  double *arrays[3], *sums;
  std::vector<double> values(n);
  for (int i = 0; i < 3; i++) {
    std::fill(values.begin(), values.end(), START[i]);
    ok(cudaMalloc(&arrays[i], n * sizeof(double)));
    ok(cudaMemcpy(arrays[i], values.data(), n * sizeof(double), cudaMemcpyHostToDevice));
  }
  uint32_t dot_groups = std::min(units * DOT_GROUPS_PER_UNIT, groups);
  ok(cudaMallocHost(&sums, dot_groups * sizeof(double)));
  ok(cudaDeviceSynchronize());

  double *a = arrays[0], *b = arrays[1], *c = arrays[2];
  double expected[3] = {START[0], START[1], START[2]};
  std::vector<double> best(5, INFINITY);
  cudaStream_t stream = clock.stream;
  for (int repeat = 0; repeat < repeats; repeat++) {
    double times[5] = {
        clock.time([&] { stream_copy<<<groups, GROUP, 0, stream>>>(a, c, n); }),
        clock.time([&] { stream_mul<<<groups, GROUP, 0, stream>>>(b, c, SCALAR, n); }),
        clock.time([&] { stream_add<<<groups, GROUP, 0, stream>>>(a, b, c, n); }),
        clock.time([&] { stream_triad<<<groups, GROUP, 0, stream>>>(a, b, c, SCALAR, n); }),
        clock.time([&] { stream_dot<<<dot_groups, GROUP, 0, stream>>>(a, b, sums, n); }),
    };
    ok(cudaGetLastError());
    for (int row = 0; row < 5; row++)
      best[row] = std::min(best[row], times[row]);
    expected[1] = SCALAR * expected[0];
    expected[2] = expected[0] + expected[1];
    expected[0] = expected[1] + SCALAR * expected[2];
  }

  for (int i = 0; i < 3; i++) {
    ok(cudaMemcpy(values.data(), arrays[i], n * sizeof(double), cudaMemcpyDeviceToHost));
    for (double found : values)
      check(found, expected[i]);
  }
  check(std::accumulate(sums, sums + dot_groups, 0.0), expected[0] * expected[1] * n);

  printf("CUDA C++: %u doubles are correct after %lld repeats\n", n, repeats);
  const char *names[5] = {"copy", "mul", "add", "triad", "dot"};
  const double moved[5] = {2, 2, 3, 3, 2};
  for (int row = 0; row < 5; row++)
    printf("%-6s%9.1f GB/s\n", names[row], moved[row] * n * sizeof(double) / 1e9 / best[row]);
}
