//! The functions of the C library and libdrm that the rig replaces.
//!
//! Each has its namesake's contract. The variadic ones are declared with their one optional
//! argument, which Linux passes in the same register either way.

use crate::{Answer, CHIP, DRIVER, HAS_PCIE_ATOMICS, TICK};
use libc::{DIR, FILE, mode_t};
use rig_amd_isa::Chip;
use std::ffi::{CStr, CString, c_char, c_int, c_ulong, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The folders of `/sys` that the rig replaces, each with its place in the processor's folder of [`TOPOLOGY`].
const SYSFS: [(&str, &str); 3] = [
    ("/sys/devices/virtual/kfd/kfd/topology", ""),
    ("/sys/bus/pci/devices/0000:01:00.0", "/nodes/1"),
    ("/sys/bus/pci/devices/0001:c3:01.1", "/nodes/2"),
];
const TOPOLOGY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/topology/");
const DEVICES: [&[u8]; 3] = [b"/dev/kfd", b"/dev/dri/renderD128", b"/dev/dri/renderD129"];

static IS_OPEN: AtomicBool = AtomicBool::new(false);

/// The function that one of ours hides.
macro_rules! hidden {
    ($name:literal, fn($($parameter:ty),*) -> $result:ty) => {
        std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($parameter),*) -> $result>(
            libc::dlsym(libc::RTLD_NEXT, $name.as_ptr()),
        )
    };
}

fn to_c(answer: Answer<c_int>) -> c_int {
    answer.unwrap_or_else(|error| {
        // SAFETY: `errno` is this thread's own.
        unsafe { *libc::__errno_location() = error };
        -1
    })
}

/// # Safety
/// `path` is null or a C string that outlives the result.
unsafe fn bytes<'a>(path: *const c_char) -> &'a [u8] {
    if path.is_null() {
        b""
    } else {
        // SAFETY: the caller's promise.
        unsafe { CStr::from_ptr(path) }.to_bytes()
    }
}

/// Calls `function` with `path`, or with what stands in for it.
///
/// # Safety
/// `path` is null or a C string.
unsafe fn redirected<T>(path: *const c_char, function: impl FnOnce(*const c_char) -> T) -> T {
    // SAFETY: the caller's promise.
    let theirs = unsafe { bytes(path) };
    let ours = SYSFS.iter().find_map(|(folder, place)| {
        let rest = theirs.strip_prefix(folder.as_bytes())?;
        let ours = [TOPOLOGY, CHIP.name(), place].concat();
        let is_link_to_host = rest.ends_with(b"/io_links/0/properties");
        let end = match is_link_to_host && !*HAS_PCIE_ATOMICS {
            true => "-without-atomics",
            false => "",
        };
        CString::new([ours.as_bytes(), rest, end.as_bytes()].concat()).ok()
    });
    function(ours.as_deref().map_or(path, CStr::as_ptr))
}

/// Lets a test see a machine with no driver, or a user with no right to it.
fn permission() -> Answer {
    match std::env::var("AMD_RIG_DEVICE").as_deref() {
        Ok("absent") => Err(libc::ENOENT),
        Ok("denied") => Err(libc::EACCES),
        _ => Ok(()),
    }
}

fn open_device() -> c_int {
    to_c(permission().and_then(|()| {
        let descriptor = DRIVER.memory.open();
        IS_OPEN.store(true, Relaxed);
        descriptor
    }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: mode_t) -> c_int {
    // SAFETY: the arguments are the caller's.
    unsafe {
        if DEVICES.contains(&bytes(path)) {
            return open_device();
        }
        redirected(path, |path| libc::openat(libc::AT_FDCWD, path, flags, mode))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn open64(path: *const c_char, flags: c_int, mode: mode_t) -> c_int {
    // SAFETY: the two are the same on 64-bit systems.
    unsafe { open(path, flags, mode) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fopen(path: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: the arguments are the caller's, and the two are the same on 64-bit systems.
    unsafe { redirected(path, |path| libc::fopen64(path, mode)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut DIR {
    // SAFETY: the argument is the caller's, and the type is that of `opendir`.
    unsafe {
        redirected(path, |path| {
            hidden!(c"opendir", fn(*const c_char) -> *mut DIR)(path)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(descriptor: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    let [number, kind, ..] = request.to_le_bytes();
    // SAFETY: the arguments are the caller's.
    unsafe {
        if kind == b'K' && IS_OPEN.load(Relaxed) && DRIVER.memory.is_device(descriptor) {
            return to_c(crate::ioctl::answer(number, argument).map(|()| 0));
        }
        libc::syscall(libc::SYS_ioctl, descriptor, request, argument) as c_int
    }
}

#[unsafe(no_mangle)]
extern "C" fn drmOpenRender(_minor: c_int) -> c_int {
    open_device()
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_initialize(
    _descriptor: c_int,
    _major: *mut u32,
    _minor: *mut u32,
    device: &mut usize,
) -> c_int {
    *device = 1;
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_deinitialize(_device: usize) -> c_int {
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_get_fd(_device: usize) -> c_int {
    open_device()
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_get_marketing_name(_device: usize) -> *const c_char {
    c"AMD test rig".as_ptr()
}

/// The start of libdrm's `amdgpu_gpu_info`, as far as ROCr reads it.
#[derive(Default)]
#[repr(C)]
struct GpuInfo {
    chip: [u32; 3],
    family: u32,
    flags_and_clocks: [u64; 3],
    shader_arrays: [u32; 8],
    counter_kilohertz: u32,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_query_gpu_info(_device: usize, info: *mut GpuInfo) -> c_int {
    // These are `AMDGPU_FAMILY_AI` and `AMDGPU_FAMILY_GC_11_0_0`.
    let family = match *CHIP {
        Chip::Gfx942 => 141,
        Chip::Gfx1100 => 145,
    };
    let counter_kilohertz = (1_000_000 / TICK) as u32;
    // SAFETY: the caller has room for the whole structure.
    unsafe {
        info.write(GpuInfo {
            family,
            counter_kilohertz,
            ..GpuInfo::default()
        })
    };
    0
}
