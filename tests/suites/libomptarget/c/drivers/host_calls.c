/* An image with the client of LLVM's RPC, through which a GPU's C library calls the host. */
#include "check.h"

/* The device's runtime has its own from LLVM 20 on. */
#if __clang_major__ < 20
#pragma omp begin declare target device_type(nohost)
__attribute__((used, retain, visibility("protected"))) struct {
  uint32_t ports;
  volatile uint32_t *inbox, *outbox;
  volatile struct {
    uint64_t lanes;
    uint32_t opcode;
  } *headers;
  volatile uint64_t *packets;
  uint32_t locks[128];
} __llvm_rpc_client;
#pragma omp end declare target

/* Sends on the first port and waits for the answer, as LLVM's client does. */
static void call_host(void) {
#if defined(__AMDGPU__) || defined(__NVPTX__)
  uint32_t sent = !*__llvm_rpc_client.inbox;
  __llvm_rpc_client.headers->lanes = 1;
  __llvm_rpc_client.headers->opcode = 'o' << 24;
  __llvm_rpc_client.packets[0] = 0;
  *__llvm_rpc_client.outbox = sent;
  while (*__llvm_rpc_client.inbox != sent) {
  }
#endif
}
#else
void __llvm_omp_host_call(void *function, void *data, size_t bytes);

static void call_host(void) {
#if defined(__AMDGPU__) || defined(__NVPTX__)
  long data = 0;
  __llvm_omp_host_call(NULL, &data, sizeof data);
#endif
}
#endif

static const int region_line = __LINE__ + 2;
static int add_one(int value, bool calls_host) {
#pragma omp target map(tofrom : value)
  {
    if (calls_host)
      call_host();
    value++;
  }
  return value;
}

CASE(a_region_that_leaves_the_host_alone_runs_without_a_warning) { CHECK_EQUAL(add_one(1, false), 2); }

CASE(a_region_that_calls_the_host_ends_in_an_error) {
  expect_failure();
  expect_message("error*target region `*host_calls.c:%d` failed", region_line);
  expect_message("RPC");
  add_one(1, true);
}
