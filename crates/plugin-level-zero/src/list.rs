//! An immediate command list that keeps its order on every driver.

use crate::device::Device;
use crate::driver::ListSynchronize;
use crate::events::Signal;
use crate::health::{Health, sleep_until};
use crate::status::{Loader, check, is_ready};
use level_zero_sys::*;
use offload_support::call;
use plugin_core::{Result, error};
use std::ptr::null_mut;
use std::sync::Arc;

pub const NO_EVENT: ze_event_handle_t = ze_event_handle_t(0);

pub struct List {
    handle: ze_command_list_handle_t,
    order: Order,
    health: Arc<Health>,
    is_adopted: bool,
    /// Another library has, or has had, the driver's list.
    is_shared: bool,
    /// The fills with a pattern of several bytes since the list was last found idle.
    pub kept_patterns: u32,
}

enum Order {
    /// The driver keeps the order, and says when the list is idle.
    Driver {
        synchronize: ListSynchronize,
        /// The event of [`List::ensure_barrier`], and whether that has added it.
        first_barrier: Option<(Signal, bool)>,
    },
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
            index: device.next_engine(),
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
            // Intel's check of lifetimes takes a new immediate list for closed until it is reset.
            let reset = match context.driver.flaws.reset_damages_lists {
                true => Ok(()),
                false => call!(api, zeCommandListReset(handle)),
            };
            let event = reset.and_then(|()| device.events.lock().create(context));
            let event = event.inspect_err(|_| _ = (api.zeCommandListDestroy)(handle))?;
            let order = match synchronize {
                Some(synchronize) => Order::Driver {
                    synchronize,
                    first_barrier: Some((event, false)),
                },
                None => Order::Barriers(Barriers {
                    is_open: false,
                    marker: event,
                    marker_is_pending: false,
                    has_unmarked_work: false,
                }),
            };
            Ok(Self::wrap(device, handle, order, false))
        }
    }

    fn wrap(
        device: &Device,
        handle: ze_command_list_handle_t,
        order: Order,
        is_adopted: bool,
    ) -> Self {
        Self {
            handle,
            order,
            health: device.health.clone(),
            is_adopted,
            is_shared: is_adopted,
            kept_patterns: 0,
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
        let order = Order::Driver {
            synchronize,
            first_barrier: None,
        };
        Ok(Self::wrap(device, handle, order, true))
    }

    /// Gives out the driver's list, if it would keep another library's commands in order.
    pub fn share(&mut self) -> Option<usize> {
        self.is_shared = matches!(self.order, Order::Driver { .. });
        self.is_shared.then_some(self.handle.0)
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared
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

    /// Lets `append` add each part of one operation. The caller may free the memory of an operation
    /// that has failed, so a failure waits for the parts before it.
    pub fn add_parts<Part>(
        &mut self,
        api: &Loader,
        parts: impl Iterator<Item = Part>,
        mut append: impl FnMut(&mut Self, Part) -> Result<()>,
    ) -> Result<()> {
        for (index, part) in parts.enumerate() {
            if let Err(error) = append(self, part) {
                sleep_until(|| Ok(index == 0 || self.is_idle(api)?))?;
                return Err(error);
            }
        }
        Ok(())
    }

    /// Sees to it that the driver has been given a barrier between any earlier command and the next,
    /// at least once. The barrier needs an event, or the driver would leave it out of an in-order list.
    pub fn ensure_barrier(&mut self, api: &Loader) -> Result<()> {
        if let Order::Driver {
            first_barrier: Some((event, is_added @ false)),
            ..
        } = &mut self.order
        {
            // SAFETY: the event has never been used, and lives as long as the list.
            unsafe { barrier(api, self.handle, event.handle)? };
            *is_added = true;
        }
        Ok(())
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
            Order::Driver { synchronize, .. } => {
                // SAFETY: the list is live.
                let status = unsafe { synchronize(self.handle, 0) };
                let is_idle = is_ready("zeCommandListHostSynchronize", status)?;
                if is_idle {
                    self.kept_patterns = 0;
                }
                return self.health.unless_lost(is_idle);
            }
        };
        // SAFETY: the marker is live, and is reset only once it has been seen signalled.
        unsafe {
            while !barriers.marker_is_pending || self.health.is_signalled(barriers.marker.handle)? {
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
                Order::Driver {
                    synchronize,
                    first_barrier,
                } => {
                    let status = synchronize(self.handle, u64::MAX);
                    let event = first_barrier.map(|(event, _)| event);
                    (check("zeCommandListHostSynchronize", status), event)
                }
                Order::Barriers(old) if old.marker_is_pending => {
                    (self.health.wait(old.marker.handle), Some(old.marker))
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
