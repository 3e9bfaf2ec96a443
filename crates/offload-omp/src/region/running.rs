//! A target region between its start and its end.

use super::code::{Code, Region};
use super::launch::launch;
use crate::abi::KernelArguments;
use crate::check;
use crate::mapping::{Construct, DataEnvironment, Entries};
use crate::source::Location;
use offload_engine::{Event, Memory};
use plugin_core::{Error, Result};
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
    launched_at: Instant,
    _launch_environment: Option<Memory>,
}

/// Names a region for the user. Its symbol has its function and line even without debug information.
fn describe(region: &Region, location: Location) -> String {
    let symbol = &region.symbol;
    let from_symbol = || {
        let [_device, _file, rest] =
            *Vec::from_iter(symbol.strip_prefix("__omp_offloading_")?.splitn(3, '_'))
        else {
            return None;
        };
        let (function, line) = rest.rsplit_once("_l")?;
        let line = line.split('_').next()?;
        Some(format!("line {line} in `{}`", function.escape_debug()))
    };
    match location.line().or_else(from_symbol) {
        Some(line) => format!("the target region at {line}"),
        None => format!("the kernel `{}`", symbol.escape_debug()),
    }
}

#[cold]
fn failure(error: Error, region: &Region, location: Location, number: usize) -> Error {
    error.context(format_args!(
        "{} failed on device {number}",
        describe(region, location)
    ))
}

#[cold]
fn warn_of_unmapped_pointers(construct: &Construct, region: &Region, location: Location) {
    for (origin, _) in construct.unmapped_pointers() {
        check::warn_once(format!(
            "{} gets {origin}, which points to host memory that is not mapped; map what it points to, or name a device's pointer in `is_device_ptr`",
            describe(region, location)
        ));
    }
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
        let number = environment.number();
        let mut construct = Construct::new(environment, location, &entries, "kernel")?;
        construct.enter()?;
        let blocks_briefly = matches!(region.code, Code::Gpu(_))
            && arguments.flags & KernelArguments::NOWAIT == 0
            && region.was_brief.load(Ordering::Relaxed);
        if !blocks_briefly {
            construct.finish_uploads()?;
        }
        if check::is_on() {
            warn_of_unmapped_pointers(&construct, &region, location);
        }
        let launched_at = Instant::now();
        // SAFETY: the caller's promise, and the construct has been entered.
        let launched = unsafe { launch(&construct, number, &region, arguments) }
            .and_then(|kept| construct.prefetch().map(|()| kept));
        Ok(Self {
            _launch_environment: launched
                .map_err(|error| failure(error, &region, location, number))?,
            construct,
            region,
            location,
            number,
            launched_at,
        })
    }

    fn failure(&self, error: Error) -> Error {
        failure(error, &self.region, self.location, self.number)
    }

    /// The point at which [`finish`](Self::finish) no longer has to wait for the kernel.
    pub fn end_of_kernel(&self) -> Result<Event> {
        self.construct
            .queue()
            .record()
            .map_err(|error| self.failure(error))
    }

    /// Waits for the kernel, and brings its data back.
    #[inline]
    pub fn finish(mut self) -> Result<()> {
        (self.construct.queue().synchronize()).map_err(|error| self.failure(error))?;
        let was_brief = self.launched_at.elapsed() <= BRIEF;
        // Threads that share the region then share its cache line too.
        if self.region.was_brief.load(Ordering::Relaxed) != was_brief {
            self.region.was_brief.store(was_brief, Ordering::Relaxed);
        }
        self.construct.exit_region()?;
        self.construct.end();
        Ok(())
    }
}
