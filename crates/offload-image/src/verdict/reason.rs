//! Why an image was not chosen.

use super::Requirement;
use crate::target::{amd::sign, nvidia};
use crate::{Vendor, Version};
use std::fmt;

/// Why an image was not chosen for a target.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// It fits, but another image of its group fits better.
    Outranked,
    /// It is for this other kind of device.
    Vendor(Vendor),
    /// It is for another architecture, and serves the devices named.
    Architecture(String),
    /// Its `a` or `f` suffix ties it to the devices named.
    Suffix(String),
    /// It needs xnack on (`true`) or off, and the device has the opposite.
    Xnack(bool),
    /// It needs sramecc on (`true`) or off, and the device has the opposite.
    Sramecc(bool),
    /// The runtime does not load its code object version.
    #[non_exhaustive]
    CodeObjectVersion {
        /// The image's version.
        found: u8,
        /// The newest that the runtime loads.
        newest: u8,
    },
    /// It is for a generic target, and the runtime loads none.
    GenericTarget,
    /// Its PTX is newer than the driver.
    #[non_exhaustive]
    PtxVersion {
        /// The image's version.
        found: Version,
        /// The newest that the driver compiles.
        newest: Version,
    },
    /// Its SPIR-V is newer than the driver.
    #[non_exhaustive]
    SpirvVersion {
        /// The image's version.
        found: Version,
        /// The newest that the driver compiles.
        newest: Version,
    },
    /// It is a Vulkan or OpenGL shader.
    Shader,
    /// It uses 32-bit addresses.
    AddressSize,
    /// It needs `double`, which the device lacks.
    Fp64,
    /// It must be linked before it can be loaded.
    NotLinked,
    /// It uses this function or variable, which it does not define.
    Undefined(String),
    /// The driver refuses it on any device, for the cause given.
    Invalid(String),
    /// The CUDA driver or ROCm is too old for it.
    Needs(Requirement),
    /// The driver tries only the image of a fat binary that fits best, and refuses that one.
    NotTried,
    /// Our compiler of SPIR-V refuses it, for the cause given.
    NotTranslated(String),
}

impl Reason {
    /// Whether the image is meant for other devices, so that no driver or setting could help.
    pub(crate) fn is_for_others(&self) -> bool {
        matches!(
            self,
            Self::Vendor(_) | Self::Architecture(_) | Self::Suffix(_)
        )
    }

    /// Whether the image is for the device, and has a fault that no device would accept.
    pub(crate) fn is_fault(&self) -> bool {
        matches!(
            self,
            Self::Invalid(_) | Self::Undefined(_) | Self::AddressSize
        )
    }

    /// Whether a newer driver or ROCm would take the image.
    pub(crate) fn is_too_new(&self) -> bool {
        matches!(
            self,
            Self::Needs(_)
                | Self::PtxVersion { .. }
                | Self::SpirvVersion { .. }
                | Self::GenericTarget
                | Self::CodeObjectVersion { found: 4.., .. }
        )
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut feature = |name: &str, needs: bool| {
            write!(
                f,
                "needs {name}{}, but the device has {name}{}",
                sign(needs),
                sign(!needs)
            )
        };
        match self {
            Self::Xnack(needs) => feature("xnack", *needs),
            Self::Sramecc(needs) => feature("sramecc", *needs),
            Self::Outranked => f.write_str("fits, but another image fits better"),
            Self::Vendor(vendor) => write!(f, "is for {vendor}"),
            Self::Architecture(serves) => write!(f, "wrong architecture: it runs on {serves}"),
            Self::Suffix(serves) => write!(f, "its suffix limits it to {serves}"),
            Self::CodeObjectVersion {
                found: found @ ..4, ..
            } => {
                write!(
                    f,
                    "code object version {found} is too old; the oldest that loads is 4"
                )
            }
            Self::CodeObjectVersion { found, newest } => {
                write!(
                    f,
                    "code object version {found}, but this runtime takes up to {newest}"
                )
            }
            Self::GenericTarget => {
                f.write_str("is for a generic target, which this runtime does not load")
            }
            Self::PtxVersion { found, newest } => write!(
                f,
                "PTX {found} is newer than the driver, which takes up to PTX {newest}; it needs a driver for CUDA {} or later",
                nvidia::oldest_driver(*found)
            ),
            Self::SpirvVersion { found, newest } => {
                write!(
                    f,
                    "SPIR-V {found} is newer than the driver, which takes up to SPIR-V {newest}"
                )
            }
            Self::Shader => {
                f.write_str("is a Vulkan or OpenGL shader, not a compute kernel of the OpenCL kind")
            }
            Self::AddressSize => {
                f.write_str("uses 32-bit addresses, but the device uses 64-bit ones")
            }
            Self::Fp64 => f.write_str("needs double (fp64), which the device lacks"),
            Self::NotLinked => f.write_str("must be linked before it can be loaded"),
            Self::Undefined(name) => write!(
                f,
                "uses `{name}`, which it does not define, so it needs device linking first"
            ),
            Self::Invalid(cause) => write!(f, "the driver refuses it: {cause}"),
            Self::NotTranslated(cause) => write!(f, "offload's compiler refuses it: {cause}"),
            Self::Needs(requirement) => write!(f, "needs {requirement}"),
            Self::NotTried => {
                f.write_str("would fit, but the driver tries only the image that fits best")
            }
        }
    }
}
