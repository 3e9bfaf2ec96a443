// A preloaded library that makes `offload selftest` meet what a faulty driver would do.
//
// FAULT is `crash`, `exit` or `hang`. It happens in a worker that gets a request with the text of
// FAULT_AT, or in one that exits if that is `exit`. With UNKILLABLE, killing a worker does
// nothing. If the macro NO_EFFECT lists beginnings of names, such kernels and driver calls do nothing.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_worker;

// Adds the process's id to the file `name`.
static void note_process(const char *name) {
  FILE *file = fopen(name, "a");
  fprintf(file, "%d\n", getpid());
  fclose(file);
}

__attribute__((constructor)) static void at_start(int count, char **words) {
  is_worker = !strcmp(words[count - 1], "--worker");
  if (is_worker)
    note_process("workers");
}

static void fault(void) {
  const char *kind = getenv("FAULT"), *words = getenv("LAST_WORDS");
  fprintf(stderr, "%s\n", words ? words : "last words");
  if (!strcmp(kind, "crash"))
    abort();
  if (!strcmp(kind, "exit"))
    _exit(0);
  // A second process stands for a compiler that the worker has started.
  if (!getenv("UNKILLABLE"))
    fork();
  note_process("hung");
  sleep(120);
  _exit(1);
}

ssize_t recv(int socket, void *buffer, size_t length, int flags) {
  ssize_t received = syscall(SYS_recvfrom, socket, buffer, length, flags, 0, 0);
  const char *text = getenv("FAULT_AT");
  if (is_worker && text && received > 0 && memmem(buffer, received, text, strlen(text)))
    fault();
  return received;
}

__attribute__((destructor)) static void at_exit(void) {
  const char *text = getenv("FAULT_AT");
  if (is_worker && text && !strcmp(text, "exit"))
    fault();
}

int killpg(pid_t group, int signal) { return getenv("UNKILLABLE") ? 0 : kill(-group, signal); }

#ifdef NO_EFFECT
static int nothing(void) { return 0; }

void *dlsym(void *library, const char *name) {
  char starts[] = NO_EFFECT, *rest = starts;
  for (char *start; (start = strsep(&rest, ","));)
    if (!strncmp(name, start, strlen(start)))
      return nothing;
  void *(*real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  return real(library, name);
}
#endif
