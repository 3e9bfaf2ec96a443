// Stands between the back end and the real ROCr or HIP, counts what is live, and fails one call.
// functions.h lists FUNCTION(name, role). All of their arguments are integers or pointers.
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum Role { NO_STATUS, PLAIN, MAKES, FREES };
enum { INVALID_ARGUMENT = 0x1001 };

#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k

static struct Function {
  const char *name;
  enum Role role;
  long (*real)(PARAMETERS);
  atomic_long calls, failing_call;
} functions[] = {
#define FUNCTION(name, role) {#name, role},
#include "functions.h"
#undef FUNCTION
};

enum {
#define FUNCTION(name, role) index_of_##name,
#include "functions.h"
#undef FUNCTION
  COUNT
};

static atomic_long live, failure;
// The address that a failing call has unlocked all the same, until it is locked again.
static atomic_long unlocked;
static atomic_bool is_old;
static struct Function *_Atomic slow_function;

__attribute__((constructor)) static void open_real_library(void) {
  void *library = dlopen(REAL_LIBRARY, RTLD_LAZY);
  for (int index = 0; index < COUNT; index++)
    functions[index].real = dlsym(library, functions[index].name);
}

// The attributes that came after ROCm 5.4.
static bool is_newer_attribute(const char *name, unsigned first, unsigned second) {
  return (!strcmp(name, "hsa_system_get_info") && first >= 0x203) ||
         (!strcmp(name, "hsa_agent_get_info") && second >= 0xa016);
}

static long forward(struct Function *function, PARAMETERS) {
  if (function == slow_function)
    usleep(1000);
  if (function->role == NO_STATUS)
    return function->calls++, function->real(ARGUMENTS);
  if (is_old && is_newer_attribute(function->name, a, b))
    return INVALID_ARGUMENT;
  bool fails = ++function->calls == function->failing_call;
  // A failing free still frees, so that whatever stays live is the back end's leak.
  if (fails && function->role != FREES)
    return failure;
  // A second attempt stays here, since a ROCr with assertions aborts on memory that is not locked.
  if (!strcmp(function->name, "hsa_amd_memory_unlock")) {
    if (a == unlocked)
      return 0;
    if (fails)
      unlocked = a;
  } else if (!strcmp(function->name, "hsa_amd_memory_lock_to_pool") && a == unlocked) {
    unlocked = 0;
  }
  int status = function->real(ARGUMENTS);
  if (!status)
    live += (function->role == MAKES) - (function->role == FREES);
  return fails ? failure : status;
}

#define FUNCTION(name, role) \
  long name(PARAMETERS) { return forward(&functions[index_of_##name], ARGUMENTS); }
#include "functions.h"

// Counts from 0 again, and makes call number `call` of function `index` give `status`.
void shim_fail(long index, long call, long status) {
  failure = status;
  for (int other = 0; other < COUNT; other++) {
    functions[other].calls = 0;
    functions[other].failing_call = other == index ? call : 0;
  }
}

long shim_calls(long index) { return functions[index].calls; }

long shim_live(void) { return live; }

void shim_act_old(void) { is_old = true; }

void shim_slow_down(long index) { slow_function = &functions[index]; }
