//! A queue of ours or another library's stream, and how far the two are ordered with each other.

use crate::error::OrRaise;
use crate::run_ahead::RunAhead;
use offload_engine::{Device, Queue};
use plugin_core::Result;
use pyo3::prelude::*;
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The legacy default stream of CUDA and HIP.
pub const DEFAULT_STREAM: usize = 0;
/// The handles up to this one name default streams. The legacy one is ordered with all of them.
const PER_THREAD_STREAM: usize = 2;

/// The one handle by which `stream` is known here.
#[inline]
pub fn usual_handle(stream: usize) -> usize {
    match stream {
        ..=PER_THREAD_STREAM => DEFAULT_STREAM,
        _ => stream,
    }
}

/// A queue of ours or another library's stream.
pub struct QueueState {
    pub queue: Queue,
    /// The stream's handle, if it is another library's.
    pub stream: Option<usize>,
    /// It keeps that stream alive, and so is dropped after `queue`.
    pub owner: Option<Py<PyAny>>,
    /// How often work has been added.
    additions: AtomicU64,
    /// How many of those the default queue has waited for.
    awaited_by_default: AtomicU64,
    /// How many additions of the default queue it has waited for.
    awaited_of_default: AtomicU64,
    run_ahead: RunAhead,
}

impl QueueState {
    pub fn new(queue: Queue, stream: Option<usize>, owner: Option<Py<PyAny>>) -> Arc<Self> {
        Arc::new(Self {
            queue,
            stream,
            owner,
            additions: AtomicU64::new(0),
            awaited_by_default: AtomicU64::new(0),
            awaited_of_default: AtomicU64::new(0),
            run_ahead: RunAhead::default(),
        })
    }

    pub fn create(py: Python<'_>, device: &Device) -> PyResult<Arc<Self>> {
        let queue = py.detach(|| Queue::new(device)).or_raise()?;
        Ok(Self::new(queue, None, None))
    }

    /// Whether it is a stream that may be destroyed at any time. Such a one is dropped before the
    /// call that adopted it returns.
    #[inline]
    pub fn is_borrowed(&self) -> bool {
        self.owner.is_none() && self.stream.is_some_and(|it| it != DEFAULT_STREAM)
    }

    /// Makes its later work wait for all that `other` has so far.
    pub fn wait_for(&self, other: &Self) -> Result<()> {
        self.queue.wait_for(&other.queue.record()?)
    }

    #[inline]
    pub fn count_addition(&self) {
        self.additions.fetch_add(1, Ordering::Release);
    }

    /// Waits if very much of its work is unfinished.
    #[inline]
    pub fn limit_run_ahead(&self, py: Python<'_>) -> PyResult<()> {
        let additions = self.additions.load(Ordering::Relaxed);
        self.run_ahead.limit(py, &self.queue, additions)
    }

    /// Makes this default queue wait for what we have added to `stream`.
    pub fn follow_stream(&self, stream: &Self) -> Result<()> {
        self.follow(stream, &stream.awaited_by_default)
    }

    /// Makes this stream wait for what has been added to the `default` queue.
    #[inline]
    pub fn follow_default(&self, default: &Self) -> Result<()> {
        self.follow(default, &self.awaited_of_default)
    }

    #[inline]
    fn follow(&self, other: &Self, awaited: &AtomicU64) -> Result<()> {
        let additions = other.additions.load(Ordering::Acquire);
        if additions > awaited.load(Ordering::Acquire) {
            self.wait_for(other)?;
            awaited.fetch_max(additions, Ordering::Release);
        }
        Ok(())
    }

    #[inline]
    pub fn is_ahead_of_default(&self) -> bool {
        self.additions.load(Ordering::Acquire) > self.awaited_by_default.load(Ordering::Acquire)
    }
}

pub type QueueList = SmallVec<[Arc<QueueState>; 2]>;
