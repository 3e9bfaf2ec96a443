//! Queues, events and host functions.

use crate::device::Device;
use crate::enums::{EventFlags, EventProperty, QueueProperty};
use crate::failure::{Result, failure};
use crate::handles::{Handle, objects};
use crate::info::{Value, unknown};
use crate::lifetime;
use offload_engine as engine;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// Host work that is queued and has not ended, on any queue.
static HOST_WORK: AtomicUsize = AtomicUsize::new(0);

pub struct Queue {
    pub inner: engine::Queue,
    pub device: Handle<Device>,
}

#[derive(Clone)]
pub struct Event {
    pub inner: engine::Event,
    /// It may have been destroyed.
    queue: Handle<Queue>,
    device: Handle<Device>,
    is_timed: bool,
}

objects!(Queue, Event);

impl Queue {
    #[inline]
    pub fn create(device: Handle<Device>) -> Result<Handle<Self>> {
        let inner = engine::Queue::new(&device.get()?.inner)?;
        if lifetime::is_batching() {
            inner.set_batching(true);
        }
        Handle::new(Self { inner, device })
    }

    pub fn info(&self, property: QueueProperty) -> Result<Value> {
        match property {
            QueueProperty::DEVICE => Ok(self.device.into()),
            QueueProperty::EMPTY => Ok(Value::Bool(is_idle(&self.inner)?)),
            _ => Err(unknown("ol_queue_info_t", property.0)),
        }
    }

    pub fn wait_for(&self, events: &[Handle<Event>]) -> Result {
        // A refused call leaves the queue as it was.
        for (index, event) in events.iter().enumerate() {
            if event.0 == 0 {
                return Err(failure!(INVALID_NULL_HANDLE, "Events[{index}] is null"));
            }
            drop(event.get()?);
        }
        let wait = |event: &Handle<Event>| Ok(self.inner.wait_for(&event.get()?.inner)?);
        events.iter().try_for_each(wait)
    }
}

impl Event {
    /// As in the original, unknown `flags` act as `NONE`.
    #[inline]
    pub fn create(queue: Handle<Queue>, flags: EventFlags) -> Result<Handle<Self>> {
        let (source, is_timed) = (queue.get()?, flags == EventFlags::ENABLE_PROFILING);
        let inner = match is_timed {
            true => source.inner.record_timed(),
            false => source.inner.record(),
        }?;
        Handle::new(Self {
            inner,
            queue,
            device: source.device,
            is_timed,
        })
    }

    /// Waits for both events. The time is negative if `end` came first, as in the original.
    pub fn milliseconds_between(start: Handle<Self>, end: Handle<Self>) -> Result<f32> {
        // The events are not borrowed during the wait, so that another thread can destroy them.
        let (start, end) = (start.get()?.clone(), end.get()?.clone());
        for (event, name) in [(&start, "StartEvent"), (&end, "EndEvent")] {
            if !event.is_timed {
                return Err(failure!(
                    INVALID_ARGUMENT,
                    "{name} has no time; create it with OL_EVENT_FLAGS_ENABLE_PROFILING"
                ));
            }
        }
        if start.device != end.device {
            return Err(failure!(
                INVALID_DEVICE,
                "StartEvent is of {} and EndEvent of {}, whose clocks differ; create both on one device",
                start.device.get()?.inner.label(),
                end.device.get()?.inner.label()
            ));
        }
        let forward = end.inner.elapsed_since(&start.inner)?;
        let backward = match forward.is_zero() {
            true => start.inner.elapsed_since(&end.inner)?,
            false => Duration::ZERO,
        };
        Ok((forward.as_secs_f32() - backward.as_secs_f32()) * 1e3)
    }

    pub fn info(&self, property: EventProperty) -> Result<Value> {
        match property {
            EventProperty::QUEUE => Ok(self.queue.into()),
            EventProperty::IS_COMPLETE => Ok(Value::Bool(self.inner.is_finished()?)),
            _ => Err(unknown("ol_event_info_t", property.0)),
        }
    }
}

pub fn is_idle(queue: &engine::Queue) -> Result<bool> {
    Ok(queue.record()?.is_finished()?)
}

/// Does `work` on a pooled queue of `device`, and waits for it: what a null queue means.
pub fn blocking(device: &engine::Device, work: impl FnOnce(&engine::Queue) -> Result) -> Result {
    let queue = engine::Queue::new(device)?;
    work(&queue).and(queue.synchronize().map_err(Into::into))
}

/// Adds host work, which may use any of the program's memory.
pub fn call_host(queue: &engine::Queue, work: impl FnOnce() + Send + 'static) -> Result {
    /// After a device fault the work is dropped, never run.
    struct Counted;
    impl Drop for Counted {
        fn drop(&mut self) {
            HOST_WORK.fetch_sub(1, Ordering::Release);
        }
    }
    HOST_WORK.fetch_add(1, Ordering::Relaxed);
    let counted = Counted;
    Ok(queue.call_host(Box::new(move || {
        let _counted = counted;
        work();
    }))?)
}

/// Whether host work may come before the end of `queue`, in it or through an event.
pub fn may_follow_host_work(queue: &engine::Queue) -> Result<bool> {
    Ok(HOST_WORK.load(Ordering::Acquire) > 0 && !is_idle(queue)?)
}
