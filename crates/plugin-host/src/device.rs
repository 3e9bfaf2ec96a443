//! The back-end traits, in terms of this crate's queues, events and programs.
//! A handle is the address of what it names.

use crate::batch::{Grid, Operation};
use crate::event::Event;
use crate::executor::Executor;
use crate::processor::GROUP_ITEMS;
use crate::program::Program;
use crate::queue::{Queue, SPIN};
use offload_image::KernelInfo;
use plugin_core::Result;
use plugin_core::backend::{
    Abilities, Callback, CopyKind, Device, EventHandle, Events, FaultSink, GlobalHandler,
    GlobalLocation, Graphs, HostFunction, KernelHandle, KernelRecord, Kernels, Launch, LoadImage,
    ProgramHandle, QueueHandle, Queues,
};
use std::sync::Arc;
use std::time::Duration;

/// Enough items to hide the call of a group, and few enough that a small grid reaches several cores.
const BEST_GROUP_ITEMS: u32 = 256;

#[derive(Default)]
pub struct HostDevice {
    executor: Arc<Executor>,
}

fn into_handle<T>(value: T) -> usize {
    Box::into_raw(Box::new(value)) as usize
}

/// # Safety
/// `handle` came from `into_handle::<T>`, and is not destroyed during `'a`.
unsafe fn live<'a, T>(handle: usize) -> &'a T {
    // SAFETY: as for this function.
    unsafe { &*(handle as *const T) }
}

/// # Safety
/// `handle` came from `into_handle::<T>`, and has no further use.
unsafe fn destroy<T>(handle: usize) -> Result<()> {
    // SAFETY: as for this function.
    drop(unsafe { Box::from_raw(handle as *mut T) });
    Ok(())
}

/// # Safety
/// The shared contract of [`Queues`].
unsafe fn add(queue: QueueHandle, operation: Operation, data: &[u8]) -> Result<()> {
    // SAFETY: that contract keeps the queue and the operands alive.
    unsafe { live::<Queue>(queue.0).add(operation, data) }
}

impl Device for HostDevice {
    fn abilities(&self) -> Abilities {
        let mut abilities = Abilities::default();
        abilities.is_host = true;
        abilities.independent_callbacks = true;
        abilities.spin = SPIN;
        abilities
    }
}

// SAFETY: one thread runs a queue's operations in order, from copies of their arguments.
unsafe impl Queues for HostDevice {
    fn create_queue(&self, faults: FaultSink) -> Result<QueueHandle> {
        Ok(QueueHandle(into_handle(Queue::new(
            Arc::clone(&self.executor),
            faults,
        ))))
    }

    unsafe fn destroy_queue(&self, queue: QueueHandle) -> Result<()> {
        // SAFETY: the queue is live, and this is its last use.
        unsafe { destroy::<Queue>(queue.0) }
    }

    unsafe fn is_idle(&self, queue: QueueHandle) -> Result<bool> {
        // SAFETY: the queue is live.
        Ok(unsafe { live::<Queue>(queue.0) }.is_idle())
    }

