//! A back end in ordinary memory, whose queues are threads that `shuttle` schedules. It panics when
//! the engine breaks a contract, and a test can make it fail.

use offload_image::{KernelInfo, Target};
use plugin_core::backend::*;
use plugin_core::{Result, error};
use shuttle::sync::{Condvar, Mutex, MutexGuard};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

/// A fill with this value fails when it runs, and leaves the device usable.
pub const FAILING_VALUE: u32 = 0xbad;
const DEVICE_ADDRESSES: usize = 1 << 60;

/// The device's whole state, which tests read and change.
pub struct Script {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
pub struct State {
    /// Whether a free that finds the device busy is a breach of contract.
    pub must_be_idle_to_free: bool,
    /// Allocations fail when they would make more blocks than this.
    pub most_blocks: Option<usize>,
    /// The next launches, copies and fills that are refused for lack of memory.
    pub refusals: usize,
    pub is_lost: bool,
    /// A lost device's copy engine goes on while this is set.
    pub is_still_running: bool,
    /// By address: each block's storage, and where in that the block starts. Device memory has
    /// made-up addresses, so that the engine would crash if it used one.
    pub blocks: BTreeMap<usize, (Vec<u128>, usize)>,
    pub allocations: usize,
    pub batched_launches: usize,
    queues: Vec<ScriptedQueue>,
    /// Whether each event has finished, or `None` if it has not been recorded.
    events: Vec<Option<bool>>,
}

struct ScriptedQueue {
    /// The first is running or about to.
    work: VecDeque<Work>,
    faults: FaultSink,
    /// Another library owns it, and only that destroys it.
    is_foreign: bool,
    is_destroyed: bool,
}

enum Work {
    Copy(usize, usize, usize),
    Fill(usize, usize, u32, Position),
    /// A launch of the one kernel, which appends a digit to the word at this address.
    Append(usize, u32),
    Record(EventHandle),
    Wait(EventHandle),
    Call(Option<Callback>),
}

impl State {
    fn bytes(&mut self, address: usize, bytes: usize) -> &mut [u8] {
        let (start, (block, skipped)) = self
            .blocks
            .range_mut(..=address)
            .next_back()
            .expect("no such block");
        let block: &mut [u8] = bytemuck::cast_slice_mut(block);
        let offset = *skipped + address - start;
        block
            .get_mut(offset..offset + bytes)
            .expect("work uses freed memory")
    }

    fn health(&self) -> Result<()> {
        match self.is_lost {
            true => Err(error!(DeviceLost, "as the script says")),
            false => Ok(()),
        }
    }

    /// Whether the first work of `queue` can run, or its thread can end.
    fn can_step(&self, queue: usize) -> bool {
        match self.queues[queue].work.front() {
            Some(Work::Wait(event)) => self.is_lost || self.events[event.0] == Some(true),
            Some(_) => true,
            None => self.queues[queue].is_destroyed,
        }
    }
}

impl Script {
    pub fn new() -> Arc<Self> {
        let (state, changed) = (Mutex::new(State::default()), Condvar::new());
        Arc::new(Self { state, changed })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        self.changed.notify_all();
    }

    pub fn wait_until(&self, holds: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        self.changed
            .wait_while(self.state(), |state| !holds(state))
            .unwrap()
    }

    /// Runs `body` with a stream of another library's, which destroys it as soon as `body` returns.
    pub fn with_foreign_stream<T>(self: &Arc<Self>, body: impl FnOnce(usize) -> T) -> T {
        let stream = self.start_queue(FaultSink::default(), true);
        let outcome = body(stream);
        self.change(|state| state.queues[stream].is_destroyed = true);
        outcome
    }

    fn start_queue(self: &Arc<Self>, faults: FaultSink, is_foreign: bool) -> usize {
        let mut state = self.state();
        let (script, queue) = (Arc::clone(self), state.queues.len());
        state.queues.push(ScriptedQueue {
            work: VecDeque::new(),
            faults,
            is_foreign,
            is_destroyed: false,
        });
        shuttle::thread::spawn(move || script.serve(queue));
        queue
    }

    /// Adds a fill of one word to the native `stream`, as another library would.
    pub fn foreign_fill(&self, stream: usize, address: usize, value: u32) {
        let position = FaultSink::default().position();
        self.add(QueueHandle(stream), Work::Fill(address, 4, value, position))
            .unwrap();
    }

    /// Waits as a library does that knows only the driver.
    pub fn wait_for_device(&self) {
        drop(self.wait_until(|state| state.queues.iter().all(|queue| queue.work.is_empty())));
    }

    pub fn word_at(&self, address: usize) -> u32 {
        bytemuck::pod_read_unaligned(self.state().bytes(address, 4))
    }

