use std::fmt;

/// The kind of code that one image holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Format {
    /// NVIDIA machine code.
    Cubin,
    /// NVIDIA's virtual assembly, which the driver compiles.
    Ptx,
    /// An AMDGPU code object.
    Amdgpu,
    /// A SPIR-V module.
    Spirv,
    /// Intel GPU machine code.
    Zebin,
    /// LLVM bitcode.
    Bitcode,
    /// NVIDIA's link-time IR.
    LtoIr,
    /// A shared object for a CPU.
    Host,
}

impl Format {
    /// The lower-case name that listings and JSON use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cubin => "cubin",
            Self::Ptx => "ptx",
            Self::Amdgpu => "amdgpu",
            Self::Spirv => "spirv",
            Self::Zebin => "zebin",
            Self::Bitcode => "bitcode",
            Self::LtoIr => "ltoir",
            Self::Host => "host",
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
