//! The C declarations of DLPack 1, through which array libraries share memory.

use pyo3::ffi::PyObject;
use std::ffi::{CStr, c_int, c_void};

pub const MAJOR_VERSION: u32 = 1;

pub const LEGACY_CAPSULE: &CStr = c"dltensor";
pub const VERSIONED_CAPSULE: &CStr = c"dltensor_versioned";
pub const TABLE_CAPSULE: &CStr = c"dlpack_exchange_api";

pub const CPU: i32 = 1;
pub const CUDA: i32 = 2;
pub const CUDA_HOST: i32 = 3;
pub const ROCM: i32 = 10;
pub const ROCM_HOST: i32 = 11;
pub const CUDA_MANAGED: i32 = 13;
pub const ONE_API: i32 = 14;

pub const READ_ONLY: u64 = 1;
pub const IS_COPIED: u64 = 2;

#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Device {
    pub kind: i32,
    pub index: i32,
}

impl Device {
    pub const HOST: Self = Self {
        kind: CPU,
        index: 0,
    };
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct DataType {
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
}

#[derive(Default)]
#[repr(C)]
pub struct Tensor {
    pub data: *mut c_void,
    pub device: Device,
    pub ndim: i32,
    pub dtype: DataType,
    pub shape: *const i64,
    /// They count elements. Null stands for C's order without gaps.
    pub strides: *const i64,
    pub byte_offset: u64,
}

#[repr(C)]
pub struct LegacyTensor {
    pub tensor: Tensor,
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[repr(C)]
pub struct VersionedTensor {
    pub version: [u32; 2],
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub flags: u64,
    pub tensor: Tensor,
}

/// The functions that a library offers as `__dlpack_c_exchange_api__`. They need the GIL, and set an
/// exception unless they return 0.
#[repr(C)]
pub struct ExchangeTable {
    pub version: [u32; 2],
    _older_table: usize,
    _owning_functions: [usize; 3],
    pub describe: Option<unsafe extern "C" fn(*mut PyObject, *mut Tensor) -> c_int>,
    pub current_stream: Option<unsafe extern "C" fn(i32, i32, *mut *mut c_void) -> c_int>,
}
