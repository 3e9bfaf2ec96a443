//! The processors that the interpreter can be, and the facts in which they differ.

use std::ffi::CStr;

/// A processor, by the name that compilers use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chip {
    /// CDNA 3, as in the Instinct MI300.
    Gfx942,
    /// RDNA 3, as in the Radeon RX 7900.
    Gfx1100,
}

/// Where an atomic operation on some memory is carried out, from the nearest place to the farthest.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Distance {
    /// In the GPU's cache. This is so for all coarse-grained memory, wherever it lies.
    Cache,
    /// In the GPU's memory controller, for its own fine-grained memory.
    Fabric,
    /// Across the PCIe bus, for the host's fine-grained memory.
    Host,
    /// Nowhere, for the same memory on a board without PCIe atomics.
    OutOfReach,
}

impl Chip {
    /// Every processor.
    pub const ALL: [Self; 2] = [Self::Gfx942, Self::Gfx1100];

    /// The name that compilers use.
    pub fn name(self) -> &'static str {
        self.c_name().to_str().expect("the names are ASCII")
    }

    pub(crate) fn c_name(self) -> &'static CStr {
        match self {
            Self::Gfx942 => c"gfx942",
            Self::Gfx1100 => c"gfx1100",
        }
    }

    /// The numbers of lanes that a wave can have.
    pub(crate) fn wave_sizes(self) -> &'static [usize] {
        match self {
            Self::Gfx942 => &[64],
            Self::Gfx1100 => &[32, 64],
        }
    }

    /// A wave's scratch memory comes in units of this many bytes.
    pub(crate) fn scratch_unit(self) -> u32 {
        match self {
            Self::Gfx942 => 1024,
            Self::Gfx1100 => 256,
        }
    }

    /// `ds_permute_b32` and `ds_bpermute_b32` move values within runs of this many lanes.
    pub(crate) fn permuted_lanes(self) -> usize {
        match self {
            Self::Gfx942 => 64,
            Self::Gfx1100 => 32,
        }
    }

    /// Whether an atomic operation that can go as far as `reach` changes nothing and returns zero on
    /// memory at `distance`. This follows ROCm's page "AMD GPU atomics operation support".
    pub(crate) fn drops(self, reach: Distance, distance: Distance) -> bool {
        self == Self::Gfx1100 && reach < distance
    }
}
