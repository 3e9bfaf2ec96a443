// Target regions of each execution mode. A kernel's parameters are the variables that its region
// names, in the order of their first use. Each loop reports its teams and threads in `grid`.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int omp_get_device_num(void);
int omp_get_num_devices(void);
int omp_get_num_teams(void);
int omp_get_num_threads(void);
void *omp_target_alloc(size_t bytes, int device);

#pragma omp declare target
static void report(int *grid) {
  grid[0] = omp_get_num_teams();
  grid[1] = omp_get_num_threads();
}

static void spread(int *row, int first, int *grid) {
#pragma omp parallel for
  for (int i = 0; i < 100; i++) {
    row[i] = first + i;
    if (first == 0 && i == 0) report(grid);
  }
}

// The optimiser cannot see what a call through this does, so its caller stays generic.
void (*volatile opaque_spread)(int *, int, int *) = spread;
#pragma omp end declare target

void saxpy(int n, float *y, float a, float *x, int *grid) {
#pragma omp target teams distribute parallel for is_device_ptr(y, x, grid)
  for (int i = 0; i < n; i++) {
    y[i] += a * x[i];
    if (i == 0) report(grid);
  }
}

void narrow(int n, int *out, int *grid) {
#pragma omp target teams distribute parallel for thread_limit(64) is_device_ptr(out, grid)
  for (int i = 0; i < n; i++) {
    out[i] = 3 * i;
    if (i == 0) report(grid);
  }
}

void rows(int n, int *visits, int *out, int *grid) {
#pragma omp target teams distribute is_device_ptr(visits, out, grid)
  for (int row = 0; row < n; row++) {
    __atomic_fetch_add(visits, 1, __ATOMIC_RELAXED);
    opaque_spread(out + 100 * row, 1000 * row, grid);
  }
}

// The optimiser turns this one into SPMD.
void nested(int n, int *out, int *grid) {
#pragma omp target teams distribute is_device_ptr(out, grid)
  for (int row = 0; row < n; row++) {
#pragma omp parallel for
    for (int i = 0; i < 100; i++) {
      out[100 * row + i] = 1000 * row + i;
      if (row == 0 && i == 0) report(grid);
    }
  }
}

long sum(int n, int *in, int *grid) {
  long total = 0;
#pragma omp target teams distribute parallel for reduction(+ : total) is_device_ptr(in, grid)
  for (int i = 0; i < n; i++) {
    total += in[i];
    if (i == 0) report(grid);
  }
  return total;
}

void whereabouts(int *out) {
#pragma omp target is_device_ptr(out)
  {
    out[0] = omp_get_device_num();
    out[1] = omp_get_num_devices();
  }
}

// One thread counts its runs, through memory from the device's heap.
void serial(int *runs) {
#pragma omp target is_device_ptr(runs)
  {
    volatile int *cell = malloc(100000);
    cell[24999] = 1;
    __atomic_fetch_add(runs, cell[24999], __ATOMIC_RELAXED);
    free((void *)cell);
  }
}

void bare(int *out, int value) {
#pragma omp target teams ompx_bare num_teams(1) thread_limit(1) is_device_ptr(out)
  out[0] = value;
}

// Runs each `KERNEL LENGTH` pair through LLVM's own runtime, which can print its grids.
int main(int count, char **words) {
  for (int word = 1; word + 1 < count; word += 2) {
    const char *kernel = words[word];
    int n = atoi(words[word + 1]);
    void *data = omp_target_alloc(400 * (size_t)n + 4, 0), *grid = omp_target_alloc(16, 0);
    if (!strcmp(kernel, "saxpy")) saxpy(n, data, 2, data, grid);
    else if (!strcmp(kernel, "narrow")) narrow(n, data, grid);
    else if (!strcmp(kernel, "rows")) rows(n, (int *)grid + 2, data, grid);
    else if (!strcmp(kernel, "nested")) nested(n, data, grid);
    else if (!strcmp(kernel, "sum")) sum(n, data, grid);
    else return fprintf(stderr, "there is no kernel %s\n", kernel), 1;
  }
}
