//! Kinds of memory, and the pools.

use crate::harness::{KINDS, Subject, affine, eventually, refused, stall};
use offload::{ErrorKind, Grid, MemoryKind, Result};

cases![
    kernels_use_host_visible_memory_in_place,
    kernels_use_registered_memory_in_place,
    a_registered_vector_comes_back,
    registered_vectors_may_share_a_page,
    allocations_are_aligned_and_apart,
    the_pool_reuses_and_reports,
    the_pool_keeps_to_its_limit,
    an_absurd_size_is_out_of_memory,
];

fn kernels_use_host_visible_memory_in_place(t: &Subject) -> Result<()> {
    let (device, kernel) = (&t.device, t.kernel("affine")?);
    let (mut pinned, mut managed) = (
        device.alloc_pinned::<u32>(3)?,
        device.alloc_managed::<u32>(3)?,
    );

    pinned.as_mut_slice()?.copy_from_slice(&[1, 2, 3]);
    stall(&t.queue)?;
    affine(&t.queue, &kernel, &mut managed, &pinned, (10, 0))?;
    managed.as_mut_slice()?[0] += 5;
    stall(&t.queue)?;
    affine(&t.queue, &kernel, &mut pinned, &managed, (2, 1))?;
    assert_eq!(pinned.as_slice()?, [31, 41, 61]);
    Ok(())
}

fn kernels_use_registered_memory_in_place(t: &Subject) -> Result<()> {
    let mut registered = t.device.register(vec![1_u32, 2, 3])?;
    stall(&t.queue)?;
    t.launch("bump", Grid::new(1, 2), (registered.slice_mut(1..)?,))?;
    assert_eq!(registered.as_slice()?, [1, 3, 4]);
    Ok(())
}

fn a_registered_vector_comes_back(t: &Subject) -> Result<()> {
    let mut data = vec![0_u32; 5000];
    let address = data.as_ptr();
    for value in [7, 8] {
        let (source, mut registered) = (t.queue.upload(&[value; 5000])?, t.device.register(data)?);
        stall(&t.queue)?;
        t.queue.copy(&mut registered, &source)?;
        data = registered.into_vec()?;
        assert!(data.as_ptr() == address && data == [value; 5000]);
    }
    Ok(())
}

fn registered_vectors_may_share_a_page(t: &Subject) -> Result<()> {
    let vectors: Vec<Vec<u32>> = (0..8).map(|value| vec![value; 4]).collect();
    let mut registered: Vec<_> = vectors
        .into_iter()
        .map(|data| t.device.register(data))
        .collect::<Result<_, _>>()?;
    let mut copy = t.device.alloc::<u32>(4)?;
    while let Some(last) = registered.pop() {
        t.queue.copy(&mut copy, &last)?;
        assert_eq!(t.queue.download(&copy)?, last.into_vec()?);
        assert_eq!(t.queue.download(&copy)?, [registered.len() as u32; 4]);
    }
    Ok(())
}

fn allocations_are_aligned_and_apart(t: &Subject) -> Result<()> {
    let lens = [1, 1, 255, 256, 257, 4097, 70_000, 70_000];
    let upload = |(value, len): (u8, usize)| t.queue.upload(&vec![value; len]);
    let buffers: Vec<_> = (1..).zip(lens).map(upload).collect::<Result<_>>()?;
    for (value, buffer) in (1..).zip(&buffers) {
        assert_eq!(buffer.device_address() % 256, 0);
        assert!(
            t.queue.download(buffer)? == vec![value; buffer.len()],
            "buffer {value} was overwritten"
        );
    }
    Ok(())
}

/// Allocates `bytes` of `kind`, and returns what frees it when dropped.
fn allocate(t: &Subject, kind: MemoryKind, bytes: usize) -> Result<Box<dyn Send>> {
    Ok(match kind {
        MemoryKind::Pinned => Box::new(t.device.alloc_pinned::<u8>(bytes)?),
        MemoryKind::Managed => Box::new(t.device.alloc_managed::<u8>(bytes)?),
        _ => Box::new(t.device.alloc::<u8>(bytes)?),
    })
}

const MIB: usize = 1 << 20;

fn the_pool_reuses_and_reports(t: &Subject) -> Result<()> {
    for kind in KINDS {
        t.device.empty_pools()?;
        let start = t.device.pool_stats(kind)?;
        let change = || {
            t.device.pool_stats(kind).map(|now| {
                let allocations = now.driver_allocations - start.driver_allocations;
                (
                    now.live_bytes,
                    now.cached_bytes,
                    allocations,
                    now.reuses - start.reuses,
                )
            })
        };
        let buffer = allocate(t, kind, MIB)?;
        assert_eq!(change()?, (MIB, 0, 1, 0), "{kind:?}");
        drop(buffer);
        (0..10).try_for_each(|less| allocate(t, kind, MIB - less).map(drop))?;
        assert_eq!(change()?, (0, MIB, 1, 10), "{kind:?}");
        t.device.empty_pools()?;
        assert_eq!(change()?, (0, 0, 1, 10), "{kind:?}");
    }
    assert_eq!(t.device.staging_bytes(), 0);
    Ok(())
}

fn the_pool_keeps_to_its_limit(t: &Subject) -> Result<()> {
    for kind in KINDS {
        t.device.empty_pools()?;
        let usual = t.device.pool_stats(kind)?.limit_bytes;
        t.device.set_pool_limit(kind, 2 * MIB)?;
        drop(
            (0..5)
                .map(|_| allocate(t, kind, MIB))
                .collect::<Result<Vec<_>>>()?,
        );
        eventually("the pool shrinks", || {
            t.device
                .pool_stats(kind)
                .is_ok_and(|pool| pool.cached_bytes == 2 * MIB)
        });
        t.device.set_pool_limit(kind, 0)?;
        assert_eq!(t.device.pool_stats(kind)?.cached_bytes, 0);
        t.device.set_pool_limit(kind, usual)?;
    }
    Ok(())
}

fn an_absurd_size_is_out_of_memory(t: &Subject) -> Result<()> {
    for kind in KINDS {
        // Padding the last two to any alignment would wrap them to something small.
        for bytes in [1 << 60, usize::MAX - 100, usize::MAX] {
            refused(
                allocate(t, kind, bytes),
                ErrorKind::OutOfMemory,
                &[&bytes.to_string()],
            );
        }
    }
    let wraps_to_eight = (1 << 61) + 1;
    refused(
        t.device.alloc::<u64>(wraps_to_eight),
        ErrorKind::OutOfMemory,
        &[&wraps_to_eight.to_string()],
    );
    t.assert_usable()
}
