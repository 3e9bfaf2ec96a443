//! The stack of kernels whose calls the compiler could not bound.
//!
//! HIP has one limit for each GPU, which other libraries and other runtimes in the process share.
//! It is a kernel's whole private memory, so it must cover the kernel's own frame and the stack
//! above that. A large limit makes launches slow, so it is raised only once a kernel needs it.

use super::HipDevice;
use super::sys::*;
use crate::settings::{DYNAMIC_STACK_BYTES, checked_stack};
use offload_image::KernelInfo;
use parking_lot::Mutex;
use plugin_core::{Result, error};
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Arc, Weak};

/// What one started device needs.
#[derive(Debug)]
pub struct Stack {
    wanted: usize,
    /// The largest frame of a kernel with such a stack, once one has been loaded.
    largest_frame: Option<usize>,
}

impl Default for Stack {
    fn default() -> Self {
        Self {
            wanted: DYNAMIC_STACK_BYTES as usize,
            largest_frame: None,
        }
    }
}

/// What we know of one GPU's limit.
#[derive(Default)]
struct Limit {
    users: Vec<Weak<Mutex<Stack>>>,
    /// The last value that HIP or another library chose. We never go below it.
    theirs: usize,
    /// The last value that we set.
    ours: Option<usize>,
}

/// The limits by the GPU's ordinal. This is locked before any [`Stack`].
static LIMITS: Mutex<BTreeMap<c_int, Limit>> = Mutex::new(BTreeMap::new());

impl HipDevice {
    pub(super) fn stack_bytes(&self) -> usize {
        self.stack.lock().wanted
    }

    pub(super) fn set_stack_bytes(&self, bytes: usize) -> Result<()> {
        let bytes = checked_stack(bytes)? as usize;
        if bytes > self.max_stack_bytes {
            return Err(error!(
                Unsupported,
                "this HIP gives a work-item at most {} bytes; use the HSA driver, or ROCm 6.4 or later",
                self.max_stack_bytes
            ));
        }
        let before = std::mem::replace(&mut self.stack.lock().wanted, bytes);
        (self.update_stack_limit()).inspect_err(|_| self.stack.lock().wanted = before)
    }

    /// Makes the limit large enough for launches of `kernel`.
    pub(super) fn provide_stack(&self, kernel: &KernelInfo) -> Result<()> {
        let frame = kernel.private_bytes as usize;
        if !kernel.has_dynamic_stack {
            return Ok(());
        }
        if frame >= self.max_stack_bytes {
            return Err(error!(
                Unsupported,
                "kernel {:?} needs {frame} bytes of private memory and a stack above them, and this HIP \
                 gives it at most {}; keep large data in a buffer, or use the HSA driver",
                kernel.name,
                self.max_stack_bytes
            ));
        }
        let mut stack = self.stack.lock();
        stack.largest_frame = stack.largest_frame.max(Some(frame));
        drop(stack);
        self.update_stack_limit()
    }

    fn update_stack_limit(&self) -> Result<()> {
        let mut limits = LIMITS.lock();
        let limit = limits.entry(self.ordinal).or_default();
        let user = Arc::downgrade(&self.stack);
        (limit.users).retain(|other| other.strong_count() > 0 && !other.ptr_eq(&user));
        limit.users.push(user);
        let needs = (limit.users.iter().filter_map(Weak::upgrade)).filter_map(|stack| {
            let stack = stack.lock();
            stack.largest_frame.map(|frame| frame + stack.wanted)
        });
        let Some(needed) = needs.max() else {
            return Ok(());
        };
        let current = self.limit(hipLimitStackSize)?;
        if limit.ours != Some(current) {
            limit.theirs = current;
        }
        let bytes = needed.min(self.max_stack_bytes).max(limit.theirs);
        if bytes != current {
            self.set_limit(hipLimitStackSize, bytes)?;
            limit.ours = Some(bytes);
        }
        Ok(())
    }
}
