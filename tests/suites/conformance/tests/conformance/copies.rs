//! Copies in every direction, and fills.

use crate::any_buffer::Any;
use crate::harness::{Subject, affine, assert_same, random_bytes, stall};
use offload::{Device, Pod, Queue, Result, SliceMut};

cases![
    ordinary_memory_of_odd_sizes,
    ordinary_memory_in_many_chunks,
    a_write_has_consumed_its_source,
    between_all_kinds_of_memory,
    within_one_buffer,
    to_and_from_every_other_device,
    fills_with_any_pattern_and_alignment,
    large_fills,
    empty_buffers_copies_and_fills,
];

/// The value of the bytes around a range, which must not change.
const GUARD: u8 = 0xee;

fn guarded(before: usize, data: &[u8]) -> Vec<u8> {
    [&vec![GUARD; before], data, &[GUARD; 9]].concat()
}

fn round_trip(t: &Subject, offset: usize, len: usize) -> Result<()> {
    let data = random_bytes(len as u64, len + 1);
    let mut buffer = t.queue.upload(&guarded(offset, &vec![0; len]))?;
    t.queue
        .write(buffer.slice_mut(offset..offset + len)?, &data[1..])?;
    assert_same(
        &t.queue.download(&buffer)?,
        &guarded(offset, &data[1..]),
        ("write", offset, len),
    );
    let mut back = guarded(3, &vec![0; len]);
    t.queue
        .read(buffer.slice(offset..offset + len)?, &mut back[3..3 + len])?;
    assert_same(&back, &guarded(3, &data[1..]), ("read", offset, len));
    Ok(())
}

fn ordinary_memory_of_odd_sizes(t: &Subject) -> Result<()> {
    let lens = [1, 3, 255, 4097, 65_535, 65_536, 65_537, (256 << 10) + 1];
    (0..)
        .zip(lens)
        .try_for_each(|(offset, len)| round_trip(t, offset, len))
}

fn ordinary_memory_in_many_chunks(t: &Subject) -> Result<()> {
    round_trip(t, 0, (1 << 20) + 1)?;
    round_trip(t, 5, (13 << 20) - 3)?;
    assert!(t.device.staging_bytes() < 128 << 20);
    Ok(())
}

fn a_write_has_consumed_its_source(t: &Subject) -> Result<()> {
    for len in [4, 5000, 200_000, 3 << 20] {
        let (mut data, mut buffer) = (random_bytes(1, len), t.device.alloc::<u8>(len)?);
        stall(&t.queue)?;
        t.queue.write(&mut buffer, &data)?;
        data.fill(0);
        assert_same(&t.queue.download(&buffer)?, &random_bytes(1, len), len);
    }
    Ok(())
}

/// Copies on `queue` from each kind of memory of one device to each kind of another.
fn copy_each_kind(queue: &Queue, to: &Device, from: &Device) -> Result<()> {
    const LEN: usize = 3001;
    let (reader, writer) = (to.queue()?, from.queue()?);
    let mut targets = Any::of_each_kind(to, guarded(2, &[0; LEN]).len())?;
    for (seed, (from_kind, mut source)) in (0..).zip(Any::of_each_kind(from, 1 + LEN)?) {
        let data = random_bytes(seed, 1 + LEN);
        writer.write(source.target(), &data)?;
        for (to_kind, target) in &mut targets {
            reader.write(target.target(), &guarded(2, &[0; LEN]))?;
            queue.copy(
                target.target().slice_mut(2..2 + LEN)?,
                source.source().slice(1..)?,
            )?;
            let what = format!("{from} {from_kind} to {to} {to_kind}");
            assert_same(
                &reader.download(target.source())?,
                &guarded(2, &data[1..]),
                what,
            );
        }
    }
    Ok(())
}

fn between_all_kinds_of_memory(t: &Subject) -> Result<()> {
    copy_each_kind(&t.queue, &t.device, &t.device)
}

