//! Which addresses are ours. C names memory by pointer, so this is where ranges are checked.

use crate::device::Device;
use crate::enums::AllocType;
use crate::failure::{Failure, Result, failure};
use crate::handles::Handle;
use offload_engine::{AddressMap, BadRange, Mapped, Memory, Resolved};
use plugin_core::backend::Backend;

static MAP: AddressMap<Tag> = AddressMap::new();

/// What the C API knows of an allocation.
#[derive(Clone, Copy)]
pub struct Tag {
    pub device: Handle<Device>,
    /// What `olMemAlloc` was asked for, or `None` for a program's variable.
    pub requested: Option<AllocType>,
}

/// Records `memory`, and returns its address.
#[inline]
pub fn insert(memory: Memory, device: Handle<Device>, requested: Option<AllocType>) -> usize {
    MAP.insert(memory, Tag { device, requested })
}

/// Takes out the allocation that `olMemAlloc` returned as `base`.
#[inline]
pub fn take(base: usize) -> Result<Memory> {
    let taken = MAP.remove(base, |tag| tag.requested.is_some());
    taken.ok_or_else(|| not_allocated(base))
}

#[cold]
fn not_allocated(address: usize) -> Failure {
    let cause = match find(address, 1) {
        Ok(Some(found)) if found.tag.requested.is_none() => "it is a program's variable".into(),
        Ok(Some(found)) => format!("it is {} bytes into one", address - found.base),
        _ => "it was freed before, or came from another allocator".into(),
    };
    failure!(
        INVALID_ARGUMENT,
        "the address is not the start of an allocation of olMemAlloc: {cause}"
    )
}

/// Forgets the variable at `base`, whose program is being destroyed.
pub fn forget_variable(base: usize) {
    MAP.remove(base, |tag| tag.requested.is_none());
}

pub fn forget_all() {
    MAP.clear();
}

/// The allocation that holds the whole range, or `None` if no part of the range is ours.
#[inline]
pub fn find(start: usize, bytes: usize) -> Result<Option<Mapped<Tag>>> {
    MAP.find(start, bytes)
        .map_err(|why| refusal(why, start, bytes))
}

/// The range with its owner. One that we do not know counts as ordinary host memory.
/// An error names the `parameter` that gave the address.
#[inline]
pub fn resolve(parameter: &str, start: usize, bytes: usize) -> Result<Resolved> {
    MAP.resolve(start, bytes).map_err(|why| {
        let failure = refusal(why, start, bytes);
        Failure::new(
            failure.code,
            format_args!("{parameter}: {}", failure.details),
        )
    })
}

#[cold]
fn refusal(why: BadRange<Tag>, start: usize, bytes: usize) -> Failure {
    match why {
        BadRange::Wraps => failure!(
            INVALID_SIZE,
            "{bytes} bytes pass the end of the address space; the size may be a negative number"
        ),
        BadRange::Freed => failure!(
            INVALID_ARGUMENT,
            "the range touches an allocation that olMemFree has freed; free it after its last use"
        ),
        BadRange::OutOfBounds(Mapped { memory, base, tag }) => {
            let (offset, size) = (start.wrapping_sub(base).cast_signed(), memory.bytes());
            let what = tag.requested.map_or("a variable", |_| "an allocation");
            failure!(
                INVALID_SIZE,
                "{bytes} bytes at offset {offset} leave {what} of {size} bytes; check the pointer and the size"
            )
        }
    }
}

/// Adds a use of the range, and returns the address at which `device` reaches it.
///
/// # Safety
/// The range stays valid until it is unregistered.
pub unsafe fn register(device: Handle<Device>, start: usize, bytes: usize) -> Result<usize> {
    let device = &device.get()?.inner;
    let is_ours = find(start, bytes)?.is_some();
    // The original does not lock pages for CUDA, so its programs may reuse such a source at once.
    let must_lock = !is_ours && !matches!(device.backend(), Backend::Cuda | Backend::Host);
    // SAFETY: the caller's promise, and `find` has checked that the range does not wrap.
    Ok(unsafe { MAP.register(device, start, bytes, must_lock) }?)
}

/// Like [`register`], for a range whose start is registered or pinned already. Any other range stays
/// unregistered, and its address is null.
///
/// # Safety
/// As for [`register`].
pub unsafe fn register_if_locked(
    device: Handle<Device>,
    start: usize,
    bytes: usize,
) -> Result<usize> {
    let is_pinned = |found: Mapped<Tag>| found.tag.requested == Some(AllocType::HOST);
    let is_registered = MAP.is_registered(&device.get()?.inner, start);
    if !(is_registered || find(start, bytes)?.is_some_and(is_pinned)) {
        return Ok(0);
    }
    // SAFETY: the caller's promise.
    unsafe { register(device, start, bytes) }
}

/// Ends one use of the range that holds `address`. After the last, the program may free the memory.
/// Without `must_exist`, an address in no such range is no error.
pub fn unregister(device: Handle<Device>, address: usize, must_exist: bool) -> Result {
    if MAP.unregister(&device.get()?.inner, address)? || !must_exist {
        return Ok(());
    }
    Err(failure!(
        INVALID_ARGUMENT,
        "the address lies in no range that olMemRegister has registered on this device"
    ))
}
