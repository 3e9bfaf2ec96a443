#ifdef OFFLOAD_LLVM_23
/* The C API of offload. Its names, values and layouts are those of LLVM 23's liboffload.

   Every function returns OL_SUCCESS or an error, which is never freed. Any thread may call them.
   Each has a twin, named ...WithCodeLoc, that takes an ol_code_location_t * last. */
#else
/* The C API of offload. Its names, values and layouts are those of LLVM 22's liboffload.

   Every function returns OL_SUCCESS or an error, which is never freed. Any thread may call them.
   Each has a twin, named ...WithCodeLoc, that takes an ol_code_location_t * last. */
#endif
#ifndef OFFLOAD_API_H
#define OFFLOAD_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OL_VERSION_MAJOR 0
#define OL_VERSION_MINOR 0
#define OL_VERSION_PATCH 1
#define OL_SUCCESS NULL
#define OL_APICALL
#define OL_APIEXPORT

typedef struct ol_context_impl_t *ol_context_handle_t;
typedef struct ol_device_impl_t *ol_device_handle_t;
typedef struct ol_event_impl_t *ol_event_handle_t;
typedef struct ol_platform_impl_t *ol_platform_handle_t;
typedef struct ol_program_impl_t *ol_program_handle_t;
typedef struct ol_queue_impl_t *ol_queue_handle_t;
typedef struct ol_symbol_impl_t *ol_symbol_handle_t;

typedef enum ol_errc_t {
  OL_ERRC_SUCCESS = 0,
  OL_ERRC_UNKNOWN = 1,
  OL_ERRC_HOST_IO = 2,
  OL_ERRC_INVALID_BINARY = 3,
  OL_ERRC_INVALID_NULL_POINTER = 4,
  OL_ERRC_INVALID_ARGUMENT = 5,
  OL_ERRC_NOT_FOUND = 6,
  OL_ERRC_OUT_OF_RESOURCES = 7,
  OL_ERRC_INVALID_SIZE = 8,
  OL_ERRC_INVALID_ENUMERATION = 9,
  OL_ERRC_HOST_TOOL_NOT_FOUND = 10,
  OL_ERRC_INVALID_VALUE = 11,
  OL_ERRC_UNIMPLEMENTED = 12,
  OL_ERRC_UNSUPPORTED = 13,
  OL_ERRC_ASSEMBLE_FAILURE = 14,
  OL_ERRC_COMPILE_FAILURE = 15,
  OL_ERRC_LINK_FAILURE = 16,
  OL_ERRC_BACKEND_FAILURE = 17,
  OL_ERRC_UNINITIALIZED = 18,
  OL_ERRC_INVALID_NULL_HANDLE = 19,
  OL_ERRC_INVALID_PLATFORM = 20,
  OL_ERRC_INVALID_DEVICE = 21,
  OL_ERRC_INVALID_QUEUE = 22,
  OL_ERRC_INVALID_EVENT = 23,
  OL_ERRC_SYMBOL_KIND = 24,
  OL_ERRC_LAST = 25,
  OL_ERRC_FORCE_UINT32 = 0x7fffffff
} ol_errc_t;

typedef enum ol_platform_backend_t {
  OL_PLATFORM_BACKEND_UNKNOWN = 0,
  OL_PLATFORM_BACKEND_CUDA = 1,
  OL_PLATFORM_BACKEND_AMDGPU = 2,
  OL_PLATFORM_BACKEND_LEVEL_ZERO = 3,
  OL_PLATFORM_BACKEND_HOST = 4,
  OL_PLATFORM_BACKEND_LAST = 5,
  OL_PLATFORM_BACKEND_FORCE_UINT32 = 0x7fffffff
} ol_platform_backend_t;

/* A GPU is GPU, and the CPU is HOST. */
typedef enum ol_device_type_t {
  OL_DEVICE_TYPE_DEFAULT = 0,
  OL_DEVICE_TYPE_ALL = 1,
  OL_DEVICE_TYPE_GPU = 2,
  OL_DEVICE_TYPE_CPU = 3,
  OL_DEVICE_TYPE_HOST = 4,
  OL_DEVICE_TYPE_LAST = 5,
  OL_DEVICE_TYPE_FORCE_UINT32 = 0x7fffffff
} ol_device_type_t;

