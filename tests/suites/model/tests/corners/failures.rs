//! A queue's failure reaches those who wait for that queue, and no one else.

use crate::{cpu, eventually, gate};
use offload::{ErrorKind, Queue, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

fn fail(queue: &Queue) -> Result<()> {
    queue.call_host(|| panic!("an intended panic"))
}

fn kind_of(outcome: Result<()>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind())
}

#[test]
fn an_event_reports_the_failure_of_its_dropped_queue() -> Result<()> {
    let device = cpu()?;
    let queue = device.queue()?;
    fail(&queue)?;
    let event = queue.record()?;
    eventually("the work ends", || event.is_finished().unwrap_or(true));
    drop(queue);
    device.queue()?.synchronize()?;
    assert_eq!(kind_of(event.wait()), Some(ErrorKind::Panicked));
    Ok(())
}

#[test]
fn an_event_of_a_dropped_queue_takes_no_later_queue_s_failure() -> Result<()> {
    let device = cpu()?;
    let queue = device.queue()?;
    let old = queue.record_timed()?;
    queue.synchronize()?;
    drop(queue);
    let queue = device.queue()?;
    fail(&queue)?;
    let new = queue.record()?;
    eventually("the work ends", || new.is_finished().unwrap_or(true));
    old.wait()?;
    assert_eq!(kind_of(queue.synchronize()), Some(ErrorKind::Panicked));
    Ok(())
}

#[test]
fn a_device_waits_for_every_queue_after_one_has_failed() -> Result<()> {
    let device = cpu()?;
    let (failing, slow) = (device.queue()?, device.queue()?);
    let (held, has_run) = (gate(&slow)?, Arc::<AtomicBool>::default());
    let ran = Arc::clone(&has_run);
    failing.call_host(move || drop(held))?;
    fail(&failing)?;
    slow.call_host(move || {
        std::thread::sleep(Duration::from_millis(100));
        ran.store(true, Ordering::Relaxed);
    })?;
    assert_eq!(kind_of(device.synchronize()), Some(ErrorKind::Panicked));
    assert!(has_run.load(Ordering::Relaxed));
    Ok(())
}
