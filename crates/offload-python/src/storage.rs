//! The memory behind our arrays, and who else can see it.

use crate::device_state::DeviceState;
use offload_engine::Memory;
use plugin_core::backend::MemoryKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// An allocation, which an array shares with its views.
pub struct Storage {
    pub memory: Memory,
    pub device: &'static DeviceState,
    /// Another library has been given this memory of a GPU. That stays so, since the library may
    /// still have work on it when it has dropped its array.
    is_exported: AtomicBool,
    host_views: AtomicUsize,
}

impl Storage {
    pub fn new(device: &'static DeviceState, memory: Memory) -> Arc<Self> {
        Arc::new(Self {
            memory,
            device,
            is_exported: AtomicBool::new(false),
            host_views: AtomicUsize::new(0),
        })
    }

    pub fn is_pinned(&self) -> bool {
        self.memory.kind() == MemoryKind::Pinned
    }

    /// Whether the host can use it in place.
    pub fn is_on_host(&self) -> bool {
        self.is_pinned() || self.device.is_host()
    }

    /// Whether work on it must be ordered with other libraries' streams.
    #[inline]
    pub fn is_exported(&self) -> bool {
        self.is_exported.load(Ordering::Relaxed)
    }

    /// Whether work on it must have finished when its call returns, since the host may look at any
    /// time. Pinned memory is for those who wait by themselves.
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.host_views.load(Ordering::Acquire) > 0 && !self.is_pinned()
    }

    /// Notes that another library is being given this memory of a GPU.
    pub fn export(&self) {
        self.is_exported.store(true, Ordering::Relaxed);
        self.memory.expose_address_in_order();
    }
}

/// Keeps a storage alive for another library's array.
pub struct View(Arc<Storage>);

impl View {
    pub fn new(storage: &Arc<Storage>) -> Self {
        (storage.host_views).fetch_add(storage.is_on_host().into(), Ordering::AcqRel);
        Self(Arc::clone(storage))
    }
}

impl Drop for View {
    fn drop(&mut self) {
        (self.0.host_views).fetch_sub(self.0.is_on_host().into(), Ordering::AcqRel);
    }
}
