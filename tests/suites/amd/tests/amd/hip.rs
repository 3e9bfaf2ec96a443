//! HIP's versions, and how each behaves.

mod event_thread;
mod forks;
mod kernels;
mod streams;

pub use {event_thread::*, forks::*, kernels::*, streams::*};

use crate::queues::Folder;
use crate::shim::rocm_folder;
use crate::{Case, cases, folded, gpu};
use offload::{AmdgpuDriver, Result};
use std::path::Path;
use std::{env, fs};

pub(crate) const CASES: &[Case] = cases! {
    hip::the_rig_s_version_of_rocm_is_loaded: BOTH, Rig;
    hip::a_runtime_follows_one_that_has_ended: BOTH, Gpu;
    hip::exit_waits_for_the_handlers_of_finished_work: HIP, Rig;
    hip::exit_waits_for_work_that_is_finishing: HIP, Rig;
    hip::exit_leaves_hip_no_work_on_the_default_stream: HIP, Rig;
    hip::exit_waits_for_drops_when_the_cpu_came_first: HIP, Rig;
    hip::a_call_after_hip_has_ended_is_an_error: HIP, Gpu;
    hip::destructors_do_not_depend_on_the_event_thread: HIP, Rig;
    hip::without_atomics_only_a_real_hostcall_is_refused: HIP, Rig;
    hip::without_atomics_managed_memory_is_coarse_grained: HIP, Rig;
    faults::hip_reports_a_trap: HIP, Rig;
    faults::hip_reports_a_memory_fault: HIP, Rig;
    faults::hip_reports_a_fault_to_a_caller_that_is_far_ahead: HIP, Rig;
    hip::a_forked_child_exits_after_a_hostcall: HIP, Gpu;
    hip::the_stack_limit_follows_what_kernels_need: HIP, Gpu;
    hip::copies_within_the_host_do_not_wait_for_the_stream: HIP, Gpu;
    hip::a_prefetch_is_not_put_behind_other_work: HIP, Gpu;
    hip::another_library_s_capture_survives_allocations_and_loads: HIP, Gpu;
};

/// ROCr 7 does not start again once it has been shut down.
pub fn a_runtime_follows_one_that_has_ended(driver: AmdgpuDriver) -> Result<()> {
    for first in 0..3 {
        let mut folder = Folder::new(&gpu(driver))?;
        folder.fold(first..9)?;
        assert_eq!(folder.result()?, folded(first..9));
    }
    Ok(())
}

pub fn the_rig_s_version_of_rocm_is_loaded(driver: AmdgpuDriver) -> Result<()> {
    let major = env::var("OFFLOAD_TEST_ROCM").unwrap();
    let device = gpu(driver);
    if driver == AmdgpuDriver::Hip {
        let version: &str = &device.info().driver_version;
        assert!(version.starts_with(&format!("HIP {major}.")), "{version}");
    }

    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let is_rocm = |path: &&str| path.contains("/libhsa-") || path.contains("/libamd");
    let paths = (maps.lines()).filter_map(|line| line.find('/').map(|start| &line[start..]));
    let libraries: Vec<&str> = paths.filter(is_rocm).collect();
    let folder = rocm_folder().canonicalize().unwrap();
    for library in &libraries {
        assert!(Path::new(library).starts_with(&folder), "{library}");
    }
    // Only its file's name tells ROCr's version. That is 1.14 in ROCm 6.3, and 1.18 or more in ROCm 7.
    let rocr = (libraries.iter()).find_map(|path| path.split_once("/libhsa-runtime64.so.1."));
    let minor: u32 = rocr.unwrap().1.split('.').next().unwrap().parse().unwrap();
    assert_eq!(minor >= 18, major == "7", "ROCr is 1.{minor}");
    Ok(())
}
