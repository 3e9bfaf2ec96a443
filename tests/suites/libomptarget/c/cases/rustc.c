/* The calls of rustc's `std::offload`, which its file `gpu_offload.rs` generates. */
#include "direct.h"
#include <ompx.h>

enum { N = 48, EXACT_GRID = 1 << 6 };

void __tgt_init_all_rtls(void);

static struct {
  int32_t flags[4];
  const char *text;
} nowhere = {{0, 2, 0, 22}, ";unknown;unknown;0;0;;"};

/* On a GPU each thread of the grid computes one element, as in a kernel from rustc. */
void scale(const int *input, long length, float factor, int *output) {
#if DEVICE == CPU
#pragma omp target
  for (long i = 0; (void)input, i < length; i++) {
#else
#pragma omp target teams ompx_bare num_teams(1) thread_limit(1)
  {
    long i = 0;
    for (int axis = 2; axis >= 0; axis--)
      i = (i * ompx_grid_dim(axis) + ompx_block_id(axis)) * ompx_block_dim(axis) + ompx_thread_id(axis);
    if ((void)input, i < length)
#endif
    {
      int product = input[i] * factor;
      output[i] += product;
    }
  }
}

/* The entries of `scale(&input[..length], 3.0, &mut output)`. A scalar's base is its value, and its beginning is the
   address of that value. */
static Entries entries_of(int *input, long length, int *output, const int64_t types[4]) {
  static uint64_t values[2];
  float factor = 3;
  values[0] = length;
  memcpy(&values[1], &factor, sizeof factor);
  Entries entries = {0};
  add_entry(&entries, input, input, length * sizeof(int), types[0]);
  add_entry(&entries, (void *)values[0], &values[0], sizeof length, types[1]);
  add_entry(&entries, (void *)values[1], &values[1], sizeof factor, types[2]);
  add_entry(&entries, output, output, N * sizeof(int), types[3]);
  return entries;
}

typedef struct {
  int64_t begin[4], kernel[4], end[4];
  uint64_t flags;
  uint32_t teams[3], threads[3];
} Form;

enum { SCALAR = LITERAL | IMPLICIT };

/* The first versions pass the same types to all three calls. */
static const Form older = {
    {TO | PARAMETER, SCALAR | PARAMETER, SCALAR | PARAMETER, TO | FROM | PARAMETER},
    {TO | PARAMETER, SCALAR | PARAMETER, SCALAR | PARAMETER, TO | FROM | PARAMETER},
    {TO | PARAMETER, SCALAR | PARAMETER, SCALAR | PARAMETER, TO | FROM | PARAMETER},
    .teams = {3, 0, 0},
    .threads = {16, 0, 0},
};

/* Later ones keep for each call only the bits that concern it, so at the end a scalar is no longer marked as one. */
static const Form recent = {
    {TO, SCALAR, SCALAR, TO},
    {PARAMETER, SCALAR | PARAMETER, SCALAR | PARAMETER, PARAMETER},
    {0, 0, 0, FROM},
    EXACT_GRID,
    {1, 3, 2},
    {2, 2, 2},
};

static void offload(const Form *form, int64_t device, int *input, long length, int *output) {
  Entries entries = entries_of(input, length, output, form->begin);
  __tgt_target_data_begin_mapper(&nowhere, DEFAULT_DEVICE, ARRAYS(&entries), NULL, NULL);

  entries = entries_of(input, length, output, form->kernel);
  KernelArguments arguments = arguments_of(&entries);
  arguments.flags = form->flags;
  int teams = 1, threads = 1;
  for (int axis = 0; axis < 3; axis++) {
    teams *= (arguments.teams[axis] = form->teams[axis]) ?: 1;
    threads *= (arguments.threads[axis] = form->threads[axis]) ?: 1;
  }
  CHECK_EQUAL(__tgt_target_kernel(&nowhere, device, teams, threads, KEY_OF(scale), &arguments), 0);

  entries = entries_of(input, length, output, form->end);
  __tgt_target_data_end_mapper(&nowhere, DEFAULT_DEVICE, ARRAYS(&entries), NULL, NULL);
  CHECK(!is_present(input) && !is_present(output));
}

static void check_multiples(const int *output, int factor) {
  for (int i = 0; i < N; i++)
    CHECK_EQUAL(output[i], 100 + i + factor * i);
}

CASE(older_versions_register_an_empty_descriptor_for_each_launch) {
  int *input = new_ramp(N, 0), *output = new_ramp(N, 100);
  for (int launches = 1; launches <= 2; launches++) {
    Descriptor empty = {0};
    __tgt_register_lib(&empty);
    __tgt_init_all_rtls();
    offload(&older, DEFAULT_DEVICE, input, N, output);
    __tgt_unregister_lib(&empty);
    check_multiples(output, 3 * launches);
  }
}

CASE(recent_versions_pass_slices_scalars_and_an_exact_grid) {
  static Descriptor empty;
  __tgt_register_lib(&empty);
  __tgt_init_all_rtls();
  CHECK(omp_get_num_devices() > 0);
  int *input = new_ramp(N, 0), *output = new_ramp(N, 100);
  offload(&recent, DEFAULT_DEVICE, input, N, output);
  offload(&recent, 0, input, N, output);
  check_multiples(output, 6);
  CHECK_RAMP(input, N, 0);
}

/* An empty slice's address is its type's alignment. */
CASE(an_empty_slice_is_never_read) {
  int *output = new_ramp(N, 100);
  offload(&recent, DEFAULT_DEVICE, (int *)_Alignof(int), 0, output);
  check_multiples(output, 0);
}
