//! Copies of ranges. On a discrete GPU, Intel's driver makes some small ones with the CPU, after it
//! has waited for the list's earlier work.

use crate::commands::Work;
use crate::lists::{Links, List};
use crate::{SETTINGS, Status, controls, flaws, front, mappings, memory, objects, require};
use level_zero_sys::*;
use std::ffi::c_void;
use std::sync::atomic::Ordering;

#[derive(Clone, Copy, PartialEq)]
enum End {
    Device,
    Pinned,
    Shared,
    Ordinary,
}

impl End {
    fn at(address: usize) -> Self {
        match memory::type_at(address) {
            ZE_MEMORY_TYPE_DEVICE => Self::Device,
            ZE_MEMORY_TYPE_HOST => Self::Pinned,
            ZE_MEMORY_TYPE_SHARED => Self::Shared,
            _ if mappings::is_imported(address) && !flaws::copies_ignore_imports() => Self::Pinned,
            _ => Self::Ordinary,
        }
    }
}

fn is_for_the_cpu(list: &List, to: usize, from: usize, bytes: usize) -> bool {
    let is_independent = !list.has_dependencies.load(Ordering::Relaxed);
    let most_bytes = match (End::at(from), End::at(to)) {
        _ if SETTINGS.is_integrated => 0,
        (End::Pinned, End::Device) if is_independent => 64 << 10,
        (End::Device, End::Pinned) if is_independent => 4 << 10,
        (End::Ordinary, End::Device) => 4 << 20,
        (End::Device, End::Ordinary) => 1 << 10,
        _ => 0,
    };
    bytes <= most_bytes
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
    if signal.0 != 0 || wait_count > 0 || !is_for_the_cpu(&list, to, from, bytes) {
        let links = Links(signal, wait_count, waits);
        return list.append(Work::Copy { to, from, bytes }, regions, links);
    }
    let had_dependencies = list.has_dependencies.swap(false, Ordering::Relaxed);
    let appended = list.progress.update(|progress| progress.appended);
    if appended > 0 && (had_dependencies || list.is_in_order) {
        controls::note("copies that made the caller wait");
        front::blocking(|| (list.progress).wait(u64::MAX, |it| it.finished >= appended))?;
    }
    (to as *mut u8).copy_from(from as *const u8, bytes);
    Ok(())
}
