//! Which GPUs are lost.
//!
//! A fault leaves ROCr's own copy rings waiting for signals that will never fire, so it holds for
//! the rest of the process. Nothing that such a ring may still name is ever freed.

use super::api::{self, Api};
use hsa_sys::*;
use parking_lot::Mutex;
use plugin_core::{Error, Result, error};
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};

/// The GPUs that have faulted, by [`bit`].
static LOST: AtomicU64 = AtomicU64::new(0);
/// The GPUs that have waited for each other's signals or used each other's copy engines. Their work
/// may be stuck behind a fault on any of them, so they are lost together.
static LINKED: AtomicU64 = AtomicU64::new(0);
/// The cause of each fault, and the GPUs that it took.
static CAUSES: Mutex<Vec<(u64, String)>> = Mutex::new(Vec::new());
/// An entry for every live or lost [`Health`].
static WATCHED: Mutex<Vec<Watched>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, Debug)]
struct Watched {
    api: Api,
    agent: hsa_agent_t,
    index: usize,
}

fn bit(index: usize) -> u64 {
    1 << (index % 64)
}

/// Whether one started GPU can still run work.
#[derive(Debug)]
pub struct Health {
    pub index: usize,
}

impl Health {
    pub fn watch(api: Api, agent: hsa_agent_t, index: usize) -> Self {
        WATCHED.lock().push(Watched { api, agent, index });
        Self { index }
    }

    /// The data that [`on_queue_error`] needs for this GPU's rings.
    pub fn token(&self) -> *mut c_void {
        std::ptr::without_provenance_mut(self.index)
    }

    #[inline]
    pub fn is_lost(&self) -> bool {
        LOST.load(Ordering::Acquire) & bit(self.index) != 0
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.is_lost() {
            return Err(cause(bit(self.index)));
        }
        Ok(())
    }

    /// Call it before this GPU's work depends on that of GPU `other`.
    pub fn link(&self, other: usize) -> Result<()> {
        let both = bit(self.index) | bit(other);
        if other == self.index || LINKED.load(Ordering::Relaxed) & both == both {
            return self.check();
        }
        // The lock puts this wholly before or after a loss.
        let causes = CAUSES.lock();
        if LOST.load(Ordering::Relaxed) & both == 0 {
            LINKED.fetch_or(both, Ordering::Relaxed);
            return Ok(());
        }
        drop(causes);
        self.check()?;
        Err(error!(
            Driver,
            "the other GPU is lost: {}",
            cause(bit(other))
        ))
    }
}

impl Drop for Health {
    fn drop(&mut self) {
        if !self.is_lost() {
            let mut watched = WATCHED.lock();
            if let Some(place) = watched.iter().position(|gpu| gpu.index == self.index) {
                watched.swap_remove(place);
            }
        }
    }
}

#[cold]
fn cause(gpus: u64) -> Error {
    let causes = CAUSES.lock();
    let first = causes.iter().find(|(taken, _)| taken & gpus != 0);
    error!(
        DeviceLost,
        "{}",
        first.map_or("a GPU faulted", |(_, text)| text)
    )
}

fn lose(mut gpus: u64, text: String) {
    let mut causes = CAUSES.lock();
    let linked = LINKED.load(Ordering::Relaxed);
    if linked & gpus != 0 {
        gpus |= linked;
    }
    causes.push((gpus, text));
    LOST.fetch_or(gpus, Ordering::Release);
}

fn find(matches: impl Fn(&Watched) -> bool) -> Option<Watched> {
    WATCHED.lock().iter().copied().find(matches)
}

pub extern "C" fn on_queue_error(status: hsa_status_t, _: *mut hsa_queue_t, token: *mut c_void) {
    if let Some(Watched { api, index, .. }) = find(|gpu| gpu.index == token.addr()) {
        let status = api::describe(api, status);
        lose(
            bit(index),
            format!("a kernel on AMD GPU {index} stopped its queue with {status}"),
        );
    }
}

/// Returns success for a fault on one of our GPUs, which keeps ROCr from ending the process.
///
/// # Safety
/// `event` is ROCr's, and valid during the call.
pub unsafe extern "C" fn on_system_event(
    event: *const hsa_amd_event_t,
    _: *mut c_void,
) -> hsa_status_t {
    // SAFETY: every kind of event has a type and then an agent.
    let (kind, agent) = unsafe { ((*event).event_type, (*event).memory_fault.agent) };
    let Some(Watched { index, .. }) = find(|gpu| gpu.agent == agent) else {
        return HSA_STATUS_ERROR;
    };
    let text = match kind {
        HSA_AMD_GPU_MEMORY_FAULT_EVENT => {
            // SAFETY: the event is a memory fault.
            let address = unsafe { (*event).memory_fault.virtual_address };
            format!("AMD GPU {index} had a memory fault at address {address:#x}")
        }
        HSA_AMD_GPU_HW_EXCEPTION_EVENT => format!("AMD GPU {index} hung or had an ECC error"),
        _ => return HSA_STATUS_ERROR,
    };
    // ROCr reports one such event in a process. A second, on any GPU, would be a silent hang.
    lose(
        u64::MAX,
        format!("{text}, which stops every AMD GPU of this process"),
    );
    HSA_STATUS_SUCCESS
}
