//! Choosing a device by a selector such as `cuda:1`.

use super::Runtime;
use crate::device::Device;
use plugin_core::backend::Backend;
use plugin_core::{Result, error};

const VARIABLE: &str = "OFFLOAD_DEVICE";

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
}
