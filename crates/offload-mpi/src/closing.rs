//! Closing a channel when its communicator is dropped or MPI is finalised, whichever comes first.

use crate::agreement::Intent;
use crate::channel::Channel;
use crate::message;
use crate::progress::{self, Permit, join, pause, until};
use crate::raw;
use mpi::ffi::{self, MPI_Comm};
use offload_support::sync::Mutex;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, Weak};

static OPEN: Mutex<Vec<Arc<Channel>>> = Mutex::new(Vec::new());

/// Keeps `channel` alive until it is closed.
pub(crate) fn keep_open(_: &Permit, channel: Channel) -> Weak<Channel> {
    static WATCHING: Once = Once::new();
    // Finalising begins by deleting the attributes of `MPI_COMM_SELF`, while all of MPI still works.
    // SAFETY: MPI may be called, and the callback has the type that it expects.
    WATCHING.call_once(|| unsafe {
        let mut key = 0;
        ffi::MPI_Comm_create_keyval(Some(do_not_copy), Some(finalize), &mut key, null_mut());
        ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_SELF, key, null_mut());
    });
    Arc::downgrade(OPEN.lock().push_mut(Arc::new(channel)))
}

/// Has `channel` closed in the background. It does not block or call MPI.
pub(crate) fn begin(channel: &Weak<Channel>) {
    let mut open = OPEN.lock();
    if let Some(place) = (open.iter()).position(|it| Arc::as_ptr(it) == channel.as_ptr()) {
        progress::add_task(Box::pin(close(open.swap_remove(place))));
    }
}

/// Ends the transfers that are left, even those that the other rank has no part for, and frees the channel.
///
/// Until every rank is closing, this one refuses the others' collectives, discards what they send,
/// and tells them that it sends no more. So no rank is left waiting for it.
async fn close(channel: Arc<Channel>) {
    let is_over = AtomicBool::new(false);
    let intent = || Intent {
        is_closing: true,
        is_settled: channel.unmatched_headers.load(Ordering::Relaxed) == 0
            && channel.departures.all_have_left(),
        ..Intent::default()
    };
    let agree = channel.in_turn(async {
        while !intent().compare(&channel).await.all_are_settled {
            pause().await;
        }
        is_over.store(true, Ordering::Relaxed);
    });
    let refuse = async {
        while !is_over.load(Ordering::Relaxed) {
            channel.departures.answer().await;
            message::discard_unmatched(&channel).await;
            pause().await;
        }
    };
    join(agree, refuse).await;
    // Freeing calls MPI, so the last reference must be this task's.
    until(|| Arc::strong_count(&channel) == 1).await;
}

/// # Safety
/// MPI calls it, with a flag to write.
unsafe extern "C" fn do_not_copy(
    _: MPI_Comm,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    is_copied: *mut c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { is_copied.write(0) };
    ffi::MPI_SUCCESS as c_int
}

extern "C" fn finalize(_: MPI_Comm, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    // Finalising waits for the other ranks, which may be waiting for what this one will never send.
    if std::thread::panicking() {
        raw::abort("it panicked");
    }
    let close_all = || {
        for channel in OPEN.lock().drain(..) {
            progress::add_task(Box::pin(close(channel)));
        }
    };
    if std::panic::catch_unwind(|| progress::finish(close_all)).is_err() {
        raw::abort("it panicked while it ended its transfers");
    }
    ffi::MPI_SUCCESS as c_int
}
