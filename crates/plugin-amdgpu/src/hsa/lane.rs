//! One queue's operations on the hardware, each chained to the one before.
//!
//! A lane owns no ring. While it has unfinished packets on a ring it stays there, because the ring
//! keeps them in order. Otherwise it takes the ring with the least work. Signals order its
//! operations when they move between rings and copy engines.

use super::gpu::Gpu;
use super::program::Kernel;
use super::ring::poll;
use super::signal::Signal;
use hsa_sys::hsa_signal_t;
use parking_lot::Mutex;
use plugin_core::Result;
use plugin_core::backend::{BoxCopy, CopyKind, Launch};
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

/// The most unfinished operations of a lane that may hold signals; adding another one waits.
/// The kernel driver has interrupts for only 4096 signals.
const MAX_HOLDERS: usize = 512;
/// The most holders that one copy adds: a marker, and the parts of a box.
const HOLDERS_PER_COPY: usize = 17;

/// Where an operation runs, and how to tell that it has finished.
#[derive(Clone, Debug)]
enum End {
    /// A launch or a wait, which is over when the ring has finished `count` packets.
    Counted { ring: usize, count: u64 },
    /// A packet that only finishes `signal`.
    Marker { ring: usize, signal: Arc<Signal> },
    /// A copy, whose engine finishes the signal.
    Copy(Arc<Signal>),
}

/// An operation that keeps signals from being used again: its own, and those that it waits for.
#[derive(Debug)]
struct Holder {
    end: End,
    awaited: [Option<Arc<Signal>>; 2],
}

#[derive(Debug)]
struct State {
    last: Option<End>,
    holders: VecDeque<Holder>,
}

/// One thread at a time may add to a lane; any may ask whether it is idle.
#[derive(Debug)]
pub struct Lane {
    pub gpu: Arc<Gpu>,
    home: usize,
    /// Never locked during a wait.
    state: Arc<Mutex<State>>,
}

/// The states of one GPU's lanes, by their addresses.
#[derive(Debug, Default)]
pub struct Lanes(Mutex<HashMap<usize, Arc<Mutex<State>>>>);

impl Lanes {
    /// Whether a copy engine may still be running a copy, or start one, once the rings have stopped.
    ///
    /// Nothing stops a copy engine. A copy never starts, though, if it waits for a signal that a
    /// stopped ring would have finished, or for another such copy.
    pub fn any_copy_can_run(&self) -> bool {
        let can_run = |holder: &Holder| {
            matches!(&holder.end, End::Copy(signal) if !signal.is_finished())
                && holder
                    .awaited
                    .iter()
                    .flatten()
                    .all(|signal| signal.is_finished())
        };
        // Each lane is read from its oldest operation on, so that a copy that finishes meanwhile
        // cannot hide the one that waits for it.
        let lanes = self.0.lock();
        lanes
            .values()
            .any(|state| state.lock().holders.iter().any(can_run))
    }
}

impl Lane {
    pub fn new(gpu: Arc<Gpu>) -> Result<Self> {
        let home = gpu.add_queue()?;
        let state = Arc::new(Mutex::new(State {
            last: None,
            holders: VecDeque::with_capacity(MAX_HOLDERS),
        }));
        gpu.lanes
            .0
            .lock()
            .insert(Arc::as_ptr(&state).addr(), Arc::clone(&state));
        Ok(Self { gpu, home, state })
    }

    pub fn is_idle(&self) -> bool {
        self.state
            .lock()
            .last
            .as_ref()
            .is_none_or(|end| self.has_finished(end))
    }

    /// Whether adding a copy could wait for earlier operations to give their signals back.
    pub fn is_crowded(&self) -> bool {
        let mut state = self.state.lock();
        self.forget_finished(&mut state);
        state.holders.len() + HOLDERS_PER_COPY >= MAX_HOLDERS
    }

