//! A started GPU, and the context that it shares with the others of its driver.

use crate::driver::Driver;
use crate::events::EventStore;
use crate::gpu::{Gpu, Managed};
use crate::health::Health;
use crate::registration::{Mappable, Registrations};
use crate::status::{Loader, list};
use level_zero_sys::*;
use offload_support::{HostWork, call};
use parking_lot::Mutex;
use plugin_core::backend::{self, Abilities, Graphs};
use plugin_core::{Result, error};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

/// Devices of one context share their pinned memory and wait for each other's events.
#[derive(Debug)]
pub struct Context {
    pub driver: Arc<Driver>,
    pub handle: ze_context_handle_t,
    pub registrations: Registrations,
}

impl Context {
    fn of(driver: &Arc<Driver>) -> Result<Arc<Self>> {
        let mut shared = driver.context.lock();
        if let Some(context) = shared.upgrade() {
            return Ok(context);
        }
        let (desc, mut handle) = Default::default();
        // SAFETY: the driver's handle is live.
        unsafe {
            call!(
                driver.api,
                zeContextCreate(driver.handle, &desc, &mut handle)
            )?
        };
        let context = Arc::new(Self {
            driver: driver.clone(),
            handle,
            registrations: Registrations::default(),
        });
        *shared = Arc::downgrade(&context);
        Ok(context)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: each device has destroyed what it made in the context.
        _ = unsafe { (self.driver.api.zeContextDestroy)(self.handle) };
    }
}

pub struct Device {
    pub api: Arc<Loader>,
    pub context: Arc<Context>,
    pub events: Mutex<EventStore>,
    /// All of the plugin's GPUs, by the index that names a peer.
    pub gpus: Arc<[Gpu]>,
    index: usize,
    /// The group of engines that runs both kernels and copies.
    pub engine_group: u32,
    engines: u32,
    lists_made: AtomicU32,
    pub max_fill_pattern_bytes: usize,
    pub mappable: Mappable,
    /// How many allocations of [`Managed::HostWithoutAtomics`] are live.
    pub managed_on_host: AtomicUsize,
    pub health: Arc<Health>,
    pub running_callbacks: HostWork,
}

impl Device {
    pub fn start(gpus: &Arc<[Gpu]>, index: usize) -> Result<Self> {
        let Gpu { driver, handle, .. } = &gpus[index];
        // SAFETY: the driver listed `handle`, and `list` passes room for `count` items.
        let groups = list(|count, out| unsafe {
            call!(
                driver.api,
                zeDeviceGetCommandQueueGroupProperties(*handle, count, out)
            )
        })?;
        let needed = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE
            | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
        let (engine_group, group) = (0..)
            .zip(groups)
            .find(|(_, group)| group.flags & needed == needed)
            .ok_or_else(|| {
                error!(
                    Unsupported,
                    "the GPU has no engine that runs kernels and copies"
                )
            })?;
        Ok(Self {
            api: driver.api.clone(),
            context: Context::of(driver)?,
            events: Mutex::default(),
            gpus: gpus.clone(),
            index,
            engine_group,
            engines: group.numQueues.max(1),
            lists_made: AtomicU32::new(0),
            max_fill_pattern_bytes: group.maxMemoryFillPatternSize,
            mappable: Mappable::of(gpus, &gpus[index]),
            managed_on_host: AtomicUsize::new(0),
            health: Arc::new(Health::new(driver.api.clone(), *handle)),
            running_callbacks: HostWork::default(),
        })
    }

    pub fn gpu(&self) -> &Gpu {
        &self.gpus[self.index]
    }

    /// The engine of the group for a new list. Lists on one engine run one after another.
    pub fn next_engine(&self) -> u32 {
        self.lists_made.fetch_add(1, Ordering::Relaxed) % self.engines
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: a device is dropped after its events.
        unsafe { self.events.get_mut().release(&self.context) };
    }
}

impl backend::Device for Device {
    fn abilities(&self) -> Abilities {
        // Callbacks are not independent: lists share engines, and one that waits holds its engine.
        let mut abilities = Abilities::default();
        abilities.domain = Arc::as_ptr(&self.context).addr();
        abilities.peer_index = Some(self.index);
        abilities.managed_is_pinned = self.gpu().managed == Managed::Pinned;
        abilities.prefetches =
            self.gpu().managed == Managed::Shared && !self.gpu().driver.flaws.keeps_prefetches;
        // Intel's driver frees an allocation only after the work that may use it. Our kernels are
        // allowed to use every allocation, so a free waits for all of them.
        abilities.releases_wait_for_device = true;
        // The driver maps only its own allocations for a peer, and a variable need not lie in one.
        abilities.peers_need_own_allocations = true;
        abilities
    }
}

// SAFETY: it makes no graphs; the engine replays their commands.
unsafe impl Graphs for Device {}
