//! One image of a file.

use crate::code::{ptx, spirv::SpirvNeeds};
use crate::error::{Result, bail, nested};
use crate::facts::Facts;
use crate::source::Span;
use crate::target::{self, amd::Isa, intel::BuiltFor, nvidia::Arch};
use crate::{Format, Metadata, Signatures, Vendor};
use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// The version of an image's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Version {
    /// The number before the dot.
    pub major: u32,
    /// The number after the dot, in formats that have one.
    pub minor: Option<u32>,
}

impl Version {
    pub(crate) fn new(major: u32, minor: Option<u32>) -> Self {
        Self { major, minor }
    }

    pub(crate) const fn dotted((major, minor): (u32, u32)) -> Self {
        let minor = Some(minor);
        Self { major, minor }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self::new(major.parse().ok()?, Some(minor.parse().ok()?)))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self.minor {
            Some(minor) => format!("{}.{minor}", self.major),
            None => self.major.to_string(),
        })
    }
}

/// An image's format, with all that its fit depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Code {
    Cubin(Arch),
    Ptx(Arch, Version),
    LtoIr,
    Amdgpu {
        isa: Isa,
        version: u8,
        is_linked: bool,
    },
    Spirv(SpirvNeeds),
    Zebin(BuiltFor),
    Bitcode {
        architecture: String,
        /// The processor that its functions name, if any does.
        processor: Option<String>,
    },
    Host,
}

impl Code {
    pub(crate) fn vendor(&self) -> Vendor {
        match self {
            Self::Cubin(_) | Self::Ptx(..) | Self::LtoIr => Vendor::Nvidia,
            Self::Amdgpu { .. }
            | Self::Spirv(SpirvNeeds {
                is_for_amd: true, ..
            }) => Vendor::Amd,
            Self::Spirv(_) | Self::Zebin(_) => Vendor::Intel,
            Self::Host => Vendor::Cpu,
            Self::Bitcode { architecture, .. } => match &**architecture {
                "nvptx64" => Vendor::Nvidia,
                "amdgcn" => Vendor::Amd,
                "spirv64" | "spir64" => Vendor::Intel,
                other if target::is_cpu(other) => Vendor::Cpu,
                _ => Vendor::Other,
            },
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub code: Code,
    pub target: Arc<str>,
    pub version: Option<Version>,
}

impl Identity {
    pub(crate) fn new(code: Code, target: impl Into<Arc<str>>, version: Option<Version>) -> Self {
        Self {
            code,
            target: target.into(),
            version,
        }
    }
}

/// How an image gets to a device, as far as its place in the file tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    /// The file is device code and nothing else, which some program will load.
    Loose,
    /// It is in the section of a host file that the vendor's runtime loads when the program starts.
    Registered,
    /// It is relocatable code in a host file, which a device linker or the driver links.
    LinkerInput,
    /// Its container is in a host file's data, from where the program loads it if it wants to.
    InData,
    /// It is in a host file's data with no container around it.
    Plain,
}

/// The container around an image, as far as the vendor's driver must understand it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    Other,
    Fatbin { is_zstd: bool },
    CompressedBundle { version: u16 },
}

/// Code for one target. Its bytes stay in the file, compressed or not, until they are asked for.
#[derive(Clone, Debug)]
pub struct Image<'a> {
    pub(crate) identity: Identity,
    pub(crate) span: Span<'a>,
    /// The containers around it, and its offset in the innermost unpacked bytes.
    pub(crate) place: (Arc<str>, usize),
    pub(crate) group: usize,
    pub(crate) is_obfuscated: bool,
    /// Its group may hold several modules, and not only alternatives for one.
    pub(crate) may_be_split: bool,
    /// Input to a linker, such as a device library, which the file can run without.
    pub(crate) is_optional: bool,
    /// An OpenMP compiler made it, and has flags of its own for naming targets.
    pub(crate) is_openmp: bool,
    pub(crate) build_options: Option<Arc<str>>,
    pub(crate) symbols: Option<Arc<[String]>>,
    pub(crate) signatures: Option<Signatures>,
    pub(crate) usage: Usage,
    pub(crate) packing: Packing,
    pub(crate) facts: OnceLock<Box<Facts>>,
}

