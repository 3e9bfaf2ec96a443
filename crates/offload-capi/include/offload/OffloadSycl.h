/* The registration calls of liboffload_sycl. Find their kernels with olxGetRegisteredKernel. */
#ifndef OFFLOAD_SYCL_H
#define OFFLOAD_SYCL_H

#include "OffloadExtensions.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Start is a container of Size bytes, or clang 22's descriptor, with which Size is ignored.
   It must stay valid until it is unregistered. A failure is reported on stderr. */
void __sycl_register_lib(const void *Start, size_t Size);
void __sycl_unregister_lib(const void *Start, size_t Size);

#ifdef __cplusplus
}
#endif
#endif
