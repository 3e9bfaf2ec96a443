//! HIP's streams, which last until their queues and the calls on their events have ended.

use super::api::Api;
use super::sys::*;
use offload_support::{call, handle};
use parking_lot::Mutex;
use plugin_core::backend::QueueHandle;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

/// The streams that one device has made, by address.
pub type OwnStreams = Mutex<HashMap<usize, Weak<Stream>>>;

#[derive(Debug)]
pub struct Stream {
    address: usize,
    /// What it takes to destroy the stream. Another library's has none.
    owner: Option<(Arc<Api>, Arc<OwnStreams>)>,
}

impl Stream {
    /// Takes over `raw`, which we have just made.
    pub fn own(raw: hipStream_t, api: &Arc<Api>, own: &Arc<OwnStreams>) -> Arc<Self> {
        let stream = Arc::new(Self {
            address: raw as usize,
            owner: Some((Arc::clone(api), Arc::clone(own))),
        });
        own.lock().insert(stream.address, Arc::downgrade(&stream));
        stream
    }

    /// The stream at `address`. If it is one of ours, the result keeps it alive too.
    pub fn adopt(address: usize, own: &OwnStreams) -> Arc<Self> {
        let known = own.lock().get(&address).and_then(Weak::upgrade);
        let owner = None;
        known.unwrap_or_else(|| Arc::new(Self { address, owner }))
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
        if let Some((api, own)) = &self.owner {
            own.lock().remove(&self.address);
            // SAFETY: the stream is ours. Its queues have been destroyed, so it is idle.
            _ = unsafe { call!(api, hipStreamDestroy(self.raw())) };
        }
    }
}
