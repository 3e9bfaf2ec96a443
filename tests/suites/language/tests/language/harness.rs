//! What the cases share.

use offload::{Arguments, Device, Grid, Kernel, Program, Queue, Result};
use std::cell::RefCell;
use std::collections::HashMap;

/// The device under test, with a queue of its own for one case.
pub struct Subject {
    pub device: Device,
    pub queue: Queue,
    programs: RefCell<HashMap<String, Program>>,
}

/// Runs one case, and checks that it leaves no failure behind.
pub fn run(device: Device, case: fn(&Subject) -> Result<()>) -> Result<()> {
    let subject = Subject {
        queue: device.queue()?,
        device,
        programs: RefCell::default(),
    };
    case(&subject)?;
    subject.queue.synchronize()?;
    subject.device.synchronize()
}

impl Subject {
    /// The program built from the source or folder `file`, such as `ids` for `ids.c`. Each case
    /// loads it once, and so has its own variables.
    pub fn program(&self, file: &str) -> Result<Program> {
        if let Some(program) = self.programs.borrow().get(file) {
            return Ok(program.clone());
        }
        let bytes = offload_conformance::kernels(&format!("language/{file}.offload"));
        // SAFETY: the suite's own fixtures have no constructors.
        let program = unsafe { self.device.load(&bytes) }?;
        self.programs
            .borrow_mut()
            .insert(file.into(), program.clone());
        Ok(program)
    }

    pub fn kernel(&self, file: &str, name: &str) -> Result<Kernel> {
        self.program(file)?.kernel(name)
    }

    /// Launches the kernel `name` of `file` on this subject's queue.
    pub fn launch(
        &self,
        file: &str,
        name: &str,
        grid: Grid,
        arguments: impl Arguments,
    ) -> Result<()> {
        let kernel = self.kernel(file, name)?;
        // SAFETY: each case sizes its buffers for its grid.
        unsafe { self.queue.launch(&kernel, grid, arguments) }
    }
}
