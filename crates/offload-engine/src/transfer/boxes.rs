//! Copies and fills of boxes on a queue.
//!
//! A box that the queue's device cannot copy by itself travels packed, without its gaps. The device
//! that owns it packs or unpacks it, and the caller's threads do that for ordinary host memory.

use super::box_plan::{BoxFillPlan, add_box_commands, check_box_copy, direct_box_copy};
use super::pieces::HostSide;
use super::plan::Direction;
use crate::memory::{BoxRegion, Memory, Region, Route};
use crate::queue::Queue;
use crate::timeline::{Mode, Operation};
use plugin_core::Result;
use plugin_core::backend::{BoxCopy, CopyKind};

/// A larger box is packed in parts, so that a copy needs little memory beyond its own.
const LARGEST_PACKED: usize = 64 << 20;

impl BoxRegion<'_> {
    /// How an operation that writes the box uses its span. It leaves the gaps as they were.
    #[inline]
    pub(crate) fn write_mode(&self) -> Mode {
        match self.is_packed() {
            true => Mode::Overwrite,
            false => Mode::ReadWrite,
        }
    }
}

impl Queue {
    /// Adds a copy between boxes of one size. It is done with ordinary host memory when it returns.
    ///
    /// # Safety
    /// As for a [`copy`](Self::copy) between their spans.
    pub unsafe fn copy_box(&self, to: BoxRegion<'_>, from: BoxRegion<'_>) -> Result<()> {
        let _span = tracing::trace_span!("copy_box", bytes = to.bytes()).entered();
        self.timeline.driver().check()?;
        let Some([to, from]) = check_box_copy(to, from)? else {
            return Ok(());
        };
        // SAFETY: the caller's promise.
        unsafe {
            match direct_box_copy(&self.device, &to, &from) {
                // A link between devices is slow to carry short rows.
                Some(copy) if !matches!(copy.kind, CopyKind::ToPeer(_) | CopyKind::FromPeer(_)) => {
                    self.add_box_copy(&copy, &to, &from)
                }
                _ if to.is_packed() && from.is_packed() => self.copy(to.span, from.span),
                _ if self.should_copy_box_on_host(&to.span, &from.span) => {
                    self.copy_box_on_host(to, from)
                }
                _ => self.copy_packed(to, from),
            }
        }
    }

    /// # Safety
    /// `copy` is what [`direct_box_copy`] gives for the two boxes, which are valid.
    #[inline]
    unsafe fn add_box_copy(
        &self,
        copy: &BoxCopy,
        to: &BoxRegion<'_>,
        from: &BoxRegion<'_>,
    ) -> Result<()> {
        let written = to.span.access(to.write_mode());
        let accesses = written.into_iter().chain(from.span.access(Mode::Read));
        add_box_commands(self.timeline.driver().backend(), copy, &mut |command| {
            // SAFETY: ordered memory is stamped, and the caller vouches for the rest.
            unsafe { (self.timeline).submit(Operation::Command(command), accesses.clone()) }
                .map(drop)
        })
    }

    /// Whether one end is ordinary memory, and the caller reaches the other without a needless wait.
    fn should_copy_box_on_host(&self, to: &Region<'_>, from: &Region<'_>) -> bool {
        match (to.is_ordinary(), from.is_ordinary()) {
            (true, is_ordinary) => is_ordinary || self.can_copy_on_host(from),
            (false, true) => {
                self.can_copy_on_host(to)
                    && self.work_before_copy(to, from).is_empty()
                    && !self.timeline.has_failure()
            }
            (false, false) => false,
        }
    }

    /// Waits for this queue, and has the caller make the copy.
    ///
    /// # Safety
    /// As for [`copy_box`](Self::copy_box). The boxes are joined, and the caller reaches both.
    unsafe fn copy_box_on_host(&self, to: BoxRegion<'_>, from: BoxRegion<'_>) -> Result<()> {
        if to.span.is_ordinary() {
            self.synchronize()?;
        }
        from.span.wait_on_host(Mode::Read)?;
        to.span.wait_on_host(to.write_mode())?;
        let [target, source] =
            [to, from].map(|it| it.at(it.span.host_address().unwrap_or(it.span.address)));
        let copy = BoxCopy::new(target, source, to.size, CopyKind::HostToHost);
        // SAFETY: the part lies in both boxes, and is this thread's alone.
        self.copy_in_pieces(copy.bytes(), |part| unsafe { copy.run_on_host(part) });
        Ok(())
    }

