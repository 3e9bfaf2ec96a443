//! Checking a grid against a kernel and its device.

use super::{Grid, together};
use crate::memory::AXES;
use offload_image::{KernelInfo, Param, ParamKind};
use plugin_core::backend::{KernelHandle, KernelRecord, Launch, Limits};
use plugin_core::{Error, Result, error};

/// Each of several blocks of dynamic shared memory starts at a multiple of this.
const SHARED_BLOCK_ALIGN: u32 = 128;

/// The distance between blocks of dynamic shared memory that have `bytes` each.
pub(super) fn shared_distance(bytes: u32) -> u32 {
    (bytes.checked_next_multiple_of(SHARED_BLOCK_ALIGN)).unwrap_or(u32::MAX)
}

pub(super) struct KernelLimits {
    device: Limits,
    /// Up to these many groups, no group size takes the grid past the limit on work-items.
    safe_groups: [u32; 3],
    /// Whether only a cooperative launch will do.
    pub(super) needs_whole_grid: bool,
    pub(super) group_items: u32,
    pub(super) required_group_size: Option<[u32; 3]>,
    pub(super) required_cluster_size: Option<[u32; 3]>,
    pub(super) static_shared_bytes: u32,
    pub(super) dynamic_shared_bytes: u32,
    /// As in [`KernelInfo`]. The back end is asked for all these blocks as one.
    pub(super) shared_blocks: u32,
}

#[cold]
fn out_of_range(what: &str, axis: usize, value: i128, least: u32, limit: u64) -> Error {
    let axis = AXES[axis];
    if value < least.into() {
        return error!(
            InvalidArgument,
            "{what} along {axis} is {value}; it must be at least {least}"
        );
    }
    error!(
        InvalidArgument,
        "{what} along {axis} is {value}, over the device's limit of {limit}; use another axis, or loop in the kernel"
    )
}

#[inline]
fn check_axes(what: &str, values: [i128; 3], least: u32, limits: [u32; 3]) -> Result<[u32; 3]> {
    let is_wrong = |&axis: &usize| !(least.into()..=limits[axis].into()).contains(&values[axis]);
    match (0..3).find(is_wrong) {
        Some(axis) => Err(out_of_range(
            what,
            axis,
            values[axis],
            least,
            limits[axis].into(),
        )),
        None => Ok(values.map(|value| value as u32)),
    }
}

impl KernelLimits {
    pub(super) fn new(
        info: &KernelInfo,
        needs_whole_grid: bool,
        record: &KernelRecord,
        device: &Limits,
    ) -> Self {
        let compiled = info.max_group_items.unwrap_or(u32::MAX);
        let unused_shared_bytes = device
            .shared_bytes
            .saturating_sub(record.static_shared_bytes);
        // Each such parameter gets the launch's dynamic bytes for itself.
        let is_shared = |param: &&Param| param.kind == ParamKind::SharedPointer;
        let shares = info.params.iter().filter(is_shared).count();
        let safe_groups = |axis: usize| {
            let groups = device.grid_items[axis] / u64::from(device.group_size[axis].max(1));
            groups.min(device.groups[axis].into()) as u32
        };
        Self {
            device: device.clone(),
            safe_groups: std::array::from_fn(safe_groups),
            needs_whole_grid,
            group_items: record.max_group_items.min(device.group_items).min(compiled),
            required_group_size: info.required_group_size,
            required_cluster_size: record.required_cluster_size,
            static_shared_bytes: record.static_shared_bytes,
            dynamic_shared_bytes: match info.shared_blocks {
                0 => unused_shared_bytes / shares.max(1) as u32,
                blocks => unused_shared_bytes / blocks / SHARED_BLOCK_ALIGN * SHARED_BLOCK_ALIGN,
            },
            shared_blocks: info.shared_blocks,
        }
    }

