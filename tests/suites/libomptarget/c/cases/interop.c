/* Interop objects: OpenMP 5.2, sections 14.1 and 18.12. */
#include "check.h"
#include <stdatomic.h>
#include <unistd.h>

/* What LLVM 22 offers to compilers that support `prefer_type` and `dispatch`. */
typedef struct {
  int runtime, attributes[3];
} Preference;
typedef struct {
  unsigned version, is_implicit, thread;
} Clauses;
omp_interop_t __tgt_interop_get(void *, int, int64_t, int, Preference *, Clauses *, void *);
int __tgt_interop_use60(void *, omp_interop_t, Clauses *, void *);
int __tgt_interop_release(void *, omp_interop_t, Clauses *, void *);
void __tgt_target_sync(void *, int, void *, void *);
int ompx_interop_add_completion_callback(omp_interop_t, void (*)(omp_interop_t, void *), void *);

static atomic_bool may_finish;
static atomic_int finished;

static void finish_slowly(void *stream, int status, void *data) {
  while (!may_finish)
    usleep(100);
  usleep(20000);
  finished++;
}

static void *driver_function(const char *cuda, const char *hip) {
  void *driver = dlopen(DEVICE == NVIDIA ? "libcuda.so.1" : "libamdhip64.so.6", RTLD_LAZY | RTLD_NOLOAD);
  return driver ? dlsym(driver, DEVICE == NVIDIA ? cuda : hip) : NULL;
}

/* Adds a call of `finish_slowly` to the object's stream, as a program would add its own kernel. */
static void add_foreign_work(omp_interop_t object) {
  if (DEVICE == CPU || !strcmp(omp_get_interop_str(object, omp_ipr_fr_name, NULL), "hsa"))
    skip("the device has no streams");
  int (*add)(void *, void *, void *, unsigned) = driver_function("cuStreamAddCallback", "hipStreamAddCallback");
  CHECK_EQUAL(add(omp_get_interop_ptr(object, omp_ipr_targetsync, NULL), finish_slowly, NULL, 0), 0);
}

static void count_call(omp_interop_t object, void *calls) {
  CHECK_EQUAL(omp_get_interop_int(object, omp_ipr_device_num, NULL), 0);
  ++*(int *)calls;
}

CASE(an_object_describes_its_device) {
  omp_interop_t object = omp_interop_none;
  int last = omp_get_num_devices() - 1, code = omp_irc_other;
#pragma omp interop init(target : object) device(last)
  CHECK_EQUAL(omp_get_interop_int(object, omp_ipr_device_num, &code), last);
  CHECK_EQUAL(code, omp_irc_success);
  CHECK(!strcmp(omp_get_interop_name(object, omp_ipr_targetsync), "targetsync"));
  CHECK(!strcmp(omp_get_interop_type_desc(object, omp_ipr_device_num), "int"));
  const char *vendor = omp_get_interop_str(object, omp_ipr_vendor_name, &code);
  CHECK(DEVICE == CPU ? !vendor && code == omp_irc_no_value : !strcmp(vendor, DEVICE == AMD ? "amd" : "nvidia"));
  if (DEVICE == NVIDIA) {
    int (*retain)(void **, int) = driver_function("cuDevicePrimaryCtxRetain", NULL);
    void *context = NULL;
    CHECK_EQUAL(retain(&context, omp_get_interop_int(object, omp_ipr_device, NULL)), 0);
    CHECK(omp_get_interop_ptr(object, omp_ipr_device_context, NULL) == context);
  }
#pragma omp interop destroy(object)
  CHECK(object == omp_interop_none);
}

CASE(a_wrong_question_gets_its_code) {
  omp_interop_t object = omp_interop_none;
  int code;
#pragma omp interop use(object)
  CHECK(!omp_get_interop_int(object, omp_ipr_device_num, &code) && code == omp_irc_empty);
#pragma omp interop init(target : object)
  CHECK(!omp_get_interop_ptr(object, omp_ipr_device_num, &code) && code == omp_irc_type_int);
  CHECK(strstr(omp_get_interop_rc_desc(object, code), "omp_get_interop_int"));
  CHECK(!omp_get_interop_int(object, omp_ipr_first - 1, &code) && code == omp_irc_out_of_range);
  CHECK(!omp_get_interop_name(object, omp_get_num_interop_properties(object)));
}

CASE(each_action_waits_for_its_dependences) {
  omp_interop_t object = omp_interop_none;
  may_finish = true;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : finished)
    finish_slowly(NULL, 0, NULL);
#pragma omp interop init(targetsync : object) depend(in : finished)
    CHECK_EQUAL(finished, 1);
#pragma omp task depend(out : finished)
    finish_slowly(NULL, 0, NULL);
#pragma omp interop use(object) depend(in : finished)
    CHECK_EQUAL(finished, 2);
#pragma omp task depend(out : finished)
    finish_slowly(NULL, 0, NULL);
#pragma omp interop destroy(object) depend(in : finished)
    CHECK_EQUAL(finished, 3);
  }
}

CASE(use_and_destroy_wait_for_the_stream) {
  omp_interop_t object = omp_interop_none;
  may_finish = true;
#pragma omp interop init(targetsync : object)
  add_foreign_work(object);
#pragma omp interop use(object)
  CHECK_EQUAL(finished, 1);
  add_foreign_work(object);
#pragma omp interop destroy(object)
  CHECK_EQUAL(finished, 2);
}

CASE(with_nowait_a_task_waits_for_the_stream) {
  omp_interop_t object = omp_interop_none;
#pragma omp interop init(target, targetsync : object)
  add_foreign_work(object);
#pragma omp interop destroy(object) depend(out : finished) nowait
  may_finish = true;
#pragma omp taskwait depend(in : finished)
  CHECK_EQUAL(finished, 1);
}

CASE(a_completion_callback_runs_once) {
  Preference preferences[] = {{omp_ifr_opencl}, {omp_ifr_cuda_driver}};
  omp_interop_t object = NEWER(__tgt_interop_get)(NULL, 1, -1, 2, preferences, &(Clauses){0}, NULL);
  CHECK_EQUAL(omp_get_interop_int(object, omp_ipr_fr_id, NULL) == omp_ifr_cuda_driver, DEVICE == NVIDIA);
  int calls = 0;
  CHECK_EQUAL(NEWER(ompx_interop_add_completion_callback)(object, count_call, &calls), omp_irc_success);
  CHECK_EQUAL(calls, 0);
  CHECK_EQUAL(NEWER(__tgt_interop_use60)(NULL, object, &(Clauses){0}, NULL), 0);
  CHECK_EQUAL(calls, 1);
  CHECK_EQUAL(NEWER(__tgt_interop_release)(NULL, object, &(Clauses){0}, NULL), 0);
  CHECK_EQUAL(calls, 1);
}

CASE(a_thread_reuses_the_object_of_dispatch_and_a_barrier_waits_for_it) {
  Clauses implicit = {.is_implicit = 1};
  omp_interop_t object = NEWER(__tgt_interop_get)(NULL, 1, 0, 0, NULL, &implicit, NULL);
  CHECK(NEWER(__tgt_interop_get)(NULL, 1, 0, 0, NULL, &implicit, NULL) == object);
  int calls = 0;
  NEWER(ompx_interop_add_completion_callback)(object, count_call, &calls);
  NEWER(__tgt_target_sync)(NULL, 0, NULL, NULL);
  CHECK_EQUAL(calls, 1);
}
