//! Events, polling, long waits and host callbacks.

use super::compare::{Checked, Stop, advanced, same, words};
use super::subject::Subject;
use offload::Grid;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// A wait for a kernel that takes this long has stopped polling, and must be woken.
const LONG: Duration = Duration::from_millis(25);
const FACTOR: u32 = 1_664_525;

/// What the kernel `spin` gives after 2 to the power of `doublings` steps.
fn spun(doublings: u32) -> u32 {
    let (mut factor, mut addend) = (FACTOR, 1_u32);
    for _ in 0..doublings {
        addend = addend.wrapping_mul(factor).wrapping_add(addend);
        factor = factor.wrapping_mul(factor);
    }
    factor.wrapping_add(addend)
}

/// Polls and waits for ever longer kernels, until one is long.
pub fn events(subject: &Subject) -> Checked {
    let (queue, kernel) = (&subject.queue, subject.kernel("spin")?);
    let mut result = subject.device.alloc_pinned::<u32>(1)?;
    for doublings in (4..30).step_by(2) {
        let mut shortest = Duration::MAX;
        for (how, polls) in [("polled", true), ("waited for", false)] {
            result.as_mut_slice()?.fill(0);
            let began = Instant::now();
            let start = queue.record_timed()?;
            let arguments = (&mut result, FACTOR, 1_u32 << doublings);
            // SAFETY: the one item writes one word.
            unsafe { queue.launch(&kernel, Grid::new(1, 1), arguments) }?;
            let end = queue.record_timed()?;
            while polls && !end.is_finished()? {
                std::thread::sleep(Duration::from_micros(100));
            }
            end.wait()?;
            let what = format_args!("the result of a kernel that was {how}");
            same(what, result.as_slice()?, &[spun(doublings)])?;
            let (on_device, on_host) = (end.elapsed_since(&start)?, began.elapsed());
            // The host's time includes the device's. The two clocks need not agree exactly.
            if on_device > on_host * 2 + Duration::from_millis(1) {
                return Err(Stop::Wrong(format!(
                    "the events are {on_device:?} apart, but the host waited only {on_host:?}"
                )));
            }
            if on_device.is_zero() && doublings >= 16 {
                let reason = "the events before and after a long kernel have the same time";
                return Err(Stop::Wrong(reason.into()));
            }
            shortest = shortest.min(on_host);
        }
        if shortest >= LONG {
            break;
        }
    }
    Ok(())
}

/// Each callback must find what the work before it wrote, and they must run in order.
pub fn callbacks(subject: &Subject) -> Checked {
    const ROUNDS: u32 = 20;
    let (queue, advance) = (&subject.queue, subject.advance()?);
    let mut expected = words(256, 15);
    let mut on_device = queue.upload(&expected)?;
    let (sender, receiver) = mpsc::channel();
    for round in 0..ROUNDS {
        let mut pinned = subject.device.alloc_pinned(expected.len())?;
        advance.launch(queue, &on_device, &mut pinned, round)?;
        let pinned = Arc::new(pinned);
        let (seen, sender) = (pinned.clone(), sender.clone());
        queue.call_host(move || _ = sender.send(seen.as_slice().map(<[u32]>::to_vec)))?;
        queue.copy(&mut on_device, &*pinned)?;
    }
    queue.synchronize()?;
    for round in 0..ROUNDS {
        let missing = |_| Stop::Wrong(format!("only {round} of {ROUNDS} callbacks have run"));
        let seen = receiver.try_recv().map_err(missing)??;
        expected = advanced(&expected, round);
        same(format_args!("what callback {round} saw"), &seen, &expected)?;
    }
    Ok(())
}
