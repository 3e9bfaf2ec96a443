//! Losing a device on purpose, which is done only on a rig.

use crate::world::Site;
use offload::{Backend, Device, Grid, RawPointer, Result};
use std::ffi::c_char;

/// `ZE_RESULT_ERROR_DEVICE_LOST`.
const LEVEL_ZERO_DEVICE_LOST: u32 = 0x7000_0001;

fn has_in(variable: &str, text: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| value.contains(text))
}

/// Why this device cannot be lost on purpose, if it cannot.
pub fn obstacle(device: &Device) -> Option<&'static str> {
    let is_on_a_rig = match device.backend() {
        Backend::Host => return Some("a fault on the CPU ends the process"),
        Backend::Cuda => has_in("CUDA_RIG", "libcuda"),
        Backend::Amdgpu if has_in("OFFLOAD_AMDGPU_DRIVER", "hip") => {
            return Some("HIP ends the process on a fault");
        }
        Backend::Amdgpu => has_in("LD_PRELOAD", "librig_amd"),
        Backend::LevelZero => has_in("OFFLOAD_TEST_INTEL_RIG", "level-zero"),
        _ => false,
    };
    (!is_on_a_rig).then_some("a fault on a real GPU may harm other work; this needs a rig")
}

/// Makes the Level Zero rig, whose kernels cannot fault, lose its devices at the next launch.
fn lose_at_next_launch() {
    type Fail = unsafe extern "C" fn(*const c_char, u64, u32);
    // SAFETY: on the rig this is the rig's library, and `rig_fail` has that type.
    unsafe {
        let rig = libc::dlopen(c"libze_loader.so.1".as_ptr(), libc::RTLD_NOW);
        let fail: Option<Fail> = std::mem::transmute(libc::dlsym(rig, c"rig_fail".as_ptr()));
        let call = c"zeCommandListAppendLaunchKernel";
        fail.expect("the rig's control")(call.as_ptr(), 0, LEVEL_ZERO_DEVICE_LOST);
    }
}

/// Loses the site's device, and returns what the wait for the fault says.
pub fn cause(site: &Site) -> Result<()> {
    let (queue, bump) = (site.device.queue()?, site.program.kernel("bump")?);
    let mut address = RawPointer(4096);
    let counter = site.device.alloc::<u32>(1)?;
    if site.device.backend() == Backend::LevelZero {
        address = RawPointer(counter.device_address());
        lose_at_next_launch();
    }
    // SAFETY: the address is the counter's, or else nothing is mapped there and the kernel only faults.
    unsafe { queue.launch(&bump, Grid::new(1, 1), (address,)) }?;
    queue.synchronize()
}
