//! The plugins of a process, and choosing among their devices.

use super::device::{Device, Shared};
use super::process::{self, Lineage};
use super::{background, timeline::Point};
use crate::backend::{Backend, Plugin, Unavailable, UnavailableCause};
use crate::{Result, error};
use std::sync::{Arc, OnceLock};

const VARIABLE: &str = "OFFLOAD_DEVICE";
const BUILT_IN: [Backend; 4] = [
    Backend::Cuda,
    Backend::Amdgpu,
    Backend::LevelZero,
    Backend::Host,
];

/// A list of plugins. Each loads its driver when its devices are first asked for.
pub struct Runtime {
    slots: Vec<Slot>,
    shared: Arc<Shared>,
}

struct Slot {
    plugin: Arc<dyn Plugin>,
    found: OnceLock<Result<Vec<Device>, Unavailable>>,
}

impl Slot {
    fn devices(&self, shared: &Arc<Shared>) -> Result<&[Device], &Unavailable> {
        self.found.get_or_init(|| self.discover(shared)).as_deref()
    }

    fn discover(&self, shared: &Arc<Shared>) -> Result<Vec<Device>, Unavailable> {
        static FIRST_GPU_USER: OnceLock<Lineage> = OnceLock::new();
        let backend = self.plugin.backend();
        let _span = tracing::debug_span!("discover", %backend).entered();
        let is_gpu = backend != Backend::Host;
        if is_gpu && FIRST_GPU_USER.get().is_some_and(|user| user.is_forked()) {
            return Err(Unavailable::new(
                backend,
                UnavailableCause::DriverFailed,
                process::FORKED,
            ));
        }
        let infos = self.plugin.discover()?;
        if infos.is_empty() {
            return Err(Unavailable::new(
                backend,
                UnavailableCause::NoDevice,
                "the driver lists none",
            ));
        }
        if is_gpu {
            FIRST_GPU_USER.get_or_init(Lineage::current);
        }
        let count = infos.len();
        let device = |(index, info)| Device::new(&self.plugin, index, count, info, shared);
        Ok(infos.into_iter().enumerate().map(device).collect())
    }
}

impl Runtime {
    /// A runtime whose devices come in the order of `plugins`, each of which is another back end.
    pub fn new(plugins: Vec<Arc<dyn Plugin>>) -> Self {
        let slot = |plugin| Slot {
            plugin,
            found: OnceLock::new(),
        };
        Self {
            slots: plugins.into_iter().map(slot).collect(),
            shared: Arc::new(Shared::new()),
        }
    }

    /// Every device. A driver is loaded when the iterator reaches it.
    pub fn devices(&self) -> impl Iterator<Item = &Device> {
        self.slots
            .iter()
            .flat_map(|slot| slot.devices(&self.shared).unwrap_or_default())
    }

    /// Each back end that has no device, with the reason.
    pub fn unavailable(&self) -> Vec<Unavailable> {
        self.backends()
            .filter_map(|backend| self.devices_of(backend).err())
            .collect()
    }

    fn backends(&self) -> impl Iterator<Item = Backend> {
        let present = self.slots.iter().map(|slot| slot.plugin.backend());
        BUILT_IN
            .into_iter()
            .chain(present.filter(|backend| !BUILT_IN.contains(backend)))
    }

    /// The devices of one back end. No other driver is loaded.
    pub fn devices_of(&self, backend: Backend) -> Result<&[Device], Unavailable> {
        match self
            .slots
            .iter()
            .find(|slot| slot.plugin.backend() == backend)
        {
            Some(slot) => slot.devices(&self.shared).map_err(Clone::clone),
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

    /// The device that `OFFLOAD_DEVICE` names, or else the first.
    pub fn default_device(&self) -> Result<&Device> {
        let selector = std::env::var_os(VARIABLE).unwrap_or_default();
        match selector.to_string_lossy().trim() {
            "" => self.select("0"),
            selector => self
                .select(selector)
                .map_err(|error| error.context(VARIABLE)),
        }
    }

    /// The device that `selector` names: `1`, `cuda`, `cuda:1`, `gpu` or `cpu`, in any letter case.
    pub fn select(&self, selector: &str) -> Result<&Device> {
        let folded = selector.trim().to_lowercase();
        let (name, index) = match folded.split_once(':') {
            Some((name, index)) => (name.trim(), index.trim()),
            None if folded.starts_with(|first: char| first.is_ascii_digit()) => ("", &*folded),
            None => (&*folded, "0"),
        };
        let malformed = || {
            let names: Vec<&str> = self.backends().map(Backend::name).collect();
            error!(
                InvalidArgument,
                "{selector:?} names no device; expected an index, or one of {}, gpu or cpu with an optional `:index`",
                names.join(", ")
            )
        };
        let index: usize = index.parse().map_err(|_| malformed())?;
        let found = match name {
            "" => self.devices().nth(index),
            "gpu" => self
                .devices()
                .filter(|device| device.backend() != Backend::Host)
                .nth(index),
            name => {
                let backend = self.backend_named(name).ok_or_else(malformed)?;
                let devices = self.devices_of(backend);
                devices
                    .map_err(|why| error!(NotFound, "there is no {backend} device: {why}"))?
                    .get(index)
            }
        };
        found.ok_or_else(|| {
            let present: Vec<&str> = self.devices().map(Device::label).collect();
            let missing = self
                .unavailable()
                .into_iter()
                .map(|why| format!("\n  {}: {why}", why.backend));
            error!(
                NotFound,
                "there is no device {selector:?}; the devices are {}{}",
                present.join(", "),
                missing.collect::<String>()
            )
        })
    }

    fn backend_named(&self, name: &str) -> Option<Backend> {
        match name {
            "nvidia" => Some(Backend::Cuda),
            "amd" | "rocm" => Some(Backend::Amdgpu),
            "intel" | "level_zero" | "levelzero" => Some(Backend::LevelZero),
            "cpu" => Some(Backend::Host),
            name => self.backends().find(|backend| backend.name() == name),
        }
    }

    /// Waits for every queue of every device, dropped ones too, and then for their clean-up.
    pub fn synchronize(&self) -> Result<()> {
        let waited = self
            .shared
            .roster
            .unfinished()
            .iter()
            .try_for_each(Point::outlast);
        background::settle();
        waited
    }
}
