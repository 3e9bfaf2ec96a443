use crate::{Backend, Device, Result, Unavailable};
use offload_engine as engine;
use plugin_core::backend::Plugin;
use std::fmt;
use std::sync::{Arc, LazyLock};

/// A set of back ends and their devices.
///
/// Most programs need only [`Device::open`], [`Device::select`] or [`Device::all`], which use the
/// [shared](Self::shared) runtime. A back end's driver is loaded when its devices are first asked for.
pub struct Runtime(engine::Runtime);

impl Runtime {
    /// The runtime that the whole process shares. It has every back end that was built in.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Runtime> = LazyLock::new(Runtime::new);
        &SHARED
    }

    /// A runtime of its own, whose devices stop once it and all that was made from it are dropped.
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Starts from the back ends that were built in, to add to them or configure them.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder(engine::built_in_plugins())
    }

    /// Every device: NVIDIA's, AMD's and Intel's GPUs, those of added plugins, and last the CPU.
    pub fn devices(&self) -> Vec<Device> {
        self.0.devices().cloned().map(Device).collect()
    }

    /// The devices of one back end, or why it has none. No other driver is loaded.
    pub fn devices_of(&self, backend: Backend) -> Result<Vec<Device>, Unavailable> {
        Ok(self
            .0
            .devices_of(backend)?
            .iter()
            .cloned()
            .map(Device)
            .collect())
    }

    /// Each back end that has no device, with the reason.
    pub fn unavailable(&self) -> Vec<Unavailable> {
        self.0.unavailable()
    }

    /// The device that the variable `OFFLOAD_DEVICE` [selects](Self::select), or else the first.
    pub fn default_device(&self) -> Result<Device> {
        self.0.default_device().cloned().map(Device)
    }

    /// The device that `selector` names, in any letter case:
    ///
    /// | Selector | Device |
    /// |---|---|
    /// | `1` | that index in [`devices`](Self::devices) |
    /// | `cuda`, `amdgpu`, `level-zero`, `host` | that back end's first; also `nvidia`, `amd`, `intel`, `cpu` |
    /// | `cuda:1` | that back end's second |
    /// | `gpu`, `gpu:1` | the first or second that is not the CPU |
    /// | `rank` | one GPU for each process that a launcher starts on this machine, or else the CPU |
    /// | `cuda:rank`, `gpu:rank` | the same among that back end's GPUs or every vendor's, and never the CPU |
    ///
    /// `rank` deals out the GPUs of the first back end that has any, in turn, by the local rank that
    /// Open MPI, MPICH, Slurm or torchrun sets. Without a launcher it is the first device.
    pub fn select(&self, selector: &str) -> Result<Device> {
        self.0.select(selector).cloned().map(Device)
    }
}

impl Default for Runtime {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime").finish_non_exhaustive()
    }
}

/// Chooses the back ends of a [`Runtime`].
#[must_use]
pub struct RuntimeBuilder(Vec<Arc<dyn Plugin>>);

impl fmt::Debug for RuntimeBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let backends: Vec<Backend> = self.0.iter().map(|plugin| plugin.backend()).collect();
        f.debug_tuple("RuntimeBuilder").field(&backends).finish()
    }
}

impl RuntimeBuilder {
    /// Adds a back end, in place of one of the same name or else just before the CPU.
    pub fn plugin(mut self, plugin: impl Plugin + 'static) -> Self {
        match self
            .0
            .iter_mut()
            .find(|known| known.backend() == plugin.backend())
        {
            Some(known) => *known = Arc::new(plugin),
            None => self.0.insert(self.0.len() - 1, Arc::new(plugin)),
        }
        self
    }

    /// Drives AMD GPUs through `driver`, whatever `OFFLOAD_AMDGPU_DRIVER` says.
    #[cfg(feature = "amdgpu")]
    pub fn amdgpu_driver(self, driver: crate::AmdgpuDriver) -> Self {
        self.plugin(plugin_amdgpu::AmdgpuPlugin::with_driver(driver))
    }

    /// Makes the runtime. It loads no driver yet.
    pub fn build(self) -> Runtime {
        Runtime(engine::Runtime::new(self.0))
    }
}
