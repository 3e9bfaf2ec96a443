//! Shared objects, Rust functions, and their kernels.

use crate::abi::{DESCRIPTOR_PREFIX, GroupEntry, ItemEntry, USES_FIBERS};
use crate::context;
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use object::elf::{FileHeader64, PF_W, PT_GNU_RELRO, PT_LOAD, PT_NULL};
use object::read::elf::FileHeader;
use object::{NativeEndian, pod};
use offload_image::{InitialValue, Metadata};
use offload_support::loader::file_holding;
use offload_support::sync::Mutex;
use plugin_core::backend::{GlobalLocation, HostFunction, KernelHandle, LoadImage};
use plugin_core::{Result, error};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub enum Code {
    /// Called once for each group.
    Groups(GroupEntry),
    /// Called once for each work-item, on a fiber.
    Items(ItemEntry),
    Rust(HostFunction),
}

pub struct Kernel {
    pub name: String,
    pub code: Code,
}

impl Kernel {
    /// # Safety
    /// `handle` came from [`Program::kernel`], and that program outlives `'a`.
    pub unsafe fn from_handle<'a>(handle: KernelHandle) -> &'a Self {
        // SAFETY: the program keeps the kernel at this address.
        unsafe { &*(handle.0 as *const Self) }
    }
}

enum Source {
    Library(Library),
    Function(HostFunction),
}

pub struct Program {
    source: Source,
    /// The name under which the loader knows the image.
    path: String,
    /// The sizes of the image's variables.
    globals: HashMap<String, usize>,
    kernels: Mutex<Vec<Arc<Kernel>>>,
}

impl Program {
    pub fn of_function(function: HostFunction) -> Self {
        Self {
            source: Source::Function(function),
            path: String::new(),
            globals: HashMap::new(),
            kernels: Mutex::default(),
        }
    }

    /// # Safety
    /// The image's constructors and destructors are sound.
    pub unsafe fn load(image: &LoadImage<'_>) -> Result<Self> {
        let file = in_memory_file(image)
            .map_err(|cause| error!(Io, "cannot put the image into a memory file: {cause}"))?;
        let path = unique_path(&file);
        // SAFETY: the caller vouches for the constructors.
        let opened = unsafe { Library::open(Some(path.as_str()), RTLD_NOW | RTLD_LOCAL) };
        let library = opened.map_err(|failure| {
            let cause = std::error::Error::source(&failure)
                .map_or(failure.to_string(), ToString::to_string);
            let cause = cause.trim_start_matches(&path).trim_start_matches(": ");
            error!(
                InvalidImage,
                "the system's loader refuses the shared object: {}",
                cause.escape_debug()
            )
        })?;
        let globals = image.metadata.globals.iter();
        Ok(Self {
            source: Source::Library(library),
            path,
            globals: globals
                .map(|global| (global.name.clone(), global.size as usize))
                .collect(),
            kernels: Mutex::default(),
        })
    }

    pub fn kernel(&self, name: &str) -> Result<KernelHandle> {
        let code = match &self.source {
            Source::Function(function) => Code::Rust(Arc::clone(function)),
            Source::Library(library) => find_code(library, name)
                .ok_or_else(|| error!(NotFound, "the shared object has no descriptor of a kernel {name:?}; if that is an OpenMP region, only its own program can run it on the CPU"))?,
        };
        if matches!(code, Code::Items(_)) && !context::IS_SUPPORTED {
            return Err(error!(
                Unsupported,
                "kernel {name:?} is an OFFLOAD_GROUP_KERNEL, which needs an x86_64 or aarch64 CPU, and this one is {}; run it on a GPU",
                std::env::consts::ARCH
            ));
        }
        let kernel = Arc::new(Kernel {
            name: name.into(),
            code,
        });
        let handle = KernelHandle(Arc::as_ptr(&kernel) as usize);
        self.kernels.lock().push(kernel);
        Ok(handle)
    }

