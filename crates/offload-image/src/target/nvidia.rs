//! NVIDIA's architectures, and which drivers take which PTX.

use crate::Version;
use std::fmt;

/// From the widest reach to the narrowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Suffix {
    None,
    /// `f`: this and later members of one family.
    Family,
    /// `a`: this compute capability alone.
    Specific,
}

impl Suffix {
    pub(crate) fn new(is_specific: bool, is_family: bool) -> Self {
        match (is_specific, is_family) {
            (true, _) => Self::Specific,
            (_, true) => Self::Family,
            _ => Self::None,
        }
    }
}

/// What code was compiled for, such as `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Arch {
    pub sm: u32,
    pub suffix: Suffix,
}

impl Arch {
    /// Reads `sm_90a`, `sm90`, `compute_90`, `90` or `9.0`.
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let name = ["sm", "compute"]
            .iter()
            .find_map(|prefix| name.strip_prefix(prefix))
            .unwrap_or(name);
        let name = name.strip_prefix(['_', '-']).unwrap_or(name);
        let suffix = Suffix::new(name.ends_with('a'), name.ends_with('f'));
        let number = name.strip_suffix(['a', 'f']).unwrap_or(name);
        let sm: u32 = match number.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}").parse().ok()?,
            _ => number.parse().ok()?,
        };
        (10..1000).contains(&sm).then_some(Self { sm, suffix })
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = ["", "f", "a"][self.suffix as usize];
        write!(f, "sm_{}{suffix}", self.sm)
    }
}

/// The family that `f` code serves. sm_101 was renamed sm_110, and is no relative of sm_100.
pub(crate) fn family(sm: u32) -> u32 {
    if sm == 101 { 11 } else { sm / 10 }
}

/// The newest PTX that a driver of this CUDA version compiles.
pub(crate) fn newest_ptx((major, minor): (u32, u32)) -> Version {
    let (major, minor) = match (major, minor) {
        (..=8, _) => (5, 0),
        (9, _) => (6, minor),
        (10, _) => (6, minor.saturating_add(3)),
        (12, 6..) => (8, minor - 1),
        _ => (major - 4, minor),
    };
    Version::new(major, Some(minor))
}

/// The oldest CUDA version whose driver compiles this PTX.
pub(crate) fn oldest_driver(ptx: Version) -> Version {
    let (major, minor) = match (ptx.major, ptx.minor.unwrap_or(0)) {
        (..=5, _) => (8, 0),
        (6, minor @ ..=2) => (9, minor),
        (6, minor) => (10, minor - 3),
        (8, minor @ 6..) => (12, minor.saturating_add(1)),
        (major, minor) => (major.saturating_add(4), minor),
    };
    Version::new(major, Some(minor))
}
