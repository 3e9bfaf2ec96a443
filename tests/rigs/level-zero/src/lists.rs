//! Immediate command lists. Appending never runs anything, and never waits.

use crate::commands::{self, Command, Progress, Work};
use crate::devices::{COMPUTE_GROUP, Context, MAX_PATTERN_BYTES};
use crate::events::{Event, Watched};
use crate::kernels::Launch;
use crate::memory::{self, Region};
use crate::{SETTINGS, Status, controls, front, objects, require};
use level_zero_sys::*;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

const INVALID: ze_result_t = ZE_RESULT_ERROR_INVALID_ARGUMENT;

pub struct List {
    context: Arc<Context>,
    context_handle: ze_context_handle_t,
    pub device: ze_device_handle_t,
    commands: Sender<Command>,
    progress: Arc<Watched<Progress>>,
    thread: JoinHandle<()>,
}

/// The last three arguments of every append.
pub struct Links(pub ze_event_handle_t, pub u32, pub *mut ze_event_handle_t);

impl List {
    pub fn access(&self, address: usize, bytes: usize) -> Status<Option<Arc<Region>>> {
        memory::access(&self.context, self.device, address, bytes)
    }

    fn event(&self, handle: ze_event_handle_t) -> Status<Arc<Event>> {
        let event = objects::get::<Event>(handle.0)?;
        let is_ours = Arc::ptr_eq(&event.pool.context, &self.context);
        require(is_ours, INVALID, "an event is of another context").map(|()| event)
    }

    pub unsafe fn append(
        &self,
        work: Work,
        regions: impl IntoIterator<Item = Option<Arc<Region>>>,
        Links(signal, wait_count, waits): Links,
    ) -> Status {
        if controls::is_lost() {
            return Err(ZE_RESULT_ERROR_DEVICE_LOST);
        }
        let waits = (0..wait_count as usize).map(|index| self.event(*waits.add(index)));
        let command = Command {
            waits: waits.collect::<Status<_>>()?,
            work,
            regions: regions.into_iter().flatten().collect(),
            signal: (signal.0 != 0).then(|| self.event(signal)).transpose()?,
        };
        command
            .signal
            .iter()
            .try_for_each(|event| event.promise())?;
        command.waits.iter().for_each(|event| event.expect_wait());
        self.progress.update(|progress| progress.appended += 1);
        self.commands
            .send(command)
            .map_err(|_| ZE_RESULT_ERROR_DEVICE_LOST)
    }
}

pub unsafe fn zeCommandListCreateImmediate(
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    desc: *const ze_command_queue_desc_t,
    out: *mut ze_command_list_handle_t,
) -> Status {
    let desc = &*desc;
    require(
        desc.ordinal == COMPUTE_GROUP && desc.index == 0,
        INVALID,
        "no compute engine is there",
    )?;
    require(
        desc.mode == ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
        INVALID,
        "the list is not asynchronous",
    )?;
    // Old drivers ignore the flag.
    let is_in_order = desc.flags & ZE_COMMAND_QUEUE_FLAG_IN_ORDER != 0 && !SETTINGS.is_old;
    let (commands, inbox) = mpsc::channel();
    let progress: Arc<Watched<Progress>> = Arc::default();
    let shared = progress.clone();
    let thread = thread::Builder::new().name("ze-rig-list".into());
    let thread = thread.spawn(move || commands::serve(&inbox, is_in_order, &shared));
    (*out).0 = objects::insert(List {
        context: objects::get(context.0)?,
        context_handle: context,
        device,
        commands,
        progress,
        thread: thread.map_err(|_| ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY)?,
    });
    Ok(())
}

pub unsafe fn zeCommandListGetContextHandle(
    list: ze_command_list_handle_t,
    out: *mut ze_context_handle_t,
) -> Status {
    *out = objects::get::<List>(list.0)?.context_handle;
    Ok(())
}

pub unsafe fn zeCommandListReset(list: ze_command_list_handle_t) -> Status {
    let progress = &objects::get::<List>(list.0)?.progress;
    let is_idle = progress.update(|progress| progress.finished == progress.appended);
    require(
        is_idle,
        ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE,
        "a running list was reset",
    )
}

