//! Profiles: files with each launch and copy and its times, in the JSON that Perfetto opens.
//!
//! That of `OFFLOAD_PROFILE` records until the process ends. A front end can start and stop others.

use crate::process::{PerProcess, Process};
use crate::sync::{BriefLock, Mutex, Rank, SetupLock};
use plugin_core::{Error, Result, error};
use serde_json::json;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

const VARIABLE: &str = "OFFLOAD_PROFILE";
/// Ends the file after every write, so that it is whole however the process ends.
const CLOSING: &str = "\n]}\n";

static IS_RECORDING: AtomicBool = AtomicBool::new(false);

/// A file that records the work of all queues, from its start until it is stopped.
pub struct Profile {
    path: PathBuf,
    state: Mutex<State>,
    start: Instant,
    process: Process,
}

pub(crate) type Profiles = SmallVec<[Arc<Profile>; 1]>;

#[derive(Default)]
struct State {
    /// There is none once the profile is closed.
    file: Option<File>,
    /// Where the closing brackets start.
    end: u64,
    /// The first error of a write.
    failure: Option<io::Error>,
    tracks: BTreeMap<u64, Weak<dyn Tracked>>,
}

/// A queue that has work in a profile.
pub(crate) trait Tracked: Send + Sync {
    /// Writes the work that has finished, and says whether `profile` now has all of its own. It adds
    /// nothing to the queue's stream.
    fn flush(self: Arc<Self>, profile: &Profile) -> Result<bool>;
}

/// What the profile says of an operation, apart from its times.
pub(crate) struct Label {
    pub(crate) category: &'static str,
    pub(crate) name: String,
    pub(crate) bytes: Option<usize>,
}

/// One finished operation.
pub(crate) struct Span {
    pub(crate) label: Label,
    pub(crate) start: Instant,
    pub(crate) length: Duration,
}

/// Opens and empties `path`. If another process, such as a parent or another rank, is writing its
/// profile to `trace.json`, this one takes `trace.<process id>.json`.
fn claim(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    let file = options
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        let own = path.with_extension(std::process::id().to_string());
        return File::create(own.with_added_extension(path.extension().unwrap_or_default()));
    }
    file.set_len(0).map(|()| file)
}

/// The profiles that are recording. A forked child has none, since the files are its parent's.
fn recording_list() -> &'static BriefLock<Profiles> {
    static LIST: PerProcess<BriefLock<Profiles>> = PerProcess::new();
    LIST.get_or_init(Default::default)
}

/// Whether any profile may be recording. This is all that an operation pays when none is.
#[inline]
pub(crate) fn is_recording() -> bool {
    IS_RECORDING.load(Ordering::Relaxed)
}

/// The profiles into which an operation goes if it is added now.
pub(crate) fn recording() -> Profiles {
    recording_list().lock().clone()
}

/// Starts the profile that `OFFLOAD_PROFILE` asks for, unless that has been done, and says whether it records.
pub(crate) fn start_from_environment() -> Result<bool> {
    static STARTED: SetupLock<Option<(Process, Result<()>)>> = SetupLock::new(Rank::Track, None);
    let Some(path) = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) else {
        return Ok(false);
    };
    let start = || {
        let started = Profile::start(Path::new(&path)).map(drop);
        started.map_err(|cause| {
            error!(
                Io,
                "{cause}; name a regular file in {VARIABLE}, or unset it"
            )
        })
    };
    let mut started = STARTED.lock("the profile")?;
    let (process, outcome) = started.get_or_insert_with(|| (Process::current(), start()));
    outcome.clone().map(|()| process.is_current())
}

fn cannot_write(path: &Path, cause: &io::Error) -> Error {
    error!(Io, "cannot write the profile {path:?}: {cause}")
}

