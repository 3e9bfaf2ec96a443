//! A callback can read a buffer whose work lies before it.

use crate::harness::Subject;
use offload::{Queue, Result};
use std::sync::mpsc;

cases![
    a_callback_reads_what_its_queue_filled,
    a_callback_reads_what_its_queue_waited_for,
];

const ROUNDS: u32 = 100;

/// Has `writer` fill buffers, and callbacks on the subject's queue read them. `order` runs in between.
fn read_in_callbacks(t: &Subject, writer: &Queue, order: impl Fn() -> Result<()>) -> Result<()> {
    let (sender, reads) = mpsc::channel();
    for round in 0..ROUNDS {
        let (mut pinned, sender) = (t.device.alloc_pinned::<u32>(4)?, sender.clone());
        writer.fill(&mut pinned, round)?;
        order()?;
        t.queue
            .call_host(move || _ = sender.send(pinned.as_slice().map(<[u32]>::to_vec)))?;
        // Some callbacks find an idle queue, and the others a busy one.
        if round % 10 == 0 {
            t.queue.synchronize()?;
        }
    }
    t.queue.synchronize()?;
    let found: Vec<Vec<u32>> = reads.try_iter().collect::<Result<_>>()?;
    assert_eq!(found, Vec::from_iter((0..ROUNDS).map(|round| [round; 4])));
    Ok(())
}

fn a_callback_reads_what_its_queue_filled(t: &Subject) -> Result<()> {
    read_in_callbacks(t, &t.queue, || Ok(()))
}

fn a_callback_reads_what_its_queue_waited_for(t: &Subject) -> Result<()> {
    let writer = t.device.queue()?;
    read_in_callbacks(t, &writer, || t.queue.wait_for(&writer.record()?))
}
