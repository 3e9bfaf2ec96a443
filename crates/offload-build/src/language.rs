//! The languages of sources.

use std::path::Path;

/// The language of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// C23 with `<offload.h>`. It is the language of every extension that the others do not have.
    C,
    /// C++20 with `<offload.h>`, in which every function is device code: `.cpp`, `.cc`, `.cxx`, `.c++` and `.hpp`.
    Cpp,
    /// CUDA C++, whose host code is left out: `.cu` and `.cuh`.
    Cuda,
    /// HIP, whose host code is left out: `.hip`.
    Hip,
    /// OpenCL C: `.cl`. It cannot be linked with another language.
    OpenCl,
}

impl Language {
    /// Whether clang compiles it in its CUDA mode.
    pub(crate) fn is_in_cuda_mode(self) -> bool {
        matches!(self, Self::Cpp | Self::Cuda | Self::Hip)
    }

    /// The language that the extension of `path` stands for, in any letter case.
    pub(crate) fn of(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("cpp" | "cc" | "cxx" | "c++" | "hpp") => Self::Cpp,
            Some("cu" | "cuh") => Self::Cuda,
            Some("hip") => Self::Hip,
            Some("cl") => Self::OpenCl,
            _ => Self::C,
        }
    }
}
