//! The two places from which no driver may be called: a forked child, and a host callback.

use crate::{Error, error};
use std::cell::Cell;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};

static FORKS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Tells the process that made it from that process's forked children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lineage(u32);

impl Lineage {
    pub(crate) fn current() -> Self {
        extern "C" fn count_fork() {
            FORKS.fetch_add(1, Ordering::Relaxed);
        }
        static HOOK: Once = Once::new();
        // SAFETY: the handler only changes an atomic, which is allowed in a forked child.
        HOOK.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count_fork)) });
        Self(FORKS.load(Ordering::Relaxed))
    }

    #[inline]
    pub(crate) fn is_forked(self) -> bool {
        FORKS.load(Ordering::Relaxed) != self.0
    }
}

#[inline]
pub(crate) fn in_callback() -> bool {
    IN_CALLBACK.get()
}

/// Runs user code on a thread of a driver or of the CPU device.
pub(crate) fn as_callback<T>(run: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IN_CALLBACK.set(self.0);
        }
    }
    let _restore = Restore(IN_CALLBACK.replace(true));
    run()
}

pub(crate) const FORKED: &str = "this process was forked after the driver started, and a driver \
    does not survive a fork; fork before the first use, or start the child with exec";

#[cold]
pub(crate) fn forked_error(device: &str) -> Error {
    error!(WrongContext, "cannot use {device}: {FORKED}")
}

#[cold]
pub(crate) fn callback_error(device: &str) -> Error {
    error!(
        WrongContext,
        "cannot use {device} inside a host callback or a Rust kernel; send the work to another thread"
    )
}
