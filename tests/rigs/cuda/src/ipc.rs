//! Memory that another process opens. An allocation of whole blocks is a file without a path, which
//! its handle names by the numbers of the process and the descriptor.

use crate::devices;
use crate::memory::{self, Kind, SKEW, storage};
use crate::status::{INVALID_CONTEXT, INVALID_VALUE};
use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;

const BLOCK_BYTES: usize = 2 << 20;

/// The files of this process's own allocations, by where they are mapped.
static FILES: Mutex<BTreeMap<usize, File>> = Mutex::new(BTreeMap::new());

/// `CUipcMemHandle`.
#[repr(C)]
struct IpcHandle {
    process: u64,
    descriptor: u64,
    inode: u64,
    unused: [u64; 5],
}

pub fn is_shareable(kind: Kind, bytes: usize) -> bool {
    kind == Kind::Opened || kind == Kind::Device && bytes.is_multiple_of(BLOCK_BYTES) && *SKEW == 0
}

fn map(file: &File, bytes: usize) -> *mut u8 {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED);
    // SAFETY: a new mapping disturbs no other.
    let start = unsafe {
        libc::mmap(
            std::ptr::null_mut(),
            bytes,
            access,
            flags,
            file.as_raw_fd(),
            0,
        )
    };
    assert_ne!(start, libc::MAP_FAILED);
    start.cast()
}

pub fn map_new(bytes: usize) -> *mut u8 {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"gpu".as_ptr(), libc::MFD_CLOEXEC) };
    assert!(descriptor >= 0, "{}", std::io::Error::last_os_error());
    // SAFETY: nothing else owns the descriptor.
    let file = unsafe { File::from_raw_fd(descriptor) };
    file.set_len(bytes as u64).unwrap();
    let start = map(&file, bytes);
    FILES.lock().unwrap().insert(start as usize, file);
    start
}

/// # Safety
/// This module mapped the range, and nothing uses it any more.
pub unsafe fn unmap(start: *mut u8, bytes: usize) {
    FILES.lock().unwrap().remove(&(start as usize));
    // SAFETY: as the caller promises.
    unsafe { libc::munmap(start.cast(), bytes) };
}

export! {
    fn cuIpcGetMemHandle(handle: *mut IpcHandle, address: usize) {
        devices::current()?;
        let files = FILES.lock().unwrap();
        let file = files.get(&(storage(address) as usize));
        require!(file.is_some(), INVALID_VALUE, "{address:#x} shares its block with other allocations");
        let (descriptor, inode) = (file.unwrap().as_raw_fd() as u64, file.unwrap().metadata().unwrap().ino());
        let process = std::process::id().into();
        // SAFETY: the caller has room for a handle.
        unsafe { handle.write_unaligned(IpcHandle { process, descriptor, inode, unused: [0; 5] }) };
    }

    fn cuIpcOpenMemHandle_v2(address: &mut usize, handle: IpcHandle, flags: u32) {
        require!(flags == 1, INVALID_VALUE, "the flags are {flags}");
        if handle.process == u64::from(std::process::id()) {
            return Err(INVALID_CONTEXT);
        }
        let path = format!("/proc/{}/fd/{}", handle.process, handle.descriptor);
        let found = std::fs::metadata(&path).ok().filter(|it| it.ino() == handle.inode).ok_or(INVALID_VALUE)?;
        let file = File::options().read(true).write(true).open(path).or(Err(INVALID_VALUE))?;
        let (device, bytes) = (devices::current()?, found.len() as usize);
        *address = memory::add(map(&file, bytes) as usize, bytes, Kind::Opened, device);
    }

    fn cuIpcCloseMemHandle(address: usize) {
        memory::release(address, &[Kind::Opened])?;
    }
}
