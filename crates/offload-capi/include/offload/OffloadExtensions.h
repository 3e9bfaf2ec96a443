/* What offload adds to liboffload's API. A program that calls these does not run on LLVM's library. */
#ifndef OFFLOAD_EXTENSIONS_H
#define OFFLOAD_EXTENSIONS_H

#include "OffloadAPI.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum olx_pool_info_t {
  OLX_POOL_INFO_LIVE_BYTES = 0,   /* in allocations */
  OLX_POOL_INFO_CACHED_BYTES = 1, /* freed, and kept for reuse */
  OLX_POOL_INFO_LIMIT_BYTES = 2,  /* the most that is kept */
  OLX_POOL_INFO_FORCE_UINT32 = 0x7fffffff
} olx_pool_info_t;

/* A device has one pool for each type of allocation. */
ol_result_t olxGetPoolInfo(ol_device_handle_t Device, ol_alloc_type_t Type, olx_pool_info_t PropName,
                           size_t *Bytes);
ol_result_t olxSetPoolLimit(ol_device_handle_t Device, ol_alloc_type_t Type, size_t Bytes);

/* Returns all cached memory to the driver, waiting for work that still uses it. */
ol_result_t olxEmptyPools(ol_device_handle_t Device);

/* Lets launches that come close together reach the driver a moment later, in runs that cost far less.
   Wait for the queue before another library uses its results: cudaDeviceSynchronize is not enough.
   OFFLOAD_BATCH=1 turns it on for every new queue, and OFFLOAD_BATCH=0 forbids it. */
ol_result_t olxSetQueueBatching(ol_queue_handle_t Queue, bool IsOn);

/* Notes the kernels of an image or container, whose bytes must stay until it is unregistered.
   These two load no driver, and need no olInit. */
ol_result_t olxRegisterBinary(const void *ProgData, size_t ProgDataSize);
ol_result_t olxUnregisterBinary(const void *ProgData);

/* The kernel from the first registered binary that has it in an image that fits the device.
   The symbol ends when that binary is unregistered. */
ol_result_t olxGetRegisteredKernel(ol_device_handle_t Device, const char *Name,
                                   ol_symbol_handle_t *Kernel);

#ifdef __cplusplus
}
#endif
#endif
