//! Copies between any two regions, by the shortest way that there is.

use super::host_copy::copy_bytes;
use super::pieces::HostSide;
use super::plan::Direction;
use crate::memory::{Region, Route};
use crate::queue::Queue;
use crate::timeline::{Mode, Operation};
use plugin_core::backend::Command;
use plugin_core::{Result, error};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The pieces in which threads share a copy within host memory.
const HOST_PIECE: usize = 1 << 20;
/// Up to this size, copying an upload to the stack is cheaper than asking what memory it is in.
const STACK_BYTES: usize = 4 << 10;
/// The host memory that a copy between two devices which cannot reach each other passes through.
const BOUNCE_BYTES: usize = 32 << 20;

/// The addresses of the two in one address space. Without one, they cannot overlap.
#[inline]
pub(super) fn comparable_addresses(to: &Region<'_>, from: &Region<'_>) -> Option<[usize; 2]> {
    match (to.host_address(), from.host_address()) {
        (Some(to), Some(from)) => Some([to, from]),
        (None, None) if to.owner() == from.owner() => Some([to.address, from.address]),
        _ => None,
    }
}

/// Checks that `from` can be copied to `to`, and says whether there is anything to do.
#[inline]
pub(crate) fn needs_copy(to: &Region<'_>, from: &Region<'_>) -> Result<bool> {
    if to.bytes != from.bytes {
        return Err(error!(
            InvalidArgument,
            "a copy's source has {} bytes and its destination {}; take a sub-range of the larger",
            from.bytes,
            to.bytes
        ));
    }
    to.check_process().and(from.check_process())?;
    let addresses = comparable_addresses(to, from);
    let distance = addresses.map_or(usize::MAX, |[to, from]| to.abs_diff(from));
    if (1..to.bytes).contains(&distance) {
        return Err(error!(
            InvalidArgument,
            "a copy of {} bytes overlaps its source, {distance} bytes away; copy through another buffer",
            to.bytes
        ));
    }
    Ok(to.bytes > 0 && distance > 0)
}

impl Queue {
    /// Adds a copy. It is done with ordinary host memory when it returns.
    ///
    /// # Safety
    /// A region that does not come from [`Memory::region`](crate::Memory::region) is valid for as
    /// long as the copy uses it. In that time the host does not use `to`, or write `from`.
    pub unsafe fn copy(&self, to: Region<'_>, from: Region<'_>) -> Result<()> {
        let _span = tracing::trace_span!("copy", bytes = to.bytes).entered();
        self.timeline.driver().check()?;
        if !needs_copy(&to, &from)? {
            return Ok(());
        }
        let routes = Route::of_copy(&to, &from, &self.device);
        // SAFETY: the routes say what each address is, and the caller vouches for the regions.
        unsafe {
            if let Some(command) = Route::direct_copy(routes.0, routes.1, to.bytes) {
                return self.add_copy(&command, to, from).map(drop);
            }
            match routes {
                (Route::Local(_) | Route::Pinned(_), Route::Host(source)) if from.is_ordinary() => {
                    self.upload(to, source)
                }
                // The other ways make the caller wait, which a callback that waits for the caller forbids.
                _ if !to.is_ordinary() && self.is_held_up(&to, &from)? => {
                    self.copy_deferred(to, from)
                }
                (Route::Local(_) | Route::Pinned(_), Route::Host(source)) => {
                    from.wait_on_host(Mode::Read)?;
                    self.upload(to, source)
                }
                (Route::Host(target), Route::Local(_)) if !self.can_copy_on_host(&from) => {
                    to.wait_on_host(Mode::Overwrite)?;
                    self.copy_staged(Direction::Download, from, HostSide::Range(target))
                }
                _ => self.copy_when_idle(to, from),
            }
        }
    }

    /// Whether it is better for the caller than for this queue's device to copy to or from `region`.
    pub(super) fn can_copy_on_host(&self, region: &Region<'_>) -> bool {
        let is_host_memory = self.timeline.driver().abilities.is_host
            || matches!(Route::of(region, &self.device), Route::Pinned(_));
        is_host_memory && region.address_for_caller().is_some()
    }

    /// # Safety
    /// `command` is what [`Route::direct_copy`] gives for the two regions, which are valid.
    #[inline]
    pub(super) unsafe fn add_copy(
        &self,
        command: &Command<'_>,
        to: Region<'_>,
        from: Region<'_>,
    ) -> Result<u64> {
        let accesses = to
            .access(Mode::Overwrite)
            .into_iter()
            .chain(from.access(Mode::Read));
        // SAFETY: ordered regions are stamped, and the caller vouches for the others.
        unsafe { self.timeline.submit(Operation::Command(command), accesses) }
    }

