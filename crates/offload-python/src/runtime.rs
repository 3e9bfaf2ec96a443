//! The process's one runtime, and choosing a device of it.

use crate::device_state::DeviceState;
use crate::error::OrRaise;
use offload_engine::{self as engine, Runtime, built_in_plugins};
use offload_support::loader;
use offload_support::sync::Mutex;
use plugin_amdgpu::{AmdgpuDriver, AmdgpuPlugin};
use plugin_core::backend::{Backend, UnavailableCause};
use plugin_core::{ErrorKind, Result, error};
use pyo3::prelude::*;
use std::sync::{Arc, LazyLock};

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut plugins = built_in_plugins();
    let is_named = std::env::var_os("OFFLOAD_AMDGPU_DRIVER").is_some_and(|it| !it.is_empty());
    // Only HIP can share the streams of a library such as PyTorch, which has loaded it by now.
    if !is_named
        && ["libamdhip64.so.7", "libamdhip64.so.6"]
            .into_iter()
            .any(loader::is_loaded)
        && let Some(amd) = (plugins.iter_mut()).find(|it| it.backend() == Backend::Amdgpu)
    {
        *amd = Arc::new(AmdgpuPlugin::with_driver(AmdgpuDriver::Hip));
    }
    Runtime::new(plugins)
});

/// A GPU or the CPU.
///
/// `Device()` is the one that OFFLOAD_DEVICE names, or else the first GPU, or else the CPU. A selector
/// such as "cuda:1", "amd", "gpu" or "cpu" names another. It starts on first use.
#[pyclass(frozen, module = "offload")]
pub struct Device(pub &'static DeviceState);

/// It is locked only with the GIL.
static CHOSEN: Mutex<Vec<&'static DeviceState>> = Mutex::new(Vec::new());

/// The device that `selector` names, or else the default one.
pub fn select(py: Python<'_>, selector: Option<&str>) -> PyResult<&'static DeviceState> {
    let runtime = &*RUNTIME;
    let select = || selector.map_or_else(|| runtime.default_device(), |it| runtime.select(it));
    let device = py.detach(|| refuse_fork(selector, select())).or_raise()?;
    let mut chosen = CHOSEN.lock();
    let known = chosen.iter().copied().find(|it| it.device == *device);
    Ok(known.unwrap_or_else(|| {
        let state: &DeviceState = Box::leak(Box::new(DeviceState::new(device.clone())));
        chosen.push(state);
        state
    }))
}

/// Turns the lack of a GPU into an error if a fork is its cause. Otherwise `Device()` would quietly
/// be the CPU in a worker whose parent has used PyTorch.
fn refuse_fork<'a>(
    selector: Option<&str>,
    found: Result<&'a engine::Device>,
) -> Result<&'a engine::Device> {
    let is_named = || selector.is_some() || std::env::var_os("OFFLOAD_DEVICE").is_some();
    let lacks_gpu = match &found {
        Ok(device) => device.backend() == Backend::Host && !is_named(),
        Err(error) => error.kind() == ErrorKind::NotFound,
    };
    match lacks_gpu.then(|| RUNTIME.devices_of(Backend::Cuda)) {
        Some(Err(why)) if why.cause == UnavailableCause::Forked => {
            Err(error!(WrongContext, "{}", why.details))
        }
        _ => found,
    }
}

/// Every device that has been chosen so far.
pub fn chosen(_: Python<'_>) -> Vec<&'static DeviceState> {
    CHOSEN.lock().clone()
}
