//! All the code that is loaded on one device.

use super::loaded::Loaded;
use crate::mapping::DataEnvironment;
use crate::region::Region;
use plugin_core::Result;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

#[derive(Default)]
pub struct LoadedCode {
    /// In the order of their registration. Of an inline function or a weak variable that several
    /// have, the first one's counts.
    pub libraries: Vec<Loaded>,
    /// Those that have run, by their keys.
    pub regions: HashMap<usize, Arc<Region>>,
    /// The host addresses of the globals that are mapped.
    mapped: HashSet<usize>,
}

impl LoadedCode {
    /// Maps the globals that are not mapped yet.
    pub fn map_globals(&mut self, data: &DataEnvironment) -> Result<()> {
        for global in self.libraries.iter().flat_map(|loaded| &loaded.globals) {
            if self.mapped.insert(global.host) {
                data.add_global(global.host, global.memory.clone(), &global.name)?;
            }
        }
        Ok(())
    }

    /// Takes out the libraries that are no longer registered, with their regions and globals.
    pub fn take_closed(&mut self, data: &DataEnvironment) -> Vec<Loaded> {
        let is_closed = |loaded: &mut Loaded| !loaded.library.is_registered();
        let closed = Vec::from_iter(self.libraries.extract_if(.., is_closed));
        for loaded in &closed {
            self.regions.retain(|key, _| !loaded.has_region(*key));
        }
        // Where another library has the same variable, that one's takes over or stays.
        for global in closed.iter().flat_map(|loaded| &loaded.globals) {
            if self.mapped.remove(&global.host) {
                data.remove_global(global.host);
            }
        }
        closed
    }
}