typedef enum ol_device_fp_capability_flag_t {
  OL_DEVICE_FP_CAPABILITY_FLAG_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1,
  OL_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_NEAREST = 2,
  OL_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_ZERO = 4,
  OL_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_INF = 8,
  OL_DEVICE_FP_CAPABILITY_FLAG_INF_NAN = 16,
  OL_DEVICE_FP_CAPABILITY_FLAG_DENORM = 32,
  OL_DEVICE_FP_CAPABILITY_FLAG_FMA = 64,
  OL_DEVICE_FP_CAPABILITY_FLAG_SOFT_FLOAT = 128,
  OL_DEVICE_FP_CAPABILITY_FLAG_LAST = 256,
  OL_DEVICE_FP_CAPABILITY_FLAG_FORCE_UINT32 = 0x7fffffff
} ol_device_fp_capability_flag_t;

typedef enum ol_alloc_type_t {
  OL_ALLOC_TYPE_HOST = 0, /* pinned host memory */
  OL_ALLOC_TYPE_DEVICE = 1, /* the device's own memory */
  OL_ALLOC_TYPE_MANAGED = 2, /* host and device use it at one address */
  OL_ALLOC_TYPE_LAST = 3,
  OL_ALLOC_TYPE_FORCE_UINT32 = 0x7fffffff
} ol_alloc_type_t;

typedef enum ol_symbol_kind_t {
  OL_SYMBOL_KIND_KERNEL = 0,
  OL_SYMBOL_KIND_GLOBAL_VARIABLE = 1,
  OL_SYMBOL_KIND_LAST = 2,
  OL_SYMBOL_KIND_FORCE_UINT32 = 0x7fffffff
} ol_symbol_kind_t;

#ifdef OFFLOAD_LLVM_23
typedef enum ol_event_flags_t {
  OL_EVENT_FLAGS_NONE = 0,
  OL_EVENT_FLAGS_ENABLE_PROFILING = 1, /* the event notes the device's time */
  OL_EVENT_FLAGS_LAST = 2,
  OL_EVENT_FLAGS_FORCE_UINT32 = 0x7fffffff
} ol_event_flags_t;

typedef enum ol_kernel_launch_prop_type_t {
  OL_KERNEL_LAUNCH_PROP_TYPE_NONE = 0, /* ends a list */
  OL_KERNEL_LAUNCH_PROP_TYPE_IS_COOPERATIVE = 1, /* a bool: all groups run at once */
  OL_KERNEL_LAUNCH_PROP_TYPE_LAST = 2,
  OL_KERNEL_LAUNCH_PROP_TYPE_FORCE_UINT32 = 0x7fffffff
} ol_kernel_launch_prop_type_t;

typedef enum ol_mem_migration_flag_t {
  OL_MEM_MIGRATION_FLAG_HOST_TO_DEVICE = 1,
  OL_MEM_MIGRATION_FLAG_DEVICE_TO_HOST = 2,
  OL_MEM_MIGRATION_FLAG_LAST = 4,
  OL_MEM_MIGRATION_FLAG_FORCE_UINT32 = 0x7fffffff
} ol_mem_migration_flag_t;

typedef enum ol_memory_register_flag_t {
  OL_MEMORY_REGISTER_FLAG_LOCK_MEMORY = 1,
  OL_MEMORY_REGISTER_FLAG_UNLOCK_MEMORY = 2,
  OL_MEMORY_REGISTER_FLAG_LAST = 4,
  OL_MEMORY_REGISTER_FLAG_FORCE_UINT32 = 0x7fffffff
} ol_memory_register_flag_t;

#endif
/* Properties, each with the type of its value. */
typedef enum ol_platform_info_t {
  OL_PLATFORM_INFO_NAME = 0, /* char[] */
  OL_PLATFORM_INFO_VENDOR_NAME = 1, /* char[] */
  OL_PLATFORM_INFO_VERSION = 2, /* char[] */
  OL_PLATFORM_INFO_BACKEND = 3, /* ol_platform_backend_t */
  OL_PLATFORM_INFO_LAST = 4,
  OL_PLATFORM_INFO_FORCE_UINT32 = 0x7fffffff
} ol_platform_info_t;