    /// # Safety
    /// As for [`copy_box`](Self::copy_box). The boxes are joined, and at most one is ordinary memory.
    unsafe fn copy_packed(&self, to: BoxRegion<'_>, from: BoxRegion<'_>) -> Result<()> {
        if to.bytes() > LARGEST_PACKED {
            let axis = if to.size[2] > 1 { 2 } else { 1 };
            let (all, half) = (to.size[axis], to.size[axis] / 2);
            let mut halves = [(0, half), (half, all - half)].into_iter();
            // SAFETY: each half is a part of the caller's copy.
            return halves.try_for_each(|(start, count)| unsafe {
                self.copy_box(to.cut(axis, start, count)?, from.cut(axis, start, count)?)
            });
        }
        // SAFETY: the caller's promise, and the packed boxes are ordered memory of the same size.
        unsafe {
            if from.span.is_ordinary() && !from.is_packed() {
                let source = HostSide::Box(from.at(from.span.address), from.size);
                return self.write_packed(&to, |packed| {
                    self.copy_staged(Direction::Upload, packed, source)
                });
            }
            if to.span.is_ordinary() && !to.is_packed() {
                let target = HostSide::Box(to.at(to.span.address), to.size);
                return self.read_packed(&from, |packed| {
                    self.copy_staged(Direction::Download, packed, target)
                });
            }
            let source = match from.is_packed() {
                true => None,
                false => Some(self.on_queue_that_reaches(&from, |queue| queue.pack(&from))?),
            };
            let source = source.as_ref().map_or(from.span, Memory::region);
            if to.is_packed() {
                return self.copy(to.span, source);
            }
            self.on_queue_that_reaches(&to, |queue| {
                queue.write_packed(&to, |packed| queue.copy(packed, source))
            })
        }
    }

    /// A copy of `from` without its gaps, in this device's memory.
    ///
    /// # Safety
    /// As for the source of [`copy_box`](Self::copy_box).
    unsafe fn pack(&self, from: &BoxRegion<'_>) -> Result<Memory> {
        let packed = self.allocate(from.bytes())?;
        // SAFETY: the caller's promise.
        unsafe { self.copy_box(from.packed_in(packed.region())?, *from) }?;
        Ok(packed)
    }

    /// Calls `read` with the bytes of `from` as one range of this device's memory.
    ///
    /// # Safety
    /// As for the source of [`copy_box`](Self::copy_box).
    unsafe fn read_packed(
        &self,
        from: &BoxRegion<'_>,
        read: impl FnOnce(Region<'_>) -> Result<()>,
    ) -> Result<()> {
        match self.is_packed_here(from) {
            true => read(from.span),
            // SAFETY: the caller's promise.
            false => read(unsafe { self.pack(from) }?.region()),
        }
    }

    /// Lets `write` fill one range of this device's memory, which becomes the bytes of `to`.
    ///
    /// # Safety
    /// As for the destination of [`copy_box`](Self::copy_box).
    unsafe fn write_packed(
        &self,
        to: &BoxRegion<'_>,
        write: impl FnOnce(Region<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.is_packed_here(to) {
            return write(to.span);
        }
        let packed = self.allocate(to.bytes())?;
        write(packed.region())?;
        // SAFETY: the caller's promise.
        unsafe { self.copy_box(*to, to.packed_in(packed.region())?) }
    }

    fn is_packed_here(&self, region: &BoxRegion<'_>) -> bool {
        region.is_packed() && matches!(Route::of(&region.span, &self.device), Route::Local(_))
    }

    /// Calls `add` with this queue or, if its device cannot reach `region`, with one of the region's
    /// own device. Either way the work keeps its place in this queue's order.
    fn on_queue_that_reaches<T>(
        &self,
        region: &BoxRegion<'_>,
        add: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let route = Route::of(&region.span, &self.device);
        let is_reached = matches!(route, Route::Local(_) | Route::Pinned(_));
        let Some((owner, _)) = region.span.owner().filter(|_| !is_reached) else {
            return add(self);
        };
        let queue = Self::new(owner.device())?;
        queue.wait_for(&self.record()?)?;
        let added = add(&queue)?;
        self.wait_for(&queue.record()?)?;
        Ok(added)
    }

    /// Adds a fill of each row of `to` with copies of `pattern`.
    ///
    /// # Safety
    /// As for the destination of [`copy_box`](Self::copy_box).
    pub unsafe fn fill_box(&self, to: BoxRegion<'_>, pattern: &[u8]) -> Result<()> {
        let _span = tracing::trace_span!("fill_box", bytes = to.bytes()).entered();
        to.span.check_process()?;
        // SAFETY: every step stays within `to`, which is stamped or for which the caller vouches.
        self.on_queue_that_reaches(&to, |queue| unsafe {
            match BoxFillPlan::new(&queue.device, to, pattern)? {
                BoxFillPlan::Nothing => Ok(()),
                BoxFillPlan::Native(command) => {
                    let accesses = to.span.access(to.write_mode()).into_iter();
                    (queue
                        .timeline
                        .submit(Operation::Command(&command), accesses))
                    .map(drop)
                }
                BoxFillPlan::Doubling(to) => {
                    queue.fill(to.span.part(0, to.size[0])?, pattern)?;
                    BoxFillPlan::doublings(to, |to, from| queue.copy_box(to, from))
                }
            }
        })
    }
}
