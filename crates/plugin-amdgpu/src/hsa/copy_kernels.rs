//! The copies that ROCr runs as kernels on rings of its own, and not on a copy engine.
//!
//! Such a ring has 64 packets. While it is full, ROCr spins under a lock that every copy of the GPU
//! takes, and would not notice a fault. So we count those copies, and keep back the ones that do not fit.

use super::signal::Signal;
use parking_lot::Mutex;
use plugin_core::Result;
use plugin_core::backend::CopyKind;
use std::env;
use std::sync::{Arc, Weak};

/// The most unfinished copies on one ring. Each takes two packets, and fills need some too.
const COPIES_PER_RING: usize = 24;
/// From this size on, a copy within a GPU is a kernel unless `HSA_FORCE_SDMA_SIZE` says otherwise.
const LARGE_BYTES: usize = 1 << 20;

/// The copies that may be unfinished, oldest first. ROCr's rings serve every runtime in the process.
static STARTED: Mutex<Vec<(CopyRing, Weak<Signal>)>> = Mutex::new(Vec::new());

/// What decides whether ROCr gives one GPU's copy to an engine.
#[derive(Clone, Copy, Debug)]
pub struct CopyEngines {
    pub are_used: bool,
    serve_peers: bool,
    large_bytes: usize,
}

impl CopyEngines {
    /// Reads the variables that ROCr reads when it starts. `count` is the GPU's number of engines, if known.
    pub fn new(processor: &str, count: Option<u32>) -> Self {
        let variable = |name: &str| env::var(name).unwrap_or_default();
        let are_wanted = match &*variable("HSA_ENABLE_SDMA") {
            "0" => false,
            "1" => true,
            _ => !processor.starts_with("gfx8") && processor != "gfx1013",
        };
        Self {
            are_used: are_wanted && count != Some(0),
            serve_peers: variable("HSA_ENABLE_PEER_SDMA") != "0",
            large_bytes: (variable("HSA_FORCE_SDMA_SIZE").parse()).unwrap_or(LARGE_BYTES),
        }
    }

    /// The ring on which ROCr runs such a copy of GPU `gpu`, or `None` if an engine takes it.
    pub fn ring_for(&self, gpu: usize, kind: CopyKind, bytes: usize) -> Option<CopyRing> {
        let (ring, suits_engine) = match kind {
            CopyKind::HostToDevice => (CopyRing::Uploads(gpu), true),
            CopyKind::DeviceToHost => (CopyRing::General(gpu), true),
            CopyKind::ToPeer(_) => (CopyRing::General(gpu), self.serve_peers),
            // The GPU that has the source makes the copy.
            CopyKind::FromPeer(peer) => (CopyRing::General(peer), self.serve_peers),
            _ => (CopyRing::General(gpu), bytes < self.large_bytes),
        };
        (!self.are_used || !suits_engine).then_some(ring)
    }
}

/// One of ROCr's rings, with the index of its GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyRing {
    Uploads(usize),
    /// It takes all other copies, and fills.
    General(usize),
}

impl CopyRing {
    /// Takes a place for the copy that will finish `signal`, until it does or is dropped.
    /// If there is no place, it returns the signal of the copy that will give one up first.
    pub fn take_place(self, signal: &Arc<Signal>) -> Result<(), Arc<Signal>> {
        let mut started = STARTED.lock();
        let mut ahead = self.unfinished(&mut started);
        if ahead.len() >= COPIES_PER_RING {
            return Err(ahead.swap_remove(0));
        }
        started.push((self, Arc::downgrade(signal)));
        Ok(())
    }

    /// Sleeps until the copies that the ring holds now have finished.
    pub fn wait_for_copies(self) -> Result<()> {
        let ahead = self.unfinished(&mut STARTED.lock());
        ahead.iter().try_for_each(|signal| signal.wait())
    }

    /// Returns this ring's unfinished copies, and takes its others out of `started`.
    fn unfinished(self, started: &mut Vec<(Self, Weak<Signal>)>) -> Vec<Arc<Signal>> {
        let mut found: Vec<Arc<Signal>> = Vec::new();
        started.retain(|(ring, signal)| {
            if *ring != self {
                return true;
            }
            let unfinished = signal.upgrade().filter(|signal| !signal.is_finished());
            unfinished.map(|signal| found.push(signal)).is_some()
        });
        found
    }
}
