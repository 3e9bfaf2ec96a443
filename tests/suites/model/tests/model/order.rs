//! Operations on time itself: callbacks, events and waits.

use crate::worker::Worker;
use offload::{Event, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

/// Events that wait for any thread to use them.
const TICKETS: usize = 2;

/// An event, and a flag that a callback before it sets. Only the event orders the two.
#[derive(Clone)]
pub struct Ticket {
    event: Event,
    is_stamped: Arc<AtomicBool>,
}

impl Ticket {
    #[track_caller]
    fn assert_stamped(&self) {
        let is_stamped = self.is_stamped.load(Ordering::Relaxed);
        assert!(is_stamped, "an event ended before the callback ahead of it");
    }
}

/// Polls only when it is woken, so a lost wake-up hangs.
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = std::pin::pin!(future.into_future());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

impl Worker<'_> {
    /// Holds up a queue, so that work which lacks a dependency on it runs too early.
    pub fn stall(&mut self) -> Result<()> {
        let pause = Duration::from_micros(self.rng.u64(..200));
        self.queue()?.call_host(move || thread::sleep(pause))
    }

    pub fn issue_ticket(&mut self) -> Result<()> {
        let (queue, is_stamped) = (self.queue()?, Arc::<AtomicBool>::default());
        let stamp = Arc::clone(&is_stamped);
        queue.call_host(move || stamp.store(true, Ordering::Relaxed))?;
        let event = match self.rng.bool() {
            true => queue.record()?,
            false => queue.record_timed()?,
        };
        let mut tickets = self.world.tickets.lock();
        tickets.insert(0, Ticket { event, is_stamped });
        tickets.truncate(TICKETS);
        drop(tickets);
        self.redeem_ticket()
    }

    pub fn redeem_ticket(&mut self) -> Result<()> {
        let Some(ticket) = self.rng.choice(&*self.world.tickets.lock()).cloned() else {
            return Ok(());
        };
        match self.rng.u32(..6) {
            0 => ticket.event.wait()?,
            1 => block_on(&ticket.event)?,
            2 if ticket.event.is_finished()? => {}
            2 => return Ok(()),
            _ => {
                let queue = self.queue()?;
                queue.wait_for(&ticket.event)?;
                return queue.call_host(move || ticket.assert_stamped());
            }
        }
        ticket.assert_stamped();
        Ok(())
    }

    pub fn synchronize(&mut self) -> Result<()> {
        let (queue, has_run) = (self.queue()?, Arc::<AtomicBool>::default());
        let ran = Arc::clone(&has_run);
        queue.call_host(move || ran.store(true, Ordering::Relaxed))?;
        match self.rng.bool() {
            true => queue.synchronize()?,
            false => queue.device().synchronize()?,
        }
        assert!(has_run.load(Ordering::Relaxed), "a wait ended too early");
        Ok(())
    }
}
