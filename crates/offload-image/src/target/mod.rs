//! Devices, as far as the fit of an image depends on them.

pub(crate) mod amd;
mod families;
pub(crate) mod intel;
mod list;
pub(crate) mod nvidia;
mod parse;
mod products;
mod spelling;

use crate::Version;
use crate::error::Result;
use amd::Isa;
use intel::IpVersion;
use std::fmt;

/// Whose code a device runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Vendor {
    /// Cubins and PTX.
    Nvidia,
    /// AMDGPU code objects.
    Amd,
    /// SPIR-V and zebins.
    Intel,
    /// Shared objects.
    Cpu,
    /// None of the built-in formats.
    Other,
}

impl fmt::Display for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Nvidia => "NVIDIA GPUs",
            Self::Amd => "AMD GPUs",
            Self::Intel => "Intel GPUs",
            Self::Cpu => "CPUs",
            Self::Other => "other devices",
        })
    }
}

/// The CPUs by ELF machine, under the names that triples give them.
const CPUS: &[(u16, &str)] = &[
    (62, "x86_64"),
    (183, "aarch64"),
    (21, "powerpc64le"),
    (243, "riscv64"),
    (258, "loongarch64"),
];

pub(crate) fn cpu_name(machine: u16) -> Option<&'static str> {
    CPUS.iter()
        .find(|(value, _)| *value == machine)
        .map(|(_, name)| *name)
}

pub(crate) fn is_cpu(architecture: &str) -> bool {
    CPUS.iter().any(|(_, name)| *name == architecture)
}

/// What a device is, as far as the fit of an image depends on it.
///
/// It displays as its exact name, and parses from the names that people write: `sm_90`, `SM_90`,
/// `9.0`, `gfx90a:xnack-`, `12.60.7`, `pvc`, `spirv64`, `x86_64` or `host`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    name: String,
    pub(crate) device: Device,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Device {
    Nvidia {
        sm: u32,
        driver: Option<(u32, u32)>,
    },
    Amd {
        isa: Isa,
        newest_code_object: u8,
        takes_generic: bool,
        rocm: Option<(u32, u32)>,
    },
    Intel {
        ip: Option<IpVersion>,
        takes_zebin: bool,
        fp64: Option<bool>,
        newest_spirv: Option<Version>,
    },
    Cpu,
    Other,
}

impl Target {
    /// An NVIDIA GPU of compute capability `sm / 10`.`sm % 10`, with a driver of any age.
    pub fn nvidia(sm: u32) -> Self {
        Self {
            name: format!("sm_{sm}"),
            device: Device::Nvidia { sm, driver: None },
        }
    }

    /// Sets the CUDA version of an NVIDIA GPU's driver, which decides the newest code that loads.
    pub fn with_cuda_driver(mut self, major: u32, minor: u32) -> Self {
        if let Device::Nvidia { driver, .. } = &mut self.device {
            *driver = Some((major, minor));
        }
        self
    }

    /// An AMD GPU, by a name such as `gfx942:sramecc+:xnack-`, with or without its triple.
    ///
    /// An omitted xnack means off, and an omitted sramecc means either.
    pub fn amd(id: &str) -> Result<Self> {
        let isa = Isa::parse(id)?;
        Ok(Self {
            name: isa.to_string(),
            device: Device::Amd {
                isa,
                newest_code_object: 6,
                takes_generic: true,
                rocm: None,
            },
        })
    }

    /// Sets the newest code object version that an AMD GPU's runtime loads. The default is 6.
    pub fn with_max_code_object_version(mut self, version: u8) -> Self {
        if let Device::Amd {
            newest_code_object, ..
        } = &mut self.device
        {
            *newest_code_object = version;
        }
        self
    }

    /// Sets whether an AMD GPU's runtime loads code for generic targets. By default it does.
    pub fn with_generic_targets(mut self, loads: bool) -> Self {
        if let Device::Amd { takes_generic, .. } = &mut self.device {
            *takes_generic = loads;
        }
        self
    }

    /// Sets the ROCm version of an AMD GPU's runtime, which decides the newest code that loads.
    pub fn with_rocm(mut self, major: u32, minor: u32) -> Self {
        if let Device::Amd { rocm, .. } = &mut self.device {
            *rocm = Some((major, minor));
        }
        self
    }

    /// Whether `generic` names this AMD GPU's generic target, such as `gfx11-generic`.
    #[doc(hidden)]
    pub fn is_of_family(&self, generic: &str) -> bool {
        amd::generic_family(self.processor()) == Some(generic)
    }

    /// The newest PTX that an NVIDIA GPU's driver compiles, if the driver's version was set.
    #[doc(hidden)]
    pub fn newest_ptx(&self) -> Option<Version> {
        match self.device {
            Device::Nvidia { driver, .. } => driver.map(nvidia::newest_ptx),
            _ => None,
        }
    }

