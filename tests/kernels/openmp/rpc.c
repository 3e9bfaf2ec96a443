// Kernels that call the host as LLVM's GPU C library does. `LLVM` is the version whose client they
// have, and 0 stands for a layout that the runtime does not know.
#include "kernel.h"

typedef struct { unsigned long lanes; unsigned opcode; } Header;
typedef struct {
  unsigned ports;
#if LLVM == 0
  void *doorbell;
#endif
  volatile unsigned *inbox, *outbox;
  volatile Header *header;
  volatile unsigned long *packet;
  unsigned locks[128];
} Client;

#if LLVM == 19
static Client client;
EXPORTED Client *__llvm_libc_rpc_client = &client;
#else
EXPORTED Client __llvm_rpc_client;
#define client __llvm_rpc_client
#endif

// Takes the first port, sends `data` unless it is 0, and waits for the answer.
KERNEL call_host(unsigned long data) {
  unsigned out = *client.outbox;
  while (!client.ports || *client.inbox != out) {}
  client.header->opcode = 'c' << 24;
  client.header->lanes = 1;
  if (data) *client.packet = data;
  *client.outbox = !out;
  while (*client.inbox == out) {}
}

KERNEL store(volatile unsigned long *out) { *out = 42; }

KERNEL store_at(unsigned long address) { *(volatile unsigned long *)address = 42; }
