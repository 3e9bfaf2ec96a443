//! What a build tells about itself.

use std::fmt;
use std::path::PathBuf;

/// The result of [`Build::compile_with_report`](crate::Build::compile_with_report).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The fat binary.
    pub binary: Vec<u8>,
    /// Clang's warnings. A log that several targets share is here once.
    pub warnings: Vec<String>,
    /// For each CPU target, the kernels in C, C++, CUDA or HIP whose items work together.
    pub group_kernels: Vec<GroupKernel>,
    /// The sources and headers that clang read, apart from our own headers and the system's.
    #[doc(hidden)]
    pub inputs: Vec<PathBuf>,
}

/// How a kernel that may have barriers runs on a CPU. It prints as a sentence.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GroupKernel {
    /// Its name, as the source has it.
    pub name: String,
    /// The architecture, such as `x86_64`.
    pub target: String,
    /// Why it runs on fibers. There is no reason if it was split at its barriers.
    pub reason_for_fibers: Option<String>,
}

impl fmt::Display for GroupKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: `{}` ", self.target, self.name)?;
        match &self.reason_for_fibers {
            Some(reason) => write!(f, "runs on fibers, because {reason}"),
            None => write!(f, "is split at its barriers"),
        }
    }
}
