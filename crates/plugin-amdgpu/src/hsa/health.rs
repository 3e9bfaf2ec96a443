//! Which GPUs are lost.
//!
//! After a fault, ROCr's own copy rings wait for signals that will never finish. The GPU therefore
//! stays lost for the rest of the process, and no signal that such a ring may name is ever freed.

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
/// For each fault, the GPUs that it lost and the error that they give.
static CAUSES: Mutex<Vec<(u64, Error)>> = Mutex::new(Vec::new());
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

    /// Notes that this GPU's work is about to depend on that of GPU `other`. It fails if either is lost.
    pub fn link(&self, other: usize) -> Result<()> {
        let both = bit(self.index) | bit(other);
        if other == self.index || LINKED.load(Ordering::Relaxed) & both == both {
            return self.check();
        }
        // `lose` takes this lock too, so a loss either sees the link or is seen here.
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
    first.map_or_else(
        || error!(DeviceLost, "a GPU faulted"),
        |(_, error)| error.clone(),
    )
}

fn lose(mut gpus: u64, error: Error) {
    let mut causes = CAUSES.lock();
    let linked = LINKED.load(Ordering::Relaxed);
    if linked & gpus != 0 {
        gpus |= linked;
    }
    causes.push((gpus, error));
    LOST.fetch_or(gpus, Ordering::Release);
}

fn find(matches: impl Fn(&Watched) -> bool) -> Option<Watched> {
    WATCHED.lock().iter().copied().find(matches)
}

pub extern "C" fn on_queue_error(status: hsa_status_t, _: *mut hsa_queue_t, token: *mut c_void) {
    if let Some(Watched { api, index, .. }) = find(|gpu| gpu.index == token.addr()) {
        let text = api::describe(api, status);
        let error = error!(
            DeviceLost,
            "a kernel on AMD GPU {index} stopped its queue with {text}"
        );
        lose(bit(index), error.with_driver_status(status));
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
    // ROCr reports only the first such event of a process. A second one, on any GPU, would hang
    // without a report, so every GPU counts as lost.
    lose(
        u64::MAX,
        error!(
            DeviceLost,
            "{text}, which stops every AMD GPU of this process"
        ),
    );
    HSA_STATUS_SUCCESS
}
