//! Registered memory that a GPU sees at another address than the host does, as under WSL.
//!
//! The engine names such memory by the GPU's address, which kernels need. A copy needs the host's.

use offload_support::sync::Mutex;
use plugin_core::backend::{BoxCopy, CopyKind};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Default)]
pub struct Mappings {
    /// Most drivers never make one, and their copies then take no lock.
    has_had_any: AtomicBool,
    /// The host's range of each, by the GPU's address of its start.
    by_address: Mutex<BTreeMap<usize, Range<usize>>>,
}

impl Mappings {
    pub fn add(&self, mapped: usize, host: Range<usize>) {
        if mapped != host.start {
            self.by_address.lock().insert(mapped, host);
            self.has_had_any.store(true, Ordering::Relaxed);
        }
    }

    pub fn remove(&self, host_address: usize) {
        (self.by_address.lock()).retain(|_, host| host.start != host_address);
    }

    /// The destination and the source of a copy, with the host's address for each end in host memory.
    #[inline]
    pub fn ends(&self, to: usize, from: usize, kind: CopyKind) -> (usize, usize) {
        if !self.has_had_any.load(Ordering::Relaxed) {
            return (to, from);
        }
        match kind {
            CopyKind::HostToDevice => (to, self.host_address(from)),
            CopyKind::DeviceToHost => (self.host_address(to), from),
            CopyKind::HostToHost => (self.host_address(to), self.host_address(from)),
            _ => (to, from),
        }
    }

    /// Like [`ends`](Self::ends), for a box.
    pub fn of_box(&self, copy: &BoxCopy) -> BoxCopy {
        let mut copy = *copy;
        (copy.to.address, copy.from.address) =
            self.ends(copy.to.address, copy.from.address, copy.kind);
        copy
    }

    #[cold]
    fn host_address(&self, address: usize) -> usize {
        match self.by_address.lock().range(..=address).next_back() {
            Some((start, host)) if address - start < host.len() => host.start + (address - start),
            _ => address,
        }
    }
}
