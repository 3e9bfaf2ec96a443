// Atomics on GPUs. Part of <offload/atomic.h>.

// A GPU runs other items while one polls, so there is nothing to do.
OFFLOAD_INLINE_ void offload_poll_(void) {}

// Clang drops the order of most atomics for NVIDIA and SPIR-V, so an ordered one is a relaxed one
// between fences.
#define OFFLOAD_BETWEEN_FENCES_(can_release, can_acquire, ...)                                     \
  do {                                                                                             \
    if (order == OFFLOAD_SEQ_CST)                                                                  \
      offload_fence(OFFLOAD_SEQ_CST, scope);                                                       \
    else if (can_release && (order == OFFLOAD_RELEASE || order == OFFLOAD_ACQ_REL))                \
      offload_fence(OFFLOAD_RELEASE, scope);                                                       \
    __VA_ARGS__;                                                                                   \
    if (can_acquire && order != OFFLOAD_RELAXED && order != OFFLOAD_RELEASE)                       \
      offload_fence(OFFLOAD_ACQUIRE, scope);                                                       \
  } while (0)

// Each of these does one operation on `at`, in a function that also has `order` and `scope`, and puts
// the earlier value into `old`. The suffix and the kind of operand are those of PTX's instruction.
#define OFFLOAD_LOAD_() OFFLOAD_BETWEEN_FENCES_(0, 1, OFFLOAD_RELAXED_LOAD_())
#define OFFLOAD_STORE_() OFFLOAD_BETWEEN_FENCES_(1, 0, OFFLOAD_RELAXED_STORE_())
#define OFFLOAD_MODIFY_(...) OFFLOAD_BETWEEN_FENCES_(1, 1, OFFLOAD_RELAXED_MODIFY_(__VA_ARGS__))
#define OFFLOAD_SWAP_IF_(...) OFFLOAD_BETWEEN_FENCES_(1, 1, OFFLOAD_RELAXED_SWAP_IF_(__VA_ARGS__))
#define OFFLOAD_HAS_INTEGER_LIMITS_ 1
#define OFFLOAD_HAS_FLOAT_ADD_ 1

#if defined(OFFLOAD_NVIDIA)
// Clang ignores the scope here: it gives a compare-and-swap the system's, and all else the device's.
// Any other needs PTX, except in shared memory, which only one group reaches. The compiler nearly
// always knows where `at` points.
#define OFFLOAD_PTX_ATOM_(scope_name, rest, ...)                                                   \
  __asm__ volatile("atom" scope_name ".global." rest : __VA_ARGS__ : "memory")
#define OFFLOAD_PTX_ADDRESS_ "l"((__attribute__((address_space(1))) void *)at)
#if __CUDA_ARCH__ >= 600
#define OFFLOAD_HAS_DOUBLE_ADD_ 1
#define OFFLOAD_IN_SCOPE_(own_scope, builtin, ...)                                                 \
  if (scope == own_scope || __nvvm_isspacep_shared(at))                                            \
    builtin;                                                                                       \
  else if (scope == OFFLOAD_SCOPE_GROUP)                                                           \
    OFFLOAD_PTX_ATOM_(".cta", __VA_ARGS__);                                                        \
  else if (scope == OFFLOAD_SCOPE_DEVICE)                                                          \
    OFFLOAD_PTX_ATOM_("", __VA_ARGS__);                                                            \
  else                                                                                             \
    OFFLOAD_PTX_ATOM_(".sys", __VA_ARGS__)
#else
// These GPUs have only the device's scope.
#define OFFLOAD_HAS_DOUBLE_ADD_ 0
#define OFFLOAD_IN_SCOPE_(own_scope, builtin, ...) builtin
#endif
#define OFFLOAD_RELAXED_LOAD_() old = __atomic_load_n(at, __ATOMIC_RELAXED)
#define OFFLOAD_RELAXED_STORE_() __atomic_store_n(at, value, __ATOMIC_RELAXED)
#define OFFLOAD_RELAXED_MODIFY_(builtin, suffix, operand)                                          \
  OFFLOAD_IN_SCOPE_(OFFLOAD_SCOPE_DEVICE, old = OFFLOAD_ATOMIC_(builtin, at, value),               \
                    suffix " %0, [%1], %2;", "=" operand(old) : OFFLOAD_PTX_ADDRESS_, operand(value))
