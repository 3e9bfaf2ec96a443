//! Transfers that go on while the caller does.

use crate::elements::Destination;
use crate::progress::{Permit, until};
use offload::{Buffer, Pod, Queue, Result};
use offload_support::sync::Mutex;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// Where a transfer leaves its result.
struct Outcome<T> {
    result: Arc<Mutex<Option<Result<T>>>>,
    /// A wait polls every transfer, which must not happen in a host callback.
    stays_on_its_thread: PhantomData<*const ()>,
}

impl<T: Send + 'static> Outcome<T> {
    fn start(permit: &Permit, transfer: impl Future<Output = Result<T>> + Send + 'static) -> Self {
        let result = Arc::new(Mutex::new(None));
        let shared = Arc::clone(&result);
        permit.start(async move {
            let result = transfer.await;
            *shared.lock() = Some(result);
        });
        Self {
            result,
            stays_on_its_thread: PhantomData,
        }
    }
}

impl<T> Outcome<T> {
    fn is_there(&self) -> bool {
        self.result.lock().is_some()
    }

    fn is_finished(&self) -> bool {
        // MPI is refused to the thread that started a transfer only once every transfer has ended.
        if let Ok(permit) = Permit::new() {
            permit.poll_once();
        }
        self.is_there()
    }

    /// Waits for the result, and calls `take` with it.
    fn wait<R>(&self, take: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        loop {
            if let Some(result) = &mut *self.result.lock() {
                return take(result.as_mut().map_err(|error| error.clone())?);
            }
            match Permit::new() {
                Ok(permit) => permit.block_on(until(|| self.is_there())),
                // Another thread is finalising MPI, which ends the transfer.
                Err(_) => std::thread::yield_now(),
            }
        }
    }
}

/// A send that is under way. It goes on if this is dropped or leaked.
pub struct Request(Outcome<()>);

impl Request {
    pub(crate) fn start(
        permit: &Permit,
        transfer: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Self {
        Self(Outcome::start(permit, transfer))
    }

    /// Whether a wait would return at once. It moves every transfer forward, and never waits for one.
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// Waits until MPI has taken all the data.
    pub fn wait(&self) -> Result<()> {
        self.0.wait(|()| Ok(()))
    }
}

/// Elements that are on their way to this rank, into a buffer that the transfer owns.
///
/// If this is dropped or leaked, the transfer goes on and its elements are discarded. Nothing else
/// reaches them before they have all arrived, and a host callback cannot wait for them:
///
/// ```compile_fail,E0277
/// # fn example(world: &offload_mpi::Communicator, queue: &offload::Queue) -> offload::Result<()> {
/// let incoming = world.start_receive::<u32>(queue, 1, 0)?;
/// queue.call_host(move || drop(incoming.into_buffer()))
/// # }
/// ```
#[must_use = "the elements reach your memory only through `wait_into` or `into_buffer`"]
pub struct Incoming<T>(Outcome<Option<Buffer<T>>>);

impl<T: Pod + Send> Incoming<T> {
    pub(crate) fn start(
        permit: &Permit,
        transfer: impl Future<Output = Result<Option<Buffer<T>>>> + Send + 'static,
    ) -> Self {
        Self(Outcome::start(permit, transfer))
    }

    /// Whether a wait would return at once. It moves every transfer forward, and never waits for one.
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// Waits for the transfer, and adds a copy of its elements to `destination` on `queue`. If their
    /// lengths differ it fails, and keeps the elements. A rank that gets none leaves `destination` alone.
    pub fn wait_into<'a>(
        &self,
        queue: &Queue,
        destination: impl Into<Destination<'a, T>>,
    ) -> Result<()> {
        let destination = destination.into();
        self.0.wait(|elements| match elements {
            Some(elements) => destination.copy_from(queue, elements),
            None => Ok(()),
        })
    }

    /// Waits for the transfer, and returns its own buffer, without a copy. It is `None` on a rank that
    /// gets no elements: one that is not a reduction's root, or that exchanges with no sender.
    pub fn into_buffer(self) -> Result<Option<Buffer<T>>> {
        self.0.wait(|elements| Ok(elements.take()))
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for Incoming<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Incoming").finish_non_exhaustive()
    }
}
