// Preloaded between HIP and ROCr. It makes ROCr's event thread slow to run each of HIP's handlers,
// and fails the process if one of them could run while HIP's exit handler destroys the devices.
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DELAY_MICROSECONDS = 20000 };

typedef bool Handler(long value, void *data);
struct Call {
  Handler *handler;
  void *data;
};

static atomic_int unfinished;
static atomic_bool is_hip_ending;

static void *of_rocr(const char *name) {
  return dlsym(dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD), name);
}

static void fail(const char *reason) {
  fprintf(stderr, "%s\n", reason);
  _exit(1);
}

static bool run_slowly(long value, void *data) {
  struct Call *call = data;
  usleep(DELAY_MICROSECONDS);
  if (call->handler(value, call->data))
    return true;
  free(call);
  unfinished--;
  return false;
}

int hsa_amd_signal_async_handler(long signal, int condition, long value, Handler *handler, void *data) {
  if (is_hip_ending)
    fail("HIP's exit handler gave the event thread more to do");
  struct Call *call = malloc(sizeof *call);
  *call = (struct Call){handler, data};
  unfinished++;
  int (*add)(long, int, long, Handler *, void *) = of_rocr(__func__);
  return add(signal, condition, value, run_slowly, call);
}

static void before_hip_ends(void) {
  is_hip_ending = true;
  if (unfinished)
    fail("the event thread has not finished when HIP's exit handler starts");
}

// HIP calls this after it has registered its own exit handler, and before the back end registers any.
int hsa_init(void) {
  atexit(before_hip_ends);
  int (*start)(void) = of_rocr(__func__);
  return start();
}