#define OFFLOAD_RELAXED_SWAP_IF_(suffix, operand)                                                  \
  OFFLOAD_IN_SCOPE_(OFFLOAD_SCOPE_SYSTEM,                                                          \
                    OFFLOAD_ATOMIC_(compare_exchange_n, at, &old, value, 0, __ATOMIC_RELAXED),     \
                    suffix " %0, [%1], %0, %2;", "+" operand(old) : OFFLOAD_PTX_ADDRESS_, operand(value))

#else
#define OFFLOAD_HAS_DOUBLE_ADD_ 1
// Expands `operation(..., scope)` with the scope as a constant. The system's scope stays right on
// the memory of the host or of another device, even if the user's flags rule out such memory.
#define OFFLOAD_IN_SCOPE_(operation, ...)                                                          \
  if (scope == OFFLOAD_SCOPE_GROUP)                                                                \
    operation(__VA_ARGS__, OFFLOAD_SCOPE_GROUP);                                                   \
  else if (scope == OFFLOAD_SCOPE_DEVICE)                                                          \
    operation(__VA_ARGS__, OFFLOAD_SCOPE_DEVICE);                                                  \
  else                                                                                             \
    [[clang::atomic(remote_memory, fine_grained_memory)]] {                                        \
      operation(__VA_ARGS__, OFFLOAD_SCOPE_SYSTEM);                                                \
    }
#define OFFLOAD_RELAXED_MODIFY_(builtin, suffix, operand)                                          \
  OFFLOAD_IN_SCOPE_(old = __scoped_atomic_##builtin, at, value, __ATOMIC_RELAXED)
#define OFFLOAD_RELAXED_SWAP_IF_(suffix, operand)                                                  \
  OFFLOAD_IN_SCOPE_(__scoped_atomic_compare_exchange_n, at, &old, value, 0, __ATOMIC_RELAXED,      \
                    __ATOMIC_RELAXED)

#ifdef OFFLOAD_AMD
#define OFFLOAD_RELAXED_LOAD_()                                                                    \
  OFFLOAD_IN_SCOPE_(old = __scoped_atomic_load_n, at, __ATOMIC_RELAXED)
#define OFFLOAD_RELAXED_STORE_()                                                                   \
  OFFLOAD_IN_SCOPE_(__scoped_atomic_store_n, at, value, __ATOMIC_RELAXED)
#else
// The back end turns clang's atomic loads and stores into plain ones, so these name the instructions.
OFFLOAD_SPIRV_CALL_ uint32_t __spirv_AtomicLoad(uint32_t *, int scope, int order);
OFFLOAD_SPIRV_CALL_ uint64_t __spirv_AtomicLoad(uint64_t *, int scope, int order);
OFFLOAD_SPIRV_CALL_ void __spirv_AtomicStore(uint32_t *, int, int, uint32_t value);
OFFLOAD_SPIRV_CALL_ void __spirv_AtomicStore(uint64_t *, int, int, uint64_t value);
#define OFFLOAD_SPIRV_LOAD_(at, scope) old = __spirv_AtomicLoad(at, scope, 0)
#define OFFLOAD_SPIRV_STORE_(at, scope) __spirv_AtomicStore(at, scope, 0, value)
#define OFFLOAD_RELAXED_LOAD_() OFFLOAD_IN_SCOPE_(OFFLOAD_SPIRV_LOAD_, at)
#define OFFLOAD_RELAXED_STORE_() OFFLOAD_IN_SCOPE_(OFFLOAD_SPIRV_STORE_, at)
#endif
#endif

#define OFFLOAD_ATOMIC_(operation, ...)                                                            \
  __scoped_atomic_##operation(__VA_ARGS__, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define offload_atomic_add(pointer, value) OFFLOAD_ATOMIC_(fetch_add, pointer, value)
#define offload_atomic_min(pointer, value) OFFLOAD_ATOMIC_(fetch_min, pointer, value)
#define offload_atomic_max(pointer, value) OFFLOAD_ATOMIC_(fetch_max, pointer, value)
