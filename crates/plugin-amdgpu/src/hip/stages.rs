//! Blocks of device memory, through which copies within the host pass.

use super::api::Api;
use offload_support::call;
use parking_lot::Mutex;
use plugin_core::Result;
use std::ptr;
use std::sync::Arc;

pub const STAGE_BYTES: usize = 4 << 20;

/// One device's blocks that no stream has. They are kept, since a free waits for the whole device.
#[derive(Debug)]
pub struct Stages {
    api: Arc<Api>,
    spare: Mutex<Vec<usize>>,
}

/// A block that one stream has to itself. No work may use it any more when it is dropped.
#[derive(Debug)]
pub struct Stage {
    pub address: usize,
    home: Arc<Stages>,
}

impl Stages {
    pub fn new(api: &Arc<Api>) -> Arc<Self> {
        Arc::new(Self {
            api: Arc::clone(api),
            spare: Mutex::default(),
        })
    }

    /// A spare block, or else a new one on the current device.
    pub fn take(self: &Arc<Self>) -> Result<Stage> {
        let allocate = || -> Result<usize> {
            let (api, mut address) = (&self.api, ptr::null_mut());
            // SAFETY: the call writes one address.
            api.relaxed(|| unsafe { call!(api, hipMalloc(&mut address, STAGE_BYTES)) })?;
            Ok(address as usize)
        };
        let spare = self.spare.lock().pop();
        Ok(Stage {
            address: spare.map_or_else(allocate, Ok)?,
            home: Arc::clone(self),
        })
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.home.spare.lock().push(self.address);
    }
}

impl Drop for Stages {
    fn drop(&mut self) {
        let Ok(api) = self.api.running() else {
            return;
        };
        for address in self.spare.get_mut().drain(..) {
            // SAFETY: the block is ours, and unused.
            _ = api.relaxed(|| unsafe { call!(api, hipFree(address as _)) });
        }
    }
}