    fn add(&self, queue: QueueHandle, work: Work) -> Result<()> {
        let mut state = self.state();
        assert!(
            !state.queues[queue.0].is_destroyed,
            "work for a destroyed queue"
        );
        state.health()?;
        if matches!(work, Work::Copy(..) | Work::Fill(..) | Work::Append(..)) && state.refusals > 0
        {
            state.refusals -= 1;
            return Err(error!(OutOfMemory, "as the script says"));
        }
        if let Work::Record(event) = work {
            assert_ne!(
                state.events[event.0],
                Some(false),
                "an unfinished event is recorded again"
            );
            state.events[event.0] = Some(false);
        }
        state.queues[queue.0].work.push_back(work);
        self.changed.notify_all();
        Ok(())
    }

    fn serve(&self, queue: usize) {
        loop {
            let mut state = self.wait_until(|state| state.can_step(queue));
            let (is_lost, faults) = (state.is_lost, state.queues[queue].faults.clone());
            match state.queues[queue].work.front_mut() {
                None => return,
                Some(Work::Call(callback)) => {
                    let callback = callback.take();
                    drop(state);
                    callback
                        .filter(|_| !is_lost)
                        .into_iter()
                        .for_each(|callback| callback());
                    state = self.state();
                }
                Some(_) if is_lost => {}
                Some(&mut Work::Fill(.., FAILING_VALUE, position)) => {
                    drop(state);
                    faults.report_at(position, error!(Panicked, "as the script says"));
                    state = self.state();
                }
                Some(&mut Work::Fill(address, bytes, value, _)) => {
                    bytemuck::cast_slice_mut(state.bytes(address, bytes)).fill(value);
                }
                Some(&mut Work::Copy(to, from, bytes)) => {
                    let data = state.bytes(from, bytes).to_vec();
                    state.bytes(to, bytes).copy_from_slice(&data);
                }
                Some(&mut Work::Append(address, digit)) => {
                    let word: &mut u32 = bytemuck::from_bytes_mut(state.bytes(address, 4));
                    *word = word.wrapping_mul(10).wrapping_add(digit);
                }
                Some(&mut Work::Record(event)) => state.events[event.0] = Some(true),
                Some(Work::Wait(_)) => {}
            }
            state.queues[queue].work.pop_front();
            self.changed.notify_all();
        }
    }
}

pub struct ScriptedPlugin(pub Arc<Script>);

impl Plugin for ScriptedPlugin {
    fn backend(&self) -> Backend {
        Backend::Other("scripted")
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Unavailable> {
        let mut info = DeviceInfo::new("scripted", Target::nvidia(90));
        info.memory_bytes = 1 << 30;
        Ok(vec![info])
    }

    fn start(&self, _index: usize) -> Result<Box<dyn Device>> {
        Ok(Box::new(Self(Arc::clone(&self.0))))
    }
}

impl Device for ScriptedPlugin {
    fn abilities(&self) -> Abilities {
        let mut abilities = Abilities::default();
        abilities.releases_wait_for_device = true;
        abilities.batches_launches = true;
        abilities.spin = Duration::ZERO;
        abilities
    }
}

// SAFETY: pinned memory is an aligned part of a vector that lives until it is freed.
unsafe impl Memory for ScriptedPlugin {
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<usize> {
        let mut state = self.0.state();
        if state
            .most_blocks
            .is_some_and(|most| state.blocks.len() >= most)
        {
            return Err(error!(OutOfMemory, "as the script says"));
        }
        state.allocations += 1;
        let mut block: Vec<u128> = vec![0; (bytes + ALIGNMENT) / 16];
        let storage = block.as_mut_ptr().expose_provenance();
        let skipped = storage.next_multiple_of(ALIGNMENT) - storage;
        let address = match kind {
            MemoryKind::Device => DEVICE_ADDRESSES + (state.allocations << 32),
            _ => storage + skipped,
        };
        state.blocks.insert(address, (block, skipped));
        Ok(address)
    }

    unsafe fn free(&self, _kind: MemoryKind, address: usize, _bytes: usize) -> Result<()> {
        self.0.change(|state| {
            let is_work = |work: &Work| !matches!(work, Work::Record(_));
            let is_busy = state
                .queues
                .iter()
                .flat_map(|queue| &queue.work)
                .any(is_work);
            assert!(
                !(state.must_be_idle_to_free && is_busy),
                "a free waits for the device"
            );
            assert!(
                !state.is_still_running,
                "a free while a lost device still runs"
            );
            state
                .blocks
                .remove(&address)
                .expect("a block is freed twice");
        });
        Ok(())
    }
}

// SAFETY: one thread runs a queue's work in order.
unsafe impl Queues for ScriptedPlugin {
    fn create_queue(&self, faults: FaultSink) -> Result<QueueHandle> {
        Ok(QueueHandle(self.0.start_queue(faults, false)))
    }

    unsafe fn adopt_queue(&self, native: usize, _faults: FaultSink) -> Result<QueueHandle> {
        Ok(QueueHandle(native))
    }

    unsafe fn native_queue(&self, queue: QueueHandle) -> Option<usize> {
        Some(queue.0)
    }

