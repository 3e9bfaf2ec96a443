//! LLVM bitcode, which is compiled for the device when it is loaded.

use crate::device::Device;
use crate::program::{Code, Selected, invalid};
use offload_build::Clang;
use offload_image::{Format, Metadata};
use plugin_core::{Error, ErrorKind, Result, error};

/// Replaces the code of a bitcode image by what `device` loads.
pub(super) fn compile_if_bitcode(device: &Device, source: &mut Selected) -> Result<()> {
    if source.format != Some(Format::Bitcode) {
        return Ok(());
    }
    let target = &device.info().target;
    let _span = tracing::debug_span!("compile", %target).entered();
    let compiled = Clang::find().and_then(|it| it.compile_bitcode(source.code.bytes(), target));
    let compiled = compiled.map_err(|cause| {
        let kind = match cause.kind() {
            offload_build::ErrorKind::Refused => ErrorKind::BuildFailed,
            offload_build::ErrorKind::Io => ErrorKind::Io,
            _ => ErrorKind::Unsupported,
        };
        let label = device.label();
        let text = format!("the code for {label} is LLVM bitcode, which needs compiling: {cause}");
        Error::new(kind, text)
    })?;
    let format = offload_image::sniff(&compiled)
        .filter(|format| *format != Format::Bitcode)
        .ok_or_else(|| {
            error!(
                BuildFailed,
                "clang made no image for {target} of the bitcode"
            )
        })?;
    source.code = Code::new(&compiled);
    source.metadata = Metadata::read(format, source.code.bytes()).map_err(invalid)?;
    source.format = Some(format);
    Ok(())
}