fn within_one_buffer(t: &Subject) -> Result<()> {
    let mut buffer = t.queue.upload(&[1_u32, 2, 3, 0, 0, 0])?;
    let (front, mut back) = SliceMut::from(&mut buffer).split_at(3)?;
    t.queue.copy(&mut back, &front)?;
    affine(&t.queue, &t.kernel("affine")?, front, &back, (10, 0))?;
    assert_eq!(t.queue.download(&buffer)?, [10, 20, 30, 1, 2, 3]);
    Ok(())
}

fn to_and_from_every_other_device(t: &Subject) -> Result<()> {
    t.others().try_for_each(|other| {
        copy_each_kind(&t.queue, &other, &t.device)?;
        copy_each_kind(&t.queue, &t.device, &other)?;
        copy_each_kind(&t.queue, &other, &other)
    })
}

/// Fills `count` patterns of `N` bytes at `offset` bytes into an allocation.
fn fill_at<const N: usize>(t: &Subject, offset: usize, count: usize, pattern: [u8; N]) -> Result<()>
where
    [u8; N]: Pod,
{
    let whole = t.queue.upload(&guarded(offset, &vec![0; N * count]))?;
    // SAFETY: the range lies in `whole`, which outlives its work. Both are used on one queue.
    let mut part = unsafe {
        t.device
            .adopt_buffer::<[u8; N]>(whole.device_address() + offset as u64, count, ())?
    };
    t.queue.fill(&mut part, pattern)?;
    assert_same(
        &t.queue.download(&whole)?,
        &guarded(offset, &pattern.repeat(count)),
        (N, offset, count),
    );
    Ok(())
}

fn counting<const N: usize>() -> [u8; N] {
    std::array::from_fn(|index| (index % 251 + 1) as u8)
}

fn fills_with_any_pattern_and_alignment(t: &Subject) -> Result<()> {
    for (offset, count) in [(0, 1), (0, 64), (1, 5), (2, 37), (4, 33), (16, 7)] {
        macro_rules! sizes {
            ($($size:literal)*) => { $(fill_at::<$size>(t, offset, count, counting())?;)* };
        }
        sizes!(1 2 3 4 8 12 16 128 300);
        fill_at(t, offset, count, [7; 8])?;
        fill_at(t, offset, count, [1, 2, 1, 2, 1, 2])?;
    }
    let (mut pinned, mut managed) = (t.device.alloc_pinned(5)?, t.device.alloc_managed(5)?);
    t.queue.fill(&mut pinned, [1_u16, 2, 3])?;
    t.queue.fill(&mut managed, 0x0102_0304_u32)?;
    assert_eq!(pinned.as_slice()?, [[1, 2, 3]; 5]);
    assert_eq!(managed.as_slice()?, [0x0102_0304; 5]);
    Ok(())
}

fn large_fills(t: &Subject) -> Result<()> {
    fill_at::<4>(t, 0, 300_001, counting())?;
    fill_at::<16>(t, 0, 70_001, counting())?;
    fill_at::<7>(t, 3, 160_001, counting())?;
    fill_at::<70_001>(t, 0, 17, counting())
}

fn empty_buffers_copies_and_fills(t: &Subject) -> Result<()> {
    let mut full = t.queue.upload(&[1_u8, 2, 3])?;
    for (kind, mut empty) in Any::of_each_kind(&t.device, 0)? {
        t.queue.write(empty.target(), &[])?;
        t.queue.fill(empty.target(), 9)?;
        t.queue.copy(empty.target(), full.slice(3..)?)?;
        t.queue.copy(full.slice_mut(1..1)?, empty.source())?;
        assert_eq!(t.queue.download(empty.source())?.len(), 0, "{kind}");
    }
    assert_eq!(t.device.alloc_pinned::<u64>(0)?.as_slice()?.len(), 0);
    assert_eq!(t.queue.download(&full)?, [1, 2, 3]);
    Ok(())
}
