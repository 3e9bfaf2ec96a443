// Built for each code object version, which is VERSION. Every value is read where that version keeps it.
#include "kernel.h"

#if VERSION == 4
#define GROUP_SIZE(axis) PACKET(u16, 4 + 2 * (axis))
#define GROUPS(axis) (PACKET(u32, 12 + 4 * (axis)) / GROUP_SIZE(axis))
#define OFFSET(axis) IMPLICIT(u64, 8 * (axis))
#define DYNAMIC_LDS (PACKET(u32, 28) - sizeof fixed)
#define DIMENSIONS PACKET(u16, 2)
#else
#define GROUP_SIZE(axis) IMPLICIT(u16, 12 + 2 * (axis))
#define GROUPS(axis) IMPLICIT(u32, 4 * (axis))
#define OFFSET(axis) (IMPLICIT(u64, 40 + 8 * (axis)) | IMPLICIT(u16, 18 + 2 * (axis)))
#define DYNAMIC_LDS IMPLICIT(u32, 120)
#define DIMENSIONS IMPLICIT(u16, 64)
#endif

static LDS volatile u32 fixed[16] __attribute__((loader_uninitialized));
extern LDS volatile u32 dynamic[];

// The grid's last work-item reports. `tag` leaves the explicit arguments short of a multiple of 8.
KERNEL geometry(u64 *out, u32 tag) {
  u32 group[3] = {__builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(), __builtin_amdgcn_workgroup_id_z()};
  u32 item[3] = {__builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y(), __builtin_amdgcn_workitem_id_z()};
#pragma unroll
  for (int axis = 0; axis < 3; axis++)
    if (group[axis] != GROUPS(axis) - 1 || item[axis] != GROUP_SIZE(axis) - 1)
      return;
#pragma unroll
  for (int axis = 0; axis < 3; axis++) {
    out[axis] = GROUPS(axis);
    out[3 + axis] = GROUP_SIZE(axis);
    out[6 + axis] = OFFSET(axis);
  }
  u32 words = DYNAMIC_LDS / 4;
  out[9] = DYNAMIC_LDS;
  fixed[item[0] % 16] = tag;
  if (words)
    dynamic[words - 1] = 1;
  out[10] = fixed[item[0] % 16] + (words ? dynamic[words - 1] : 0);
  out[11] = DIMENSIONS;
}
