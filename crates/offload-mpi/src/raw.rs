//! MPI's own calls on raw addresses, which the `mpi` crate's safe types cannot describe.
//!
//! Everything here but [`abort`] may be used only where MPI may be called; see `progress::Permit`.

use mpi::ffi::{self, MPI_Comm, MPI_Request, MPI_Status};
use mpi::{Rank, Tag};
use std::ffi::{c_int, c_void};
use std::fmt::Display;
use std::io::Write;
use std::mem::MaybeUninit;
use std::task::Poll;

/// Prints this rank's `failure`, and ends every rank of the job.
pub(crate) fn abort(failure: impl Display) -> ! {
    _ = std::io::stdout().flush();
    let is_running = mpi::is_initialized() && !mpi::is_finalized();
    let line = match is_running {
        true => format!("rank {} failed: {failure}\n", Comm::world().rank()),
        false => format!("{failure}\n"),
    };
    // One write keeps the lines of several ranks apart.
    _ = std::io::stderr().write_all(line.as_bytes());
    if is_running {
        // SAFETY: MPI is running.
        unsafe { ffi::MPI_Abort(Comm::world().0, 1) };
    }
    std::process::exit(1)
}

/// Returns what `call` writes.
///
/// # Safety
/// All zeros are a valid `T`, and so is what `call` writes.
unsafe fn output<T>(call: impl FnOnce(*mut T) -> c_int) -> T {
    let mut value = MaybeUninit::zeroed();
    call(value.as_mut_ptr());
    // SAFETY: the caller's promise.
    unsafe { value.assume_init() }
}

/// A live communicator.
#[derive(Clone, Copy)]
pub(crate) struct Comm(pub(crate) MPI_Comm);

// SAFETY: a handle is valid on every thread.
unsafe impl Send for Comm {}
// SAFETY: as above.
unsafe impl Sync for Comm {}

impl Comm {
    fn world() -> Self {
        // SAFETY: it is a constant.
        Self(unsafe { ffi::RSMPI_COMM_WORLD })
    }

    /// A copy with traffic of its own. An error of MPI's on it ends the job, so no call on it returns one.
    pub(crate) fn duplicate(self) -> Self {
        // SAFETY: the communicator is live.
        unsafe {
            let mut copy = ffi::RSMPI_COMM_NULL;
            let status = ffi::MPI_Comm_dup(self.0, &mut copy);
            if status != ffi::MPI_SUCCESS as c_int {
                abort(format_args!("MPI_Comm_dup returned the error {status}"));
            }
            ffi::MPI_Comm_set_errhandler(copy, ffi::RSMPI_ERRORS_ARE_FATAL);
            Self(copy)
        }
    }

    /// # Safety
    /// It came from [`duplicate`](Self::duplicate), and is not used again.
    pub(crate) unsafe fn free(mut self) {
        // SAFETY: the caller's promise.
        unsafe { ffi::MPI_Comm_free(&mut self.0) };
    }

    pub(crate) fn rank(self) -> Rank {
        // SAFETY: the communicator is live.
        unsafe { output(|rank| ffi::MPI_Comm_rank(self.0, rank)) }
    }

    pub(crate) fn has_two_groups(self) -> bool {
        // SAFETY: the communicator is live.
        unsafe { output(|is_inter| ffi::MPI_Comm_test_inter(self.0, is_inter)) != 0 }
    }

    /// The sender and tag of a message that has arrived and that no receive matches, with `tag` or any.
    pub(crate) fn probe(self, tag: Option<Tag>) -> Option<(Rank, Tag)> {
        let mut is_found = 0;
        // SAFETY: the communicator is live.
        let status: MPI_Status = unsafe {
            let (source, tag) = (ffi::RSMPI_ANY_SOURCE, tag.unwrap_or(ffi::RSMPI_ANY_TAG));
            output(|status| ffi::MPI_Iprobe(source, tag, self.0, &mut is_found, status))
        };
        (is_found != 0).then_some((status.MPI_SOURCE, status.MPI_TAG))
    }

    /// Finds the greatest of each of the ranks' numbers.
    ///
    /// # Safety
    /// The slices have one length, and are left in place and alone until the call has finished.
    pub(crate) unsafe fn greatest(self, ours: &[i64], all: &mut [i64]) -> Call {
        let (from, to, count) = (
            ours.as_ptr().cast(),
            all.as_mut_ptr().cast(),
            ours.len() as c_int,
        );
        // SAFETY: the caller's promise.
        unsafe {
            let (of, max) = (ffi::RSMPI_INT64_T, ffi::RSMPI_MAX);
            Call::start(|request| ffi::MPI_Iallreduce(from, to, count, of, max, self.0, request))
        }
    }

