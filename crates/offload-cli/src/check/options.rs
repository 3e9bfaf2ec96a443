//! What `offload check` is asked: which paths, on which devices, and by which rule.

use crate::survey::Environment;
use crate::targets::{self, TargetList};
use crate::text;
use offload::{Backend, Device, Runtime, Unavailable};
use offload_image::{Assessment, Contents, Target, Vendor};
use std::collections::BTreeSet;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    /// Libraries, programs, images, folders, or packages such as .whl, .conda, .deb and .tar.gz
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The Python package sets it in place of `paths`.
    #[arg(skip)]
    pub environment: Option<Environment>,
    /// A GPU such as H100, sm_90, gfx90a:xnack- or pvc, or a list such as "8.0;9.0+PTX"
    /// [default: this machine's devices]
    #[arg(short, long = "target", value_name = "TARGET")]
    targets: Vec<TargetList>,
    /// The CUDA version of NVIDIA's driver, as nvidia-smi prints it, such as 13.0
    #[arg(long, value_name = "VERSION", value_parser = cuda_version)]
    cuda_driver: Option<(u32, u32)>,
    /// The version of AMD's ROCm, such as 6.2
    #[arg(long, value_name = "VERSION", value_parser = rocm_version)]
    rocm: Option<(u32, u32)>,
    /// Ask for an image in every group, even in those that only other GPUs use
    #[arg(long)]
    pub(super) strict: bool,
    /// List every file of a package, and every kernel that is missing
    #[arg(short, long)]
    pub(super) verbose: bool,
}

fn version(written: &str) -> Option<(u32, u32)> {
    let numbers: Result<Vec<u32>, _> = written.trim().split('.').map(str::parse).collect();
    match numbers.as_deref() {
        Ok(&[major @ 1..100]) => Some((major, 0)),
        Ok(&[major @ 1..100, minor] | &[major @ 1..100, minor, _]) => Some((major, minor)),
        _ => None,
    }
}

fn cuda_version(written: &str) -> Result<(u32, u32), &'static str> {
    version(written).ok_or(
        "expected the driver's CUDA version, such as 13.0, which nvidia-smi prints beside its release number",
    )
}

fn rocm_version(written: &str) -> Result<(u32, u32), &'static str> {
    // ROCm's own version file has a build number after a hyphen.
    (written.split('-').next().and_then(version))
        .ok_or("expected ROCm's version, such as 6.2, which the file /opt/rocm/.info/version holds")
}

/// A target that was named, or a device of this machine.
pub struct Gpu {
    pub target: Target,
    pub device: Option<Device>,
}

impl Gpu {
    /// Such as `sm_90`, or `cuda:0 (NVIDIA H100, sm_90)`.
    pub fn title(&self) -> String {
        text::escaped(&match &self.device {
            Some(device) => format!("{device} ({}, {})", device.info().name, self.target),
            None => self.target.to_string(),
        })
    }

    /// Whether it is this machine's CPU, which nobody expects GPU code to fit.
    pub fn is_own_cpu(&self) -> bool {
        self.device.is_some() && self.target.vendor() == Vendor::Cpu
    }
}

impl Options {
    pub(super) fn gpus(&self) -> Vec<Gpu> {
        let gpu = |mut target: Target, device: Option<Device>| {
            if let Some((major, minor)) = self.cuda_driver {
                target = target.with_cuda_driver(major, minor);
            }
            if let Some((major, minor)) = self.rocm {
                target = target.with_rocm(major, minor);
            }
            Gpu { target, device }
        };
        if self.targets.is_empty() {
            let of_device = |device: Device| gpu(device.target().clone(), Some(device));
            let mut gpus: Vec<Gpu> = Device::all().into_iter().map(of_device).collect();
            // One package with code for the CPU must not make a whole environment fit.
            gpus.retain(|gpu| self.environment.is_none() || !gpu.is_own_cpu());
            return gpus;
        }
        let named = targets::all(&self.targets).into_iter();
        named.map(|target| gpu(target, None)).collect()
    }

    pub(super) fn assess(&self, contents: &Contents, target: &Target) -> Assessment {
        match self.strict {
            true => contents.assess_strictly(target),
            false => contents.assess(target),
        }
    }

    /// Whether every named target `fits`, or else any of this machine's devices.
    pub(super) fn is_success(&self, mut fits: impl Iterator<Item = bool>) -> bool {
        match self.targets.is_empty() {
            true => fits.any(|fits| fits),
            false => fits.all(|fits| fits),
        }
    }

    /// The back ends of `vendors` that this machine has no device of, if its devices were asked for.
    pub(super) fn missing_backends(&self, vendors: &BTreeSet<Vendor>) -> Vec<Unavailable> {
        if !self.targets.is_empty() {
            return Vec::new();
        }
        let mut missing = Runtime::shared().unavailable();
        missing.retain(|why| {
            vendors.contains(&match why.backend {
                Backend::Cuda => Vendor::Nvidia,
                Backend::Amdgpu => Vendor::Amd,
                Backend::LevelZero => Vendor::Intel,
                _ => Vendor::Cpu,
            })
        });
        missing
    }
}
