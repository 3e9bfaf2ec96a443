//! The host's side of a kernel's `printf` and `assert`.
//!
//! Kernels write to pinned memory that belongs to their image, and use atomics only on the device's
//! own. The host reads that memory whenever it learns that a launch of the image has finished, with
//! no call of the driver. `docs/printf.md` has the layout, and `offload/messages.h` the device's side.

mod assertions;
mod format;
mod launches;
mod output;
mod stdout;
mod words;

pub(crate) use assertions::Assertions;
pub(crate) use output::Output;
pub(crate) use stdout::warn;
pub(crate) use words::PinnedWords;

use crate::sync::{Mutex, Rank};
use crate::timeline::{Reporter, Timeline};
use launches::{Launches, Signature};
use offload_image::KernelInfo;
use std::sync::Arc;
use std::time::Duration;

/// How long the host waits for a work-item of another launch to finish a record that it has begun.
const WRITER_PATIENCE: Duration = Duration::from_secs(5);

/// Where an image's kernels leave their messages.
#[derive(Default)]
pub(crate) struct Buffers {
    pub(crate) output: Option<Output>,
    pub(crate) assertions: Option<Assertions>,
    /// The kernels print through the C library, whose buffer must be flushed.
    pub(crate) uses_c_library: bool,
}

/// The messages of one loaded image.
pub(crate) struct Messages {
    /// Of the device, for errors.
    label: String,
    buffers: Mutex<Buffers>,
    launches: Mutex<Launches>,
}

/// A kernel of an image that has messages.
pub(crate) struct KernelMessages {
    messages: Arc<Messages>,
    signature: Arc<Signature>,
}

impl KernelMessages {
    pub(crate) fn new(messages: &Arc<Messages>, info: &KernelInfo) -> Self {
        Self {
            messages: Arc::clone(messages),
            signature: Arc::new(Signature::new(info)),
        }
    }

    /// Notes that operation `number`, which the driver does not have yet, runs the kernel with `arguments`.
    #[cold]
    pub(crate) fn note_launch(&self, timeline: &Arc<Timeline>, number: u64, arguments: &[u8]) {
        (self.messages.launches.lock()).add(timeline, number, &self.signature, arguments);
        timeline.expect_report(number, Arc::clone(&self.messages) as Arc<dyn Reporter>);
    }
}

impl Messages {
    pub(crate) fn new(label: &str, buffers: Buffers) -> Arc<Self> {
        Arc::new(Self {
            label: label.into(),
            buffers: Mutex::new(Rank::Messages, buffers),
            launches: Mutex::new(Rank::Leaf, Launches::default()),
        })
    }

    /// Prints what is left and frees the buffers, once no work uses the image. The last owner of the
    /// messages could not free them, since that may be any thread with any lock.
    pub(crate) fn close(&self) {
        let mut buffers = std::mem::take(&mut *self.buffers.lock());
        self.print(&mut buffers, Duration::ZERO);
    }

    /// Prints the finished records, as [`Output::take`] says.
    fn print(&self, buffers: &mut Buffers, patience: Duration) {
        if let Some(output) = &mut buffers.output {
            let losses = output.take(patience, &mut stdout::write);
            stdout::flush();
            for note in losses.notes() {
                stdout::warn(format_args!("{}: {note}", self.label));
            }
        } else if buffers.uses_c_library {
            stdout::flush();
        }
    }
}

impl Reporter for Messages {
    fn collect(&self, timeline: &Timeline, number: u64) {
        let mut buffers = self.buffers.lock();
        self.print(&mut buffers, WRITER_PATIENCE);
        let assertions = buffers.assertions.as_mut();
        let found = assertions.map(|it| (it.read(WRITER_PATIENCE), it));
        // No launch is added while this lock is held, so none can count itself into a record that
        // is taken without being among those that are blamed for it.
        let mut launches = self.launches.lock();
        let blamed = found.map(|(failed, assertions)| {
            launches.blame(timeline, number, failed, |it| assertions.remove(it))
        });
        launches.remove_through(timeline, number);
        drop(launches);
        for blame in blamed.into_iter().flatten() {
            if let Some(timeline) = blame.timeline.upgrade() {
                timeline.report(blame.number, blame.error(&self.label));
            }
        }
    }

    fn collect_after_loss(&self) -> Option<String> {
        let mut buffers = self.buffers.lock();
        self.print(&mut buffers, Duration::ZERO);
        let failed = buffers.assertions.as_mut()?.read(Duration::ZERO);
        let first = failed.first()?;
        Some(first.describe(self.launches.lock().kernel_of(first)))
    }
}
