//! A started GPU: the traits for queues and events, over handles.

use super::agents::Agent;
use super::arguments::Dispatch;
use super::event::{Event, Point};
use super::gpu::{Gpu, Transfer};
use super::program::Kernel;
use super::queue::{Queue, Step};
use plugin_core::Result;
use plugin_core::backend::{
    Abilities, Callback, CopyKind, Device, EventHandle, Events, FaultSink, Graphs, Launch,
    QueueHandle, Queues,
};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::Duration;

/// ROCr's fill blocks, and so takes a turn through the queue's thread. Below this, copies are quicker.
const MIN_FILL_BYTES: usize = 64 << 10;

pub struct HsaDevice {
    pub gpu: Arc<Gpu>,
}

impl HsaDevice {
    pub fn start(agent: Agent) -> Result<Self> {
        let gpu = Arc::new(Gpu::new(agent));
        gpu.check()?;
        Ok(Self { gpu })
    }
}

/// The `Arc` behind a handle of a queue, an event or a kernel.
///
/// # Safety
/// `handle` is the address of a `T` in an `Arc` that outlives the result.
#[inline]
unsafe fn borrow<T>(handle: usize) -> ManuallyDrop<Arc<T>> {
    // SAFETY: the count that this takes is never given back.
    ManuallyDrop::new(unsafe { Arc::from_raw(handle as *const T) })
}

impl Device for HsaDevice {
    fn abilities(&self) -> Abilities {
        let mut abilities = Abilities::default();
        abilities.independent_callbacks = true;
        abilities.peers_need_own_allocations = true;
        abilities
    }
}

// SAFETY: it builds no graphs.
unsafe impl Graphs for HsaDevice {}

// SAFETY: a lane chains each operation to the one before, a backlog keeps their order, and both
// copy a launch's arguments.
unsafe impl Queues for HsaDevice {
    fn create_queue(&self, faults: FaultSink) -> Result<QueueHandle> {
        self.gpu.check()?;
        let queue = Arc::new(Queue::new(Arc::clone(&self.gpu), faults)?);
        Ok(QueueHandle(Arc::into_raw(queue) as usize))
    }

    unsafe fn destroy_queue(&self, queue: QueueHandle) -> Result<()> {
        // SAFETY: the caller gives up the handle.
        unsafe { Arc::from_raw(queue.0 as *const Queue) }.close();
        Ok(())
    }

    unsafe fn is_idle(&self, queue: QueueHandle) -> Result<bool> {
        // SAFETY: the queue is live.
        let is_idle = unsafe { borrow::<Queue>(queue.0) }.is_idle();
        self.gpu.check().map(|()| is_idle)
    }

    unsafe fn launch(&self, queue: QueueHandle, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the queue and the kernel are live.
        let (queue, kernel) =
            unsafe { (borrow::<Queue>(queue.0), borrow::<Kernel>(launch.kernel.0)) };
        let shape = Dispatch {
            groups: launch.groups,
            group_size: launch.group_size,
            shared_bytes: launch.shared_bytes,
            arguments: &[],
        };
        let arguments = launch.arguments;
        self.gpu.report(if queue.is_held() {
            let step = Step::Launch {
                kernel: Arc::clone(&kernel),
                shape,
                argument_bytes: arguments.len(),
            };
            // SAFETY: the caller vouches for the arguments.
            unsafe { queue.defer(step, arguments) }
        } else {
            queue.lane.launch(&kernel, &Dispatch { arguments, ..shape })
        })
    }

    unsafe fn copy(
        &self,
        queue: QueueHandle,
        to: usize,
        from: usize,
        bytes: usize,
        kind: CopyKind,
    ) -> Result<()> {
        let transfer = Transfer {
            to,
            from,
            bytes,
            kind,
        };
        // SAFETY: the queue is live, and the caller vouches for the ranges.
        self.gpu.report(unsafe {
            let queue = borrow::<Queue>(queue.0);
            if queue.is_held() {
                queue.defer(Step::Copy(transfer), &[])
            } else {
                queue.lane.copy(transfer)
            }
        })
    }