    /// The version of the CUDA driver or of ROCm, if it was set.
    pub(crate) fn software(&self) -> Option<Version> {
        match self.device {
            Device::Nvidia { driver: set, .. } | Device::Amd { rocm: set, .. } => {
                set.map(Version::dotted)
            }
            _ => None,
        }
    }

    /// The same GPU with this version of the CUDA driver or of ROCm, or else with the newest.
    pub(crate) fn with_software(mut self, version: Option<Version>) -> Self {
        let version = version.map(|version| (version.major, version.minor.unwrap_or(0)));
        match &mut self.device {
            Device::Nvidia { driver, .. } => *driver = version,
            Device::Amd { rocm, .. } => *rocm = version,
            _ => {}
        }
        self.with_max_code_object_version(6)
            .with_generic_targets(true)
    }

    /// Every known device of `vendor`, from the oldest to the newest. Of CPUs, there is one for
    /// each architecture.
    pub(crate) fn known(vendor: Vendor) -> Vec<Self> {
        let intel = |ip: IpVersion| Self {
            name: ip.product().map_or_else(|| ip.to_string(), String::from),
            ..Self::intel(Some(ip.0))
        };
        match vendor {
            Vendor::Nvidia => nvidia::known().map(Self::nvidia).collect(),
            Vendor::Amd => amd::known().flat_map(Self::amd).collect(),
            Vendor::Intel => intel::known().map(intel).collect(),
            Vendor::Cpu => CPUS.iter().map(|(_, name)| Self::cpu(name)).collect(),
            Vendor::Other => Vec::new(),
        }
    }

    /// An Intel GPU. Without its IP version, a zebin ranks below SPIR-V and the driver judges it.
    pub fn intel(ip_version: Option<u32>) -> Self {
        Self::spirv(ip_version.map(IpVersion), true)
    }

    fn spirv(ip: Option<IpVersion>, takes_zebin: bool) -> Self {
        Self {
            name: ip.map_or_else(|| "spirv64".into(), |ip| ip.to_string()),
            device: Device::Intel {
                ip,
                takes_zebin,
                fp64: ip.and_then(IpVersion::has_fp64),
                newest_spirv: None,
            },
        }
    }

    /// Sets whether an Intel GPU computes with `double`. By default it does, unless its IP version
    /// is that of a product without it.
    pub fn with_fp64(mut self, has: bool) -> Self {
        if let Device::Intel { fp64, .. } = &mut self.device {
            *fp64 = Some(has);
        }
        self
    }

    /// Sets the newest SPIR-V that an Intel GPU's driver compiles. By default it takes any.
    pub fn with_max_spirv(mut self, major: u8, minor: u8) -> Self {
        if let Device::Intel { newest_spirv, .. } = &mut self.device {
            *newest_spirv = Some(Version::new(major.into(), Some(minor.into())));
        }
        self
    }

    /// The CPU that this program runs on.
    pub fn host() -> Self {
        Self::cpu(match std::env::consts::ARCH {
            "powerpc64" => "powerpc64le",
            other => other,
        })
    }

    fn cpu(architecture: &str) -> Self {
        Self {
            name: architecture.into(),
            device: Device::Cpu,
        }
    }

    /// The target of a device that an outside plugin drives. No built-in format fits it.
    pub fn other(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            device: Device::Other,
        }
    }

    /// The name without features, such as `sm_90`, `gfx942` or `x86_64`.
    pub fn processor(&self) -> &str {
        match &self.device {
            Device::Amd { isa, .. } => &isa.processor,
            _ => &self.name,
        }
    }

    /// Whose code the device runs.
    pub fn vendor(&self) -> Vendor {
        match self.device {
            Device::Nvidia { .. } => Vendor::Nvidia,
            Device::Amd { .. } => Vendor::Amd,
            Device::Intel { .. } => Vendor::Intel,
            Device::Cpu => Vendor::Cpu,
            Device::Other => Vendor::Other,
        }
    }

    /// What a verdict takes for granted because this target leaves it out, one phrase each.
    pub fn assumptions(&self) -> Vec<&'static str> {
        let possible: &[(bool, &str)] = match &self.device {
            Device::Nvidia { driver, .. } => &[(
                driver.is_none(),
                "the driver is new enough for any PTX or cubin",
            )],
            Device::Amd { isa, .. } => &[
                (
                    !amd::is_known(&isa.processor),
                    "the processor exists, though its name is not known here",
                ),
                (
                    isa.xnack.is_none() && amd::selects_xnack(&isa.processor),
                    "xnack is off",
                ),
                (
                    isa.sramecc.is_none() && amd::selects_sramecc(&isa.processor),
                    "sramecc may be either on or off",
                ),
            ],
            Device::Intel {
                fp64, newest_spirv, ..
            } => &[
                (fp64.is_none(), "the device supports double"),
                (
                    newest_spirv.is_none(),
                    "the driver is new enough for any SPIR-V",
                ),
            ],
            Device::Cpu | Device::Other => &[],
        };
        possible
            .iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, phrase)| *phrase)
            .collect()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}
