//! Code that serves queues and graphs alike, and recorded launches that change between replays.

use crate::graphs::replay;
use crate::harness::{Subject, refused, stall};
use offload::ErrorKind::{InvalidArgument, Unsupported};
use offload::{Backend, Buffer, Enqueue, Grid, Kernel, MemoryKind, Result};

cases![
    the_same_code_adds_to_a_queue_and_to_a_graph,
    each_replay_keeps_its_own_buffers,
    a_new_buffer_is_ordered_and_kept_in_place_of_the_old,
    each_replay_keeps_its_own_grid,
    a_grid_can_become_empty_and_return,
    a_refused_change_leaves_the_graph_as_it_was,
    a_driver_without_captures_says_so,
];

/// Makes `[a, b]` into `[10 * b + 3, 7]`.
fn step<E: Enqueue>(
    to: &mut E,
    affine: &Kernel,
    [words, spare]: [&mut Buffer<u32>; 2],
) -> Result<E::Launch> {
    to.copy(&mut *spare, words.slice(1..)?)?;
    to.fill(words.slice_mut(1..)?, 7)?;
    // SAFETY: the kernel touches one word of each.
    unsafe {
        to.launch(
            affine,
            Grid::new(1, 1),
            (words, &*spare, 10_u32, 3_u32, 1_u32),
        )
    }
}

fn the_same_code_adds_to_a_queue_and_to_a_graph(t: &Subject) -> Result<()> {
    let (mut words, mut spare) = (t.queue.upload(&[0, 1])?, t.queue.zeros(1)?);
    let (affine, mut recording) = (t.kernel("affine")?, t.device.record_graph()?);
    let node = step(&mut recording, &affine, [&mut words, &mut spare])?;
    step(&mut &t.queue, &affine, [&mut words, &mut spare])?;
    assert_eq!(t.queue.download(&words)?, [13, 7]);
    step(&mut t.device.queue()?, &affine, [&mut words, &mut spare])?;
    assert_eq!(t.queue.download(&words)?, [73, 7]);
    let mut graph = recording.build()?;
    graph.set_argument(node, 3, 5_u32)?;
    replay(&mut graph, &t.queue)?;
    assert_eq!(t.queue.download(&words)?, [75, 7]);
    Ok(())
}

fn each_replay_keeps_its_own_buffers(t: &Subject) -> Result<()> {
    for is_held in [false, true] {
        let (mut a, mut b) = (t.queue.upload(&[0_u32, 0])?, t.queue.upload(&[0_u32, 0])?);
        let mut recording = t.device.record_graph()?;
        let arguments = (&mut a, &b, 10_u32, 1_u32, 1_u32);
        let node = recording.launch(&t.kernel("affine")?, Grid::new(1, 1), arguments)?;
        let mut graph = recording.build()?;
        if is_held {
            stall(&t.queue)?;
        }
        for _ in 0..4 {
            graph.set_buffer(node, 0, &mut a)?;
            graph.set_buffer(node, 1, &b)?;
            replay(&mut graph, &t.queue)?;
            std::mem::swap(&mut a, &mut b);
        }
        graph.set_buffer(node, 0, a.slice_mut(1..)?)?;
        graph.set_buffer(node, 1, &b)?;
        replay(&mut graph, &t.queue)?;
        assert_eq!(t.queue.download(&a)?, [111, 11111]);
        assert_eq!(t.queue.download(&b)?, [1111, 0]);
    }
    Ok(())
}

fn a_new_buffer_is_ordered_and_kept_in_place_of_the_old(t: &Subject) -> Result<()> {
    let live = || Ok::<_, offload::Error>(t.device.pool_stats(MemoryKind::Device)?.live_bytes);
    let (other, mut out) = (t.device.queue()?, t.queue.zeros::<u32>(1)?);
    let (old, mut new) = (t.queue.zeros::<u32>(1 << 18)?, t.queue.zeros::<u32>(1)?);
    let mut recording = t.device.record_graph()?;
    let arguments = (&mut out, &old, 2_u32, 0_u32, 1_u32);
    let node = recording.launch(&t.kernel("affine")?, Grid::new(1, 1), arguments)?;
    let mut graph = recording.build()?;
    let before = live()?;
    drop(old);
    assert_eq!(live()?, before);
    stall(&other)?;
    other.fill(&mut new, 21)?;
    graph.set_buffer(node, 1, &new)?;
    drop(new);
    assert_eq!(live()?, before - (1 << 20));
    replay(&mut graph, &t.queue)?;
    assert_eq!(t.queue.download(&out)?, [42]);
    Ok(())
}

