//! The types of the exported functions' parameters. Each knows whether it may be null, and how a
//! trace shows it.
//!
//! Only a C caller makes the pointer types, and the header has it vouch for what they point to
//! until the call returns. That is why their methods are safe.

use crate::enums::Code;
use crate::handles::Handle;
use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_uint, c_void};
use std::fmt::{self, Display};
use std::ptr::NonNull;

pub trait Argument: Copy {
    /// The error if it is null and may not be.
    fn null_error(self) -> Option<Code> {
        None
    }

    /// Its text in a trace. `reply` is what a successful call gave back.
    fn trace(self, reply: Option<&dyn Display>) -> String;
}

/// Makes arguments of types that are never null, and that print as they are.
macro_rules! plain {
    ($($name:ty),*) => {$(
        impl $crate::arguments::Argument for $name {
            fn trace(self, _: Option<&dyn std::fmt::Display>) -> String {
                self.to_string()
            }
        }
    )*};
}
pub(crate) use plain;

plain!(bool, u32, usize);

fn pointer_error(is_null: bool) -> Option<Code> {
    is_null.then_some(Code::INVALID_NULL_POINTER)
}

fn pointing_to(address: usize, value: Option<impl Display>) -> String {
    let value = value.map(|value| format!(" ({value})"));
    format!("{}{}", Address(address), value.unwrap_or_default())
}

/// A pointer to untyped memory, of the host or of a device.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Address(pub usize);

impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0 => f.write_str("nullptr"),
            address => write!(f, "{address:#x}"),
        }
    }
}

impl Argument for Address {
    fn null_error(self) -> Option<Code> {
        pointer_error(self.0 == 0)
    }

    fn trace(self, _: Option<&dyn Display>) -> String {
        self.to_string()
    }
}

impl<T> Argument for Handle<T> {
    fn null_error(self) -> Option<Code> {
        (self.0 == 0).then_some(Code::INVALID_NULL_HANDLE)
    }

    fn trace(self, _: Option<&dyn Display>) -> String {
        self.to_string()
    }
}

/// An argument that may be null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Optional<T>(T);

impl<T: Argument> Optional<T> {
    #[inline]
    pub fn get(self) -> Option<T> {
        self.0.null_error().is_none().then_some(self.0)
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.get().is_none()
    }
}

impl<T> Optional<In<T>> {
    pub fn address(self) -> Address {
        Address(self.0.0.addr())
    }
}

impl<T: Copy> Optional<Array<T>> {
    /// The values, of which a null pointer has none.
    ///
    /// # Safety
    /// `length` is the one that the caller gave for it.
    #[inline]
    pub unsafe fn slice(&self, length: usize) -> crate::failure::Result<&[T]> {
        match self.get() {
            // SAFETY: the caller's promise, and the pointer is not null.
            Some(_) => unsafe { self.0.slice(length) },
            None => Ok(&[]),
        }
    }
}

impl<T: Argument> Argument for Optional<T> {
    fn trace(self, reply: Option<&dyn Display>) -> String {
        self.0.trace(reply)
    }
}

/// A pointer to one value that the call reads.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    #[inline]
    pub fn read(self) -> T {
        assert!(!self.0.is_null());
        // SAFETY: the C caller passed a pointer to a `T`.
        unsafe { self.0.read_unaligned() }
    }

    /// The pointer to the value that follows in a list.
    ///
    /// # Safety
    /// The list goes on after this value.
    #[inline]
    pub unsafe fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }
}

impl<T: Copy + Display> Argument for In<T> {
    fn null_error(self) -> Option<Code> {
        pointer_error(self.0.is_null())
    }

    fn trace(self, _: Option<&dyn Display>) -> String {
        pointing_to(self.0.addr(), (!self.0.is_null()).then(|| self.read()))
    }
}

/// A pointer to where the call's reply goes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(Option<NonNull<T>>);

impl<T: Copy> Out<T> {
    /// Stores `value`, and returns it for the trace.
    #[inline]
    pub fn put(self, value: T) -> T {
        if let Some(place) = self.0 {
            // SAFETY: the C caller passed room for a `T`.
            unsafe { place.write_unaligned(value) };
        }
        value
    }
}

impl Out<u8> {
    /// # Safety
    /// The caller's size for this buffer is at least that of `bytes`.
    pub unsafe fn put_bytes(self, bytes: &[u8]) {
        if let Some(place) = self.0 {
            // SAFETY: the caller's promise.
            unsafe { place.as_ptr().copy_from(bytes.as_ptr(), bytes.len()) };
        }
    }
}

impl<T: Copy> Argument for Out<T> {
    fn null_error(self) -> Option<Code> {
        pointer_error(self.0.is_none())
    }

    fn trace(self, reply: Option<&dyn Display>) -> String {
        pointing_to(self.0.map_or(0, |place| place.addr().get()), reply)
    }
}

/// A pointer to values that the call reads, whose number is another argument.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Array<T>(*const T);

impl<T> Array<T> {
    /// # Safety
    /// The pointer is not null, and `length` is the one that the caller gave for it.
    #[inline]
    pub unsafe fn slice(&self, length: usize) -> crate::failure::Result<&[T]> {
        if length > isize::MAX as usize / size_of::<T>() {
            return Err(crate::failure::failure!(
                INVALID_SIZE,
                "a size of {length} is more than any memory holds; it may be a negative number"
            ));
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { std::slice::from_raw_parts(self.0, length) })
    }
}

impl<T: Copy> Argument for Array<T> {
    fn null_error(self) -> Option<Code> {
        pointer_error(self.0.is_null())
    }

    fn trace(self, _: Option<&dyn Display>) -> String {
        Address(self.0.addr()).to_string()
    }
}

/// A C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn read(&self) -> Option<Cow<'_, str>> {
        // SAFETY: the C caller passed a string that ends in a NUL.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_string_lossy())
    }
}

impl Argument for Text {
    fn null_error(self) -> Option<Code> {
        pointer_error(self.0.is_null())
    }

    fn trace(self, _: Option<&dyn Display>) -> String {
        let text = self.read();
        pointing_to(self.0.addr(), text.as_deref().map(str::escape_debug))
    }
}

/// `ol_device_iterate_cb_t`.
pub type DeviceVisitor = Option<extern "C" fn(Handle<crate::device::Device>, *mut c_void) -> bool>;
/// `ol_host_function_cb_t`.
pub type HostFunction = Option<extern "C" fn(*mut c_void)>;
/// `ol_platform_rpc_cb_t`.
pub type RpcHandler = Option<extern "C" fn(*mut c_void, c_uint) -> c_uint>;

macro_rules! callbacks {
    ($($name:ty),*) => {$(
        impl Argument for $name {
            fn null_error(self) -> Option<Code> {
                pointer_error(self.is_none())
            }

            fn trace(self, _: Option<&dyn Display>) -> String {
                format!("{:#x}", self.map_or(0, |function| function as usize))
            }
        }
    )*};
}

callbacks!(DeviceVisitor, HostFunction, RpcHandler);

/// A callback's own data.
impl Argument for *mut c_void {
    fn trace(self, _: Option<&dyn Display>) -> String {
        Address(self.addr()).to_string()
    }
}
