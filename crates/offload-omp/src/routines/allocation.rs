//! Allocating memory, and locking the program's own.

use super::{answer, bad_range, device, not_null};
use crate::addresses::ADDRESSES;
use offload_engine::Memory;
use plugin_core::backend::{Backend, MemoryKind};
use plugin_core::{Result, error};

/// OpenMP's `omp_access_cgroup`: memory that the threads of one team share.
const CONTENTION_GROUP: i32 = 0;

fn allocate(kind: MemoryKind, bytes: usize, number: i32) -> Result<usize> {
    match device(number)? {
        _ if bytes == 0 => Ok(0),
        Some(device) => {
            let memory = Memory::allocate(device.data.engine(), kind, bytes)?;
            Ok(ADDRESSES.insert(memory, ()))
        }
        // SAFETY: `malloc` takes any size.
        None => match unsafe { libc::malloc(bytes) }.expose_provenance() {
            0 => Err(error!(
                OutOfMemory,
                "the host has no room for {bytes} bytes"
            )),
            address => Ok(address),
        },
    }
}

/// The address alone finds a device's memory. libomp's allocators pass whichever device is the
/// default at the time, which need not be the one that they allocated on.
///
/// # Safety
/// If `number` is the host's, `address` is null or came from [`allocate`].
unsafe fn free(address: usize, number: i32) -> Result<()> {
    if address == 0 || ADDRESSES.remove(address, |()| true).is_some() {
        return Ok(());
    }
    let why = match ADDRESSES.find(address, 1) {
        Ok(Some(found)) => format!("it is {} bytes into one", address - found.base),
        Ok(None) if device(number)?.is_none() => {
            // SAFETY: the caller's promise, by which `malloc` gave it.
            unsafe { libc::free(address as *mut _) };
            return Ok(());
        }
        _ => "it has been freed before, or came from another allocator".into(),
    };
    Err(error!(
        InvalidArgument,
        "{address:#x} is not the start of an allocation: {why}"
    ))
}

macro_rules! allocators {
    ($($kind:ident: $allocate:ident, $free:ident;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $allocate(bytes: usize, number: i32) -> usize {
            answer(stringify!($allocate), 0, || allocate(MemoryKind::$kind, bytes, number))
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $free(address: usize, number: i32) {
            // SAFETY: the module's contract.
            answer(stringify!($free), (), || unsafe { free(address, number) });
        }
    )*};
}

allocators! {
    Device: omp_target_alloc, omp_target_free;
    Device: llvm_omp_target_alloc_device, llvm_omp_target_free_device;
    Pinned: llvm_omp_target_alloc_host, llvm_omp_target_free_host;
    Managed: llvm_omp_target_alloc_shared, llvm_omp_target_free_shared;
}

/// Locks the pages of a range, and returns the address at which the device reaches it.
#[unsafe(no_mangle)]
unsafe extern "C" fn llvm_omp_target_lock_mem(start: usize, bytes: usize, number: i32) -> usize {
    answer("llvm_omp_target_lock_mem", 0, || {
        let engine = match device(number)? {
            _ if bytes == 0 => return Ok(0),
            Some(device) => device.data.engine(),
            None => return Ok(start),
        };
        let found = ADDRESSES.find(not_null("the address", start)?, bytes);
        let is_ours = (found.map_err(|why| bad_range(why, "the address", start, bytes))?).is_some();
        let must_lock = !is_ours && engine.backend() != Backend::Host;
        // SAFETY: `find` has checked that it does not wrap, and the program keeps it until it unlocks it.
        unsafe { ADDRESSES.register(engine, start, bytes, must_lock) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn llvm_omp_target_unlock_mem(address: usize, number: i32) {
    answer("llvm_omp_target_unlock_mem", (), || match device(number)? {
        Some(device) if !ADDRESSES.unregister(device.data.engine(), address)? => Err(error!(
            InvalidArgument,
            "{address:#x} is not locked on device {number}; pass the address that llvm_omp_target_lock_mem was given"
        )),
        _ => Ok(()),
    });
}

/// A team's dynamic shared memory. A GPU has its own version of this, and the host has no such memory.
#[unsafe(no_mangle)]
extern "C" fn llvm_omp_target_dynamic_shared_alloc() -> usize {
    0
}

/// The most bytes that `dyn_groupprivate` can give a team. Only a GPU has such memory.
#[unsafe(no_mangle)]
extern "C" fn omp_get_gprivate_limit(number: i32, group: i32) -> usize {
    answer("omp_get_gprivate_limit", 0, || {
        let gpu = device(number)?
            .map(|device| device.data.engine())
            .filter(|engine| engine.backend() != Backend::Host && group == CONTENTION_GROUP);
        Ok(gpu.map_or(0, |gpu| gpu.info().limits.shared_bytes as usize))
    })
}
