//! `__sycl_register_lib` and `__sycl_unregister_lib`, over the C library's registered binaries.
//! They are a library of their own, so that they never shadow a real SYCL runtime.
//!
//! LLVM 22 passes a descriptor of images. Later versions pass a container and its size, under the
//! same names. A container starts with its magic number, and a descriptor with its version.

use std::ffi::{CStr, c_char};
use std::io::Write;

const DESCRIPTOR_VERSION: u16 = 1;
const IMAGE_VERSION: u16 = 3;

#[repr(C)]
struct Descriptor {
    version: u16,
    image_count: u16,
    images: *const Image,
}

#[repr(C)]
struct Image {
    version: u16,
    triple_and_options: [*const c_char; 3],
    start: *const u8,
    end: *const u8,
    entries_and_properties: [*const u8; 4],
}

const _: () = assert!(size_of::<Image>() == 80 && std::mem::offset_of!(Image, start) == 32);

/// `ol_error_struct_t`.
#[repr(C)]
struct Error {
    code: u32,
    details: *const c_char,
}

unsafe extern "C" {
    fn olxRegisterBinary(start: *const u8, size: usize) -> Option<&'static Error>;
    fn olxUnregisterBinary(start: *const u8) -> Option<&'static Error>;
}

/// The caller is a constructor, which takes no result.
fn warn(message: impl std::fmt::Display) {
    _ = writeln!(std::io::stderr(), "__sycl_register_lib: {message}");
}

/// The images of the descriptor at `start`, or `None` if something else is there.
///
/// # Safety
/// `start` is null, or points to a descriptor or at least two other bytes.
unsafe fn images<'a>(start: *const u8) -> Option<&'a [Image]> {
    // SAFETY: the caller's promise.
    unsafe {
        if start.is_null() || start.cast::<u16>().read_unaligned() != DESCRIPTOR_VERSION {
            return None;
        }
        Some(match start.cast::<Descriptor>().read_unaligned() {
            Descriptor { image_count: 0, .. } => &[],
            found => std::slice::from_raw_parts(found.images, found.image_count.into()),
        })
    }
}

/// Notes the kernels of a descriptor, or of a container of `size` bytes.
///
/// # Safety
/// `start` points to either, which stays valid until it is unregistered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __sycl_register_lib(start: *const u8, size: usize) {
    // SAFETY: the caller's promise. An error's details are a C string.
    let register = |start: *const u8, size: usize| unsafe {
        if let Some(error) = olxRegisterBinary(start, size) {
            warn(CStr::from_ptr(error.details).to_string_lossy());
        }
    };
    // SAFETY: the caller's promise.
    let Some(images) = (unsafe { images(start) }) else {
        return register(start, size);
    };
    for image in images {
        if image.version != IMAGE_VERSION {
            let found = image.version;
            return warn(format_args!(
                "an image record has version {found}, not {IMAGE_VERSION}; build with clang 22 or later"
            ));
        }
        register(
            image.start,
            image.end.addr().wrapping_sub(image.start.addr()),
        );
    }
}

/// Forgets what was registered as `start`, if anything was.
///
/// # Safety
/// `start` is null, or points to a descriptor or a container.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __sycl_unregister_lib(start: *const u8, _size: usize) {
    // SAFETY: the C library only compares the address.
    let unregister = |start: *const u8| _ = unsafe { olxUnregisterBinary(start) };
    // SAFETY: the caller's promise.
    let Some(images) = (unsafe { images(start) }) else {
        return unregister(start);
    };
    let known = images.iter().take_while(|it| it.version == IMAGE_VERSION);
    known.for_each(|image| unregister(image.start));
}