typedef enum ol_device_info_t {
  OL_DEVICE_INFO_TYPE = 0, /* ol_device_type_t */
  OL_DEVICE_INFO_PLATFORM = 1, /* ol_platform_handle_t */
  OL_DEVICE_INFO_NAME = 2, /* char[] */
  OL_DEVICE_INFO_PRODUCT_NAME = 3, /* char[] */
  OL_DEVICE_INFO_UID = 4, /* char[] */
  OL_DEVICE_INFO_VENDOR = 5, /* char[] */
  OL_DEVICE_INFO_DRIVER_VERSION = 6, /* char[] */
  OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE = 7, /* uint32_t */
  OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE_PER_DIMENSION = 8, /* ol_dimensions_t */
  OL_DEVICE_INFO_MAX_WORK_SIZE = 9, /* uint32_t */
  OL_DEVICE_INFO_MAX_WORK_SIZE_PER_DIMENSION = 10, /* ol_dimensions_t */
  OL_DEVICE_INFO_VENDOR_ID = 11, /* uint32_t */
  OL_DEVICE_INFO_NUM_COMPUTE_UNITS = 12, /* uint32_t */
  OL_DEVICE_INFO_MAX_CLOCK_FREQUENCY = 13, /* uint32_t, MHz */
  OL_DEVICE_INFO_MEMORY_CLOCK_RATE = 14, /* uint32_t, MHz */
  OL_DEVICE_INFO_ADDRESS_BITS = 15, /* uint32_t */
  OL_DEVICE_INFO_MAX_MEM_ALLOC_SIZE = 16, /* uint64_t, bytes */
  OL_DEVICE_INFO_GLOBAL_MEM_SIZE = 17, /* uint64_t, bytes */
  OL_DEVICE_INFO_WORK_GROUP_LOCAL_MEM_SIZE = 18, /* uint64_t, bytes */
  OL_DEVICE_INFO_SINGLE_FP_CONFIG = 19, /* ol_device_fp_capability_flags_t */
  OL_DEVICE_INFO_DOUBLE_FP_CONFIG = 20, /* ol_device_fp_capability_flags_t */
  OL_DEVICE_INFO_HALF_FP_CONFIG = 21, /* ol_device_fp_capability_flags_t */
  OL_DEVICE_INFO_NATIVE_VECTOR_WIDTH_CHAR = 22, /* uint32_t */
  OL_DEVICE_INFO_NATIVE_VECTOR_WIDTH_SHORT = 23, /* uint32_t */
  OL_DEVICE_INFO_NATIVE_VECTOR_WIDTH_INT = 24, /* uint32_t */
  OL_DEVICE_INFO_NATIVE_VECTOR_WIDTH_LONG = 25, /* uint32_t */
  OL_DEVICE_INFO_NATIVE_VECTOR_WIDTH_FLOAT = 26, /* uint32_t */
  OL_DEVICE_INFO_NATIVE_VECTOR_WIDTH_DOUBLE = 27, /* uint32_t */
  OL_DEVICE_INFO_NATIVE_VECTOR_WIDTH_HALF = 28, /* uint32_t */
#ifdef OFFLOAD_LLVM_23
  OL_DEVICE_INFO_SINGLE_FP_SUPPORT = 29, /* bool */
  OL_DEVICE_INFO_DOUBLE_FP_SUPPORT = 30, /* bool */
  OL_DEVICE_INFO_HALF_FP_SUPPORT = 31, /* bool */
  OL_DEVICE_INFO_COOPERATIVE_LAUNCH_SUPPORT = 32, /* bool */
  OL_DEVICE_INFO_LAST = 33,
#else
  OL_DEVICE_INFO_LAST = 29,
#endif
  OL_DEVICE_INFO_FORCE_UINT32 = 0x7fffffff
} ol_device_info_t;

typedef enum ol_mem_info_t {
  OL_MEM_INFO_DEVICE = 0, /* ol_device_handle_t */
  OL_MEM_INFO_BASE = 1, /* void * */
  OL_MEM_INFO_SIZE = 2, /* size_t */
  OL_MEM_INFO_TYPE = 3, /* ol_alloc_type_t */
  OL_MEM_INFO_LAST = 4,
  OL_MEM_INFO_FORCE_UINT32 = 0x7fffffff
} ol_mem_info_t;

typedef enum ol_queue_info_t {
  OL_QUEUE_INFO_DEVICE = 0, /* ol_device_handle_t */
  OL_QUEUE_INFO_EMPTY = 1, /* bool */
  OL_QUEUE_INFO_LAST = 2,
  OL_QUEUE_INFO_FORCE_UINT32 = 0x7fffffff
} ol_queue_info_t;

