//! The plugins of a process, and their devices.

mod built_in;
mod numa;
mod rank;
mod selector;

pub use built_in::built_in_plugins;
pub use selector::Candidates;

use crate::device::{Device, Shared};
use crate::process::{self, PerProcess, Process};
use crate::profile::Profile;
use crate::queue::Queue;
use crate::sync::{Rank, SetupLock};
use crate::timeline::{Epoch, Point};
use built_in::BACKENDS;
use plugin_core::Result;
use plugin_core::backend::{Backend, Plugin, Unavailable, UnavailableCause};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

/// The `GPU_PROCESS` of a process in which, and in whose ancestors, no GPU's driver has been loaded.
const NO_PROCESS: u32 = u32::MAX;
/// The process that loaded a GPU's driver. Its forked children cannot use one.
static GPU_PROCESS: AtomicU32 = AtomicU32::new(NO_PROCESS);

/// A list of plugins. Each loads its driver when its devices are first asked for.
pub struct Runtime {
    plugins: Vec<ListedPlugin>,
    shared: Arc<PerProcess<Arc<Shared>>>,
}

struct ListedPlugin {
    plugin: Arc<dyn Plugin>,
    found: OnceLock<Result<Vec<Device>, Unavailable>>,
    listing: SetupLock<()>,
}

impl ListedPlugin {
    fn devices(&self, shared: &Arc<PerProcess<Arc<Shared>>>) -> Result<&[Device], Unavailable> {
        let found = match self.found.get() {
            Some(found) => found,
            None => {
                let backend = self.plugin.backend();
                let refused = |error: plugin_core::Error| {
                    Unavailable::new(backend, UnavailableCause::DriverFailed, error.to_string())
                };
                let _listing = self.listing.lock(backend.name()).map_err(refused)?;
                self.found.get_or_init(|| self.discover(shared))
            }
        };
        found.as_deref().map_err(Clone::clone)
    }

    fn discover(&self, shared: &Arc<PerProcess<Arc<Shared>>>) -> Result<Vec<Device>, Unavailable> {
        let backend = self.plugin.backend();
        let _span = tracing::debug_span!("discover", %backend).entered();
        let is_gpu = backend != Backend::Host;
        let Process(ours) = Process::current();
        if is_gpu && ![NO_PROCESS, ours].contains(&GPU_PROCESS.load(Ordering::Relaxed)) {
            return Err(Unavailable::new(
                backend,
                UnavailableCause::DriverFailed,
                process::FORKED,
            ));
        }
        let mut infos = self.plugin.discover()?;
        if infos.is_empty() {
            return Err(Unavailable::new(
                backend,
                UnavailableCause::NoDevice,
                "the driver lists none",
            ));
        }
        if is_gpu {
            GPU_PROCESS.store(ours, Ordering::Relaxed);
            crate::background::wait_for_threads_at_exit();
        }
        for info in infos.iter_mut().filter(|info| info.numa_node.is_none()) {
            info.numa_node = info.pci_address.and_then(numa::node_of);
        }
        let count = infos.len();
        let device = |(index, info)| Device::new(&self.plugin, index, count, info, shared);
        Ok(infos.into_iter().enumerate().map(device).collect())
    }
}

impl Runtime {
    /// A runtime whose devices come in the order of `plugins`, each of which is another back end.
    pub fn new(plugins: Vec<Arc<dyn Plugin>>) -> Self {
        let unlisted = |plugin| ListedPlugin {
            plugin,
            found: OnceLock::new(),
            listing: SetupLock::new(Rank::Start, ()),
        };
        Self {
            plugins: plugins.into_iter().map(unlisted).collect(),
            shared: Arc::default(),
        }
    }

    /// Every device. A driver is loaded when the iterator reaches it.
    pub fn devices(&self) -> impl Iterator<Item = &Device> {
        self.plugins
            .iter()
            .flat_map(|listed| listed.devices(&self.shared).unwrap_or_default())
    }

    /// Each back end that has no device, with the reason.
    pub fn unavailable(&self) -> Vec<Unavailable> {
        self.backends()
            .filter_map(|backend| self.devices_of(backend).err())
            .collect()
    }

    fn backends(&self) -> impl Iterator<Item = Backend> {
        let present = self.plugins.iter().map(|listed| listed.plugin.backend());
        BACKENDS
            .into_iter()
            .chain(present.filter(|backend| !BACKENDS.contains(backend)))
    }

    /// The devices of one back end. No other driver is loaded.
    pub fn devices_of(&self, backend: Backend) -> Result<&[Device], Unavailable> {
        match self
            .plugins
            .iter()
            .find(|listed| listed.plugin.backend() == backend)
        {
            Some(listed) => listed.devices(&self.shared),
            None => {
                let remedy = format!("build with the Cargo feature `{backend}`");
                Err(Unavailable::new(
                    backend,
                    UnavailableCause::NotBuiltIn,
                    remedy,
                ))
            }
        }
    }

    /// Whether any of its devices has started. It loads no driver and takes no lock.
    pub fn has_started_device(&self) -> bool {
        self.started_devices().next().is_some()
    }

    fn started_devices(&self) -> impl Iterator<Item = &Device> {
        let listed = (self.plugins.iter()).filter_map(|it| it.found.get()?.as_ref().ok());
        listed.flatten().filter(|device| device.has_started())
    }

    /// Starts a profile in the file `path`. It waits for no work, and adds nothing to any queue in use.
    pub fn start_profile(&self, path: &Path) -> Result<Arc<Profile>> {
        // A device that is lost, or was started before a fork, will have no work to record.
        for queue in self.started_devices().flat_map(Queue::new) {
            queue.timeline.set_clock_of_device();
        }
        Profile::start(path)
    }

    /// Waits for every queue of every device, dropped ones too, and then for their clean-up.
    pub fn synchronize(&self) -> Result<()> {
        let shared = Shared::of(&self.shared);
        let waited = shared
            .active
            .unfinished(Epoch::FIRST)
            .iter()
            .try_for_each(Point::wait_until_past);
        shared.background.wait_for_threads();
        waited
    }
}
