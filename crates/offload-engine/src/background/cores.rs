//! The cores on which a thread may run.

use plugin_core::support::available_cores;
use std::sync::OnceLock;

static OF_PROCESS: OnceLock<Cores> = OnceLock::new();

/// Takes the calling thread's cores for those of the whole process. A front end calls it before the
/// program binds its threads, since the helpers of a copy would otherwise share the caller's one core.
pub fn remember_cores() {
    _ = OF_PROCESS.set(Cores::of_this_thread());
    available_cores();
}

/// Lets the calling thread run on the cores that have been remembered, if any have.
pub(crate) fn use_remembered_cores() {
    if let Some(cores) = OF_PROCESS.get() {
        cores.give_to_this_thread();
    }
}

pub(super) struct Cores(libc::cpu_set_t);

impl Cores {
    /// The set is empty if the system does not tell, as on a machine with more than 1024 cores.
    pub(super) fn of_this_thread() -> Self {
        // SAFETY: the set is plain data, and the call writes no more than its size.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            libc::sched_getaffinity(0, size_of_val(&set), &mut set);
            Self(set)
        }
    }

    pub(super) fn count(&self) -> usize {
        // SAFETY: it only reads the set.
        unsafe { libc::CPU_COUNT(&self.0) as usize }
    }

    /// If the system refuses, the thread stays where it is.
    pub(super) fn give_to_this_thread(&self) {
        // SAFETY: the call reads no more than the set's size.
        unsafe { libc::sched_setaffinity(0, size_of_val(&self.0), &self.0) };
    }
}