typedef enum ol_event_info_t {
  OL_EVENT_INFO_QUEUE = 0, /* ol_queue_handle_t */
  OL_EVENT_INFO_IS_COMPLETE = 1, /* bool */
  OL_EVENT_INFO_LAST = 2,
  OL_EVENT_INFO_FORCE_UINT32 = 0x7fffffff
} ol_event_info_t;

typedef enum ol_symbol_info_t {
  OL_SYMBOL_INFO_KIND = 0, /* ol_symbol_kind_t */
  OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS = 1, /* void * */
  OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE = 2, /* size_t */
  OL_SYMBOL_INFO_LAST = 3,
  OL_SYMBOL_INFO_FORCE_UINT32 = 0x7fffffff
} ol_symbol_info_t;

typedef uint32_t ol_device_fp_capability_flags_t;
#ifdef OFFLOAD_LLVM_23
typedef uint32_t ol_mem_migration_flags_t;
typedef uint32_t ol_memory_register_flags_t;
#else
typedef uint32_t ol_memory_register_flags_t; /* none is defined */
#endif

typedef struct ol_error_struct_t {
  ol_errc_t Code;
  const char *Details;
} ol_error_struct_t;
typedef const struct ol_error_struct_t *ol_result_t;

typedef struct ol_code_location_t {
  const char *FunctionName;
  const char *SourceFile;
  uint32_t LineNumber;
  uint32_t ColumnNumber;
} ol_code_location_t;

typedef struct ol_dimensions_t {
  uint32_t x, y, z;
} ol_dimensions_t;

typedef struct ol_kernel_launch_size_args_t {
  size_t Dimensions; /* ignored: set the axes that you do not use to 1 */
  struct ol_dimensions_t NumGroups;
  struct ol_dimensions_t GroupSize;
  size_t DynSharedMemory; /* bytes for each group */
} ol_kernel_launch_size_args_t;

#ifdef OFFLOAD_LLVM_23
typedef struct ol_kernel_launch_prop_t {
  ol_kernel_launch_prop_type_t type;
  void *data; /* points to the value */
} ol_kernel_launch_prop_t;
#define OL_KERNEL_LAUNCH_PROP_END {OL_KERNEL_LAUNCH_PROP_TYPE_NONE, NULL}

typedef struct ol_init_args_t {
  size_t Size; /* of this struct */
  uint32_t NumPlatforms; /* 0 means all */
  const ol_platform_backend_t *Platforms; /* the host is added if it is missing */
} ol_init_args_t;
#define OL_INIT_ARGS_INIT {sizeof(ol_init_args_t), 0, NULL}

typedef unsigned (*ol_platform_rpc_cb_t)(void *Port, unsigned NumLanes);
#endif
typedef bool (*ol_device_iterate_cb_t)(ol_device_handle_t Device, void *UserData);
typedef void (*ol_host_function_cb_t)(void *UserData);

#define OL_DECLARE(name, ...)    \
  ol_result_t name(__VA_ARGS__); \
  ol_result_t name##WithCodeLoc(__VA_ARGS__, ol_code_location_t *CodeLocation)

#ifdef OFFLOAD_LLVM_23
/* These are counted. The first olInit chooses the platforms, and NULL means all. The last
   olShutDown waits for all work, and frees whatever is left. */
OL_DECLARE(olInit, const ol_init_args_t *InitArgs);
#else
/* These are counted. The last olShutDown waits for all work, and frees whatever is left. */
ol_result_t olInit(void);
ol_result_t olInitWithCodeLoc(ol_code_location_t *CodeLocation);
#endif
ol_result_t olShutDown(void);
ol_result_t olShutDownWithCodeLoc(ol_code_location_t *CodeLocation);

/* Visits AMD's, NVIDIA's and Intel's GPUs and then the CPU, until Callback returns false. */
OL_DECLARE(olIterateDevices, ol_device_iterate_cb_t Callback, void *UserData);

/* The memory is aligned to 256 bytes, and is not cleared. */
OL_DECLARE(olMemAlloc, ol_device_handle_t Device, ol_alloc_type_t Type, size_t Size,
           void **AllocationOut);

