//! A started GPU: the traits for queues and events, over handles.

use super::agents::Agent;
use super::backlog::Deferred;
use super::boxes;
use super::event::{Event, Point};
use super::gpu::Gpu;
use super::memory;
use super::queue::Queue;
use offload_support::handle;
use plugin_core::Result;
use plugin_core::backend::{
    Abilities, BoxCopy, Callback, Command, CopyKind, Device, EventHandle, Events, FaultSink,
    Graphs, Launch, NativeDevice, QueueHandle, Queues, Refused,
};
use std::sync::Arc;
use std::time::Duration;

/// ROCr's fill blocks, so it has to run on the queue's thread. A smaller fill is quicker as copies.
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

/// The object behind the handle of a queue or an event. It is shared with the queues' threads.
///
/// # Safety
/// `handle` is that of a live `T`, and stays so while the result is in use.
#[inline]
unsafe fn borrow<'a, T>(handle: usize) -> &'a Arc<T> {
    // SAFETY: the caller's promise.
    unsafe { handle::borrow(handle) }
}

impl Device for HsaDevice {
    fn abilities(&self) -> Abilities {
        let mut abilities = Abilities::default();
        // ROCr starts once in a process, and gives every instance of the plugin the same list of GPUs.
        abilities.domain = std::ptr::from_ref(self.gpu.agent.api).addr();
        abilities.peer_index = Some(self.gpu.agent.index);
        abilities.native = Some(NativeDevice::Hsa(self.gpu.agent.handle.handle));
        abilities.managed_is_pinned = self.gpu.agent.managed_pool.is_none();
        abilities.independent_callbacks = true;
        abilities.peers_need_own_allocations = true;
        abilities.copies_unexported_data = true;
        abilities.batches_launches = true;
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
        Ok(QueueHandle(handle::new(queue)))
    }

    unsafe fn destroy_queue(&self, queue: QueueHandle) -> Result<()> {
        // SAFETY: the caller gives up the handle.
        unsafe { handle::take::<Arc<Queue>>(queue.0) }.close();
        Ok(())
    }

    unsafe fn is_idle(&self, queue: QueueHandle) -> Result<bool> {
        // SAFETY: the queue is live.
        let is_idle = unsafe { borrow::<Queue>(queue.0) }.is_idle();
        self.gpu.check().map(|()| is_idle)
    }

    unsafe fn launch(&self, queue: QueueHandle, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the queue is live, and the caller vouches for the launch.
        self.gpu
            .report(unsafe { borrow::<Queue>(queue.0).add(Command::Launch(*launch)) })
    }

    unsafe fn copy(
        &self,
        queue: QueueHandle,
        to: usize,
        from: usize,
        bytes: usize,
        kind: CopyKind,
    ) -> Result<()> {
        let copy = Command::Copy {
            to,
            from,
            bytes,
            kind,
        };
        // SAFETY: the queue is live, and the caller vouches for the ranges.
        self.gpu
            .report(unsafe { borrow::<Queue>(queue.0).add(copy) })
    }

    fn can_copy_box(&self, copy: &BoxCopy) -> bool {
        !copy.is_range() && boxes::can_copy(copy)
    }

    unsafe fn copy_box(&self, queue: QueueHandle, copy: &BoxCopy) -> Result<()> {
        // SAFETY: the queue is live, and the caller vouches for the boxes.
        self.gpu
            .report(unsafe { borrow::<Queue>(queue.0).add(Command::CopyBox(*copy)) })
    }

    fn can_fill(&self, address: usize, bytes: usize, pattern_bytes: usize) -> bool {
        bytes >= MIN_FILL_BYTES
            && (address | bytes).is_multiple_of(4)
            && matches!(pattern_bytes, 1 | 2 | 4)
            // ROCr leaves a fill of host memory to the first GPU that has it mapped, even a lost one.
            && memory::is_on_gpu(&self.gpu.agent, address)
    }

    unsafe fn fill(
        &self,
        queue: QueueHandle,
        address: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result<()> {
        let fill = Command::Fill {
            address,
            bytes,
            pattern,
        };
        // SAFETY: the queue is live, and the caller vouches for the range.
        self.gpu
            .report(unsafe { borrow::<Queue>(queue.0).add(fill) })
    }

    unsafe fn submit(&self, queue: QueueHandle, run: &[Command<'_>]) -> Result<(), Refused> {
        // SAFETY: the queue is live, and the caller vouches for the commands.
        unsafe { borrow::<Queue>(queue.0).add_run(run) }
    }

    unsafe fn call_host(&self, queue: QueueHandle, callback: Callback) -> Result<()> {
        // SAFETY: the queue is live.
        self.gpu
            .report(unsafe { borrow::<Queue>(queue.0) }.call_host(callback))
    }

    fn has_stopped(&self) -> bool {
        self.gpu.has_stopped()
    }
}

// SAFETY: an event's signal ends after the lane's earlier operations, each of which releases its
// writes at system scope.
unsafe impl Events for HsaDevice {
    fn create_event(&self, timed: bool) -> Result<EventHandle> {
        let event = Arc::new(Event::new(timed, Arc::clone(&self.gpu.health)));
        Ok(EventHandle(handle::new(event)))
    }

    unsafe fn destroy_event(&self, event: EventHandle) -> Result<()> {
        // SAFETY: the caller gives up the handle.
        drop(unsafe { handle::take::<Arc<Event>>(event.0) });
        Ok(())
    }

    unsafe fn record_event(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        // SAFETY: both are live.
        let (queue, event) = unsafe { (borrow::<Queue>(queue.0), borrow::<Event>(event.0)) };
        self.gpu.report(if queue.is_held() {
            // SAFETY: the backlog owns the event.
            unsafe { queue.defer(Deferred::Record(Arc::clone(event))) }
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
            // SAFETY: the backlog owns the event.
            _ => unsafe { queue.defer(Deferred::Wait(Arc::clone(event))) },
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
