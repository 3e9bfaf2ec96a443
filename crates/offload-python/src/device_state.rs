//! A device with its default queue, and the streams of other libraries that it has adopted.

use crate::dlpack;
use crate::error::{OrRaise, UnsupportedError, exception};
use crate::library::Library;
use crate::queue_state::{DEFAULT_STREAM, QueueList, QueueState, usual_handle};
use offload_engine::{Device, Process, Queue};
use offload_support::sync::Mutex;
use plugin_core::Result;
use plugin_core::backend::{Backend, NativeDevice};
use pyo3::prelude::*;
use std::sync::{Arc, OnceLock};

/// A device keeps this many streams of other libraries, and lets go of the oldest.
const MOST_STREAMS: usize = 64;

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
