//! Waits sleep, and both they and polls find out that the GPU has been reset.

use offload::{ErrorKind, Queue, Result};
use offload_suite_intel::{gpu, isolated, rig};
use std::thread;
use std::time::Duration;

#[test]
fn a_long_wait_does_not_spin_in_the_driver() {
    isolated(&[], || {
        let queue = gpu().queue()?;
        // A shared stream's callbacks are the driver's, and wait for events themselves.
        queue.native()?;
        queue.call_host(|| thread::sleep(Duration::from_millis(50)))?;
        let words = queue.zeros::<u32>(3)?;
        queue.record()?.wait()?;
        assert_eq!(rig::calls("waits that keep a core busy"), 0);
        assert_eq!(queue.download(&words)?, [0; 3]);
        Ok(())
    });
}

on_both_drivers!(polling_an_event_finds_a_reset, a_wait_finds_a_reset);

/// Stops the GPU in front of some work, and expects `wait` to fail.
fn expect_loss(wait: impl FnOnce(&Queue) -> Result<()>) -> Result<()> {
    let queue = gpu().queue()?;
    rig::hang();
    // Dropping either would make another thread wait for the work.
    let _words = queue.zeros::<u32>(3)?;
    let error = wait(&queue).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DeviceLost, "{error}");
    Ok(())
}

fn polling_an_event_finds_a_reset() -> Result<()> {
    expect_loss(|queue| {
        let event = queue.record()?;
        for _ in 0..10_000 {
            assert!(!event.is_finished()?);
            thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    })
}

fn a_wait_finds_a_reset() -> Result<()> {
    expect_loss(Queue::synchronize)
}
