/* behaviour original|ours BACKEND IMAGE FAT_BINARY MISFIT
   It ends with 77 if BACKEND has no device. */
#include "check.h"
#include <unistd.h>

bool is_original;
ol_platform_backend_t backend;
ol_device_handle_t device, host, devices[16];
int device_count;
File image, fat_binary, misfit;

static int failures;
static const char *current_topic;

void report(const char *topic, const char *what, long found, long expected, const char *details) {
  if (topic || (topic = current_topic)) printf("differs [%s] ", topic);
  printf("%s = %ld\n", what, found);
  if (found == expected) return;
  fprintf(stderr, "FAILED: %s is %ld, not %ld. %s\n", what, found, expected, details);
  failures++;
}

void report_call(const char *topic, const char *call, ol_result_t result, ol_errc_t expected) {
  report(topic, call, result ? result->Code : OL_ERRC_SUCCESS, expected, result ? result->Details : "");
}

void ours_only(const char *topic, void (*test)(void)) {
  current_topic = topic;
  if (!is_original) test();
  current_topic = NULL;
}

void need(ol_result_t result) {
  if (!result) return;
  fprintf(stderr, "FAILED: cannot go on after error %d: %s\n", result->Code, result->Details);
  exit(1);
}

void *allocate(ol_device_handle_t on, ol_alloc_type_t type, size_t bytes) {
  void *address;
  need(olMemAlloc(on, type, bytes, &address));
  return address;
}

ol_queue_handle_t new_queue(void) {
  ol_queue_handle_t queue;
  need(olCreateQueue(device, &queue));
  return queue;
}

ol_program_handle_t new_program(File file) {
  ol_program_handle_t program;
  need(olCreateProgram(device, file.bytes, file.size, &program));
  return program;
}

ol_symbol_handle_t kernel_of(ol_program_handle_t program, const char *name) {
  ol_symbol_handle_t kernel;
  need(olGetSymbol(program, name, OL_SYMBOL_KIND_KERNEL, &kernel));
  return kernel;
}

ol_platform_backend_t backend_of(ol_device_handle_t of) {
  ol_platform_handle_t platform;
  ol_platform_backend_t found;
  need(olGetDeviceInfo(of, OL_DEVICE_INFO_PLATFORM, sizeof platform, &platform));
  need(olGetPlatformInfo(platform, OL_PLATFORM_INFO_BACKEND, sizeof found, &found));
  return found;
}

uint32_t read_word(const void *address) {
  uint32_t word;
  need(olMemcpy(NULL, &word, host, address, device, sizeof word));
  return word;
}

uint32_t *ramp(size_t count, uint32_t first) {
  uint32_t *words = malloc(count * sizeof *words);
  for (size_t i = 0; i < count; i++) words[i] = first + i;
  return words;
}

bool is_ramp(const uint32_t *words, size_t count, uint32_t first) {
  for (size_t i = 0; i < count; i++)
    if (words[i] != (uint32_t)(first + i)) return false;
  return true;
}

static void wait_at(void *data) {
  Gate *gate = data;
  for (int waits = 0; !gate->open && waits < 20000; waits++) usleep(1000);
  if (!gate->open) report(NULL, "gate->open", 0, 1, "A call has blocked.");
  gate->passed = true;
}

void close_gate(ol_queue_handle_t queue, Gate *gate) {
  gate->open = gate->passed = false;
  need(olLaunchHostFunction(queue, wait_at, gate));
}

static File read_file(const char *path) {
  FILE *stream = fopen(path, "rb");
  if (!stream) perror(path), exit(2);
  fseek(stream, 0, SEEK_END);
  size_t size = ftell(stream);
  rewind(stream);
  /* The original reads PTX up to a NUL. */
  File file = {calloc(size + 1, 1), size};
  if (fread(file.bytes, 1, size, stream) != size) perror(path), exit(2);
  fclose(stream);
  return file;
}

static bool note_device(ol_device_handle_t found, void *unused) {
  (void)unused;
  devices[device_count++] = found;
  if (!device && backend_of(found) == backend) device = found;
  if (backend_of(found) == OL_PLATFORM_BACKEND_HOST) host = found;
  return device_count < 16;
}

static void start(void) {
  OK(init());
  device = host = NULL, device_count = 0;
  OK(olIterateDevices(note_device, NULL));
  if (!device) exit(77);
}

static void finish_late(void *flag) {
  usleep(50000);
  *(atomic_bool *)flag = true;
}

static ol_queue_handle_t old_queue;
static ol_device_handle_t old_device;
static void *old_memory;

static void use_an_earlier_session(void) {
  ol_queue_handle_t queue = new_queue();
  FAILS(INVALID_QUEUE, olSyncQueue(old_queue));
  FAILS(INVALID_DEVICE, olCreateQueue(old_device, &old_queue));
  FAILS(INVALID_ARGUMENT, olMemFree(old_memory));
  OK(olDestroyQueue(queue));
}

static void test_sessions(void) {
  OK(init_at((&(ol_code_location_t){__func__, __FILE__, __LINE__, 1})));
  OK(olShutDownWithCodeLoc(&(ol_code_location_t){__func__, __FILE__, __LINE__, 1}));
  ol_result_t error = olSyncQueue(NULL);
  CHECK(error && error == olSyncQueue(NULL));

  old_device = device, old_queue = new_queue();
  old_memory = allocate(device, OL_ALLOC_TYPE_DEVICE, 1 << 16);
  static atomic_bool has_finished;
  OK(olLaunchHostFunction(old_queue, finish_late, &has_finished));
  OK(olDestroyQueue(old_queue));
  if (original_fails_to_unload(image)) DIFFERS("PTX", INVALID_BINARY, SUCCESS, olShutDown());
  else OK(olShutDown());
  CHECK(has_finished);
  CHECK(error->Code == OL_ERRC_INVALID_NULL_HANDLE && strstr(error->Details, "NULL == Queue"));
  FAILS(UNINITIALIZED, olShutDown());
  FAILS(UNINITIALIZED, olSyncQueue(NULL));

  start();
  ours_only("stale handles", use_an_earlier_session);
  void *word = allocate(device, OL_ALLOC_TYPE_DEVICE, 4);
  OK(olMemcpy(NULL, word, device, &(uint32_t){77}, host, 4));
  CHECK(read_word(word) == 77);
  OK(olMemFree(word));
  OK(olShutDown());
}

int main(int count, char **arguments) {
  if (count != 6) return fputs("see the top of main.c for the arguments\n", stderr), 2;
  setvbuf(stdout, NULL, _IOLBF, 0);
  is_original = !strcmp(arguments[1], "original");
  const char *names[] = {"", "cuda", "amdgpu", "level-zero", "host"};
  for (int i = 1; i < 5; i++)
    if (!strcmp(arguments[2], names[i])) backend = i;
  image = read_file(arguments[3]), fat_binary = read_file(arguments[4]), misfit = read_file(arguments[5]);

  FAILS(UNINITIALIZED, olIterateDevices(note_device, NULL));
  FAILS(UNINITIALIZED, olMemFree(NULL));
  FAILS(UNINITIALIZED, olShutDown());
  start();
  test_devices();
  test_null_arguments();
  test_memory();
  test_queues();
  test_programs();
  test_misuse();
#ifdef OL_INIT_ARGS_INIT
  test_llvm_23();
#endif
  test_sessions();
#ifdef OL_INIT_ARGS_INIT
  test_platform_lists();
#endif
  return failures != 0;
}
