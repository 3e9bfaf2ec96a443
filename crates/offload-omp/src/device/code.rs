//! All the code that is loaded on one device.

use super::loaded::Loaded;
use crate::library::Library;
use crate::mapping::DataEnvironment;
use crate::region::Region;
use plugin_core::Result;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

#[derive(Default)]
pub struct LoadedCode {
    /// In the order of their registration. Of an inline function or a weak variable that several
    /// have, the first one's counts.
    pub libraries: Vec<Loaded>,
    /// Those that have run, by their keys.
    pub regions: HashMap<usize, Arc<Region>>,
    /// The library whose global is mapped at each host address.
    owners: HashMap<usize, Arc<Library>>,
}

impl LoadedCode {
    /// Maps the globals that are not mapped yet, among them those whose place a closed library has left.
    pub fn map_globals(&mut self, data: &DataEnvironment) -> Result<()> {
        for loaded in &self.libraries {
            for global in &loaded.globals {
                if let Entry::Vacant(place) = self.owners.entry(global.host) {
                    place.insert(Arc::clone(&loaded.library));
                    data.add_global(global.host, global.memory.clone(), &global.name)?;
                }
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
            let is_its = |_: &usize, owner: &mut Arc<Library>| Arc::ptr_eq(owner, &loaded.library);
            (self.owners.extract_if(is_its)).for_each(|(host, _)| data.remove_global(host));
        }
        closed
    }
}
