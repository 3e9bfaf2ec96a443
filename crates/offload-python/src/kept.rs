//! Keeping other libraries' arrays alive until our work on them has finished.
//!
//! An event for each launch would slow launches down. So the arrays of one queue gather in an *open*
//! group, which is *closed* with an event once it is large, or when the program waits for a device.
//! A closed group is dropped when its event is seen to have finished.

use crate::error::OrRaise;
use crate::library::Library;
use crate::queue_state::QueueState;
use crate::wait;
use offload_engine::{Event, PerProcess, wait_briefly};
use offload_support::sync::Mutex;
use pyo3::prelude::*;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// An open group is closed when it has this many arrays.
const GROUP_ARRAYS: usize = 64;
/// It is closed after this many launches too.
const GROUP_LAUNCHES: usize = 1024;
/// It is also closed when it has this many bytes. A kernel takes longer over those than an event costs.
const GROUP_BYTES: usize = 32 << 20;
/// A library cannot reuse memory that we keep. So a launch waits for earlier ones once they keep
/// this fraction of the device's memory.
const MEMORY_DIVISOR: u64 = 8;
/// How often a thread looks for finished groups, in case the program makes no further call.
const RELEASE_PERIOD: Duration = Duration::from_millis(10);

/// Another library's array, or the allocation in which one lies.
pub struct Kept {
    pub owner: Py<PyAny>,
    pub address: usize,
    pub bytes: usize,
    /// The library that can name its allocation, if it is not that itself.
    pub view_of: Option<&'static Library>,
}

impl Kept {
    /// Puts the allocation in the place of an array. A small array may lie in a large allocation, and
    /// a tensor may hold a whole history of gradients, or be given other memory.
    pub fn widen(&mut self, py: Python<'_>) -> PyResult<()> {
        if let Some(library) = self.view_of.take() {
            (self.owner, self.address, self.bytes) = library.allocation(self.owner.bind(py))?;
        }
        Ok(())
    }

    pub fn clone_ref(&self, py: Python<'_>) -> Self {
        let owner = self.owner.clone_ref(py);
        Self { owner, ..*self }
    }

    #[inline]
    fn contains(&self, other: &Self) -> bool {
        let offset = other.address.wrapping_sub(self.address);
        offset <= self.bytes && other.bytes <= self.bytes - offset
    }
}

struct Open {
    queue: Arc<QueueState>,
    arrays: Vec<Kept>,
    bytes: usize,
    launches: usize,
}

impl Open {
    #[inline]
    fn has(&self, array: &Kept) -> bool {
        self.arrays.iter().any(|it| it.contains(array))
    }
}

/// The closed groups of one queue.
#[derive(Default)]
struct Closed {
    /// The oldest comes first.
    groups: VecDeque<(Event, Vec<Kept>)>,
    /// For each address, how many arrays of the groups start there, and the size of the first.
    ranges: HashMap<usize, (usize, usize)>,
    /// The sum of those sizes.
    bytes: usize,
}

#[derive(Default)]
struct Groups {
    open: Vec<Open>,
    /// The key is the address of the queue.
    closed: HashMap<usize, Closed>,
}

#[derive(Default)]
struct State {
    /// It is locked only with the GIL. Nothing is dropped meanwhile, since that runs Python code.
    groups: Mutex<Groups>,
    has_thread: AtomicBool,
    is_exiting: AtomicBool,
}

/// A forked child starts with no groups, and never drops those of its parent.
#[inline]
fn state() -> &'static State {
    static STATE: PerProcess<State> = PerProcess::new();
    STATE.get_or_init(State::default)
}

impl Closed {
    fn push(&mut self, event: Event, arrays: Vec<Kept>) {
        for array in &arrays {
            let (count, bytes) = self.ranges.entry(array.address).or_insert((0, array.bytes));
            self.bytes += if *count == 0 { *bytes } else { 0 };
            *count += 1;
        }
        self.groups.push_back((event, arrays));
    }

    /// Moves the arrays of finished work to `finished`. A lost device may still use its own.
    fn take_finished(&mut self, finished: &mut Vec<Kept>) {
        let has_finished = |(event, _): &mut (Event, _)| event.is_finished().unwrap_or(false);
        while let Some((_, arrays)) = self.groups.pop_front_if(has_finished) {
            for array in &arrays {
                if let Some((count, bytes)) = self.ranges.get_mut(&array.address) {
                    *count -= 1;
                    if *count == 0 {
                        self.bytes -= *bytes;
                        self.ranges.remove(&array.address);
                    }
                }
            }
            finished.extend(arrays);
        }
    }
}

/// Keeps `arrays` alive until the work that `queue` has so far has finished.
#[inline]
pub fn keep(py: Python<'_>, queue: &Arc<QueueState>, arrays: &mut [Kept]) -> PyResult<()> {
    let mut groups = state().groups.lock();
    if let Some(open) = (groups.open.iter_mut()).find(|it| Arc::ptr_eq(&it.queue, queue)) {
        open.launches += 1;
        if open.launches < GROUP_LAUNCHES && arrays.iter().all(|array| open.has(array)) {
            return Ok(());
        }
    }
    drop(groups);
    // The work has been added, so its arrays are kept even if Ctrl-C interrupts their library.
    let widened = arrays.iter_mut().try_for_each(|array| array.widen(py));
    add_to_group(py, queue, arrays).and(widened)
}

