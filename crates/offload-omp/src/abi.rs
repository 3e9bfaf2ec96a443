//! The arrays and structs with which compilers describe a construct.

use crate::source::Name;
use std::ffi::c_void;
use std::ops::{BitAnd, BitOr, Not};

/// What a function with a status returns.
pub const SUCCESS: i32 = 0;
pub const FAILURE: i32 = -1;

/// The bits that say what to do with one entry of a construct.
///
/// The top 16 name the entry's parent struct. Mapping does not need them, since a member lies within
/// its parent's mapping and a construct changes a mapping's count only once.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct MapType(u64);

impl MapType {
    pub const TO: Self = Self(0x1);
    pub const FROM: Self = Self(0x2);
    pub const ALWAYS: Self = Self(0x4);
    pub const DELETE: Self = Self(0x8);
    /// The base is the address of a pointer, which is attached to the mapped memory.
    pub const POINTER_AND_OBJECT: Self = Self(0x10);
    pub const PARAMETER: Self = Self(0x20);
    /// The device's address is to replace the base in the caller's array.
    pub const RETURN_ADDRESS: Self = Self(0x40);
    pub const PRIVATE: Self = Self(0x80);
    /// The base is a value, and no address.
    pub const LITERAL: Self = Self(0x100);
    pub const IMPLICIT: Self = Self(0x200);
    pub const CLOSE: Self = Self(0x400);
    pub const PRESENT: Self = Self(0x1000);
    /// It uses the second count, which `ompx_hold` keeps apart from the first.
    pub const HOLD: Self = Self(0x2000);
    /// The base is the address of a pointer or descriptor, and the beginning lies in its pointee.
    pub const ATTACH: Self = Self(0x4000);
    pub const NULL_IF_UNMAPPED: Self = Self(0x8000);
    /// The beginning points to a description of a strided section.
    pub const NON_CONTIGUOUS: Self = Self(1 << 44);

    /// The index of the entry for the struct of which it is a member.
    pub fn parent(self) -> Option<u32> {
        ((self.0 >> 48) as u32).checked_sub(1)
    }

    /// Whether it has any of `bits`.
    #[inline]
    pub fn has(self, bits: Self) -> bool {
        self.0 & bits.0 != 0
    }
}

impl BitOr for MapType {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for MapType {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for MapType {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// The code of a `declare mapper`. It takes a handle and an entry, and pushes that entry's parts.
pub type Mapper = unsafe extern "C" fn(*mut c_void, usize, usize, i64, MapType, Name);

/// A construct's entries, as one array for each field. `names` and `mappers` may be null.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EntryArrays {
    pub bases: *mut usize,
    pub begins: *const usize,
    pub sizes: *const i64,
    pub types: *const MapType,
    pub names: *const Name,
    pub mappers: *const Option<Mapper>,
}

/// What `__tgt_target_kernel` takes. Version 1 ends behind `trip_count`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KernelArguments {
    pub version: u32,
    pub count: u32,
    pub arrays: EntryArrays,
    pub trip_count: u64,
    pub flags: u64,
    /// In each of the two, 0 leaves the number to the runtime.
    pub teams: [u32; 3],
    pub threads: [u32; 3],
    pub shared_bytes: u32,
}

impl KernelArguments {
    pub const NOWAIT: u64 = 1;
    /// The grid is to be used as it is.
    pub const EXACT_GRID: u64 = 1 << 6;
}

const _: () = assert!(size_of::<KernelArguments>() == 104);