    unsafe fn launch(&self, queue: QueueHandle, launch: &Launch<'_>) -> Result<()> {
        let grid = Grid {
            groups: launch.groups,
            group_size: launch.group_size,
            shared_bytes: launch.shared_bytes,
        };
        // SAFETY: the shared contract.
        unsafe {
            add(
                queue,
                Operation::Launch(launch.kernel, grid),
                launch.arguments,
            )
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
        // SAFETY: the shared contract.
        unsafe { add(queue, Operation::Copy { to, from, bytes }, &[]) }
    }

    fn can_fill(&self, _address: usize, _bytes: usize, _pattern_bytes: usize) -> bool {
        true
    }

    unsafe fn fill(
        &self,
        queue: QueueHandle,
        address: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result<()> {
        // SAFETY: the shared contract.
        unsafe { add(queue, Operation::Fill { address, bytes }, pattern) }
    }

    unsafe fn call_host(&self, queue: QueueHandle, callback: Callback) -> Result<()> {
        // SAFETY: the shared contract.
        unsafe { add(queue, Operation::Call(callback), &[]) }
    }
}

// SAFETY: an event finishes, with release order, only when its queue has run all before it.
// Operations share the event, since it may be destroyed while they still signal or leave it.
unsafe impl Events for HostDevice {
    fn create_event(&self, timed: bool) -> Result<EventHandle> {
        Ok(EventHandle(into_handle(Arc::new(Event::new(timed)))))
    }

    unsafe fn destroy_event(&self, event: EventHandle) -> Result<()> {
        // SAFETY: the event is live, and this is its last use.
        unsafe { destroy::<Arc<Event>>(event.0) }
    }

    unsafe fn record_event(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        // SAFETY: the shared contract.
        unsafe {
            let event = live::<Arc<Event>>(event.0);
            if live::<Queue>(queue.0).is_idle() {
                event.finish(|| ());
                return Ok(());
            }
            event.reset();
            add(queue, Operation::Record(Arc::clone(event)), &[])
        }
    }

    unsafe fn queue_wait(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        // SAFETY: the shared contract.
        unsafe {
            match live::<Arc<Event>>(event.0) {
                event if event.is_finished() => Ok(()),
                event => add(queue, Operation::Wait(Arc::clone(event)), &[]),
            }
        }
    }

    unsafe fn is_finished(&self, event: EventHandle) -> Result<bool> {
        // SAFETY: the event is live.
        Ok(unsafe { live::<Arc<Event>>(event.0) }.is_finished())
    }

    unsafe fn wait_for_event(&self, event: EventHandle) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { live::<Arc<Event>>(event.0) }.wait();
        Ok(())
    }

    unsafe fn elapsed(&self, start: EventHandle, end: EventHandle) -> Result<Duration> {
        // SAFETY: both events are live.
        Ok(unsafe { live::<Arc<Event>>(end.0).since(live::<Arc<Event>>(start.0)) })
    }
}

// SAFETY: a program owns its kernels, each at a fixed address.
unsafe impl Kernels for HostDevice {
    unsafe fn load(&self, image: &LoadImage<'_>) -> Result<ProgramHandle> {
        // SAFETY: the caller vouches for the constructors.
        Ok(ProgramHandle(into_handle(unsafe { Program::load(image) }?)))
    }

    fn load_function(&self, function: HostFunction) -> Result<ProgramHandle> {
        Ok(ProgramHandle(into_handle(Program::of_function(function))))
    }

    unsafe fn unload(&self, program: ProgramHandle) -> Result<()> {
        // SAFETY: the program is live, and this is its last use.
        unsafe { destroy::<Program>(program.0) }
    }

    unsafe fn kernel(&self, program: ProgramHandle, info: &KernelInfo) -> Result<KernelRecord> {
        // SAFETY: the program is live.
        let handle = unsafe { live::<Program>(program.0) }.kernel(&info.name)?;
        // Static shared memory is thread-local storage, and takes nothing from the dynamic part.
        Ok(KernelRecord::new(handle, GROUP_ITEMS, 0))
    }

    unsafe fn groups_per_unit(&self, _: KernelHandle, _: u32, _: u32) -> Result<Option<u32>> {
        Ok(Some(1))
    }

    unsafe fn best_group_items(&self, _: KernelHandle, _: u32) -> Result<Option<u32>> {
        Ok(Some(BEST_GROUP_ITEMS))
    }
}

// SAFETY: a variable lies in the shared object, which stays loaded as long as the program.
unsafe impl GlobalHandler for HostDevice {
    unsafe fn global(&self, program: ProgramHandle, name: &str) -> Result<Option<GlobalLocation>> {
        // SAFETY: the program is live.
        Ok(unsafe { live::<Program>(program.0) }.global(name))
    }
}

// SAFETY: it makes no graph, so the common layer replays the commands.
unsafe impl Graphs for HostDevice {}
