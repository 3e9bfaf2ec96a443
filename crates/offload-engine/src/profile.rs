//! The file of `OFFLOAD_PROFILE`: each launch and copy with its times, in the JSON that Perfetto opens.

use crate::process::Process;
use crate::sync::{Mutex, Rank, SetupLock};
use plugin_core::{Result, error};
use serde_json::json;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

const VARIABLE: &str = "OFFLOAD_PROFILE";
/// Ends the file after every write, so that it is whole however the process ends.
const CLOSING: &str = "\n]}\n";

/// The process's one profile.
pub(crate) struct Profile {
    file: File,
    /// Where the closing brackets start.
    end: Mutex<u64>,
    start: Instant,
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
    pub(crate) start: Duration,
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

impl Profile {
    /// The profile that `OFFLOAD_PROFILE` asks for. A forked child has none, since the file is its parent's.
    pub(crate) fn from_environment() -> Result<Option<&'static Self>> {
        static OPENED: SetupLock<Option<(Process, Result<&'static Profile>)>> =
            SetupLock::new(Rank::Track, None);
        let Some(path) = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) else {
            return Ok(None);
        };
        let open = || match Self::create(Path::new(&path)) {
            Ok(profile) => Ok(&*Box::leak(Box::new(profile))),
            Err(cause) => Err(error!(
                Io,
                "cannot write the profile {path:?}: {cause}; name a regular file in {VARIABLE}, or unset it"
            )),
        };
        let mut opened = OPENED.lock("the profile")?;
        let (process, profile) = opened.get_or_insert_with(|| (Process::current(), open()));
        Ok(Some(profile.clone()?).filter(|_| process.is_current()))
    }

    fn create(path: &Path) -> io::Result<Self> {
        let profile = Self {
            file: claim(path)?,
            end: Mutex::new(Rank::Leaf, 0),
            start: Instant::now(),
        };
        let name =
            json!({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "offload"}});
        profile.write(format!("{{\"traceEvents\":[\n{name}"))?;
        Ok(profile)
    }

    /// The time since the profile began.
    pub(crate) fn now(&self) -> Duration {
        self.start.elapsed()
    }

    /// Names the track `id` after its queue.
    pub(crate) fn name_track(&self, device: &str, id: u64) {
        let name = format!("{device} queue {id}");
        let name =
            json!({"ph": "M", "pid": 1, "tid": id, "name": "thread_name", "args": {"name": name}});
        self.append(format!(",\n{name}"));
    }

    /// Adds `spans` to the track `id`, in one write.
    pub(crate) fn add_spans(&self, id: u64, spans: &[Span]) {
        let line = |span: &Span| {
            let Label {
                category,
                name,
                bytes,
            } = &span.label;
            let event = json!({
                "ph": "X", "pid": 1, "tid": id, "cat": category, "name": name,
                "ts": span.start.as_nanos() as f64 / 1e3,
                "dur": span.length.as_nanos() as f64 / 1e3,
                "args": bytes.map_or(json!({}), |bytes| json!({"bytes": bytes})),
            });
            format!(",\n{event}")
        };
        if !spans.is_empty() {
            self.append(spans.iter().map(line).collect());
        }
    }

    fn append(&self, text: String) {
        if let Err(cause) = self.write(text) {
            tracing::warn!(%cause, "cannot write the profile");
        }
    }

    fn write(&self, text: String) -> io::Result<()> {
        let mut end = self.end.lock();
        let length = text.len() as u64;
        let written = self.file.write_all_at((text + CLOSING).as_bytes(), *end);
        if written.is_ok() {
            *end += length;
        } else {
            // A full disk takes a part of the text, which must go again.
            self.file.write_all_at(CLOSING.as_bytes(), *end)?;
            self.file.set_len(*end + CLOSING.len() as u64)?;
        }
        written
    }
}
