/* extensions CONFORMANCE_CONTAINER SAXPY_CONTAINER IMAGE_FOR_THE_CPU
   The pools' controls and both forms of SYCL registration, on every device. */
#include <offload/OffloadSycl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) CHECK(code_of(call) == OL_ERRC_SUCCESS)

static ol_errc_t code_of(ol_result_t result) {
  if (result) puts(result->Details);
  return result ? result->Code : OL_ERRC_SUCCESS;
}

/* What clang 22 passes. */
struct image {
  uint16_t version;
  uint8_t offload_kind, image_kind;
  const char *triple, *compile_options, *link_options, *start, *end;
  const void *entries[2], *properties[2];
};
struct descriptor {
  uint16_t version, count;
  const struct image *images;
  const void *unused[2];
};

static struct image read_image(const char *path) {
  FILE *file = fopen(path, "rb");
  char *bytes = malloc(4 << 20);
  size_t size = fread(bytes, 1, 4 << 20, file);
  fclose(file);
  return (struct image){3, 8, 0, "", "", "", bytes, bytes + size, {0}, {0}};
}

static size_t pool(ol_device_handle_t device, olx_pool_info_t property) {
  size_t bytes;
  OK(olxGetPoolInfo(device, OL_ALLOC_TYPE_DEVICE, property, &bytes));
  return bytes;
}

static void test_pool(ol_device_handle_t device) {
  void *block, *again;
  OK(olxEmptyPools(device));
  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 1 << 20, &block));
  CHECK(pool(device, OLX_POOL_INFO_LIVE_BYTES) == 1 << 20 && pool(device, OLX_POOL_INFO_CACHED_BYTES) == 0);
  OK(olMemFree(block));
  CHECK(pool(device, OLX_POOL_INFO_LIVE_BYTES) == 0 && pool(device, OLX_POOL_INFO_CACHED_BYTES) == 1 << 20);
  OK(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 1 << 20, &again));
  CHECK(again == block);
  OK(olMemFree(again));
  OK(olxSetPoolLimit(device, OL_ALLOC_TYPE_DEVICE, 4096));
  CHECK(pool(device, OLX_POOL_INFO_LIMIT_BYTES) == 4096 && pool(device, OLX_POOL_INFO_CACHED_BYTES) == 0);
}

/* A freed block that has left the pool is no longer ours, whatever else the pool holds. */
static void test_address_that_changes_hands(ol_device_handle_t host) {
  enum { BLOCKS = 64, BYTES = 4096 };
  void *blocks[BLOCKS], *large;
  OK(olxSetPoolLimit(host, OL_ALLOC_TYPE_DEVICE, 8 << 20));
  OK(olMemAlloc(host, OL_ALLOC_TYPE_DEVICE, 1 << 20, &large));
  for (int i = 0; i < BLOCKS; i++) OK(olMemAlloc(host, OL_ALLOC_TYPE_DEVICE, BYTES, blocks + i));
  for (int i = 0; i < BLOCKS; i++) OK(olMemFree(blocks[i]));
  OK(olxEmptyPools(host));
  OK(olMemFree(large));
  int reused = 0;
  for (int i = 0; i < 4 * BLOCKS; i++) {
    char *own = malloc(BYTES / 4);
    for (int j = 0; j < BLOCKS; j++) reused += (uintptr_t)own - (uintptr_t)blocks[j] < BYTES;
    OK(olMemcpy(NULL, own, host, "text", host, 5));
    CHECK(!strcmp(own, "text"));
  }
  CHECK(reused > 0);
}

static ol_symbol_handle_t run_saxpy(ol_device_handle_t device) {
  ol_symbol_handle_t kernel, again;
  OK(olxGetRegisteredKernel(device, "saxpy", &kernel));
  OK(olxGetRegisteredKernel(device, "saxpy", &again));
  float *both;
  OK(olMemAlloc(device, OL_ALLOC_TYPE_MANAGED, 8, (void **)&both));
  both[0] = 3, both[1] = 4;
  struct { float a, *x, *y; uint32_t n; } arguments = {2, both, both + 1, 1};
  ol_kernel_launch_size_args_t sizes = {1, {1, 1, 1}, {1, 1, 1}, 0};
#ifdef OL_INIT_ARGS_INIT
  void *values[] = {&arguments.a, &arguments.x, &arguments.y, &arguments.n};
  OK(olLaunchKernel(NULL, device, kernel, &sizes, NULL, 4, values, (size_t[]){4, 8, 8, 4}));
#else
  OK(olLaunchKernel(NULL, device, kernel, &arguments, sizeof arguments, &sizes));
#endif
  CHECK(both[1] == 10 && kernel == again);
  OK(olMemFree(both));
  return kernel;
}

static ol_device_handle_t last;

static bool test_device(ol_device_handle_t device, void *unused) {
  (void)unused;
  run_saxpy(last = device);
  test_pool(device);
  return true;
}

int main(int count, char **paths) {
  CHECK(count == 4);
  struct image all = read_image(paths[1]), saxpy = read_image(paths[2]), bare = read_image(paths[3]);
  ol_symbol_handle_t kernel;
  size_t size;

  /* Constructors come before olInit, and do not run again after olShutDown. */
  __sycl_register_lib(saxpy.start, saxpy.end - saxpy.start);
  for (int round = 0; round < 2; round++) {
    if (round) OK(olShutDown());
#ifdef OL_INIT_ARGS_INIT
    OK(olInit(NULL));
#else
    OK(olInit());
#endif
    OK(olIterateDevices(test_device, NULL));
  }
  test_address_that_changes_hands(last);
  CHECK(code_of(olxGetRegisteredKernel(last, "bump", &kernel)) == OL_ERRC_NOT_FOUND);

  __sycl_register_lib(all.start, all.end - all.start);
  ol_symbol_handle_t first = run_saxpy(last), bump;
  OK(olxGetRegisteredKernel(last, "bump", &bump));
  __sycl_unregister_lib(saxpy.start, 0);
  __sycl_unregister_lib(saxpy.start, 0);
  CHECK(code_of(olGetSymbolInfoSize(first, OL_SYMBOL_INFO_KIND, &size)) == OL_ERRC_INVALID_ARGUMENT);
  OK(olGetSymbolInfoSize(bump, OL_SYMBOL_INFO_KIND, &size));
  CHECK(run_saxpy(last) != first);
  __sycl_unregister_lib(all.start, 0);
  CHECK(code_of(olxGetRegisteredKernel(last, "saxpy", &kernel)) == OL_ERRC_NOT_FOUND);

  struct descriptor descriptor = {1, 1, &bare, {0}};
  __sycl_register_lib(&descriptor, 0xbad);
  run_saxpy(last);
  __sycl_unregister_lib(&descriptor, 0xbad);
  CHECK(code_of(olxGetRegisteredKernel(last, "saxpy", &kernel)) == OL_ERRC_NOT_FOUND);

  __sycl_register_lib(all.start, 100); /* It is cut off, which is reported. */
  CHECK(code_of(olxGetRegisteredKernel(last, "saxpy", &kernel)) == OL_ERRC_NOT_FOUND);
  OK(olShutDown());
}
