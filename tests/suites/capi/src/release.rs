//! Where each release's files are: the original's, and ours.

use crate::{dist, library_path, on_library_in, sid};
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A release of LLVM whose ABI we have. It prints as its number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Release {
    /// It is installed.
    Llvm22 = 22,
    /// It is unpacked from Debian's unstable suite.
    Llvm23 = 23,
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self as u32).fmt(f)
    }
}

impl Release {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Llvm22, Self::Llvm23];

    /// How many functions it has, without their twins.
    pub fn functions(self) -> usize {
        match self {
            Self::Llvm22 => 35,
            Self::Llvm23 => 41,
        }
    }

    /// The library's file name.
    pub fn soname(self) -> String {
        format!("libLLVMOffload.so.{self}.1")
    }

    /// What ends the names by which a program links our libraries.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Llvm22 => "",
            Self::Llvm23 => "-23",
        }
    }

    /// The folder that holds our `offload/OffloadAPI.h`.
    pub fn our_include(self) -> PathBuf {
        dist(match self {
            Self::Llvm22 => "include",
            Self::Llvm23 => "include/offload-23",
        })
    }

    /// A path in LLVM's own folder.
    pub fn original(self, path: &str) -> PathBuf {
        let root = match self {
            Self::Llvm22 => Path::new("/"),
            Self::Llvm23 => sid::root(),
        };
        root.join(format!("usr/lib/llvm-{self}/{path}"))
    }

    /// The compiler's flags for LLVM's header and library.
    pub fn original_flags(self) -> [OsString; 5] {
        [
            "-I".into(),
            self.original("include/offload").into(),
            format!("-L{}", self.original("lib").display()).into(),
            "-lLLVMOffload".into(),
            // LLVM 23 needs a newer C library than the one that we link with.
            "-Wl,--allow-shlib-undefined".into(),
        ]
    }

    /// `program` with a time limit on LLVM's library, which finds further `drivers` in that folder.
    pub fn on_original(self, drivers: &Path, program: impl AsRef<Path>) -> Command {
        match self {
            Self::Llvm22 => on_library_in(drivers, program),
            Self::Llvm23 => on_newer_loader(None, drivers, program.as_ref()),
        }
    }

    /// LLVM's own tool that lists devices, on our library.
    pub fn device_info_on_ours(self) -> Command {
        match self {
            Self::Llvm22 => on_library_in(&dist("lib"), self.device_info()),
            Self::Llvm23 => on_newer_loader(Some(&dist("lib")), &dist("lib"), &self.device_info()),
        }
    }

    /// LLVM's own tool that lists devices.
    pub fn device_info(self) -> PathBuf {
        self.original("bin/llvm-offload-device-info")
    }
}

/// `program` on the C library that LLVM 23 needs, with `first` before LLVM's libraries.
fn on_newer_loader(first: Option<&Path>, drivers: &Path, program: &Path) -> Command {
    let libraries = sid::root().join("usr/lib/x86_64-linux-gnu");
    let mut path = std::env::join_paths(first.into_iter().chain([&*libraries])).unwrap();
    path.push(":");
    path.push(library_path(drivers));
    let mut command = on_library_in(drivers, libraries.join("ld-linux-x86-64.so.2"));
    command.arg("--library-path").arg(path).arg(program);
    command
}
