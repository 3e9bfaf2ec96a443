//! What compilers expect of a runtime besides launching, and express through an image's symbols.

mod bitcode;
mod constructors;
mod device_environment;
mod launch;
mod loaded;
mod profile;
mod raw_profile;
mod sizing;

pub(super) use bitcode::compile_if_bitcode;
pub(super) use constructors::is_runtime_kernel;
pub(super) use launch::TargetRegion;
pub use sizing::Loop;

use super::Module;
use crate::Result;
use crate::common::{Device, Memory};
use loaded::LoadedImage;
use offload_image::{Format, Metadata};

/// The names that LLVM 22 and LLVM 19 give the client's end of a channel to the host.
const RPC_CLIENTS: [&str; 2] = ["__llvm_rpc_client", "__llvm_libc_rpc_client"];
const NO_RPC_SERVER: &str = "the image expects an RPC server, and this runtime has none: a kernel \
    that calls the host through LLVM's GPU C library (printf, malloc, files) will fault or hang; \
    other kernels are not affected";

/// What a started image still needs of the runtime. For an ordinary image, that is nothing.
#[derive(Default)]
pub(super) struct Duties {
    pub(super) warning: Option<&'static str>,
    /// What the image's `malloc` hands out.
    heap: Option<Memory>,
    runs_destructors: bool,
    writes_profile: bool,
}

impl Duties {
    /// Sets up a freshly loaded image and runs its constructors.
    ///
    /// # Safety
    /// Its constructors and destructors are sound.
    pub(super) unsafe fn start(device: &Device, module: &Module) -> Result<Self> {
        // A CPU image is the dynamic loader's business, and Intel's have no such conventions.
        let Some(Format::Cubin | Format::Ptx | Format::Amdgpu) = module.source.format else {
            return Ok(Self::default());
        };
        let metadata: &Metadata = &module.source.metadata;
        let has = |name: &str| metadata.global(name).is_some();
        let mut duties = Self {
            warning: RPC_CLIENTS.into_iter().any(has).then_some(NO_RPC_SERVER),
            heap: None,
            runs_destructors: constructors::FINI.kernel(metadata).is_some(),
            writes_profile: has(profile::NAMES),
        };
        if let Some(warning) = duties.warning {
            tracing::warn!(device = device.label(), "{warning}");
        }
        if has(device_environment::VARIABLE) || constructors::INIT.kernel(metadata).is_some() {
            let loaded = LoadedImage::new(device, module)?;
            duties.heap = device_environment::supply(&loaded)
                .map_err(|error| error.context("setting up OpenMP's device runtime"))?;
            // SAFETY: the caller's promise.
            unsafe { constructors::INIT.run(&loaded) }?;
        }
        Ok(duties)
    }
}

/// Runs the destructors of an image that no work uses any more, and writes its profile.
pub(super) fn stop(device: &Device, module: &Module) -> Result<()> {
    let duties = &module.duties;
    if !duties.runs_destructors && !duties.writes_profile {
        return Ok(());
    }
    let loaded = LoadedImage::new(device, module)?;
    // SAFETY: whoever started the image vouched for its destructors.
    let destroyed = unsafe { constructors::FINI.run(&loaded) };
    if !duties.writes_profile {
        return destroyed;
    }
    destroyed.and(profile::write(&loaded).map_err(|error| error.context("saving the profile")))
}

/// The positive number in the environment variable `name`, if it is set.
fn setting(name: &str) -> Option<u64> {
    let text = std::env::var_os(name).filter(|text| !text.is_empty())?;
    let number: Option<u64> = text.to_string_lossy().trim().parse().ok();
    if number.is_none() {
        tracing::warn!("{name} is ignored: it is {text:?}, and must be a whole number");
    }
    number.filter(|number| *number > 0)
}
