use crate::{Buffer, Pod, Slice, SliceMut};
use plugin_core::common;
use std::fmt;

/// One launch argument of any type, for lists that are built at run time.
#[repr(transparent)]
pub struct Argument<'a>(common::Argument<'a>);

impl<'a> Argument<'a> {
    /// A by-value argument with these bytes.
    pub fn bytes(value: &'a [u8]) -> Self {
        Self(common::Argument::Value(value))
    }

    /// Memory that the kernel only reads.
    pub fn read<T: Pod>(memory: impl Into<Slice<'a, T>>) -> Self {
        Self(common::Argument::Read(memory.into().region))
    }

    /// Memory that the kernel may write.
    pub fn write<T: Pod>(memory: impl Into<SliceMut<'a, T>>) -> Self {
        Self(common::Argument::Write(memory.into().0.region))
    }
}

impl fmt::Debug for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Argument").finish_non_exhaustive()
    }
}

/// A device address as a launch argument, such as null or another library's memory.
/// The runtime neither orders work on it nor keeps it alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawPointer(pub u64);

/// What a kernel can take as one argument:
///
/// | Rust | Kernel |
/// |---|---|
/// | any [`Pod`] value: a number, an array, a `#[repr(C)]` struct | a value of the same size |
/// | `&Buffer<T>`, [`Slice`], `&SliceMut<T>` | a pointer that it only reads through |
/// | `&mut Buffer<T>`, [`SliceMut`], `&mut SliceMut<T>` | a pointer that it may write through |
/// | [`RawPointer`] | any pointer |
pub trait AsArgument {
    /// It, without its type.
    fn as_argument(&self) -> Argument<'_>;
}

impl<T: Pod> AsArgument for T {
    fn as_argument(&self) -> Argument<'_> {
        Argument::bytes(bytemuck::bytes_of(self))
    }
}

impl<T: Pod, Place> AsArgument for &Buffer<T, Place> {
    fn as_argument(&self) -> Argument<'_> {
        Argument::read(*self)
    }
}

impl<T: Pod, Place> AsArgument for &mut Buffer<T, Place> {
    fn as_argument(&self) -> Argument<'_> {
        Argument(common::Argument::Write(self.memory.region()))
    }
}

impl<T: Pod> AsArgument for Slice<'_, T> {
    fn as_argument(&self) -> Argument<'_> {
        Argument::read(*self)
    }
}

impl<T: Pod> AsArgument for SliceMut<'_, T> {
    fn as_argument(&self) -> Argument<'_> {
        Argument(common::Argument::Write(self.0.region))
    }
}

impl<T: Pod> AsArgument for &SliceMut<'_, T> {
    fn as_argument(&self) -> Argument<'_> {
        Argument::read(*self)
    }
}

impl<T: Pod> AsArgument for &mut SliceMut<'_, T> {
    fn as_argument(&self) -> Argument<'_> {
        (**self).as_argument()
    }
}

impl AsArgument for RawPointer {
    fn as_argument(&self) -> Argument<'_> {
        Argument(common::Argument::Pointer(self.0 as usize))
    }
}

impl AsArgument for Argument<'_> {
    fn as_argument(&self) -> Argument<'_> {
        Argument(self.0)
    }
}

/// All arguments of a launch: a tuple of up to 24 [`AsArgument`]s, or a slice of [`Argument`]s.
pub trait Arguments: sealed::List {}

pub(crate) mod sealed {
    pub trait List {
        fn with_list<R>(&self, use_list: impl FnOnce(&[super::common::Argument<'_>]) -> R) -> R;
    }
}

impl Arguments for &[Argument<'_>] {}

impl sealed::List for &[Argument<'_>] {
    fn with_list<R>(&self, use_list: impl FnOnce(&[common::Argument<'_>]) -> R) -> R {
        // SAFETY: `Argument` is a transparent wrapper.
        use_list(unsafe { std::slice::from_raw_parts(self.as_ptr().cast(), self.len()) })
    }
}

/// Calls `$implement` with each number of type names up to 24.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        for_each_tuple!($implement: A B C D E F G H I J K L M N O P Q S T U V W X Y);
    };
    ($implement:ident: $($first:ident $($rest:ident)*)?) => {
        $implement!($($first $($rest)*)?);
        $(for_each_tuple!($implement: $($rest)*);)?
    };
}
pub(crate) use for_each_tuple;

macro_rules! tuple {
    ($($part:ident)*) => {
        impl<$($part: AsArgument),*> Arguments for ($($part,)*) {}

        impl<$($part: AsArgument),*> sealed::List for ($($part,)*) {
            #[inline]
            #[allow(non_snake_case)]
            fn with_list<R>(&self, use_list: impl FnOnce(&[common::Argument<'_>]) -> R) -> R {
                let ($($part,)*) = self;
                use_list(&[$($part.as_argument().0),*])
            }
        }
    };
}
for_each_tuple!(tuple);
