//! Handles that are the addresses of a back end's own objects.

use std::ptr;

/// Moves `object` to the heap, and returns its address as a handle.
pub fn new<T>(object: T) -> usize {
    Box::into_raw(Box::new(object)).expose_provenance()
}

/// The object behind `handle`.
///
/// # Safety
/// [`new`] made `handle` from a `T`, and it is not [taken](take) while the result is in use.
#[inline]
pub unsafe fn borrow<'a, T>(handle: usize) -> &'a T {
    // SAFETY: the caller's promise.
    unsafe { &*ptr::with_exposed_provenance(handle) }
}

/// Ends `handle`, and returns its object.
///
/// # Safety
/// [`new`] made `handle` from a `T`. It is not borrowed now, and is never used again.
pub unsafe fn take<T>(handle: usize) -> T {
    // SAFETY: the caller's promise.
    *unsafe { Box::from_raw(ptr::with_exposed_provenance_mut(handle)) }
}
