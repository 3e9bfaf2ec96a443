//! The GPUs and their primary contexts.

use crate::control::setting;
use crate::objects::{self, Handle};
use crate::status::{NO_DEVICE, Result, Status};
use crate::{memory, streams};
use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicUsize};

pub const MOST_GROUPS: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub const MOST_ITEMS: [u32; 3] = [1024, 1024, 64];
pub const GROUP_ITEMS: u32 = 1024;
pub const UNIT_ITEMS: u32 = 2048;
pub const UNITS: u32 = 4;
pub const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
pub const MOST_SHARED_BYTES: u32 = 227 << 10;

const CONTEXTS: [Handle; 2] = [0x1000, 0x2000];

/// The GPUs that `cuInit` found.
static COUNT: AtomicUsize = AtomicUsize::new(0);
static RETAINS: Mutex<[usize; 2]> = Mutex::new([0; 2]);
static FAULTS: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];
static ABANDONED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The top comes first. It has no destructor, so that calls work while a thread ends.
    static STACK: Cell<[Handle; 8]> = const { Cell::new([0; 8]) };
}

pub fn memory_bytes() -> usize {
    setting("MEMORY_MIB", 4096) << 20
}

pub fn reaches_pageable_memory() -> bool {
    setting("PAGEABLE", 0) != 0
}

pub fn lose(device: usize, status: Status) {
    _ = FAULTS[device].compare_exchange(0, status, SeqCst, SeqCst);
}

pub fn lose_all(status: Status) {
    (0..FAULTS.len()).for_each(|device| lose(device, status));
}

pub fn health(device: usize) -> Result {
    match FAULTS[device].load(SeqCst) {
        0 => Ok(()),
        status => Err(status),
    }
}

pub fn retained() -> usize {
    RETAINS.lock().unwrap().iter().sum()
}

pub fn abandoned() -> usize {
    ABANDONED.load(SeqCst)
}

pub fn context_of(device: usize) -> Handle {
    CONTEXTS[device]
}

fn device_of(context: Handle) -> Result<usize> {
    let is_it =
        |&device: &usize| CONTEXTS[device] == context && RETAINS.lock().unwrap()[device] > 0;
    let device = (0..CONTEXTS.len()).find(is_it);
    require!(
        device.is_some(),
        INVALID_CONTEXT,
        "{context:#x} is no retained context"
    );
    Ok(device.unwrap())
}

/// The GPU of this thread's context, unless it has been lost.
pub fn current() -> Result<usize> {
    let device = device_of(STACK.get()[0])?;
    health(device).map(|()| device)
}

fn checked(device: i32) -> Result<usize> {
    let exists = (device as usize) < COUNT.load(SeqCst);
    require!(
        exists,
        INVALID_DEVICE,
        "cuInit has not found a GPU {device}"
    );
    Ok(device as usize)
}

fn change_stack(change: impl FnOnce(&mut [Handle; 8])) {
    let mut stack = STACK.get();
    change(&mut stack);
    STACK.set(stack);
}

pub static USES_HOST_PAGE_TABLES: LazyLock<bool> =
    LazyLock::new(|| setting("HOST_PAGE_TABLES", 0) != 0);

fn attribute(which: u32, device: i32) -> u32 {
    match which {
        1 => GROUP_ITEMS,
        2..=4 => MOST_ITEMS[which as usize - 2],
        5..=7 => MOST_GROUPS[which as usize - 5],
        8 => DEFAULT_SHARED_BYTES,
        10 => 32,        // WARP_SIZE
        13 => 1_980_000, // CLOCK_RATE
        16 => UNITS,
        36 => 2_619_000, // MEMORY_CLOCK_RATE
        39 => UNIT_ITEMS,
        75 if device == 0 => setting("FIRST_MAJOR", 9) as u32,
        75 => 9, // COMPUTE_CAPABILITY_MAJOR
        88 => reaches_pageable_memory().into(),
        89 => setting("CONCURRENT_MANAGED", 1) as u32,
        95 => 1, // COOPERATIVE_LAUNCH
        97 => MOST_SHARED_BYTES,
        100 => (*USES_HOST_PAGE_TABLES).into(),
        _ => 0,
    }
}

