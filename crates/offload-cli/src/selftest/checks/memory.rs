//! Copies and fills. These need none of the embedded kernels.

use super::compare::{Checked, Stop, bytes, same, words};
use super::subject::Subject;
use offload::{BoxLayout, Device, Pod};

/// Drivers and the runtime copy in other ways from certain sizes on. The last needs several chunks.
const SIZES: [usize; 6] = [1, 7, 4096, 40_001, 1 << 20, (9 << 20) + 3];
/// The bytes on each side of a copy or fill, which must stay as they were. It makes the start odd.
const MARGIN: usize = 5;

fn with_margins(inner: &[u8]) -> Vec<u8> {
    [&[0xee; MARGIN], inner, &[0xee; MARGIN]].concat()
}

pub fn copies(subject: &Subject) -> Checked {
    let queue = &subject.queue;
    for size in SIZES {
        let data = bytes(size, 1 + size as u32);
        let first = queue.upload(&data)?;
        let what = format_args!("{size} bytes to the device and back");
        same(what, &queue.download(&first)?, &data)?;

        let mut second = queue.upload(&vec![0xee_u8; size + 2 * MARGIN])?;
        queue.copy(second.slice_mut(MARGIN..MARGIN + size)?, &first)?;
        let what = format_args!("{size} bytes within the device");
        same(what, &queue.download(&second)?, &with_margins(&data))?;
    }
    Ok(())
}

pub fn pinned_copies(subject: &Subject) -> Checked {
    let (device, queue) = (&subject.device, &subject.queue);
    for size in SIZES {
        let data = bytes(size, 2 + size as u32);
        let mut source = device.alloc_pinned(size)?;
        let mut target = device.alloc_pinned::<u8>(size + 2 * MARGIN)?;
        let mut on_device = queue.alloc(size)?;
        source.as_mut_slice()?.copy_from_slice(&data);
        target.as_mut_slice()?.fill(0xee);
        queue.copy(&mut on_device, &source)?;
        queue.copy(target.slice_mut(MARGIN..MARGIN + size)?, &on_device)?;
        let what = format_args!("{size} bytes to the device and back");
        same(what, target.as_slice()?, &with_margins(&data))?;
    }
    Ok(())
}

pub fn fills(subject: &Subject) -> Checked {
    for length in [3, 1001] {
        fill(subject, length, 0x5a_u8)?;
        fill(subject, length, 0x1234_u16)?;
        fill(subject, length, 0x1234_5678_u32)?;
        fill(subject, length, 0x0123_4567_89ab_cdef_u64)?;
        fill(subject, length, [1_u32, 2, 3])?;
        fill(subject, length, [4_u32, 5, 6, 7])?;
    }
    fill(subject, 600_001, 0x8765_4321_u32)
}

/// Fills all but the first and the last of `length` elements, in device and in pinned memory.
fn fill<T: Pod>(subject: &Subject, length: usize, value: T) -> Checked {
    use offload::bytemuck::cast_slice;
    let queue = &subject.queue;
    let mut expected = vec![T::zeroed(); length];
    let mut on_device = queue.upload(&expected)?;
    let mut pinned = subject.device.alloc_pinned(length)?;
    pinned.as_mut_slice()?.copy_from_slice(&expected);
    queue.fill(on_device.slice_mut(1..length - 1)?, value)?;
    queue.fill(pinned.slice_mut(1..length - 1)?, value)?;
    expected[1..length - 1].fill(value);
    for (kind, found) in [
        ("device", &queue.download(&on_device)?[..]),
        ("pinned", pinned.as_slice()?),
    ] {
        let size = size_of::<T>();
        let what = format_args!("the bytes of {kind} memory with a pattern of {size}");
        same::<u8>(what, cast_slice(found), cast_slice(&expected))?;
    }
    Ok(())
}

pub fn boxes(subject: &Subject) -> Checked {
    // A driver may take boxes of whole words in another way than the others.
    boxes_of(subject, &words(WHOLE.iter().product(), 3))?;
    boxes_of(subject, &bytes(WHOLE.iter().product(), 4))
}

const WHOLE: [usize; 3] = [37, 9, 5];
const PART: [usize; 3] = [21, 4, 3];

/// The indices of the box of [`PART`] at this origin.
fn indices([left, top, front]: [usize; 3]) -> impl Iterator<Item = usize> {
    (0..PART.iter().product()).map(move |i: usize| {
        let (x, y, z) = (i % PART[0], i / PART[0] % PART[1], i / PART[0] / PART[1]);
        ((front + z) * WHOLE[1] + top + y) * WHOLE[0] + left + x
    })
}

fn boxes_of<T: Pod + PartialEq + std::fmt::Debug>(subject: &Subject, data: &[T]) -> Checked {
    let queue = &subject.queue;
    let (from, to, filled) = ([3, 1, 2], [11, 5, 1], [1, 0, 0]);
    let part = |origin| BoxLayout::new(WHOLE).part(origin, PART);
    let what = |step| format!("a box of {}-byte elements, {step}", size_of::<T>());
    let zeros = vec![T::zeroed(); data.len()];
    let mut expected = zeros.clone();
    for (to, from) in indices(to).zip(indices(from)) {
        expected[to] = data[from];
    }

    let mut written = queue.upload(&zeros)?;
    queue.write_box(&mut written, part(to)?, data, part(from)?)?;
    same(what("written"), &queue.download(&written)?, &expected)?;

    let source = queue.upload(data)?;
    let mut pinned = subject.device.alloc_pinned(data.len())?;
    pinned.as_mut_slice()?.copy_from_slice(&zeros);
    queue.copy_box(&mut pinned, part(to)?, &source, part(from)?)?;
    same(what("copied to the host"), pinned.as_slice()?, &expected)?;

    let mut target = queue.upload(&zeros)?;
    queue.copy_box(&mut target, part(to)?, &source, part(from)?)?;
    same(what("copied"), &queue.download(&target)?, &expected)?;

    queue.fill_box(&mut target, part(filled)?, data[1])?;
    indices(filled).for_each(|index| expected[index] = data[1]);
    same(what("filled"), &queue.download(&target)?, &expected)
}

pub fn peer_copy(subject: &Subject) -> Checked {
    let Some(peer) = &subject.peer else {
        return Err(Stop::Skip("no second GPU of its kind is under test".into()));
    };
    let (queue, other_queue) = (&subject.queue, Device::select(peer)?.queue()?);
    for length in [3, 300_001] {
        let data = words(length, 5 + length as u32);
        let here = queue.upload(&data)?;
        let (mut there, mut back) = (other_queue.alloc(length)?, queue.alloc(length)?);
        queue.copy(&mut there, &here)?;
        let what = format_args!("words that were copied to {peer}");
        same(what, &other_queue.download(&there)?, &data)?;
        queue.copy(&mut back, &there)?;
        let what = format_args!("words that were copied from {peer}");
        same(what, &queue.download(&back)?, &data)?;
    }
    Ok(())
}
