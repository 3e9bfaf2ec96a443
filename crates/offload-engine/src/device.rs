//! A device, which starts on first use.

use crate::background::{Background, use_remembered_cores};
use crate::driver::Driver;
use crate::pool::{Pool, PoolStats};
use crate::process::{self, Context, PerProcess, Process};
use crate::sync::{BriefLock, Rank, SetupLock};
use crate::timeline::{ActiveList, DeviceQueues, Effort, Points, Timeline};
use offload_image::Vendor;
use plugin_core::backend::{
    Backend, Detail, DeviceInfo, MemoryKind, NativeDevice, Plugin, Setting,
};
use plugin_core::support::{Workers, available_cores};
use plugin_core::{Result, error};
use std::ops::Deref;
use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;

/// The default limit of a pool whose memory is the host's.
const HOST_POOL_LIMIT: usize = 1 << 30;
/// The most pinned memory that a device keeps for copies of ordinary host memory.
const STAGING_LIMIT: usize = 112 << 20;
/// The helpers of a copy stay awake through the wait that follows it, since a copy of a mebibyte
/// is over before a helper that sleeps has woken.
const COPIERS_AWAKE: Duration = Duration::from_micros(150);

/// What the devices of one runtime share. A forked child that starts a device makes its own.
pub(crate) struct Shared {
    pub(crate) active: Arc<ActiveList>,
    pub(crate) background: Arc<Background>,
    pub(crate) copiers: Workers,
}

impl Shared {
    pub(crate) fn of(place: &PerProcess<Arc<Self>>) -> &Arc<Self> {
        place.get_or_init(|| {
            Arc::new(Self {
                active: Arc::default(),
                background: Arc::new(Background::new()),
                copiers: Workers::new("offload-copy", available_cores() - 1)
                    .staying_awake(COPIERS_AWAKE)
                    .starting_with(use_remembered_cores),
            })
        })
    }
}

/// A GPU or the CPU. Clones are the same device.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    state: OnceLock<State>,
    starting: SetupLock<()>,
    plugin: Arc<dyn Plugin>,
    backend: Backend,
    index: usize,
    backend_devices: usize,
    info: DeviceInfo,
    label: String,
    listed_in: Process,
    shared: Arc<PerProcess<Arc<Shared>>>,
}

/// A device that has started. Queues, allocations and programs hold one.
#[derive(Clone, PartialEq)]
#[repr(transparent)]
pub(crate) struct Started(Device);

/// What a device has once it has started.
pub(crate) struct State {
    pub(crate) queues: Arc<DeviceQueues>,
    /// For device, pinned and managed memory.
    pools: [Arc<Pool>; 3],
    /// The pinned blocks through which copies of ordinary host memory pass.
    pub(crate) staging: Arc<Pool>,
    /// Idle timelines of dropped queues, kept for new ones.
    pub(crate) spare_timelines: BriefLock<Vec<Arc<Timeline>>>,
    pub(crate) shared: Arc<Shared>,
    /// It is there only if the device drops atomics on pinned memory.
    pub(crate) dropped_atomics_warning: Option<Once>,
}

impl Started {
    #[inline]
    pub(crate) fn device(&self) -> &Device {
        &self.0
    }
}

impl Deref for Started {
    type Target = State;

    #[inline]
    fn deref(&self) -> &State {
        // This never waits, since a `Started` is made only when the state is there.
        self.0.0.state.wait()
    }
}

impl State {
    fn new(driver: Driver, info: &DeviceInfo, shared: &Arc<Shared>, drops_atomics: bool) -> Self {
        let queues = DeviceQueues::new(driver, Arc::clone(&shared.active));
        let abilities = &queues.driver.abilities;
        let quarter = usize::try_from(info.memory_bytes / 4).unwrap_or(usize::MAX);
        let pools =
            [MemoryKind::Device, MemoryKind::Pinned, MemoryKind::Managed].map(|kind| match kind {
                MemoryKind::Device if !abilities.is_host => Pool::new(&queues, kind, quarter),
                MemoryKind::Managed if abilities.managed_is_pinned => {
                    Pool::new(&queues, MemoryKind::Pinned, quarter.min(HOST_POOL_LIMIT))
                }
                _ => Pool::new(&queues, kind, quarter.min(HOST_POOL_LIMIT)),
            });
        let staging = Pool::new(&queues, MemoryKind::Pinned, STAGING_LIMIT);
        let all: Vec<_> = pools.iter().chain([&staging]).map(Arc::downgrade).collect();
        queues.on_out_of_memory(Box::new(move |effort| {
            let pools = all.iter().filter_map(std::sync::Weak::upgrade);
            let emptied = pools.filter(|pool| pool.shrink_to(0, effort).unwrap_or(true));
            emptied.count() > 0
        }));
        Self {
            queues,
            pools,
            staging,
            spare_timelines: BriefLock::default(),
            shared: Arc::clone(shared),
            dropped_atomics_warning: drops_atomics.then(Once::new),
        }
    }

