//! Allocation. Every kind of memory is ordinary memory here, and starts as zeros.

use crate::device::HostDevice;
use crate::ipc;
use plugin_core::backend::{ALIGNMENT, Memory, MemoryKind};
use plugin_core::{Result, error};
use std::alloc::{self, Layout};
use std::ptr;

/// From this size on, fresh pages cost less than clearing memory of the heap.
const MAPPED_BYTES: usize = 64 << 10;
const HUGE_PAGE_BYTES: usize = 2 << 20;

fn heap_layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes, ALIGNMENT)
        .ok()
        .filter(|_| bytes < MAPPED_BYTES)
}

fn map(bytes: usize) -> Option<usize> {
    // Linux may grant more than the machine has, and then end the process when it uses the memory.
    if bytes as u64 > plugin_core::support::host_memory_bytes() {
        return None;
    }
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new anonymous mapping disturbs no other.
    let address = unsafe { libc::mmap(ptr::null_mut(), bytes, access, flags, -1, 0) };
    if address == libc::MAP_FAILED {
        return None;
    }
    if bytes >= 2 * HUGE_PAGE_BYTES {
        // SAFETY: the range is ours, and the advice changes no contents.
        unsafe { libc::madvise(address, bytes, libc::MADV_HUGEPAGE) };
    }
    Some(address as usize)
}

// SAFETY: the heap layout and pages are both aligned to `ALIGNMENT`, and the host can use all of it.
unsafe impl Memory for HostDevice {
    fn allocate(&self, _kind: MemoryKind, bytes: usize) -> Result<usize> {
        let address = match heap_layout(bytes) {
            // SAFETY: `bytes` is not 0.
            Some(layout) => Some(unsafe { alloc::alloc_zeroed(layout) } as usize),
            None => map(bytes),
        };
        address.filter(|&address| address != 0).ok_or_else(|| {
            let total = plugin_core::support::host_memory_bytes();
            error!(
                OutOfMemory,
                "the system has no room for {bytes} bytes; it has {total} in all"
            )
        })
    }

    unsafe fn free(&self, _kind: MemoryKind, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: `allocate` made this range, and the size tells in which way.
        unsafe {
            match heap_layout(bytes) {
                Some(layout) => alloc::dealloc(address as *mut u8, layout),
                None => _ = libc::munmap(address as *mut _, bytes),
            }
        }
        Ok(())
    }

    unsafe fn register(&self, address: usize, _bytes: usize) -> Result<usize> {
        Ok(address)
    }

    fn allocate_ipc(&self, bytes: usize) -> Result<(usize, Vec<u8>)> {
        self.shared_files.allocate(bytes)
    }

    unsafe fn free_ipc(&self, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.close_ipc(address, bytes) }
    }

    unsafe fn open_ipc(&self, handle: &[u8], bytes: usize) -> Result<usize> {
        ipc::open(handle, bytes)
    }

    unsafe fn close_ipc(&self, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.shared_files.release(address, bytes) };
        Ok(())
    }
}
