//! SPIR-V, which our own compiler translates to a language that the device's tools take.

mod cc;
mod comgr;
mod comgr_api;
mod specialize;

pub use specialize::specialize;

use super::bitcode::Bitcode;
use super::{Compiler, Output};
use comgr::Comgr;
use offload_image::{Format, Target, Vendor};
use offload_spirv::{Options, Symbol};
use plugin_core::{Error, ErrorKind, Result, error};

pub(super) struct Spirv;

impl Compiler for Spirv {
    fn accepts(&self, format: Format, target: &Target) -> bool {
        format == Format::Spirv && offload_spirv::Output::of(target).is_some()
    }

    fn version(&self, target: &Target) -> String {
        let second = match target.vendor() {
            Vendor::Cpu => cc::version(),
            Vendor::Amd => Comgr::find().map_or_else(|| Bitcode.version(target), Comgr::version),
            _ => String::new(),
        };
        format!("{} {second}", offload_spirv::VERSION)
    }

    fn compile(&self, image: &[u8], target: &Target) -> Result<Output> {
        let output = offload_spirv::Output::of(target)
            .ok_or_else(|| error!(Unsupported, "SPIR-V cannot be translated for {target}"))?;
        let translation =
            offload_spirv::translate(image, &Options::new(output)).map_err(refused)?;
        let names = |symbols: Vec<Symbol>| symbols.into_iter().map(|it| (it.name, it.symbol));
        Ok(Output {
            code: match target.vendor() {
                Vendor::Cpu => cc::compile(&translation.text)?,
                Vendor::Amd => compile_for_amd(&translation.text, target)?,
                _ => translation.text.into_bytes(),
            },
            kernels: names(translation.kernels).collect(),
            variables: names(translation.variables).collect(),
        })
    }
}

fn refused(cause: offload_spirv::Error) -> Error {
    let kind = match cause.kind() {
        offload_spirv::ErrorKind::Invalid => ErrorKind::InvalidImage,
        _ => ErrorKind::DoesNotFit,
    };
    Error::new(kind, cause.to_string())
}

/// Clang also stands in for a comgr that is installed and cannot be opened.
fn compile_for_amd(text: &str, target: &Target) -> Result<Vec<u8>> {
    let found = Comgr::find().ok_or_else(|| "it was not found".to_owned());
    let cause = match found.and_then(Comgr::open) {
        Ok(comgr) => return comgr.compile(text, target),
        Err(cause) => cause,
    };
    match Bitcode.compile(text.as_bytes(), target) {
        Ok(output) => Ok(output.code),
        Err(error) if error.kind() == ErrorKind::Unsupported => Err(error!(
            Unsupported,
            "that takes ROCm's comgr, but {cause}; install it (the package comgr from AMD, or \
             libamd-comgr2 on Debian), or set OFFLOAD_COMGR to its library. Clang would also do, but {error}"
        )),
        Err(error) => Err(error),
    }
}
