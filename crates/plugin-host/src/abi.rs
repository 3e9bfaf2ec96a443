//! How a compiled kernel is called. `offload/cpu.h` in `offload-build` declares the other side.

use bytemuck::{Pod, Zeroable};
use std::ffi::c_void;

pub const VERSION: u32 = 1;
/// A kernel's descriptor is the symbol whose name is this prefix and then the kernel's name.
pub const DESCRIPTOR_PREFIX: &str = "__offload_kernel_";
/// The descriptor's flag for a kernel that is called for each work-item, on a fiber.
pub const USES_FIBERS: u32 = 1;

pub type GroupEntry = unsafe extern "C" fn(&Group);
pub type ItemEntry = unsafe extern "C" fn(&Group, &Fiber);

/// What a kernel is told about the work-group that it runs.
#[repr(C)]
pub struct Group {
    pub version: u32,
    pub vectors: u32,
    pub id: [u32; 3],
    pub count: [u32; 3],
    pub size: [u32; 3],
    pub reserved: u32,
    pub arguments: *const CacheLine,
    pub shared: *mut CacheLine,
    pub barrier: unsafe extern "C" fn(*const c_void),
}

/// What a kernel with barriers is told about the work-item that it runs.
#[repr(C)]
pub struct Fiber {
    pub local_id: [u32; 3],
    pub reserved: u32,
    /// What the kernel passes to [`Group::barrier`].
    pub fiber: *const c_void,
}

const _: () = assert!(size_of::<Group>() == 72 && size_of::<Fiber>() == 24);

/// The unit of argument blocks and shared memory, which are aligned and padded to it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct CacheLine([u8; 64]);

/// The number of cache lines that `bytes` take.
pub fn lines_for(bytes: usize) -> usize {
    bytes.div_ceil(size_of::<CacheLine>())
}

/// Which of a kernel's builds this processor can run, for [`Group::vectors`].
#[cfg(target_arch = "x86_64")]
pub fn widest_vectors() -> u32 {
    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    match (
        has!("avx2" "fma" "bmi1" "bmi2"),
        has!("avx512f" "avx512vl" "avx512bw" "avx512dq"),
    ) {
        (false, _) => 0,
        (true, false) => 1,
        (true, true) => 2,
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn widest_vectors() -> u32 {
    0
}

/// Moves `id` to the next place in `extent`, with x changing fastest.
#[inline]
pub fn advance(id: &mut [u32; 3], extent: [u32; 3]) {
    for (index, end) in id.iter_mut().zip(extent) {
        *index += 1;
        if *index < end {
            return;
        }
        *index = 0;
    }
}