export! {
    fn cuDriverGetVersion(version: &mut i32) {
        *version = setting("VERSION", 13000) as i32;
    }

    fn cuInit(flags: u32) {
        require!(flags == 0, INVALID_VALUE, "the flags are {flags}");
        if setting("ENDS_AT_EXIT", 0) == 1 {
            crate::control::end_at_exit();
        }
        match setting("DEVICES", CONTEXTS.len()) {
            0 => return Err(NO_DEVICE),
            count => COUNT.store(count.min(CONTEXTS.len()), SeqCst),
        }
    }

    fn cuDeviceGetCount(count: &mut i32) {
        checked(0)?;
        *count = COUNT.load(SeqCst) as i32;
    }

    fn cuDeviceGet(device: &mut i32, ordinal: i32) {
        *device = checked(ordinal)? as i32;
    }

    fn cuDeviceGetName(name: *mut u8, capacity: i32, device: i32) {
        let text = format!("Stand-in GPU {}\0", checked(device)?);
        // SAFETY: the caller's buffer holds `capacity` bytes.
        unsafe { name.copy_from(text.as_ptr(), text.len().min(capacity as usize)) };
    }

    fn cuDeviceGetPCIBusId(text: *mut u8, capacity: i32, device: i32) {
        let bus_id = ["0000:3B:00.0\0", "0001:AF:00.0\0"][checked(device)?];
        require!(capacity as usize >= bus_id.len(), INVALID_VALUE, "the text has no room");
        // SAFETY: the caller's buffer holds `capacity` bytes.
        unsafe { text.copy_from(bus_id.as_ptr(), bus_id.len()) };
    }

    fn cuDeviceGetUuid(uuid: &mut [u8; 16], device: i32) {
        *uuid = [0xa0 + checked(device)? as u8; 16];
    }

    fn cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: i32) {
        *uuid = [0xb0 + checked(device)? as u8; 16];
    }

    fn cuDeviceTotalMem_v2(bytes: &mut usize, device: i32) {
        *bytes = checked(device).map(|_| memory_bytes())?;
    }

    fn cuDeviceGetAttribute(value: &mut u32, which: u32, device: i32) {
        *value = checked(device).map(|_| attribute(which, device))?;
    }

    fn cuDevicePrimaryCtxRetain(context: &mut Handle, device: i32) {
        let device = checked(device)?;
        let mut retains = RETAINS.lock().unwrap();
        if retains[device] == 0 {
            FAULTS[device].store(0, SeqCst);
        }
        retains[device] += 1;
        *context = CONTEXTS[device];
    }

    fn cuDevicePrimaryCtxRelease_v2(device: i32) {
        let device = device_of(CONTEXTS[checked(device)?])?;
        let mut retains = RETAINS.lock().unwrap();
        retains[device] -= 1;
        if retains[device] == 0 {
            streams::drain(device);
            streams::forget_default(device);
            ABANDONED.fetch_add(objects::clear(device) + memory::clear(device), SeqCst);
        }
    }

    fn cuCtxGetCurrent(context: &mut Handle) {
        *context = STACK.get()[0];
    }

    fn cuCtxSetCurrent(context: Handle) {
        if context != 0 {
            device_of(context)?;
        }
        change_stack(|stack| stack[0] = context);
    }

    fn cuCtxPushCurrent_v2(context: Handle) {
        device_of(context)?;
        require!(STACK.get()[7] == 0, INVALID_VALUE, "contexts are pushed and never popped");
        change_stack(|stack| {
            stack.rotate_right(1);
            stack[0] = context;
        });
    }

    fn cuCtxPopCurrent_v2(context: &mut Handle) {
        require!(STACK.get()[0] != 0, INVALID_CONTEXT, "no context is current");
        change_stack(|stack| {
            *context = std::mem::take(&mut stack[0]);
            stack.rotate_left(1);
        });
    }

    fn cuCtxEnablePeerAccess(peer: Handle, flags: u32) {
        let is_other = device_of(peer)? != current()?;
        require!(is_other && flags == 0, INVALID_VALUE, "the peer is this GPU, or a flag is set");
    }

    fn cuCtxSynchronize() {
        streams::drain(current()?);
        current()?;
    }
}
