/* Teams, threads and reductions: OpenMP 5.2, sections 5.5, 10.2 and 13.8; and LLVM's bare kernels. */
#include "direct.h"
#include <ompx.h>

enum { LONG_LOOP = DEVICE == AMD ? 700 : 1000003 };

CASE(each_iteration_of_a_loop_runs_once) {
  int lengths[] = {0, 1, 33, 257, LONG_LOOP};
  for (int which = 0; which < 5; which++) {
    int n = lengths[which], *a = new_ramp(n + 1, 0);
#pragma omp target teams distribute parallel for map(tofrom : a[0 : n + 1])
    for (int i = 0; i < n; i++)
      a[i]++;
    CHECK_RAMP(a, n, 1);
    CHECK_EQUAL(a[n], n);
  }
}

CASE(a_region_without_teams_has_one_initial_thread) {
  int runs = 0, teams = 0, threads = 0;
#pragma omp target map(tofrom : runs, teams, threads)
  {
#pragma omp atomic
    runs++;
    teams = omp_get_num_teams(), threads = omp_get_num_threads();
  }
  CHECK(runs == 1 && teams == 1 && threads == 1);
}

enum { MOST_TEAMS = 8 };

typedef struct {
  int teams, threads[MOST_TEAMS], runs[MOST_TEAMS];
} Grid;

/* Checks that the grid stayed within these limits, and that each of its threads ran. */
static void check_grid(Grid grid, int teams, int threads) {
  /* libomp makes no more teams than the CPU has cores. */
  CHECK(DEVICE == CPU ? grid.teams >= 1 && grid.teams <= teams : grid.teams == teams);
  for (int team = 0; team < MOST_TEAMS; team++) {
    CHECK_EQUAL(grid.runs[team], grid.threads[team]);
    CHECK_EQUAL(grid.runs[team] > 0, team < grid.teams);
    CHECK(grid.threads[team] <= threads);
  }
}

static void count_threads(Grid *grid) {
  int team = omp_get_team_num() % MOST_TEAMS;
  grid->teams = omp_get_num_teams();
#pragma omp parallel
  {
    grid->threads[team] = omp_get_num_threads();
#pragma omp atomic
    grid->runs[team]++;
  }
}

CASE(clauses_limit_the_grid) {
  for (int teams = 1; teams <= 5; teams += 2) {
    Grid grid = {0};
#pragma omp target teams num_teams(teams) thread_limit(64) map(tofrom : grid)
    count_threads(&grid);
    check_grid(grid, teams, 64);
  }
}

CASE(variables_limit_the_grid, "OMP_NUM_TEAMS=3 OMP_TEAMS_THREAD_LIMIT=128") {
  Grid grid = {0};
#pragma omp target teams map(tofrom : grid)
  count_threads(&grid);
  check_grid(grid, 3, 128);
}

CASE(reductions_combine_all_teams) {
  int *a = new_ramp(LONG_LOOP, 1);
  for (int round = 0; round < 3; round++) {
    long sum = round;
    int most = 0;
#pragma omp target teams distribute parallel for map(to : a[0 : LONG_LOOP]) reduction(+ : sum) reduction(max : most)
    for (int i = 0; i < LONG_LOOP; i++) {
      sum += a[i];
      most = a[i] > most ? a[i] : most;
    }
    CHECK_EQUAL(sum, round + (long)LONG_LOOP * (LONG_LOOP + 1) / 2);
    CHECK_EQUAL(most, LONG_LOOP);
  }
}

static void reduce_beside_others(int index) {
  for (int round = 0; round < (DEVICE == AMD ? 1 : 20); round++) {
    long sum = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(64) reduction(+ : sum)
    for (int i = 0; i < 200; i++)
      sum += i + index;
    CHECK_EQUAL(sum, 199 * 100 + 200 * index);
  }
}

CASE(reductions_of_several_host_threads_stay_apart) { on_threads(4, reduce_beside_others); }

#if DEVICE != CPU
enum { GRID_THREADS = (2 * 3 * 2) * (4 * 2 * 3) };

/* Gives each thread of the grid a place, and stores its position there as decimal digits. */
static void store_position(int *positions) {
  int place = 0, digits = 0;
  for (int axis = 2; axis >= 0; axis--) {
    place = (place * ompx_grid_dim(axis) + ompx_block_id(axis)) * ompx_block_dim(axis) + ompx_thread_id(axis);
    digits = digits * 100 + ompx_block_id(axis) * 10 + ompx_thread_id(axis);
  }
  positions[place] = digits;
}

void store_positions(int *positions) {
#if __clang_major__ < 20
#pragma omp target teams ompx_bare num_teams(1) thread_limit(1024)
#else
#pragma omp target teams ompx_bare num_teams(2, 3, 2) thread_limit(4, 2, 3)
#endif
  store_position(positions);
}

CASE(a_bare_kernel_gets_its_grid_of_three_dimensions) {
  int positions[GRID_THREADS], teams[] = {2, 3, 2}, threads[] = {4, 2, 3};
#pragma omp target data map(from : positions)
  if (__clang_major__ >= 20) {
    store_positions(positions);
  } else {
    /* Clang 19 has no syntax for such a grid. */
    Entries entries = {0};
    add_entry(&entries, positions, positions, 0, PARAMETER);
    KernelArguments arguments = arguments_of(&entries);
    memcpy(arguments.teams, teams, sizeof teams), memcpy(arguments.threads, threads, sizeof threads);
    CHECK_EQUAL(__tgt_target_kernel(NULL, DEFAULT_DEVICE, teams[0], threads[0], KEY_OF(store_positions), &arguments), 0);
  }
  for (int place = 0; place < GRID_THREADS; place++) {
    int digits = 0;
    for (int axis = 0, rest = place, weight = 1; axis < 3; axis++, weight *= 100) {
      digits += weight * (rest % threads[axis] + rest / threads[axis] % teams[axis] * 10);
      rest /= threads[axis] * teams[axis];
    }
    CHECK_EQUAL(positions[place], digits);
  }
}

CASE(a_bare_kernel_gets_dynamic_shared_memory) {
  enum { THREADS = 128, SPACING = 32 };
  int *a = new_ramp(2 * THREADS, 0);
#pragma omp target teams ompx_bare num_teams(2) thread_limit(THREADS) ompx_dyn_cgroup_mem(THREADS * SPACING * sizeof(int)) \
    map(tofrom : a[0 : 2 * THREADS])
  {
    int *shared = llvm_omp_target_dynamic_shared_alloc(), thread = ompx_thread_id(0);
    int *own = a + ompx_block_id(0) * THREADS + thread;
    shared[thread * SPACING] = *own;
    ompx_sync_block_acq_rel();
    *own = shared[(THREADS - 1 - thread) * SPACING];
  }
  for (int i = 0; i < 2 * THREADS; i++)
    CHECK_EQUAL(a[i], i ^ (THREADS - 1));
}
#endif
