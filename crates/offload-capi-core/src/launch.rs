//! Launches, with their arguments in the form of either release.

use crate::arguments::{Array, In, Optional};
use crate::device::Device;
use crate::enums::LaunchPropertyType;
use crate::failure::{Failure, Result, failure};
use crate::handles::Handle;
use crate::info::unknown;
use crate::program::Symbol;
use crate::queue::{self, Queue};
use crate::structs::{LaunchProperty, LaunchSizes};
use offload_engine::{self as engine, Arguments, Grid, Kernel};
use std::iter::zip;

/// Most argument blocks fit in this, which takes next to no time to clear.
const SMALL_BLOCK: usize = 256;
/// The largest argument block that every GPU takes. Only a larger one is put on the heap.
const USUAL_BLOCK: usize = 4096;
/// No device takes a larger block, so an image that claims one is damaged.
const LARGEST_BLOCK: usize = 1 << 20;

/// Launches with a struct of arguments that the caller has laid out, as in LLVM 22.
///
/// # Safety
/// The kernel is sound with these arguments and sizes.
#[inline]
pub unsafe fn with_block(
    queue: Option<Handle<Queue>>,
    device: Handle<Device>,
    kernel: Handle<Symbol>,
    sizes: LaunchSizes,
    block: &[u8],
) -> Result {
    on_queue(queue, device, |queue| {
        let symbol = kernel.get()?;
        let kernel = symbol.kernel()?;
        // SAFETY: the caller's promise.
        Ok(unsafe { queue.launch(kernel, &grid_of(kernel, sizes), Arguments::Block(block)) }?)
    })
}

/// Launches with the address and the size of each argument, as in LLVM 23.
///
/// # Safety
/// Each of `values` that is not null holds as many bytes as `value_sizes` has for it, and the two
/// lists are equally long. The kernel is sound with these arguments and sizes.
#[inline]
pub unsafe fn with_values(
    queue: Option<Handle<Queue>>,
    device: Handle<Device>,
    kernel: Handle<Symbol>,
    sizes: LaunchSizes,
    is_cooperative: bool,
    (values, value_sizes): (&[Optional<Array<u8>>], &[usize]),
) -> Result {
    on_queue(queue, device, |queue| {
        let symbol = kernel.get()?;
        let kernel = symbol.kernel()?;
        // SAFETY: the caller's promise.
        unsafe {
            lay_out(kernel, values, value_sizes, |block| {
                let mut grid = grid_of(kernel, sizes);
                if is_cooperative {
                    grid = grid.cooperative();
                }
                Ok(queue.launch(kernel, &grid, Arguments::Block(block))?)
            })
        }
    })
}

#[inline]
fn grid_of(kernel: &Kernel, sizes: LaunchSizes) -> Grid {
    let grid = kernel.requested_grid(sizes.groups.0, sizes.group_size.0);
    grid.shared_bytes(sizes.shared_bytes)
}

/// Has `add` put a launch on `queue`, which must be of `device`. Without a queue, it waits for the launch.
#[inline]
fn on_queue(
    queue: Option<Handle<Queue>>,
    device: Handle<Device>,
    add: impl FnOnce(&engine::Queue) -> Result,
) -> Result {
    let Some(queue) = queue else {
        std::hint::cold_path();
        return queue::blocking(&device.get()?.inner, add);
    };
    let queue = queue.get()?;
    if queue.device != device {
        return Err(failure!(
            INVALID_DEVICE,
            "Device is {}, but the queue belongs to {}; pass a queue of the same device",
            device.get()?.inner.label(),
            queue.inner.device().label()
        ));
    }
    add(&queue.inner)
}