    /// Adds one or more launches of kernels that need no [promise](Kernel::needs_promise).
    ///
    /// # Safety
    /// Each kernel outlives its launch.
    #[inline]
    pub unsafe fn launch<'a>(&self, launches: impl Iterator<Item = &'a Launch<'a>>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.dispatch(launches) }.map(drop)
    }

    /// Adds a launch, unless the GPU has no room for its scratch memory.
    ///
    /// # Safety
    /// The kernel outlives the launch.
    #[inline(never)]
    pub unsafe fn launch_with_promise(&self, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        let private_bytes = unsafe { Kernel::of(launch) }.private_bytes();
        let _arriving = self.gpu.promise_scratch(launch, private_bytes)?;
        // SAFETY: as above.
        let (ring, count) = unsafe { self.dispatch([launch].into_iter()) }?;
        self.gpu.ring(ring).note_promised(count);
        Ok(())
    }

    /// Adds launches, and returns their ring and the count at which they have finished.
    ///
    /// # Safety
    /// Each kernel outlives its launch.
    unsafe fn dispatch<'a>(
        &self,
        launches: impl Iterator<Item = &'a Launch<'a>>,
    ) -> Result<(usize, u64)> {
        // SAFETY: the caller's promise. A kernel of a lost GPU is never freed.
        let launches = launches.map(|it| (unsafe { Kernel::of(it) }, it));
        let (ring, after) = self.choose_ring(self.prepare()?);
        let count = self.gpu.ring(ring).dispatch(raw(&after), launches)?;
        self.added(End::Counted { ring, count }, [after, None]);
        Ok((ring, count))
    }

    /// Adds a copy. It sleeps while ROCr has no room for it.
    ///
    /// # Safety
    /// Both ranges stay valid until the copy has finished.
    pub unsafe fn copy(&self, to: usize, from: usize, bytes: usize, kind: CopyKind) -> Result<()> {
        // SAFETY: the caller's promise.
        while let Some(obstacle) = unsafe { self.try_copy(to, from, bytes, kind) }? {
            obstacle.wait()?;
        }
        Ok(())
    }

    /// Adds a copy if ROCr has room for it. Otherwise it returns the signal of a copy that is in the way.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy).
    pub unsafe fn try_copy(
        &self,
        to: usize,
        from: usize,
        bytes: usize,
        kind: CopyKind,
    ) -> Result<Option<Arc<Signal>>> {
        if let CopyKind::FromPeer(peer) = kind {
            // Even waiting for room depends on that GPU, since its ring may take the copy.
            self.gpu.health.link(peer)?;
        }
        let (agent, signal) = (&self.gpu.agent, self.gpu.signals.take()?);
        if let Some(ring) = agent.copy_engines.ring_for(agent.index, kind, bytes)
            && let Err(obstacle) = ring.take_place(&signal)
        {
            return Ok(Some(obstacle));
        }
        self.add_copy(|after| {
            // SAFETY: the caller vouches for the ranges, and the lane keeps both signals.
            unsafe { self.gpu.copy(to, from, bytes, kind, after, &signal) }?;
            Ok(Arc::clone(&signal))
        })
        // Another queue may be waiting for the place that the copy took.
        .inspect_err(|_| signal.finish_on_host())?;
        Ok(None)
    }

    /// # Safety
    /// Both boxes stay valid until the copy has finished. Its size fits 32 bits an axis.
    pub unsafe fn copy_box(&self, copy: &BoxCopy) -> Result<()> {
        // SAFETY: the caller vouches for the boxes, and the lane keeps the signal.
        self.add_copy(|after| unsafe { self.gpu.copy_box(copy, after) })
    }

    /// Lets `start` begin a copy behind a signal, which is kept until that copy has finished.
    fn add_copy(
        &self,
        start: impl FnOnce(Option<hsa_signal_t>) -> Result<Arc<Signal>>,
    ) -> Result<()> {
        let after = self.signal(false)?;
        self.prepare()?;
        self.gpu.on_host(|| {
            let signal = start(raw(&after))?;
            self.added(End::Copy(signal), [after, None]);
            Ok(())
        })
    }

    /// Makes later operations wait for `signal`, whose operation the hardware already has.
    pub fn wait_for(&self, signal: Arc<Signal>) -> Result<()> {
        let (ring, after) = self.choose_ring(self.prepare()?);
        let count = self
            .gpu
            .ring(ring)
            .wait([signal.raw(), raw(&after).unwrap_or_default()])?;
        self.added(End::Counted { ring, count }, [after, Some(signal)]);
        Ok(())
    }

    /// A signal that finishes with all that has been added, or `None` if that has finished.
    /// A `timed` one always exists, and takes a timestamp.
    pub fn signal(&self, timed: bool) -> Result<Option<Arc<Signal>>> {
        let (ring, after) = match self.prepare()? {
            None if !timed => return Ok(None),
            Some(End::Marker { signal, .. } | End::Copy(signal)) if !timed => {
                return Ok(Some(signal));
            }
            last => self.choose_ring(last),
        };
        let signal = self.gpu.signals.take()?;
        self.gpu.ring(ring).signal(raw(&after), signal.raw())?;
        let end = End::Marker {
            ring,
            signal: Arc::clone(&signal),
        };
        self.added(end, [after, None]);
        Ok(Some(signal))
    }

    /// Waits for all that has been added. It polls if it cannot get a signal, so only a fault makes it fail.
    pub fn finish(&self) -> Result<()> {
        match self.signal(false) {
            Ok(signal) => signal.map_or(Ok(()), |signal| signal.wait()),
            Err(_) => poll(&self.gpu.health, || self.is_idle()),
        }
    }

    #[inline]
    fn has_finished(&self, end: &End) -> bool {
        match end {
            End::Counted { ring, count } => self.gpu.ring(*ring).finished() >= *count,
            End::Marker { signal, .. } | End::Copy(signal) => signal.is_finished(),
        }
    }

    #[inline]
    fn forget_finished(&self, state: &mut State) {
        while state
            .holders
            .pop_front_if(|holder| self.has_finished(&holder.end))
            .is_some()
        {}
        state.last.take_if(|end| self.has_finished(end));
    }

    /// Makes room for one more holder, and returns the last operation unless it has finished.
    #[inline]
    fn prepare(&self) -> Result<Option<End>> {
        let mut last: Option<End> = None;
        poll(&self.gpu.health, || {
            let mut state = self.state.lock();
            self.forget_finished(&mut state);
            last.clone_from(&state.last);
            state.holders.len() < MAX_HOLDERS
        })?;
        Ok(last)
    }

    /// The ring for a packet that follows `last`, and the signal that it must wait for there.
    #[inline]
    fn choose_ring(&self, last: Option<End>) -> (usize, Option<Arc<Signal>>) {
        match last {
            Some(End::Counted { ring, .. } | End::Marker { ring, .. }) => (ring, None),
            Some(End::Copy(signal)) => (self.gpu.idlest_ring(self.home), Some(signal)),
            None => (self.gpu.idlest_ring(self.home), None),
        }
    }

    #[inline]
    fn added(&self, end: End, awaited: [Option<Arc<Signal>>; 2]) {
        let mut state = self.state.lock();
        if !matches!((&end, &awaited), (End::Counted { .. }, [None, None])) {
            state.holders.push_back(Holder {
                end: end.clone(),
                awaited,
            });
        }
        state.last = Some(end);
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.gpu.remove_queue(self.home);
        // The copies of a lost GPU may still be running, so their record is kept.
        if !self.gpu.health.is_lost() {
            self.gpu
                .lanes
                .0
                .lock()
                .remove(&Arc::as_ptr(&self.state).addr());
        }
    }
}

fn raw(signal: &Option<Arc<Signal>>) -> Option<hsa_signal_t> {
    signal.as_ref().map(|signal| signal.raw())
}
