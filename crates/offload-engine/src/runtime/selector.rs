//! Choosing a device by a selector such as `cuda:1`.

use super::Runtime;
use super::rank::local_rank;
use crate::device::Device;
use plugin_core::backend::Backend;
use plugin_core::{Result, error};

const VARIABLE: &str = "OFFLOAD_DEVICE";
const RANK: &str = "rank";

/// Which device of a list a selector means.
#[derive(Clone, Copy)]
enum Choice {
    Index(usize),
    /// A local rank. With more ranks than devices, the count starts again at the first.
    Rank(usize),
}

impl Choice {
    fn among<'a>(self, devices: impl IntoIterator<Item = &'a Device>) -> Option<&'a Device> {
        match self {
            Self::Index(index) => devices.into_iter().nth(index),
            Self::Rank(rank) => {
                let devices = Vec::from_iter(devices);
                Some(devices[rank.checked_rem(devices.len())?])
            }
        }
    }
}

impl Runtime {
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

    /// The device that `selector` names: `1`, `cuda`, `cuda:1`, `gpu`, `cpu`, `rank` or `cuda:rank`,
    /// in any letter case.
    pub fn select(&self, selector: &str) -> Result<&Device> {
        let folded = selector.trim().to_lowercase();
        let (name, index) = match folded.split_once(':') {
            Some((name, index)) => (name.trim(), index.trim()),
            None if folded.starts_with(|first: char| first.is_ascii_digit()) => ("", &*folded),
            None if folded == RANK => ("", RANK),
            None => (&*folded, "0"),
        };
        let malformed = || {
            let names: Vec<&str> = self.backends().map(Backend::name).collect();
            error!(
                InvalidArgument,
                "{selector:?} names no device; expected an index, `rank`, or one of {}, gpu or cpu with an optional `:index` or `:rank`",
                names.join(", ")
            )
        };
        let choice = match index {
            RANK => Choice::Rank(local_rank()?),
            _ => Choice::Index(index.parse().map_err(|_| malformed())?),
        };
        let found = match (name, choice) {
            // The ranks share the first back end that has a device. Another vendor's GPU is often a
            // slow one inside the processor, and its driver need not be loaded.
            ("", Choice::Rank(_)) => (self.plugins.iter())
                .find_map(|listed| choice.among(listed.devices(&self.shared).ok()?)),
            ("", _) => choice.among(self.devices()),
            ("gpu", _) => choice.among(self.devices().filter(|it| it.backend() != Backend::Host)),
            (name, _) => {
                let backend = self.backend_named(name).ok_or_else(malformed)?;
                let absent = |why| error!(NotFound, "there is no {backend} device: {why}");
                choice.among(self.devices_of(backend).map_err(absent)?)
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
}
