//! Waits and wake-ups that must not depend on later work or on a user's code.

use crate::{OnDrop, PATIENCE, cpu, gate, on_end, wake_up};
use offload::Result;
use std::sync::{Mutex, mpsc};

#[test]
fn two_devices_may_wait_for_each_other_in_turn() -> Result<()> {
    let (first, second) = (cpu()?.queue()?, cpu()?.queue()?);
    let (first_gate, second_gate) = (gate(&first)?, gate(&second)?);
    first.wait_for(&second.record()?)?;
    drop(second_gate);
    second.synchronize()?;
    // The first has yet to begin its wait, and the second's only event now stands behind that wait.
    second.wait_for(&first.record()?)?;
    let woken = wake_up(&second.record()?);
    drop(first_gate);
    woken.recv_timeout(PATIENCE).expect("the queues deadlock");
    Ok(())
}

#[test]
fn a_panicking_waker_stops_no_other() -> Result<()> {
    let queue = cpu()?.queue()?;
    for _ in 0..2 {
        let (held, event) = (gate(&queue)?, queue.record()?);
        on_end(&event, || panic!("an intended panic"));
        let woken = wake_up(&event);
        drop(held);
        woken.recv_timeout(PATIENCE).expect("the task is woken");
    }
    Ok(())
}

#[test]
fn a_blocked_destructor_holds_up_no_task() -> Result<()> {
    let device = cpu()?;
    let (queue, memory) = (device.queue()?, device.alloc::<u8>(8)?);
    let (unblock, blocked) = mpsc::channel::<()>();
    let blocked = Mutex::new(blocked);
    let owner = OnDrop(move || _ = blocked.lock().map(|blocked| blocked.recv()));
    // SAFETY: `memory` outlives the work on it, and is not otherwise used.
    let mut adopted = unsafe { device.adopt_buffer::<u8>(memory.device_address(), 8, owner) }?;
    let held = gate(&queue)?;
    queue.fill(&mut adopted, 1)?;
    drop(adopted);
    let woken = wake_up(&queue.record()?);
    drop(held);
    woken.recv_timeout(PATIENCE).expect("the task is woken");
    drop(unblock);
    Ok(())
}

#[test]
fn tasks_wake_in_the_order_of_their_events() -> Result<()> {
    let queue = cpu()?.queue()?;
    let (first_gate, early) = (gate(&queue)?, queue.record()?);
    let (second_gate, late) = (gate(&queue)?, queue.record()?);
    let (woken_late, woken_early) = (wake_up(&late), wake_up(&early));
    drop(first_gate);
    woken_early.recv_timeout(PATIENCE).expect("the early one");
    assert!(woken_late.try_recv().is_err());
    drop(second_gate);
    woken_late.recv_timeout(PATIENCE).expect("the late one");
    Ok(())
}
