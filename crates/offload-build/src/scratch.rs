//! The temporary folders and the compilers of all builds, which an interrupted program can give up.

use crate::Error;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, fs, mem, ptr};

static IN_USE: Mutex<InUse> = Mutex::new(InUse {
    folders: Vec::new(),
    compilers: Vec::new(),
});

struct InUse {
    folders: Vec<PathBuf>,
    /// None has been waited for, so no other process can have one of these ids.
    compilers: Vec<(libc::pid_t, Interrupt)>,
}

fn in_use() -> MutexGuard<'static, InUse> {
    IN_USE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets another thread end the builds that were given a clone of it.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Kills their compilers, and lets no further one start.
    pub fn raise(&self) {
        let in_use = in_use();
        self.0.store(true, Ordering::Relaxed);
        for (id, interrupt) in &in_use.compilers {
            if Arc::ptr_eq(&interrupt.0, &self.0) {
                kill_with_descendants(*id);
            }
        }
    }

    /// Whether it has been raised.
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// A temporary folder, which is removed when this is dropped.
pub struct Scratch(PathBuf, Interrupt);

impl Scratch {
    /// Makes a folder, and has `fill` write its first files. `abandon_builds` waits for both.
    pub fn new<T>(fill: impl FnOnce(&Path) -> Result<T, Error>) -> Result<(Self, T), Error> {
        let mut in_use = in_use();
        let folder =
            tempfile::tempdir().map_err(Error::io("make a folder in", &env::temp_dir()))?;
        let filled = fill(folder.path())?;
        in_use.folders.push(folder.path().into());
        Ok((Self(folder.keep(), Interrupt::default()), filled))
    }

    /// Makes `interrupt` end the compilers that run here.
    pub(crate) fn obey(&mut self, interrupt: &Interrupt) {
        self.1 = interrupt.clone();
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Runs a compiler, whose own temporary files go here too. Returns its status and its log.
    pub fn run(&self, command: &mut Command) -> io::Result<(ExitStatus, Vec<u8>)> {
        command.env("TMPDIR", &self.0).stdin(Stdio::null());
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        let (mut child, id) = {
            let mut in_use = in_use();
            if self.1.is_raised() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            let child = command.spawn()?;
            let id: libc::pid_t = child.id().cast_signed();
            in_use.compilers.push((id, self.1.clone()));
            (child, id)
        };
        let mut log: Vec<u8> = Vec::new();
        let read = (child.stderr.take()).map(|mut pipe| pipe.read_to_end(&mut log));
        in_use().compilers.retain(|(other, _)| *other != id);
        let status = child.wait()?;
        read.transpose()?;
        Ok((status, log))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut in_use = in_use();
        _ = fs::remove_dir_all(&self.0);
        in_use.folders.retain(|other| *other != self.0);
    }
}

/// Ends every compiler that this process runs, and removes every temporary folder. It is for a
/// process that is about to end: no build returns or starts afterwards.
pub fn abandon_builds() {
    let in_use = in_use();
    for &(id, _) in &in_use.compilers {
        kill_with_descendants(id);
        // SAFETY: a null pointer asks for no status.
        unsafe { libc::waitpid(id, ptr::null_mut(), 0) };
    }
    for folder in &in_use.folders {
        _ = fs::remove_dir_all(folder);
    }
    mem::forget(in_use);
}

/// Clang starts further programs, such as the linker. They have no process group of their own that
/// could be killed, because then Ctrl-C and Ctrl-Z would not reach them.
fn kill_with_descendants(id: libc::pid_t) {
    // SAFETY: `kill` touches no memory. The process's parent is this one or has been stopped, so
    // the id has not been given to another.
    let send = |signal: libc::c_int| unsafe { libc::kill(id, signal) };
    send(libc::SIGSTOP);
    let child = |entry: fs::DirEntry| -> Option<libc::pid_t> {
        let other: libc::pid_t = entry.file_name().to_str()?.parse().ok()?;
        let status = fs::read(entry.path().join("status")).ok()?;
        let is_child = String::from_utf8_lossy(&status).contains(&format!("\nPPid:\t{id}\n"));
        is_child.then_some(other)
    };
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.filter_map(child).for_each(kill_with_descendants);
    send(libc::SIGKILL);
}
