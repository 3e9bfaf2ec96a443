//! Recording once and replaying.

use crate::harness::{KERNELS, Subject, load, refused, stall};
use offload::ErrorKind::InvalidArgument;
use offload::{Graph, Grid, Queue, Result};

cases![
    a_graph_replays_launches_copies_and_fills,
    each_replay_keeps_its_own_arguments,
    a_graph_is_ordered_against_other_queues,
    a_graph_keeps_what_it_uses,
    an_empty_graph_does_nothing,
    a_graph_refuses_bad_input,
];

pub fn replay(graph: &mut Graph, queue: &Queue) -> Result<()> {
    // SAFETY: each case sizes its buffers for its grids, and holds no slice of them.
    unsafe { graph.replay(queue) }
}

fn a_graph_replays_launches_copies_and_fills(t: &Subject) -> Result<()> {
    let (mut input, mut output) = (
        t.device.alloc_pinned::<u32>(6)?,
        t.device.alloc_pinned::<u32>(6)?,
    );
    let (mut data, mut triples) = (t.queue.zeros::<u32>(6)?, t.queue.zeros::<[u8; 3]>(50)?);
    let mut recording = t.device.record_graph()?;
    recording.copy(&mut data, &input)?;
    recording.fill(data.slice_mut(..2)?, 70)?;
    recording.launch(&t.kernel("bump")?, Grid::new(2, 3), (&mut data,))?;
    recording.launch(
        &t.kernel("reverse")?,
        Grid::new(1, 6).shared_bytes(24),
        (&mut data, 1_u32),
    )?;
    recording.copy(&mut output, &data)?;
    recording.fill(&mut triples, [1, 2, 3])?;
    let mut graph = recording.build()?;
    assert_eq!(t.queue.download(&data)?, [0; 6], "recording runs nothing");
    for base in [0, 100] {
        input
            .as_mut_slice()?
            .copy_from_slice(&[0, 1, 2, 3, 4, 5].map(|index| base + index));
        replay(&mut graph, &t.queue)?;
        assert_eq!(
            output.as_slice()?,
            [base + 6, base + 5, base + 4, base + 3, 71, 71]
        );
    }
    assert_eq!(t.queue.download(&triples)?, [[1, 2, 3]; 50]);
    Ok(())
}

fn each_replay_keeps_its_own_arguments(t: &Subject) -> Result<()> {
    let (mut digits, mut next) = (t.queue.zeros::<u32>(1)?, t.device.alloc::<u32>(1)?);
    let (kernel, mut recording) = (t.kernel("affine")?, t.device.record_graph()?);
    recording.launch(&t.kernel("empty")?, Grid::new(0, 1), ())?;
    let append = recording.launch(
        &kernel,
        Grid::new(1, 1),
        (&mut next, &digits, 10_u32, 0_u32, 1_u32),
    )?;
    recording.copy(&mut digits, &next)?;
    let mut graph = recording.build()?;
    stall(&t.queue)?;
    for digit in 1..=5_u32 {
        graph.set_argument(append, 3, digit)?;
        replay(&mut graph, &t.queue)?;
    }
    replay(&mut graph, &t.queue)?;
    assert_eq!(t.queue.download(&digits)?, [123_455]);
    Ok(())
}

fn a_graph_is_ordered_against_other_queues(t: &Subject) -> Result<()> {
    let (other, mut counter) = (t.device.queue()?, t.queue.zeros::<u32>(1)?);
    let (bump, mut recording) = (t.kernel("bump")?, t.device.record_graph()?);
    (0..100).try_for_each(|_| {
        recording
            .launch(&bump, Grid::new(1, 1), (&mut counter,))
            .map(drop)
    })?;
    let mut graph = recording.build()?;
    stall(&other)?;
    other.fill(&mut counter, 1000)?;
    replay(&mut graph, &t.queue)?;
    replay(&mut graph, &other)?;
    assert_eq!(t.queue.download(&counter)?, [1200]);
    Ok(())
}

fn a_graph_keeps_what_it_uses(t: &Subject) -> Result<()> {
    let kernel = load(&t.device, &KERNELS)?.kernel("affine")?;
    let (source, mut out) = (t.queue.upload(&[4_u32; 3])?, t.queue.zeros::<u32>(3)?);
    let mut recording = t.device.record_graph()?;
    recording.launch(
        &kernel,
        Grid::new(1, 3),
        (&mut out, &source, 2_u32, 1_u32, 3_u32),
    )?;
    t.queue.synchronize()?;
    drop((kernel, source));
    let mut graph = recording.build()?;
    t.queue.upload(&[0_u32; 3])?;
    stall(&t.queue)?;
    replay(&mut graph, &t.queue)?;
    drop(graph);
    t.device.queue()?.upload(&[0_u32; 3])?;
    assert_eq!(t.queue.download(&out)?, [9; 3]);
    Ok(())
}

fn an_empty_graph_does_nothing(t: &Subject) -> Result<()> {
    let (mut recording, mut counter) = (t.device.record_graph()?, t.queue.upload(&[1_u32])?);
    recording.launch(&t.kernel("bump")?, Grid::new(0, 1), (&mut counter,))?;
    recording.fill(counter.slice_mut(..0)?, 2)?;
    replay(&mut recording.build()?, &t.queue)?;
    replay(&mut t.device.record_graph()?.build()?, &t.queue)?;
    assert_eq!(t.queue.download(&counter)?, [1]);
    Ok(())
}

fn a_graph_refuses_bad_input(t: &Subject) -> Result<()> {
    let (x, mut y) = (t.queue.upload(&[1.0_f32])?, t.queue.upload(&[2.0_f32])?);
    let (saxpy, one, mut recording) = (
        t.kernel("saxpy")?,
        Grid::new(1, 1),
        t.device.record_graph()?,
    );
    refused(
        recording.launch(&saxpy, one, (3.0_f32, &x)),
        InvalidArgument,
        &["takes 4"],
    );
    let node = recording.launch(&saxpy, one, (3.0_f32, &x, &mut y, 1_u32))?;
    let mut graph = recording.build()?;
    refused(
        graph.set_argument(node, 0, 1.0_f64),
        InvalidArgument,
        &["8 bytes", "4 bytes"],
    );
    refused(
        graph.set_argument(node, 1, 0_u64),
        InvalidArgument,
        &["takes a pointer"],
    );
    refused(
        graph.set_argument(node, 4, 0_u32),
        InvalidArgument,
        &["no argument 4"],
    );
    let stranger = t
        .device
        .record_graph()?
        .launch(&t.kernel("empty")?, one, ())?;
    refused(
        graph.set_argument(stranger, 0, 1.0_f32),
        InvalidArgument,
        &["another graph"],
    );
    for other in t.others() {
        refused(
            replay(&mut graph, &other.queue()?),
            InvalidArgument,
            &[&other.to_string()],
        );
    }
    replay(&mut graph, &t.queue)?;
    assert_eq!(t.queue.download(&y)?, [5.0]);
    Ok(())
}
