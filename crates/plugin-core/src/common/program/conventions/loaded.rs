//! The runtime's own work on an image, while no [`Program`](crate::common::Program) owns it.

use crate::backend::{Abilities, Launch, MemoryKind};
use crate::common::program::Module;
use crate::common::timeline::Work;
use crate::common::{Device, Queue, Region};
use crate::{Result, error};
use offload_image::{GlobalInfo, KernelInfo, Metadata};

/// Each call has finished on the device when it returns, so the image may be unloaded after any.
pub(super) struct LoadedImage<'a> {
    pub(super) device: &'a Device,
    module: &'a Module,
    queue: Queue,
}

impl<'a> LoadedImage<'a> {
    pub(super) fn new(device: &'a Device, module: &'a Module) -> Result<Self> {
        Ok(Self {
            device,
            module,
            queue: device.create_queue()?,
        })
    }

    pub(super) fn abilities(&self) -> &Abilities {
        &self.queue.timeline.driver.abilities
    }

    pub(super) fn metadata(&self) -> &'a Metadata {
        &self.module.source.metadata
    }

    /// The value that the image file gives a variable.
    pub(super) fn initial_value(&self, variable: &GlobalInfo) -> Result<Vec<u8>> {
        let image = self.module.source.code.bytes();
        let mut value: Vec<u8> = vec![0; image.len().min(variable.size as usize)];
        match variable.read_initial(image, &mut value) {
            Some(()) if value.len() as u64 == variable.size => Ok(value),
            _ => Err(error!(
                InvalidImage,
                "the image does not state the value of `{}`",
                variable.name.escape_debug()
            )),
        }
    }

    /// The first `bytes` of the variable `name`.
    pub(super) fn variable(&self, name: &str, bytes: usize) -> Result<Region<'a>> {
        let missing = || {
            error!(
                InvalidImage,
                "the image exports no variable `{}` of {bytes} bytes; link it without hiding or stripping symbols",
                name.escape_debug()
            )
        };
        let info = self.metadata().global(name);
        let info = info.filter(|_| !name.contains('\0')).ok_or_else(missing)?;
        let driver = &self.queue.timeline.driver;
        // SAFETY: the module is loaded.
        let location =
            driver.call(|backend| unsafe { backend.global(self.module.handle, name) })?;
        let location = location
            .filter(|location| location.bytes.unwrap_or(info.size as usize) >= bytes)
            .ok_or_else(missing)?;
        let kind = MemoryKind::Device;
        Ok(Region::untracked(
            self.device,
            kind,
            location.address,
            bytes,
        ))
    }

    /// Fills `value` from the start of the variable `name`.
    pub(super) fn read(&self, name: &str, value: &mut [u8]) -> Result<()> {
        let to = Region::ordinary(value.as_mut_ptr().expose_provenance(), value.len());
        // SAFETY: the variable is that long, and a copy is done with ordinary memory when it returns.
        unsafe { self.queue.copy(to, self.variable(name, value.len())?) }
    }

    /// Puts `value` at the start of the variable `name`.
    pub(super) fn write(&self, name: &str, value: &[u8]) -> Result<()> {
        // SAFETY: the variable lives as long as the module.
        unsafe { self.upload(self.variable(name, value.len())?, value) }
    }

    /// # Safety
    /// `to` is valid during the call.
    pub(super) unsafe fn upload(&self, to: Region<'_>, value: &[u8]) -> Result<()> {
        let from = Region::ordinary(value.as_ptr().expose_provenance(), value.len());
        // SAFETY: the copy has finished before this returns.
        unsafe { self.queue.copy(to, from) }.and(self.queue.synchronize())
    }

    /// Runs one work-item of a kernel that has no parameters.
    ///
    /// # Safety
    /// The kernel is sound, and is looked up nowhere else.
    pub(super) unsafe fn run_alone(&self, kernel: &KernelInfo) -> Result<()> {
        if !kernel.params.is_empty() {
            let (name, count) = (&kernel.name, kernel.params.len());
            return Err(error!(
                InvalidImage,
                "`{name}` has {count} parameters, expected none"
            ));
        }
        let timeline = &self.queue.timeline;
        let record = timeline
            .driver
            // SAFETY: the module is loaded, and no program owns it, so no other lookup runs.
            .call(|backend| unsafe { backend.kernel(self.module.handle, kernel) })?;
        let launch = Launch {
            kernel: record.handle,
            groups: [1; 3],
            group_size: [1; 3],
            shared_bytes: 0,
            arguments: &[],
        };
        let work = Work::Launch(&kernel.name);
        let submitted = timeline.submit(work, [].into_iter(), |backend, queue| {
            // SAFETY: the module outlives the wait below, and the caller vouches for the kernel.
            unsafe { backend.launch(queue, &launch) }
        });
        submitted.and(self.queue.synchronize())
    }
}
