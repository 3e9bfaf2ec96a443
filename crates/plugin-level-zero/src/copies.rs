//! Copies of ranges, which must not make the caller wait.
//!
//! On a discrete GPU, Intel's driver makes a small copy between the host and the device with the
//! CPU, after it has waited for the list's earlier work. For pinned memory it stops doing so once
//! the list has had a barrier, until the list's next such copy of ordinary memory. It never does so
//! for a box, but its kernel for boxes is slower than the one for ranges.

use crate::boxes;
use crate::device::Device;
use crate::gpu::Managed;
use crate::list::{List, NO_EVENT};
use crate::status::Loader;
use offload_support::call;
use plugin_core::Result;
use plugin_core::backend::{BoxCopy, CopyKind, Pitched};
use std::ptr::null_mut;

/// The most that the CPU copies, of pinned and of ordinary memory.
const CPU_PINNED_BYTES: usize = 64 << 10;
const CPU_ORDINARY_BYTES: usize = 4 << 20;
/// A range that goes as a box has rows of this length. The driver's groups must divide a row, so a
/// single row of an odd length would run in groups of one item.
const ROW_BYTES: usize = 1024;

#[derive(Clone, Copy)]
pub struct RangeCopy {
    pub to: usize,
    pub from: usize,
    pub bytes: usize,
    pub kind: CopyKind,
}

/// Adds `copy` to `list`, which is of `device`.
///
/// # Safety
/// Both ranges stay valid until the copy has finished.
pub unsafe fn append(device: &Device, list: &mut List, copy: RangeCopy) -> Result<()> {
    let (api, gpu) = (&*device.api, device.gpu());
    let ends = [copy.to, copy.from];
    let imports = device.context.registrations.imports_among(ends);
    // The engine counts managed memory as the device's, even where it is a host allocation.
    let may_cross = matches!(copy.kind, CopyKind::HostToDevice | CopyKind::DeviceToHost)
        || gpu.managed == Managed::HostWithoutAtomics;
    let may_wait = |bytes: usize, most: usize| may_cross && !gpu.is_integrated && bytes <= most;
    let is_ordinary = imports.is_some() && gpu.driver.flaws.copies_ignore_imports;

    let append_part = |list: &mut List, part: RangeCopy| {
        // Another library that shares the list may have copied ordinary memory on it.
        if is_ordinary && may_wait(part.bytes, CPU_ORDINARY_BYTES)
            || list.is_shared() && may_wait(part.bytes, CPU_PINNED_BYTES)
        {
            // SAFETY: the boxes are the caller's ranges, and far smaller than the driver's limit.
            let append = |list: &mut List, rows| unsafe { boxes::append(api, list, &rows) };
            return list.add_parts(api, part.as_boxes(), append);
        }
        if may_wait(part.bytes, CPU_PINNED_BYTES) {
            list.ensure_barrier(api)?;
        }
        // SAFETY: as the caller promises.
        unsafe { part.append(api, list) }
    };
    let Some(imports) = imports else {
        return append_part(list, copy);
    };
    let mut cuts = vec![0, copy.bytes];
    for start in ends {
        cuts.extend(imports.cuts(start, copy.bytes));
    }
    cuts.sort_unstable();
    cuts.dedup();
    let parts = cuts
        .windows(2)
        .map(|cut| copy.part(cut[0], cut[1] - cut[0]));
    list.add_parts(api, parts, append_part)
}

impl RangeCopy {
    fn part(self, offset: usize, bytes: usize) -> Self {
        Self {
            to: self.to + offset,
            from: self.from + offset,
            bytes,
            ..self
        }
    }

    /// The whole rows, and then the rest.
    fn as_boxes(self) -> impl Iterator<Item = BoxCopy> {
        let (rows, rest) = (self.bytes / ROW_BYTES, self.bytes % ROW_BYTES);
        let shapes = [(0, ROW_BYTES, rows), (self.bytes - rest, rest, 1)].into_iter();
        let shapes = shapes.filter(|(_, width, rows)| width * rows > 0);
        shapes.map(move |(offset, width, rows)| {
            let end = |start: usize| Pitched::new(start + offset, width, width * rows);
            BoxCopy::new(end(self.to), end(self.from), [width, rows, 1], self.kind)
        })
    }

    /// # Safety
    /// Both ranges stay valid until the copy has finished.
    unsafe fn append(self, api: &Loader, list: &mut List) -> Result<()> {
        let (to, from, bytes) = (self.to as _, self.from as _, self.bytes);
        // SAFETY: the list is live, and the caller vouches for the ranges.
        list.add(api, |list| unsafe {
            call!(
                api,
                zeCommandListAppendMemoryCopy(list, to, from, bytes, NO_EVENT, 0, null_mut())
            )
        })
    }
}
