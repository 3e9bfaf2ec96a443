//! The processors that the interpreter can be, and the facts in which they differ.

use crate::Region;
use std::ffi::CStr;

/// A processor, by the name that compilers use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chip {
    /// CDNA 3, as in the Instinct MI300.
    Gfx942,
    /// RDNA 3, as in the Radeon RX 7900.
    Gfx1100,
}

/// The farthest place from the processor at which an atomic operation can be carried out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    /// The GPU's own cache, which holds only coarse-grained memory.
    Cache,
    /// The GPU's memory controller.
    Fabric,
    /// The other side of the PCIe bus.
    Host,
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

    /// Whether an atomic operation on `region` changes nothing and returns zero, as ROCm's page
    /// "AMD GPU atomics operation support" says of a machine with PCIe atomics.
    pub(crate) fn drops(self, reach: Reach, region: &Region) -> bool {
        let falls_short = match reach {
            Reach::Cache => true,
            Reach::Fabric => region.is_remote,
            Reach::Host => false,
        };
        self == Self::Gfx1100 && region.is_fine_grained && falls_short
    }
}
