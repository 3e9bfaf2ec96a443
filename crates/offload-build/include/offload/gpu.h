// Kernels for GPUs, through clang. Part of <offload.h>.

#define OFFLOAD_GLOBAL __attribute__((address_space(1)))
#define OFFLOAD_LOCAL __attribute__((address_space(3)))
// AMD's loader finds only symbols with protected visibility.
#define OFFLOAD_VARIABLE __attribute__((visibility("protected"))) OFFLOAD_GLOBAL
#define OFFLOAD_SHARED(type, declarator)                                                           \
  static OFFLOAD_LOCAL __attribute__((loader_uninitialized)) type declarator

// All that a work-item cannot ask the hardware for is its dynamic shared memory.
typedef OFFLOAD_LOCAL char *offload_item_t_;
#define OFFLOAD_DYNAMIC_() offload_item_

#define OFFLOAD_AXIS_(prefix, axis)                                                                \
  ((uint32_t)((axis) == 0 ? prefix##x() : (axis) == 1 ? prefix##y() : prefix##z()))

#if defined(__NVPTX__)
#define offload_local_id(axis) OFFLOAD_AXIS_(__nvvm_read_ptx_sreg_tid_, axis)
#define offload_group_id(axis) OFFLOAD_AXIS_(__nvvm_read_ptx_sreg_ctaid_, axis)
#define offload_group_size(axis) OFFLOAD_AXIS_(__nvvm_read_ptx_sreg_ntid_, axis)
#define offload_group_count(axis) OFFLOAD_AXIS_(__nvvm_read_ptx_sreg_nctaid_, axis)
#define offload_global_size(axis) ((size_t)offload_group_count(axis) * offload_group_size(axis))
#define OFFLOAD_BARRIER_() __syncthreads()

#elif defined(__AMDGPU__)
// These builtins read the dispatch packet or the implicit arguments, as the code object version asks.
#define offload_local_id(axis) OFFLOAD_AXIS_(__builtin_amdgcn_workitem_id_, axis)
#define offload_group_id(axis) OFFLOAD_AXIS_(__builtin_amdgcn_workgroup_id_, axis)
#define offload_group_size(axis) OFFLOAD_AXIS_(__builtin_amdgcn_workgroup_size_, axis)
#define offload_global_size(axis) ((size_t)OFFLOAD_AXIS_(__builtin_amdgcn_grid_size_, axis))
#define offload_group_count(axis) ((uint32_t)offload_global_size(axis) / offload_group_size(axis))
#define OFFLOAD_BARRIER_()                                                                         \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(),            \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))

#else
#define offload_local_id(axis) ((uint32_t)__builtin_spirv_local_invocation_id(axis))
#define offload_group_id(axis) ((uint32_t)__builtin_spirv_workgroup_id(axis))
#define offload_group_size(axis) ((uint32_t)__builtin_spirv_workgroup_size(axis))
#define offload_group_count(axis) ((uint32_t)__builtin_spirv_num_workgroups(axis))
#define offload_global_size(axis) ((size_t)offload_group_count(axis) * offload_group_size(axis))
// The group is the scope (2); the order is sequential (0x10) for shared (0x100) and device (0x200) memory.
__attribute__((overloadable, convergent)) void __spirv_ControlBarrier(int, int, int);
#define OFFLOAD_BARRIER_() __spirv_ControlBarrier(2, 2, 0x310)
#endif

#define offload_global_id(axis)                                                                    \
  ((size_t)offload_group_id(axis) * offload_group_size(axis) + offload_local_id(axis))

#define OFFLOAD_ATOMIC_(operation, ...)                                                            \
  __scoped_atomic_##operation(__VA_ARGS__, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define offload_atomic_add(pointer, value) OFFLOAD_ATOMIC_(fetch_add, pointer, value)
#define offload_atomic_min(pointer, value) OFFLOAD_ATOMIC_(fetch_min, pointer, value)
#define offload_atomic_max(pointer, value) OFFLOAD_ATOMIC_(fetch_max, pointer, value)

#define OFFLOAD_NAME_(kernel, type, name) , name
#define OFFLOAD_REST_(first, ...) __VA_ARGS__
#define OFFLOAD_LIST_(...) OFFLOAD_REST_(__VA_ARGS__)

// A pointer without OFFLOAD_GLOBAL would be invalid in SPIR-V, so every GPU refuses it.
#define OFFLOAD_CHECK_(kernel, type, name)                                                         \
  __attribute__((unused)) OFFLOAD_GLOBAL const volatile void *name##_must_point_to_OFFLOAD_GLOBAL = \
      __builtin_choose_expr(OFFLOAD_IS_POINTER_(name), name, 0);

#define OFFLOAD_GPU_ENTRY_(kernel, shared, params, ...)                                            \
  __attribute__((device_kernel, visibility("protected"))) void kernel(OFFLOAD_LIST_ params) {      \
    OFFLOAD_EACH_(OFFLOAD_CHECK_, kernel, __VA_ARGS__)                                             \
    offload_body_##kernel(0, shared OFFLOAD_EACH_(OFFLOAD_NAME_, kernel, __VA_ARGS__));            \
  }

#define OFFLOAD_ENTRY_(kernel, ...)                                                                \
  OFFLOAD_GPU_ENTRY_(kernel, 0, (OFFLOAD_EACH_(OFFLOAD_PARAM_, kernel, __VA_ARGS__)), __VA_ARGS__)

#if defined(__SPIRV__)
// SPIR-V takes dynamic shared memory as a last parameter, whose type sets its alignment.
typedef uint32_t offload_aligned_t_ __attribute__((vector_size(16)));
#define OFFLOAD_GROUP_ENTRY_(kernel, ...)                                                          \
  OFFLOAD_GPU_ENTRY_(kernel, (offload_item_t_)offload_shared_,                                     \
                     (OFFLOAD_EACH_(OFFLOAD_PARAM_, kernel, __VA_ARGS__),                          \
                      OFFLOAD_LOCAL offload_aligned_t_ *offload_shared_),                          \
                     __VA_ARGS__)
#else
extern OFFLOAD_LOCAL char offload_shared_[] __attribute__((aligned(16)));
#define OFFLOAD_GROUP_ENTRY_(kernel, ...)                                                          \
  OFFLOAD_GPU_ENTRY_(kernel, offload_shared_,                                                      \
                     (OFFLOAD_EACH_(OFFLOAD_PARAM_, kernel, __VA_ARGS__)), __VA_ARGS__)
#endif
