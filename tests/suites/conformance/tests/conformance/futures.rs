//! Events and owned copies as futures, on an executor that polls only when it is woken.

use crate::harness::{Gate, INTENDED, PATIENCE, STALL, Subject, refused, stall};
use offload::{ErrorKind, Grid, Result};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::task::{Context, Poll, Wake, Waker};
use std::{panic, thread};

cases![
    an_event_wakes_its_task_once,
    owned_copies_are_futures,
    a_dropped_future_lets_its_work_go_on,
    a_future_reports_its_queue_s_failure,
];

struct Notify(Sender<()>);

impl Wake for Notify {
    fn wake(self: Arc<Self>) {
        _ = self.0.send(());
    }
}

fn task() -> (Waker, Receiver<()>) {
    let (sender, wakes) = mpsc::channel();
    (Arc::new(Notify(sender)).into(), wakes)
}

fn poll<F: Future>(future: Pin<&mut F>, waker: &Waker) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(waker))
}

fn block_on<F: IntoFuture>(future: F) -> F::Output {
    let (mut future, (waker, wakes)) = (pin!(future.into_future()), task());
    loop {
        match poll(future.as_mut(), &waker) {
            Poll::Ready(output) => return output,
            Poll::Pending => wakes
                .recv_timeout(PATIENCE)
                .expect("a pending future wakes its task"),
        }
    }
}

fn an_event_wakes_its_task_once(t: &Subject) -> Result<()> {
    let gate = Gate::close(&t.queue)?;
    let mut future = pin!(t.queue.record()?.into_future());
    // The future moves from one task to another, and must wake the later one.
    let ((first, first_wakes), (second, wakes)) = (task(), task());
    assert!(
        poll(future.as_mut(), &first).is_pending() && poll(future.as_mut(), &second).is_pending()
    );
    thread::sleep(STALL);
    assert!(
        wakes.try_recv().is_err(),
        "it woke before the work had finished"
    );
    drop(gate);
    wakes.recv_timeout(PATIENCE).expect("it wakes its task");
    assert!(matches!(poll(future, &second), Poll::Ready(Ok(()))));
    assert!(first_wakes.try_recv().is_err() && wakes.try_recv().is_err());
    Ok(())
}

fn owned_copies_are_futures(t: &Subject) -> Result<()> {
    block_on(async {
        stall(&t.queue)?;
        let mut buffer = t.queue.upload_async(&[1_u32, 2, 3])?.await?;
        stall(&t.queue)?;
        t.launch("bump", Grid::new(1, 3), (&mut buffer,))?;
        let (head, tail) = (
            t.queue.download_async(buffer.slice(..1)?)?,
            t.queue.download_async(buffer.slice(1..)?)?,
        );
        assert_eq!(tail.await?.as_slice()?, [3, 4]);
        assert_eq!(head.wait()?.as_slice()?, [2]);
        t.queue.record()?.await
    })
}

fn a_dropped_future_lets_its_work_go_on(t: &Subject) -> Result<()> {
    let mut buffer = t.queue.upload(&[6_u32; 100])?;
    stall(&t.queue)?;
    _ = poll(pin!(t.queue.download_async(&buffer)?), Waker::noop());
    // Were the dropped copy's memory handed out again, the copy would overwrite this.
    let mut pinned = t.device.alloc_pinned::<u32>(100)?;
    pinned.as_mut_slice()?.fill(1);
    t.queue.fill(&mut buffer, 7)?;
    assert_eq!(t.queue.download(&buffer)?, [7; 100]);
    assert_eq!(pinned.as_slice()?, [1; 100]);
    Ok(())
}

fn a_future_reports_its_queue_s_failure(t: &Subject) -> Result<()> {
    stall(&t.queue)?;
    t.queue.call_host(|| panic::panic_any(INTENDED))?;
    refused(
        block_on(t.queue.record()?),
        ErrorKind::Panicked,
        &[INTENDED],
    );
    t.assert_usable()
}
