/* The main function of every program, and what check.h declares.

   The standard output is for the harness. Each line has a word and its values, with tabs between them. */
#include "check.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_CASES = 1000, MOST_THREADS = 64 };

static struct Case {
  char name[128];
  void (*run)(void);
  const char *variables;
} cases[MOST_CASES];
static int case_count;
static const char *request = "";

/* The C library gives constructors the arguments of main. */
__attribute__((constructor(101))) static void start(int count, char **arguments) {
  if (count > 1)
    request = arguments[1];
  setvbuf(stdout, NULL, _IOLBF, 0);
  Dl_info library;
  if (dladdr(dlsym(RTLD_DEFAULT, "__tgt_register_lib"), &library))
    printf("library\t%s\n", library.dli_fname);
}

void add_case(const char *file, const char *name, void (*run)(void), const char *variables) {
  CHECK(case_count < MOST_CASES);
  struct Case *added = &cases[case_count++];
  snprintf(added->name, sizeof added->name, "%.*s::%s", (int)strcspn(file, "."), file, name);
  added->run = run;
  added->variables = variables;
}

bool is_running(const char *name) {
  const char *colon = strrchr(request, ':');
  return colon && !strcmp(colon + 1, name);
}

void check_equal(const char *file, int line, const char *what, long found, long expected) {
  if (found == expected)
    return;
  printf("wrong\t%s:%d: %s is %ld (%#lx), and should be %ld (%#lx)\n", file, line, what, found, found, expected, expected);
  _exit(1);
}

void check_ramp(const char *file, int line, const char *what, const int *numbers, long count, int first) {
  for (long index = 0; index < count; index++) {
    if (numbers[index] == first + index)
      continue;
    char element[256];
    snprintf(element, sizeof element, "(%s)[%ld]", what, index);
    check_equal(file, line, element, numbers[index], first + index);
  }
}

void skip(const char *reason) {
  printf("skipped\t%s\n", reason);
  exit(0);
}

void expect_failure(void) { puts("fails"); }

#define PRINT_EXPECTATION(word, file) \
  va_list values;                     \
  va_start(values, format);           \
  printf("%s\t%s\t", word, file);     \
  vprintf(format, values);            \
  puts("");                           \
  va_end(values)

void expect_message(const char *format, ...) { PRINT_EXPECTATION("has", "stderr"); }
void forbid_message(const char *format, ...) { PRINT_EXPECTATION("lacks", "stderr"); }
void expect_in_file(const char *file, const char *format, ...) { PRINT_EXPECTATION("has", file); }

int *fill_ramp(int *numbers, long count, int first) {
  for (long index = 0; index < count; index++)
    numbers[index] = first + index;
  return numbers;
}

int *new_ramp(long count, int first) { return fill_ramp(malloc(count * sizeof(int)), count, first); }

bool is_present(const void *host) { return omp_target_is_present(host, omp_get_default_device()); }

void *mapped(const void *host) { return omp_get_mapped_ptr(host, omp_get_default_device()); }

void read_device(void *to, const void *host, size_t bytes) {
  CHECK(mapped(host));
  CHECK_EQUAL(omp_target_memcpy(to, mapped(host), bytes, 0, 0, omp_get_initial_device(), omp_get_default_device()), 0);
}

void write_device(void *host, const void *from, size_t bytes) {
  CHECK(mapped(host));
  CHECK_EQUAL(omp_target_memcpy(mapped(host), from, bytes, 0, 0, omp_get_default_device(), omp_get_initial_device()), 0);
}

int device_int(const int *host) {
  int value;
  read_device(&value, host, sizeof value);
  return value;
}

void set_device_int(int *host, int value) { write_device(host, &value, sizeof value); }

void *device_pointer(const void *host) {
  void *value;
  read_device(&value, host, sizeof value);
  return value;
}

struct Thread {
  pthread_t handle;
  pthread_barrier_t *start;
  void (*run)(int index);
  int index;
};

static void *run_thread(void *argument) {
  struct Thread *thread = argument;
  pthread_barrier_wait(thread->start);
  thread->run(thread->index);
  return NULL;
}

void on_threads(int count, void (*run)(int index)) {
  CHECK(count <= MOST_THREADS);
  struct Thread threads[MOST_THREADS];
  pthread_barrier_t start;
  pthread_barrier_init(&start, NULL, count);
  for (int index = 0; index < count; index++) {
    threads[index] = (struct Thread){.start = &start, .run = run, .index = index};
    CHECK_EQUAL(pthread_create(&threads[index].handle, NULL, run_thread, &threads[index]), 0);
  }
  for (int index = 0; index < count; index++)
    pthread_join(threads[index].handle, NULL);
}

int main(void) {
  if (!strcmp(request, "--devices")) {
    printf("devices\t%d\n", omp_get_num_devices());
    return 0;
  }
  for (struct Case *each = cases; each < cases + case_count; each++) {
    if (!*request)
      printf("case\t%s\t%s\n", each->name, each->variables);
    if (!strcmp(request, each->name)) {
      each->run();
      puts("returned");
    }
  }
}
