//! `--spec`: the values of SPIR-V's specialisation constants.

use anyhow::Result;
use std::borrow::Cow;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Run the file's SPIR-V with this specialisation constant, such as 1=64, 2=true or 3=f32:0.5
    #[arg(long = "spec", value_name = "ID=VALUE", value_parser = constant)]
    constants: Vec<(u32, u64)>,
}

fn constant(written: &str) -> Result<(u32, u64), &'static str> {
    let parts = written.split_once('=');
    (parts.and_then(|(id, value)| Some((id.parse().ok()?, bits(value)?)))).ok_or(
        "expected a constant's number, `=`, and an integer, true, false, or a float behind f16:, f32: or f64:",
    )
}

fn bits(value: &str) -> Option<u64> {
    match value.split_once(':') {
        Some(("f16", number)) => Some(number.parse::<half::f16>().ok()?.to_bits().into()),
        Some(("f32", number)) => Some(number.parse::<f32>().ok()?.to_bits().into()),
        Some(("f64", number)) => Some(number.parse::<f64>().ok()?.to_bits()),
        _ => match value.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None if value.starts_with('-') => value.parse().ok().map(i64::cast_unsigned),
            None => (value.parse().ok()).or_else(|| value.parse::<bool>().ok().map(u64::from)),
        },
    }
}

impl Options {
    /// The file to load.
    pub fn apply<'a>(&self, file: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        if self.constants.is_empty() {
            return Ok(file.into());
        }
        cfg_select! {
            feature = "spirv" => Ok(offload::specialize(file, &self.constants)?.into()),
            _ => anyhow::bail!("--spec needs the feature `spirv`, which this command was built without"),
        }
    }
}
