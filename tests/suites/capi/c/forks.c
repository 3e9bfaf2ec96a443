/* A child that is forked while another thread allocates gets an error, and does not hang. */
#include "each_device.h"
#include <pthread.h>
#include <sys/wait.h>

enum { CHILDREN = 100, HANG_SECONDS = 20 };

static atomic_bool is_forking;
static atomic_long rounds;

static void *allocate_and_free(void *unused) {
  for (void *block; is_forking; rounds++) {
    OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 64, &block));
    OK(olMemFree(block));
  }
  return unused;
}

static void test(void) {
  pthread_t thread;
  void *block;
  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 64, &block));
  is_forking = true;
  CHECK(pthread_create(&thread, NULL, allocate_and_free, NULL) == 0);
  for (int i = 0; i < CHILDREN; i++) {
    for (long seen = rounds; rounds == seen;) usleep(100);
    int status;
    pid_t child = fork();
    if (child == 0) {
      alarm(HANG_SECONDS);
      _exit(olMemFree(block) == NULL);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    bool has_hung_or_crashed = WIFSIGNALED(status), got_an_error = WEXITSTATUS(status) == 0;
    CHECK(!has_hung_or_crashed);
    CHECK(got_an_error);
  }
  is_forking = false;
  CHECK(pthread_join(thread, NULL) == 0);
  OK(olMemFree(block));
}
