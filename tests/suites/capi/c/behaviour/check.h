/* One program for LLVM's liboffload and for ours, built against LLVM's header of either release.

   Every check prints a line, and knows what to expect. The two libraries must print the same lines,
   apart from those that start with "differs [topic]"; docs/c-api.md lists each topic. */
#include <stdbool.h>

#include <OffloadAPI.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  void *bytes;
  size_t size;
} File;

extern bool is_original;
extern ol_platform_backend_t backend;
/* The device under test, and the one that names host memory. */
extern ol_device_handle_t device, host;
extern ol_device_handle_t devices[16];
extern int device_count;
/* tests/kernels/conformance.c: bare for `device`, as a fat binary, and bare for another vendor. */
extern File image, fat_binary, misfit;

void report(const char *topic, const char *what, long found, long expected, const char *details);
void report_call(const char *topic, const char *call, ol_result_t result, ol_errc_t expected);

#define CHECK(condition) report(NULL, #condition, !!(condition), 1, "")
#define FAILS(code, call) report_call(NULL, #call, call, OL_ERRC_##code)
#define OK(call) report_call(NULL, #call, call, OL_ERRC_SUCCESS)
#define DIFFERS(topic, original, ours, call) \
  report_call(topic, #call, call, is_original ? OL_ERRC_##original : OL_ERRC_##ours)
/* Runs what would crash the original, or what it lacks, on our library alone. */
void ours_only(const char *topic, void (*test)(void));

/* These end the program if they fail, and print nothing otherwise. */
void need(ol_result_t result);
void *allocate(ol_device_handle_t on, ol_alloc_type_t type, size_t bytes);
ol_queue_handle_t new_queue(void);
ol_program_handle_t new_program(File file);
ol_symbol_handle_t kernel_of(ol_program_handle_t program, const char *name);
ol_platform_backend_t backend_of(ol_device_handle_t of);
bool is_ptx(File file);
uint32_t read_word(const void *address);
/* Words that count up from `first`, for the caller to free. */
uint32_t *ramp(size_t count, uint32_t first);
bool is_ramp(const uint32_t *words, size_t count, uint32_t first);

/* Holds up a queue until `open` is set, or so long that a call must have blocked behind it. */
typedef struct {
  atomic_bool open, passed;
} Gate;
void close_gate(ol_queue_handle_t queue, Gate *gate);

#define SIZES(groups, items) (&(ol_kernel_launch_size_args_t){1, {groups, 1, 1}, {items, 1, 1}, 0})
/* It has 4 bytes of padding at its end. */
typedef struct {
  void *to;
  const void *from;
  uint32_t times, plus, count;
} Affine;

/* The calls whose form differs between the releases. LLVM 23's header defines OL_INIT_ARGS_INIT. */
#ifdef OL_INIT_ARGS_INIT
#define init() olInit(NULL)
#define init_at(location) olInitWithCodeLoc(NULL, location)
#define create_event(queue, event) olCreateEvent(queue, OL_EVENT_FLAGS_NONE, event)
#define unregister(on, address) olMemUnregister(on, address, OL_MEMORY_REGISTER_FLAG_UNLOCK_MEMORY)
#define LOCK OL_MEMORY_REGISTER_FLAG_LOCK_MEMORY
#define original_fails_to_unload(file) false
/* The block holds nothing, one pointer, or an Affine. */
ol_result_t launch_block(ol_queue_handle_t queue, ol_device_handle_t on, ol_symbol_handle_t kernel, void *block,
                         size_t bytes, const ol_kernel_launch_size_args_t *sizes);
void test_llvm_23(void);
void test_platform_lists(void);
#else
#define init() olInit()
#define init_at(location) olInitWithCodeLoc(location)
#define create_event(...) olCreateEvent(__VA_ARGS__)
#define unregister(...) olMemUnregister(__VA_ARGS__)
#define LOCK 0
#define original_fails_to_unload(file) is_ptx(file)
#define launch_block(...) olLaunchKernel(__VA_ARGS__)
#endif

void test_devices(void);
void test_null_arguments(void);
void test_memory(void);
void test_queues(void);
void test_programs(void);
void test_misuse(void);