    /// Where the image's own variable or function `name` lies.
    pub fn global(&self, name: &str) -> Option<GlobalLocation> {
        let Source::Library(library) = &self.source else {
            return None;
        };
        let bytes = self.globals.get(name).copied();
        // SAFETY: only the symbol's address is taken.
        let address = *unsafe { library.get::<*mut u8>(name) }.ok()? as usize;
        // The loader also finds the symbols of the libraries that the image needs.
        (bytes.is_some() || self.holds(address)).then_some(GlobalLocation { address, bytes })
    }

    fn holds(&self, address: usize) -> bool {
        // SAFETY: the address is that of a symbol in the image or in a library that it keeps loaded.
        unsafe { file_holding(address) }.is_some_and(|it| it.to_bytes() == self.path.as_bytes())
    }
}

fn find_code(library: &Library, name: &str) -> Option<Code> {
    let descriptor = format!("{DESCRIPTOR_PREFIX}{name}");
    // SAFETY: reading the image's metadata checked the descriptor's size and version, which
    // promises a function of the type that the flags say.
    unsafe {
        let descriptor: *const [u32; 2] = *library.get(descriptor.as_str()).ok()?;
        let [_version, flags] = descriptor.read_unaligned();
        Some(match flags & USES_FIBERS {
            0 => Code::Groups(*library.get(name).ok()?),
            _ => Code::Items(*library.get(name).ok()?),
        })
    }
}

fn in_memory_file(image: &LoadImage<'_>) -> io::Result<File> {
    // SAFETY: the name is a C string, and nothing else owns a new descriptor.
    let mut file = unsafe {
        match libc::memfd_create(c"offload-image".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => return Err(io::Error::last_os_error()),
            descriptor => File::from_raw_fd(descriptor),
        }
    };
    file.write_all(image.bytes)?;
    unprotect_constants(&file, image.bytes, image.metadata)?;
    Ok(file)
}

/// The host may write any variable, as on a GPU, so those declared `const` need writable pages too.
fn unprotect_constants(file: &File, image: &[u8], metadata: &Metadata) -> io::Result<()> {
    let endian = NativeEndian;
    let header = FileHeader64::<NativeEndian>::parse(image).map_err(io::Error::other)?;
    let segments = header
        .program_headers(endian, image)
        .map_err(io::Error::other)?;
    for (index, mut segment) in segments.iter().copied().enumerate() {
        let start = segment.p_offset.get(endian) as usize;
        let end = start.saturating_add(segment.p_filesz.get(endian) as usize);
        let holds_variable = metadata.globals.iter().any(|global| {
            matches!(&global.initial, InitialValue::InImage(bytes) if bytes.start < end && start < bytes.end)
        });
        match segment.p_type.get(endian) {
            PT_LOAD if holds_variable => segment
                .p_flags
                .set(endian, segment.p_flags.get(endian) | PF_W),
            PT_GNU_RELRO if holds_variable => segment.p_type.set(endian, PT_NULL),
            _ => continue,
        }
        let offset = header.e_phoff.get(endian) + (index * size_of_val(&segment)) as u64;
        file.write_all_at(pod::bytes_of(&segment), offset)?;
    }
    Ok(())
}

/// A path to `file` that no earlier load has used.
///
/// The loader hands back a loaded library whose path is spelled the same, and descriptor numbers are
/// reused. So the path includes a serial number in binary, with `/` for 0 and `./` for 1. Neither
/// changes the file to which the path leads.
fn unique_path(file: &File) -> String {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    // The counter's address tells apart copies of this crate in one process.
    let serial = u128::from(LOADS.fetch_add(1, Ordering::Relaxed)) << 64 | &raw const LOADS as u128;
    let detour = format!("{serial:b}").replace('0', "/").replace('1', "./");
    format!("/proc/self/fd/{detour}{}", file.as_raw_fd())
}