    fn can_fill(&self, address: usize, bytes: usize, pattern_bytes: usize) -> bool {
        bytes >= MIN_FILL_BYTES
            && (address | bytes).is_multiple_of(4)
            && matches!(pattern_bytes, 1 | 2 | 4)
    }

    unsafe fn fill(
        &self,
        queue: QueueHandle,
        address: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result<()> {
        let value = u32::from_le_bytes(std::array::from_fn(|byte| pattern[byte % pattern.len()]));
        let step = Step::Fill {
            address,
            value,
            count: bytes / 4,
        };
        // SAFETY: the queue is live, and the caller vouches for the range.
        self.gpu
            .report(unsafe { borrow::<Queue>(queue.0).defer(step, &[]) })
    }

    unsafe fn call_host(&self, queue: QueueHandle, callback: Callback) -> Result<()> {
        // SAFETY: the queue is live, and the callback owns what it uses.
        self.gpu
            .report(unsafe { borrow::<Queue>(queue.0).defer(Step::Call(callback), &[]) })
    }
}

// SAFETY: an event's signal ends after the lane's earlier operations, each of which releases its
// writes at system scope.
unsafe impl Events for HsaDevice {
    fn create_event(&self, timed: bool) -> Result<EventHandle> {
        let event = Arc::new(Event::new(timed, Arc::clone(&self.gpu.health)));
        Ok(EventHandle(Arc::into_raw(event) as usize))
    }

    unsafe fn destroy_event(&self, event: EventHandle) -> Result<()> {
        // SAFETY: the caller gives up the handle.
        drop(unsafe { Arc::from_raw(event.0 as *const Event) });
        Ok(())
    }

    unsafe fn record_event(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        // SAFETY: both are live.
        let (queue, event) = unsafe { (borrow::<Queue>(queue.0), borrow::<Event>(event.0)) };
        self.gpu.report(if queue.is_held() {
            // SAFETY: the step owns the event.
            unsafe { queue.defer(Step::Record(Arc::clone(&event)), &[]) }
        } else {
            queue
                .lane
                .signal(event.timed)
                .map(|signal| event.set(Point::Submitted(signal)))
        })
    }

    unsafe fn queue_wait(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        // SAFETY: both are live.
        let (queue, event) = unsafe { (borrow::<Queue>(queue.0), borrow::<Event>(event.0)) };
        if event.is_finished() && !event.health.is_lost() {
            return self.gpu.check();
        }
        self.gpu.report(self.gpu.health.link(event.health.index))?;
        self.gpu.report(match event.point() {
            Point::Submitted(Some(signal)) if !queue.is_held() => queue.lane.wait_for(signal),
            // SAFETY: the step owns the event.
            _ => unsafe { queue.defer(Step::Wait(Arc::clone(&event)), &[]) },
        })
    }

    unsafe fn is_finished(&self, event: EventHandle) -> Result<bool> {
        // SAFETY: the event is live.
        let is_finished = unsafe { borrow::<Event>(event.0) }.is_finished();
        self.gpu.check().map(|()| is_finished)
    }

    unsafe fn wait_for_event(&self, event: EventHandle) -> Result<()> {
        // SAFETY: the event is live.
        let signal = unsafe { borrow::<Event>(event.0) }.wait_for_submission();
        self.gpu
            .report(signal.and_then(|signal| signal.map_or(Ok(()), |signal| signal.wait())))
    }

    unsafe fn elapsed(&self, start: EventHandle, end: EventHandle) -> Result<Duration> {
        // SAFETY: both are live.
        let [start, end] =
            [start, end].map(|event| unsafe { borrow::<Event>(event.0) }.ticks(&self.gpu));
        let ticks = u128::from(end?.saturating_sub(start?));
        let nanoseconds = ticks * 1_000_000_000 / u128::from(self.gpu.agent.system_hz.max(1));
        Ok(Duration::from_nanos(nanoseconds as u64))
    }
}
