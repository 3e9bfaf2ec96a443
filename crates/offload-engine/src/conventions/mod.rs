//! What compilers expect of a runtime besides launching, and express through an image's symbols.
//! Loading a program lives here, since it must follow those conventions.

mod constructors;
mod counters;
mod device_environment;
mod messages;
mod profraw;
mod rpc;
mod setup;
mod target_region;

pub use device_environment::{IndirectEntry, OpenMpHost};

use crate::device::Device;
use crate::memory::Memory;
use crate::program::{self, LoadedImage, Part, Program, Selected};
use crate::sync::BriefLock;
use offload_image::{Format, Vendor};
use plugin_core::Result;
use setup::Setup;
use std::sync::Arc;

impl Program {
    /// Loads the images of `file` that fit `device` best.
    ///
    /// # Safety
    /// The constructors and destructors in those images are sound.
    pub unsafe fn load(device: &Device, file: &[u8]) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::load_file(device, file, None) }
    }

    /// Like [`load`](Self::load), for the host side of an OpenMP program. A GPU also gets the
    /// stack and the heap that `LIBOMPTARGET_STACK_SIZE` and `LIBOMPTARGET_HEAP_SIZE` ask for.
    ///
    /// # Safety
    /// As for [`load`](Self::load).
    pub unsafe fn load_for_openmp(
        device: &Device,
        file: &[u8],
        host: &OpenMpHost<'_>,
    ) -> Result<Self> {
        if matches!(device.info().target.vendor(), Vendor::Nvidia | Vendor::Amd) {
            device_environment::apply_settings(device)?;
        }
        // SAFETY: the caller's promise.
        unsafe { Self::load_file(device, file, Some(host)) }
    }

    /// # Safety
    /// As for [`load`](Self::load).
    unsafe fn load_file(
        device: &Device,
        file: &[u8],
        host: Option<&OpenMpHost<'_>>,
    ) -> Result<Self> {
        let _span =
            tracing::debug_span!("load", device = device.label(), bytes = file.len()).entered();
        // SAFETY: the caller's promise.
        unsafe { Self::load_selected(device, program::select(device, file)?, host) }
    }

    /// # Safety
    /// As for [`load`](Self::load).
    pub(crate) unsafe fn load_selected(
        device: &Device,
        selected: Vec<Selected>,
        host: Option<&OpenMpHost<'_>>,
    ) -> Result<Self> {
        let started = device.start()?;
        let mut parts: Vec<Part> = Vec::new();
        let loaded = selected.into_iter().try_for_each(|mut source| {
            source.compile(device)?;
            // SAFETY: the caller's promise.
            parts.push(unsafe { set_up(LoadedImage::load(started, source)?, host) }?);
            Ok(())
        });
        // If a later image has failed, dropping the program finishes the earlier ones.
        let program = Self::new(started, parts, |kernel| {
            !constructors::is_runtime_kernel(kernel)
        });
        loaded.map(|()| program)
    }
}

/// Sets up a freshly loaded image and runs its constructors. An ordinary image needs neither.
///
/// # Safety
/// Its constructors and destructors are sound.
unsafe fn set_up(image: Arc<LoadedImage>, host: Option<&OpenMpHost<'_>>) -> Result<Part> {
    messages::supply(&image).map_err(|error| error.context("setting up printf and assert"))?;
    let mut warning = None;
    let mut finish = None;
    let mut kept: Vec<Memory> = Vec::new();
    // The dynamic loader does all this for a CPU image, and Intel's images have no such conventions.
    if let Some(Format::Cubin | Format::Ptx | Format::Amdgpu) = image.source.format {
        let metadata = &image.source.metadata;
        let has = |name: &str| metadata.global(name).is_some();
        let has_client = rpc::has_client(metadata);
        warning = has_client.then_some(rpc::NO_SERVER);
        // Most images of OpenMP programs have a client that they never use.
        if let (Some(warning), None) = (warning, host) {
            tracing::warn!(device = image.device.device().label(), "{warning}");
        }
        if has_client
            || has(device_environment::VARIABLE)
            || constructors::INIT.kernel(metadata).is_some()
        {
            let program = Program::of_image(&image);
            let setup = Setup::new(&program)?;
            if has_client {
                rpc::supply(&setup).map_err(|error| error.context("setting up the RPC client"))?;
            }
            kept = device_environment::supply(&setup, host)
                .map_err(|error| error.context("setting up OpenMP's device runtime"))?;
            // SAFETY: the caller's promise.
            unsafe { constructors::INIT.run(&setup) }?;
        }
        let has_counters = has(counters::NAMES);
        if has_counters || constructors::FINI.kernel(metadata).is_some() {
            // SAFETY: the caller's promise.
            let tear_down = move |program: &Program| unsafe { tear_down(program, has_counters) };
            finish = Some(Box::new(tear_down) as program::Finish);
        }
    }
    Ok(Part {
        image,
        warning,
        finish: BriefLock::new(finish),
        _kept: kept,
    })
}

/// Runs the destructors of an image that no work uses any more, and saves its counters.
///
/// # Safety
/// The destructors are sound.
unsafe fn tear_down(program: &Program, has_counters: bool) -> Result<()> {
    let setup = Setup::new(program)?;
    // SAFETY: the caller's promise.
    let destroyed = unsafe { constructors::FINI.run(&setup) };
    if !has_counters {
        return destroyed;
    }
    destroyed.and(counters::save(&setup).map_err(|error| error.context("saving the profile")))
}
