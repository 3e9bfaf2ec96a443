//! The queues of each device: its default one, and other libraries' streams.

use crate::dlpack;
use crate::error::{OrRaise, UnsupportedError, exception};
use crate::library::Library;
use crate::run_ahead::RunAhead;
use offload_engine::{Device, Process, Queue};
use offload_support::sync::Mutex;
use plugin_core::Result;
use plugin_core::backend::{Backend, NativeDevice};
use pyo3::prelude::*;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

/// The legacy default stream of CUDA and HIP.
pub const DEFAULT_STREAM: usize = 0;
/// The handles up to this one name default streams. The legacy one is ordered with all of them.
const PER_THREAD_STREAM: usize = 2;
/// A device keeps this many streams of other libraries, and lets go of the oldest.
const MOST_STREAMS: usize = 64;

/// A queue of ours or another library's stream.
pub struct QueueState {
    pub queue: Queue,
    /// The stream's handle, if it is another library's.
    pub stream: Option<usize>,
    /// It keeps that stream alive, and so is dropped after `queue`.
    owner: Option<Py<PyAny>>,
    /// How often work has been added.
    additions: AtomicU64,
    /// How many of those the default queue has waited for.
    awaited_by_default: AtomicU64,
    /// How many additions of the default queue it has waited for.
    awaited_of_default: AtomicU64,
    run_ahead: RunAhead,
}

impl QueueState {
    fn new(queue: Queue, stream: Option<usize>, owner: Option<Py<PyAny>>) -> Arc<Self> {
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
    fn is_ahead_of_default(&self) -> bool {
        self.additions.load(Ordering::Acquire) > self.awaited_by_default.load(Ordering::Acquire)
    }
}

pub type QueueList = SmallVec<[Arc<QueueState>; 2]>;

/// What all `Device` objects of one device share.
pub struct DeviceState {
    pub device: Device,
    /// Its name in DLPack.
    pub dlpack: dlpack::Device,
    default: OnceLock<(Process, Arc<QueueState>)>,
    /// It is locked only with the GIL, and nothing is called meanwhile.
    streams: Mutex<Vec<Arc<QueueState>>>,
}

impl DeviceState {
    pub fn new(device: Device) -> Self {
        let kind = match device.backend() {
            Backend::Cuda => dlpack::CUDA,
            Backend::Amdgpu => dlpack::ROCM,
            Backend::LevelZero => dlpack::ONE_API,
            _ => dlpack::CPU,
        };
        let index = device.index() as i32;
        Self {
            device,
            dlpack: dlpack::Device { kind, index },
            default: OnceLock::new(),
            streams: Mutex::default(),
        }
    }

    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    #[inline]
    pub fn is_host(&self) -> bool {
        self.dlpack.kind == dlpack::CPU
    }

    pub fn label(&self) -> &str {
        self.device.label()
    }

    /// The queue of work that names none. The first call starts the device.
    #[inline]
    pub fn default_queue(&self, py: Python<'_>) -> PyResult<&Arc<QueueState>> {
        let (process, queue) = match self.default.get() {
            Some(default) => default,
            None => {
                let queue = QueueState::create(py, &self.device)?;
                self.default.get_or_init(|| (Process::current(), queue))
            }
        };
        process.check(self.label()).or_raise().map(|()| queue)
    }

    /// Fails, with the remedy, unless this GPU can share memory and streams with other libraries.
    #[inline]
    pub fn check_sharing(&self) -> PyResult<()> {
        let remedy = match self.dlpack.kind {
            dlpack::ROCM if self.uses_hsa()? => {
                "that needs HIP, and it is driven through HSA; set OFFLOAD_AMDGPU_DRIVER=hip, or \
                 import PyTorch before the first `offload.Device()`"
            }
            dlpack::ONE_API => "they use another Level Zero context; copy through NumPy",
            _ => return Ok(()),
        };
        Err(exception!(
            UnsupportedError,
            "{} cannot share arrays with other libraries: {remedy}",
            self.label()
        ))
    }

    fn uses_hsa(&self) -> PyResult<bool> {
        let native = self.device.native().or_raise()?;
        Ok(matches!(native, Some(NativeDevice::Hsa(_))))
    }

    /// Raises the failure that a wait has returned, if any, for the last time.
    ///
    /// The engine also keeps a failure for the next wait on the queue where it lies. But a program
    /// cannot name the default queue or a stream, and so would hear of it again and again.
    pub fn raise_once(&self, waited: Result<()>) -> PyResult<()> {
        if waited.is_err() {
            let streams = self.streams.lock().clone();
            let unnamed = streams.iter().chain(self.default.get().map(|it| &it.1));
            unnamed.for_each(|it| it.queue.forget_heard_failures());
        }
        waited.or_raise()
    }

    /// The streams that have work of ours for which the default queue has not waited.
    #[inline]
    pub fn streams_ahead(&self) -> QueueList {
        let streams = self.streams.lock();
        let ahead = streams.iter().filter(|it| it.is_ahead_of_default());
        ahead.cloned().collect()
    }

    /// The queue of `stream`, which is alive now. It is the current stream of `library`, if one is given.
    #[inline]
    pub fn adopt(
        &self,
        py: Python<'_>,
        stream: usize,
        library: Option<&Library>,
    ) -> PyResult<Arc<QueueState>> {
        let stream = usual_handle(stream);
        let is_it = |it: &&Arc<QueueState>| it.stream == Some(stream);
        let known = self.streams.lock().iter().find(is_it).cloned();
        known.map_or_else(|| self.adopt_anew(py, stream, library), Ok)
    }

    #[cold]
    fn adopt_anew(
        &self,
        py: Python<'_>,
        stream: usize,
        library: Option<&Library>,
    ) -> PyResult<Arc<QueueState>> {
        let owner = match library {
            Some(library) if stream != DEFAULT_STREAM => library.stream_owner(py, self.dlpack)?,
            _ => None,
        };
        if self.dlpack.kind == dlpack::ROCM {
            // HIP 6 uses a stream whenever it is asked about an event that was recorded on it.
            std::mem::forget(owner.as_ref().map(|owner| owner.clone_ref(py)));
        }
        // SAFETY: the stream lives as long as its owner, or else the queue is dropped within this call.
        let queue = unsafe { Queue::adopt(&self.device, stream) }.or_raise()?;
        let adopted = QueueState::new(queue, Some(stream), owner);
        if adopted.is_borrowed() {
            return Ok(adopted);
        }
        let mut streams = self.streams.lock();
        streams.push(Arc::clone(&adopted));
        let oldest = streams.iter().position(|it| it.owner.is_some());
        let oldest = oldest.filter(|_| streams.len() > MOST_STREAMS);
        let evicted = oldest.map(|place| streams.remove(place));
        drop(streams);
        if let Some(evicted) = evicted {
            let default = self.default_queue(py)?;
            py.detach(|| default.follow_stream(&evicted)).or_raise()?;
        }
        Ok(adopted)
    }
}

/// The one handle by which `stream` is known here.
#[inline]
pub fn usual_handle(stream: usize) -> usize {
    match stream {
        ..=PER_THREAD_STREAM => DEFAULT_STREAM,
        _ => stream,
    }
}
