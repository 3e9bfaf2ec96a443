//! Immediate command lists. Except for some copies, appending runs nothing and never waits.

use crate::commands::{self, Command, Progress, Work};
use crate::devices::{COMPUTE_GROUP, Context, ENGINES_PER_GROUP, MAX_PATTERN_BYTES};
use crate::events::{Event, Watched};
use crate::kernels::Launch;
use crate::memory::{self, Region};
use crate::{SETTINGS, Status, controls, flaws, front, objects, require};
use level_zero_sys::*;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

const INVALID: ze_result_t = ZE_RESULT_ERROR_INVALID_ARGUMENT;

pub struct List {
    context: Arc<Context>,
    context_handle: ze_context_handle_t,
    pub device: ze_device_handle_t,
    pub is_in_order: bool,
    /// It has had a wait or a barrier, after which the CPU does not copy pinned memory for it.
    pub has_dependencies: AtomicBool,
    /// The patterns of its fills that the driver has not released.
    patterns: AtomicUsize,
    commands: Sender<Command>,
    pub progress: Arc<Watched<Progress>>,
    thread: JoinHandle<()>,
}

/// The last three arguments of every append.
pub struct Links(pub ze_event_handle_t, pub u32, pub *mut ze_event_handle_t);

impl List {
    pub fn access(&self, address: usize, bytes: usize) -> Status<Option<Arc<Region>>> {
        memory::access(&self.context, self.device, address, bytes)
    }

    fn release_patterns(&self) {
        let patterns = self.patterns.swap(0, Ordering::Relaxed);
        controls::KEPT_PATTERNS.fetch_sub(patterns, Ordering::Relaxed);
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
        desc.ordinal == COMPUTE_GROUP && desc.index < ENGINES_PER_GROUP,
        INVALID,
        "no compute engine is there",
    )?;
    require(
        desc.mode == ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
        INVALID,
        "the list is not asynchronous",
    )?;
    if desc.index > 0 {
        controls::note("lists on the second engine");
    }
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
        is_in_order,
        has_dependencies: AtomicBool::new(false),
        patterns: AtomicUsize::new(0),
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
    if flaws::reset_damages_a_list() {
        crate::object("this driver gives a reset list's command buffer to the next list");
    }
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
    if let Some(list) = list {
        list.release_patterns();
        drop(list.commands);
        _ = front::blocking(|| list.thread.join());
    }
    Ok(())
}

pub unsafe fn zeCommandListHostSynchronize(
    list: ze_command_list_handle_t,
    nanoseconds: u64,
) -> Status {
    let list = objects::get::<List>(list.0)?;
    let appended = list.progress.update(|progress| progress.appended);
    (list.progress).wait_on_host(nanoseconds, |progress| progress.finished >= appended)?;
    if !flaws::keeps_fill_patterns() {
        list.release_patterns();
    }
    Ok(())
}

pub unsafe fn zeCommandListAppendBarrier(
    list: ze_command_list_handle_t,
    signal: ze_event_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Status {
    let list = objects::get::<List>(list.0)?;
    // Intel's driver leaves out a barrier that has no events from a list that is in order anyway.
    if !list.is_in_order || signal.0 != 0 || wait_count > 0 {
        list.has_dependencies.store(true, Ordering::Relaxed);
    }
    list.append(Work::Barrier, [], Links(signal, wait_count, waits))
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
    if flaws::repeats_prefetches() {
        crate::object("this driver keeps a prefetch for as long as its list");
    }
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
        pattern_bytes == 1 || to.is_multiple_of(pattern_bytes.max(4)),
        INVALID,
        "a fill is not aligned to its pattern and to a word",
    )?;
    if pattern_bytes > 1 {
        list.patterns.fetch_add(1, Ordering::Relaxed);
        controls::KEPT_PATTERNS.fetch_add(1, Ordering::Relaxed);
    }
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
