//! The routines that copy and fill. Those that end in `_async` check their arguments at once, and
//! leave the rest to a task.

use super::transfer::{Copying, Filling, Place};
use super::{answer, device, not_null, status};
use crate::libomp::Dependence;
use crate::shape::{Axis, Shape};
use crate::tasks;
use plugin_core::{Result, error};

/// What `omp_target_memcpy_rect` answers when it is asked how many dimensions it takes.
const MOST_DIMENSIONS: i32 = i32::MAX;

/// An `omp_depend_t`, which the `depobj` construct makes.
type DependObject = *const Dependence;

/// When a routine does its work.
#[derive(Clone, Copy)]
enum When {
    Now,
    /// In a task with these depend objects.
    Later(i32, *const DependObject),
}

impl When {
    /// # Safety
    /// The list has as many elements as its count says, and each is null or a depend object.
    unsafe fn run(
        self,
        routine: &'static str,
        work: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let Self::Later(count, list) = self else {
            return work();
        };
        let read = |index: i32| {
            not_null("depobj_list", list.addr())?;
            // SAFETY: the caller's promise.
            unsafe { (*list.add(index as usize)).as_ref().copied() }.ok_or_else(|| {
                error!(
                    InvalidArgument,
                    "depobj_list[{index}] is null; set it with `#pragma omp depobj`"
                )
            })
        };
        tasks::spawn(routine, (0..count).map(read).collect::<Result<_>>()?, work)
    }
}

/// The arrays of `omp_target_memcpy_rect`, which have one number for each dimension.
struct Rectangle {
    element_bytes: usize,
    dimensions: i32,
    volume: *const usize,
    /// These two are for the destination and the source.
    offsets: [*const usize; 2],
    sizes: [*const usize; 2],
}

impl Rectangle {
    /// Its shape, and on each side the offset of its first byte.
    ///
    /// # Safety
    /// Each array is null, or has `dimensions` elements.
    unsafe fn read(&self) -> Result<(Shape, [usize; 2])> {
        if self.dimensions < 1 || self.element_bytes == 0 {
            return Err(error!(
                InvalidArgument,
                "num_dims is {} and element_size is {}; both must be at least 1",
                self.dimensions,
                self.element_bytes
            ));
        }
        let too_large = || {
            error!(
                InvalidArgument,
                "the arrays do not fit into the address space; a size or an offset may be negative"
            )
        };
        let mut shape = Shape::row(self.element_bytes);
        let (mut starts, mut pitches) = ([0_usize; 2], [self.element_bytes; 2]);
        for dimension in (0..self.dimensions as usize).rev() {
            let read = |array: *const usize| -> Result<usize> {
                not_null("an array of sizes or offsets", array.addr())?;
                // SAFETY: the caller's promise.
                Ok(unsafe { *array.add(dimension) })
            };
            let count = read(self.volume)?;
            let axis = Axis { count, pitches };
            for (side, name) in ["dst", "src"].into_iter().enumerate() {
                let (offset, size) = (read(self.offsets[side])?, read(self.sizes[side])?);
                // No address depends on the outermost size, so programs may leave it inexact.
                if dimension > 0 && offset.saturating_add(count) > size {
                    return Err(error!(
                        InvalidArgument,
                        "in dimension {dimension}, {count} elements from offset {offset} leave the {size} of {name}; check volume, {name}_offsets and {name}_dimensions"
                    ));
                }
                starts[side] = starts[side].saturating_add(offset.saturating_mul(pitches[side]));
                pitches[side] = pitches[side].saturating_mul(size);
            }
            shape = shape.repeat(axis).ok_or_else(too_large)?;
        }
        Ok((shape, starts))
    }
}

/// # Safety
/// The module's contract. `describe` gives what is copied, and its offset on each side.
unsafe fn copy(
    routine: &'static str,
    when: When,
    pointers: [usize; 2],
    devices: [i32; 2],
    describe: impl FnOnce() -> Result<(Shape, [usize; 2])>,
) -> i32 {
    status(routine, || {
        let (shape, offsets) = describe()?;
        let [to, from] = std::array::from_fn(|side| Place {
            pointer: pointers[side],
            offset: offsets[side],
            device: devices[side],
        });
        let copying = Copying::new(to, from, shape)?;
        // SAFETY: the caller's promise.
        unsafe { when.run(routine, || copying.run()) }
    })
}

/// Defines the three routines, with `$extra` behind their own parameters.
macro_rules! routines {
    ($memcpy:ident, $memcpy_rect:ident, $memset:ident, ($($extra:ident: $type:ty),*) => $when:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $memcpy(
            to: usize, from: usize, bytes: usize, to_offset: usize, from_offset: usize,
            to_device: i32, from_device: i32, $($extra: $type),*
        ) -> i32 {
            let describe = || Ok((Shape::row(bytes), [to_offset, from_offset]));
            // SAFETY: the module's contract.
            unsafe { copy(stringify!($memcpy), $when, [to, from], [to_device, from_device], describe) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $memcpy_rect(
            to: usize, from: usize, element_bytes: usize, dimensions: i32, volume: *const usize,
            to_offsets: *const usize, from_offsets: *const usize, to_sizes: *const usize,
            from_sizes: *const usize, to_device: i32, from_device: i32, $($extra: $type),*
        ) -> i32 {
            let routine = stringify!($memcpy_rect);
            if to == 0 && from == 0 {
                return answer(routine, 0, || device(to_device).and(device(from_device)).map(|_| MOST_DIMENSIONS));
            }
            let (offsets, sizes) = ([to_offsets, from_offsets], [to_sizes, from_sizes]);
            let rectangle = Rectangle { element_bytes, dimensions, volume, offsets, sizes };
            // SAFETY: the module's contract.
            unsafe { copy(routine, $when, [to, from], [to_device, from_device], || rectangle.read()) }
        }

        /// Returns `to`, or null if it fails.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $memset(to: usize, value: i32, bytes: usize, device: i32, $($extra: $type),*) -> usize {
            answer(stringify!($memset), 0, || {
                let filling = Filling::new(to, value, bytes, device)?;
                // SAFETY: the module's contract.
                unsafe { $when.run(stringify!($memset), || filling.run()) }.map(|()| to)
            })
        }
    };
}

routines!(omp_target_memcpy, omp_target_memcpy_rect, omp_target_memset, () => When::Now);
routines!(omp_target_memcpy_async, omp_target_memcpy_rect_async, omp_target_memset_async,
    (count: i32, list: *const DependObject) => When::Later(count, list));
