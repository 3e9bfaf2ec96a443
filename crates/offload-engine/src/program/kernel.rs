//! A kernel, with all that a launch needs worked out in advance.

use super::limits::{KernelLimits, shared_distance};
use super::select::{ChosenImage, Code, Selected};
use super::sizing::Sizing;
use super::{Grid, LoadedImage, Program, together};
use crate::device::Device;
use crate::memory::{Memory, Region};
use crate::messages::KernelMessages;
use crate::process::Context;
use crate::timeline::{AcceptedShapes, KeptAlive, Operation, Timeline};
use offload_image::{KernelEnvironment, KernelInfo, Metadata, Param, Signature};
use plugin_core::backend::{DeviceInfo, HostFunction, KernelHandle, KernelRecord, Launch};
use plugin_core::{Error, Result};
use std::sync::{Arc, OnceLock};

/// Most kernels run best with groups of about this size.
const USUAL_GROUP_ITEMS: u32 = 256;

/// An entry point of a loaded program, which it keeps loaded.
#[derive(Clone)]
pub struct Kernel(Arc<Inner>);

pub(crate) struct Inner {
    program: Program,
    prepared: Arc<Prepared>,
    /// See [`together::meeting_place`].
    meeting_place: Option<Memory>,
}

impl KeptAlive for Inner {
    fn visit_kernels(&self, visit: &mut dyn FnMut(&str, usize)) {
        visit(self.prepared.label(), self.program.identity());
    }

    #[inline]
    fn note_run(&self, timeline: &Arc<Timeline>, number: u64, operation: Operation<'_>) {
        if let (Some(messages), Operation::Launch(launch, ..)) =
            (&self.prepared.messages, operation)
        {
            messages.note_launch(timeline, number, launch.arguments);
        }
    }
}

/// What a launch needs to know of a kernel that an OpenMP compiler made.
pub(crate) struct TargetRegion {
    pub(crate) environment: KernelEnvironment,
    pub(crate) sizing: Sizing,
}

pub(super) struct Prepared {
    name: String,
    label: OnceLock<String>,
    handle: KernelHandle,
    /// It is set if a kernel of its image has `printf` or `assert`.
    messages: Option<KernelMessages>,
    /// Those that the caller supplies.
    params: Vec<Param>,
    argument_bytes: usize,
    limits: KernelLimits,
    target_region: Option<TargetRegion>,
    /// It is `None` if no launch tells whether the driver will accept another.
    accepted_shapes: Option<AcceptedShapes>,
}

impl Prepared {
    #[inline]
    fn label(&self) -> &str {
        self.label.get().unwrap_or(&self.name)
    }

    pub(super) fn needs_whole_grid(&self) -> bool {
        self.limits.needs_whole_grid
    }

    pub(super) fn new(
        info: &KernelInfo,
        environment: KernelEnvironment,
        needs_whole_grid: bool,
        record: &KernelRecord,
        device: &DeviceInfo,
        messages: Option<KernelMessages>,
    ) -> Self {
        let params = info.params.iter().filter(|param| param.kind.is_given());
        let limits = KernelLimits::new(info, needs_whole_grid, record, &device.limits);
        Self {
            name: info.name.clone(),
            label: OnceLock::new(),
            handle: record.handle,
            messages,
            params: params.copied().collect(),
            argument_bytes: info.param_bytes(),
            target_region: (environment != KernelEnvironment::default()).then(|| TargetRegion {
                sizing: Sizing::new(&environment, limits.group_items, info.private_bytes, device)
                    .with_settings(),
                environment,
            }),
            limits,
            accepted_shapes: (!record.may_refuse_grids).then(AcceptedShapes::default),
        }
    }
}

impl Kernel {
    pub(super) fn new(
        program: &Program,
        prepared: Arc<Prepared>,
        meeting_place: Option<Memory>,
    ) -> Self {
        Self(Arc::new(Inner {
            program: program.clone(),
            prepared,
            meeting_place,
        }))
    }

    /// Makes a kernel of a Rust function, whose signature is `info`.
    pub fn of_function(device: &Device, info: KernelInfo, function: HostFunction) -> Result<Self> {
        let started = device.start()?;
        let guarded: HostFunction = Arc::new(move |group, arguments| {
            Context::DriverThread.enter(|| function(group, arguments));
        });
        let handle = started
            .queues
            .call(|backend| backend.load_function(guarded))?;
        let name = info.name.clone();
        let mut metadata = Metadata::default();
        metadata.kernels.push(info);
        let source = Selected {
            image: ChosenImage {
                format: None,
                target: device.info().target.to_string(),
            },
            format: None,
            code: Code::NONE,
            metadata,
            options: String::new(),
            signatures: None,
            compiler: None,
            translated: None,
        };
        Program::of_image(&LoadedImage::new(started, source, handle)).kernel(&name)
    }

    /// What a queue must keep alive while it runs the kernel.
    #[inline]
    pub(crate) fn kept_alive(&self) -> &Arc<Inner> {
        &self.0
    }