    /// # Safety
    /// MPI can read `bytes` at `from` until the call has finished.
    pub(crate) unsafe fn send(self, from: usize, bytes: c_int, to: Rank, tag: Tag) -> Call {
        // SAFETY: the caller's promise.
        unsafe {
            let (from, byte) = (pointer(from), ffi::RSMPI_UINT8_T);
            Call::start(|request| ffi::MPI_Isend(from, bytes, byte, to, tag, self.0, request))
        }
    }

    /// Like [`send`](Self::send), and finishes only once a receive has matched it.
    ///
    /// # Safety
    /// As for [`send`](Self::send).
    pub(crate) unsafe fn send_matched(self, from: usize, bytes: c_int, to: Rank, tag: Tag) -> Call {
        // SAFETY: the caller's promise.
        unsafe {
            let (from, byte) = (pointer(from), ffi::RSMPI_UINT8_T);
            Call::start(|request| ffi::MPI_Issend(from, bytes, byte, to, tag, self.0, request))
        }
    }

    /// # Safety
    /// MPI alone uses `bytes` at `to` until the call has finished.
    pub(crate) unsafe fn receive(self, to: usize, bytes: c_int, from: Rank, tag: Tag) -> Call {
        // SAFETY: the caller's promise.
        let mut call = unsafe {
            let (to, byte) = (pointer(to), ffi::RSMPI_UINT8_T);
            Call::start(|request| ffi::MPI_Irecv(to, bytes, byte, from, tag, self.0, request))
        };
        call.expected_bytes = Some(bytes);
        call
    }
}

/// The largest tag that a message may have.
pub(crate) fn largest_tag() -> Tag {
    let (key, mut is_set) = (ffi::MPI_TAG_UB as c_int, 0);
    // SAFETY: the standard gives the world this attribute, which is the address of an `int`.
    unsafe {
        *output(|value: *mut *const c_int| {
            ffi::MPI_Comm_get_attr(Comm::world().0, key, value.cast(), &mut is_set)
        })
    }
}

pub(crate) fn is_main_thread() -> bool {
    // SAFETY: any thread may ask.
    unsafe { output(|is_main| ffi::MPI_Is_thread_main(is_main)) != 0 }
}

/// An address as MPI takes it. Addresses are kept as numbers so that a transfer can change threads.
pub(crate) fn pointer(address: usize) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(address)
}

/// How a call ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Complete,
    /// It was a receive, and was cancelled or got fewer bytes than it had room for.
    Incomplete,
}

/// A call that MPI works on in the background.
///
/// Dropping it before it has finished ends the job, since its memory is about to be freed too. Only
/// a panic in this crate can cause that.
pub(crate) struct Call {
    request: MPI_Request,
    expected_bytes: Option<c_int>,
    ending: Option<Ending>,
}

// SAFETY: a handle is valid on every thread.
unsafe impl Send for Call {}

impl Call {
    /// # Safety
    /// `start` starts a call and writes its request. That call's memory stays valid until it has finished.
    pub(crate) unsafe fn start(start: impl FnOnce(*mut MPI_Request) -> c_int) -> Self {
        Self {
            // SAFETY: the caller's promise.
            request: unsafe { output(start) },
            expected_bytes: None,
            ending: None,
        }
    }

    /// Lets MPI work, and says how the call ended if it has.
    pub(crate) fn test(&mut self) -> Option<Ending> {
        if self.ending.is_none() {
            let mut is_done = 0;
            // SAFETY: the request is live.
            let status =
                unsafe { output(|status| ffi::MPI_Test(&mut self.request, &mut is_done, status)) };
            self.ending = (is_done != 0).then(|| self.ending_of(&status));
        }
        self.ending
    }

    fn ending_of(&self, status: &MPI_Status) -> Ending {
        // SAFETY: the status is that of a finished receive.
        let is_short = |bytes: c_int| unsafe {
            output(|is_cancelled| ffi::MPI_Test_cancelled(status, is_cancelled)) != 0
                || output(|count| ffi::MPI_Get_count(status, ffi::RSMPI_UINT8_T, count)) != bytes
        };
        match self.expected_bytes.is_some_and(is_short) {
            true => Ending::Incomplete,
            false => Ending::Complete,
        }
    }

    /// Makes a receive end soon, unless a message has matched it.
    pub(crate) fn cancel(&mut self) {
        if self.ending.is_none() {
            // SAFETY: the request is live.
            unsafe { ffi::MPI_Cancel(&mut self.request) };
        }
    }

    pub(crate) async fn finish(mut self) -> Ending {
        std::future::poll_fn(|_| self.test().map_or(Poll::Pending, Poll::Ready)).await
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if self.ending.is_none() {
            abort("a transfer was given up while MPI was using its memory");
        }
    }
}
