use crate::arguments::for_each_tuple;
use crate::{Device, Kernel, Result, WorkGroup};
use offload_image::{KernelInfo, Param, ParamKind};
use plugin_core::error;
use std::sync::Arc;

/// A parameter of a [Rust kernel](Device::rust_kernel): a number, `*const T` or `*mut T`, an array
/// of such, or a struct of yours.
///
/// # Safety
/// Any bytes of its size are a valid value, as for a [`Pod`](crate::Pod) type.
pub unsafe trait RustArgument: Copy + 'static {
    /// Whether a launch passes a buffer for it.
    const IS_POINTER: bool = false;
}

macro_rules! numbers {
    // SAFETY: any bytes are a number.
    ($($number:ty)*) => {$(unsafe impl RustArgument for $number {})*};
}
numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

// SAFETY: an array has no bytes but its elements'.
unsafe impl<T: RustArgument, const N: usize> RustArgument for [T; N] {}

// SAFETY: any address is a raw pointer.
unsafe impl<T: 'static> RustArgument for *const T {
    const IS_POINTER: bool = true;
}

// SAFETY: any address is a raw pointer.
unsafe impl<T: 'static> RustArgument for *mut T {
    const IS_POINTER: bool = true;
}

/// The parameters of a [Rust kernel](Device::rust_kernel): a tuple of up to 24 [`RustArgument`]s.
pub trait RustArguments: sealed::Signature {}

mod sealed {
    pub trait Signature: Sized {
        fn params() -> Option<Vec<super::Param>>;
        fn read(params: &[super::Param], block: &[u8]) -> Option<Self>;
    }
}

fn push_param<T: RustArgument>(params: &mut Vec<Param>) -> Option<()> {
    let kind = if T::IS_POINTER {
        ParamKind::Pointer
    } else {
        ParamKind::Value
    };
    let (size, align) = (
        size_of::<T>().try_into().ok()?,
        align_of::<T>().try_into().ok()?,
    );
    params.push(Param::after(params, size, align, kind)?);
    Some(())
}

fn read_param<T: RustArgument>(param: &Param, block: &[u8]) -> Option<T> {
    let bytes = block.get(param.offset as usize..)?.get(..size_of::<T>())?;
    // SAFETY: there are enough bytes, and any are a `T`.
    Some(unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
}

macro_rules! tuple {
    ($($part:ident)*) => {
        impl<$($part: RustArgument),*> RustArguments for ($($part,)*) {}

        #[allow(unused_mut, unused_variables)]
        impl<$($part: RustArgument),*> sealed::Signature for ($($part,)*) {
            fn params() -> Option<Vec<Param>> {
                let mut params = Vec::new();
                $(push_param::<$part>(&mut params)?;)*
                Some(params)
            }

            #[inline]
            fn read(params: &[Param], block: &[u8]) -> Option<Self> {
                let mut params = params.iter();
                Some(($(read_param::<$part>(params.next()?, block)?,)*))
            }
        }
    };
}
for_each_tuple!(tuple);

impl Device {
    /// Makes a kernel for the CPU device from a Rust function, which is called once for each group,
    /// on any core. It launches like any other kernel, and its panic becomes an error on the queue.
    ///
    /// ```
    /// use offload::{Device, Grid};
    ///
    /// # fn main() -> offload::Result<()> {
    /// let cpu = Device::select("cpu")?;
    /// let squares = cpu.rust_kernel("squares", |group, (out, len): (*mut u32, u32)| {
    ///     for i in group.items_below(len as usize) {
    ///         // SAFETY: `out` has `len` elements, and each group has its own.
    ///         unsafe { out.add(i).write((i * i) as u32) };
    ///     }
    /// })?;
    /// let queue = cpu.queue()?;
    /// let mut out = cpu.alloc::<u32>(5)?;
    /// // SAFETY: the length is the buffer's.
    /// unsafe { queue.launch(&squares, Grid::cover(5, 2), (&mut out, 5_u32))? };
    /// assert_eq!(queue.download(&out)?, [0, 1, 4, 9, 16]);
    /// # Ok(()) }
    /// ```
    pub fn rust_kernel<A: RustArguments>(
        &self,
        name: &str,
        function: impl Fn(&mut WorkGroup<'_>, A) + Send + Sync + 'static,
    ) -> Result<Kernel> {
        let params = A::params().ok_or_else(|| {
            error!(
                InvalidArgument,
                "the arguments of `{name}` are too large; pass a buffer"
            )
        })?;
        let info = KernelInfo::new(name, params.clone());
        let call = move |group: &mut WorkGroup<'_>, block: &[u8]| {
            if let Some(arguments) = A::read(&params, block) {
                function(group, arguments);
            }
        };
        offload_engine::Kernel::of_function(&self.0, info, Arc::new(call)).map(Kernel)
    }
}
