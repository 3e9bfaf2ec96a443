//! Copies between any two regions, by the shortest way that there is.

use super::host_copy::copy_bytes;
use super::pieces::Direction;
use super::{Queue, Route};
use crate::backend::CopyKind;
use crate::common::Region;
use crate::common::timeline::{Point, Work};
use crate::{Result, error};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The pieces in which threads share a copy within host memory.
const HOST_PIECE: usize = 1 << 20;
/// Up to this size, copying an upload to the stack is cheaper than asking what memory it is in.
const PRIVATE_BYTES: usize = 4 << 10;
/// Host memory used for a copy between devices that cannot reach each other.
const BOUNCE_BYTES: usize = 32 << 20;

impl Region<'_> {
    /// Checks that `from` can be copied here, and says whether there is anything to do.
    pub(in crate::common) fn takes_copy_of(&self, from: &Self) -> Result<bool> {
        if self.bytes != from.bytes {
            return Err(error!(
                InvalidArgument,
                "a copy's source has {} bytes and its destination {}; take a sub-range of the larger",
                from.bytes,
                self.bytes
            ));
        }
        let distance = match (self.host_address(), from.host_address()) {
            (Some(to), Some(from)) => to.abs_diff(from),
            (None, None) if self.owner() == from.owner() => self.address.abs_diff(from.address),
            _ => usize::MAX,
        };
        if (1..self.bytes).contains(&distance) {
            return Err(error!(
                InvalidArgument,
                "a copy of {} bytes overlaps its source, {distance} bytes away; copy through another buffer",
                self.bytes
            ));
        }
        Ok(self.bytes > 0 && distance > 0)
    }
}

impl Queue {
    /// Adds a copy. If it involves memory that this device cannot reach, such as ordinary host
    /// memory, it is done with that memory when it returns.
    ///
    /// # Safety
    /// Regions that are not tracked are valid for as long as the copy uses them, and the host does
    /// not use `to`, or write `from`, in that time.
    pub unsafe fn copy(&self, to: Region<'_>, from: Region<'_>) -> Result<()> {
        let _span = tracing::trace_span!("copy", bytes = to.bytes).entered();
        self.timeline.driver.check()?;
        if !to.takes_copy_of(&from)? {
            return Ok(());
        }
        let routes = (Route::of(&to, &self.device), Route::of(&from, &self.device));
        // SAFETY: the routes say what each address is, and the caller vouches for the regions.
        unsafe {
            if let Some((target, source, kind)) = Route::direct(routes.0, routes.1) {
                return self.add_copy(to, from, (target, source, kind)).map(drop);
            }
            match routes {
                (Route::Local(_) | Route::Pinned(_), Route::Host(source)) => {
                    self.upload(to, from, source)
                }
                (Route::Host(target), Route::Local(_)) if !self.is_host() => {
                    to.wait_for_host(true)?;
                    self.copy_staged(Direction::Download, from, target)
                }
                _ => self.copy_when_idle(to, from),
            }
        }
    }

    fn is_host(&self) -> bool {
        self.timeline.driver.abilities.is_host
    }

    /// # Safety
    /// The addresses and kind are what [`Route::direct`] gives for valid regions of one size.
    pub(super) unsafe fn add_copy(
        &self,
        to: Region<'_>,
        from: Region<'_>,
        (target, source, kind): (usize, usize, CopyKind),
    ) -> Result<u64> {
        let accesses = to.access(true).into_iter().chain(from.access(false));
        self.timeline
            .submit(Work::Copy(kind, to.bytes), accesses, |backend, queue| {
                // SAFETY: tracked regions are stamped, and the caller vouches for the others.
                unsafe { backend.copy(queue, target, source, to.bytes, kind) }
            })
    }

    /// # Safety
    /// This device reaches `to`, and `source` is the host address of `from`.
    unsafe fn upload(&self, to: Region<'_>, from: Region<'_>, source: usize) -> Result<()> {
        from.wait_for_host(false)?;
        let (route, driver) = (Route::of(&to, &self.device), &self.timeline.driver);
        // SAFETY: the caller's promise.
        unsafe {
            if self.is_host() || matches!(route, Route::Pinned(_)) {
                // Staging would double the work, so it is only for not waiting over a small write.
                let is_free = || {
                    self.timeline.has_completed(self.timeline.tail())
                        && to.conflicts(true).iter().all(Point::is_past)
                };
                if to.bytes > HOST_PIECE || is_free() {
                    return self.copy_when_idle(to, from);
                }
            } else if to.bytes <= driver.abilities.direct_upload_bytes {
                // The source may be pinned without our knowing, and a driver reads such memory later.
                let mut private = MaybeUninit::<[u8; PRIVATE_BYTES]>::uninit();
                let pageable = if to.bytes <= PRIVATE_BYTES {
                    let private = private.as_mut_ptr().expose_provenance();
                    copy_bytes(private, source, to.bytes);
                    Some(private)
                } else {
                    driver.backend().is_pageable(source).then_some(source)
                };
                if let Some(source) = pageable {
                    let way = (to.address, source, CopyKind::HostToDevice);
                    return self
                        .add_copy(to, Region::ordinary(source, to.bytes), way)
                        .map(drop);
                }
            }
            self.copy_staged(Direction::Upload, to, source)
        }
    }

    /// Waits for this queue, and has the host or the memory's own devices make the copy.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy).
    unsafe fn copy_when_idle(&self, to: Region<'_>, from: Region<'_>) -> Result<()> {
        self.synchronize()?;
        let owner = |region: &Region<'_>| match (region.host_address(), region.owner()) {
            (None, Some((device, _))) => device.create_queue().map(Some),
            _ => Ok(None),
        };
        // SAFETY: each owner reaches its own region, the other end is host memory, and all has
        // finished on return.
        unsafe {
            match (owner(&to)?, owner(&from)?) {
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
    /// As for [`copy`](Self::copy), and the host reaches both regions.
    unsafe fn copy_on_host(&self, to: Region<'_>, from: Region<'_>) -> Result<()> {
        to.wait_for_host(true)?;
        from.wait_for_host(false)?;
        let [target, source] =
            [to, from].map(|region| region.host_address().unwrap_or(region.address));
        let next = AtomicUsize::new(0);
        let copy_pieces = || {
            while let offset = next.fetch_add(HOST_PIECE, Ordering::Relaxed)
                && offset < to.bytes
            {
                // SAFETY: the piece lies in both regions, and is this thread's alone.
                unsafe {
                    copy_bytes(
                        target + offset,
                        source + offset,
                        HOST_PIECE.min(to.bytes - offset),
                    )
                };
            }
        };
        let helpers = (to.bytes - 1) / HOST_PIECE;
        let work = Work::Copy(CopyKind::HostToHost, to.bytes);
        self.timeline.on_host(work, || {
            self.device.shared().copiers.run(helpers, &copy_pieces)
        });
        Ok(())
    }
}
