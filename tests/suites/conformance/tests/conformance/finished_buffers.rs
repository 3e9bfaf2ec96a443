//! Reading a finished buffer does not wait for later work of the queue that wrote it.

use crate::harness::{PATIENCE, Subject, affine, launch, while_held};
use offload::{Buffer, Grid, HostBuffer, Kernel, Queue, Result};
use std::sync::{Mutex, mpsc};

cases![
    a_read_does_not_wait_for_a_later_gate,
    a_read_does_not_wait_for_a_later_wait,
];

pub const CPU_CASES: &[crate::Case] = &[(
    "a_read_does_not_wait_for_a_later_kernel",
    a_read_does_not_wait_for_a_later_kernel,
)];

/// Buffers that the subject's queue has been asked to write. No one has waited for that yet.
struct Written {
    pinned: HostBuffer<u32>,
    downloaded: Buffer<u32>,
    launched_on: Buffer<u32>,
    reader: Queue,
    affine: Kernel,
}

impl Written {
    fn new(t: &Subject) -> Result<Self> {
        let (reader, affine) = (t.device.queue()?, t.kernel("affine")?);
        let mut pinned = t.device.alloc_pinned(4)?;
        t.queue.fill(&mut pinned, 1)?;
        Ok(Self {
            pinned,
            downloaded: t.queue.filled(4, 2)?,
            launched_on: t.queue.filled(4, 3)?,
            reader,
            affine,
        })
    }

    fn read(&self) -> Result<()> {
        assert_eq!(self.pinned.as_slice()?, [1; 4]);
        assert_eq!(self.reader.download(&self.downloaded)?, [2; 4]);
        let mut out = self.reader.zeros::<u32>(4)?;
        affine(
            &self.reader,
            &self.affine,
            &mut out,
            &self.launched_on,
            (10, 1),
        )?;
        assert_eq!(self.reader.download(&out)?, [31; 4]);
        Ok(())
    }
}

fn a_read_does_not_wait_for_a_later_gate(t: &Subject) -> Result<()> {
    let written = Written::new(t)?;
    while_held(&t.queue, || written.read())
}

fn a_read_does_not_wait_for_a_later_wait(t: &Subject) -> Result<()> {
    let (held, written) = (t.device.queue()?, Written::new(t)?);
    while_held(&held, || {
        t.queue.wait_for(&held.record()?)?;
        written.read()
    })?;
    // This time the runtime adds the wait, for a buffer that the held queue writes.
    let (mut late, written) = (t.device.alloc::<u32>(1)?, Written::new(t)?);
    while_held(&held, || {
        held.fill(&mut late, 5)?;
        t.launch("bump", Grid::new(1, 1), (&mut late,))?;
        written.read()
    })?;
    assert_eq!(t.queue.download(&late)?, [6]);
    Ok(())
}

fn a_read_does_not_wait_for_a_later_kernel(t: &Subject) -> Result<()> {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let long = t.device.rust_kernel("long", move |_, ()| {
        let released = released.lock().expect("it has one group");
        let outcome = released.recv_timeout(PATIENCE);
        assert!(outcome.is_ok(), "a read waited for a later kernel");
    })?;
    let written = Written::new(t)?;
    launch(&t.queue, &long, Grid::new(1, 1), ())?;
    written.read()?;
    _ = release.send(());
    t.queue.synchronize()
}
