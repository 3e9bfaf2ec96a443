//! What the cases share.

use offload::{
    Arguments, Device, Grid, Kernel, MemoryKind, Program, Queue, Result, Runtime, Slice, SliceMut,
};
pub use offload_conformance::{assert_same, refused};
use std::cell::OnceCell;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{panic, thread};

/// The text of a panic that a case causes on purpose.
pub const INTENDED: &str = "an intended panic";
/// How long to wait for something that must happen. Only a failing case waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// Long enough for work that lacks a dependency to run too early.
pub const STALL: Duration = Duration::from_millis(25);
pub const KINDS: [MemoryKind; 3] = [MemoryKind::Device, MemoryKind::Pinned, MemoryKind::Managed];

/// `tests/kernels/conformance.c`, for every device.
pub static KERNELS: LazyLock<Vec<u8>> =
    LazyLock::new(|| offload_conformance::kernels("conformance.offload"));

/// The device under test, with a queue of its own for one case.
pub struct Subject {
    pub runtime: Arc<Runtime>,
    pub device: Device,
    pub queue: Queue,
    program: OnceCell<Program>,
}

/// Runs one case, and checks that it leaves no failure and no memory behind.
pub fn run(runtime: Arc<Runtime>, device: Device, case: fn(&Subject) -> Result<()>) -> Result<()> {
    let subject = Subject {
        runtime,
        queue: device.queue()?,
        device: device.clone(),
        program: OnceCell::new(),
    };
    case(&subject)?;
    subject.queue.synchronize()?;
    let Subject { program, queue, .. } = subject;
    drop(queue);
    device.synchronize()?;
    program.into_inner().map(Program::unload).transpose()?;
    for kind in KINDS {
        eventually("every buffer is freed", || {
            device
                .pool_stats(kind)
                .is_ok_and(|pool| pool.live_bytes == 0)
        });
    }
    Ok(())
}

impl Subject {
    pub fn program(&self) -> Result<&Program> {
        if let Some(program) = self.program.get() {
            return Ok(program);
        }
        let program = load(&self.device, &KERNELS)?;
        Ok(self.program.get_or_init(|| program))
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.program()?.kernel(name)
    }

    /// Launches the kernel `name` on this subject's queue.
    pub fn launch(&self, name: &str, grid: Grid, arguments: impl Arguments) -> Result<()> {
        launch(&self.queue, &self.kernel(name)?, grid, arguments)
    }

    /// Every other device, of any vendor.
    pub fn others(&self) -> impl Iterator<Item = Device> {
        self.runtime
            .devices()
            .into_iter()
            .filter(|other| *other != self.device)
    }

    /// Checks that the queue still computes.
    pub fn assert_usable(&self) -> Result<()> {
        let mut counter = self.queue.upload(&[41_u32])?;
        self.launch("bump", Grid::new(1, 1), (&mut counter,))?;
        assert_eq!(self.queue.download(&counter)?, [42]);
        Ok(())
    }
}

pub fn load(device: &Device, file: &[u8]) -> Result<Program> {
    // SAFETY: the suite's own fixtures have no constructors.
    unsafe { device.load(file) }
}

pub fn launch(queue: &Queue, kernel: &Kernel, grid: Grid, arguments: impl Arguments) -> Result<()> {
    // SAFETY: each case sizes its buffers for its grid, or expects the launch to be refused.
    unsafe { queue.launch(kernel, grid, arguments) }
}

/// Adds `to = from * times + plus`, with the kernel `affine`.
pub fn affine<'a>(
    queue: &Queue,
    kernel: &Kernel,
    to: impl Into<SliceMut<'a, u32>>,
    from: impl Into<Slice<'a, u32>>,
    (times, plus): (u32, u32),
) -> Result<()> {
    let (to, from): (SliceMut<'_, u32>, Slice<'_, u32>) = (to.into(), from.into());
    let len = to.len().min(from.len()) as u32;
    launch(
        queue,
        kernel,
        Grid::cover(len, 32),
        (to, from, times, plus, len),
    )
}

/// The same `len` random bytes for the same seed.
pub fn random_bytes(seed: u64, len: usize) -> Vec<u8> {
    // A prime period keeps long runs quick to make, and still shows a misplaced chunk.
    let mut period = vec![0; len.min(65_521)];
    fastrand::Rng::with_seed(seed).fill(&mut period);
    let mut bytes = period.repeat(len.div_ceil(65_521));
    bytes.truncate(len);
    bytes
}

pub fn random_words(seed: u64, len: usize) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(&random_bytes(seed, 4 * len))
}

/// Waits for what another thread must bring about.
#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < PATIENCE,
            "it never came about that {what}"
        );
        thread::sleep(Duration::from_millis(1));
    }
}

/// Delays the queue's later work for a moment. Any call may follow, even one that waits for it.
pub fn stall(queue: &Queue) -> Result<()> {
    queue.call_host(|| thread::sleep(STALL))
}

/// Holds up a queue's later work until it is dropped. A call that waits for that work fails the case.
///
/// It holds up only that queue and what depends on it. A shared stream is the exception: there the
/// driver runs the callback, and CUDA runs one at a time and may wait for it to free or unload.
pub struct Gate(#[expect(dead_code, reason = "dropping it opens the gate")] Sender<()>);

impl Gate {
    pub fn close(queue: &Queue) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        queue.call_host(move || {
            let opened = receiver.recv_timeout(PATIENCE) != Err(RecvTimeoutError::Timeout);
            assert!(
                opened,
                "a call that must not block waited for the held queue"
            );
        })?;
        Ok(Self(sender))
    }
}

/// Runs `calls` while a gate holds `queue`, checks that they did not wait for it, and waits for the queue.
pub fn while_held<T>(queue: &Queue, calls: impl FnOnce() -> Result<T>) -> Result<T> {
    let (gate, behind) = (Gate::close(queue)?, queue.record()?);
    let value = calls()?;
    let has_waited = behind.is_finished()?;
    drop(gate);
    queue.synchronize()?;
    assert!(!has_waited, "the queue went on while it was held");
    Ok(value)
}

pub fn hide_intended_panics() {
    let show = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if panic.payload_as_str() != Some(INTENDED) {
            show(panic);
        }
    }));
}
