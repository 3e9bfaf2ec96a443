use super::{
    BoxCopy, BoxFill, CaptureHandle, Command, CopyKind, EventHandle, FaultSink, GraphHandle,
    Launch, PrefetchTo, QueueHandle, Refused, unsupported,
};
use crate::Result;
use std::any::TypeId;
use std::time::Duration;

/// Host work in a queue. It does not panic, and does not call this back end.
pub type Callback = Box<dyn FnOnce() + Send>;

/// In-order queues.
///
/// The methods that add to a queue share one contract for the caller:
/// - the queue is live and of this device, and no other such call on it runs at the same time;
/// - every address and handle is valid, and stays so until the operation has finished.
///
/// # Safety
/// - An operation starts after the queue's earlier ones have finished, and sees what they wrote.
/// - It runs without a further call: nothing waits for a flush.
/// - Borrowed arguments have been consumed when the call returns.
/// - The device's [`Abilities::direct_upload_bytes`](super::Abilities::direct_upload_bytes) is true.
pub unsafe trait Queues {
    /// Makes a queue, whose work reports to `faults` what does not lose the device.
    fn create_queue(&self, faults: FaultSink) -> Result<QueueHandle>;

    /// Wraps another library's stream, which [`destroy_queue`](Self::destroy_queue) leaves alive.
    ///
    /// # Safety
    /// `native` is a stream of this device and driver that outlives the queue.
    unsafe fn adopt_queue(&self, _native: usize, _faults: FaultSink) -> Result<QueueHandle> {
        unsupported("use another library's stream")
    }

    /// The driver's own stream behind `queue`, if there is one.
    ///
    /// # Safety
    /// `queue` is live.
    unsafe fn native_queue(&self, _queue: QueueHandle) -> Option<usize> {
        None
    }

    /// Destroys a queue.
    ///
    /// # Safety
    /// `queue` is live, and its work has finished or the device is lost.
    unsafe fn destroy_queue(&self, queue: QueueHandle) -> Result<()>;

    /// Whether all that was added before this call has finished. It never blocks, and may run
    /// while another thread adds to the queue.
    ///
    /// # Safety
    /// `queue` is live.
    unsafe fn is_idle(&self, queue: QueueHandle) -> Result<bool>;

    /// Whether another library is capturing a graph that an event or a query on `queue` would spoil.
    ///
    /// # Safety
    /// `queue` is live.
    unsafe fn is_captured(&self, _queue: QueueHandle) -> bool {
        false
    }

