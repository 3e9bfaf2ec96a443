//! HIP's streams, which last until their queues and the calls on their events have ended.

use super::api::Api;
use super::stages::Stage;
use super::sys::*;
use offload_support::{call, handle};
use parking_lot::Mutex;
use plugin_core::backend::QueueHandle;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_int;
use std::sync::{Arc, Weak};

/// The streams that we have made, by address.
static OWN: Mutex<BTreeMap<usize, Weak<Stream>>> = Mutex::new(BTreeMap::new());
/// The GPUs whose default stream we have adopted.
static WITH_DEFAULT_STREAM: Mutex<BTreeSet<c_int>> = Mutex::new(BTreeSet::new());
/// The addresses that stand for a GPU's default stream: null, and `hipStreamLegacy`.
const DEFAULT_STREAM: [usize; 2] = [0, 1];

/// The streams that we have made and not destroyed.
pub fn own_streams() -> Vec<Arc<Stream>> {
    OWN.lock().values().filter_map(Weak::upgrade).collect()
}

/// The ordinals of the GPUs whose default stream may have work of ours.
pub fn gpus_with_default_stream() -> Vec<c_int> {
    WITH_DEFAULT_STREAM.lock().iter().copied().collect()
}

#[derive(Debug)]
pub struct Stream {
    address: usize,
    /// What it takes to destroy the stream. Another library's has none.
    owner: Option<Arc<Api>>,
    /// It gets one with its first copy within the host.
    pub stage: Mutex<Option<Stage>>,
}

impl Stream {
    fn new(address: usize, owner: Option<Arc<Api>>) -> Arc<Self> {
        Arc::new(Self {
            address,
            owner,
            stage: Mutex::default(),
        })
    }

    /// Takes over `raw`, which we have just made.
    pub fn own(raw: hipStream_t, api: &Arc<Api>) -> Arc<Self> {
        let stream = Self::new(raw as usize, Some(Arc::clone(api)));
        OWN.lock().insert(stream.address, Arc::downgrade(&stream));
        stream
    }

    /// The stream at `address` on the GPU `ordinal`. If it is one of ours, the result keeps it alive too.
    pub fn adopt(address: usize, ordinal: c_int) -> Arc<Self> {
        if DEFAULT_STREAM.contains(&address) {
            WITH_DEFAULT_STREAM.lock().insert(ordinal);
        }
        let known = OWN.lock().get(&address).and_then(Weak::upgrade);
        known.unwrap_or_else(|| Self::new(address, None))
    }

    /// Whether another library is capturing a graph from it. Its device is current.
    pub fn is_captured(&self, api: &Api) -> bool {
        let mut status = hipStreamCaptureStatusNone;
        // SAFETY: the stream is live.
        _ = unsafe { call!(api, hipStreamIsCapturing(self.raw(), &mut status)) };
        status != hipStreamCaptureStatusNone
    }

    /// # Safety
    /// `queue` is live while the result is in use.
    #[inline]
    pub unsafe fn of<'a>(queue: QueueHandle) -> &'a Arc<Self> {
        // SAFETY: the handle of a live queue is that of an `Arc<Stream>`.
        unsafe { handle::borrow(queue.0) }
    }

    #[inline]
    pub fn raw(&self) -> hipStream_t {
        self.address as _
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(api) = &self.owner {
            OWN.lock().remove(&self.address);
            // SAFETY: the stream is ours. Its queues have been destroyed, so it is idle.
            _ = (api.running()).and_then(|api| unsafe { call!(api, hipStreamDestroy(self.raw())) });
        }
    }
}
