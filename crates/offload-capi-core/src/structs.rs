//! The header's structs, and how a trace shows them.

use crate::arguments::{Argument, Array, In, Optional};
use crate::enums::{LaunchPropertyType, PlatformBackend};
use std::fmt::{self, Display};

/// `ol_dimensions_t`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Dimensions(pub [u32; 3]);

impl Display for Dimensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(
            f,
            "(struct ol_dimensions_t){{.x = {x}, .y = {y}, .z = {z}}}"
        )
    }
}

/// `ol_kernel_launch_size_args_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LaunchSizes {
    /// A launch ignores it, as in the original.
    pub dimensions: usize,
    pub groups: Dimensions,
    pub group_size: Dimensions,
    pub shared_bytes: usize,
}

impl Display for LaunchSizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "(struct ol_kernel_launch_size_args_t){{.Dimensions = {}, .NumGroups = {}, \
             .GroupSize = {}, .DynSharedMemory = {}}}",
            self.dimensions, self.groups, self.group_size, self.shared_bytes
        )
    }
}

/// `ol_kernel_launch_prop_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LaunchProperty {
    pub kind: LaunchPropertyType,
    /// The only property so far is a C `bool`.
    pub data: Optional<In<u8>>,
}

impl Display for LaunchProperty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "(struct ol_kernel_launch_prop_t){{.type = {} , .data = {}}}",
            self.kind,
            self.data.address()
        )
    }
}

/// `ol_init_args_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct InitArguments {
    pub size: usize,
    pub platform_count: u32,
    pub platforms: Optional<Array<PlatformBackend>>,
}

impl Display for InitArguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "(struct ol_init_args_t){{.Size = {}, .NumPlatforms = {}, .Platforms = {}}}",
            self.size,
            self.platform_count,
            self.platforms.trace(None)
        )
    }
}

/// A `float`, which a trace shows as C's `%e` does.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Float(pub f32);

impl Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{:.6e}", self.0);
        let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        write!(f, "{digits}e{:+03}", exponent.parse().unwrap_or(0))
    }
}
