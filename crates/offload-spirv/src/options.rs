//! What a module is translated to.

use offload_image::{Target, Vendor};

/// The language that is written, and the device that it is for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// PTX for an NVIDIA GPU.
    Ptx {
        /// The GPU's compute capability, such as 90.
        sm: u32,
    },
    /// LLVM IR for an AMD GPU, as text that LLVM 17 and later read.
    Llvm {
        /// The GPU's processor without features, such as `gfx942`.
        processor: String,
    },
    /// C for the CPU device, which gcc and clang compile.
    C,
}

impl Output {
    /// The output for a device, or `None` if its driver takes SPIR-V or none of these languages.
    pub fn of(target: &Target) -> Option<Self> {
        let processor = target.processor();
        match target.vendor() {
            Vendor::Nvidia => Some(Self::Ptx {
                sm: processor.strip_prefix("sm_")?.parse().ok()?,
            }),
            Vendor::Amd => Some(Self::Llvm {
                processor: processor.into(),
            }),
            Vendor::Cpu => Some(Self::C),
            _ => None,
        }
    }

    /// The lanes that the hardware runs in step.
    pub(crate) fn lanes(&self) -> u32 {
        match self {
            // These are the processors from gfx600 to gfx950. Later ones have longer names.
            Self::Llvm { processor } if !processor.starts_with("gfx1") => 64,
            _ => 32,
        }
    }
}

/// How to translate a module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// What is written.
    pub output: Output,
    /// The output is for an image that is built ahead of time. Its symbols then have the module's own names,
    /// which must be identifiers of C, and C runs on every processor of an architecture.
    pub is_ahead_of_time: bool,
    /// The C is linked into a CPU image in place of kernels that would run on fibers. That image has the exported
    /// variables, the descriptors, and code for groups of one item. A kernel that needs its fibers is refused.
    pub replaces_fibers: bool,
    /// The kernels to translate, if not all.
    pub kernels: Option<Vec<String>>,
}

impl Options {
    /// The options for loading a whole module.
    pub fn new(output: Output) -> Self {
        Self {
            output,
            is_ahead_of_time: false,
            replaces_fibers: false,
            kernels: None,
        }
    }
}
