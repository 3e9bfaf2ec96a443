//! Where Grace Hopper, WSL and Jetson differ from a GPU in an x86-64 server.

use crate::stand_in::{calls_in, configure};
use anyhow::Result;
use offload::{BoxLayout, Grid};
use offload_suite_cuda::{Case, case, gpu, hold_in_driver};

pub fn cases() -> Vec<Case> {
    vec![
        case!(a_small_upload_has_read_its_source, |process, _| {
            configure(process, &[("HOST_PAGE_TABLES", "1")])
        }),
        case!(
            copies_of_memory_that_is_mapped_elsewhere_do_not_block,
            |process, _| { configure(process, &[("MAPS_ELSEWHERE", "1")]) }
        ),
        case!(a_graph_with_such_copies_is_one_call, |process, _| {
            configure(process, &[("MAPS_ELSEWHERE", "1")])
        }),
    ]
}

fn a_small_upload_has_read_its_source() -> Result<()> {
    let (_, queue, _) = gpu()?;
    let (mut buffer, mut source) = (queue.zeros::<u32>(4)?, vec![7_u32; 4]);
    let gate = hold_in_driver(&queue)?;
    queue.write(&mut buffer, &source)?;
    source.fill(9);
    gate.send(())?;
    assert_eq!(queue.download(&buffer)?, [7; 4]);
    Ok(())
}

fn copies_of_memory_that_is_mapped_elsewhere_do_not_block() -> Result<()> {
    let (device, queue, program) = gpu()?;
    let words: Vec<u32> = (0..256).collect();
    let mut first = device.register(words.clone())?;
    let mut second = device.register(vec![0_u32; 256])?;
    let (mut pinned, mut on_gpu) = (device.alloc_pinned::<u32>(256)?, queue.zeros::<u32>(256)?);
    let whole = BoxLayout::new([128, 2]);
    let (left, right) = (whole.part([0, 0], [64, 2])?, whole.part([64, 0], [64, 2])?);
    let bump = program.kernel("bump")?;
    // SAFETY: there is one word for each item.
    unsafe { queue.launch(&bump, Grid::new(1, 256), (&mut first,)) }?;

    let gate = hold_in_driver(&queue)?;
    queue.copy(&mut pinned, &first)?;
    queue.copy(&mut second, &pinned)?;
    queue.copy_box(&mut first, right, &second, left)?;
    queue.copy_box(&mut on_gpu, left, &first, right)?;
    queue.copy(second.slice_mut(1..)?, on_gpu.slice(..255)?)?;
    gate.send(())?;

    let expected = |index: u32| if index % 128 < 64 { index + 1 } else { 0 };
    assert_eq!(
        second.as_slice()?[1..],
        Vec::from_iter((0..255).map(expected))
    );
    Ok(())
}

fn a_graph_with_such_copies_is_one_call() -> Result<()> {
    let (device, queue, program) = gpu()?;
    let (mut host, mut on_gpu) = (device.register(vec![41_u32])?, queue.zeros::<u32>(1)?);
    let mut recording = device.record_graph()?;
    recording.copy(&mut on_gpu, &host)?;
    recording.launch(&program.kernel("bump")?, Grid::new(1, 1), (&mut on_gpu,))?;
    recording.copy(&mut host, &on_gpu)?;
    let mut graph = recording.build()?;
    let calls = calls_in(["cuGraphLaunch", "cuMemcpy"], || {
        // SAFETY: there is one counter for the one item.
        Ok(unsafe { graph.replay(&queue) }?)
    })?;
    assert_eq!(calls, [1, 0]);
    assert_eq!(host.as_slice()?, [42]);
    Ok(())
}
