//! LLVM bitcode, which clang compiles for any device.

use super::programs::Installed;
use super::{Compiler, Output};
use offload_build::Clang;
use offload_image::{Format, Target};
use plugin_core::{Error, ErrorKind, Result};

pub(super) struct Bitcode;

impl Compiler for Bitcode {
    fn accepts(&self, format: Format, _: &Target) -> bool {
        format == Format::Bitcode
    }

    fn version(&self, target: &Target) -> String {
        let mut version = format!("{} {:?} ", offload_build::VERSION, target.newest_ptx());
        for name in Clang::candidates() {
            let Some(found) = Installed::program(&name) else {
                continue;
            };
            version += &found.version();
            // Only a clang with no number in its name may be too old, and leave the choice to a later one.
            if name.as_os_str() != "clang" {
                break;
            }
        }
        version
    }

    fn compile(&self, image: &[u8], target: &Target) -> Result<Output> {
        let compiled = Clang::find().and_then(|clang| clang.compile_bitcode(image, target));
        compiled.map(Output::of_code).map_err(|cause| {
            let kind = match cause.kind() {
                offload_build::ErrorKind::Refused => ErrorKind::BuildFailed,
                offload_build::ErrorKind::Io => ErrorKind::Io,
                _ => ErrorKind::Unsupported,
            };
            Error::new(kind, cause.to_string())
        })
    }
}
