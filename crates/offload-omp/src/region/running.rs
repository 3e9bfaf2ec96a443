//! A target region between its start and its end.

use super::code::{Code, Region};
use super::launch::launch;
use crate::abi::KernelArguments;
use crate::mapping::{Construct, DataEnvironment, Entries, Lifetime};
use crate::source::{self, Location};
use crate::{check, report};
use offload_engine::Memory;
use plugin_core::{Error, ErrorKind, Result};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// A region that takes no longer than this keeps its new mappings busy until its end. That saves it
/// a wait between its uploads and its launch.
const BRIEF: Duration = Duration::from_micros(200);

pub struct Running {
    construct: Construct,
    region: Arc<Region>,
    location: Location,
    number: usize,
    started_at: Instant,
    launch_environment: Option<Memory>,
}

impl Running {
    /// # Safety
    /// `arguments` are as a compiler writes them for `region`.
    #[inline]
    pub unsafe fn start(
        environment: &'static DataEnvironment,
        region: Arc<Region>,
        location: Location,
        arguments: &KernelArguments,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        let entries = unsafe { Entries::new(arguments.arrays, arguments.count as i32) };
        let mut running = Self {
            construct: Construct::new(environment, location, &entries, "kernel")?,
            region,
            location,
            number: environment.number(),
            started_at: Instant::now(),
            launch_environment: None,
        };
        let blocks_briefly = matches!(running.region.code, Code::Gpu(_))
            && arguments.flags & KernelArguments::NOWAIT == 0
            && running.region.was_brief.load(Ordering::Relaxed);
        let lifetime = match arguments.teams {
            [1, 0 | 1, 0 | 1] if blocks_briefly => Lifetime::BriefTeam,
            _ => Lifetime::Unknown,
        };
        (running.construct.enter(lifetime)).map_err(|error| {
            error.context(format_args!(
                "entering the target region `{}`",
                running.label()
            ))
        })?;
        // SAFETY: the caller's promise.
        unsafe { running.launch(arguments, blocks_briefly) }
            .map_err(|error| running.failure(error))?;
        Ok(running)
    }

    /// # Safety
    /// `arguments` are those that it was started with, and its construct has been entered.
    #[inline]
    unsafe fn launch(&mut self, arguments: &KernelArguments, blocks_briefly: bool) -> Result<()> {
        if !blocks_briefly {
            self.construct.finish_uploads()?;
        }
        if check::is_on() {
            self.unmapped_pointers().for_each(report::warn_once);
        }
        let label = || self.label();
        // SAFETY: the caller's promise.
        self.launch_environment =
            unsafe { launch(&self.construct, self.number, &self.region, label, arguments) }?;
        // A download that waits behind a long kernel holds up its copy engine, and so other constructs.
        match blocks_briefly {
            true => self.construct.prefetch(),
            false => Ok(()),
        }
    }

    fn label(&self) -> String {
        source::region_label(self.location, &self.region.symbol)
    }

    /// A sentence for each pointer that the kernel gets and may not be able to follow.
    #[cold]
    fn unmapped_pointers(&self) -> impl Iterator<Item = String> {
        self.construct.unmapped_pointers().into_iter().map(|pointer| {
            format!(
                "the target region `{}` gets {pointer}, which points to host memory that is not mapped; map what it points to, or name a device's pointer in `is_device_ptr`",
                self.label()
            )
        })
    }

    #[cold]
    fn failure(&self, error: Error) -> Error {
        let (label, number) = (self.label(), self.number);
        let mut message = format!("the target region `{label}` failed on device {number}: {error}");
        if error.kind() == ErrorKind::DeviceLost {
            message.extend(
                self.unmapped_pointers()
                    .map(|cause| format!("\nA possible cause: {cause}")),
            );
        }
        Error::new(error.kind(), message)
    }

    /// Whether [`finish`](Self::finish) need not wait for the kernel. That reports any failure.
    #[inline]
    pub fn can_finish(&self) -> bool {
        self.construct.queue().is_idle().unwrap_or(true)
    }

    /// Waits for the kernel, and brings its data back.
    #[inline]
    pub fn finish(mut self) -> Result<()> {
        (self.construct.queue().synchronize()).map_err(|error| self.failure(error))?;
        let was_brief = self.started_at.elapsed() <= BRIEF;
        // A store that changes nothing would still slow other threads that run the region.
        if self.region.was_brief.load(Ordering::Relaxed) != was_brief {
            self.region.was_brief.store(was_brief, Ordering::Relaxed);
        }
        self.construct.exit_region()?;
        self.construct.end();
        Ok(())
    }
}
