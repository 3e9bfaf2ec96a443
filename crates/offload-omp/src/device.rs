//! A device, with the code that has been loaded on it.

use crate::mapping::DataEnvironment;
use crate::region::Region;
use plugin_core::{Result, error};
use std::sync::Arc;

pub struct Device {
    pub data: DataEnvironment,
}

impl Device {
    /// The region that the host names by `key`.
    pub fn region(&self, key: usize) -> Result<Arc<Region>> {
        Err(error!(NotFound, "no region has the key {key:#x}"))
    }
}
