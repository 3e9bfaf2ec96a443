//! The answer to an `olGet...Info` call.

use crate::arguments::{Address, Out};
use crate::enums::{AllocType, DeviceType, PlatformBackend, SymbolKind};
use crate::failure::{Failure, Result, failure};
use crate::handles::Handle;
use crate::structs::Dimensions;
use std::fmt::{self, Display};

/// Programs poll some properties, so only text allocates.
pub enum Value {
    Bool(bool),
    U32(u32),
    U64(u64),
    Address(Address),
    Dimensions(Dimensions),
    /// An enumerator, with the way to print it.
    Named(u32, fn(u32, &mut fmt::Formatter<'_>) -> fmt::Result),
    Text(String),
}

impl Value {
    fn with_bytes<T>(&self, take: impl FnOnce(&[u8]) -> T) -> T {
        match self {
            Self::Bool(value) => take(&[u8::from(*value)]),
            Self::U32(value) | Self::Named(value, _) => take(&value.to_ne_bytes()),
            Self::U64(value) => take(&value.to_ne_bytes()),
            Self::Address(value) => take(&value.0.to_ne_bytes()),
            Self::Dimensions(value) => take(value.0.map(u32::to_ne_bytes).as_flattened()),
            Self::Text(value) => take(&[value.as_bytes(), b"\0"].concat()),
        }
    }

    pub fn size(&self) -> usize {
        self.with_bytes(<[u8]>::len)
    }

    /// Stores it in `buffer`, which the caller says holds `room` bytes.
    pub fn store(self, room: usize, buffer: Out<u8>) -> Result<Self> {
        self.with_bytes(|bytes| {
            if bytes.len() > room {
                let size = bytes.len();
                return Err(failure!(
                    INVALID_SIZE,
                    "the property takes {size} bytes, but PropSize is {room}; ask for its size first"
                ));
            }
            // SAFETY: the bytes fit.
            unsafe { buffer.put_bytes(bytes) };
            Ok(())
        })?;
        Ok(self)
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => u8::from(*value).fmt(f),
            Self::U32(value) => value.fmt(f),
            Self::U64(value) => value.fmt(f),
            Self::Address(value) => value.fmt(f),
            Self::Dimensions(value) => value.fmt(f),
            Self::Named(value, print) => print(*value, f),
            Self::Text(value) => value.escape_debug().fmt(f),
        }
    }
}

impl<T> From<Handle<T>> for Value {
    fn from(handle: Handle<T>) -> Self {
        Self::Address(Address(handle.0 as usize))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

macro_rules! named {
    ($($name:ident),*) => {$(
        impl From<$name> for Value {
            fn from(value: $name) -> Self {
                Self::Named(value.0, |value, f| $name(value).fmt(f))
            }
        }
    )*};
}

named!(AllocType, DeviceType, PlatformBackend, SymbolKind);

/// The error for a number that is none of the values of the C type `enumeration`.
pub fn unknown(enumeration: &str, value: u32) -> Failure {
    failure!(
        INVALID_ENUMERATION,
        "{value} is not a value of {enumeration}; build against this library's own header"
    )
}
