//! The hardware that all queues of one GPU share: its rings and its copy engines.

use super::agents::Agent;
use super::health::Health;
use super::lane::Lanes;
use super::ring::Ring;
use super::scratch::{self, Arriving, Scratch};
use super::signal::{Signal, SignalPool};
use crate::settings::DYNAMIC_STACK_BYTES;
use hsa_sys::*;
use offload_support::{HostWork, call};
use parking_lot::Mutex;
use plugin_core::backend::{BoxCopy, CopyKind, Launch, Pitched};
use plugin_core::{Result, error};
use std::ptr;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, Once, OnceLock};

/// The most rings of one GPU. With more, the GPU's scheduler would only take turns among them.
const RINGS: usize = 4;
/// The least heap that the engine gives an OpenMP image.
const HEAP_BYTES: usize = 64 << 20;
/// A copy engine takes only boxes whose bases and pitches are multiples of this.
pub const WORD: usize = 4;

#[derive(Debug)]
pub struct Gpu {
    pub agent: Agent,
    pub health: Arc<Health>,
    pub signals: Arc<SignalPool>,
    pub lanes: Lanes,
    /// The size of a dynamic stack. The kernels that have one read it at each launch.
    pub stack_bytes: Arc<AtomicU32>,
    /// ROCr has no heap. The engine asks for this size when it makes one for an OpenMP image.
    pub heap_bytes: AtomicUsize,
    /// The fills and callbacks that queues' threads are running, and the copies being submitted.
    host_work: HostWork,
    /// The rings are made in order, so those that exist come first.
    rings: [OnceLock<Ring>; RINGS],
    /// How many queues are at home on each ring. Its lock also guards the making of rings.
    queues: Mutex<[usize; RINGS]>,
    pub scratch: Scratch,
    stopped: Once,
}

impl Gpu {
    pub fn new(agent: Agent) -> Self {
        let health = Arc::new(Health::watch(agent.api, agent.handle, agent.index));
        Self {
            signals: SignalPool::new(agent.api, Arc::clone(&health), agent.system_hz),
            agent,
            health,
            lanes: Lanes::default(),
            stack_bytes: Arc::new(DYNAMIC_STACK_BYTES.into()),
            heap_bytes: HEAP_BYTES.into(),
            host_work: HostWork::default(),
            rings: Default::default(),
            queues: Mutex::default(),
            scratch: Scratch::default(),
            stopped: Once::new(),
        }
    }

    fn rings(&self) -> impl Iterator<Item = &Ring> {
        self.rings.iter().map_while(OnceLock::get)
    }

    /// Passes on `result`. If the GPU is lost, it first stops every ring, so that no kernel runs
    /// once a caller has heard of the loss.
    #[inline]
    pub fn report<T>(&self, result: Result<T>) -> Result<T> {
        if result.is_err() && self.health.is_lost() {
            self.stopped.call_once(|| self.rings().for_each(Ring::stop));
            self.health.check()?;
        }
        result
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        self.report(self.health.check())
    }