    /// The launch, or `None` if the grid is empty.
    #[inline]
    pub(super) fn check<'a>(
        &self,
        kernel: KernelHandle,
        grid: &Grid,
        arguments: &'a [u8],
    ) -> Result<Option<Launch<'a>>> {
        // The driver's code pushes ours out of the processor's caches, so the usual case is kept
        // short and free of branches.
        let all_bits = grid
            .groups
            .into_iter()
            .chain(grid.group_size)
            .fold(0, |bits, axis| bits | axis);
        let narrow = |[x, y, z]: [i128; 3]| [x as u32, y as u32, z as u32];
        let (groups, group_size) = (narrow(grid.groups), narrow(grid.group_size));
        let within = |axes: [u32; 3], limits: [u32; 3]| {
            (0..3).fold(true, |all, axis| {
                all & (axes[axis].wrapping_sub(1) < limits[axis])
            })
        };
        let items: u128 = group_size.into_iter().map(u128::from).product();
        let is_usual = (all_bits >> u32::BITS == 0)
            & within(groups, self.safe_groups)
            & within(group_size, self.device.group_size)
            & (items <= self.group_items.into())
            & (grid.shared_bytes <= self.dynamic_shared_bytes as usize)
            & (self.shared_blocks == 0)
            & self.required_group_size.is_none()
            & self.required_cluster_size.is_none()
            & grid.cluster_size.is_none()
            & !self.needs_whole_grid
            & !grid.is_cooperative;
        if !is_usual {
            return self.check_each(kernel, *grid, arguments);
        }
        let mut launch = Launch::new(kernel, groups, group_size, arguments);
        launch.shared_bytes = grid.shared_bytes as u32;
        Ok(Some(launch))
    }

    #[cold]
    fn check_each<'a>(
        &self,
        kernel: KernelHandle,
        grid: Grid,
        arguments: &'a [u8],
    ) -> Result<Option<Launch<'a>>> {
        let group_size = check_axes("the group size", grid.group_size, 1, self.device.group_size)?;
        self.check_group_items(
            group_size
                .into_iter()
                .map(u64::from)
                .fold(1, u64::saturating_mul),
        )?;
        if let Some(required) = self
            .required_group_size
            .filter(|required| *required != group_size)
        {
            return Err(error!(
                InvalidArgument,
                "the group size is {group_size:?}, but the kernel was compiled for {required:?} alone"
            ));
        }
        let shared_bytes = self.check_shared(grid.shared_bytes)?;
        let groups = check_axes("the number of groups", grid.groups, 0, self.device.groups)?;
        for (axis, limit) in self.device.grid_items.into_iter().enumerate() {
            let items = u64::from(groups[axis]) * u64::from(group_size[axis]);
            if items > limit {
                return Err(out_of_range(
                    "the number of work-items",
                    axis,
                    items.into(),
                    0,
                    limit,
                ));
            }
        }
        let mut launch = Launch::new(kernel, groups, group_size, arguments);
        launch.shared_bytes = shared_bytes;
        if self.needs_whole_grid {
            together::check_is_cooperative(&grid, &self.device)?;
        }
        together::check_request(&grid, &self.device, self.required_cluster_size, &mut launch)?;
        Ok((!groups.contains(&0)).then_some(launch))
    }

    #[inline]
    pub(super) fn check_group_items(&self, items: u64) -> Result<()> {
        let limit = self.group_items;
        if (1..=limit.into()).contains(&items) {
            return Ok(());
        }
        Err(error!(
            InvalidArgument,
            "a group has {items} work-items; this kernel takes 1 to {limit} on this device"
        ))
    }

    /// What to ask of the back end for a launch with `bytes` of dynamic shared memory.
    #[inline]
    pub(super) fn check_shared(&self, bytes: usize) -> Result<u32> {
        let limit = self.dynamic_shared_bytes;
        let total = |bytes: u32| match self.shared_blocks {
            0 => bytes,
            blocks => blocks * shared_distance(bytes),
        };
        u32::try_from(bytes).ok().filter(|bytes| *bytes <= limit).map(total).ok_or_else(|| {
            error!(
                InvalidArgument,
                "{bytes} bytes of dynamic shared memory are over the limit of {limit}: the device has {}, and the kernel itself takes {}",
                self.device.shared_bytes,
                self.static_shared_bytes
            )
        })
    }
}
