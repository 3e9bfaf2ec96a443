//! `CUDA_MEMCPY3D`, in a stream or as a graph's node.

use crate::copies::{Side, check_side, hold};
use crate::memory::storage;
use crate::objects::Handle;
use crate::status::Result;
use crate::streams::{self, Work};
use std::sync::Arc;

#[derive(Clone, Copy)]
#[repr(C)]
struct CopyEnd {
    origin: [usize; 4],
    memory_type: u32,
    host: usize,
    device: usize,
    array_and_reserved: [usize; 2],
    pitch: usize,
    height: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct CopyParams {
    from: CopyEnd,
    to: CopyEnd,
    extent: [usize; 3],
}

impl CopyEnd {
    fn place(&self) -> (usize, Side) {
        match self.memory_type {
            1 => (self.host, Side::Host),
            2 => (self.device, Side::Device),
            _ => (self.device, Side::Either),
        }
    }

    fn row(&self, row: usize, plane: usize) -> usize {
        self.place().0 + (plane * self.height + row) * self.pitch
    }

    /// Checks a box of `extent` at this end. Returns its first address, and the bytes up to its end.
    fn span(&self, [width, rows, planes]: [usize; 3]) -> Result<(usize, usize)> {
        let is_plain = self.origin == [0; 4] && self.array_and_reserved == [0; 2];
        require!(
            is_plain && matches!(self.memory_type, 1 | 2 | 4),
            INVALID_VALUE,
            "the copy is not a plain one"
        );
        let has_pitch = rows * planes == 1 || (width..=i32::MAX as usize).contains(&self.pitch);
        require!(
            has_pitch && (planes == 1 || self.height >= rows),
            INVALID_VALUE,
            "a pitch of {} and a height of {} do not suit the box",
            self.pitch,
            self.height
        );
        let (address, side) = self.place();
        let bytes = self.row(rows - 1, planes - 1) + width - address;
        let is_known = check_side(address, bytes, side)?.is_some();
        require!(
            is_known,
            INVALID_VALUE,
            "{address:#x} is ordinary host memory"
        );
        Ok((address, bytes))
    }
}

impl CopyParams {
    pub fn work(&self) -> Result<Work> {
        let Self { from, to, extent } = *self;
        require!(!extent.contains(&0), INVALID_VALUE, "the box is empty");
        let spans = [to.span(extent)?, from.span(extent)?];
        let [width, rows, planes] = extent;
        let rows = move || (0..rows * planes).map(move |row| (row % rows, row / rows));
        let ends = move || rows().map(move |(y, z)| (to.row(y, z), from.row(y, z)));
        let overlaps = ends().any(|(to, from)| to.abs_diff(from) < width);
        require!(!overlaps, INVALID_VALUE, "the rows overlap");
        Ok(Arc::new(move || {
            let [target, source] = spans.map(|(address, bytes)| hold(address, bytes));
            let _regions = (target?, source?);
            // SAFETY: the regions are held, and each row lies within them.
            ends().for_each(|(to, from)| unsafe { storage(to).copy_from(storage(from), width) });
            Ok(())
        }))
    }
}

export! {
    fn cuMemcpy3DAsync_v2(copy: &CopyParams, stream: Handle) {
        streams::get(stream)?.add(copy.work()?);
    }
}