impl Image<'_> {
    /// The kind of code.
    pub fn format(&self) -> Format {
        match self.identity.code {
            Code::Cubin(_) => Format::Cubin,
            Code::Ptx(..) => Format::Ptx,
            Code::LtoIr => Format::LtoIr,
            Code::Amdgpu { .. } => Format::Amdgpu,
            Code::Spirv(_) => Format::Spirv,
            Code::Zebin(_) => Format::Zebin,
            Code::Bitcode { .. } => Format::Bitcode,
            Code::Host => Format::Host,
        }
    }

    /// What it was compiled for, such as `sm_90a`, `gfx90a:xnack-`, `12.60.7` or `x86_64`.
    ///
    /// SPIR-V has none. Bitcode has the processor that its container names, or else its triple's
    /// architecture.
    pub fn target(&self) -> &str {
        &self.identity.target
    }

    /// Whose devices it is for.
    pub fn vendor(&self) -> Vendor {
        self.identity.code.vendor()
    }

    /// Which devices can run it, in a phrase such as `sm_100 and later 10.x`.
    pub fn serves(&self) -> String {
        crate::verdict::serves(self)
    }

    /// The version of the PTX ISA, the code object, SPIR-V, the zebin's metadata or a cubin's ELF ABI.
    ///
    /// A cubin in a fat binary has the version that its entry states.
    pub fn version(&self) -> Option<Version> {
        self.identity.version
    }

    /// Its size in bytes when unpacked. For PTX in a fat binary, this includes the padding.
    pub fn size(&self) -> u64 {
        self.span.range.len() as u64
    }

    /// Where it lies, such as `.nv_fatbin > fat binary at 0x3e8 > offset 0x3f8`.
    ///
    /// An offset counts from the start of the file, or of the innermost part that was unpacked.
    pub fn origin(&self) -> String {
        nested(&self.place.0, &format!("offset {:#x}", self.place.1))
    }

    /// The number of its group of alternatives: one fat binary, bundle or run of OffloadBinaries.
    pub fn group(&self) -> usize {
        self.group
    }

    /// Whether it lies in a program, library or object, and not in a file of device code alone.
    pub(crate) fn is_in_host_file(&self) -> bool {
        self.usage != Usage::Loose
    }

    pub(crate) fn is_in_container(&self) -> bool {
        !self.place.0.is_empty()
    }

    /// Whether [`bytes`](Self::bytes) can work. NVIDIA obfuscates some images.
    pub fn is_readable(&self) -> bool {
        !self.is_obfuscated
    }

    /// The options that its container wants passed to the driver's compiler.
    pub fn build_options(&self) -> &str {
        self.build_options.as_deref().unwrap_or_default()
    }

    /// The kernels that its container lists for it.
    pub fn symbols(&self) -> Option<&[String]> {
        self.symbols.as_deref()
    }

    /// The types of its kernels' parameters, if `offload-build` has recorded them.
    pub fn signatures(&self) -> Option<&Signatures> {
        self.signatures.as_ref()
    }

    /// The bare image, unpacked. PTX comes without a closing NUL.
    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        let unpack = || {
            if self.is_obfuscated {
                bail!(
                    "the {} image is obfuscated, and only NVIDIA's tools can read it",
                    self.format()
                );
            }
            self.span.bytes()
        };
        let bytes = unpack().map_err(|error| error.within(self.origin()))?;
        Ok(match bytes {
            Cow::Borrowed(text) if self.format() == Format::Ptx => {
                Cow::Borrowed(&text[ptx::bare_range(text)])
            }
            Cow::Owned(mut text) if self.format() == Format::Ptx => {
                let bare = ptx::bare_range(&text);
                text.truncate(bare.end);
                text.drain(..bare.start);
                Cow::Owned(text)
            }
            bytes => bytes,
        })
    }

    /// Like [`bytes`](Self::bytes), with PTX as the driver needs it: in ASCII, and with line feeds.
    pub fn loadable_bytes(&self) -> Result<Cow<'_, [u8]>> {
        let bytes = self.bytes()?;
        Ok(match self.format() {
            Format::Ptx => ptx::cleaned(bytes),
            _ => bytes,
        })
    }

    /// Unpacks the image and reads its kernels and variables.
    pub fn metadata(&self) -> Result<Metadata> {
        Metadata::read(self.format(), &self.bytes()?).map_err(|error| error.within(self.origin()))
    }
}