    #[inline]
    pub(crate) fn driver(&self) -> &Driver {
        &self.queues.driver
    }

    #[inline]
    pub(crate) fn pool(&self, kind: MemoryKind) -> &Arc<Pool> {
        &self.pools[kind as usize]
    }

    fn all_pools(&self) -> impl Iterator<Item = &Arc<Pool>> {
        self.pools.iter().chain([&self.staging])
    }
}

impl Drop for State {
    fn drop(&mut self) {
        let Some(cleanup) = self.queues.cleanup() else {
            return;
        };
        let spare = std::mem::take(&mut *self.spare_timelines.lock());
        if !spare.is_empty() {
            cleanup.retire(Points::new(), move || {
                spare.into_iter().for_each(Timeline::close_when_over)
            });
        }
        self.all_pools().for_each(Pool::close);
    }
}

impl Device {
    pub(crate) fn new(
        plugin: &Arc<dyn Plugin>,
        index: usize,
        backend_devices: usize,
        info: DeviceInfo,
        shared: &Arc<PerProcess<Arc<Shared>>>,
    ) -> Self {
        let backend = plugin.backend();
        Self(Arc::new(Inner {
            state: OnceLock::new(),
            starting: SetupLock::new(Rank::Start, ()),
            plugin: Arc::clone(plugin),
            backend,
            index,
            backend_devices,
            info,
            label: format!("{backend}:{index}"),
            listed_in: Process::current(),
            shared: Arc::clone(shared),
        }))
    }

    /// Its back end.
    #[inline]
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// Its place among its back end's devices.
    pub fn index(&self) -> usize {
        self.0.index
    }

    /// How many devices its back end has.
    pub(crate) fn backend_devices(&self) -> usize {
        self.0.backend_devices
    }

    /// Its selector, such as `cuda:0`.
    pub fn label(&self) -> &str {
        &self.0.label
    }

    /// Its properties.
    #[inline]
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// A further property, if the driver knows it and may be asked from here.
    pub fn detail(&self, detail: Detail) -> Option<u64> {
        self.check_plugin().ok()?;
        self.0.plugin.detail(self.0.index, detail)
    }

    /// Fails, with the reason, unless its kernels can use ordinary host memory. It does not start.
    pub fn check_unified_shared_memory(&self) -> Result<()> {
        self.check_plugin()?;
        if self.detail(Detail::UnifiedSharedMemory) == Some(1) {
            return Ok(());
        }
        let target = &self.info().target;
        let reason = match target.vendor() {
            Vendor::Nvidia => {
                "its driver reports no access to pageable memory, which needs a coherent link to \
                 the CPU, as on Grace Hopper, or HMM: NVIDIA's open kernel modules 535 or later \
                 on Linux 6.1.24 or later"
            }
            Vendor::Amd if target.to_string().contains(":xnack-") => {
                "XNACK is off; set HSA_XNACK=1, and if it stays off, start Linux with amdgpu.noretry=0"
            }
            Vendor::Amd => "that needs XNACK, which this GPU does not offer",
            _ => "its back end does not offer that",
        };
        let (label, name) = (self.label(), self.info().name.escape_debug());
        Err(error!(
            Unsupported,
            "kernels on {label} ({name}) cannot use ordinary host memory: {reason}"
        ))
    }

    pub(crate) fn plugin(&self) -> &dyn Plugin {
        &*self.0.plugin
    }

    /// Fails if the plugin may not be called here and now. The CPU's has no driver, and so still
    /// works in a forked child.
    fn check_plugin(&self) -> Result<()> {
        if !self.0.listed_in.is_current() && self.backend() != Backend::Host {
            return Err(process::forked_error(self.label()));
        }
        match Context::current().is_callback() {
            true => Err(process::callback_error(self.label())),
            false => Ok(()),
        }
    }

    /// Whether it has started.
    pub fn has_started(&self) -> bool {
        self.0.state.get().is_some()
    }

    /// The started device, if its driver may be called here and now.
    #[inline]
    pub(crate) fn start(&self) -> Result<&Started> {
        let state = self.0.state.get().map_or_else(|| self.start_once(), Ok)?;
        state.driver().check()?;
        // SAFETY: `Started` is a transparent wrapper of `Device`.
        Ok(unsafe { &*std::ptr::from_ref(self).cast::<Started>() })
    }