    /// # Safety
    /// This device reaches `to`, and the caller may read as many bytes at `source`.
    unsafe fn upload(&self, to: Region<'_>, source: usize) -> Result<()> {
        let driver = self.timeline.driver();
        let bytes = to.bytes;
        let from = Region::ordinary(source, bytes);
        // SAFETY: the caller's promise.
        unsafe {
            if self.can_copy_on_host(&to) {
                // Staging doubles the work. It is worth that to spare the caller a wait for a small
                // write, or a wait for a callback.
                let is_idle = || self.work_before_copy(&to, &from).is_empty();
                if is_idle() || bytes > HOST_PIECE && !self.is_held_up(&to, &from)? {
                    return self.copy_when_idle(to, from);
                }
            } else if bytes <= driver.abilities.direct_upload_bytes {
                // The source may be pinned without our knowing, and a driver reads such memory later.
                let mut on_stack = MaybeUninit::<[u8; STACK_BYTES]>::uninit();
                let pageable = if bytes <= STACK_BYTES {
                    let on_stack = on_stack.as_mut_ptr().expose_provenance();
                    copy_bytes(on_stack, source, bytes);
                    Some(on_stack)
                } else {
                    driver.backend().is_pageable(source).then_some(source)
                };
                if let (Some(from), Route::Local(target)) = (pageable, Route::of(&to, &self.device))
                {
                    let operation = Operation::DirectUpload {
                        to: target,
                        from,
                        bytes,
                    };
                    return self
                        .timeline
                        .submit(operation, to.access(Mode::Overwrite).into_iter())
                        .map(drop);
                }
            }
            self.copy_staged(Direction::Upload, to, HostSide::Range(source))
        }
    }

    /// Waits for this queue, and has the caller or the memory's own devices make the copy.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy).
    unsafe fn copy_when_idle(&self, to: Region<'_>, from: Region<'_>) -> Result<()> {
        let tail = self.timeline.tail();
        self.timeline.wait_as_owner(tail)?;
        // A read is a wait for the queue, as far as the application can tell. A write is not.
        if to.is_ordinary() {
            self.timeline.take_failure(tail)?;
        } else if self.timeline.has_failure() {
            // Only an operation of the queue passes the failure on to whoever reads `to`.
            // SAFETY: the caller's promise.
            return unsafe { self.copy_deferred(to, from) };
        }
        // SAFETY: each owner reaches its own region, the other end is host memory, and all has
        // finished on return.
        unsafe {
            match (queue_of_owner(&to)?, queue_of_owner(&from)?) {
                (None, None) => self.copy_on_host(to, from),
                (Some(writer), Some(reader)) if writer.device != reader.device => {
                    let mut bounce: Vec<u8> = Vec::with_capacity(to.bytes.min(BOUNCE_BYTES));
                    for offset in (0..to.bytes).step_by(BOUNCE_BYTES) {
                        let bytes = BOUNCE_BYTES.min(to.bytes - offset);
                        let middle =
                            Region::ordinary(bounce.as_mut_ptr().expose_provenance(), bytes);
                        reader.copy(middle, from.part(offset, bytes)?)?;
                        writer.copy(to.part(offset, bytes)?, middle)?;
                    }
                    writer.synchronize()
                }
                (Some(queue), _) | (_, Some(queue)) => {
                    queue.copy(to, from).and_then(|()| queue.synchronize())
                }
            }
        }
    }

    /// # Safety
    /// As for [`copy`](Self::copy), and the caller reaches both regions.
    unsafe fn copy_on_host(&self, to: Region<'_>, from: Region<'_>) -> Result<()> {
        from.wait_on_host(Mode::Read)?;
        to.wait_on_host(Mode::Overwrite)?;
        let [target, source] =
            [to, from].map(|region| region.host_address().unwrap_or(region.address));
        // SAFETY: the piece lies in both regions, and is this thread's alone.
        self.copy_in_pieces(to.bytes, |piece| unsafe {
            copy_bytes(target + piece.start, source + piece.start, piece.len())
        });
        Ok(())
    }

    /// Has the caller and its helpers make a copy of `bytes`, which is not 0, in this idle queue's
    /// place. They call `copy` with ranges that make up `0..bytes`.
    pub(super) fn copy_in_pieces(&self, bytes: usize, copy: impl Fn(Range<usize>) + Sync) {
        let next = AtomicUsize::new(0);
        let copy_pieces = || {
            while let offset = next.fetch_add(HOST_PIECE, Ordering::Relaxed)
                && offset < bytes
            {
                copy(offset..bytes.min(offset + HOST_PIECE));
            }
        };
        let copiers = &self.device.shared.copiers;
        let helpers = (bytes - 1) / HOST_PIECE;
        self.timeline
            .profile_host_copy(bytes, || copiers.run(helpers, &copy_pieces));
    }
}

/// A new queue of the device that owns `region`, if the caller cannot copy that by itself.
pub(super) fn queue_of_owner(region: &Region<'_>) -> Result<Option<Queue>> {
    match (region.address_for_caller(), region.owner()) {
        (None, Some((device, _))) => Queue::new(device.device()).map(Some),
        _ => Ok(None),
    }
}
