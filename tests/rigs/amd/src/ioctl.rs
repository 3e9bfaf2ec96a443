//! The driver's requests, with the numbers and layouts of `linux/kfd_ioctl.h`.

use crate::engine::Ring;
use crate::events::EventData;
use crate::memory::Allocation;
use crate::{Answer, DRIVER, GPUS, TICK, gpu_index, nanoseconds, stop};
use rig_amd_isa::{LDS_APERTURE, SCRATCH_APERTURE};
use std::ffi::c_void;
use std::slice;
use std::time::Duration;

#[repr(C)]
struct CreateQueue {
    ring: u64,
    write_pointer: u64,
    read_pointer: u64,
    doorbell_offset: u64,
    ring_size: u32,
    gpu: u32,
    kind: u32,
    percentage: u32,
    priority: u32,
    id: u32,
}

#[repr(C)]
struct UpdateQueue {
    ring: u64,
    id: u32,
    ring_size: u32,
    percentage: u32,
}

#[repr(C)]
struct CreateEvent {
    page_offset: u64,
    trigger_data: u32,
    kind: u32,
    auto_reset: u32,
    node: u32,
    id: u32,
    slot: u32,
}

#[repr(C)]
struct WaitEvents {
    events: *mut EventData,
    count: u32,
    for_all: u32,
    milliseconds: u32,
    timed_out: u32,
}

#[repr(C)]
struct TileConfig {
    tables: [u64; 2],
    table_lengths: [u32; 2],
    gpu: u32,
    address_config: u32,
}

#[repr(C)]
struct Apertures {
    /// The first and last address of LDS, of scratch and of global memory.
    ranges: [[u64; 2]; 3],
    gpu: u32,
}

#[repr(C)]
struct GetApertures {
    nodes: *mut Apertures,
    count: u32,
}

#[repr(C)]
struct MapMemory {
    handle: u64,
    gpus: *const u32,
    count: u32,
    done: u32,
}

#[repr(C)]
struct AvailableMemory {
    bytes: u64,
    gpu: u32,
}

/// # Safety
/// `argument` is what the kernel would expect for the request with this `number`.
pub unsafe fn answer(number: u8, argument: *mut c_void) -> Answer {
    let (memory, events, engine) = (&DRIVER.memory, &DRIVER.events, &DRIVER.engine);
    // SAFETY: the caller's promise, which covers the arrays that the arguments point to.
    unsafe {
        match number {
            // The version: the first in which events have ages, so that all waiters may sleep.
            0x01 => *argument.cast::<[u32; 2]>() = [1, 14],
            0x02 => create_queue(&mut *argument.cast())?,
            0x03 => engine.remove(*argument.cast())?,
            0x05 => {
                let now = nanoseconds();
                *argument.cast::<[u64; 4]>() = [now / TICK, now, now, 1_000_000_000];
            }
            0x07 => {
                let update: &UpdateQueue = &*argument.cast();
                engine.suspend(update.id, update.percentage as u8 == 0)?;
            }
            0x08 => create_event(&mut *argument.cast())?,
            0x09 => events.destroy(*argument.cast())?,
            0x0a => events.set(*argument.cast())?,
            0x0b => events.reset(*argument.cast())?,
            0x0c => wait_events(&mut *argument.cast())?,
            0x12 => get_tile_config(&mut *argument.cast()),
            0x14 => get_apertures(&mut *argument.cast()),
            0x16 => memory.allocate(&mut *argument.cast::<Allocation>())?,
            0x17 => engine.forget_code(memory.free(*argument.cast())?),
            0x18 => map_memory(&mut *argument.cast(), true)?,
            0x19 => map_memory(&mut *argument.cast(), false)?,
            0x21 => memory.exchange_xnack_mode(&mut *argument.cast())?,
            0x23 => {
                let available: &mut AvailableMemory = &mut *argument.cast();
                available.bytes = memory.available(gpu_index(available.gpu)?);
            }
            // Cache policy, scratch base, trap handler, address space and compute-unit mask.
            0x04 | 0x11 | 0x13 | 0x15 | 0x1a => {}
            // Shared virtual memory and debugging, which the topology does not offer.
            0x20 | 0x25 | 0x26 => return Err(libc::EPERM),
            _ => stop(format_args!("not implemented: ioctl {number:#x}")),
        }
    }
    Ok(())
}

fn create_queue(request: &mut CreateQueue) -> Answer {
    const AQL: u32 = 2;
    let ring = Ring {
        gpu: gpu_index(request.gpu)?,
        base: request.ring,
        size: request.ring_size.into(),
        read_pointer: request.read_pointer,
    };
    (request.id, request.doorbell_offset) = DRIVER.engine.add(ring, request.kind == AQL)?;
    Ok(())
}

/// HIP asks how images are laid out on a GPU that has them. The answer is that of an RX 7900.
fn get_tile_config(request: &mut TileConfig) {
    (request.table_lengths, request.address_config) = ([0; 2], 0x545);
}

fn create_event(request: &mut CreateEvent) -> Answer {
    request.id = DRIVER
        .events
        .create(request.kind, request.auto_reset != 0)?;
    (request.slot, request.trigger_data) = (request.id, request.id);
    // ROCr brings its own page of mailboxes, and only checks that this is not zero.
    request.page_offset = 1;
    Ok(())
}

/// # Safety
/// The request's array is valid.
unsafe fn wait_events(request: &mut WaitEvents) -> Answer {
    // The host is about to sleep, so it has probably just rung a doorbell.
    DRIVER.engine.wake();
    // SAFETY: the caller's promise.
    let events = unsafe { slice::from_raw_parts_mut(request.events, request.count as usize) };
    let limit = Duration::from_millis(request.milliseconds.into());
    request.timed_out = u32::from(!DRIVER.events.wait(events, request.for_all != 0, limit)?);
    Ok(())
}

/// # Safety
/// The request's array is valid.
unsafe fn get_apertures(request: &mut GetApertures) {
    let window = |base: u64| [base, base + u64::from(u32::MAX)];
    let ranges = [
        window(LDS_APERTURE),
        window(SCRATCH_APERTURE),
        [0x10000, (1 << 47) - 1],
    ];
    for index in 0..request.count.min(GPUS as u32) {
        // SAFETY: the caller's promise.
        unsafe {
            request.nodes.add(index as usize).write(Apertures {
                ranges,
                gpu: index + 1,
            })
        };
    }
    request.count = GPUS as u32;
}

/// # Safety
/// The request's array is valid.
unsafe fn map_memory(request: &mut MapMemory, is_mapped: bool) -> Answer {
    // SAFETY: the caller's promise.
    for &gpu in unsafe { slice::from_raw_parts(request.gpus, request.count as usize) } {
        DRIVER
            .memory
            .set_mapped(request.handle, gpu_index(gpu)?, is_mapped)?;
    }
    request.done = request.count;
    Ok(())
}
