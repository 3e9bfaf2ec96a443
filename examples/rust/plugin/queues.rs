//! Queues, each of which is a thread, and events.

use crate::device::{Calculator, borrow, destroy, into_handle};
use crate::image::{Arguments, Formula};
use parking_lot::{Condvar, Mutex};
use plugin_core::Result;
use plugin_core::backend::{
    Callback, CopyKind, EventHandle, Events, FaultSink, Launch, QueueHandle, Queues,
};
use plugin_core::support::SerialThread;
use std::ptr::{self, with_exposed_provenance_mut as pointer};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

#[derive(Default)]
struct Queue {
    thread: SerialThread,
    unfinished: Arc<AtomicUsize>,
}

/// # Safety
/// `queue` is live.
unsafe fn submit(queue: QueueHandle, job: impl FnOnce() + Send + 'static) -> Result<()> {
    // SAFETY: the caller's promise.
    let queue: &Queue = unsafe { borrow(queue.0) };
    let unfinished = Arc::clone(&queue.unfinished);
    unfinished.fetch_add(1, Ordering::Relaxed);
    let pushed = queue.thread.push(move || {
        job();
        unfinished.fetch_sub(1, Ordering::Release);
    });
    pushed.inspect_err(|_| _ = queue.unfinished.fetch_sub(1, Ordering::Relaxed))
}

/// # Safety
/// `x` and `y` have `n` elements each.
unsafe fn run(formula: &Formula, items: usize, Arguments { a, x, y, n }: Arguments) {
    let (x, y) = (pointer::<f32>(x as usize), pointer::<f32>(y as usize));
    for i in 0..items.min(n as usize) {
        // SAFETY: the caller's promise.
        unsafe { *y.add(i) = formula.evaluate([a, *x.add(i), *y.add(i)]) };
    }
}

// SAFETY: one thread runs a queue's jobs in order, and each job owns a copy of its arguments.
unsafe impl Queues for Calculator {
    fn create_queue(&self, _faults: FaultSink) -> Result<QueueHandle> {
        Ok(QueueHandle(into_handle(Queue::default())))
    }

    unsafe fn destroy_queue(&self, queue: QueueHandle) -> Result<()> {
        // SAFETY: it is live and unused.
        unsafe { destroy::<Queue>(queue.0) }
    }

    unsafe fn is_idle(&self, queue: QueueHandle) -> Result<bool> {
        // SAFETY: it is live.
        let queue: &Queue = unsafe { borrow(queue.0) };
        Ok(queue.unfinished.load(Ordering::Acquire) == 0)
    }

    unsafe fn launch(&self, queue: QueueHandle, launch: &Launch<'_>) -> Result<()> {
        let (kernel, items) = (
            launch.kernel,
            launch.groups[0] as usize * launch.group_size[0] as usize,
        );
        // SAFETY: the block is laid out as `judge` said. The kernel and the memory outlive the job.
        unsafe {
            let arguments: Arguments = ptr::read(launch.arguments.as_ptr().cast());
            submit(queue, move || run(borrow(kernel.0), items, arguments))
        }
    }

    unsafe fn copy(
        &self,
        queue: QueueHandle,
        to: usize,
        from: usize,
        bytes: usize,
        _kind: CopyKind,
    ) -> Result<()> {
        // SAFETY: the ranges are host memory, lie apart, and outlive the job.
        unsafe {
            submit(queue, move || {
                ptr::copy_nonoverlapping::<u8>(pointer(from), pointer(to), bytes)
            })
        }
    }

    unsafe fn call_host(&self, queue: QueueHandle, callback: Callback) -> Result<()> {
        // SAFETY: it is live.
        unsafe { submit(queue, callback) }
    }
}

#[derive(Default)]
struct Event {
    reached: Mutex<Option<Instant>>,
    changed: Condvar,
}

impl Event {
    /// # Safety
    /// `event` is live.
    unsafe fn of(event: EventHandle) -> Arc<Self> {
        // SAFETY: the caller's promise.
        Arc::clone(unsafe { borrow(event.0) })
    }

    fn wait(&self) -> Instant {
        let mut reached = self.reached.lock();
        loop {
            match *reached {
                Some(time) => return time,
                None => self.changed.wait(&mut reached),
            }
        }
    }
}

// SAFETY: an event is set by its queue's thread, under a lock, after the jobs before it.
unsafe impl Events for Calculator {
    fn create_event(&self, _timed: bool) -> Result<EventHandle> {
        Ok(EventHandle(into_handle(Arc::<Event>::default())))
    }

    unsafe fn destroy_event(&self, event: EventHandle) -> Result<()> {
        // SAFETY: it is live and unused.
        unsafe { destroy::<Arc<Event>>(event.0) }
    }

    unsafe fn record_event(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        // SAFETY: both are live.
        unsafe {
            let event = Event::of(event);
            *event.reached.lock() = None;
            submit(queue, move || {
                *event.reached.lock() = Some(Instant::now());
                event.changed.notify_all();
            })
        }
    }

    unsafe fn queue_wait(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        // SAFETY: both are live.
        unsafe {
            let event = Event::of(event);
            submit(queue, move || _ = event.wait())
        }
    }

    unsafe fn is_finished(&self, event: EventHandle) -> Result<bool> {
        // SAFETY: it is live.
        Ok(unsafe { Event::of(event) }.reached.lock().is_some())
    }

    unsafe fn wait_for_event(&self, event: EventHandle) -> Result<()> {
        // SAFETY: it is live.
        unsafe { Event::of(event) }.wait();
        Ok(())
    }

    unsafe fn elapsed(&self, start: EventHandle, end: EventHandle) -> Result<Duration> {
        // SAFETY: both are live.
        Ok(unsafe {
            Event::of(end)
                .wait()
                .duration_since(Event::of(start).wait())
        })
    }
}