    /// What each launch writes besides its arguments.
    #[inline]
    pub(crate) fn meeting_place(&self) -> Option<Region<'_>> {
        self.0.meeting_place.as_ref().map(Memory::region)
    }

    #[inline]
    pub(crate) fn target_region(&self) -> Option<&TargetRegion> {
        self.0.prepared.target_region.as_ref()
    }

    #[inline]
    pub(crate) fn accepted_shapes(&self) -> Option<&AcceptedShapes> {
        self.0.prepared.accepted_shapes.as_ref()
    }

    /// The handle that its launches have, and its messages, if its image has any.
    pub(crate) fn messages(&self) -> Option<(KernelHandle, &KernelMessages)> {
        let prepared = &*self.0.prepared;
        Some((prepared.handle, prepared.messages.as_ref()?))
    }

    /// Its name in the image.
    #[inline]
    pub fn name(&self) -> &str {
        &self.0.prepared.name
    }

    /// What the profile and errors call it: the label that it was given, or else its name.
    #[inline]
    pub fn label(&self) -> &str {
        self.0.prepared.label()
    }

    /// Gives it the label that `make` returns, unless it has been given one.
    #[inline]
    pub fn label_once(&self, make: impl FnOnce() -> String) {
        self.0.prepared.label.get_or_init(make);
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

    /// Its declaration, if its image records one that agrees with its [parameters](Self::params).
    pub fn signature(&self) -> Option<Signature> {
        let stored =
            (self.program().loaded_images()).filter_map(|it| it.source.signatures.as_ref());
        let mut all = stored.flat_map(|it| it.read().unwrap_or_default());
        all.find(|it| it.symbol == self.name())
            .filter(|it| it.agrees_with(self.params()))
    }

    /// The most work-items in a group.
    pub fn max_group_items(&self) -> u32 {
        self.0.prepared.limits.group_items
    }

    /// The only group size that it accepts.
    pub fn required_group_size(&self) -> Option<[u32; 3]> {
        self.0.prepared.limits.required_group_size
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
        let known = device.start()?.queues.call(|backend| unsafe {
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

    /// The most groups of this shape in a cooperative launch. It fails on a device that has none.
    pub fn max_cooperative_groups(&self, group_items: u32, shared_bytes: usize) -> Result<u32> {
        let Prepared { handle, limits, .. } = &*self.0.prepared;
        limits.check_group_items(group_items.into())?;
        let groups = limits.required_cluster_size.unwrap_or([1; 3]);
        let mut launch = Launch::new(*handle, groups, [group_items, 1, 1], &[]);
        launch.shared_bytes = limits.check_shared(shared_bytes)?;
        let grid = Grid::new(groups, group_items).cooperative();
        let device = &self.program().device().info().limits;
        together::check_request(&grid, device, limits.required_cluster_size, &mut launch)?;
        self.groups_at_once(&launch)
    }

    /// How many groups of `launch` the whole device holds at once.
    #[cold]
    fn groups_at_once(&self, launch: &Launch<'_>) -> Result<u32> {
        let device = self.program().device();
        // SAFETY: the program is loaded.
        let known =
            (device.start()?.queues).call(|backend| unsafe { backend.groups_at_once(launch) });
        if let Some(groups) = known? {
            return Ok(groups);
        }
        let items = launch.group_size.into_iter().product();
        let per_unit = self.groups_per_unit(items, launch.shared_bytes as usize)?;
        Ok(per_unit.saturating_mul(device.info().compute_units))
    }

    /// The group size that fills the device best.
    pub fn best_group_items(&self, shared_bytes: usize) -> Result<u32> {
        let Prepared { handle, limits, .. } = &*self.0.prepared;
        let shared_bytes = limits.check_shared(shared_bytes)?;
        let queues = &self.program().device().start()?.queues;
        // SAFETY: the program is loaded.
        let known =
            queues.call(|backend| unsafe { backend.best_group_items(*handle, shared_bytes) })?;
        let required = limits
            .required_group_size
            .map(|size| size.into_iter().fold(1, u32::saturating_mul));
        Ok(required
            .or(known)
            .unwrap_or(USUAL_GROUP_ITEMS)
            .min(limits.group_items))
    }

    /// The size of its argument block.
    #[inline]
    pub fn argument_bytes(&self) -> usize {
        self.0.prepared.argument_bytes
    }

    /// Whether it has several blocks of dynamic shared memory, and takes the distance between them.
    #[inline]
    pub(crate) fn has_shared_blocks(&self) -> bool {
        self.0.prepared.limits.shared_blocks > 0
    }

    /// Puts that distance into the last parameter of its `arguments`.
    #[cold]
    pub(crate) fn place_shared_distance(&self, grid: &Grid, arguments: &mut [u8]) {
        if let Some(place) = arguments.last_chunk_mut() {
            // A size that does not fit is refused when the grid is checked.
            *place = shared_distance(grid.shared_bytes as u32).to_ne_bytes();
        }
    }

    /// Checks `grid` against its limits, and returns the launch, or `None` if the grid is empty.
    #[inline]
    pub(crate) fn check_grid<'a>(
        &self,
        grid: &Grid,
        arguments: &'a [u8],
    ) -> Result<Option<Launch<'a>>> {
        let Prepared { handle, limits, .. } = &*self.0.prepared;
        let launch = limits.check(*handle, grid, arguments)?;
        if let Some(launch) = launch.as_ref().filter(|it| !it.is_plain()) {
            together::check_room(launch, self.groups_at_once(launch)?)?;
        }
        Ok(launch)
    }

    #[cold]
    pub(crate) fn launch_error(&self, error: Error) -> Error {
        error.context(format_args!("launching `{}`", self.label().escape_debug()))
    }
}
