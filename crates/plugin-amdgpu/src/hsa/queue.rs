//! A queue: a lane, and a backlog for what must wait for the host.
//!
//! Operations go straight to the lane until one needs the host: a callback, a fill, or a wait for
//! an event that is itself in a backlog. From then until the backlog is empty the queue is *held*,
//! and its own thread feeds the lane. No other queue notices.

use super::api::call;
use super::arguments::Dispatch;
use super::event::{Event, HEALTH_CHECK, Point};
use super::gpu::{Gpu, Transfer};
use super::lane::Lane;
use super::program::Kernel;
use parking_lot::{Condvar, Mutex, MutexGuard};
use plugin_core::backend::{Callback, FaultSink};
use plugin_core::{Result, error};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

/// A backlog never grows past these. When it is full, the caller waits.
const BACKLOG_STEPS: usize = 8192;
const BACKLOG_ARGUMENT_BYTES: usize = 1 << 20;

pub enum Step {
    /// Its arguments are the next `argument_bytes` of the backlog's.
    Launch {
        kernel: Arc<Kernel>,
        shape: Dispatch<'static>,
        argument_bytes: usize,
    },
    Copy(Transfer),
    Fill {
        address: usize,
        value: u32,
        count: usize,
    },
    Call(Callback),
    Record(Arc<Event>),
    Wait(Arc<Event>),
}

#[derive(Default)]
struct Backlog {
    steps: VecDeque<Step>,
    arguments: VecDeque<u8>,
    thread: Option<JoinHandle<()>>,
    is_closed: bool,
}

pub struct Queue {
    pub lane: Lane,
    faults: FaultSink,
    /// Set by the adding thread and cleared by the queue's own, both under `backlog`'s lock.
    /// It says which of the two may add to the lane.
    is_held: AtomicBool,
    backlog: Mutex<Backlog>,
    changed: Condvar,
}

impl Queue {
    pub fn new(gpu: Arc<Gpu>, faults: FaultSink) -> Result<Self> {
        Ok(Self {
            lane: Lane::new(gpu)?,
            faults,
            is_held: AtomicBool::new(false),
            backlog: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    #[inline]
    pub fn is_held(&self) -> bool {
        self.is_held.load(Ordering::Acquire)
    }

    pub fn is_idle(&self) -> bool {
        // The lock waits out the moment between publishing a last event and letting go.
        let is_held = self.is_held() && {
            let _backlog = self.backlog.lock();
            self.is_held()
        };
        !is_held && self.lane.is_idle()
    }

    /// Adds `step`, and a launch's `arguments`, to the backlog.
    ///
    /// # Safety
    /// What the step names stays valid until it has finished.
    pub unsafe fn defer(self: &Arc<Self>, step: Step, arguments: &[u8]) -> Result<()> {
        let mut backlog = self.backlog.lock();
        if backlog.thread.is_none() {
            let queue = Arc::clone(self);
            let thread = thread::Builder::new()
                .name("offload-callback".into())
                .spawn(move || queue.work());
            backlog.thread = Some(
                thread.map_err(|cause| error!(OutOfMemory, "cannot start a thread: {cause}"))?,
            );
            backlog.steps.reserve_exact(BACKLOG_STEPS);
            backlog.arguments.reserve_exact(BACKLOG_ARGUMENT_BYTES);
        }
        loop {
            self.lane.gpu.health.check()?;
            if backlog.steps.len() < BACKLOG_STEPS
                && backlog.arguments.len() + arguments.len() <= BACKLOG_ARGUMENT_BYTES
            {
                break;
            }
            self.changed.wait_for(&mut backlog, HEALTH_CHECK);
        }
        if let Step::Record(event) = &step {
            event.set(Point::Deferred);
        }
        backlog.steps.push_back(step);
        backlog.arguments.extend(arguments);
        self.is_held.store(true, Ordering::Relaxed);
        self.changed.notify_all();
        Ok(())
    }

    /// Ends the queue's thread.
    pub fn close(&self) {
        let mut backlog = self.backlog.lock();
        backlog.is_closed = true;
        let thread = backlog.thread.take();
        drop(backlog);
        self.changed.notify_all();
        // On a lost GPU it may be in a fill that never returns.
        if let Some(thread) = thread
            && !self.lane.gpu.health.is_lost()
            && thread.thread().id() != thread::current().id()
        {
            _ = thread.join();
        }
    }

    fn work(&self) {
        let mut arguments: Vec<u8> = Vec::new();
        let mut backlog = self.backlog.lock();
        loop {
            let Some(step) = backlog.steps.pop_front() else {
                // Starting again at the front keeps a short backlog within a few pages.
                backlog.steps.clear();
                backlog.arguments.clear();
                self.is_held.store(false, Ordering::Release);
                if backlog.is_closed {
                    return;
                }
                self.changed.wait(&mut backlog);
                continue;
            };
            if let Step::Launch { argument_bytes, .. } = step {
                arguments.clear();
                arguments.extend(backlog.arguments.drain(..argument_bytes));
            }
            self.changed.notify_all();
            let recorded = MutexGuard::unlocked(&mut backlog, || self.run(step, &arguments));
            if let Some((event, point)) = recorded {
                event.set(point);
            }
        }
    }

    /// Runs one step, and returns the event that it recorded.
    fn run(&self, step: Step, arguments: &[u8]) -> Option<(Arc<Event>, Point)> {
        let (lane, gpu) = (&self.lane, &self.lane.gpu);
        let outcome = match step {
            Step::Launch { kernel, shape, .. } => {
                lane.launch(&kernel, &Dispatch { arguments, ..shape })
            }
            // SAFETY: whoever deferred the step vouched for its ranges.
            Step::Copy(transfer) => unsafe { lane.copy(transfer) },
            Step::Fill {
                address,
                value,
                count,
            } => lane.finish().and_then(|()| {
                let api = gpu.agent.api;
                // SAFETY: as above.
                unsafe { call!(api, hsa_amd_memory_fill(address as _, value, count)) }
            }),
            Step::Call(callback) => lane.finish().map(|()| callback()),
            Step::Wait(event) => (event.wait_for_submission())
                .and_then(|signal| signal.map_or(Ok(()), |signal| lane.wait_for(signal))),
            Step::Record(event) => {
                let signal = lane.signal(event.timed).unwrap_or_else(|error| {
                    self.report(Err(error));
                    self.report(lane.finish());
                    None
                });
                return Some((event, Point::Submitted(signal)));
            }
        };
        self.report(outcome);
        None
    }

    fn report(&self, outcome: Result<()>) {
        // Every later call says that a GPU is lost.
        if let Err(error) = outcome
            && !self.lane.gpu.health.is_lost()
        {
            self.faults.report(error);
        }
    }
}
