//! Which of a kernel's parameters are integers, and which are floats.

use anyhow::{Result, ensure};
use offload::Kernel;
use offload_image::names::param_types;
use offload_image::{Format, KernelInfo, NumberKind, Param, ParamKind};

/// The parameters of `kernel`, with what its name and the other images in `file` say of their types.
pub fn typed_params(kernel: &Kernel, file: &[u8]) -> Vec<Param> {
    let mut params: Vec<Param> = kernel.params().into();
    let named = param_types(kernel.name());
    if named.len() == params.len() {
        for (param, name) in params.iter_mut().zip(named) {
            param.number = param.number.or(number_named(&name));
        }
    }
    let is_open = |param: &Param| param.number.is_none() && param.kind != ParamKind::Pointer;
    if params.iter().any(is_open)
        && let Some(stated) = stated_elsewhere(kernel, file)
    {
        for (param, stated) in params.iter_mut().zip(stated) {
            param.number = param.number.or(stated.number);
        }
    }
    params
}

/// A bare float for 2 bytes is read as `f16`. This refuses one where the kernel's name states the
/// other float of that size.
pub fn ensure_not_bfloat(kernel: &Kernel, index: usize, text: &str) -> Result<()> {
    let is_bfloat = |name: &String| {
        name.to_lowercase()
            .trim_end_matches("_t")
            .ends_with("bfloat16")
    };
    let is_float = text.trim().parse::<f64>().is_ok() && text.trim().parse::<i128>().is_err();
    ensure!(
        !(is_float && param_types(kernel.name()).get(index).is_some_and(is_bfloat)),
        "the kernel takes bfloat16 there; give its bits, as in u16:0x3fc0 for 1.5"
    );
    Ok(())
}

fn number_named(name: &str) -> Option<NumberKind> {
    let integer_words = ["bool", "char", "short", "int", "long", "signed", "unsigned"];
    match name {
        "float" | "double" | "half" | "_Float16" | "__half" => Some(NumberKind::Float),
        _ => (name.split(' ').all(|word| integer_words.contains(&word)))
            .then_some(NumberKind::Integer),
    }
}

/// The parameters of the same kernel in an image whose format has types.
fn stated_elsewhere(kernel: &Kernel, file: &[u8]) -> Option<Vec<Param>> {
    let given = |info: &KernelInfo| -> Vec<Param> {
        let is_given = |param: &Param| param.kind.is_given();
        info.params.iter().copied().filter(is_given).collect()
    };
    let sizes = |params: &[Param]| Vec::from_iter(params.iter().map(|param| param.size));
    let contents = offload_image::read(file).ok()?;
    (contents.images().iter())
        .filter(|image| matches!(image.format(), Format::Ptx | Format::Spirv))
        .filter_map(|image| image.metadata().ok()?.kernel(kernel.name()).map(given))
        .find(|params| sizes(params) == sizes(kernel.params()))
}