fn each_replay_keeps_its_own_grid(t: &Subject) -> Result<()> {
    let (mut data, mut recording) = (t.queue.zeros::<u32>(6)?, t.device.record_graph()?);
    let bump = recording.launch(&t.kernel("bump")?, Grid::new(1, 1), (&mut data,))?;
    let one = Grid::new(1, 1).shared_bytes(4);
    let reverse = recording.launch(&t.kernel("reverse")?, one, (&mut data, 1_u32))?;
    let mut graph = recording.build()?;
    for grid in [Grid::new(1, 1), Grid::new(3, 1), Grid::new(2, 2)] {
        graph.set_grid(bump, grid)?;
        replay(&mut graph, &t.queue)?;
    }
    graph.set_argument(reverse, 1, 1000_u32)?;
    graph.set_grid(reverse, Grid::new(1, 6).shared_bytes(24_000))?;
    replay(&mut graph, &t.queue)?;
    assert_eq!(t.queue.download(&data)?, [0, 0, 2, 3, 3, 4]);
    Ok(())
}

fn a_grid_can_become_empty_and_return(t: &Subject) -> Result<()> {
    let (mut digits, mut copy) = (t.queue.zeros::<u32>(1)?, t.queue.zeros::<u32>(1)?);
    let (affine, mut recording) = (t.kernel("affine")?, t.device.record_graph()?);
    let mut nodes = Vec::new();
    for (digit, groups) in [(1_u32, 0), (2, 1), (3, 0)] {
        recording.copy(&mut copy, &digits)?;
        let arguments = (&mut digits, &copy, 10_u32, digit, 1_u32);
        nodes.push(recording.launch(&affine, Grid::new(groups, 1), arguments)?);
    }
    let mut graph = recording.build()?;
    // The argument of a launch that does not run is kept for when it does.
    graph.set_argument(nodes[2], 3, 4_u32)?;
    for groups in [[0, 1, 0], [1, 1, 1], [0, 0, 0], [1, 0, 1], [0, 1, 1]] {
        for (node, groups) in nodes.iter().zip(groups) {
            graph.set_grid(*node, Grid::new(groups, 1))?;
        }
        replay(&mut graph, &t.queue)?;
    }
    assert_eq!(t.queue.download(&digits)?, [21_241_424]);
    Ok(())
}

fn a_refused_change_leaves_the_graph_as_it_was(t: &Subject) -> Result<()> {
    let (x, mut y) = (t.queue.upload(&[1.0_f32])?, t.queue.upload(&[2.0_f32])?);
    let mut recording = t.device.record_graph()?;
    let node = recording.launch(
        &t.kernel("saxpy")?,
        Grid::new(1, 1),
        (3.0_f32, &x, &mut y, 1_u32),
    )?;
    let mut graph = recording.build()?;
    let stranger = (t.device.record_graph()?).launch(&t.kernel("empty")?, Grid::new(1, 1), ())?;
    let too_wide = Grid::new(1, 1 << 20);
    refused(
        graph.set_buffer(node, 0, &x),
        InvalidArgument,
        &["`saxpy`", "is a buffer"],
    );
    refused(
        graph.set_buffer(node, 9, &x),
        InvalidArgument,
        &["no argument 9"],
    );
    refused(
        graph.set_grid(node, too_wide),
        InvalidArgument,
        &["`saxpy`", "group size"],
    );
    refused(
        graph.set_grid(stranger, Grid::new(1, 1)),
        InvalidArgument,
        &["another graph"],
    );
    for other in t.others().filter(|other| other.backend() != Backend::Host) {
        let theirs = other.alloc::<f32>(1)?;
        refused(
            graph.set_buffer(node, 1, &theirs),
            InvalidArgument,
            &["cannot reach"],
        );
    }
    replay(&mut graph, &t.queue)?;
    assert_eq!(t.queue.download(&y)?, [5.0]);
    Ok(())
}

fn a_driver_without_captures_says_so(t: &Subject) -> Result<()> {
    let (mut word, mut recording) = (t.queue.zeros::<u32>(1)?, t.device.record_graph()?);
    let recorded = recording.with_native((&mut word,), |stream| stream.is_null());
    match t.device.backend() {
        Backend::Cuda => assert!(!recorded?),
        Backend::Amdgpu if t.device.info().driver_version.starts_with("HIP") => assert!(!recorded?),
        _ => refused(
            recorded,
            Unsupported,
            &["another library", &t.device.to_string()],
        ),
    }
    recording.fill(&mut word, 3)?;
    replay(&mut recording.build()?, &t.queue)?;
    assert_eq!(t.queue.download(&word)?, [3]);
    Ok(())
}