    /// Adds a launch. It must allocate nothing.
    ///
    /// # Safety
    /// The shared contract, and the kernel is sound with these arguments.
    unsafe fn launch(&self, queue: QueueHandle, launch: &Launch<'_>) -> Result<()>;

    /// Adds a copy of `bytes`, which is not 0, between ranges that do not overlap, at any alignment.
    ///
    /// # Safety
    /// The shared contract.
    unsafe fn copy(
        &self,
        queue: QueueHandle,
        to: usize,
        from: usize,
        bytes: usize,
        kind: CopyKind,
    ) -> Result<()>;

    /// Whether [`fill`](Self::fill) takes such a range and pattern. The engine makes the
    /// other fills from copies, and has already shortened a pattern that repeats itself.
    fn can_fill(&self, _address: usize, _bytes: usize, _pattern_bytes: usize) -> bool {
        false
    }

    /// Adds a fill of device or managed memory. `bytes` is a multiple of the pattern's length, and not 0.
    ///
    /// # Safety
    /// The shared contract, and [`can_fill`](Self::can_fill) agreed.
    unsafe fn fill(
        &self,
        _queue: QueueHandle,
        _address: usize,
        _bytes: usize,
        _pattern: &[u8],
    ) -> Result<()> {
        unsupported("fill memory")
    }

    /// Whether [`copy_box`](Self::copy_box) takes `copy`. If not, the engine asks about each of its
    /// planes, and copies what is refused again row by row. So refuse a [single row](BoxCopy::is_range),
    /// unless this way is faster than [`copy`](Self::copy).
    fn can_copy_box(&self, _copy: &BoxCopy) -> bool {
        false
    }

    /// Adds a copy of a box.
    ///
    /// # Safety
    /// The shared contract, and [`can_copy_box`](Self::can_copy_box) agreed.
    unsafe fn copy_box(&self, _queue: QueueHandle, _copy: &BoxCopy) -> Result<()> {
        unsupported("copy a box")
    }

    /// Whether [`fill_box`](Self::fill_box) takes `fill`. If not, the engine fills one row and
    /// spreads it with copies of boxes.
    fn can_fill_box(&self, _fill: &BoxFill<'_>) -> bool {
        false
    }

    /// Adds a fill of a box.
    ///
    /// # Safety
    /// The shared contract, and [`can_fill_box`](Self::can_fill_box) agreed.
    unsafe fn fill_box(&self, _queue: QueueHandle, _fill: &BoxFill<'_>) -> Result<()> {
        unsupported("fill a box")
    }

    /// Adds a hint to move `bytes`, which is not 0, of this device's managed memory. It changes no contents.
    ///
    /// # Safety
    /// The shared contract, and the device has [`Abilities::prefetches`](super::Abilities::prefetches).
    unsafe fn prefetch(
        &self,
        _queue: QueueHandle,
        _address: usize,
        _bytes: usize,
        _to: PrefetchTo,
    ) -> Result<()> {
        Ok(())
    }

    /// Adds the work that [`Graphs::capture`] recorded.
    ///
    /// # Safety
    /// The shared contract. Other threads may use the same capture at the same time.
    unsafe fn run_capture(&self, _queue: QueueHandle, _capture: CaptureHandle) -> Result<()> {
        unsupported("record another library's work")
    }

    /// Adds a run of commands, in order. A back end overrides it where a run costs less than its
    /// commands do one by one. After a failure, the commands that follow are left out.
    ///
    /// # Safety
    /// The contract of each command's own method.
    unsafe fn submit(&self, queue: QueueHandle, run: &[Command<'_>]) -> Result<(), Refused> {
        for (index, command) in run.iter().enumerate() {
            // SAFETY: the caller's promise.
            unsafe { command.add_to(self, queue) }.map_err(|error| Refused::new(index, error))?;
        }
        Ok(())
    }

    /// Like [`submit`](Self::submit), for launches that the driver has no reason to refuse. It has
    /// accepted each one's kernel before, with the same group size and at least as much shared memory.
    ///
    /// The engine calls it only with [`Abilities::batches_launches`](super::Abilities::batches_launches),
    /// and never for a queue that another library uses.
    ///
    /// # Safety
    /// As for [`submit`](Self::submit).
    unsafe fn submit_accepted(
        &self,
        queue: QueueHandle,
        run: &[Command<'_>],
    ) -> Result<(), Refused> {
        // SAFETY: the caller's promise.
        unsafe { self.submit(queue, run) }
    }

    /// Adds host work, which runs on another thread. Later operations wait for it.
    ///
    /// The engine runs most host callbacks itself, and keeps later operations back until they have
    /// returned. It uses this method where that is not enough: when another library can add work
    /// to the same stream, or to a stream that waits for this one.
    ///
    /// # Safety
    /// The shared contract.
    unsafe fn call_host(&self, queue: QueueHandle, callback: Callback) -> Result<()>;

    /// Whether the work that was running when the device was lost has stopped. It never blocks.
    ///
    /// A copy engine or a driver's thread can go on after a fault. The engine asks only about a
    /// lost device, and frees nothing that unfinished work uses until the answer is `true`.
    fn has_stopped(&self) -> bool {
        true
    }
}

/// Points in a queue that the host and other queues can wait for.
///
/// The engine pools events. It records one again, or destroys it, only after its last
/// recording and every queue's wait for it have finished. It asks only about recorded events.
///
/// # Safety
/// - An event finishes only after the work before it, whose writes are then visible to the host
///   and to the queues that waited for it.
/// - A device takes the events of every other device that has the same type and the same
///   [`Abilities::domain`](super::Abilities::domain).
pub unsafe trait Events {
    /// The type of the device. Safe code can list devices of any types as one plugin's, and only
    /// those of one type understand each other's handles.
    #[doc(hidden)]
    fn device_type(&self) -> TypeId
    where
        Self: 'static,
    {
        TypeId::of::<Self>()
    }

    /// Makes an event. Only a `timed` one is given to [`elapsed`](Self::elapsed).
    fn create_event(&self, timed: bool) -> Result<EventHandle>;

    /// Destroys an event.
    ///
    /// # Safety
    /// `event` is live and unused.
    unsafe fn destroy_event(&self, event: EventHandle) -> Result<()>;

    /// Adds `event`, which is of this device, to `queue`.
    ///
    /// # Safety
    /// The shared contract of [`Queues`].
    unsafe fn record_event(&self, queue: QueueHandle, event: EventHandle) -> Result<()>;

    /// Makes later work on `queue` wait for `event`, which may be of any device in the domain.
    ///
    /// # Safety
    /// The shared contract of [`Queues`].
    unsafe fn queue_wait(&self, queue: QueueHandle, event: EventHandle) -> Result<()>;

    /// Whether `event` has finished. It never blocks.
    ///
    /// # Safety
    /// `event` is live.
    unsafe fn is_finished(&self, event: EventHandle) -> Result<bool>;

    /// Sleeps until `event` has finished or the device is lost. Several threads may wait at once.
    ///
    /// # Safety
    /// `event` is live.
    unsafe fn wait_for_event(&self, event: EventHandle) -> Result<()>;

    /// The device's time from `start` to `end`, or zero if `end` came first.
    ///
    /// # Safety
    /// Both are finished, timed events of this device.
    unsafe fn elapsed(&self, start: EventHandle, end: EventHandle) -> Result<Duration>;
}

/// The driver's own graphs. Without them the engine replays the commands one by one.
///
/// # Safety
/// Running a graph has the effect of adding its commands to the queue in order.
pub unsafe trait Graphs {
    /// Builds a graph of `commands`, which is not empty, or returns `None` if the driver cannot.
    ///
    /// # Safety
    /// Each command is one that [`Queues`] would take. Its kernel outlives the graph, and its memory
    /// the graph's last run or change.
    unsafe fn create_graph(&self, _commands: &[Command<'_>]) -> Result<Option<GraphHandle>> {
        Ok(None)
    }

    /// Replaces the arguments of the launch at `index` for later runs. Runs already added keep theirs.
    ///
    /// # Safety
    /// `graph` is live and in no other call, and `launch` differs from that command in its arguments only.
    unsafe fn update_graph(
        &self,
        _graph: GraphHandle,
        _index: usize,
        _launch: &Launch<'_>,
    ) -> Result<()> {
        unsupported("change a graph")
    }

    /// Like [`update_graph`](Self::update_graph), where the launch has another grid or amount of shared
    /// memory. If that is unsupported, the engine builds the graph again.
    ///
    /// # Safety
    /// `graph` is live and in no other call, and `launch` has that command's kernel, `is_cooperative`
    /// and `cluster_size`.
    unsafe fn update_grid(
        &self,
        _graph: GraphHandle,
        _index: usize,
        _launch: &Launch<'_>,
    ) -> Result<()> {
        unsupported("change a graph's grid")
    }

    /// Adds one run of `graph` to `queue`.
    ///
    /// # Safety
    /// The shared contract of [`Queues`], and `graph` is in no other call.
    unsafe fn run_graph(&self, _queue: QueueHandle, _graph: GraphHandle) -> Result<()> {
        unsupported("run a graph")
    }

    /// Destroys a graph.
    ///
    /// # Safety
    /// `graph` is live and its runs have finished.
    unsafe fn destroy_graph(&self, _graph: GraphHandle) -> Result<()> {
        Ok(())
    }

    /// Calls `add` once with a native stream, and records what it adds there instead of running it.
    /// `add` does not panic, and may use this device. The result becomes a [`Command::Captured`].
    fn capture(&self, _add: &mut dyn FnMut(usize)) -> Result<CaptureHandle> {
        unsupported("record another library's work in a graph")
    }

    /// Destroys what [`capture`](Self::capture) returned.
    ///
    /// # Safety
    /// `capture` is live, its runs have finished, and the graphs that hold it have been destroyed.
    unsafe fn destroy_capture(&self, _capture: CaptureHandle) -> Result<()> {
        Ok(())
    }
}