impl Profile {
    /// Makes the file, and records in it all work that is added from now on.
    pub(crate) fn start(path: &Path) -> Result<Arc<Self>> {
        let mut state = State {
            file: Some(claim(path).map_err(|cause| cannot_write(path, &cause))?),
            ..State::default()
        };
        let name =
            json!({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "offload"}});
        let written = state.write(format!("{{\"traceEvents\":[\n{name}"));
        written.map_err(|cause| cannot_write(path, &cause))?;
        let profile = Arc::new(Self {
            path: path.into(),
            state: Mutex::new(Rank::Leaf, state),
            start: Instant::now(),
            process: Process::current(),
        });
        let mut list = recording_list().lock();
        list.push(Arc::clone(&profile));
        IS_RECORDING.store(true, Ordering::Relaxed);
        Ok(profile)
    }

    /// Keeps later work out of it.
    pub fn stop(&self) {
        let mut list = recording_list().lock();
        list.retain(|other| !std::ptr::eq(&**other, self));
        IS_RECORDING.store(!list.is_empty(), Ordering::Relaxed);
    }

    /// Writes the work that has finished, and says whether that was all. It waits for no work, and
    /// leaves a failure of the work to its queue's next wait.
    pub fn flush(&self) -> Result<bool> {
        let tracks = self.tracks().into_iter();
        let outcomes: Vec<Result<bool>> = tracks.map(|queue| queue.flush(self)).collect();
        // One device's loss is reported only when the others have finished.
        match outcomes.iter().any(|it| matches!(it, Ok(false))) {
            true => Ok(false),
            false => outcomes.into_iter().try_fold(true, |_, outcome| outcome),
        }
    }

    /// Stops it, writes the work that has finished, and closes the file. It fails if the file lacks
    /// some of that work. In a forked child it does nothing.
    pub fn close(&self) -> Result<()> {
        if !self.process.is_current() {
            return Ok(());
        }
        self.stop();
        _ = self.flush();
        let mut state = self.state.lock();
        // A forked child would otherwise keep the lock, through its copy of the descriptor.
        _ = state.file.take().map(|file| file.unlock());
        let failure = state.failure.take();
        failure.map_or(Ok(()), |cause| Err(cannot_write(&self.path, &cause)))
    }

    /// Writes the finished work of every profile that is recording, even if no one has waited for it.
    pub fn flush_all() {
        recording().iter().for_each(|profile| _ = profile.flush());
    }

    fn tracks(&self) -> Vec<Arc<dyn Tracked>> {
        if !self.process.is_current() {
            return Vec::new();
        }
        let state = self.state.lock();
        state.tracks.values().filter_map(Weak::upgrade).collect()
    }

    /// Adds the track `id` for a `queue` of `device`, unless it is there.
    pub(crate) fn add_track(&self, device: &str, id: u64, queue: Weak<dyn Tracked>) {
        let mut state = self.state.lock();
        if state.tracks.insert(id, queue).is_none() {
            state.tracks.retain(|_, queue| queue.strong_count() > 0);
            let name = format!("{device} queue {id}");
            let name = json!({"ph": "M", "pid": 1, "tid": id, "name": "thread_name", "args": {"name": name}});
            state.append(format!(",\n{name}"));
        }
    }

    /// Adds `spans` to the track `id`, in one write.
    pub(crate) fn add_spans(&self, id: u64, spans: &[&Span]) {
        let line = |span: &&Span| {
            let Label {
                category,
                name,
                bytes,
            } = &span.label;
            let event = json!({
                "ph": "X", "pid": 1, "tid": id, "cat": category, "name": name,
                "ts": span.start.saturating_duration_since(self.start).as_nanos() as f64 / 1e3,
                "dur": span.length.as_nanos() as f64 / 1e3,
                "args": bytes.map_or(json!({}), |bytes| json!({"bytes": bytes})),
            });
            format!(",\n{event}")
        };
        let text = spans.iter().map(line).collect();
        self.state.lock().append(text);
    }
}

impl State {
    fn append(&mut self, text: String) {
        if let Err(cause) = self.write(text) {
            tracing::warn!(%cause, "cannot write the profile");
            self.failure.get_or_insert(cause);
        }
    }

    fn write(&mut self, text: String) -> io::Result<()> {
        let (Some(file), end) = (&self.file, &mut self.end) else {
            return Ok(());
        };
        let length = text.len() as u64;
        let written = file.write_all_at((text + CLOSING).as_bytes(), *end);
        if written.is_ok() {
            *end += length;
        } else {
            // A full disk takes a part of the text, which must go again.
            file.write_all_at(CLOSING.as_bytes(), *end)?;
            file.set_len(*end + CLOSING.len() as u64)?;
        }
        written
    }
}
