//! Launches whose groups run together: all of them in a cooperative launch, or those of a cluster.

use super::Grid;
use crate::memory::AXES;
use offload_image::{KernelInfo, Metadata};
use plugin_core::backend::{Launch, Limits};
use plugin_core::{Result, error};

/// `offload-build` exports a variable with this before the name of each kernel that has a grid barrier.
const GRID_BARRIER_PREFIX: &str = "__offload_cooperative_";

/// Whether the groups of `kernel` wait for each other.
pub(super) fn needs_whole_grid(metadata: &Metadata, kernel: &KernelInfo) -> bool {
    let mut names = metadata.globals.iter().map(|global| &global.name);
    names.any(|name| name.strip_prefix(GRID_BARRIER_PREFIX) == Some(&kernel.name))
}

/// A variable that stands for the one word in which all grids of an image that was built from SPIR-V
/// meet. Launches that write it run one at a time.
pub(super) fn meeting_place(metadata: &Metadata) -> Option<&str> {
    let mut names = metadata.globals.iter().map(|global| &*global.name);
    names.find(|name| name.starts_with(GRID_BARRIER_PREFIX))
}

/// Refuses a plain launch of a kernel that [needs the whole grid](needs_whole_grid).
pub(super) fn check_is_cooperative(grid: &Grid, device: &Limits) -> Result<()> {
    match (grid.is_cooperative, device.has_cooperative_launch) {
        (true, _) => Ok(()),
        (false, true) => Err(error!(
            InvalidArgument,
            "the kernel has a barrier across the grid, but the launch is not cooperative; make it so"
        )),
        (false, false) => Err(error!(
            Unsupported,
            "the kernel has a barrier across the grid, but this device or its driver has no cooperative launches; split the kernel into two launches at the barrier"
        )),
    }
}

/// Checks what `grid` asks for against the device and the cluster size that the kernel was compiled
/// for, and puts it into `launch`. Whether the groups then fit on the device is left to [`check_room`].
pub(super) fn check_request(
    grid: &Grid,
    device: &Limits,
    required: Option<[u32; 3]>,
    launch: &mut Launch<'_>,
) -> Result<()> {
    if grid.is_cooperative && !device.has_cooperative_launch {
        return Err(error!(
            Unsupported,
            "this device or its driver has no cooperative launches; split the kernel into two launches where its groups wait for each other"
        ));
    }
    let given = grid.cluster_size.map(check_cluster_size).transpose()?;
    // A device without clusters runs each group as a cluster of one would be run.
    let given = given.filter(|size| device.has_clusters || *size != [1; 3]);
    if given.is_some() && !device.has_clusters {
        return Err(error!(
            Unsupported,
            "this device or its driver has no clusters, which need an NVIDIA GPU from sm_90 on; leave the cluster size out"
        ));
    }
    if let Some((given, required)) = given.zip(required).filter(|(given, it)| given != it) {
        return Err(error!(
            InvalidArgument,
            "the cluster size is {given:?}, but the kernel was compiled for {required:?} alone"
        ));
    }
    for (axis, size) in given.or(required).into_iter().flatten().enumerate() {
        if !launch.groups[axis].is_multiple_of(size) {
            return Err(error!(
                InvalidArgument,
                "the number of groups along {} is {}; it must be a multiple of the cluster size, which is {size}",
                AXES[axis],
                launch.groups[axis]
            ));
        }
    }
    launch.is_cooperative = grid.is_cooperative;
    // How many groups fit at once depends on the clusters, also where the kernel itself states them.
    launch.cluster_size = given.or(required.filter(|_| grid.is_cooperative && device.has_clusters));
    Ok(())
}

fn check_cluster_size(size: [i64; 3]) -> Result<[u32; 3]> {
    let is_wrong = |axis: &usize| !(1..=u16::MAX.into()).contains(&size[*axis]);
    match (0..3).find(is_wrong) {
        Some(axis) => Err(error!(
            InvalidArgument,
            "the cluster size along {} is {}; it must be at least 1, and 8 groups in all fit every GPU that has clusters",
            AXES[axis],
            size[axis]
        )),
        None => Ok(size.map(|axis| axis as u32)),
    }
}

/// Checks that the groups which must run together do fit, if the device holds `at_once` of them.
pub(super) fn check_room(launch: &Launch<'_>, at_once: u32) -> Result<()> {
    let groups: u128 = launch.groups.into_iter().map(u128::from).product();
    match launch.cluster_size {
        Some(size) if at_once == 0 => Err(error!(
            InvalidArgument,
            "the device has no room for a cluster of {size:?} such groups; use smaller clusters, of which 8 groups in all fit every GPU that has them"
        )),
        _ if launch.is_cooperative && groups > at_once.into() => Err(error!(
            InvalidArgument,
            "a cooperative launch runs all of its {groups} groups at once, but the device holds {at_once} of this size; launch at most that many, and loop in the kernel"
        )),
        _ => Ok(()),
    }
}
