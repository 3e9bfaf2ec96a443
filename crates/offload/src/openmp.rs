//! Kernels that an OpenMP compiler made.

use crate::{Arguments, Grid, Kernel, Loop, Program, Queue, Result};
use offload_image::{ExecutionMode, Param};

impl Queue {
    /// Adds a launch of an OpenMP target region, whose grid follows from the length of its loop.
    ///
    /// The runtime supplies the kernel's launch environment, with the buffer of a reduction across
    /// teams, so `arguments` are those of [`Kernel::loop_params`]. OpenMP passes every scalar in
    /// eight bytes: give it in its C type, and it is padded.
    ///
    /// ```no_run
    /// # fn run(queue: &offload::Queue, kernel: &offload::Kernel) -> offload::Result<()> {
    /// let x = queue.upload(&[1.0_f32; 1000])?;
    /// let mut y = queue.upload(&[2.0_f32; 1000])?;
    /// // SAFETY: the region is `for (int i = 0; i < n; i++) y[i] += a * x[i];`.
    /// unsafe { queue.launch_loop(kernel, offload::Loop::new(1000), (1000_i32, &mut y, 3.0_f32, &x)) }
    /// # }
    /// ```
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_loop(
        &self,
        kernel: &Kernel,
        request: Loop,
        arguments: impl Arguments,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        arguments.with_list(|list| unsafe { self.0.launch_loop(&kernel.0, request, list) })
    }
}

impl Kernel {
    /// Its OpenMP execution mode. Kernels of other languages are bare.
    pub fn mode(&self) -> ExecutionMode {
        self.0.mode()
    }

    /// The grid that [`Queue::launch_loop`] gives `request`. A bare kernel needs both teams and threads.
    pub fn loop_grid(&self, request: Loop) -> Result<Grid> {
        self.0.loop_grid(request)
    }

    /// The parameters that [`Queue::launch_loop`] takes: all but the launch environment.
    pub fn loop_params(&self) -> &[Param] {
        self.0.loop_params()
    }
}

impl Program {
    /// What its images expect of the runtime and will not get, such as an RPC server.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.0.warnings()
    }
}
