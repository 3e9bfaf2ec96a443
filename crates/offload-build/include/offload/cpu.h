// Kernels for the CPU, through clang or gcc. Part of <offload.h>.
//
// Kernel `k` is the function `k` and the descriptor `__offload_kernel_k`, an array of uint32_t:
// the version, flags, the number of parameters, and then each parameter's offset, size and kind
// (1: pointer, 0: value). With flag 1 the function is called for each work-item, on a fiber. With
// flag 2 it also needs the fiber's extension, and a runtime that has none refuses the image.

#define OFFLOAD_CPU_VERSION_ 1

typedef struct {
  uint32_t version;
  // The widest vectors that the processor has. 0: the architecture's baseline, 1: AVX2, 2: AVX-512.
  uint32_t vectors;
  uint32_t id[3], count[3], size[3];
  uint32_t is_cooperative;
  const char *arguments;
  void *shared;
  void (*barrier)(void *fiber);
} offload_group_t_;

// The ways in which a work-item can wait, other than at the group's barrier.
typedef struct {
  // Waits until each of `lanes` of the subgroup has brought a value or has returned.
  void (*exchange)(void *fiber, uint32_t lanes, uint64_t value);
  // Waits until no other lane can come to `place`, which is an address in the code.
  void (*gather)(void *fiber, uint64_t place);
  // Lets the group's other items run, but holds up its barrier.
  void (*pause)(void *fiber);
  // The group's barrier, which also waits for the other groups of a cooperative launch.
  void (*grid_barrier)(void *fiber);
  // The lanes that have just been let go from `exchange` or `gather`, and each one's value. They
  // run in the order of their numbers, and may change the values.
  uint32_t lanes;
  uint64_t values[32];
} offload_extension_t_;

typedef struct {
  uint32_t local_id[3];
  // If this is 0, the struct ends behind `fiber`.
  uint32_t is_extended;
  void *fiber;
  offload_extension_t_ *extension;
  uint32_t lane;
  // The item counts its polls here, starting from 0.
  uint32_t polls;
} offload_fiber_t_;

OFFLOAD_STATIC_ASSERT_(sizeof(offload_group_t_) == 72 && sizeof(offload_fiber_t_) == 40,
                       "the CPU device needs a 64-bit target");

// A grid has under 2^32 items an axis. Counting them in 32 bits shows the compiler that neither a
// 32-bit nor a 64-bit index wraps, which it must know to vectorise.
typedef struct {
  uint32_t global_id[3], local_id[3];
  offload_group_t_ group;
  // Both are null unless the item runs on a fiber. The second is copied from the first, which saves a
  // plain barrier a load.
  offload_fiber_t_ *own;
  void *fiber;
} offload_item_t_;

// The running work-item, for functions other than a kernel's body. The body has a parameter of the same
// name, so a program whose other functions ask for no ids never reads this, and the compiler removes it.
#if defined(__cplusplus)
extern __attribute__((device)) offload_item_t_ offload_item_;
#elif defined(OFFLOAD_BUILD_)
__attribute__((weak, visibility("hidden"))) _Thread_local offload_item_t_ offload_item_;
#else
static _Thread_local offload_item_t_ offload_item_;
#endif

// It copies field by field, so that the compiler can drop the fields that nothing reads.
OFFLOAD_INLINE_ void offload_set_group_(const offload_group_t_ *from) {
  offload_group_t_ *to = &offload_item_.group;
  to->id[0] = from->id[0], to->count[0] = from->count[0], to->size[0] = from->size[0];
  to->id[1] = from->id[1], to->count[1] = from->count[1], to->size[1] = from->size[1];
  to->id[2] = from->id[2], to->count[2] = from->count[2], to->size[2] = from->size[2];
  to->is_cooperative = from->is_cooperative, to->arguments = from->arguments;
  to->shared = from->shared, to->barrier = from->barrier;
}

// Makes `item` the running one. It is of the group that runs.
OFFLOAD_INLINE_ void offload_set_item_(const offload_item_t_ *item) {
  offload_item_.global_id[0] = item->global_id[0], offload_item_.local_id[0] = item->local_id[0];
  offload_item_.global_id[1] = item->global_id[1], offload_item_.local_id[1] = item->local_id[1];
  offload_item_.global_id[2] = item->global_id[2], offload_item_.local_id[2] = item->local_id[2];
  offload_item_.own = item->own, offload_item_.fiber = item->fiber;
}

// Makes `call`, during which other items run, and then makes this item the running one again.
#define OFFLOAD_WAIT_(call)                                                                        \
  __extension__({                                                                                  \
    const offload_item_t_ offload_waiting_ = offload_item_;                                        \
    call;                                                                                          \
    offload_set_item_(&offload_waiting_);                                                          \
  })

// offload-build can split a kernel at its barriers into loops over the items, which then need no fibers.
// It defines these functions for that copy of the code. In the other, they do nothing and give 0.
OFFLOAD_FUNCTION_ uint32_t offload_split_is_on_(void);
OFFLOAD_FUNCTION_ void offload_split_barrier_(void);
OFFLOAD_FUNCTION_ void offload_split_subgroup_barrier_(void);
OFFLOAD_FUNCTION_ uint32_t offload_split_subgroup_(void);
OFFLOAD_FUNCTION_ uint32_t offload_split_lane_(void);
OFFLOAD_FUNCTION_ uint32_t offload_split_ballot_(uint32_t condition);
OFFLOAD_FUNCTION_ uint32_t offload_split_shuffle_(uint32_t word, uint32_t lane);
#if defined(OFFLOAD_BUILD_)
#define OFFLOAD_IS_SPLIT_ offload_split_is_on_()
#else
#define OFFLOAD_IS_SPLIT_ 0
#endif

#define offload_global_id(axis) ((size_t)offload_item_.global_id[axis])
#define offload_local_id(axis) (+offload_item_.local_id[axis])
#define offload_group_id(axis) (+offload_item_.group.id[axis])
#define offload_group_size(axis) (+offload_item_.group.size[axis])
#define offload_group_count(axis) (+offload_item_.group.count[axis])
#define offload_global_size(axis) ((size_t)offload_group_count(axis) * offload_group_size(axis))
#define OFFLOAD_BARRIER_()                                                                         \
  __extension__({                                                                                  \
    if (OFFLOAD_IS_SPLIT_)                                                                         \
      offload_split_barrier_();                                                                    \
    else                                                                                           \
      OFFLOAD_WAIT_(offload_item_.group.barrier(offload_item_.fiber));                             \
  })

#if !defined(__cplusplus)
#include "cpu_entry.h"
#endif