#ifdef OFFLOAD_LLVM_23
/* Alignment is a power of two. On CUDA it is at most 2 MiB. */
OL_DECLARE(olMemAllocAligned, ol_device_handle_t Device, ol_alloc_type_t Type, size_t Size,
           size_t Alignment, void **AllocationOut);

/* Moves ranges of managed memory to the queue's device or to the host, in queue order. It is a
   hint, which other memory and some devices ignore. */
OL_DECLARE(olMemPrefetch, ol_queue_handle_t Queue, size_t Count, const void **Mems,
           const size_t *Sizes, ol_mem_migration_flags_t Flags);

#endif
/* Work that is already queued may go on using the memory. */
OL_DECLARE(olMemFree, void *Address);

#ifdef OFFLOAD_LLVM_23
/* Prepares host memory for copies. A range inside a registered one adds a use of that. Any other
   needs LOCK_MEMORY, without which nothing happens and PinnedPtr becomes NULL. */
OL_DECLARE(olMemRegister, ol_device_handle_t Device, void *Ptr, size_t Size,
           ol_memory_register_flags_t Flags, void **PinnedPtr);

/* Ends one use. With UNLOCK_MEMORY, it is an error if Ptr lies in no registered range. */
OL_DECLARE(olMemUnregister, ol_device_handle_t Device, void *Ptr,
           ol_memory_register_flags_t Flags);
#else
/* Prepares host memory for copies. A range inside a registered one adds a use of that. */
OL_DECLARE(olMemRegister, ol_device_handle_t Device, void *Ptr, size_t Size,
           ol_memory_register_flags_t Flags, void **PinnedPtr);
OL_DECLARE(olMemUnregister, ol_device_handle_t Device, void *Ptr);
#endif

/* Name host memory by the HOST device. Without a queue, the call waits for the copy. */
OL_DECLARE(olMemcpy, ol_queue_handle_t Queue, void *DstPtr, ol_device_handle_t DstDevice,
           const void *SrcPtr, ol_device_handle_t SrcDevice, size_t Size);

/* FillSize is a multiple of PatternSize. Without a queue, the call waits for the fill. */
OL_DECLARE(olMemFill, ol_queue_handle_t Queue, void *Ptr, size_t PatternSize,
           const void *PatternPtr, size_t FillSize);

/* A queue runs its work in order. Destroying it lets that work finish. */
OL_DECLARE(olCreateQueue, ol_device_handle_t Device, ol_queue_handle_t *Queue);
OL_DECLARE(olDestroyQueue, ol_queue_handle_t Queue);
OL_DECLARE(olSyncQueue, ol_queue_handle_t Queue);

#ifdef OFFLOAD_LLVM_23
/* Whether the queue's work has finished. It does not wait. */
OL_DECLARE(olQueryQueue, ol_queue_handle_t Queue, bool *IsQueueWorkCompleted);

/* There is no RPC server here, so this is always OL_ERRC_UNSUPPORTED. */
OL_DECLARE(olPlatformRegisterRPCCallback, ol_platform_handle_t Platform,
           ol_platform_rpc_cb_t Callback);

#endif
/* Callback runs on another thread, and must call neither this library nor a driver. */
OL_DECLARE(olLaunchHostFunction, ol_queue_handle_t Queue, ol_host_function_cb_t Callback,
           void *UserData);

/* An event is complete once the work that was queued before it has finished. */
#ifdef OFFLOAD_LLVM_23
OL_DECLARE(olCreateEvent, ol_queue_handle_t Queue, ol_event_flags_t Flags,
           ol_event_handle_t *Event);
#else
OL_DECLARE(olCreateEvent, ol_queue_handle_t Queue, ol_event_handle_t *Event);
#endif
OL_DECLARE(olDestroyEvent, ol_event_handle_t Event);
OL_DECLARE(olSyncEvent, ol_event_handle_t Event);

#ifdef OFFLOAD_LLVM_23
/* Waits for two profiling events of one device, and gives the milliseconds between them. */
OL_DECLARE(olGetEventElapsedTime, ol_event_handle_t StartEvent, ol_event_handle_t EndEvent,
           float *ElapsedTime);

#endif
/* Makes the queue's later work wait for the events, which may be of any device. */
OL_DECLARE(olWaitEvents, ol_queue_handle_t Queue, ol_event_handle_t *Events,
           size_t NumEvents);

