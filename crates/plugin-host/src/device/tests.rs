//! Queues and their threads, through the back-end traits.

use super::*;
use crate::threads::prompt_threads;
use offload_support::sync::Mutex;
use plugin_core::ErrorKind;
use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::{Barrier, mpsc};
use std::thread;

/// A device whose handles all live as long as it does.
#[derive(Default)]
struct Subject {
    device: HostDevice,
    queues: RefCell<Vec<QueueHandle>>,
    events: RefCell<Vec<EventHandle>>,
    programs: RefCell<Vec<ProgramHandle>>,
}

impl Subject {
    fn queue(&self, faults: FaultSink) -> QueueHandle {
        let queue = self.device.create_queue(faults).unwrap();
        self.queues.borrow_mut().push(queue);
        queue
    }

    fn queues(&self, count: usize) -> Vec<QueueHandle> {
        (0..count)
            .map(|_| self.queue(FaultSink::default()))
            .collect()
    }

    fn kernel(&self, function: impl Fn(&[u8]) + Send + Sync + 'static) -> KernelHandle {
        let function: HostFunction = Arc::new(move |_, arguments| function(arguments));
        let program = self.device.load_function(function).unwrap();
        self.programs.borrow_mut().push(program);
        // SAFETY: the program is live.
        let record = unsafe { self.device.kernel(program, &KernelInfo::new("k", vec![])) };
        record.unwrap().handle
    }

    fn submit(&self, queue: QueueHandle, kernel: KernelHandle, arguments: &[[u8; 4]]) {
        let launch = |bytes| Command::Launch(Launch::new(kernel, [1; 3], [1; 3], bytes));
        let run: Vec<Command<'_>> = arguments.iter().map(|bytes| launch(&bytes[..])).collect();
        // SAFETY: the handles are live, and the kernels are safe functions.
        unsafe { self.device.submit(queue, &run) }.unwrap();
    }

    fn call(&self, queue: QueueHandle, callback: impl FnOnce() + Send + 'static) {
        // SAFETY: the queue is live.
        unsafe { self.device.call_host(queue, Box::new(callback)) }.unwrap();
    }

    /// Holds up `queue` until the result is dropped.
    fn hold(&self, queue: QueueHandle) -> mpsc::Sender<()> {
        let (sender, receiver) = mpsc::channel();
        self.call(queue, move || _ = receiver.recv());
        sender
    }

    fn record(&self, queue: QueueHandle) -> EventHandle {
        let event = self.device.create_event(false).unwrap();
        self.events.borrow_mut().push(event);
        // SAFETY: the handles are live.
        unsafe { self.device.record_event(queue, event) }.unwrap();
        event
    }

    fn queue_wait(&self, queue: QueueHandle, event: EventHandle) {
        // SAFETY: the handles are live, and no event is recorded twice.
        unsafe { self.device.queue_wait(queue, event) }.unwrap();
    }

    fn finish(&self) {
        for &queue in self.queues.borrow().iter() {
            // SAFETY: the handles are live.
            unsafe {
                self.device.wait_for_event(self.record(queue)).unwrap();
                assert!(self.device.is_idle(queue).unwrap());
            }
        }
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        self.finish();
        // SAFETY: all work has finished, and each handle is listed once.
        unsafe {
            for queue in self.queues.take() {
                self.device.destroy_queue(queue).unwrap();
            }
            for event in self.events.take() {
                self.device.destroy_event(event).unwrap();
            }
            for program in self.programs.take() {
                self.device.unload(program).unwrap();
            }
        }
    }
}

/// Has the calling thread own `token` until it ends.
fn keep_until_thread_ends(token: Arc<()>) {
    thread_local!(static KEPT: RefCell<Option<Arc<()>>> = const { RefCell::new(None) });
    KEPT.set(Some(token));
}

