//! A queue: a lane, and a backlog for what must wait for the host.
//!
//! Operations go straight to the lane until one needs the host: a callback, a fill, a copy for which
//! there is no room yet, or a wait for an event that is itself in a backlog. From then until the
//! backlog is empty the queue is *held*, and its own thread adds to the lane. Other queues are not
//! held up by this.

use super::backlog::{Backlog, Deferred};
use super::boxes;
use super::copy_kernels::CopyRing;
use super::event::{Event, HEALTH_CHECK, Point};
use super::gpu::Gpu;
use super::lane::Lane;
use super::program::Kernel;
use offload_support::call;
use parking_lot::{Condvar, Mutex, MutexGuard};
use plugin_core::backend::{Callback, Command, FaultSink, Launch, Position, Refused};
use plugin_core::{Result, error};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

#[derive(Default)]
struct State {
    /// The queue's thread takes all of it at once, and leaves an empty one in its place.
    backlog: Backlog,
    thread: Option<JoinHandle<()>>,
    is_closed: bool,
}

pub struct Queue {
    pub lane: Lane,
    faults: FaultSink,
    /// Set by the adding thread and cleared by the queue's own, both under `state`'s lock.
    /// It says which of the two may add to the lane.
    is_held: AtomicBool,
    state: Mutex<State>,
    changed: Condvar,
}