fn add_to_group(py: Python<'_>, queue: &Arc<QueueState>, arrays: &[Kept]) -> PyResult<()> {
    let mut groups = state().groups.lock();
    let all = &mut groups.open;
    let place = all.iter().position(|it| Arc::ptr_eq(&it.queue, queue));
    let place = place.unwrap_or_else(|| {
        all.push(Open {
            queue: Arc::clone(queue),
            arrays: Vec::new(),
            bytes: 0,
            launches: 1,
        });
        all.len() - 1
    });
    let open = &mut all[place];
    for array in arrays {
        if !open.has(array) {
            open.bytes = open.bytes.saturating_add(array.bytes);
            open.arrays.push(array.clone_ref(py));
        }
    }
    let is_large = open.arrays.len() >= GROUP_ARRAYS
        || open.launches >= GROUP_LAUNCHES
        || open.bytes >= GROUP_BYTES;
    // A program that makes a queue for each launch must not leave a group open for each.
    let place = match is_large || queue.is_borrowed() {
        true => place,
        false if all.len() > GROUP_ARRAYS => 0,
        false => return Ok(()),
    };
    let open = all.remove(place);
    drop(groups);
    close(py, open)?;
    release_finished(py);
    limit_memory(py, queue)
}

fn close(py: Python<'_>, Open { queue, arrays, .. }: Open) -> PyResult<()> {
    let event = match py.detach(|| queue.queue.record()).or_raise() {
        Ok(event) => event,
        Err(error) => {
            // Nothing will tell when the device has stopped using them.
            std::mem::forget(arrays);
            return Err(error);
        }
    };
    let mut groups = state().groups.lock();
    let closed = groups.closed.entry(Arc::as_ptr(&queue).addr()).or_default();
    closed.push(event, arrays);
    Ok(())
}

/// Waits while the closed groups of `queue` keep too much memory. It leaves the device two to run.
/// What the newest keeps does not count, since every launch may be using that one huge allocation.
fn limit_memory(py: Python<'_>, queue: &Arc<QueueState>) -> PyResult<()> {
    let device = queue.queue.device();
    let limit = device.info().memory_bytes / MEMORY_DIVISOR;
    let oldest_over_limit = || {
        let groups = state().groups.lock();
        let closed = groups.closed.get(&Arc::as_ptr(queue).addr())?;
        let newest: usize = closed.groups.back()?.1.iter().map(|it| it.bytes).sum();
        (closed.bytes.saturating_sub(newest) as u64 > limit && closed.groups.len() > 2)
            .then(|| closed.groups[0].0.clone())
    };
    while let Some(event) = oldest_over_limit() {
        wait::until_finished(py, device, &[event])?;
        release_finished(py);
    }
    Ok(())
}

/// Closes the open groups of the queues for which `is_awaited` holds. It comes before a wait, so that
/// [`release_finished`] finds them finished after it.
pub fn close_groups(py: Python<'_>, is_awaited: impl Fn(&QueueState) -> bool) -> PyResult<()> {
    let mut groups = state().groups.lock();
    let awaited: Vec<Open> = (groups.open.extract_if(.., |it| is_awaited(&it.queue))).collect();
    drop(groups);
    let outcomes = awaited.into_iter().map(|open| close(py, open));
    outcomes.fold(Ok(()), Result::and)
}

/// Drops the arrays whose work has finished, and leaves the other closed groups to a thread.
pub fn release_finished(_: Python<'_>) {
    let state = state();
    let mut finished: Vec<Kept> = Vec::new();
    let mut groups = state.groups.lock();
    groups.closed.retain(|_, closed| {
        closed.take_finished(&mut finished);
        !closed.groups.is_empty()
    });
    let needs_thread = !groups.closed.is_empty() && !state.is_exiting.load(Ordering::Relaxed);
    drop(groups);
    if needs_thread && !state.has_thread.swap(true, Ordering::AcqRel) {
        let thread = std::thread::Builder::new().name("offload-release".into());
        if thread.spawn(release_in_background).is_err() {
            state.has_thread.store(false, Ordering::Release);
        }
    }
}

fn release_in_background() {
    let state = state();
    let release = |py: Python<'_>| {
        release_finished(py);
        let is_needed =
            !state.groups.lock().closed.is_empty() && !state.is_exiting.load(Ordering::Relaxed);
        state.has_thread.store(is_needed, Ordering::Release);
        is_needed
    };
    loop {
        std::thread::sleep(RELEASE_PERIOD);
        if Python::try_attach(release) != Some(true) {
            return;
        }
    }
}

/// Ends the thread, which must not ask for the GIL while the interpreter shuts down.
pub fn stop_releasing(py: Python<'_>) {
    let state = state();
    state.is_exiting.store(true, Ordering::Relaxed);
    py.detach(|| wait_briefly(|| !state.has_thread.load(Ordering::Acquire)));
}
