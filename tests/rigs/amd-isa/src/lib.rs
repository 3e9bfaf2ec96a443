//! An interpreter for the machine code of AMD's gfx942 and gfx1100.
//!
//! LLVM's disassembler decodes, and the tables in `isa` give each instruction its meaning. Like the
//! hardware, it reads the dispatch packet and the kernel descriptor, and nothing of metadata,
//! implicit arguments or code object versions.
//!
//! The tables use gfx942's names. `rdna` rewrites gfx1100's instructions in those names, and `chip`
//! has the other differences between the two.

mod chip;
mod code;
mod context;
mod dispatch;
mod instruction;
mod isa;
mod operand;
mod pattern;
mod rdna;
mod wave;

pub use chip::{Chip, Distance};
pub use dispatch::{Dispatch, Launch, Processor, Progress};

use std::fmt;

/// Where a work-group's LDS appears among flat addresses.
pub const LDS_APERTURE: u64 = 1 << 48;
/// Where a work-item's scratch memory appears among flat addresses.
pub const SCRATCH_APERTURE: u64 = 2 << 48;

/// A range of GPU addresses, and the bytes behind it.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// The first GPU address.
    pub start: u64,
    /// The length in bytes.
    pub size: u64,
    /// The first byte.
    pub bytes: *mut u8,
    /// Whether the GPU may write here.
    pub writable: bool,
    /// How far an atomic operation has to go to change this memory.
    pub distance: Distance,
}

/// What lies around the processor.
///
/// # Safety
/// A region's bytes stay valid for as long as the value that returned it is borrowed.
pub unsafe trait Platform {
    /// The mapped region that holds `address`.
    fn region(&self, address: u64) -> Option<Region>;
    /// Interrupts the host.
    fn interrupt(&self, payload: u32);
    /// The GPU's clock.
    fn clock(&self) -> u64;

    /// The bytes at `address`, and how many follow in the same region.
    fn locate(&self, address: u64, write: bool) -> Result<(*mut u8, u64), Fault> {
        let region = self.region(address).ok_or(Fault::Unmapped(address))?;
        if write && !region.writable {
            return Err(Fault::ReadOnly(address));
        }
        let offset = address - region.start;
        Ok((
            region.bytes.wrapping_add(offset as usize),
            region.size - offset,
        ))
    }

    /// The `N` bytes at `address`.
    fn read<const N: usize>(&self, address: u64) -> Result<[u8; N], Fault>
    where
        Self: Sized,
    {
        match self.locate(address, false)? {
            // SAFETY: the region has `N` more bytes, valid by the trait's contract.
            (bytes, left) if left >= N as u64 => Ok(unsafe { bytes.cast::<[u8; N]>().read() }),
            (_, left) => Err(Fault::Unmapped(address + left)),
        }
    }
}

/// Why a dispatch cannot go on.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// An access to an address with no memory.
    Unmapped(u64),
    /// A write to read-only memory.
    ReadOnly(u64),
    /// An access past the LDS or the scratch memory that the dispatch asked for.
    OutOfBounds {
        /// `LDS` or `scratch`.
        segment: &'static str,
        /// Where the access began.
        offset: u32,
        /// The segment's size.
        size: u32,
    },
    /// An atomic at an address that is no multiple of its size.
    Misaligned(u64),
    /// The kernel trapped.
    Trap,
    /// Bytes that are no instruction, at this address.
    Illegal(u64),
    /// Something valid that the interpreter lacks, such as the instruction with this text.
    Unsupported(Box<str>),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unmapped(address) => write!(f, "access to unmapped address {address:#x}"),
            Self::ReadOnly(address) => write!(f, "write to read-only address {address:#x}"),
            Self::OutOfBounds {
                segment,
                offset,
                size,
            } => {
                write!(f, "access at offset {offset} of {size} bytes of {segment}")
            }
            Self::Misaligned(address) => write!(f, "misaligned atomic at {address:#x}"),
            Self::Trap => write!(f, "trap"),
            Self::Illegal(address) => write!(f, "illegal instruction at {address:#x}"),
            Self::Unsupported(text) => write!(f, "not implemented: {text}"),
        }
    }
}
