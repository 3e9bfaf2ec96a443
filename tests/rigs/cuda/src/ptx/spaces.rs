//! The memory that a group can address, with its bounds checked.

use super::instruction::Space;
use super::{DYNAMIC_BASE, Grid, JUNK, Kernel, LOCAL_BASE, PARAM_BASE, SHARED_BASE, WINDOW_BYTES};
use crate::memory::{self, Region};
use crate::status::{ILLEGAL_ADDRESS, MISALIGNED_ADDRESS, Result};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// The address of the eight zeroed bytes that the driver gives each cooperative launch for its
/// barrier. No allocation lies here.
pub const WORKSPACE: u64 = (1 << 47) + 4096;

/// The space that a generic address lies in.
pub fn of(address: u64) -> Space {
    match address - address % WINDOW_BYTES {
        SHARED_BASE | DYNAMIC_BASE => Space::Shared,
        LOCAL_BASE => Space::Local,
        PARAM_BASE => Space::Generic,
        _ => Space::Global,
    }
}

pub struct Memory<'a> {
    device: usize,
    arguments: Vec<u8>,
    /// The offset in the shared window at which `shared` starts.
    first_shared: usize,
    shared: Vec<u8>,
    dynamic: Vec<u8>,
    pub workspace: Option<&'a AtomicU64>,
    /// The regions that the launch has used so far.
    regions: Vec<Arc<Region>>,
}

/// The bytes of one access.
pub enum Place<'a> {
    /// No other thread of the host uses these.
    Own(&'a mut [u8]),
    /// Other groups, streams and the host may use these at the same time.
    Global(Global),
}

/// Bytes that are valid while their [`Place`] lives, and aligned to their number.
pub struct Global {
    start: *mut u8,
    bytes: usize,
}

impl<'a> Memory<'a> {
    pub fn new(kernel: &Kernel, grid: &Grid, workspace: Option<&'a AtomicU64>) -> Self {
        Self {
            device: grid.device,
            arguments: grid.arguments.clone(),
            first_shared: kernel.shared_span.start,
            shared: vec![JUNK as u8; kernel.shared_span.len()],
            dynamic: vec![JUNK as u8; grid.shared_bytes as usize],
            workspace,
            regions: Vec::new(),
        }
    }

    /// The `bytes` at `address`, which an instruction expects in `space`.
    #[inline]
    pub fn locate<'b>(
        &'b mut self,
        local: &'b mut [u8],
        space: Space,
        mut address: u64,
        bytes: usize,
    ) -> Result<Place<'b>> {
        if matches!(space, Space::Shared | Space::Local) {
            // Such an address may come from a 32-bit register.
            address &= u64::from(u32::MAX);
        }
        if !address.is_multiple_of(bytes as u64) {
            return Err(MISALIGNED_ADDRESS);
        }
        if space != Space::Generic && space != of(address) {
            return Err(ILLEGAL_ADDRESS);
        }
        let offset = (address % WINDOW_BYTES) as usize;
        let window = match address - offset as u64 {
            SHARED_BASE => self
                .shared
                .get_mut(offset.wrapping_sub(self.first_shared)..),
            DYNAMIC_BASE => self.dynamic.get_mut(offset..),
            LOCAL_BASE => local.get_mut(offset..),
            PARAM_BASE => self.arguments.get_mut(offset..),
            _ => {
                let start = self.locate_global(address as usize, bytes)?;
                return Ok(Place::Global(Global { start, bytes }));
            }
        };
        let place = window.and_then(|rest| rest.get_mut(..bytes));
        place.map(Place::Own).ok_or(ILLEGAL_ADDRESS)
    }

    fn locate_global(&mut self, address: usize, bytes: usize) -> Result<*mut u8> {
        if !self
            .regions
            .iter()
            .any(|region| region.holds(address, bytes))
        {
            let offset = address.wrapping_sub(WORKSPACE as usize);
            if let Some(workspace) = self.workspace.filter(|_| offset < 8 && bytes <= 8 - offset) {
                return Ok(workspace.as_ptr().cast::<u8>().wrapping_add(offset));
            }
            let is_mapped = |region: &Arc<Region>| {
                region.device == self.device
                    || region.is_host()
                    || region.kind == memory::Kind::Managed
            };
            let region = memory::find(address, bytes).filter(is_mapped);
            if region.is_none() && memory::is_pageable_for_kernels(address) {
                return Ok(address as *mut u8);
            }
            self.regions.push(region.ok_or(ILLEGAL_ADDRESS)?);
        }
        Ok(memory::storage(address))
    }
}

/// Evaluates `$body` with the element `$index` of `$width` bytes as the atomic `$cell`.
macro_rules! with_cell {
    ($global:expr, $index:expr, $width:expr, |$cell:ident| $body:expr) => {
        with_cell!($global, $index, $width, $cell, $body, 1 AtomicU8 2 AtomicU16 4 AtomicU32 8 AtomicU64)
    };
    ($global:expr, $index:expr, $width:expr, $cell:ident, $body:expr, $($bytes:literal $type:ident)*) => {{
        assert!(($index + 1) * $width <= $global.bytes && $global.bytes.is_multiple_of($width));
        match $width {
            $($bytes => {
                // SAFETY: the element lies within valid bytes, and is aligned because they are.
                let $cell = unsafe { $type::from_ptr($global.start.add($index * $width).cast()) };
                $body
            })*
            _ => unreachable!("no type has that width"),
        }
    }};
}

#[allow(
    clippy::useless_conversion,
    reason = "the same code serves every width"
)]
impl Place<'_> {
    /// Reads the element `index`, of `width` bytes.
    #[inline]
    pub fn read(&self, index: usize, width: usize) -> u64 {
        match self {
            Self::Own(bytes) => {
                let element = bytes[index * width..][..width].iter().rev();
                element.fold(0, |value, &byte| value << 8 | u64::from(byte))
            }
            Self::Global(global) => {
                with_cell!(global, index, width, |cell| cell.load(Acquire).into())
            }
        }
    }

    #[inline]
    pub fn write(&mut self, index: usize, width: usize, value: u64) {
        match self {
            Self::Own(bytes) => {
                bytes[index * width..][..width].copy_from_slice(&value.to_le_bytes()[..width])
            }
            Self::Global(global) => {
                with_cell!(global, index, width, |cell| cell.store(value as _, Release))
            }
        }
    }

    /// Replaces the first element atomically, and returns its earlier value.
    pub fn update(&mut self, width: usize, new: impl Fn(u64) -> u64) -> u64 {
        if let Self::Global(global) = self {
            let index = 0;
            return with_cell!(global, index, width, |cell| cell
                .update(SeqCst, SeqCst, |old| new(old.into()) as _)
                .into());
        }
        let old = self.read(0, width);
        self.write(0, width, new(old));
        old
    }
}
