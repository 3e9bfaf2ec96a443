//! The back-end traits, in terms of this crate's queues, events and programs.
//! A handle is the address of what it names.

use crate::batch::Operation;
use crate::event::Event;
use crate::executor::{self, Executor};
use crate::ipc::SharedFiles;
use crate::processor::GROUP_ITEMS;
use crate::program::{Kernel, Program};
use crate::queue::{Queue, SPIN};
use crate::threads::Threads;
use offload_image::KernelInfo;
use offload_support::handle;
use plugin_core::backend::{
    Abilities, BoxCopy, BoxFill, Callback, Command, CopyKind, Device, EventHandle, Events,
    FaultSink, GlobalHandler, GlobalLocation, Graphs, HostFunction, KernelHandle, KernelRecord,
    Kernels, Launch, LoadImage, ProgramHandle, QueueHandle, Queues, Refused, Setting,
};
use plugin_core::support::host_memory_bytes;
use plugin_core::{Result, error};
use std::sync::Arc;
use std::time::Duration;

/// With this many items, calling a group costs little beside its work, and a small grid still has
/// groups for several cores.
const BEST_GROUP_ITEMS: u32 = 256;

#[derive(Default)]
pub struct HostDevice {
    threads: Arc<Threads>,
    executor: Arc<Executor>,
    pub shared_files: SharedFiles,
}

impl Drop for HostDevice {
    fn drop(&mut self) {
        self.threads.close();
    }
}

/// # Safety
/// The shared contract of [`Queues`].
#[inline(always)]
unsafe fn add(queue: QueueHandle, operation: Operation<&Command<'_>>) -> Result<()> {
    // SAFETY: that contract keeps the queue and the operands alive.
    unsafe { handle::borrow::<Arc<Queue>>(queue.0).add([operation]) }
        .map_err(|refused| refused.error)
}

/// # Safety
/// The contract of the method of [`Queues`] that adds this kind of command.
#[inline(always)]
unsafe fn add_command(queue: QueueHandle, command: &Command<'_>) -> Result<()> {
    // SAFETY: that contract includes the shared one.
    unsafe {
        let position = handle::borrow::<Arc<Queue>>(queue.0).position();
        add(queue, Operation::Command(command, position))
    }
}

impl Device for HostDevice {
    fn abilities(&self) -> Abilities {
        let mut abilities = Abilities::default();
        // Every device that this plugin starts is the same CPU. They share all memory, and a queue
        // of one can wait for an event of another.
        abilities.domain = 0;
        abilities.peer_index = Some(0);
        abilities.is_host = true;
        abilities.independent_callbacks = true;
        abilities.spin = SPIN;
        abilities
    }
}

// SAFETY: one thread at a time runs a queue's operations in order, from copies of their arguments.
unsafe impl Queues for HostDevice {
    fn create_queue(&self, faults: FaultSink) -> Result<QueueHandle> {
        Ok(QueueHandle(handle::new(Queue::new(
            Arc::clone(&self.threads),
            Arc::clone(&self.executor),
            faults,
        ))))
    }

    unsafe fn destroy_queue(&self, queue: QueueHandle) -> Result<()> {
        // SAFETY: the queue is live, and this is its last use.
        drop(unsafe { handle::take::<Arc<Queue>>(queue.0) });
        Ok(())
    }

    unsafe fn is_idle(&self, queue: QueueHandle) -> Result<bool> {
        // SAFETY: the queue is live.
        Ok(unsafe { handle::borrow::<Arc<Queue>>(queue.0) }.is_idle())
    }

    unsafe fn launch(&self, queue: QueueHandle, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { add_command(queue, &Command::Launch(*launch)) }
    }

    unsafe fn copy(
        &self,
        queue: QueueHandle,
        to: usize,
        from: usize,
        bytes: usize,
        kind: CopyKind,
    ) -> Result<()> {
        // SAFETY: the shared contract.
        unsafe {
            add_command(
                queue,
                &Command::Copy {
                    to,
                    from,
                    bytes,
                    kind,
                },
            )
        }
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
        unsafe {
            add_command(
                queue,
                &Command::Fill {
                    address,
                    bytes,
                    pattern,
                },
            )
        }
    }

    fn can_copy_box(&self, _copy: &BoxCopy) -> bool {
        true
    }

    unsafe fn copy_box(&self, queue: QueueHandle, copy: &BoxCopy) -> Result<()> {
        // SAFETY: the shared contract.
        unsafe { add_command(queue, &Command::CopyBox(*copy)) }
    }

    fn can_fill_box(&self, _fill: &BoxFill<'_>) -> bool {
        true
    }

    unsafe fn fill_box(&self, queue: QueueHandle, fill: &BoxFill<'_>) -> Result<()> {
        // SAFETY: the shared contract.
        unsafe { add_command(queue, &Command::FillBox(*fill)) }
    }

