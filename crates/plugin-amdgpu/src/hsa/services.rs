//! Refusing the kernels that need a service of HIP's.

pub use crate::services::has_hostcall_code;

use crate::services::{HOSTCALL_BUFFER, declares, uses};
use offload_image::KernelInfo;
use plugin_core::{Result, error};

/// Refuses a kernel that would follow one of the null pointers that this driver passes.
pub fn check(kernel: &KernelInfo, image_has_hostcall_code: impl Fn() -> bool) -> Result<()> {
    let uses = |kind: &str| uses(kernel, kind, &image_has_hostcall_code);
    let service = if declares(kernel, "hidden_printf_buffer") {
        "buffered printf"
    } else if uses(HOSTCALL_BUFFER) {
        "hostcall (printf, assert or malloc in device code)"
    } else if uses("hidden_heap_v1") {
        "the device heap (malloc or new in device code)"
    } else {
        return Ok(());
    };
    Err(error!(
        Unsupported,
        "kernel {:?} needs {service}, which HSA alone cannot give; \
         use the HIP driver (OFFLOAD_AMDGPU_DRIVER=hip, or AmdgpuDriver::Hip)",
        kernel.name
    ))
}
