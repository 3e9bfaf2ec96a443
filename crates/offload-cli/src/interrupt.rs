//! Removing temporary files and child processes when a signal ends the command.

use anyhow::{Context, Result};
use libc::c_int;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::{io, mem, ptr, thread};

/// The temporary files that exist. Each is made while the lock is held.
static TEMPORARY: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
/// The signal that has arrived, or 0.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
/// The process group of a child that must not outlive the command, or 0.
static CHILD_GROUP: AtomicU32 = AtomicU32::new(0);

fn temporary() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, SIGINT, SIGTERM and SIGHUP clean up before they end the process.
pub fn watch() -> Result<()> {
    let start = || -> io::Result<()> {
        let mut wanted: Vec<c_int> = vec![SIGINT, SIGTERM, SIGHUP];
        wanted.retain(|&signal| !is_ignored(signal));
        for &signal in &wanted {
            signal_hook::flag::register_usize(signal, RECEIVED.clone(), signal as usize)?;
        }
        let mut signals = Signals::new(wanted)?;
        // A signal may have come between the two registrations.
        end_if_interrupted();
        let wait = move || signals.forever().for_each(end_by);
        thread::Builder::new().spawn(wait).map(drop)
    };
    start().context("cannot watch for signals")
}

/// `nohup`, for one, starts a command with a signal ignored, and it must stay so.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Ctrl-C also ends clang, so a command may fail before the watching thread wakes. The process must
/// then still end by the signal, and not report that failure.
pub fn end_if_interrupted() {
    match RECEIVED.load(SeqCst) {
        0 => {}
        signal => end_by(signal as c_int),
    }
}

fn end_by(signal: c_int) {
    // The lock is held to the end, so no other thread makes a file or cleans up again.
    let files = temporary();
    for path in files.iter() {
        _ = fs::remove_file(path);
    }
    kill_child_group();
    offload_build::abandon_builds();
    _ = signal_hook::low_level::emulate_default_handler(signal);
}

/// Notes the process group that a new child leads. There is one such child at a time.
pub fn set_child_group(id: u32) {
    CHILD_GROUP.store(id, SeqCst);
}

/// Kills that group, and forgets it.
pub fn kill_child_group() {
    if let Ok(id @ 1..) = libc::pid_t::try_from(CHILD_GROUP.swap(0, SeqCst)) {
        // SAFETY: it only sends a signal.
        unsafe { libc::killpg(id, libc::SIGKILL) };
    }
}

/// A file that is removed on a drop or a signal, unless it has been renamed.
pub struct Temporary {
    // The fields are dropped in this order, so the file is listed for as long as it exists.
    file: tempfile::NamedTempFile,
    _listed: Listed,
}

struct Listed(PathBuf);

impl Drop for Listed {
    fn drop(&mut self) {
        temporary().retain(|path| *path != self.0);
    }
}

impl Temporary {
    pub fn new_in(folder: &Path) -> io::Result<Self> {
        let mut files = temporary();
        let file = tempfile::Builder::new()
            .prefix(".offload-")
            .make_in(folder, |name| File::create_new(name))?;
        files.push(file.path().into());
        let _listed = Listed(file.path().into());
        Ok(Self { file, _listed })
    }

    pub fn as_file(&self) -> &File {
        self.file.as_file()
    }

    pub fn rename(self, path: &Path, may_replace: bool) -> io::Result<()> {
        match may_replace {
            true => self.file.persist(path)?,
            false => self.file.persist_noclobber(path)?,
        };
        Ok(())
    }
}
