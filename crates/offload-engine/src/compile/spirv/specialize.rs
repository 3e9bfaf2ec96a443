//! Giving the specialisation constants of a file their values.

use offload_image::{Format, Image, Metadata, Packer};
use plugin_core::{Result, error};

/// A file with only the SPIR-V of `file`, whose specialisation constants have these values on every device.
///
/// `file` is a module, or a fat binary that holds one. Each of `values` is a constant's `SpecId` and its
/// bits, such as `(1, 64)`, `(2, -1_i64 as u64)` or `(3, 0.5_f32.to_bits().into())`. A boolean is 0 or 1.
/// Other constants keep their defaults.
///
/// # Errors
/// `InvalidArgument` if the file has no module or several, or if a constant is unknown or too narrow for its value.
pub fn specialize(file: &[u8], values: &[(u32, u64)]) -> Result<Vec<u8>> {
    let invalid = |cause: offload_image::Error| error!(InvalidImage, "{cause}");
    let contents = offload_image::read(file).map_err(invalid)?;
    let is_spirv = |image: &&Image| image.format() == Format::Spirv;
    let modules: Vec<&Image> = contents.images().iter().filter(is_spirv).collect();
    let [image] = modules[..] else {
        return Err(error!(
            InvalidArgument,
            "specialisation constants need a file with one SPIR-V module, and this has {}",
            modules.len()
        ));
    };
    let module = image.bytes().map_err(invalid)?;
    Metadata::read(Format::Spirv, &module).map_err(invalid)?;
    let module = offload_spirv::specialize(&module, values)
        .map_err(|cause| error!(InvalidArgument, "{cause}"))?;
    if image.signatures().is_none() {
        return Ok(module);
    }
    let mut packer = Packer::new();
    (packer.add_with_signatures(&module, image.signatures())).map_err(invalid)?;
    Ok(packer.finish())
}
