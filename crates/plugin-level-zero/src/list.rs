//! An immediate command list that keeps its order on every driver.

use crate::device::Device;
use crate::driver::ListSynchronize;
use crate::events::Signal;
use crate::status::{Loader, check, is_ready};
use level_zero_sys::*;
use offload_support::call;
use plugin_core::{Result, error};
use std::ptr::null_mut;

pub const NO_EVENT: ze_event_handle_t = ze_event_handle_t(0);

pub struct List {
    handle: ze_command_list_handle_t,
    order: Order,
    is_adopted: bool,
}

enum Order {
    /// The driver keeps the order, and says when the list is idle.
    Driver(ListSynchronize),
    /// An older driver lets commands overlap, and answers only about events.
    Barriers(Barriers),
}

struct Barriers {
    /// A command has been added since the last barrier.
    is_open: bool,
    /// An event that `is_idle` adds at the end of the list, to learn when the work before it is done.
    marker: Signal,
    marker_is_pending: bool,
    has_unmarked_work: bool,
}

impl List {
    pub fn new(device: &Device) -> Result<Self> {
        let (api, context, gpu) = (&device.api, &device.context, device.gpu().handle);
        let synchronize = context.driver.list_synchronize();
        let desc = ze_command_queue_desc_t {
            ordinal: device.engine_group,
            flags: synchronize.map_or(0, |_| ZE_COMMAND_QUEUE_FLAG_IN_ORDER),
            mode: ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
            ..Default::default()
        };
        let mut handle = Default::default();
        // SAFETY: the handles are live, and nothing else knows the list yet.
        unsafe {
            call!(
                api,
                zeCommandListCreateImmediate(context.handle, gpu, &desc, &mut handle)
            )?;
            // Intel's validation layer takes a new immediate list for closed until it is reset.
            let order = call!(api, zeCommandListReset(handle)).and_then(|()| match synchronize {
                Some(synchronize) => Ok(Order::Driver(synchronize)),
                None => Ok(Order::Barriers(Barriers {
                    is_open: false,
                    marker: device.events.lock().create(context)?,
                    marker_is_pending: false,
                    has_unmarked_work: false,
                })),
            });
            let order = order.inspect_err(|_| _ = (api.zeCommandListDestroy)(handle))?;
            Ok(Self {
                handle,
                order,
                is_adopted: false,
            })
        }
    }

    /// Wraps another library's list. Our memory and events are valid only in our own context.
    ///
    /// # Safety
    /// `handle` is an in-order immediate list of `device` that outlives the result.
    pub unsafe fn adopt(device: &Device, handle: ze_command_list_handle_t) -> Result<Self> {
        let too_old = || {
            error!(
                Unsupported,
                "using another library's list needs a driver of Level Zero 1.9"
            )
        };
        let synchronize = device
            .context
            .driver
            .list_synchronize()
            .ok_or_else(too_old)?;
        let get_context = device
            .api
            .zeCommandListGetContextHandle
            .ok_or_else(too_old)?;
        let mut context = Default::default();
        // SAFETY: the list is live.
        check("zeCommandListGetContextHandle", unsafe {
            get_context(handle, &mut context)
        })?;
        if context != device.context.handle {
            return Err(error!(
                InvalidArgument,
                "the command list is of another context; create it in the context of one of this \
                 device's native queues"
            ));
        }
        Ok(Self {
            handle,
            order: Order::Driver(synchronize),
            is_adopted: true,
        })
    }

    /// The driver's list, if it would keep another library's commands in order.
    pub fn native(&self) -> Option<usize> {
        matches!(self.order, Order::Driver(_)).then_some(self.handle.0)
    }

    /// Lets `append` add one command that runs after the earlier ones.
    #[inline]
    pub fn add(
        &mut self,
        api: &Loader,
        append: impl FnOnce(ze_command_list_handle_t) -> Result<()>,
    ) -> Result<()> {
        if let Order::Barriers(barriers) = &mut self.order {
            if barriers.is_open {
                // SAFETY: the list is live, and `&mut` keeps other threads out.
                unsafe { barrier(api, self.handle, NO_EVENT)? };
            }
            (barriers.is_open, barriers.has_unmarked_work) = (true, true);
        }
        append(self.handle)
    }

    /// Signals `signal` when the earlier commands have finished.
    ///
    /// # Safety
    /// `signal` is reset, and stays live until then.
    pub unsafe fn signal(&mut self, api: &Loader, signal: Signal) -> Result<()> {
        // SAFETY: the list is live, and the caller vouches for the event.
        unsafe { barrier(api, self.handle, signal.handle)? };
        if let Order::Barriers(barriers) = &mut self.order {
            (barriers.is_open, barriers.has_unmarked_work) = (false, true);
        }
        Ok(())
    }

    /// Holds later commands back until `signal` is signalled.
    ///
    /// # Safety
    /// `signal` is of this context, and is neither reset nor destroyed until the wait has finished.
    pub unsafe fn wait_for(&mut self, api: &Loader, signal: Signal) -> Result<()> {
        let mut event = signal.handle;
        // SAFETY: the caller vouches for the event.
        self.add(api, |list| unsafe {
            call!(api, zeCommandListAppendWaitOnEvents(list, 1, &mut event))
        })
    }

    pub fn is_idle(&mut self, api: &Loader) -> Result<bool> {
        let barriers = match &mut self.order {
            Order::Barriers(barriers) => barriers,
            Order::Driver(synchronize) => {
                // SAFETY: the list is live.
                let status = unsafe { synchronize(self.handle, 0) };
                return is_ready("zeCommandListHostSynchronize", status);
            }
        };
        // SAFETY: the marker is live, and is reset only once it has been seen signalled.
        unsafe {
            while !barriers.marker_is_pending || barriers.marker.wait(api, 0)? {
                barriers.marker_is_pending = false;
                if !barriers.has_unmarked_work {
                    return Ok(true);
                }
                barriers.marker.reset(api)?;
                barrier(api, self.handle, barriers.marker.handle)?;
                (barriers.is_open, barriers.has_unmarked_work) = (false, false);
                barriers.marker_is_pending = true;
            }
        }
        Ok(false)
    }

    /// # Safety
    /// The list is of `device`, and its work has finished or the device is lost.
    pub unsafe fn destroy(self, device: &Device) -> Result<()> {
        if self.is_adopted {
            return Ok(());
        }
        let api = &*device.api;
        // SAFETY: the handles are live. Only a barrier of our own can still be running,
        // and each arm waits for it.
        unsafe {
            let (finished, marker) = match self.order {
                Order::Driver(synchronize) => {
                    let status = synchronize(self.handle, u64::MAX);
                    (check("zeCommandListHostSynchronize", status), None)
                }
                Order::Barriers(old) if old.marker_is_pending => {
                    (old.marker.finish(api), Some(old.marker))
                }
                Order::Barriers(old) => (Ok(()), Some(old.marker)),
            };
            let destroyed = call!(api, zeCommandListDestroy(self.handle));
            let freed = marker.map_or(Ok(()), |marker| device.events.lock().destroy(api, marker));
            finished.and(destroyed).and(freed)
        }
    }
}

/// # Safety
/// `list` is live and in no other call. `signal` is null, or reset and live until it is reached.
unsafe fn barrier(
    api: &Loader,
    list: ze_command_list_handle_t,
    signal: ze_event_handle_t,
) -> Result<()> {
    // SAFETY: as the caller promises.
    unsafe { call!(api, zeCommandListAppendBarrier(list, signal, 0, null_mut())) }
}
