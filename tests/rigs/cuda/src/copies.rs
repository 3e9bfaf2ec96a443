//! Copies and memsets.

use crate::control::misuse;
use crate::devices::USES_HOST_PAGE_TABLES;
use crate::memory::{self, Region, storage};
use crate::objects::Handle;
use crate::status::{ILLEGAL_ADDRESS, Result};
use crate::streams::{self, Work};
use std::sync::Arc;

/// What a call says that one end of a copy is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Host,
    Device,
    Either,
}

pub fn check_side(address: usize, bytes: usize, side: Side) -> Result<Option<Arc<Region>>> {
    let region = memory::classify(address, bytes)?;
    let agrees = match (side, &region) {
        (Side::Either, _) | (Side::Host, None) => true,
        (Side::Host, Some(region)) => {
            (region.is_host() || region.kind == memory::Kind::Managed)
                && region.holds(address, bytes)
        }
        (Side::Device, region) => region.as_ref().is_some_and(|region| !region.is_host()),
    };
    require!(agrees, INVALID_VALUE, "{address:#x} is not {side:?} memory");
    Ok(region)
}

/// Keeps a range allocated while queued work uses it.
pub fn hold(address: usize, bytes: usize) -> Result<Arc<Region>> {
    let gone = || {
        misuse(
            ILLEGAL_ADDRESS,
            format!("{address:#x} was freed while in use"),
        )
    };
    memory::find(address, bytes).ok_or_else(gone)
}

/// The work of a copy, and whether the driver finishes it before it returns.
pub fn copy(to: usize, from: usize, bytes: usize, sides: [Side; 2]) -> Result<(Work, bool)> {
    let target = check_side(to, bytes, sides[0])?;
    let source = check_side(from, bytes, sides[1])?;
    require!(
        to.abs_diff(from) >= bytes,
        INVALID_VALUE,
        "the ranges overlap"
    );
    let is_host = |region: &Option<Arc<Region>>| region.as_ref().is_none_or(|it| it.is_host());
    let blocks = target.is_none() || is_host(&target) && is_host(&source);
    let is_ordinary_target = target.is_none();
    // Only ordinary memory is consumed at once. Page-locked memory is read when the copy runs.
    // SAFETY: the caller's range is readable.
    let read = || unsafe { std::slice::from_raw_parts(storage(from), bytes) }.to_vec();
    let is_ordinary_source = source.is_none();
    let staged: Option<Vec<u8>> = (is_ordinary_source && !*USES_HOST_PAGE_TABLES).then(read);
    let work = move || {
        let _target = (!is_ordinary_target).then(|| hold(to, bytes)).transpose()?;
        let _source = (!is_ordinary_source)
            .then(|| hold(from, bytes))
            .transpose()?;
        let from = staged
            .as_ref()
            .map_or(storage(from).cast_const(), Vec::as_ptr);
        // SAFETY: the regions are held, and the caller waits if the target is ordinary memory.
        unsafe { storage(to).copy_from(from, bytes) };
        Ok(())
    };
    Ok((Arc::new(work), blocks))
}

pub fn memset(to: usize, value: u32, width: usize, count: usize) -> Result<Work> {
    let is_aligned = matches!(width, 1 | 2 | 4) && to.is_multiple_of(width);
    require!(
        is_aligned,
        INVALID_VALUE,
        "{to:#x} takes no elements of {width} bytes"
    );
    let is_known = memory::classify(to, width * count)?.is_some();
    require!(is_known, INVALID_VALUE, "{to:#x} is ordinary host memory");
    Ok(Arc::new(move || {
        let _region = hold(to, width * count)?;
        // SAFETY: the region is held, and the range is aligned.
        unsafe {
            match width {
                1 => storage(to).write_bytes(value as u8, count),
                2 => std::slice::from_raw_parts_mut(storage(to).cast(), count).fill(value as u16),
                _ => std::slice::from_raw_parts_mut(storage(to).cast(), count).fill(value),
            }
        }
        Ok(())
    }))
}

fn add_copy(stream: Handle, to: usize, from: usize, bytes: usize, sides: [Side; 2]) -> Result {
    let stream = streams::get(stream)?;
    let (work, blocks) = copy(to, from, bytes, sides)?;
    let point = stream.add(work);
    if blocks { point.wait() } else { Ok(()) }
}

export! {
    fn cuMemcpyAsync(to: usize, from: usize, bytes: usize, stream: Handle) {
        add_copy(stream, to, from, bytes, [Side::Either; 2])?;
    }

    fn cuMemcpyHtoDAsync_v2(to: usize, from: usize, bytes: usize, stream: Handle) {
        add_copy(stream, to, from, bytes, [Side::Device, Side::Host])?;
    }

    fn cuMemcpyDtoHAsync_v2(to: usize, from: usize, bytes: usize, stream: Handle) {
        add_copy(stream, to, from, bytes, [Side::Host, Side::Device])?;
    }

    fn cuMemcpyDtoDAsync_v2(to: usize, from: usize, bytes: usize, stream: Handle) {
        add_copy(stream, to, from, bytes, [Side::Device; 2])?;
    }

    fn cuMemsetD8Async(to: usize, value: u8, count: usize, stream: Handle) {
        streams::get(stream)?.add(memset(to, value.into(), 1, count)?);
    }

    fn cuMemsetD16Async(to: usize, value: u16, count: usize, stream: Handle) {
        streams::get(stream)?.add(memset(to, value.into(), 2, count)?);
    }

    fn cuMemsetD32Async(to: usize, value: u32, count: usize, stream: Handle) {
        streams::get(stream)?.add(memset(to, value, 4, count)?);
    }
}
