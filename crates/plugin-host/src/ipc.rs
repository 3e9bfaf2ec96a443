//! Memory that several processes map. It is a file without a path, which another process opens
//! through `/proc`, and which Linux removes when the last of them has ended.

use bytemuck::{Pod, Zeroable};
use offload_support::sync::Mutex;
use plugin_core::{Result, error};
use std::collections::HashMap;
use std::ffi::CString;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::Path;
use std::ptr;

/// What another process needs to find the file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Handle {
    process: u32,
    descriptor: i32,
    /// A random part of the file's name. It tells the file from a later one with the same two numbers.
    token: u64,
}

impl Handle {
    fn file_name(&self) -> String {
        format!("offload-{:016x}", self.token)
    }

    /// Fails unless the link `descriptor` in `/proc` leads to the file.
    fn check(&self, descriptor: &str) -> io::Result<()> {
        let expected = format!("/memfd:{} (deleted)", self.file_name());
        match fs::read_link(descriptor)? == Path::new(&expected) {
            true => Ok(()),
            false => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn open(&self) -> io::Result<File> {
        let theirs = format!("/proc/{}/fd/{}", self.process, self.descriptor);
        // The first check keeps other files from being opened, and the second sees a change meanwhile.
        self.check(&theirs)?;
        let file = File::options().read(true).write(true).open(&theirs)?;
        self.check(&format!("/proc/self/fd/{}", file.as_raw_fd()))?;
        Ok(file)
    }
}

/// The files that this process made, by the address of their mappings. Others can open one while it is here.
#[derive(Default)]
pub struct SharedFiles(Mutex<HashMap<usize, File>>);

impl SharedFiles {
    /// Returns the address of `bytes` new bytes, and their handle.
    pub fn allocate(&self, bytes: usize) -> Result<(usize, Vec<u8>)> {
        let mut handle = Handle {
            process: std::process::id(),
            descriptor: 0,
            token: RandomState::new().hash_one(bytes),
        };
        let make = || {
            let name = CString::new(handle.file_name())?;
            // SAFETY: the name is a C string, and nothing else owns the new descriptor.
            let file = match unsafe { libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) } {
                -1 => return Err(io::Error::last_os_error()),
                // SAFETY: as above.
                descriptor => unsafe { File::from_raw_fd(descriptor) },
            };
            file.set_len(bytes as u64)?;
            Ok((map(&file, bytes)?, file))
        };
        let (address, file) = make().map_err(|cause| {
            error!(
                OutOfMemory,
                "the system gives no memory to share, each buffer of which takes one open file: {cause}"
            )
        })?;
        handle.descriptor = file.as_raw_fd();
        self.0.lock().insert(address, file);
        Ok((address, bytemuck::bytes_of(&handle).to_vec()))
    }

    /// Undoes [`allocate`](Self::allocate) or [`open`].
    ///
    /// # Safety
    /// The range is one that they mapped, and nothing uses it any more.
    pub unsafe fn release(&self, address: usize, bytes: usize) {
        self.0.lock().remove(&address);
        // SAFETY: the caller's promise.
        unsafe { libc::munmap(address as *mut _, bytes) };
    }
}

/// Maps the first `bytes` of the memory that `handle` names.
pub fn open(handle: &[u8], bytes: usize) -> Result<usize> {
    let damaged = || error!(InvalidArgument, "the handle is damaged; pass it on whole");
    let handle: Handle = bytemuck::try_pod_read_unaligned(handle).map_err(|_| damaged())?;
    let failed = |cause: io::Error| {
        error!(
            NotFound,
            "process {} does not offer that buffer ({cause}); it must still hold it, and be this user's, on this machine and in this container",
            handle.process
        )
    };
    let file = handle.open().map_err(failed)?;
    if file.metadata().map_err(failed)?.len() != bytes as u64 {
        return Err(damaged());
    }
    map(&file, bytes).map_err(|cause| error!(OutOfMemory, "cannot map {bytes} bytes: {cause}"))
}

fn map(file: &File, bytes: usize) -> io::Result<usize> {
    let (access, descriptor) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
    // SAFETY: a new mapping disturbs no other.
    match unsafe {
        libc::mmap(
            ptr::null_mut(),
            bytes,
            access,
            libc::MAP_SHARED,
            descriptor,
            0,
        )
    } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        address => Ok(address as usize),
    }
}
