//! The places where the back end does more than pass a call on.

use crate::{Case, case, gpu, hold};
use anyhow::Result;
use offload::{Grid, Pod, Queue};
use std::collections::HashMap;

pub fn cases() -> Vec<Case> {
    vec![
        case!(fills_keep_their_phase_and_their_edges),
        case!(a_graph_has_every_kind_of_node),
        case!(a_link_stub_for_another_gpu_is_passed_over),
        case!(a_copy_within_pinned_memory_does_not_block),
        case!(a_group_takes_all_the_shared_memory),
        case!(registered_vectors_share_a_page),
    ]
}

/// Fills through a view of bytes, which can start at any address.
fn fill_everywhere<const N: usize>(queue: &Queue) -> Result<()>
where
    [u8; N]: Pod,
{
    let pattern: [u8; N] = std::array::from_fn(|index| index as u8 + 1);
    let mut buffer = queue.device().alloc::<u8>(20_000)?;
    for (start, count) in (0..17).flat_map(|start| [1, 2, 5, 1200].map(|count| (start, count))) {
        queue.fill(&mut buffer, 0xee)?;
        let address = buffer.device_address() + start as u64;
        // SAFETY: the view lies in the buffer, and both are used on one queue.
        let mut view = unsafe { queue.device().adopt_buffer::<[u8; N]>(address, count, ()) }?;
        queue.fill(&mut view, pattern)?;
        let mut expected: Vec<u8> = vec![0xee; buffer.len()];
        expected[start..][..count * N].copy_from_slice(&pattern.repeat(count));
        assert!(
            queue.download(&buffer)? == expected,
            "{count} of {N} bytes at {start}"
        );
    }
    Ok(())
}

fn fills_keep_their_phase_and_their_edges() -> Result<()> {
    let (_, queue, _) = gpu()?;
    fill_everywhere::<1>(&queue)?;
    fill_everywhere::<2>(&queue)?;
    fill_everywhere::<4>(&queue)?;
    fill_everywhere::<8>(&queue)?;
    fill_everywhere::<16>(&queue)
}

fn a_graph_has_every_kind_of_node() -> Result<()> {
    let (device, queue, program) = gpu()?;
    let (mut input, mut output) = (
        device.alloc_pinned::<u64>(8)?,
        device.alloc_pinned::<u64>(8)?,
    );
    let (mut first, mut second) = (device.alloc::<u64>(8)?, device.alloc::<u64>(8)?);
    input.as_mut_slice()?.fill(1);
    let mut recording = device.record_graph()?;
    recording.copy(&mut first, &input)?;
    recording.fill(first.slice_mut(2..4)?, 0x5_0000_0005)?;
    recording.fill(first.slice_mut(4..6)?, 7)?;
    recording.launch(&program.kernel("empty")?, Grid::new(1, 1), ())?;
    let arguments = (&mut second, &first, 1_u32, 0_u32, 16_u32);
    let affine = recording.launch(&program.kernel("affine")?, Grid::new(1, 16), arguments)?;
    recording.copy(&mut first, &second)?;
    recording.copy(&mut output, &first)?;
    let mut graph = recording.build()?;
    for times in [2_u32, 3] {
        graph.set_argument(affine, 2, times)?;
        // SAFETY: the kernel stays within the 16 words, and the host holds no slice.
        unsafe { graph.replay(&queue) }?;
        graph.set_argument(affine, 2, 0_u32)?;
        let expected =
            [1, 1, 0x5_0000_0005, 0x5_0000_0005, 7, 7, 1, 1].map(|it| it * u64::from(times));
        assert_eq!(output.as_slice()?, expected);
    }
    Ok(())
}

fn a_copy_within_pinned_memory_does_not_block() -> Result<()> {
    let (device, queue, _) = gpu()?;
    let (mut from, mut to) = (
        device.alloc_pinned::<u32>(3)?,
        device.alloc_pinned::<u32>(3)?,
    );
    let data = queue.upload(&[4, 5, 6])?;
    let gate = hold(&queue)?;
    queue.copy(&mut from, &data)?;
    queue.copy(&mut to, &from)?;
    assert!(gate.send(()).is_ok(), "a copy waited for the queue");
    assert_eq!(to.as_slice()?, [4, 5, 6]);
    Ok(())
}

fn a_group_takes_all_the_shared_memory() -> Result<()> {
    let (_, queue, program) = gpu()?;
    let reverse = program.kernel("reverse")?;
    let bytes = reverse.max_shared_bytes();
    assert_eq!(reverse.groups_per_unit(2, bytes)?, 1);
    let mut data = queue.upload(&[1_u32, 2])?;
    let (grid, stride) = (Grid::new(1, 2).shared_bytes(bytes), bytes as u32 / 4 - 1);
    // SAFETY: the two items use the first and the last shared word.
    unsafe { queue.launch(&reverse, grid, (&mut data, stride)) }?;
    assert_eq!(queue.download(&data)?, [2, 1]);
    Ok(())
}

fn registered_vectors_share_a_page() -> Result<()> {
    let (device, queue, program) = gpu()?;
    // The first allocations fill scattered holes in the heap, and the later ones are neighbours.
    let mut pages: HashMap<usize, Vec<Vec<u32>>> = HashMap::new();
    for vector in (0..10_000).map(|_| vec![0; 3]) {
        pages
            .entry(vector.as_ptr() as usize / 4096)
            .or_default()
            .push(vector);
    }
    let mut vectors = pages.into_values().max_by_key(Vec::len).unwrap_or_default();
    vectors.drain(8..);
    vectors
        .iter_mut()
        .zip(0..)
        .for_each(|(vector, value)| vector.fill(value));
    let registered = vectors.into_iter().map(|vector| device.register(vector));
    // Each is used after its neighbour has been unregistered.
    for (mut buffer, value) in registered
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()
        .zip(1..)
    {
        // SAFETY: there is one counter for each item.
        unsafe { queue.launch(&program.kernel("bump")?, Grid::new(1, 3), (&mut buffer,)) }?;
        assert_eq!(buffer.into_vec()?, [value; 3]);
    }
    Ok(())
}

fn a_link_stub_for_another_gpu_is_passed_over() -> Result<()> {
    let (device, queue, _) = gpu()?;
    let parts = ["images/stub.fatbin", "conformance.offload"];
    let (file, registry) = (
        parts.map(offload_conformance::fixture).concat(),
        offload::Registry::new(),
    );
    // SAFETY: the code is ours and has no constructors, and the file outlives the registry's use.
    let program = unsafe { registry.register(&file).and_then(|()| device.load(&file)) }?;
    let mut counter = queue.zeros::<u32>(1)?;
    for bump in [program.kernel("bump")?, registry.kernel(&device, "bump")?] {
        // SAFETY: there is one counter for the one item.
        unsafe { queue.launch(&bump, offload::Grid::new(1, 1), (&mut counter,)) }?;
    }
    assert_eq!(queue.download(&counter)?, [2]);
    Ok(())
}
