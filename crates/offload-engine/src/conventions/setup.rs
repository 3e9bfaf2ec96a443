//! The runtime's own work on an image, before the application gets it and after it is done with it.

use crate::launch::Arguments;
use crate::memory::{Memory, Region};
use crate::program::{Grid, LoadedImage, Program};
use crate::queue::Queue;
use offload_image::{GlobalInfo, KernelInfo, Metadata};
use plugin_core::{ErrorKind, Result, error};

/// Each call has finished on the device when it returns.
pub(super) struct Setup<'a> {
    /// It has just this image, with the kernels that only the runtime may run.
    program: &'a Program,
    pub(super) image: &'a LoadedImage,
    pub(super) queue: Queue,
}

impl<'a> Setup<'a> {
    pub(super) fn new(program: &'a Program) -> Result<Self> {
        let image = program.loaded_images().next();
        Ok(Self {
            program,
            image: image.ok_or_else(|| error!(InvalidImage, "the program has no image"))?,
            queue: Queue::new(program.device())?,
        })
    }

    pub(super) fn metadata(&self) -> &'a Metadata {
        &self.image.source.metadata
    }

    /// The value that the image file gives a variable.
    pub(super) fn initial_value(&self, variable: &GlobalInfo) -> Result<Vec<u8>> {
        let image = self.image.source.code.bytes();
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

    /// The variable `name`, if the driver knows it.
    pub(super) fn exported(&self, name: &str) -> Result<Option<Memory>> {
        match self.program.global(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// The variable `name`, which has at least `bytes`.
    fn variable(&self, name: &str, bytes: usize) -> Result<Memory> {
        match self.exported(name)? {
            Some(memory) if memory.bytes() >= bytes => Ok(memory),
            _ => Err(error!(
                InvalidImage,
                "the image exports no variable `{}` of {bytes} bytes; link it without hiding or stripping symbols",
                name.escape_debug()
            )),
        }
    }

    /// Fills `value` from the start of the variable `name`.
    pub(super) fn read(&self, name: &str, value: &mut [u8]) -> Result<()> {
        let variable = self.variable(name, value.len())?;
        let to = Region::ordinary(value.as_mut_ptr().expose_provenance(), value.len());
        // SAFETY: a copy is done with ordinary memory when it returns.
        unsafe { self.queue.copy(to, variable.region().part(0, value.len())?) }
    }

    /// Puts `value` at the start of the variable `name`.
    pub(super) fn write(&self, name: &str, value: &[u8]) -> Result<()> {
        self.upload(&self.variable(name, value.len())?, value)
    }

    /// Puts `value` at the start of `to`.
    pub(super) fn upload(&self, to: &Memory, value: &[u8]) -> Result<()> {
        let from = Region::ordinary(value.as_ptr().expose_provenance(), value.len());
        // SAFETY: a copy is done with ordinary memory when it returns.
        unsafe { self.queue.copy(to.region().part(0, value.len())?, from) }
            .and(self.queue.synchronize())
    }

    /// Runs one work-item of a kernel that has no parameters.
    ///
    /// # Safety
    /// The kernel is sound.
    pub(super) unsafe fn run_alone(&self, info: &KernelInfo) -> Result<()> {
        if !info.params.is_empty() {
            let name = &info.name;
            let count = info.params.len();
            return Err(error!(
                InvalidImage,
                "`{name}` has {count} parameters, expected none"
            ));
        }
        let kernel = self.program.kernel(&info.name)?;
        // SAFETY: the caller's promise.
        unsafe {
            self.queue
                .launch(&kernel, &Grid::new(1, 1), Arguments::List(&[]))
        }
        .and(self.queue.synchronize())
    }
}