    unsafe fn submit(&self, queue: QueueHandle, run: &[Command<'_>]) -> Result<(), Refused> {
        // SAFETY: the caller keeps the queue and the operands alive, and vouches for the kernels.
        unsafe {
            let queue = handle::borrow::<Arc<Queue>>(queue.0);
            let position = queue.position();
            queue.add(
                run.iter()
                    .map(|command| Operation::Command(command, position)),
            )
        }
    }

    unsafe fn call_host(&self, queue: QueueHandle, callback: Callback) -> Result<()> {
        // SAFETY: the shared contract.
        unsafe { add(queue, Operation::Call(callback)) }
    }
}

// SAFETY: an event finishes, with release order, only when its queue has run all before it.
// An operation owns a share of its event, because the engine may destroy the event as soon as it
// has finished, while the queue's thread is still waking those that wait for it.
unsafe impl Events for HostDevice {
    fn create_event(&self, timed: bool) -> Result<EventHandle> {
        Ok(EventHandle(handle::new(Arc::new(Event::new(timed)))))
    }

    unsafe fn destroy_event(&self, event: EventHandle) -> Result<()> {
        // SAFETY: the event is live, and this is its last use.
        drop(unsafe { handle::take::<Arc<Event>>(event.0) });
        Ok(())
    }

    unsafe fn record_event(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        // SAFETY: the shared contract.
        unsafe {
            let event = handle::borrow::<Arc<Event>>(event.0);
            if handle::borrow::<Arc<Queue>>(queue.0).is_idle() {
                event.finish(|| ());
                return Ok(());
            }
            event.reset();
            add(queue, Operation::Record(Arc::clone(event)))
        }
    }

    unsafe fn queue_wait(&self, queue: QueueHandle, event: EventHandle) -> Result<()> {
        // SAFETY: the shared contract.
        unsafe {
            match handle::borrow::<Arc<Event>>(event.0) {
                event if event.is_finished() => Ok(()),
                event => add(queue, Operation::Wait(Arc::clone(event))),
            }
        }
    }

    unsafe fn is_finished(&self, event: EventHandle) -> Result<bool> {
        // SAFETY: the event is live.
        Ok(unsafe { handle::borrow::<Arc<Event>>(event.0) }.is_finished())
    }

    unsafe fn wait_for_event(&self, event: EventHandle) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { handle::borrow::<Arc<Event>>(event.0) }.wait();
        Ok(())
    }

    unsafe fn elapsed(&self, start: EventHandle, end: EventHandle) -> Result<Duration> {
        // SAFETY: both events are live.
        Ok(unsafe {
            handle::borrow::<Arc<Event>>(end.0).since(handle::borrow::<Arc<Event>>(start.0))
        })
    }
}

// SAFETY: a program owns its kernels, each at a fixed address.
unsafe impl Kernels for HostDevice {
    unsafe fn load(&self, image: &LoadImage<'_>) -> Result<ProgramHandle> {
        // SAFETY: the caller vouches for the constructors.
        Ok(ProgramHandle(handle::new(unsafe { Program::load(image) }?)))
    }

    fn load_function(&self, function: HostFunction) -> Result<ProgramHandle> {
        Ok(ProgramHandle(handle::new(Program::of_function(function))))
    }

    unsafe fn unload(&self, program: ProgramHandle) -> Result<()> {
        // SAFETY: the program is live, and this is its last use.
        drop(unsafe { handle::take::<Program>(program.0) });
        Ok(())
    }

    unsafe fn kernel(&self, program: ProgramHandle, info: &KernelInfo) -> Result<KernelRecord> {
        // SAFETY: the program is live.
        let handle = unsafe { handle::borrow::<Program>(program.0) }.kernel(&info.name)?;
        // Static shared memory is thread-local storage, and takes nothing from the dynamic part.
        Ok(KernelRecord::new(handle, GROUP_ITEMS, 0))
    }

    unsafe fn groups_per_unit(&self, _: KernelHandle, _: u32, _: u32) -> Result<Option<u32>> {
        Ok(Some(1))
    }

    unsafe fn best_group_items(&self, _: KernelHandle, _: u32) -> Result<Option<u32>> {
        Ok(Some(BEST_GROUP_ITEMS))
    }

    unsafe fn groups_at_once(&self, launch: &Launch<'_>) -> Result<Option<u32>> {
        // SAFETY: the kernel is live.
        let kernel = unsafe { Kernel::from_handle(launch.kernel) };
        Ok(Some(executor::most_threads(kernel, launch) as u32))
    }

    fn setting(&self, setting: Setting) -> Result<usize> {
        match setting {
            Setting::StackBytes => Ok(self.executor.stacks.stack_bytes()),
            // A kernel's `malloc` is the process's own.
            Setting::HeapBytes => Ok(host_memory_bytes() as usize),
            _ => Err(error!(Unsupported, "the CPU has no {setting:?}")),
        }
    }

    fn set_setting(&self, setting: Setting, bytes: usize) -> Result<()> {
        match setting {
            Setting::StackBytes => self.executor.stacks.raise_to(bytes),
            // The engine has checked that the machine has that much.
            _ => self.setting(setting).map(drop),
        }
    }
}

// SAFETY: a variable lies in the shared object, which stays loaded as long as the program.
unsafe impl GlobalHandler for HostDevice {
    unsafe fn global(&self, program: ProgramHandle, name: &str) -> Result<Option<GlobalLocation>> {
        // SAFETY: the program is live.
        Ok(unsafe { handle::borrow::<Program>(program.0) }.global(name))
    }
}

// SAFETY: it makes no graph, so the engine replays the commands.
unsafe impl Graphs for HostDevice {}

#[cfg(test)]
mod tests;
