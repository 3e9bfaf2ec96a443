//! `OFFLOAD_PROFILE`: each launch and copy with its device times, in the JSON that Perfetto opens.

use super::{Marker, Submission, Timeline, Work};
use crate::backend::CopyKind;
use crate::common::process::Lineage;
use crate::{Result, error};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

const VARIABLE: &str = "OFFLOAD_PROFILE";
/// Ends the file after every write, so that it is whole however the process ends.
const CLOSING: &str = "\n]}\n";

/// The process's one profile.
pub(crate) struct Tracer {
    file: File,
    /// Where the closing brackets start.
    end: Mutex<u64>,
    start: Instant,
    lineage: Lineage,
}

/// Opens and empties `path`. If another process is writing its profile there, as a parent or another
/// rank does, it is `trace.<process id>.json` for `trace.json`.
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

impl Tracer {
    /// A forked child has none, since the file is its parent's.
    pub(crate) fn from_environment() -> Result<Option<&'static Self>> {
        static TRACER: OnceLock<Result<Option<Tracer>>> = OnceLock::new();
        let tracer = TRACER.get_or_init(|| {
            let path = std::env::var_os(VARIABLE).filter(|path| !path.is_empty());
            let create = |path: PathBuf| {
                Self::create(&path).map_err(|cause| {
                    error!(
                        Io,
                        "cannot write the profile {path:?}: {cause}; name a regular file in {VARIABLE}, or unset it"
                    )
                })
            };
            path.map(PathBuf::from).map(create).transpose()
        });
        let tracer = tracer.as_ref().map_err(Clone::clone)?;
        Ok(tracer.as_ref().filter(|tracer| !tracer.lineage.is_forked()))
    }

    fn create(path: &Path) -> io::Result<Self> {
        let tracer = Self {
            file: claim(path)?,
            end: Mutex::new(0),
            start: Instant::now(),
            lineage: Lineage::current(),
        };
        let name =
            json!({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "offload"}});
        tracer.write(format!("{{\"traceEvents\":[\n{name}"))?;
        Ok(tracer)
    }

    pub(super) fn track(&'static self, device: &str, id: u64) -> Track {
        let name = format!("{device} queue {id}");
        let name =
            json!({"ph": "M", "pid": 1, "tid": id, "name": "thread_name", "args": {"name": name}});
        self.append(format!(",\n{name}"));
        Track {
            tracer: self,
            id,
            state: Mutex::default(),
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

/// One queue's part of the profile.
pub(super) struct Track {
    tracer: &'static Tracer,
    id: u64,
    state: Mutex<TrackState>,
}

#[derive(Default)]
struct TrackState {
    /// The latest event with a known time. Drivers give only differences, and are precise for short ones.
    anchor: Option<(Arc<Marker>, Duration)>,
    pending: VecDeque<(Span, Arc<Marker>)>,
}

/// An operation whose start has been recorded.
pub(super) struct Span {
    description: Value,
    start: Arc<Marker>,
    submitted: Duration,
}

fn describe(work: Work<'_>) -> Option<Value> {
    let (category, name, bytes) = match work {
        Work::Launch(name) => ("launch", name, None),
        Work::Copy(CopyKind::HostToDevice, bytes) => ("copy", "upload", Some(bytes)),
        Work::Copy(CopyKind::DeviceToHost, bytes) => ("copy", "download", Some(bytes)),
        Work::Copy(_, bytes) => ("copy", "copy", Some(bytes)),
        Work::Fill(bytes) => ("fill", "fill", Some(bytes)),
        Work::Graph => ("graph", "graph", None),
        Work::Order => return None,
    };
    let args = bytes.map_or(json!({}), |bytes| json!({"bytes": bytes}));
    Some(json!({"ph": "X", "pid": 1, "cat": category, "name": name, "args": args}))
}

impl Track {
    /// Ties the device's clock to the host's while the queue is idle. Its first operation cannot,
    /// since that may wait for another queue.
    #[cold]
    pub(super) fn set_clock(&self, timeline: &Timeline) {
        let now = self.tracer.start.elapsed();
        let marker = timeline.record(&timeline.submission.lock(), 0, true).ok();
        self.state.lock().anchor = marker.map(|marker| (marker, now));
    }

    #[cold]
    pub(super) fn begin(
        &self,
        timeline: &Timeline,
        submission: &Submission<'_>,
        work: Work<'_>,
    ) -> Option<Span> {
        Some(Span {
            description: describe(work)?,
            submitted: self.tracer.start.elapsed(),
            start: timeline.record(submission, 0, true).ok()?,
        })
    }

    /// Writes the operations that have finished.
    #[cold]
    pub(super) fn harvest(&self, timeline: &Timeline) {
        let between = |start: &Marker, end: &Marker| {
            // SAFETY: both are timed events of this device, and have finished.
            unsafe { timeline.driver.backend().elapsed(start.event, end.event) }.unwrap_or_default()
        };
        let mut text = String::new();
        let mut state = self.state.lock();
        // A wait for the last operation does not cover the event behind it.
        let has_ended = |(_, end): &mut (Span, Arc<Marker>)| {
            timeline.has_completed(end.number - 1) && timeline.sleep(end.number).is_ok()
        };
        while let Some((span, end)) = state.pending.pop_front_if(has_ended) {
            let anchored = state
                .anchor
                .take()
                .map(|(anchor, time)| time + between(&anchor, &span.start));
            // Nothing starts before it is submitted, which keeps the device's clock from falling behind.
            let start = anchored.unwrap_or_default().max(span.submitted);
            let length = between(&span.start, &end);
            text += &self.line(span.description, start, length);
            state.anchor = Some((end, start + length));
        }
        if !text.is_empty() {
            self.tracer.append(text);
        }
    }

    fn line(&self, mut description: Value, start: Duration, length: Duration) -> String {
        description["tid"] = json!(self.id);
        description["ts"] = json!(start.as_nanos() as f64 / 1e3);
        description["dur"] = json!(length.as_nanos() as f64 / 1e3);
        format!(",\n{description}")
    }
}

impl Span {
    #[cold]
    pub(super) fn end(self, timeline: &Timeline, submission: &Submission<'_>) {
        if let (Some(track), Ok(end)) = (&timeline.track, timeline.record(submission, 0, true)) {
            track.state.lock().pending.push_back((self, end));
        }
    }
}

impl Timeline {
    /// Runs `work` that the calling thread does in this idle queue's place.
    pub(crate) fn on_host(&self, work: Work<'_>, run: impl FnOnce()) {
        let Some(track) = &self.track else {
            return run();
        };
        let start = track.tracer.start.elapsed();
        run();
        let length = track.tracer.start.elapsed() - start;
        if let Some(description) = describe(work) {
            track.tracer.append(track.line(description, start, length));
        }
    }
}
