//! A stream that another library adds to. A second queue on the same stream plays that library.

use crate::harness::{STALL, Subject, launch, while_held};
use offload::{Device, Grid, Queue, RawPointer, Result};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

cases![
    sharing_a_held_queue_keeps_its_order,
    every_wait_covers_another_library_s_work,
    a_dropped_buffer_outlives_another_library_s_work,
];

const ROUNDS: u32 = 150;

fn guest_of(t: &Subject) -> Result<Queue> {
    // SAFETY: the stream is this device's, and the subject's queue outlives each case.
    unsafe { t.device.adopt_queue(t.queue.native()?) }
}

/// Delays the stream, so that a wait which misses the work behind this ends too early.
fn delay(guest: &Queue) -> Result<()> {
    guest.call_host(|| thread::sleep(Duration::from_micros(300)))
}

fn sharing_a_held_queue_keeps_its_order(t: &Subject) -> Result<()> {
    let (affine, mut digits) = (t.kernel("affine")?, t.queue.zeros::<u32>(1)?);
    let address = RawPointer(digits.device_address());
    let append = |queue: &Queue, digit: u32| {
        let arguments = (address, address, 10_u32, digit, 1_u32);
        launch(queue, &affine, Grid::new(1, 1), arguments)
    };
    // On a shared stream, a driver may wait for the device on a kernel's first launch.
    append(&t.queue, 1)?;
    t.queue.synchronize()?;
    let guest = while_held(&t.queue, || {
        append(&t.queue, 2)?;
        let guest = guest_of(t)?;
        append(&guest, 3)?;
        append(&t.queue, 4)?;
        t.queue
            .with_native((&mut digits,), |_| append(&guest, 5))??;
        thread::sleep(STALL);
        Ok(guest)
    })?;
    assert_eq!(t.device.queue()?.download(&digits)?, [12345]);
    guest.synchronize()
}

/// Runs `check` while other threads record events on the subject's queue, poll them and drop buffers.
fn among_other_threads(t: &Subject, check: impl FnOnce() -> Result<()>) -> Result<()> {
    struct SetOnDrop<'a>(&'a AtomicBool);
    impl Drop for SetOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    fn disturb(device: &Device, queue: &Queue, has_ended: &AtomicBool) -> Result<()> {
        while !has_ended.load(Ordering::Relaxed) {
            let event = queue.record()?;
            device.alloc::<u8>(10_000)?.device_address();
            while !event.is_finished()? {
                thread::yield_now();
            }
        }
        Ok(())
    }
    let (device, queue, has_ended) = (&t.device, &t.queue, &AtomicBool::new(false));
    thread::scope(|scope| {
        let end = SetOnDrop(has_ended);
        let threads = [(); 2].map(|()| scope.spawn(move || disturb(device, queue, has_ended)));
        check()?;
        drop(end);
        (threads.into_iter()).try_for_each(|thread| thread.join().expect("it does not panic"))
    })
}

fn every_wait_covers_another_library_s_work(t: &Subject) -> Result<()> {
    let (guest, other, bump) = (guest_of(t)?, t.device.queue()?, t.kernel("bump")?);
    let mut counter = t.device.alloc_pinned::<u32>(1)?;
    counter.as_mut_slice()?[0] = 0;
    let address = RawPointer(counter.device_address());
    among_other_threads(t, || {
        for round in 1..=ROUNDS {
            delay(&guest)?;
            launch(&guest, &bump, Grid::new(1, 1), (address,))?;
            match round % 3 {
                0 => t.queue.synchronize()?,
                1 => t.queue.record()?.wait()?,
                _ => other
                    .wait_for(&t.queue.record()?)
                    .and_then(|()| other.synchronize())?,
            }
            assert_eq!(counter.as_slice()?, [round]);
        }
        Ok(())
    })
}

fn a_dropped_buffer_outlives_another_library_s_work(t: &Subject) -> Result<()> {
    let (guest, other, bump) = (guest_of(t)?, t.device.queue()?, t.kernel("bump")?);
    among_other_threads(t, || {
        for round in 1..=ROUNDS {
            let old = t.device.alloc::<u32>(1)?;
            delay(&guest)?;
            launch(
                &guest,
                &bump,
                Grid::new(1, 1),
                (RawPointer(old.device_address()),),
            )?;
            drop(old);
            let new = other.upload(&[round])?;
            guest.synchronize()?;
            assert_eq!(other.download(&new)?, [round]);
        }
        Ok(())
    })
}