/* Whether an image or container fits the device. If not, olCreateProgram's error says why. */
OL_DECLARE(olIsValidBinary, ol_device_handle_t Device, const void *ProgData,
           size_t ProgDataSize, bool *Valid);

/* The bytes are copied. Symbols end with their program. */
OL_DECLARE(olCreateProgram, ol_device_handle_t Device, const void *ProgData,
           size_t ProgDataSize, ol_program_handle_t *Program);
OL_DECLARE(olDestroyProgram, ol_program_handle_t Program);
OL_DECLARE(olGetSymbol, ol_program_handle_t Program, const char *Name,
           ol_symbol_kind_t Kind, ol_symbol_handle_t *Symbol);

/* The group size that fills the device best. */
OL_DECLARE(olCalculateOptimalOccupancy, ol_device_handle_t Device,
           ol_symbol_handle_t Kernel, size_t SharedMemory, size_t *GroupSize);

#ifdef OFFLOAD_LLVM_23
/* The most groups that a cooperative launch may have, with this group size and shared memory. */
OL_DECLARE(olGetKernelMaxCooperativeGroupCount, ol_device_handle_t Device,
           ol_symbol_handle_t Kernel, const ol_kernel_launch_size_args_t *LaunchSizeArgs,
           uint32_t *MaxGroupCount);

/* ArgPtrs and ArgSizes give the address and the size of each argument's value, which is copied.
   Properties is NULL, or ends with OL_KERNEL_LAUNCH_PROP_END. Without a queue, the call waits
   for the kernel. */
OL_DECLARE(olLaunchKernel, ol_queue_handle_t Queue, ol_device_handle_t Device,
           ol_symbol_handle_t Kernel, const ol_kernel_launch_size_args_t *LaunchSizeArgs,
           const ol_kernel_launch_prop_t *Properties, size_t NumArgs, void **ArgPtrs,
           const size_t *ArgSizes);
#else
/* ArgumentsData is a struct of the kernel's parameters, which is copied. Without a queue, the
   call waits for the kernel. */
OL_DECLARE(olLaunchKernel, ol_queue_handle_t Queue, ol_device_handle_t Device,
           ol_symbol_handle_t Kernel, const void *ArgumentsData, size_t ArgumentsSize,
           const ol_kernel_launch_size_args_t *LaunchSizeArgs);
#endif

/* A property's value, and the bytes that it takes. Ptr may point anywhere into an allocation. */
OL_DECLARE(olGetPlatformInfo, ol_platform_handle_t Platform, ol_platform_info_t PropName,
           size_t PropSize, void *PropValue);
OL_DECLARE(olGetPlatformInfoSize, ol_platform_handle_t Platform,
           ol_platform_info_t PropName, size_t *PropSizeRet);
OL_DECLARE(olGetDeviceInfo, ol_device_handle_t Device, ol_device_info_t PropName,
           size_t PropSize, void *PropValue);
OL_DECLARE(olGetDeviceInfoSize, ol_device_handle_t Device, ol_device_info_t PropName,
           size_t *PropSizeRet);
OL_DECLARE(olGetMemInfo, const void *Ptr, ol_mem_info_t PropName, size_t PropSize,
           void *PropValue);
OL_DECLARE(olGetMemInfoSize, const void *Ptr, ol_mem_info_t PropName,
           size_t *PropSizeRet);
OL_DECLARE(olGetQueueInfo, ol_queue_handle_t Queue, ol_queue_info_t PropName,
           size_t PropSize, void *PropValue);
OL_DECLARE(olGetQueueInfoSize, ol_queue_handle_t Queue, ol_queue_info_t PropName,
           size_t *PropSizeRet);
OL_DECLARE(olGetEventInfo, ol_event_handle_t Event, ol_event_info_t PropName,
           size_t PropSize, void *PropValue);
OL_DECLARE(olGetEventInfoSize, ol_event_handle_t Event, ol_event_info_t PropName,
           size_t *PropSizeRet);
OL_DECLARE(olGetSymbolInfo, ol_symbol_handle_t Symbol, ol_symbol_info_t PropName,
           size_t PropSize, void *PropValue);
OL_DECLARE(olGetSymbolInfoSize, ol_symbol_handle_t Symbol, ol_symbol_info_t PropName,
           size_t *PropSizeRet);

#undef OL_DECLARE

#ifdef __cplusplus
}
#endif
#endif
