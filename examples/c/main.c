/* Runs y = a * x + y on every device that the kernel fits: saxpy saxpy.offload
   It builds against either header. Only that for LLVM 23 defines OL_INIT_ARGS_INIT. */
#include <offload/OffloadAPI.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000, GROUP = 128, MOST_DEVICES = 64 };

static ol_device_handle_t devices[MOST_DEVICES];
static int device_count;

static void check(ol_result_t error) {
  if (error) {
    fprintf(stderr, "error: %s\n", error->Details);
    exit(1);
  }
}

static bool note_device(ol_device_handle_t device, void *unused) {
  (void)unused;
  devices[device_count++] = device;
  return device_count < MOST_DEVICES;
}

static void *read_file(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END)) {
    perror(path);
    exit(1);
  }
  *size = ftell(file);
  rewind(file);
  void *bytes = malloc(*size);
  *size = bytes ? fread(bytes, 1, *size, file) : 0;
  fclose(file);
  return bytes;
}

static float run(ol_device_handle_t device, ol_device_handle_t host, ol_program_handle_t program) {
  float values[COUNT];
  for (int i = 0; i < COUNT; i++)
    values[i] = i;

  ol_symbol_handle_t kernel;
  ol_queue_handle_t queue;
  struct { float a; void *x, *y; uint32_t n; } arguments = {.a = 2, .n = COUNT};
  ol_kernel_launch_size_args_t sizes = {1, {(COUNT + GROUP - 1) / GROUP, 1, 1}, {GROUP, 1, 1}, 0};
  check(olGetSymbol(program, "saxpy", OL_SYMBOL_KIND_KERNEL, &kernel));
  check(olCreateQueue(device, &queue));
  check(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, sizeof values, &arguments.x));
  check(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, sizeof values, &arguments.y));

  check(olMemcpy(queue, arguments.x, device, values, host, sizeof values));
  check(olMemcpy(queue, arguments.y, device, values, host, sizeof values));
#ifdef OL_INIT_ARGS_INIT
  void *pointers[] = {&arguments.a, &arguments.x, &arguments.y, &arguments.n};
  size_t bytes[] = {sizeof arguments.a, sizeof arguments.x, sizeof arguments.y, sizeof arguments.n};
  check(olLaunchKernel(queue, device, kernel, &sizes, NULL, 4, pointers, bytes));
#else
  check(olLaunchKernel(queue, device, kernel, &arguments, sizeof arguments, &sizes));
#endif
  check(olMemcpy(queue, values, host, arguments.y, device, sizeof values));
  check(olSyncQueue(queue));

  check(olMemFree(arguments.x));
  check(olMemFree(arguments.y));
  check(olDestroyQueue(queue));
  return values[COUNT - 1];
}

int main(int count, char **arguments) {
  if (count != 2) {
    fputs("usage: saxpy saxpy.offload\n", stderr);
    return 2;
  }
  size_t size;
  void *file = read_file(arguments[1], &size);
#ifdef OL_INIT_ARGS_INIT
  check(olInit(NULL));
#else
  check(olInit());
#endif
  check(olIterateDevices(note_device, NULL));

  int runs = 0;
  for (int i = 0; i < device_count; i++) {
    char name[256];
    ol_program_handle_t program;
    check(olGetDeviceInfo(devices[i], OL_DEVICE_INFO_PRODUCT_NAME, sizeof name, name));
    ol_result_t error = olCreateProgram(devices[i], file, size, &program);
    if (error) {
      fprintf(stderr, "%s: %s\n", name, error->Details);
      continue;
    }
    /* The CPU comes last, and also stands for host memory. */
    printf("%s: y[%d] = %g\n", name, COUNT - 1, run(devices[i], devices[device_count - 1], program));
    check(olDestroyProgram(program));
    runs++;
  }
  check(olShutDown());
  free(file);
  return runs == 0;
}
