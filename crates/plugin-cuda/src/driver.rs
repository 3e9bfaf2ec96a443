//! The loaded driver, in the form that `call!` takes.

use crate::status::Failure;
use crate::sys::*;
use offload_support::call;
use std::ffi::c_int;
use std::ops::Deref;

pub struct Driver {
    pub diagnostics: Diagnostics,
    pub functions: Functions,
}

impl Deref for Driver {
    type Target = Functions;

    #[inline]
    fn deref(&self) -> &Functions {
        &self.functions
    }
}

impl Driver {
    #[inline]
    pub fn check(&self, function: &'static str, status: CUresult) -> Result<(), Failure<'_>> {
        self.diagnostics.check(function, status)
    }

    /// The failure of a call of an optional function that this driver lacks.
    #[cold]
    pub fn absent(&self, function: &'static str) -> Failure<'_> {
        self.diagnostics.failure(function, CUDA_ERROR_NOT_SUPPORTED)
    }

    /// Whether a graph that this driver builds can also be changed, run and destroyed.
    pub fn has_graphs(&self) -> bool {
        self.cuGraphInstantiateWithFlags.is_some()
            && self.cuGraphExecKernelNodeSetParams.is_some()
            && self.cuGraphLaunch.is_some()
            && self.cuGraphExecDestroy.is_some()
            && self.cuGraphDestroy.is_some()
    }

    /// Destroys a graph, and its runnable form unless that is null. Runs that it already has finish first.
    ///
    /// # Safety
    /// Their context is current, and they are not used again.
    pub unsafe fn destroy_graph(
        &self,
        source: CUgraph,
        runnable: CUgraphExec,
    ) -> plugin_core::Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            let destroyed = match runnable.is_null() {
                true => Ok(()),
                false => call!(self, cuGraphExecDestroy?(runnable)),
            };
            Ok(destroyed.and(call!(self, cuGraphDestroy?(source)))?)
        }
    }

    pub fn attribute(&self, gpu: CUdevice, which: CUdevice_attribute) -> Result<u32, Failure<'_>> {
        let mut value: c_int = 0;
        // SAFETY: the driver checks the device's number.
        unsafe { call!(self, cuDeviceGetAttribute(&mut value, which, gpu)) }?;
        Ok(value.max(0).cast_unsigned())
    }
}
