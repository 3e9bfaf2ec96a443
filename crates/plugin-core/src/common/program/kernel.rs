//! A kernel, with all that a launch needs worked out in advance.

use super::Program;
use super::arguments::{Arguments, Block};
use super::conventions::TargetRegion;
use super::limits::KernelLimits;
use crate::backend::{DeviceInfo, KernelHandle, KernelRecord, Launch};
use crate::common::timeline::Held;
use crate::common::{Device, Grid};
use crate::{Error, Result, error};
use offload_image::{KernelEnvironment, KernelInfo, Param, ParamKind};
use std::sync::Arc;

/// Most kernels run best with groups of about this size.
const USUAL_GROUP_ITEMS: u32 = 256;

/// An entry point of a loaded program, which it keeps loaded.
#[derive(Clone)]
pub struct Kernel(pub(in crate::common) Arc<Inner>);

pub(in crate::common) struct Inner {
    program: Program,
    prepared: Arc<Prepared>,
}

impl Held for Inner {
    fn kernel_names(&self) -> Vec<&str> {
        vec![&self.prepared.name]
    }
}

pub(super) struct Prepared {
    name: String,
    handle: KernelHandle,
    /// Those that the caller supplies.
    params: Vec<Param>,
    block_bytes: usize,
    limits: KernelLimits,
    target_region: Option<TargetRegion>,
}

impl Prepared {
    pub(super) fn new(
        info: &KernelInfo,
        environment: KernelEnvironment,
        record: &KernelRecord,
        device: &DeviceInfo,
    ) -> Self {
        let params = info
            .params
            .iter()
            .filter(|param| param.kind != ParamKind::SharedPointer);
        let limits = KernelLimits::new(info, record, &device.limits);
        Self {
            name: info.name.clone(),
            handle: record.handle,
            params: params.copied().collect(),
            block_bytes: info.param_bytes(),
            target_region: TargetRegion::new(environment, limits.group_items, device),
            limits,
        }
    }
}

impl Kernel {
    pub(super) fn new(program: &Program, prepared: &Arc<Prepared>) -> Self {
        Self(Arc::new(Inner {
            program: program.clone(),
            prepared: Arc::clone(prepared),
        }))
    }

    #[inline]
    pub(super) fn target_region(&self) -> Option<&TargetRegion> {
        self.0.prepared.target_region.as_ref()
    }

    /// Its name in the image.
    #[inline]
    pub fn name(&self) -> &str {
        &self.0.prepared.name
    }

    /// The program that it belongs to.
    #[inline]
    pub fn program(&self) -> &Program {
        &self.0.program
    }

    /// The parameters that a caller supplies.
    #[inline]
    pub fn params(&self) -> &[Param] {
        &self.0.prepared.params
    }

    /// The most work-items in a group.
    pub fn max_group_items(&self) -> u32 {
        self.0.prepared.limits.group_items
    }

    /// The shared memory that every group takes.
    pub fn static_shared_bytes(&self) -> u32 {
        self.0.prepared.limits.static_shared_bytes
    }

    /// The most dynamic shared memory that a group may ask for.
    pub fn max_shared_bytes(&self) -> u32 {
        self.0.prepared.limits.dynamic_shared_bytes
    }

    /// How many groups of this shape one compute unit holds at once.
    pub fn groups_per_unit(&self, group_items: u32, shared_bytes: usize) -> Result<u32> {
        let (device, Prepared { handle, limits, .. }) =
            (self.program().device(), &*self.0.prepared);
        limits.check_group_items(group_items.into())?;
        let shared_bytes = limits.check_shared(shared_bytes)?;
        // SAFETY: the program is loaded.
        let known = device.start()?.driver.call(|backend| unsafe {
            backend.groups_per_unit(*handle, group_items, shared_bytes)
        })?;
        Ok(known.unwrap_or_else(|| {
            let DeviceInfo {
                limits: unit,
                warp_size,
                ..
            } = device.info();
            let by_items = unit.items_per_unit / group_items.next_multiple_of((*warp_size).max(1));
            let by_shared = unit
                .shared_bytes
                .checked_div(limits.static_shared_bytes + shared_bytes);
            by_items.min(by_shared.unwrap_or(u32::MAX)).max(1)
        }))
    }

    /// The group size that fills the device best.
    pub fn best_group_items(&self, shared_bytes: usize) -> Result<u32> {
        let Prepared { handle, limits, .. } = &*self.0.prepared;
        let shared_bytes = limits.check_shared(shared_bytes)?;
        let driver = &self.program().device().start()?.driver;
        // SAFETY: the program is loaded.
        let known =
            driver.call(|backend| unsafe { backend.best_group_items(*handle, shared_bytes) })?;
        let required = limits
            .required_group_size
            .map(|size| size.into_iter().fold(1, u32::saturating_mul));
        Ok(required
            .or(known)
            .unwrap_or(USUAL_GROUP_ITEMS)
            .min(limits.group_items))
    }

    /// Checks a launch on `device`, and hands it to `add`; an empty one as `None`.
    #[inline]
    pub(in crate::common) fn prepare<T>(
        &self,
        device: &Device,
        grid: &Grid,
        arguments: Arguments<'_>,
        add: impl FnOnce(Option<&Launch<'_>>) -> Result<T>,
    ) -> Result<T> {
        let Prepared {
            handle,
            params,
            block_bytes,
            limits,
            ..
        } = &*self.0.prepared;
        let mut block = Block::new();
        let checked = self.check_device(device).and_then(|()| {
            let arguments = arguments.lay_out(params, *block_bytes, device, &mut block)?;
            limits.check(*handle, grid, arguments)
        });
        add(checked.map_err(|error| self.launch_error(error))?.as_ref())
    }

    #[inline]
    fn check_device(&self, device: &Device) -> Result<()> {
        let ours = self.program().device();
        if ours == device {
            return Ok(());
        }
        Err(error!(
            InvalidArgument,
            "it is loaded on {}, not {}; load the program on each device",
            ours.label(),
            device.label()
        ))
    }

    #[cold]
    pub(in crate::common) fn launch_error(&self, error: Error) -> Error {
        error.context(format_args!("launching `{}`", self.name().escape_debug()))
    }
}
