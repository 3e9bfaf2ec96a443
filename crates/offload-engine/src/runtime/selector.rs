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

/// The devices that a program can use. Ranks are spread over these alone.
#[derive(Clone, Copy)]
pub struct Candidates<'a> {
    /// Whether a back end may have one. It is asked before that back end's driver is loaded.
    pub may_have: &'a dyn Fn(Backend) -> bool,
    /// Whether a device is one.
    pub has: &'a dyn Fn(&Device) -> bool,
}

impl Candidates<'_> {
    const ALL: Self = Self {
        may_have: &|_| true,
        has: &|_| true,
    };
}

impl Choice {
    fn among<'a>(
        self,
        devices: impl IntoIterator<Item = &'a Device>,
        candidates: Candidates<'_>,
    ) -> Option<&'a Device> {
        let mut devices = devices.into_iter();
        match self {
            Self::Index(index) => devices.nth(index),
            Self::Rank(rank) => {
                let devices = Vec::from_iter(devices.filter(|it| (candidates.has)(it)));
                Some(devices[rank.checked_rem(devices.len())?])
            }
        }
    }
}

impl Runtime {
    /// The device that `OFFLOAD_DEVICE` names, or else the first.
    pub fn default_device(&self) -> Result<&Device> {
        (self.named_device(Candidates::ALL)).unwrap_or_else(|| self.select("0"))
    }

    /// The device that `OFFLOAD_DEVICE` names, if that is set.
    pub fn named_device(&self, candidates: Candidates<'_>) -> Option<Result<&Device>> {
        let selector = std::env::var_os(VARIABLE)?;
        let selector = selector.to_string_lossy();
        let selector = Some(selector.trim()).filter(|it| !it.is_empty())?;
        let device = self.select_among(selector, candidates);
        Some(device.map_err(|error| error.context(VARIABLE)))
    }

    /// The device that `selector` names: `1`, `cuda`, `cuda:1`, `gpu`, `cpu`, `rank` or `cuda:rank`,
    /// in any letter case.
    pub fn select(&self, selector: &str) -> Result<&Device> {
        self.select_among(selector, Candidates::ALL)
    }

    fn select_among(&self, selector: &str, candidates: Candidates<'_>) -> Result<&Device> {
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
        // An index keeps its meaning whatever the program, so it counts every back end's devices.
        let mut lists = (self.plugins.iter())
            .filter(|it| {
                matches!(choice, Choice::Index(_)) || (candidates.may_have)(it.plugin.backend())
            })
            .filter_map(|listed| listed.devices(&self.shared).ok());
        let found = match (name, choice) {
            // The ranks share the first back end that has a device. Another vendor's GPU is often a
            // slow one inside the processor, and its driver need not be loaded.
            ("", Choice::Rank(_)) => lists.find_map(|devices| choice.among(devices, candidates)),
            ("", _) => choice.among(lists.flatten(), candidates),
            ("gpu", _) => {
                let gpus = lists.flatten().filter(|it| it.backend() != Backend::Host);
                choice.among(gpus, candidates)
            }
            (name, _) => {
                let backend = self.backend_named(name).ok_or_else(malformed)?;
                let absent = |why| error!(NotFound, "there is no {backend} device: {why}");
                choice.among(self.devices_of(backend).map_err(absent)?, candidates)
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