    /// Runs `work`, which uses the caller's memory from a host thread or hands it to a copy engine.
    /// The GPU does not count as stopped meanwhile.
    pub fn on_host<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let unfinished = self.host_work.begin();
        let _unfinished = unfinished.ok_or_else(|| error!(DeviceLost, "the GPU has stopped"))?;
        work()
    }

    /// Whether nothing uses memory for this lost GPU any longer.
    pub fn has_stopped(&self) -> bool {
        // The check stops the rings, so that no further copy becomes ready to run.
        _ = self.check();
        self.host_work.stop() && !self.lanes.any_copy_can_run()
    }

    /// Counts a new queue, and returns its home: the ring with the fewest queues, made if need be.
    pub fn add_queue(&self) -> Result<usize> {
        let mut queues = self.queues.lock();
        let home = (0..RINGS).min_by_key(|&ring| queues[ring]).unwrap_or(0);
        if self.rings[home].get().is_none() {
            _ = self.rings[home].set(Ring::new(&self.agent, Arc::clone(&self.health))?);
        }
        queues[home] += 1;
        Ok(home)
    }

    pub fn remove_queue(&self, home: usize) {
        self.queues.lock()[home] -= 1;
    }

    /// The ring at `index`, which [`idlest_ring`](Self::idlest_ring) gave.
    #[inline]
    pub fn ring(&self, index: usize) -> &Ring {
        self.rings[index].wait()
    }

    /// The ring with the least work ahead. A tie goes to `home`, so that queues that start at the same
    /// time use different rings.
    pub fn idlest_ring(&self, home: usize) -> usize {
        match self.ring(home).load() {
            0 => home,
            _ => (self.rings().enumerate())
                .min_by_key(|&(index, ring)| (ring.load(), index != home))
                .map_or(home, |(index, _)| index),
        }
    }

    /// See [`Scratch::promise`].
    pub fn promise_scratch(&self, launch: &Launch<'_>, private_bytes: u32) -> Result<Arriving<'_>> {
        self.with_context(|gpu| self.scratch.promise(gpu, launch, private_bytes))
    }

    /// See [`Scratch::allocate_beside`].
    pub fn allocate_beside_scratch<T>(
        &self,
        bytes: usize,
        allocate: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.report(self.with_context(|gpu| self.scratch.allocate_beside(gpu, bytes, allocate)))
    }

    fn with_context<T>(&self, work: impl FnOnce(&scratch::Context<'_>) -> T) -> T {
        work(&scratch::Context {
            agent: &self.agent,
            health: &self.health,
            have_rings_finished: &|| self.rings().all(Ring::has_finished_promised),
        })
    }

    /// Starts a copy after `after`, which will finish `signal`.
    ///
    /// # Safety
    /// Both ranges and both signals stay valid until the copy has finished.
    pub unsafe fn copy(
        &self,
        to: usize,
        from: usize,
        bytes: usize,
        kind: CopyKind,
        after: Option<hsa_signal_t>,
        signal: &Signal,
    ) -> Result<()> {
        let Agent {
            api,
            handle: gpu,
            cpu,
            ..
        } = self.agent;
        let peer = |index: usize| {
            self.health.link(index)?;
            let peer = self.agent.gpus.get(index).copied();
            peer.ok_or_else(|| error!(NotFound, "there is no AMD GPU {index}"))
        };
        let (to_agent, from_agent) = match kind {
            CopyKind::HostToDevice => (gpu, cpu),
            CopyKind::DeviceToHost => (cpu, gpu),
            CopyKind::ToPeer(index) => (peer(index)?, gpu),
            CopyKind::FromPeer(index) => (gpu, peer(index)?),
            // The GPU also copies within the host, since only it can use its address of registered memory.
            _ => (gpu, gpu),
        };
        let (count, after) = as_list(&after);
        // SAFETY: the caller vouches for the ranges and the dependency.
        unsafe {
            call!(
                api,
                hsa_amd_memory_async_copy(
                    to as _,
                    to_agent,
                    from as _,
                    from_agent,
                    bytes,
                    count,
                    after,
                    signal.raw()
                )
            )
        }
    }

    /// Starts a copy of a box after `after`, on a copy engine, and returns its signal.
    ///
    /// # Safety
    /// Both boxes, and `after`, stay valid until the copy has finished. Its size fits 32 bits an axis.
    pub unsafe fn copy_box(
        &self,
        copy: &BoxCopy,
        after: Option<hsa_signal_t>,
    ) -> Result<Arc<Signal>> {
        // The direction only chooses the engine. ROCr refuses the one within the host, though it
        // makes no difference to an engine where the memory lies.
        let direction = match copy.kind {
            CopyKind::HostToDevice => hsaHostToDevice,
            CopyKind::DeviceToHost => hsaDeviceToHost,
            CopyKind::ToPeer(index) | CopyKind::FromPeer(index) => {
                self.health.link(index)?;
                hsaDeviceToDevice
            }
            _ => hsaDeviceToDevice,
        };
        let [(to, to_offset), (from, from_offset)] = [copy.to, copy.from].map(base_and_offset);
        let [x, y, z] = copy.size.map(|extent| extent as u32);
        let (signal, (count, after)) = (self.signals.take()?, as_list(&after));
        // SAFETY: the caller vouches for the boxes and the dependency.
        unsafe {
            call!(
                self.agent.api,
                hsa_amd_memory_async_copy_rect(
                    &to,
                    &to_offset,
                    &from,
                    &from_offset,
                    &hsa_dim3_t { x, y, z },
                    self.agent.handle,
                    direction,
                    count,
                    after,
                    signal.raw()
                )
            )?;
        }
        Ok(signal)
    }
}

/// A list of no or one signal, as its length and its address.
fn as_list(signal: &Option<hsa_signal_t>) -> (u32, *const hsa_signal_t) {
    (signal.as_ref()).map_or((0, ptr::null()), |signal| (1, ptr::from_ref(signal)))
}

/// One end of a copy as ROCr takes it: an aligned base, and the box's offset from that.
fn base_and_offset(end: Pitched) -> (hsa_pitched_ptr_t, hsa_dim3_t) {
    let base = hsa_pitched_ptr_t {
        base: (end.address / WORD * WORD) as _,
        pitch: end.row_pitch,
        slice: end.plane_pitch,
    };
    let x = (end.address % WORD) as u32;
    (base, hsa_dim3_t { x, y: 0, z: 0 })
}
