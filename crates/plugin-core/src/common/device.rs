//! A device, which starts on first use.

use super::driver::Driver;
use super::memory::{Pool, PoolStats};
use super::process::{self, Lineage};
use super::queue::{SpareTimelines, Staging};
use super::timeline::{Point, Roster};
use crate::Result;
use crate::backend::{Backend, Detail, DeviceInfo, MemoryKind, Plugin};
use crate::support::{Workers, available_cores};
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};

/// What the devices of one runtime share.
pub(super) struct Shared {
    pub(super) roster: Arc<Roster>,
    pub(super) copiers: Workers,
}

impl Shared {
    pub(super) fn new() -> Self {
        Self {
            roster: Arc::default(),
            copiers: Workers::new("offload-copy", available_cores() - 1),
        }
    }
}

/// A GPU or the CPU. Clones are the same device.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    started: OnceLock<Started>,
    starting: Mutex<()>,
    plugin: Arc<dyn Plugin>,
    backend: Backend,
    index: usize,
    backend_devices: usize,
    info: DeviceInfo,
    label: String,
    lineage: Lineage,
    shared: Arc<Shared>,
}

pub(super) struct Started {
    pub(super) spare_timelines: SpareTimelines,
    pub(super) staging: Staging,
    pools: [Arc<Pool>; 3],
    pub(super) driver: Arc<Driver>,
}

impl Started {
    pub(super) fn pool(&self, kind: MemoryKind) -> &Arc<Pool> {
        &self.pools[kind as usize]
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        self.pools.iter().for_each(Pool::close);
    }
}

impl Device {
    pub(super) fn new(
        plugin: &Arc<dyn Plugin>,
        index: usize,
        backend_devices: usize,
        info: DeviceInfo,
        shared: &Arc<Shared>,
    ) -> Self {
        let backend = plugin.backend();
        Self(Arc::new(Inner {
            started: OnceLock::new(),
            starting: Mutex::new(()),
            plugin: Arc::clone(plugin),
            backend,
            index,
            backend_devices,
            info,
            label: format!("{backend}:{index}"),
            lineage: Lineage::current(),
            shared: Arc::clone(shared),
        }))
    }

    /// Its back end.
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// Its place among its back end's devices.
    pub fn index(&self) -> usize {
        self.0.index
    }

    /// How many devices its back end has.
    pub(super) fn backend_devices(&self) -> usize {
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

    /// A further property, if the driver knows it.
    pub fn detail(&self, detail: Detail) -> Option<u64> {
        let is_usable = !self.0.lineage.is_forked() && !process::in_callback();
        is_usable.then(|| self.0.plugin.detail(self.0.index, detail))?
    }

    pub(super) fn plugin(&self) -> &dyn Plugin {
        &*self.0.plugin
    }

    pub(super) fn shared(&self) -> &Shared {
        &self.0.shared
    }

    /// The started device, if its driver may be called here and now.
    #[inline]
    pub(super) fn start(&self) -> Result<&Started> {
        let started = self.0.started.get().map_or_else(|| self.start_once(), Ok)?;
        started.driver.check()?;
        Ok(started)
    }

    #[inline]
    pub(super) fn if_started(&self) -> Option<&Started> {
        self.0.started.get()
    }

    #[cold]
    fn start_once(&self) -> Result<&Started> {
        let Inner {
            plugin,
            backend,
            index,
            info,
            label,
            shared,
            ..
        } = &*self.0;
        if self.0.lineage.is_forked() && *backend != Backend::Host {
            return Err(process::forked_error(label));
        }
        if process::in_callback() {
            return Err(process::callback_error(label));
        }
        let _starting = self.0.starting.lock();
        if let Some(started) = self.0.started.get() {
            return Ok(started);
        }
        let _span = tracing::debug_span!("start", device = label).entered();
        let device = plugin
            .start(*index)
            .map_err(|error| error.context(format_args!("starting {label}")))?;
        let driver = Arc::new(Driver::new(
            device,
            *backend,
            label.clone(),
            Arc::clone(&shared.roster),
        )?);
        let kinds = [MemoryKind::Device, MemoryKind::Pinned, MemoryKind::Managed];
        Ok(self.0.started.get_or_init(|| Started {
            spare_timelines: SpareTimelines::default(),
            staging: Staging::new(&driver),
            pools: kinds.map(|kind| Pool::new(&driver, kind, info.memory_bytes)),
            driver,
        }))
    }

    /// Waits for all of its queues, dropped ones too.
    pub fn synchronize(&self) -> Result<()> {
        let Some(Started { driver, .. }) = self.if_started() else {
            return Ok(());
        };
        driver.check()?;
        let finish = |point: &Point| point.timeline.finish(point.number);
        let points = driver.roster.unfinished_on(driver);
        // One queue's failure does not end the wait for the others.
        points.iter().map(finish).fold(Ok(()), Result::and)
    }

    /// What the pool of `kind` holds.
    pub fn pool_stats(&self, kind: MemoryKind) -> Result<PoolStats> {
        Ok(self.start()?.pool(kind).stats())
    }

    /// Whether `address` lies in freed memory that the pool of `kind` still holds.
    pub fn pool_keeps(&self, kind: MemoryKind, address: usize) -> bool {
        self.if_started()
            .is_some_and(|started| started.pool(kind).keeps(address))
    }

    /// Pinned memory that is kept for copies of ordinary host memory, in bytes.
    pub fn staging_bytes(&self) -> usize {
        self.if_started()
            .map_or(0, |started| started.staging.bytes())
    }

    /// Sets the most that the pool of `kind` keeps for reuse.
    pub fn set_pool_limit(&self, kind: MemoryKind, bytes: usize) -> Result<()> {
        self.start()?.pool(kind).set_limit(bytes)
    }

    /// Returns all cached memory to the driver, waiting for work that still uses it.
    pub fn empty_pools(&self) -> Result<()> {
        let Some(started) = self.if_started() else {
            return Ok(());
        };
        started.driver.check()?;
        started.pools.iter().try_for_each(|pool| pool.empty())?;
        started.staging.empty()
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}
