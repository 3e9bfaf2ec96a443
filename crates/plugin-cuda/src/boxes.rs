//! Copies and fills of boxes: by the driver's copy engines or by a kernel, whichever is faster.

use crate::built_in::BuiltInRun;
use crate::device::CudaDevice;
use crate::sys::*;
use plugin_core::backend::{BoxCopy, BoxFill, CopyKind, Pitched};
use plugin_core::{Error, error};
use std::ffi::c_void;
use std::ptr::null_mut;

const PTX: &str = concat!(include_str!("boxes.ptx"), "\0");
/// The most that one work-item moves at a time.
const LARGEST_UNIT: usize = 16;
const GROUP_SIZE: [usize; 3] = [256, 256, 64];
const GROUP_ITEMS: usize = 256;
/// A box that would need more groups has each work-item move several units.
const MOST_GROUPS: usize = (1 << 16) - 1;
/// Every GPU states this as its largest pitch.
const LARGEST_PITCH: usize = i32::MAX as usize;
/// From this length of a row on, the copy engines cross to the host faster than a kernel does.
const LONG_ROW_BYTES: usize = 128;
/// Within the device the kernel is faster, unless it must move rows of this length in smaller units than these.
const LONG_UNALIGNED_ROW_BYTES: usize = 512;
const FAST_UNIT: usize = 4;
/// Up to this length, the kernel starts a single row sooner than the driver's plain copy does.
const SHORT_RANGE_BYTES: usize = 1 << 20;

pub type BoxRun = BuiltInRun<12>;

/// How one copy is done.
pub enum BoxPlan {
    Kernel(BoxRun),
    Driver(CUDA_MEMCPY3D),
    /// By a host callback. The driver's own copy within the host would block the caller.
    Host(BoxCopy),
}

impl BoxPlan {
    /// It is `None` if neither the driver nor the kernel can make `copy`, or a plain copy is as fast.
    pub fn of(device: &CudaDevice, copy: &BoxCopy) -> Option<Self> {
        let for_host = || device.system.mappings.of_box(copy);
        let by_kernel = || run(device, copy.to, copy.from, copy.size, [0; 16]).map(Self::Kernel);
        let by_driver = || {
            let fits = |end: Pitched| {
                end.row_pitch <= LARGEST_PITCH && end.plane_pitch.is_multiple_of(end.row_pitch)
            };
            (fits(copy.to) && fits(copy.from)).then(|| Self::Driver(params(&for_host())))
        };
        let (width, unit) = (copy.size[0], unit_of(copy.to, copy.from, copy.size));
        let is_short_and_aligned = width <= SHORT_RANGE_BYTES && unit == LARGEST_UNIT;
        match copy.kind {
            CopyKind::DeviceToDevice if copy.is_range() && is_short_and_aligned => by_kernel(),
            _ if copy.is_range() => None,
            CopyKind::HostToHost => Some(Self::Host(for_host())),
            CopyKind::ToPeer(_) | CopyKind::FromPeer(_) => by_driver(),
            CopyKind::HostToDevice | CopyKind::DeviceToHost if width >= LONG_ROW_BYTES => {
                by_driver().or_else(by_kernel)
            }
            _ if width >= LONG_UNALIGNED_ROW_BYTES && unit < FAST_UNIT => {
                by_driver().or_else(by_kernel)
            }
            _ => by_kernel().or_else(by_driver),
        }
    }
}

/// The error for a box that this back end has said it cannot take.
pub fn refusal() -> Error {
    error!(Unsupported, "CUDA has no call for this box")
}

/// The launch that makes `fill`, if each of the kernel's units is a whole number of its patterns.
pub fn fill_run(device: &CudaDevice, fill: &BoxFill<'_>) -> Option<BoxRun> {
    let (nothing, pattern) = (Pitched::new(0, 0, 0), fill.pattern);
    let suits = unit_of(fill.to, nothing, fill.size).is_multiple_of(pattern.len());
    let value = || std::array::from_fn(|index| pattern[index % pattern.len()]);
    suits.then(|| run(device, fill.to, nothing, fill.size, value()))?
}

/// The largest unit to which every row of both boxes is aligned at its start and its end.
fn unit_of(to: Pitched, from: Pitched, [width, ..]: [usize; 3]) -> usize {
    let bits = |end: Pitched| end.address | end.row_pitch | end.plane_pitch;
    1 << (bits(to) | bits(from) | width | LARGEST_UNIT).trailing_zeros()
}

fn run(
    device: &CudaDevice,
    to: Pitched,
    from: Pitched,
    size: [usize; 3],
    value: [u8; LARGEST_UNIT],
) -> Option<BoxRun> {
    let unit = unit_of(to, from, size);
    let (mut items_left, mut groups_left) = (GROUP_ITEMS, MOST_GROUPS);
    let (mut groups, mut group_size) = ([1; 3], [1; 3]);
    // The first axes get work-items first, since neighbours along them are nearest in memory.
    for (axis, count) in [size[0] / unit, size[1], size[2]].into_iter().enumerate() {
        let items = (count.min(items_left).next_power_of_two()).min(GROUP_SIZE[axis]);
        let covering = count.div_ceil(items).min(groups_left);
        (items_left, groups_left) = (items_left / items, groups_left / covering);
        (groups[axis], group_size[axis]) = (covering as u32, items as u32);
    }
    let [to, from] = [to, from].map(|end| [end.address, end.row_pitch, end.plane_pitch]);
    let mut arguments = [[0; 8]; 12];
    for (place, number) in arguments
        .iter_mut()
        .zip([to, from, size].as_flattened().iter().chain([&unit]))
    {
        *place = (*number as u64).to_le_bytes();
    }
    arguments[10..].as_flattened_mut().copy_from_slice(&value);
    Some(BoxRun {
        kernel: device.box_kernel.get(device, PTX, c"boxes")?,
        groups,
        group_size,
        arguments,
    })
}

/// The driver's form of `copy`, whose plane pitches are multiples of its row pitches.
pub fn params(copy: &BoxCopy) -> CUDA_MEMCPY3D {
    let (from_type, to_type) = match copy.kind {
        CopyKind::HostToDevice => (CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE),
        CopyKind::DeviceToHost => (CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST),
        CopyKind::DeviceToDevice => (CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE),
        _ => (CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED),
    };
    let BoxCopy { to, from, size, .. } = *copy;
    let height = |end: Pitched| end.plane_pitch.checked_div(end.row_pitch).unwrap_or(0);
    // The driver reads whichever address field the memory type names.
    CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: from_type,
        srcHost: from.address as *const c_void,
        srcDevice: from.address as CUdeviceptr,
        srcArray: null_mut(),
        reserved0: null_mut(),
        srcPitch: from.row_pitch,
        srcHeight: height(from),
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: to_type,
        dstHost: to.address as *mut c_void,
        dstDevice: to.address as CUdeviceptr,
        dstArray: null_mut(),
        reserved1: null_mut(),
        dstPitch: to.row_pitch,
        dstHeight: height(to),
        WidthInBytes: size[0],
        Height: size[1],
        Depth: size[2],
    }
}
