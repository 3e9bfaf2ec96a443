//! Global constructors and destructors, which a kernel of the compiler's calls from an array.

use super::setup::Setup;
use crate::memory::Memory;
use offload_image::{KernelInfo, Metadata};
use plugin_core::{Result, error};

pub(super) struct Phase {
    doing: &'static str,
    /// It walks the array that the linker made.
    amd_kernel: &'static str,
    /// NVIDIA's linker makes no array, so the runtime gathers one from a variable for each entry.
    nvidia_kernel: &'static str,
    /// The start of the names of those variables, and of the array's bounds.
    array: &'static str,
}

pub(super) const INIT: Phase = Phase {
    doing: "running the image's constructors",
    amd_kernel: "amdgcn.device.init",
    nvidia_kernel: "nvptx$device$init",
    array: "__init_array",
};

pub(super) const FINI: Phase = Phase {
    doing: "running the image's destructors",
    amd_kernel: "amdgcn.device.fini",
    nvidia_kernel: "nvptx$device$fini",
    array: "__fini_array",
};

/// Whether the kernel is one that only the runtime may run.
pub(super) fn is_runtime_kernel(kernel: &KernelInfo) -> bool {
    INIT.is_run_by(kernel) || FINI.is_run_by(kernel)
}

impl Phase {
    fn is_run_by(&self, kernel: &KernelInfo) -> bool {
        kernel.name == self.amd_kernel || kernel.name == self.nvidia_kernel
    }

    pub(super) fn kernel<'a>(&self, metadata: &'a Metadata) -> Option<&'a KernelInfo> {
        metadata.kernels.iter().find(|it| self.is_run_by(it))
    }

    /// # Safety
    /// The image's functions of this phase are sound.
    pub(super) unsafe fn run(&self, setup: &Setup<'_>) -> Result<()> {
        let kernel = self.kernel(setup.metadata());
        let Some(kernel) =
            kernel.filter(|_| !setup.image.device.driver().abilities.runs_constructors)
        else {
            return Ok(());
        };
        let run = || {
            let is_gathered = kernel.name == self.nvidia_kernel;
            let _array = is_gathered.then(|| self.gather(setup)).transpose()?;
            // SAFETY: the caller's promise.
            unsafe { setup.run_alone(kernel) }
        };
        run().map_err(|error| error.context(self.doing))
    }

    /// The entries by rising priority. The destructors' kernel walks them backwards by itself.
    fn entries<'a>(&self, metadata: &'a Metadata) -> Result<Vec<(u32, &'a str)>> {
        let prefix = format!("{}_object_", self.array);
        let names = metadata.globals.iter().map(|global| &*global.name);
        let with_priority = |name: &'a str| {
            let priority = name.rsplit('_').next().and_then(|last| last.parse().ok());
            priority.map(|priority| (priority, name)).ok_or_else(|| {
                let name = name.escape_debug();
                error!(InvalidImage, "the name `{name}` must end in a priority")
            })
        };
        let entries = names.filter(|name| name.starts_with(&prefix));
        let mut entries: Vec<(u32, &str)> = entries.map(with_priority).collect::<Result<_>>()?;
        entries.sort_by_key(|(priority, _)| *priority);
        Ok(entries)
    }

    /// Builds the array on the device, and tells the image where it is.
    fn gather(&self, setup: &Setup<'_>) -> Result<Memory> {
        let entries = self.entries(setup.metadata())?;
        let mut functions: Vec<[u8; 8]> = vec![[0; 8]; entries.len()];
        for ((_, name), function) in entries.iter().zip(&mut functions) {
            // Only the loader knows a function's address.
            setup.read(name, function)?;
        }
        let functions: &[u8] = functions.as_flattened();
        let array = setup.queue.allocate(functions.len())?;
        setup.upload(&array, functions)?;
        let start = array.region().address as u64;
        for (bound, address) in [("start", start), ("end", start + functions.len() as u64)] {
            setup.write(&format!("{}_{bound}", self.array), &address.to_le_bytes())?;
        }
        Ok(array)
    }
}