#[test]
fn queues_that_wait_for_an_event_hold_no_thread() {
    const QUEUES: usize = 1000;
    let subject = Subject::default();
    let first = subject.queue(FaultSink::default());
    let held = subject.hold(first);
    let event = subject.record(first);
    let (before, reached) = mpsc::channel();
    let (after, passed) = mpsc::channel();
    for queue in subject.queues(QUEUES) {
        let (before, after) = (before.clone(), after.clone());
        subject.call(queue, move || before.send(thread::current().id()).unwrap());
        subject.queue_wait(queue, event);
        subject.call(queue, move || after.send(()).unwrap());
    }
    let threads: HashSet<_> = reached.iter().take(QUEUES).collect();
    assert!(threads.len() < 2 * prompt_threads(), "{}", threads.len());
    assert_eq!(passed.try_iter().count(), 0);
    drop(held);
    subject.finish();
    assert_eq!(passed.try_iter().count(), QUEUES);
}

#[test]
fn any_number_of_blocked_queues_run_side_by_side_and_end_with_the_device() {
    let (subject, count) = (Subject::default(), prompt_threads() + 8);
    let (everyone, token) = (Arc::new(Barrier::new(count)), Arc::new(()));
    for queue in subject.queues(count) {
        let (everyone, token) = (Arc::clone(&everyone), Arc::clone(&token));
        subject.call(queue, move || {
            keep_until_thread_ends(token);
            everyone.wait();
        });
    }
    drop(subject);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn an_idle_thread_ends_and_later_work_gets_another() {
    let (subject, token) = (Subject::default(), Arc::new(()));
    let queue = subject.queue(FaultSink::default());
    for _ in 0..2 {
        let kept = Arc::clone(&token);
        subject.call(queue, move || keep_until_thread_ends(kept));
        while Arc::strong_count(&token) > 1 {
            thread::sleep(Duration::from_millis(10));
        }
    }
}

#[test]
fn work_that_passes_between_queues_and_devices_keeps_its_order() {
    let (subjects, log) = (
        [(); 2].map(|()| Subject::default()),
        Arc::new(Mutex::new(Vec::new())),
    );
    let queues = subjects.each_ref().map(|subject| subject.queues(20));
    let held = subjects[0].hold(queues[0][0]);
    let mut event = subjects[0].record(queues[0][0]);
    for step in 0..2000 {
        let side = step / 3 % 2;
        let (subject, queue, log) = (&subjects[side], queues[side][step % 20], Arc::clone(&log));
        subject.queue_wait(queue, event);
        subject.call(queue, move || log.lock().push(step));
        event = subject.record(queue);
    }
    drop(held);
    subjects.iter().for_each(Subject::finish);
    assert!(log.lock().iter().copied().eq(0..2000));
}

#[test]
fn a_long_run_fits_into_a_queue_that_waits_for_the_caller() {
    let (subject, log) = (Subject::default(), Arc::new(Mutex::new(Vec::new())));
    let (queue, written) = (subject.queue(FaultSink::default()), Arc::clone(&log));
    let kernel = subject.kernel(move |arguments| written.lock().extend_from_slice(arguments));
    let arguments: Vec<[u8; 4]> = (0..5000_u32).map(u32::to_le_bytes).collect();
    subject.submit(queue, kernel, &arguments);
    let held = subject.hold(queue);
    subject.submit(queue, kernel, &arguments);
    drop(held);
    subject.finish();
    assert!(*log.lock() == arguments.as_flattened().repeat(2));
}

#[test]
fn a_panic_is_reported_at_the_position_of_its_launch() {
    let (sender, reports) = mpsc::channel();
    let faults =
        FaultSink::with_listener(move |at, error| sender.send((at, error.kind())).unwrap());
    let subject = Subject::default();
    let queue = subject.queue(faults.clone());
    let kernel = subject.kernel(|arguments| assert_ne!(arguments[0], 7));
    let held = subject.hold(queue);
    for number in 5..10 {
        faults.set_position(number.into());
        subject.submit(queue, kernel, &[[number; 4]]);
    }
    drop(held);
    subject.finish();
    let reports: Vec<_> = reports.try_iter().collect();
    assert_eq!(reports, [(Some(7), ErrorKind::Panicked)]);
}
