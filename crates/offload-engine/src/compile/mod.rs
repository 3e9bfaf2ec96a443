//! Compiling a source, or an image that a device cannot load as it is, and keeping the result for later.

mod bitcode;
mod cache;
mod inputs;
mod output;
mod programs;
mod source;
#[cfg(feature = "spirv")]
mod spirv;

pub(crate) use output::Output;
pub use source::{Built, Source, SourceBuild};
#[cfg(feature = "spirv")]
pub use spirv::specialize;

use cache::Cache;
use offload_image::{Format, Target, Translator};
use plugin_core::Result;

/// Turns images of some format into code that a device loads.
pub(crate) trait Compiler: Sync {
    /// Whether images of `format` must go through it to run on `target`.
    fn accepts(&self, format: Format, target: &Target) -> bool;

    /// All that its output depends on, besides the image and the target. This starts no process.
    fn version(&self, target: &Target) -> String;

    fn compile(&self, image: &[u8], target: &Target) -> Result<Output>;
}

const COMPILERS: &[&dyn Compiler] = &[
    &bitcode::Bitcode,
    #[cfg(feature = "spirv")]
    &spirv::Spirv,
];

/// The compiler that images of `format` need for `target`, if they need one.
pub(crate) fn compiler_for(format: Format, target: &Target) -> Option<&'static dyn Compiler> {
    let mut compilers = COMPILERS.iter().copied();
    compilers.find(|compiler| compiler.accepts(format, target))
}

/// What a verdict may assume of SPIR-V when a load follows, which finds any refusal by itself.
pub(crate) const FOR_LOADING: Translator = match cfg!(feature = "spirv") {
    true => Translator::Assumed,
    false => Translator::Absent,
};

/// What any other verdict may assume of it.
pub(crate) const TRANSLATOR: Translator = cfg_select! {
    feature = "spirv" => Translator::Asked(offload_spirv::refusal),
    _ => Translator::Absent,
};

/// What `compiler` makes of `image`, from the cache if it is there.
pub(crate) fn compile(compiler: &dyn Compiler, image: &[u8], target: &Target) -> Result<Output> {
    let compile = || {
        let _span = tracing::debug_span!("compile", %target).entered();
        compiler.compile(image, target)
    };
    let Some(cache) = Cache::of_user() else {
        return compile();
    };
    let version = compiler.version(target);
    let versions = format!("{} {target} {version}", env!("CARGO_PKG_VERSION"));
    let entry = cache.entry([versions.as_bytes(), image]);
    if let Some(output) = entry.read(Output::decode) {
        return Ok(output);
    }
    let output = compile()?;
    entry.write(&output.encode());
    Ok(output)
}
