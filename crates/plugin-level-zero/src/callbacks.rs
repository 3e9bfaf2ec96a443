//! Host callbacks: the list signals one event and waits for a second, and a thread runs the
//! callback between the two.

use crate::device::Device;
use crate::events::Signal;
use crate::health::Health;
use crate::list::List;
use crate::status::Loader;
use offload_support::{HostWork, call};
use parking_lot::{Condvar, Mutex};
use plugin_core::Result;
use plugin_core::backend::{Callback, FaultSink, Position};
use plugin_core::support::SerialThread;
use std::sync::Arc;

/// The callbacks of one queue.
pub struct Callbacks {
    thread: SerialThread,
    shared: Arc<Shared>,
}

struct Shared {
    api: Arc<Loader>,
    health: Arc<Health>,
    faults: FaultSink,
    running: HostWork,
    state: Mutex<State>,
    job_ended: Condvar,
}

#[derive(Default)]
struct State {
    /// Every event made for this queue.
    signals: Vec<Signal>,
    free: Vec<Gate>,
    /// The last gate opened. The list may not have passed it yet.
    opened: Option<Gate>,
    jobs: usize,
}

/// The two events around one callback. The list signals `reached`, and then waits for `resume`.
#[derive(Clone, Copy)]
struct Gate {
    reached: Signal,
    resume: Signal,
}

impl Callbacks {
    pub fn new(device: &Device, faults: FaultSink) -> Self {
        let shared = Shared {
            api: device.api.clone(),
            health: device.health.clone(),
            faults,
            running: device.running_callbacks.clone(),
            state: Mutex::default(),
            job_ended: Condvar::new(),
        };
        Self {
            thread: SerialThread::default(),
            shared: Arc::new(shared),
        }
    }

    pub fn add(&self, device: &Device, list: &mut List, callback: Callback) -> Result<()> {
        let api = &*device.api;
        let position = self.shared.faults.position();
        let gate = self.closed_gate(device)?;
        // SAFETY: the gate is reset, and lives as long as the queue.
        unsafe { list.signal(api, gate.reached)? };

        // The job goes first, since some old drivers do not return from adding a wait until it is over.
        let callback: Arc<Mutex<Option<Callback>>> = Arc::new(Mutex::new(Some(callback)));
        let (shared, job) = (self.shared.clone(), callback.clone());
        self.shared.state.lock().jobs += 1;
        (self.thread.push(move || shared.run(gate, position, &job)))
            .inspect_err(|_| self.shared.state.lock().jobs -= 1)?;

        // SAFETY: the gate is used again only after the list has reached a later one.
        let Err(error) = (unsafe { list.wait_for(api, gate.resume) }) else {
            return Ok(());
        };
        if callback.lock().take().is_some() {
            return Err(error);
        }
        // The callback has already started, and the list does not wait for it. This thread waits
        // instead, so that later work is added only after the callback.
        self.shared.faults.report_at(position, error);
        self.shared.wait_for_jobs();
        Ok(())
    }

    fn closed_gate(&self, device: &Device) -> Result<Gate> {
        let mut state = self.shared.state.lock();
        if let Some(gate) = state.free.pop() {
            // SAFETY: the list and the thread have both passed a free gate.
            unsafe {
                gate.reached
                    .reset(&device.api)
                    .and(gate.resume.reset(&device.api))?
            };
            return Ok(gate);
        }
        let mut create = || {
            let signal = device.events.lock().create(&device.context);
            signal.inspect(|signal| state.signals.push(*signal))
        };
        Ok(Gate {
            reached: create()?,
            resume: create()?,
        })
    }

    /// # Safety
    /// The queue's list, which was of `device`, has been destroyed.
    pub unsafe fn destroy(self, device: &Device) -> Result<()> {
        self.shared.wait_for_jobs();
        let signals = std::mem::take(&mut self.shared.state.lock().signals);
        // SAFETY: neither the list nor a job is left to use them.
        let destroy = |signal| unsafe { device.events.lock().destroy(&device.api, signal) };
        signals.into_iter().map(destroy).fold(Ok(()), Result::and)
    }
}

impl Shared {
    fn run(&self, gate: Gate, position: Position, callback: &Mutex<Option<Callback>>) {
        // SAFETY: the queue's events outlive its jobs.
        let reached = unsafe { self.health.wait(gate.reached.handle) };
        let callback = callback.lock().take();
        let is_reached = reached.is_ok();
        match reached {
            Ok(()) => {
                if let (Some(callback), Some(_unfinished)) = (callback, self.running.begin()) {
                    callback();
                }
            }
            Err(error) => {
                drop(callback);
                self.faults
                    .report_at(position, error.context("waiting to run a host callback"));
            }
        }
        // SAFETY: as above.
        let open = || unsafe { call!(self.api, zeEventHostSignal(gate.resume.handle)) };
        if let Err(error) = open() {
            self.faults
                .report_at(position, error.context("resuming after a host callback"));
            // A gate that stays shut would hang the queue.
            _ = open();
        }
        let mut state = self.state.lock();
        if is_reached {
            let passed = state.opened.replace(gate);
            state.free.extend(passed);
        }
        state.jobs -= 1;
        self.job_ended.notify_all();
    }

    fn wait_for_jobs(&self) {
        self.job_ended
            .wait_while(&mut self.state.lock(), |state| state.jobs > 0);
    }
}
