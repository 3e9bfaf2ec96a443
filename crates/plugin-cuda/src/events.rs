use crate::device::CudaDevice;
use crate::queues::stream;
use crate::status::is_ready;
use crate::sys::*;
use offload_support::call;
use plugin_core::Result;
use plugin_core::backend::{EventHandle, Events, QueueHandle};
use std::ptr::null_mut;
use std::time::Duration;

fn raw(event: EventHandle) -> CUevent {
    event.0 as CUevent
}

// SAFETY: a CUDA event finishes after the work before it, and publishes its writes to the whole system.
unsafe impl Events for CudaDevice {
    fn create_event(&self, timed: bool) -> Result<EventHandle> {
        // Without blocking sync, the driver's wait spins on a core.
        let mut flags = CU_EVENT_BLOCKING_SYNC;
        if !timed {
            flags |= CU_EVENT_DISABLE_TIMING;
        }
        let mut event: CUevent = null_mut();
        let driver = self.enter()?;
        // SAFETY: a context is current.
        unsafe { call!(driver, cuEventCreate(&mut event, flags)) }?;
        Ok(EventHandle(event as usize))
    }

    unsafe fn destroy_event(&self, event: EventHandle) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: the event is live and unused.
        Ok(unsafe { call!(driver, cuEventDestroy_v2(raw(event))) }?)
    }

    unsafe fn record_event(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: both are live and of this context.
        Ok(unsafe { call!(driver, cuEventRecord(raw(event), stream(queue))) }?)
    }

    unsafe fn queue_wait(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: both are live, and the event may be of any context.
        Ok(unsafe { call!(driver, cuStreamWaitEvent(stream(queue), raw(event), 0)) }?)
    }

    unsafe fn is_finished(&self, event: EventHandle) -> Result<bool> {
        let driver = self.enter_relaxed()?;
        // SAFETY: the event is live.
        self.print_if(is_ready(unsafe {
            call!(driver, cuEventQuery(raw(event)))
        })?)
    }

    unsafe fn wait_for_event(&self, event: EventHandle) -> Result<()> {
        let driver = self.enter_relaxed()?;
        // SAFETY: the event is live.
        Ok(unsafe { call!(driver, cuEventSynchronize(raw(event))) }?)
    }

    unsafe fn elapsed(&self, start: EventHandle, end: EventHandle) -> Result<Duration> {
        let driver = self.enter_relaxed()?;
        let mut milliseconds: f32 = 0.0;
        // SAFETY: both are live.
        unsafe {
            call!(
                driver,
                cuEventElapsedTime(&mut milliseconds, raw(start), raw(end))
            )
        }?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}
