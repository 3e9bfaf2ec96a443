/* What the programs of the suite share.

   A program is a set of named cases. The harness lists them, and runs each in a process and a folder of its own, with
   OMP_TARGET_OFFLOAD=MANDATORY. A case passes if it returns, the process ends well, and the standard error is empty.
   To add cases, put them into a source in `cases`. */
#pragma once
#include <dlfcn.h>
#include <omp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The macro DEVICE is one of these: the device for which the program was built. */
#define CPU 1
#define AMD 2
#define NVIDIA 3

/* Defines a case. A second argument sets environment variables for it, as in "A=1 B=2". */
#define CASE(name, ...)                                       \
  static void name(void);                                     \
  __attribute__((constructor)) static void add_##name(void) { \
    add_case(__FILE_NAME__, #name, name, "" __VA_ARGS__);     \
  }                                                           \
  static void name(void)
void add_case(const char *file, const char *name, void (*run)(void), const char *variables);

#define CHECK(condition) check_equal(__FILE__, __LINE__, #condition, !!(condition), 1)
#define CHECK_EQUAL(found, expected) check_equal(__FILE__, __LINE__, #found, (long)(found), (long)(expected))
/* Checks that `count` numbers rise by one from `first`. */
#define CHECK_RAMP(numbers, count, first) check_ramp(__FILE__, __LINE__, #numbers, numbers, count, first)
void check_equal(const char *file, int line, const char *what, long found, long expected);
void check_ramp(const char *file, int line, const char *what, const int *numbers, long count, int first);

/* A declared function that the library of LLVM 19 lacks, so that a program cannot link to it. */
#define NEWER(function) ((__typeof__(&function))dlsym(RTLD_DEFAULT, #function))

/* Ends the case, which is reported as ignored. */
__attribute__((noreturn)) void skip(const char *reason);
/* Whether `name` is the running case. Constructors and destructors can ask too. */
bool is_running(const char *name);

/* These state what the harness must find when the process has ended. */
#define FORMAT(index) __attribute__((format(printf, index, index + 1)))
/* The library ends the process with a failure. */
void expect_failure(void);
/* The standard error has this text. A `*` in it stands for any part of a line. */
FORMAT(1) void expect_message(const char *format, ...);
/* The standard error does not have this text. */
FORMAT(1) void forbid_message(const char *format, ...);
/* The file of this name in the case's folder has this text. */
FORMAT(2) void expect_in_file(const char *file, const char *format, ...);

/* Fills `numbers` with `count` numbers that rise by one from `first`, and returns it. */
int *fill_ramp(int *numbers, long count, int first);
/* The same in new memory from malloc. */
int *new_ramp(long count, int first);

/* These look at the default device's copy of host memory, without a kernel. */
bool is_present(const void *host);
void *mapped(const void *host);
void read_device(void *to, const void *host, size_t bytes);
void write_device(void *host, const void *from, size_t bytes);
int device_int(const int *host);
void set_device_int(int *host, int value);
/* The value of the device's copy of the pointer at `host`. */
void *device_pointer(const void *host);

/* Runs `run` on `count` threads of the C library, with their indices, and waits for them. */
void on_threads(int count, void (*run)(int index));

#ifdef __cplusplus
}
#endif
