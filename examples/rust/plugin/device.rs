//! The started device's memory and programs. Every handle is the address of what it names.

use crate::image::{self, Program};
use offload_image::KernelInfo;
use plugin_core::backend::{
    Abilities, Device, GlobalHandler, GlobalLocation, Graphs, KernelHandle, KernelRecord, Kernels,
    Limits, LoadImage, Memory, MemoryKind, ProgramHandle,
};
use plugin_core::{Result, error};
use std::alloc::{self, Layout};
use std::ptr;

pub struct Calculator;

pub fn into_handle<T>(value: T) -> usize {
    Box::into_raw(Box::new(value)).expose_provenance()
}

/// # Safety
/// `handle` is the address of a `T` that lives for `'a`.
pub unsafe fn borrow<'a, T>(handle: usize) -> &'a T {
    // SAFETY: the caller's promise.
    unsafe { &*ptr::with_exposed_provenance(handle) }
}

/// # Safety
/// `handle` came from [`into_handle`] with a `T`, and is not used again.
pub unsafe fn destroy<T>(handle: usize) -> Result<()> {
    // SAFETY: the caller's promise.
    drop(unsafe { Box::<T>::from_raw(ptr::with_exposed_provenance_mut(handle)) });
    Ok(())
}

impl Device for Calculator {
    fn abilities(&self) -> Abilities {
        let mut abilities = Abilities::default();
        abilities.independent_callbacks = true;
        abilities
    }
}

fn layout(bytes: usize) -> Result<Layout> {
    Layout::from_size_align(bytes, 256)
        .map_err(|_| error!(OutOfMemory, "{bytes} bytes are too many"))
}

// SAFETY: every kind is the host's own memory, aligned to 256 bytes.
unsafe impl Memory for Calculator {
    fn allocate(&self, _kind: MemoryKind, bytes: usize) -> Result<usize> {
        // SAFETY: `bytes` is not 0.
        match unsafe { alloc::alloc_zeroed(layout(bytes)?) }.expose_provenance() {
            0 => Err(error!(OutOfMemory, "there is no room for {bytes} bytes")),
            address => Ok(address),
        }
    }

    unsafe fn free(&self, _kind: MemoryKind, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: `allocate` gave this address, with this layout.
        unsafe { alloc::dealloc(ptr::with_exposed_provenance_mut(address), layout(bytes)?) };
        Ok(())
    }
}

// SAFETY: a kernel's handle points into its program, which never changes.
unsafe impl Kernels for Calculator {
    unsafe fn load(&self, image: &LoadImage<'_>) -> Result<ProgramHandle> {
        Ok(ProgramHandle(into_handle(image::parse(image.bytes)?)))
    }

    unsafe fn unload(&self, program: ProgramHandle) -> Result<()> {
        // SAFETY: it is live and unused.
        unsafe { destroy::<Program>(program.0) }
    }

    unsafe fn kernel(&self, program: ProgramHandle, info: &KernelInfo) -> Result<KernelRecord> {
        // SAFETY: it is live.
        let formula = unsafe { borrow::<Program>(program.0) }.get(&info.name);
        let formula =
            formula.ok_or_else(|| error!(NotFound, "there is no kernel {:?}", info.name))?;
        let handle = KernelHandle(ptr::from_ref(formula).expose_provenance());
        Ok(KernelRecord::new(handle, Limits::default().group_items, 0))
    }
}

// SAFETY: the format has no variables.
unsafe impl GlobalHandler for Calculator {
    unsafe fn global(&self, _: ProgramHandle, _: &str) -> Result<Option<GlobalLocation>> {
        Ok(None)
    }
}

// SAFETY: it makes no graphs, so the runtime replays their commands.
unsafe impl Graphs for Calculator {}