    unsafe fn destroy_queue(&self, queue: QueueHandle) -> Result<()> {
        self.0.change(|state| {
            let is_work =
                |work: &Work| matches!(work, Work::Copy(..) | Work::Fill(..) | Work::Append(..));
            assert!(
                state.is_lost || !state.queues[queue.0].work.iter().any(is_work),
                "a busy queue is destroyed"
            );
            let queue = &mut state.queues[queue.0];
            queue.is_destroyed |= !queue.is_foreign;
        });
        Ok(())
    }

    unsafe fn is_idle(&self, queue: QueueHandle) -> Result<bool> {
        let state = self.0.state();
        assert!(
            !state.queues[queue.0].is_destroyed,
            "a destroyed queue is polled"
        );
        state
            .health()
            .map(|()| state.queues[queue.0].work.is_empty())
    }

    unsafe fn launch(&self, queue: QueueHandle, launch: &Launch<'_>) -> Result<()> {
        let (address, digit) = launch.arguments.split_at(8);
        let (address, digit) = (
            bytemuck::pod_read_unaligned(address),
            bytemuck::pod_read_unaligned(digit),
        );
        self.0.add(queue, Work::Append(address, digit))
    }

    unsafe fn submit_accepted(
        &self,
        queue: QueueHandle,
        run: &[Command<'_>],
    ) -> Result<(), Refused> {
        self.0.state().batched_launches += run.len();
        // SAFETY: the caller's promise.
        unsafe { self.submit(queue, run) }
    }

    unsafe fn copy(
        &self,
        queue: QueueHandle,
        to: usize,
        from: usize,
        bytes: usize,
        _kind: CopyKind,
    ) -> Result<()> {
        self.0.add(queue, Work::Copy(to, from, bytes))
    }

    fn can_fill(&self, _address: usize, _bytes: usize, pattern_bytes: usize) -> bool {
        pattern_bytes == 4
    }

    unsafe fn fill(
        &self,
        queue: QueueHandle,
        address: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result<()> {
        let position = self.0.state().queues[queue.0].faults.position();
        self.0.add(
            queue,
            Work::Fill(
                address,
                bytes,
                bytemuck::pod_read_unaligned(pattern),
                position,
            ),
        )
    }

    unsafe fn call_host(&self, queue: QueueHandle, callback: Callback) -> Result<()> {
        self.0.add(queue, Work::Call(Some(callback)))
    }

    fn has_stopped(&self) -> bool {
        !self.0.state().is_still_running
    }
}

// SAFETY: an event is finished by its queue's thread, after the work before it.
unsafe impl Events for ScriptedPlugin {
    fn create_event(&self, _timed: bool) -> Result<EventHandle> {
        let events = &mut self.0.state().events;
        events.push(None);
        Ok(EventHandle(events.len() - 1))
    }

    unsafe fn destroy_event(&self, _event: EventHandle) -> Result<()> {
        Ok(())
    }

    unsafe fn record_event(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        self.0.add(queue, Work::Record(event))
    }

    unsafe fn queue_wait(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        assert!(
            self.0.state().events[event.0].is_some(),
            "a queue waits for an unrecorded event"
        );
        self.0.add(queue, Work::Wait(event))
    }

    unsafe fn is_finished(&self, event: EventHandle) -> Result<bool> {
        let state = self.0.state();
        state
            .health()
            .map(|()| state.events[event.0].expect("an unrecorded event is polled"))
    }

    unsafe fn wait_for_event(&self, event: EventHandle) -> Result<()> {
        let has_ended = |state: &State| {
            state.is_lost || state.events[event.0].expect("an unrecorded event is awaited")
        };
        self.0.wait_until(has_ended).health()
    }

    unsafe fn elapsed(&self, _start: EventHandle, _end: EventHandle) -> Result<Duration> {
        Err(error!(Unsupported, "the scripted device has no clock"))
    }
}

// SAFETY: its one kernel is always there.
unsafe impl Kernels for ScriptedPlugin {
    unsafe fn load(&self, _image: &LoadImage<'_>) -> Result<ProgramHandle> {
        Err(error!(Unsupported, "the scripted device takes no images"))
    }

    /// Whatever the function, the kernel is [`Work::Append`].
    fn load_function(&self, _function: HostFunction) -> Result<ProgramHandle> {
        Ok(ProgramHandle(0))
    }

    unsafe fn unload(&self, _program: ProgramHandle) -> Result<()> {
        Ok(())
    }

    unsafe fn kernel(&self, _program: ProgramHandle, _info: &KernelInfo) -> Result<KernelRecord> {
        Ok(KernelRecord::new(KernelHandle(0), 1, 0))
    }
}

// SAFETY: it loads nothing.
unsafe impl GlobalHandler for ScriptedPlugin {
    unsafe fn global(
        &self,
        _program: ProgramHandle,
        _name: &str,
    ) -> Result<Option<GlobalLocation>> {
        unreachable!("it has loaded nothing")
    }
}

// SAFETY: it makes no graphs.
unsafe impl Graphs for ScriptedPlugin {}
