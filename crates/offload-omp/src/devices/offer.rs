//! Which of the machine's devices a program is offered, and why it gets no others.

use crate::exit;
use crate::library::{self, Library};
use offload_engine::{Candidates, Device, Runtime, built_in_plugins};
use offload_image::Vendor;
use plugin_core::Result;
use plugin_core::backend::Backend;
use std::sync::{Arc, LazyLock, OnceLock};

/// The back ends that run OpenMP's images, in the order in which their devices get numbers.
const BACKENDS: [(Backend, Vendor); 3] = [
    (Backend::Cuda, Vendor::Nvidia),
    (Backend::Amdgpu, Vendor::Amd),
    (Backend::Host, Vendor::Cpu),
];
/// LLVM offers the CPU this many times, and programs test code for several devices on them.
const CPU_COPIES: usize = 4;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new(built_in_plugins()));

/// The registered libraries that have images.
pub struct Offer {
    libraries: Vec<Arc<Library>>,
    vendors: Vec<Vendor>,
}

impl Offer {
    pub fn new() -> Result<Self> {
        let mut libraries = library::registered()?;
        libraries.retain(|library| library.has_images());
        let vendors = libraries.iter().flat_map(|it| it.vendors()).collect();
        Ok(Self { libraries, vendors })
    }

    fn has_image_for(&self, backend: Backend) -> bool {
        (BACKENDS.iter()).any(|(it, vendor)| *it == backend && self.vendors.contains(vendor))
    }

    fn fits(&self, device: &Device) -> bool {
        self.libraries.iter().any(|it| it.check_fit(device).is_ok())
    }

    /// The devices of the back ends that are `wanted`. It loads their drivers, and no others.
    fn devices_of(wanted: impl Fn(Backend) -> bool) -> impl Iterator<Item = &'static Device> {
        let backends = BACKENDS
            .into_iter()
            .filter(move |(backend, _)| wanted(*backend));
        backends.flat_map(|(backend, _)| RUNTIME.devices_of(backend).unwrap_or_default())
    }

    /// The device that `OFFLOAD_DEVICE` names, if that is set.
    fn named_device(&self) -> Option<Result<&'static Device>> {
        let fitting = RUNTIME.named_device(Candidates {
            may_have: &|backend| self.has_image_for(backend),
            has: &|device| self.fits(device),
        });
        // If no rank can have a device, the verdict on the one that it would have had tells why.
        fitting?
            .map_or_else(|_| RUNTIME.default_device(), Ok)
            .into()
    }

    /// Each device to offer, with how many numbers it gets. `is_all_wanted` adds those that fit nothing.
    pub fn devices(&self, is_all_wanted: bool) -> Vec<(&'static Device, usize)> {
        if is_all_wanted || self.has_image_for(Backend::Cuda) {
            exit::defer_cuda_handlers(|| self.list(is_all_wanted))
        } else if self.libraries.is_empty() {
            Vec::new()
        } else {
            self.list(false)
        }
    }

    fn list(&self, is_all_wanted: bool) -> Vec<(&'static Device, usize)> {
        if let Some(named) = self.named_device() {
            let named = named.ok().filter(|it| is_all_wanted || self.fits(it));
            // A later library may fit other devices, and so change which one a rank means.
            static FIRST: OnceLock<&Device> = OnceLock::new();
            return Vec::from_iter(named.map(|device| (*FIRST.get_or_init(|| device), 1)));
        }
        let listed = Self::devices_of(|backend| is_all_wanted || self.has_image_for(backend));
        let (mut devices, others): (Vec<_>, Vec<_>) = listed.partition(|it| self.fits(it));
        devices.extend(others.into_iter().filter(|_| is_all_wanted));
        let copies = |device: &Device| {
            if device.backend() == Backend::Host {
                CPU_COPIES
            } else {
                1
            }
        };
        Vec::from_iter(devices.into_iter().map(|it| (it, copies(it))))
    }

    /// Why each library does not run on `devices`. Devices of one kind are judged once.
    fn misfits(&self, devices: impl IntoIterator<Item = &'static Device>) -> Vec<String> {
        let mut devices = Vec::from_iter(devices);
        devices.dedup_by_key(|device| device.info().target.to_string());
        let pairs =
            (devices.iter()).flat_map(|device| self.libraries.iter().map(move |it| (it, device)));
        Vec::from_iter(
            pairs.filter_map(|(it, device)| Some(it.check_fit(device).err()?.to_string())),
        )
    }

    /// Why the back ends that are `wanted` have no device, if they have none.
    fn absences(wanted: impl Fn(Backend) -> bool) -> impl Iterator<Item = String> {
        let backends = BACKENDS
            .into_iter()
            .filter(move |(backend, _)| wanted(*backend));
        backends.filter_map(|(it, _)| Some(format!("{it}: {}", RUNTIME.devices_of(it).err()?)))
    }

    /// Why the program does not get the device that its user expects, which is the one that
    /// `OFFLOAD_DEVICE` names, or else a GPU. It is empty if the program does, or there is no GPU.
    /// With `is_thorough` it also loads the drivers for which there is no image.
    pub fn disappointments(&self, is_thorough: bool) -> Vec<String> {
        let has_image = |backend| self.has_image_for(backend);
        if self.libraries.is_empty() {
            return Vec::new();
        }
        match self.named_device() {
            Some(Err(error)) => vec![error.to_string()],
            Some(Ok(named)) if self.fits(named) => Vec::new(),
            Some(Ok(named)) => {
                Vec::from_iter(Self::absences(has_image).chain(self.misfits([named])))
            }
            None => {
                let is_wanted = |it| it != Backend::Host && (is_thorough || has_image(it));
                match Self::devices_of(is_wanted).any(|gpu| self.fits(gpu)) {
                    true => Vec::new(),
                    false => self.misfits(Self::devices_of(is_wanted)),
                }
            }
        }
    }

    /// All that is known of why the program has no device.
    pub fn explain_absence(&self) -> Vec<String> {
        if self.libraries.is_empty() {
            let advice = "the program has no device code; build and link it with --offload-arch=native, or \
                with the name of its GPU in place of `native`";
            return vec![advice.into()];
        }
        let mut lines = self.disappointments(true);
        if self.named_device().is_none() {
            lines.extend(Self::absences(|_| true));
            lines.extend(self.misfits(Self::devices_of(|it| it == Backend::Host)));
        }
        lines
    }
}
