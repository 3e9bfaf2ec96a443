//! The two forms in which the driver takes a launch's arguments: one block, or a pointer to each.
//!
//! The block is faster. But the driver refuses it for a cooperative launch in a graph, also in one
//! that another library captures, so such launches use the pointers.

use crate::sys::*;
use offload_image::KernelInfo;
use offload_support::sync::Mutex;
use plugin_core::backend::{KernelHandle, Launch, ProgramHandle};
use smallvec::SmallVec;
use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::{self, null_mut};

/// A list as the driver takes it, or null.
pub type List = *mut *mut c_void;

/// Calls `submit` with the `extra` list that passes `arguments` as one block.
#[inline]
pub fn with_extra<T>(arguments: &[u8], submit: impl FnOnce(List) -> T) -> T {
    let mut bytes: usize = arguments.len();
    let mut extra: [*mut c_void; 5] = [
        ptr::without_provenance_mut(CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT as usize),
        arguments.as_ptr().cast_mut().cast(),
        ptr::without_provenance_mut(CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT as usize),
        (&raw mut bytes).cast(),
        ptr::without_provenance_mut(CU_LAUNCH_PARAM_END_AS_INT as usize),
    ];
    submit(match arguments {
        [] => null_mut(),
        _ => extra.as_mut_ptr(),
    })
}

/// Where each loaded kernel's parameters lie in its block.
#[derive(Default)]
pub struct Signatures(Mutex<HashMap<KernelHandle, Signature>>);

struct Signature {
    program: ProgramHandle,
    offsets: Box<[u32]>,
}

impl Signatures {
    pub fn add(&self, program: ProgramHandle, kernel: KernelHandle, info: &KernelInfo) {
        let offsets = info.params.iter().map(|param| param.offset).collect();
        self.0.lock().insert(kernel, Signature { program, offsets });
    }

    /// Call it before `program` is unloaded, since the driver may then reuse its kernels' handles.
    pub fn remove(&self, program: ProgramHandle) {
        self.0.lock().retain(|_, known| known.program != program);
    }

    /// Calls `submit` with the lists `kernelParams` and `extra` for `launch`, of which one is null.
    #[inline]
    pub fn with_lists<T>(&self, launch: &Launch<'_>, submit: impl FnOnce(List, List) -> T) -> T {
        match launch.is_cooperative {
            true => submit(self.pointers(launch).as_mut_ptr(), null_mut()),
            false => with_extra(launch.arguments, |extra| submit(null_mut(), extra)),
        }
    }

    #[cold]
    fn pointers(&self, launch: &Launch<'_>) -> SmallVec<[*mut c_void; 32]> {
        let block = launch.arguments.as_ptr().cast_mut();
        let signatures = self.0.lock();
        let offsets = (signatures.get(&launch.kernel).into_iter()).flat_map(|it| &it.offsets);
        offsets
            .map(|offset| block.wrapping_add(*offset as usize).cast())
            .collect()
    }
}
