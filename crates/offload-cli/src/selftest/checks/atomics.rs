//! Atomics on each kind of memory. Some GPUs silently drop those that must cross the PCI bus.

use super::compare::{Checked, Stop, same};
use super::subject::{DOUBLES, FLOATS, Images, Subject};
use offload::{Buffer, Grid, Kernel, Pod, SliceMut};
use std::fmt::Debug;

const ITEMS: u32 = 256;

#[derive(Clone, Copy)]
pub enum Place {
    Device,
    Pinned,
    Managed,
}

/// Puts `cells` into memory of `place`, lets `launch` change them, and returns them.
fn changed<T: Pod>(
    subject: &Subject,
    place: Place,
    cells: &[T],
    launch: impl FnOnce(Grid, SliceMut<'_, T>) -> offload::Result<()>,
) -> Checked<Vec<T>> {
    let (device, queue, grid) = (&subject.device, &subject.queue, Grid::cover(ITEMS, 64));
    let mut buffer = match place {
        Place::Device => {
            let mut buffer: Buffer<T> = queue.upload(cells)?;
            launch(grid, (&mut buffer).into())?;
            return Ok(queue.download(&buffer)?);
        }
        Place::Pinned if device.drops_pinned_atomics() => {
            let reason = "this machine has no PCIe atomics, so they do nothing on pinned memory";
            return Err(Stop::Skip(reason.into()));
        }
        Place::Pinned => device.alloc_pinned(cells.len())?,
        Place::Managed => device.alloc_managed(cells.len())?,
    };
    buffer.as_mut_slice()?.copy_from_slice(cells);
    launch(grid, (&mut buffer).into())?;
    Ok(buffer.as_slice()?.to_vec())
}

/// Fails with the names of all operations whose cell is wrong.
fn compare<T: PartialEq + Debug>(found: &[T], expected: &[(&str, T)]) -> Checked {
    let pairs = found.iter().zip(expected);
    let wrong = pairs.filter(|(found, (_, expected))| *found != expected);
    let wrong =
        Vec::from_iter(wrong.map(|(found, (name, expected))| {
            format!("{name} gave {found:?}, expected {expected:?}")
        }));
    match wrong.is_empty() {
        true => Ok(()),
        false => Err(Stop::Wrong(wrong.join("; "))),
    }
}

pub fn integers(subject: &Subject, place: Place) -> Checked {
    let (queue, kernel) = (&subject.queue, subject.kernel("integer_atomics")?);
    let mut tickets = queue.upload(&[u32::MAX; ITEMS as usize])?;
    let cells = [0, 0, 0, u32::MAX, 0, 0, u32::MAX, 0, 1, 0, 0, 0];
    let found = changed(subject, place, &cells, |grid, cells| {
        // SAFETY: the kernel uses twelve cells, and one ticket for each item.
        unsafe { queue.launch(&kernel, grid, (cells, &mut tickets)) }
    })?;
    let values = || (0..ITEMS).map(|i| i.wrapping_mul(0x9e37_79b1).wrapping_add(7));
    let sum: u64 = values().map(u64::from).sum();
    let expected = [
        ("the low half of a 64-bit add", sum as u32),
        ("the high half of a 64-bit add", (sum >> 32) as u32),
        ("add", ITEMS),
        ("min", values().fold(u32::MAX, u32::min)),
        ("max", values().fold(0, u32::max)),
        ("or", u32::MAX >> 1),
        ("and", u32::MAX << 29),
        ("xor", values().fold(0, |all, value| all ^ value)),
        ("exchange", 5),
        ("the sum of what exchange returned", 1 + 5 * (ITEMS - 1)),
        ("compare-exchange", 9),
        ("the count of its successes", 1),
    ];
    compare(&found, &expected)?;
    let mut tickets = queue.download(&tickets)?;
    tickets.sort_unstable();
    same(
        "what add returned, in order",
        &tickets,
        &Vec::from_iter(0..ITEMS),
    )
}

pub fn floats(subject: &Subject, place: Place) -> Checked {
    let kernel = kernel(subject, "float_atomics", &FLOATS)?;
    add_min_and_max::<f32>(subject, place, &kernel)
}

pub fn doubles(subject: &Subject, place: Place) -> Checked {
    if !subject.device.info().has_fp64 {
        return Err(Stop::Skip("the device has no `double`".into()));
    }
    let kernel = kernel(subject, "double_atomics", &DOUBLES)?;
    add_min_and_max::<f64>(subject, place, &kernel)
}

/// Checks `float`, and `double` if the device has it.
pub fn both_floats(subject: &Subject, place: Place) -> Checked {
    floats(subject, place)?;
    match subject.device.info().has_fp64 {
        true => doubles(subject, place),
        false => Ok(()),
    }
}

/// A native image has every kernel, while in SPIR-V these have their own modules.
fn kernel(subject: &Subject, name: &str, module: &Images) -> Checked<Kernel> {
    match subject.program()?.kernel_names().any(|it| it == name) {
        true => subject.kernel(name),
        false => Ok(module.load(&subject.device)?.kernel(name)?),
    }
}

fn add_min_and_max<T>(subject: &Subject, place: Place, kernel: &Kernel) -> Checked
where
    T: Pod + PartialEq + Debug + From<f32>,
{
    let found = changed(subject, place, &[T::zeroed(); 3], |grid, cells| {
        // SAFETY: the kernel uses three cells.
        unsafe { subject.queue.launch(kernel, grid, (cells,)) }
    })?;
    // The values are small whole numbers, so their sum is exact in any order.
    let (last, name) = ((ITEMS - 1) as f32, std::any::type_name::<T>());
    let names = ["add", "min", "max"].map(|operation| format!("{name} {operation}"));
    let values = [last * ITEMS as f32 / 2.0, -last, last].map(T::from);
    compare(
        &found,
        &Vec::from_iter(names.iter().map(|it| &**it).zip(values)),
    )
}