impl Queue {
    pub fn new(gpu: Arc<Gpu>, faults: FaultSink) -> Result<Self> {
        Ok(Self {
            lane: Lane::new(gpu)?,
            faults,
            is_held: AtomicBool::new(false),
            state: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    #[inline]
    pub fn is_held(&self) -> bool {
        self.is_held.load(Ordering::Acquire)
    }

    pub fn is_idle(&self) -> bool {
        // The queue's thread publishes a last event and clears the flag under one lock. Taking that
        // lock here keeps a queue from looking busy once its last event has finished.
        let is_held = self.is_held() && {
            let _state = self.state.lock();
            self.is_held()
        };
        !is_held && self.lane.is_idle()
    }

    /// Adds `command` to the lane, or to the backlog if it must wait for the host.
    ///
    /// # Safety
    /// The contract of that command's method of `Queues`.
    #[inline(always)]
    pub unsafe fn add(self: &Arc<Self>, command: Command<'_>) -> Result<()> {
        // SAFETY: the caller's promise, and the queue's thread leaves the lane alone unless it is held.
        if !self.is_held() && unsafe { self.try_run(command) }? {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.defer_command(command) }
    }

    /// Gives `command` to the hardware, or returns `false` if that would make the caller wait.
    ///
    /// # Safety
    /// As for [`run_command`](Self::run_command).
    #[inline(always)]
    unsafe fn try_run(&self, command: Command<'_>) -> Result<bool> {
        let lane = &self.lane;
        match command {
            // ROCr's fill blocks until it is done.
            Command::Fill { .. } => Ok(false),
            Command::Copy { .. } | Command::CopyBox(_) if lane.is_crowded() => Ok(false),
            // Each row would be a copy, and only a few of those find room at once.
            Command::CopyBox(_) if !lane.gpu.agent.copy_engines.are_used => Ok(false),
            Command::Copy {
                to,
                from,
                bytes,
                kind,
            } => {
                // SAFETY: the caller vouches for the ranges.
                Ok(unsafe { lane.try_copy(to, from, bytes, kind) }?.is_none())
            }
            // SAFETY: the caller's promise.
            _ => unsafe { self.run_command(command) }.map(|()| true),
        }
    }

    /// # Safety
    /// As for [`add`](Self::add).
    unsafe fn defer_command(self: &Arc<Self>, command: Command<'_>) -> Result<()> {
        if let Command::Launch(launch) = &command {
            // SAFETY: the caller keeps the kernel alive.
            let kernel = unsafe { Kernel::of(launch) };
            // The engine empties its pools only if this call reports the lack of memory.
            if kernel.needs_promise {
                (self.lane.gpu).promise_scratch(launch, kernel.private_bytes())?;
            }
        }
        // SAFETY: the caller's promise.
        unsafe { self.defer(Deferred::Command(command, self.faults.position())) }
    }

    /// Like [`add`](Self::add) for each of `run`, but launches in a row share one doorbell.
    ///
    /// # Safety
    /// As for [`add`](Self::add).
    pub unsafe fn add_run(self: &Arc<Self>, run: &[Command<'_>]) -> Result<(), Refused> {
        let mut added = 0;
        while let Some(first) = run.get(added) {
            // SAFETY: the caller keeps the kernels alive.
            let launches = (run[added..].iter().map_while(as_launch))
                .take_while(|launch| !unsafe { Kernel::of(launch) }.needs_promise);
            let count = if self.is_held() {
                0
            } else {
                launches.clone().count()
            };
            // SAFETY: the caller's promise, and the queue's thread leaves the lane alone unless it is held.
            let outcome = unsafe {
                match count {
                    0 => self.add(*first),
                    _ => self.lane.launch(launches),
                }
            };
            (self.lane.gpu.report(outcome)).map_err(|error| Refused::new(added, error))?;
            added += count.max(1);
        }
        Ok(())
    }

    pub fn call_host(self: &Arc<Self>, callback: Callback) -> Result<()> {
        // SAFETY: the callback owns what it uses.
        unsafe { self.defer(Deferred::Call(callback, self.faults.position())) }
    }

    /// Adds `operation` to the backlog. If that is full, it waits for room.
    ///
    /// # Safety
    /// What the operation names stays valid until it has finished.
    pub unsafe fn defer(self: &Arc<Self>, operation: Deferred<Command<'_>>) -> Result<()> {
        let mut state = self.state.lock();
        if state.thread.is_none() {
            let (queue, spare) = (Arc::clone(self), Backlog::with_room());
            let thread = thread::Builder::new()
                .name("offload-callback".into())
                .spawn(move || queue.work(spare));
            state.thread = Some(
                thread.map_err(|cause| error!(OutOfMemory, "cannot start a thread: {cause}"))?,
            );
            state.backlog = Backlog::with_room();
        }
        loop {
            self.lane.gpu.health.check()?;
            if state.backlog.has_room_for(&operation) {
                break;
            }
            self.changed.wait_for(&mut state, HEALTH_CHECK);
        }
        if let Deferred::Record(event) = &operation {
            event.set(Point::Deferred);
        }
        state.backlog.push(operation);
        self.is_held.store(true, Ordering::Relaxed);
        self.changed.notify_all();
        Ok(())
    }

    /// Ends the queue's thread.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        let thread = state.thread.take();
        drop(state);
        self.changed.notify_all();
        // On a lost GPU the thread may be in a fill that never returns.
        if let Some(thread) = thread
            && !self.lane.gpu.health.is_lost()
            && thread.thread().id() != thread::current().id()
        {
            _ = thread.join();
        }
    }

    /// The queue's thread. `taken` is the empty backlog that it first leaves in place of a used one.
    fn work(&self, mut taken: Backlog) {
        let mut state = self.state.lock();
        loop {
            if state.backlog.is_empty() {
                self.is_held.store(false, Ordering::Release);
                if state.is_closed {
                    return;
                }
                self.changed.wait(&mut state);
                continue;
            }
            std::mem::swap(&mut state.backlog, &mut taken);
            self.changed.notify_all();
            taken.drain(|operation| {
                let recorded = MutexGuard::unlocked(&mut state, || self.run(operation));
                if let Some((event, point)) = recorded {
                    event.set(point);
                }
            });
        }
    }

    /// Runs one operation of the backlog, and returns the event that it recorded.
    fn run(&self, operation: Deferred<Command<'_>>) -> Option<(Arc<Event>, Point)> {
        let lane = &self.lane;
        match operation {
            Deferred::Command(command, position) => {
                // SAFETY: whoever deferred the command vouched for it, and the queue is held.
                self.report(Some(position), unsafe { self.run_command(command) });
            }
            Deferred::Call(callback, position) => {
                let call = || {
                    callback();
                    Ok(())
                };
                self.report(
                    Some(position),
                    lane.finish().and_then(|()| lane.gpu.on_host(call)),
                );
            }
            // A failed wait leaves all later work out of order, so it has no one position.
            Deferred::Wait(event) => match event.wait_for_submission() {
                Ok(Some(signal)) => self.report(None, lane.wait_for(signal)),
                other => self.report(None, other.map(drop)),
            },
            Deferred::Record(event) => {
                // Without a signal the event counts as finished, so the lane must finish first.
                let signal = lane.signal(event.timed).unwrap_or_else(|error| {
                    self.report(None, Err(error));
                    self.report(None, lane.finish());
                    None
                });
                return Some((event, Point::Submitted(signal)));
            }
        }
        None
    }

    /// Gives a launch or a copy to the hardware, or runs a fill to its end.
    ///
    /// # Safety
    /// As for [`add`](Self::add), and no other thread is adding to the lane.
    #[inline(always)]
    unsafe fn run_command(&self, command: Command<'_>) -> Result<()> {
        let (lane, gpu) = (&self.lane, &self.lane.gpu);
        match command {
            // SAFETY: the caller keeps the kernel alive.
            Command::Launch(launch) => unsafe {
                match Kernel::of(&launch).needs_promise {
                    false => lane.launch([&launch].into_iter()),
                    true => lane.launch_with_promise(&launch),
                }
            },
            Command::Copy {
                to,
                from,
                bytes,
                kind,
            } => {
                // SAFETY: the caller vouches for the ranges.
                unsafe { lane.copy(to, from, bytes, kind) }
            }
            // SAFETY: the caller vouches for the boxes, and `can_copy_box` has agreed.
            Command::CopyBox(copy) => unsafe { boxes::copy(lane, &copy) },
            Command::Fill {
                address,
                bytes,
                pattern,
            } => {
                let word = std::array::from_fn(|byte| pattern[byte % pattern.len()]);
                let (value, count) = (u32::from_le_bytes(word), bytes / 4);
                lane.finish()?;
                // ROCr would spin behind these copies, which may be waiting for a long kernel.
                CopyRing::General(gpu.agent.index).wait_for_copies()?;
                // SAFETY: the caller vouches for the range.
                gpu.on_host(|| unsafe {
                    call!(
                        gpu.agent.api,
                        hsa_amd_memory_fill(address as _, value, count)
                    )
                })
            }
            _ => Err(error!(Unsupported, "HSA cannot run {command:?}")),
        }
    }

    fn report(&self, position: Option<Position>, outcome: Result<()>) {
        match (outcome, position) {
            (Ok(()), _) => {}
            // The loss of the GPU needs no report, since every later call fails with it.
            _ if self.lane.gpu.health.is_lost() => {}
            (Err(error), Some(position)) => self.faults.report_at(position, error),
            (Err(error), None) => self.faults.report(error),
        }
    }
}

fn as_launch<'a>(command: &'a Command<'a>) -> Option<&'a Launch<'a>> {
    match command {
        Command::Launch(launch) => Some(launch),
        _ => None,
    }
}
