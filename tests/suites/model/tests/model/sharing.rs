//! Operations of another library on a queue's stream. A second queue on that stream plays the library.

use crate::step::{Sink, Step};
use crate::worker::Worker;
use offload::{ErrorKind, Queue, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub struct SharedStream {
    /// It comes first, so that it is dropped before the stream's owner.
    pub guest: Queue,
    pub owner: Arc<Queue>,
}

impl SharedStream {
    /// Shares the queue's stream, if its driver has streams.
    pub fn of(owner: Arc<Queue>) -> Result<Option<Self>> {
        let stream = match owner.native() {
            Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(None),
            stream => stream?,
        };
        // SAFETY: the stream is this device's and its owner is kept. No callback drops the guest.
        let guest = unsafe { owner.device().adopt_queue(stream) }?;
        Ok(Some(Self { guest, owner }))
    }
}

impl Worker<'_> {
    /// Launches through the guest, now and then on a queue that has work from before it was shared.
    pub fn launch_as_guest(&mut self) -> Result<()> {
        let site = self.world.site(&mut self.rng);
        let mut fresh = None;
        if site.shared.is_some() && self.rng.u32(..8) == 0 {
            let (queue, (rng, cell)) = (site.device.queue()?, self.cell());
            queue.call_host(|| std::thread::sleep(Duration::from_micros(200)))?;
            Step::fill(rng, Sink::Queue(&queue), cell)?.apply();
            fresh = SharedStream::of(Arc::new(queue))?;
        }
        match fresh.as_ref().or(site.shared.as_ref()) {
            Some(stream) => self.launch_into(Sink::Guest(stream), site),
            None => Ok(()),
        }
    }

    /// Checks that a wait on the stream's owner covers what the guest added.
    pub fn wait_for_guest(&mut self) -> Result<()> {
        let Some(stream) = &self.world.site(&mut self.rng).shared else {
            return Ok(());
        };
        let has_run = Arc::<AtomicBool>::default();
        let ran = Arc::clone(&has_run);
        (stream.guest).call_host(move || ran.store(true, Ordering::Relaxed))?;
        match self.rng.bool() {
            true => stream.owner.synchronize()?,
            false => stream.owner.record()?.wait()?,
        }
        assert!(
            has_run.load(Ordering::Relaxed),
            "a wait missed the guest's work"
        );
        Ok(())
    }
}
