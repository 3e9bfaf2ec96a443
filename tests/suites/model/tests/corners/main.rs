//! The engine's corners, on the CPU device. Each test has a runtime or a process of its own.

mod busy_forks;
mod child;
mod cleanup;
mod environment;
mod failures;
mod forks;
mod growth;
mod profile;
mod spans;
mod waits;

use offload::{Device, Event, Queue, Result, Runtime};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};

/// How long to wait for something that must happen. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(20);

/// A CPU device that shares no queue, event or pool with any other.
fn cpu() -> Result<Device> {
    Runtime::new().select("cpu")
}

/// Holds up the queue's later work until the result is dropped.
fn gate(queue: &Queue) -> Result<Sender<()>> {
    let (sender, receiver) = mpsc::channel();
    queue.call_host(move || _ = receiver.recv())?;
    Ok(sender)
}

#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < PATIENCE,
            "it never came about that {what}"
        );
        thread::sleep(Duration::from_millis(1));
    }
}

/// Has `wake` called when `event`, which is unfinished, ends.
fn on_end(event: &Event, wake: impl Fn() + Send + Sync + 'static) {
    struct Call<F>(F);
    impl<F: Fn()> Wake for Call<F> {
        fn wake(self: Arc<Self>) {
            self.0();
        }
    }
    let waker = Waker::from(Arc::new(Call(wake)));
    let mut future = event.into_future();
    let first = Pin::new(&mut future).poll(&mut Context::from_waker(&waker));
    assert!(first.is_pending());
}

/// Gets a message when a task that awaits `event` is woken.
fn wake_up(event: &Event) -> Receiver<()> {
    let (sender, receiver) = mpsc::channel();
    on_end(event, move || _ = sender.send(()));
    receiver
}

/// Calls a function when it is dropped.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
