//! Queues: launches, copies, fills and host callbacks in one list.

use crate::callbacks::Callbacks;
use crate::copies::{self, RangeCopy};
use crate::device::Device;
use crate::kernel::Kernel;
use crate::list::List;
use crate::{boxes, fills};
use level_zero_sys::ze_command_list_handle_t;
use offload_support::{call, handle};
use parking_lot::{Mutex, MutexGuard};
use plugin_core::Result;
use plugin_core::backend::{
    BoxCopy, Callback, CopyKind, FaultSink, Launch, PrefetchTo, QueueHandle, Queues,
};
use std::ffi::c_void;

struct Queue {
    /// It is locked because `is_idle` may run during an addition, and also changes the list.
    list: Mutex<List>,
    callbacks: Callbacks,
}

impl Queue {
    fn create(device: &Device, list: List, faults: FaultSink) -> QueueHandle {
        let queue = Self {
            list: Mutex::new(list),
            callbacks: Callbacks::new(device, faults),
        };
        QueueHandle(handle::new(queue))
    }
}

/// Locks the command list of `queue`.
///
/// # Safety
/// `queue` is live while the result is in use.
pub unsafe fn lock_list<'a>(queue: QueueHandle) -> MutexGuard<'a, List> {
    // SAFETY: the handle of a live queue is that of a `Queue`.
    unsafe { handle::borrow::<Queue>(queue.0) }.list.lock()
}

// SAFETY: `List` keeps the order, an immediate list needs no flush, and the driver copies
// arguments and patterns when a command is appended.
unsafe impl Queues for Device {
    fn create_queue(&self, faults: FaultSink) -> Result<QueueHandle> {
        Ok(Queue::create(self, List::new(self)?, faults))
    }

    unsafe fn adopt_queue(&self, native: usize, faults: FaultSink) -> Result<QueueHandle> {
        // SAFETY: a stream of this back end is an in-order immediate list.
        let list = unsafe { List::adopt(self, ze_command_list_handle_t(native))? };
        Ok(Queue::create(self, list, faults))
    }

    unsafe fn native_queue(&self, queue: QueueHandle) -> Option<usize> {
        // SAFETY: the queue is live.
        unsafe { lock_list(queue) }.share()
    }

    unsafe fn destroy_queue(&self, queue: QueueHandle) -> Result<()> {
        // SAFETY: the handle is live, and its work has finished.
        unsafe {
            let Queue { list, callbacks } = handle::take(queue.0);
            let destroyed = list.into_inner().destroy(self);
            destroyed.and(callbacks.destroy(self))
        }
    }

    unsafe fn is_idle(&self, queue: QueueHandle) -> Result<bool> {
        // SAFETY: the queue is live.
        let list = unsafe { handle::borrow::<Queue>(queue.0) }.list.try_lock();
        // Adding can block on an old driver, so a list that is in use counts as busy.
        list.map_or(Ok(false), |mut list| list.is_idle(&self.api))
    }

    unsafe fn launch(&self, queue: QueueHandle, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: the handles are live, and the caller vouches for the arguments.
        unsafe {
            let kernel = handle::borrow::<Kernel>(launch.kernel.0);
            let registrations = &self.context.registrations;
            registrations.check_kernel_reaches(kernel.addresses(launch))?;
            if let Some(atomics) = &kernel.atomics {
                atomics.check(self, launch.arguments)?;
            }
            let mut list = lock_list(queue);
            list.add(&self.api, |list| kernel.append(&self.api, list, launch))
        }
    }

    unsafe fn copy(
        &self,
        queue: QueueHandle,
        to: usize,
        from: usize,
        bytes: usize,
        kind: CopyKind,
    ) -> Result<()> {
        let copy = RangeCopy {
            to,
            from,
            bytes,
            kind,
        };
        // SAFETY: the queue is live, and the ranges stay valid until the copy has finished.
        unsafe { copies::append(self, &mut lock_list(queue), copy) }
    }

    fn can_copy_box(&self, copy: &BoxCopy) -> bool {
        !copy.is_range()
            && boxes::can_copy(copy)
            && !boxes::crosses_mapping(copy, &self.context.registrations)
    }

    unsafe fn copy_box(&self, queue: QueueHandle, copy: &BoxCopy) -> Result<()> {
        // SAFETY: the queue is live, and the caller vouches for the boxes.
        unsafe { boxes::append(&self.api, &mut lock_list(queue), copy) }
    }

    unsafe fn prefetch(
        &self,
        queue: QueueHandle,
        address: usize,
        bytes: usize,
        to: PrefetchTo,
    ) -> Result<()> {
        // Level Zero prefetches only to a list's device. The host gets the pages when it touches them.
        if to != PrefetchTo::Device {
            return Ok(());
        }
        let (api, start) = (&*self.api, address as *const c_void);
        // SAFETY: the queue is live, and the range is shared memory.
        unsafe {
            lock_list(queue).add(api, |list| {
                call!(api, zeCommandListAppendMemoryPrefetch(list, start, bytes))
            })
        }
    }

    fn can_fill(&self, address: usize, bytes: usize, pattern_bytes: usize) -> bool {
        fills::can_fill(self, address, bytes, pattern_bytes)
    }

    unsafe fn fill(
        &self,
        queue: QueueHandle,
        address: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result<()> {
        // SAFETY: the queue is live, and the caller vouches for the rest.
        unsafe { fills::append(&self.api, &mut lock_list(queue), address, bytes, pattern) }
    }

    unsafe fn call_host(&self, queue: QueueHandle, callback: Callback) -> Result<()> {
        // SAFETY: the queue is live.
        let queue = unsafe { handle::borrow::<Queue>(queue.0) };
        queue.callbacks.add(self, &mut queue.list.lock(), callback)
    }

    // A lost device has been reset, which ends its kernels and copies. Only callbacks can go on.
    fn has_stopped(&self) -> bool {
        self.running_callbacks.stop()
    }
}
