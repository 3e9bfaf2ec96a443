//! HIP's events.
//!
//! When HIP 6 is asked about an event, it reads and may write the stream on which that was recorded,
//! even if the stream has been destroyed. So a call keeps the stream alive, and an event whose stream
//! is gone counts as finished without a call.

use super::HipDevice;
use super::streams::Stream;
use super::sys::*;
use offload_support::{Backoff, call, handle};
use parking_lot::Mutex;
use plugin_core::Result;
use plugin_core::backend::{EventHandle, Events, QueueHandle};
use std::ptr;
use std::sync::{Arc, Weak};
use std::time::Duration;

struct Event {
    raw: hipEvent_t,
    recorded_on: Mutex<Weak<Stream>>,
}

impl Event {
    /// # Safety
    /// `event` is live while the result is in use.
    unsafe fn of<'a>(event: EventHandle) -> &'a Self {
        // SAFETY: the handle of a live event is that of an `Event`.
        unsafe { handle::borrow(event.0) }
    }

    /// The stream of its last recording. It is `None` once all of that stream's work has finished
    /// and its queues have been destroyed.
    fn stream(&self) -> Option<Arc<Stream>> {
        self.recorded_on.lock().upgrade()
    }
}

// SAFETY: HIP's events release at system scope unless a flag says otherwise.
unsafe impl Events for HipDevice {
    fn create_event(&self, timed: bool) -> Result<EventHandle> {
        let flags = if timed { 0 } else { hipEventDisableTiming };
        let mut raw: hipEvent_t = ptr::null_mut();
        // SAFETY: the call writes one handle.
        self.enter(|api| unsafe { call!(api, hipEventCreateWithFlags(&mut raw, flags)) })?;
        let recorded_on = Mutex::default();
        Ok(EventHandle(handle::new(Event { raw, recorded_on })))
    }

    unsafe fn destroy_event(&self, event: EventHandle) -> Result<()> {
        // SAFETY: the caller gives up the handle, and the event is unused.
        unsafe {
            let event: Event = handle::take(event.0);
            let _stream = event.stream();
            let api = self.api.running()?;
            call!(api, hipEventDestroy(event.raw))
        }
    }

    unsafe fn record_event(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        // SAFETY: both are live.
        self.enter(|api| unsafe {
            let (event, stream) = (Event::of(event), Stream::of(queue));
            *event.recorded_on.lock() = Arc::downgrade(stream);
            call!(api, hipEventRecord(event.raw, stream.raw()))
        })
    }

    unsafe fn queue_wait(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        // SAFETY: both are live.
        let (event, waiter) = unsafe { (Event::of(event), Stream::of(queue)) };
        let Some(_stream) = event.stream() else {
            return Ok(());
        };
        // SAFETY: the event and both streams are live.
        self.enter(|api| unsafe { call!(api, hipStreamWaitEvent(waiter.raw(), event.raw, 0)) })
    }

    unsafe fn is_finished(&self, event: EventHandle) -> Result<bool> {
        // SAFETY: the event is live.
        let event = unsafe { Event::of(event) };
        let Some(_stream) = event.stream() else {
            return Ok(true);
        };
        let api = self.api.running()?;
        // SAFETY: the event and its stream are live.
        let status = api.relaxed(|| unsafe { (api.hipEventQuery)(event.raw) });
        api.answer("hipEventQuery", status, hipErrorNotReady)
    }

    // This polls, because `hipEventSynchronize` keeps the event locked. That would block other
    // threads that ask about the event or make a queue wait for it.
    unsafe fn wait_for_event(&self, event: EventHandle) -> Result<()> {
        // The engine has already polled for a while, so this wait only sleeps.
        let backoff = Backoff::new(Duration::ZERO, Duration::ZERO);
        // SAFETY: the event is live.
        while !unsafe { self.is_finished(event) }? {
            backoff.pause();
        }
        Ok(())
    }

    unsafe fn elapsed(&self, start: EventHandle, end: EventHandle) -> Result<Duration> {
        let mut milliseconds: f32 = 0.0;
        // SAFETY: both are finished, timed events.
        unsafe {
            let (start, end) = (Event::of(start).raw, Event::of(end).raw);
            let api = self.api.running()?;
            call!(api, hipEventElapsedTime(&mut milliseconds, start, end))
        }?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}