    #[cold]
    fn start_once(&self) -> Result<&State> {
        let Inner {
            plugin,
            index,
            info,
            label,
            ..
        } = &*self.0;
        self.check_plugin()?;
        let _starting = self.0.starting.lock(label)?;
        if let Some(state) = self.0.state.get() {
            return Ok(state);
        }
        let _span = tracing::debug_span!("start", device = label).entered();
        let device = plugin
            .start(*index)
            .map_err(|error| error.context(format_args!("starting {label}")))?;
        let drops_atomics = self.drops_pinned_atomics();
        let shared = Shared::of(&self.0.shared);
        let driver = Driver::new(device, label.clone(), Arc::clone(&shared.background))?;
        Ok(self
            .0
            .state
            .get_or_init(|| State::new(driver, info, shared, drops_atomics)))
    }

    /// Whether a kernel's atomics on pinned and registered memory are known to do nothing.
    pub fn drops_pinned_atomics(&self) -> bool {
        self.detail(Detail::PinnedAtomics) == Some(0)
    }

    /// Waits for all of its queues, dropped ones too, and reports a failure of which no one has heard.
    pub fn synchronize(&self) -> Result<()> {
        self.0
            .state
            .get()
            .map_or(Ok(()), |state| state.queues.synchronize())
    }

    /// The current value of `setting`.
    pub fn setting(&self, setting: Setting) -> Result<usize> {
        let (what, label) = (describe(setting), self.label());
        let value = self
            .start()?
            .queues
            .call(|backend| backend.setting(setting));
        value.map_err(|error| error.context(format_args!("asking for {what} on {label}")))
    }

    /// Makes `setting` at least `bytes` for later launches. It may wait for the device's work.
    pub fn set_setting(&self, setting: Setting, bytes: usize) -> Result<()> {
        let (queues, total) = (&self.start()?.queues, self.info().memory_bytes);
        let changed = match (1..=total).contains(&(bytes as u64)) {
            true => finish_before_lowering(queues, setting, bytes).and_then(|()| {
                queues.call_with_memory(|backend| backend.set_setting(setting, bytes))
            }),
            false => Err(error!(
                InvalidArgument,
                "it must be 1 to {total}, the device's memory"
            )),
        };
        let (what, label) = (describe(setting), self.label());
        changed.map_err(|error| {
            error.context(format_args!("setting {what} to {bytes} bytes on {label}"))
        })
    }

    /// The driver's own name for it, if the back end tells.
    pub fn native(&self) -> Result<Option<NativeDevice>> {
        Ok(self.start()?.driver().abilities.native)
    }

    /// What the pool of `kind` holds.
    pub fn pool_stats(&self, kind: MemoryKind) -> Result<PoolStats> {
        Ok(self.start()?.pool(kind).stats())
    }

    /// Pinned memory that is kept for copies of ordinary host memory, in bytes.
    pub fn staging_bytes(&self) -> usize {
        let state = self
            .0
            .state
            .get()
            .filter(|state| !state.driver().is_inherited());
        let stats = state.map(|state| state.staging.stats()).unwrap_or_default();
        stats.live_bytes + stats.cached_bytes + stats.evicted_bytes
    }

    /// Sets the most that the pool of `kind` keeps for reuse.
    pub fn set_pool_limit(&self, kind: MemoryKind, bytes: usize) -> Result<()> {
        self.start()?.pool(kind).set_limit(bytes)
    }

    /// Returns all cached memory to the driver, waiting for work that still uses it.
    pub fn empty_pools(&self) -> Result<()> {
        let Some(state) = self.0.state.get() else {
            return Ok(());
        };
        state.driver().check()?;
        state.queues.run_releases();
        let empty = |pool: &Arc<Pool>| pool.shrink_to(0, Effort::WaitForHeldWork).map(drop);
        state.all_pools().try_for_each(empty)
    }
}

/// Waits for the device's work if `bytes` is less than the stack with which that work was queued.
fn finish_before_lowering(queues: &DeviceQueues, setting: Setting, bytes: usize) -> Result<()> {
    let current = || queues.driver.backend().setting(setting);
    if setting != Setting::StackBytes || !current().is_ok_and(|current| bytes < current) {
        return Ok(());
    }
    queues
        .unfinished()
        .try_for_each(|end| end.wait_until_past())
}

fn describe(setting: Setting) -> &'static str {
    match setting {
        Setting::StackBytes => "the size of a work-item's stack",
        _ => "the size of the heap",
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}
