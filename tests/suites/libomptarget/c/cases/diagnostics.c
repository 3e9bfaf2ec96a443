/* LIBOMPTARGET_INFO, OFFLOAD_PROFILE and OFFLOAD_OMP_CHECK. */
#include "check.h"

enum { N = 100 };

void __tgt_set_info_flag(uint32_t bits);
void ompx_dump_mapping_tables(void);

static const int region_line = __LINE__ + 6;
static void run_job(void) {
  int *numbers = new_ramp(N, 0), absent = 0;
#pragma omp target update to(absent)
#pragma omp target data map(tofrom : numbers[0 : N])
  {
#pragma omp target map(tofrom : numbers[0 : N])
    for (int i = 0; i < N; i++)
      numbers[i]++;
  }
  CHECK_RAMP(numbers, N, 1);
}

/* What each bit of LIBOMPTARGET_INFO prints about that job. */
static const struct {
  int bit;
  const char *text;
} topics[] = {
    {1, "Entering OpenMP kernel at *diagnostics.c:"},
    {1, "tofrom(numbers[0:N])[400]"},
    {2, "Mapping exists*numbers[0:N]"},
    {4, "Host-Device pointer mappings"},
    {8, "Creating new map entry*numbers[0:N]"},
    {8, "Removing map entry*numbers[0:N]"},
    {16, "Launching kernel*run_job"},
    {32, "Copying data from host to device*400*numbers[0:N]"},
    {32, "Copying data from device to host*400*numbers[0:N]"},
    {64, "absent*does not have a valid device counterpart"},
};

static void check_topics(int bits) {
  for (size_t topic = 0; topic < sizeof topics / sizeof *topics; topic++)
    (bits & topics[topic].bit ? expect_message : forbid_message)("omptarget device 0 info: *%s", topics[topic].text);
  run_job();
}

/* No two bits are in the same ones of these three sums. */
CASE(info_prints_the_topics_of_85, "LIBOMPTARGET_INFO=85") { check_topics(85); }
CASE(info_prints_the_topics_of_102, "LIBOMPTARGET_INFO=102") { check_topics(102); }
CASE(info_prints_the_topics_of_120, "LIBOMPTARGET_INFO=120") { check_topics(120); }
CASE(info_prints_everything, "LIBOMPTARGET_INFO=-1") { check_topics(-1); }

CASE(the_program_sets_the_topics, "LIBOMPTARGET_INFO=1") {
  __tgt_set_info_flag(32);
  check_topics(32);
}

CASE(a_wrong_value_of_info_is_ignored_with_a_warning, "LIBOMPTARGET_INFO=all") {
  expect_message("warning*LIBOMPTARGET_INFO*\"all\"");
  check_topics(0);
}

CASE(the_program_prints_the_table) {
  int kept[N];
  expect_message("`kept` at *diagnostics.c:%d (400 bytes at %p)*count 1", __LINE__ + 1, (void *)kept);
#pragma omp target enter data map(alloc : kept)
  ompx_dump_mapping_tables();
}

CASE(the_profile_names_regions_by_their_lines, "OFFLOAD_PROFILE=trace.json") {
  expect_in_file("trace.json", "\"name\":*diagnostics.c:%d\"", region_line);
  run_job();
}

CASE(the_check_warns_of_a_pointer_to_unmapped_memory, "OFFLOAD_OMP_CHECK=1") {
  int *stray = new_ramp(N, 0), *known = new_ramp(N, 0), *null = NULL, count = 0;
  int *allocated = omp_target_alloc(sizeof(int), omp_get_default_device());
  forbid_message("warning*`known"), forbid_message("warning*`null"), forbid_message("warning*`allocated");
  expect_message("warning*diagnostics.c:%d*`stray`*not mapped", __LINE__ + 2);
#pragma omp target data map(to : known[0 : N])
#pragma omp target map(from : count)
  count = !!stray + !!known + !!null + !!allocated;
  CHECK_EQUAL(count, 3);
}

CASE(the_check_lists_the_variables_that_were_copied_most, "OFFLOAD_OMP_CHECK=1") {
  int *often = new_ramp(N, 0), *never = new_ramp(N, 0);
  forbid_message("never");
  expect_message("copied most");
  expect_message(" 2000 * 2000 * 10 *.*`often[0:N]` at *diagnostics.c:%d", __LINE__ + 2);
  for (int round = 0; round < 5; round++) {
#pragma omp target map(tofrom : often[0 : N]) map(alloc : never[0 : N])
    often[0]++;
  }
  CHECK_EQUAL(often[0], 5);
}