/// Checks the arguments against `kernel`, lays them out as it expects, and calls `add` with the block.
///
/// # Safety
/// Each of `values` that is not null holds as many bytes as `sizes` has for it.
#[inline]
unsafe fn lay_out(
    kernel: &Kernel,
    values: &[Optional<Array<u8>>],
    sizes: &[usize],
    add: impl FnOnce(&[u8]) -> Result,
) -> Result {
    let params = kernel.params();
    if values.len() != params.len() {
        return Err(mismatch(kernel, sizes));
    }
    let (mut small, mut usual, mut large);
    let block: &mut [u8] = match kernel.argument_bytes() {
        bytes @ ..=SMALL_BLOCK => {
            small = [0; SMALL_BLOCK];
            &mut small[..bytes]
        }
        bytes @ ..=USUAL_BLOCK => {
            usual = [0; USUAL_BLOCK];
            &mut usual[..bytes]
        }
        bytes @ ..=LARGEST_BLOCK => {
            large = vec![0; bytes];
            &mut large
        }
        bytes => {
            return Err(failure!(
                INVALID_BINARY,
                "the arguments of `{}` take {bytes} bytes, over the limit of {LARGEST_BLOCK}; its image is damaged",
                kernel.name().escape_debug()
            ));
        }
    };
    for (index, (param, (value, &size))) in zip(params, zip(values, sizes)).enumerate() {
        if size != param.size as usize {
            return Err(mismatch(kernel, sizes));
        }
        let value = value.get().ok_or_else(|| null_value(index))?;
        // SAFETY: the caller's promise.
        let value = unsafe { value.slice(size) }?;
        let place = &mut block[param.offset as usize..][..size];
        // Most values are words, for which calling `memcpy` would cost more than all else here.
        if let Ok(word) = value.try_into().map(u64::from_ne_bytes) {
            place.copy_from_slice(&word.to_ne_bytes());
        } else if let Ok(word) = value.try_into().map(u32::from_ne_bytes) {
            place.copy_from_slice(&word.to_ne_bytes());
        } else {
            place.copy_from_slice(value);
        }
    }
    add(block)
}

#[cold]
fn mismatch(kernel: &Kernel, sizes: &[usize]) -> Failure {
    let expected: Vec<usize> = kernel.params().iter().map(|it| it.size as usize).collect();
    let wrong = || zip(sizes, &expected).position(|(size, expected)| size != expected);
    let found = match (sizes.len() == expected.len()).then(wrong).flatten() {
        Some(index) => format!("ArgSizes[{index}] is {}", sizes[index]),
        None => format!("NumArgs is {}", sizes.len()),
    };
    failure!(
        INVALID_ARGUMENT,
        "{found}, but the arguments of `{}` have the sizes {expected:?}; match the kernel's own types",
        kernel.name().escape_debug()
    )
}

#[cold]
fn null_value(index: usize) -> Failure {
    failure!(
        INVALID_NULL_POINTER,
        "ArgPtrs[{index}] is null; pass the address of each argument, even of one that is a pointer"
    )
}

/// Whether a list of launch properties asks for a cooperative launch. If it says so twice, the last counts.
///
/// # Safety
/// The list is null, or ends with a property of the type `NONE`.
#[inline]
pub unsafe fn is_cooperative(properties: Optional<In<LaunchProperty>>) -> Result<bool> {
    let (mut next, mut is_cooperative) = (properties.get(), false);
    while let Some(place) = next {
        let LaunchProperty { kind, data } = place.read();
        is_cooperative = match (kind, data.get()) {
            (LaunchPropertyType::NONE, _) => break,
            (LaunchPropertyType::IS_COOPERATIVE, Some(flag)) => flag.read() != 0,
            (LaunchPropertyType::IS_COOPERATIVE, None) => {
                return Err(failure!(
                    INVALID_NULL_POINTER,
                    "the data of {kind} is null; point it to a bool"
                ));
            }
            _ => return Err(unknown("ol_kernel_launch_prop_type_t", kind.0)),
        };
        // SAFETY: the caller's promise, and this was not the last.
        next = Some(unsafe { place.next() });
    }
    Ok(is_cooperative)
}

/// The most groups of these sizes that a cooperative launch of `kernel` may have.
pub fn max_cooperative_groups(
    device: Handle<Device>,
    kernel: Handle<Symbol>,
    sizes: LaunchSizes,
) -> Result<u32> {
    let (device, symbol) = (device.get()?, kernel.get()?);
    let kernel = symbol.kernel()?;
    let loaded_on = kernel.program().device();
    if *loaded_on != device.inner {
        return Err(failure!(
            INVALID_DEVICE,
            "Device is {}, but the kernel is loaded on {}; load the program on each device",
            device.inner.label(),
            loaded_on.label()
        ));
    }
    // Every axis counts, as in a launch. The original lets those past `Dimensions` be left at 0.
    let axes = sizes.group_size.0.into_iter().enumerate();
    let items = axes.filter(|&(axis, items)| axis < sizes.dimensions || items != 0);
    let items = items.map(|(_, items)| items).fold(1, u32::saturating_mul);
    Ok(kernel.max_cooperative_groups(items, sizes.shared_bytes)?)
}