pub unsafe fn zeCommandListDestroy(list: ze_command_list_handle_t) -> Status {
    let list = Arc::into_inner(objects::remove::<List>(list.0)?);
    require(
        list.is_some(),
        ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE,
        "a list was destroyed during a call",
    )?;
    if let Some(List {
        commands, thread, ..
    }) = list
    {
        drop(commands);
        _ = front::blocking(|| thread.join());
    }
    Ok(())
}

pub unsafe fn zeCommandListHostSynchronize(
    list: ze_command_list_handle_t,
    nanoseconds: u64,
) -> Status {
    let progress = &objects::get::<List>(list.0)?.progress;
    let appended = progress.update(|progress| progress.appended);
    front::blocking(|| progress.wait(nanoseconds, |progress| progress.finished >= appended))
}

pub unsafe fn zeCommandListAppendBarrier(
    list: ze_command_list_handle_t,
    signal: ze_event_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Status {
    objects::get::<List>(list.0)?.append(Work::Barrier, [], Links(signal, wait_count, waits))
}

pub unsafe fn zeCommandListAppendWaitOnEvents(
    list: ze_command_list_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Status {
    zeCommandListAppendBarrier(list, Default::default(), wait_count, waits)
}

pub unsafe fn zeCommandListAppendWriteGlobalTimestamp(
    list: ze_command_list_handle_t,
    to: *mut u64,
    signal: ze_event_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Status {
    let list = objects::get::<List>(list.0)?;
    let region = list.access(to as usize, 8)?;
    require(
        to.is_aligned() && region.is_some(),
        INVALID,
        "a timestamp needs aligned, allocated memory",
    )?;
    list.append(
        Work::Timestamp { to: to as usize },
        [region],
        Links(signal, wait_count, waits),
    )
}

pub unsafe fn zeCommandListAppendMemoryCopy(
    list: ze_command_list_handle_t,
    to: *mut c_void,
    from: *const c_void,
    bytes: usize,
    signal: ze_event_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Status {
    let (list, to, from) = (objects::get::<List>(list.0)?, to as usize, from as usize);
    require(
        to.abs_diff(from) >= bytes,
        ZE_RESULT_ERROR_OVERLAPPING_REGIONS,
        "a copy's ranges overlap",
    )?;
    let regions = [list.access(to, bytes)?, list.access(from, bytes)?];
    list.append(
        Work::Copy { to, from, bytes },
        regions,
        Links(signal, wait_count, waits),
    )
}

pub unsafe fn zeCommandListAppendMemoryPrefetch(
    list: ze_command_list_handle_t,
    start: *const c_void,
    bytes: usize,
) -> Status {
    let list = objects::get::<List>(list.0)?;
    let region = list.access(start as usize, bytes)?;
    let kind = region.as_ref().map(|region| region.indirect_flag);
    require(
        kind == Some(ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED),
        INVALID,
        "only shared memory can be prefetched",
    )?;
    let no_events = Links(Default::default(), 0, std::ptr::null_mut());
    list.append(Work::Prefetch, [region], no_events)
}

pub unsafe fn zeCommandListAppendMemoryFill(
    list: ze_command_list_handle_t,
    to: *mut c_void,
    pattern: *const c_void,
    pattern_bytes: usize,
    bytes: usize,
    signal: ze_event_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Status {
    let (list, to) = (objects::get::<List>(list.0)?, to as usize);
    let is_taken = pattern_bytes.is_power_of_two() && pattern_bytes <= MAX_PATTERN_BYTES;
    require(
        is_taken,
        ZE_RESULT_ERROR_INVALID_SIZE,
        "the engine takes no fill pattern of that size",
    )?;
    require(
        pattern_bytes == 1 || to.is_multiple_of(4),
        INVALID,
        "a fill's words are not aligned",
    )?;
    let pattern = std::slice::from_raw_parts(pattern.cast::<u8>(), pattern_bytes).to_vec();
    let regions = [list.access(to, bytes)?];
    list.append(
        Work::Fill { to, bytes, pattern },
        regions,
        Links(signal, wait_count, waits),
    )
}

pub unsafe fn zeCommandListAppendLaunchKernel(
    list: ze_command_list_handle_t,
    kernel: ze_kernel_handle_t,
    groups: *const ze_group_count_t,
    signal: ze_event_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Status {
    let list = objects::get::<List>(list.0)?;
    let (launch, regions) = Launch::prepare(&list, kernel, &*groups)?;
    list.append(
        Work::Launch(launch),
        regions,
        Links(signal, wait_count, waits),
    )
}
