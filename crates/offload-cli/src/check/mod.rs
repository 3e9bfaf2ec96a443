//! `offload check`.

mod report;

use crate::devices;
use crate::input::Input;
use crate::inspect::{self, ImageJson};
use crate::terminal::Stdout;
use anyhow::{Context, Result};
use offload::{Backend, Device, Runtime, Unavailable};
use offload_image::{Contents, Loser, Target, Vendor, Verdict};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Options {
    /// An image, fat binary, executable, library, object, archive or wheel
    file: PathBuf,
    /// A GPU such as sm_90, 9.0, gfx90a:xnack- or pvc [default: this machine's devices]
    #[arg(short, long = "target", value_name = "TARGET", value_delimiter = ',')]
    targets: Vec<Target>,
    /// The CUDA version of NVIDIA's driver, as nvidia-smi prints it, such as 13.0
    #[arg(long, value_name = "VERSION", value_parser = cuda_version)]
    cuda_driver: Option<(u32, u32)>,
}

fn cuda_version(written: &str) -> Result<(u32, u32), &'static str> {
    let numbers: Result<Vec<u32>, _> = written.trim().split('.').map(str::parse).collect();
    match numbers.as_deref() {
        Ok(&[major @ 1..100]) => Ok((major, 0)),
        Ok(&[major @ 1..100, minor] | &[major @ 1..100, minor, _]) => Ok((major, minor)),
        _ => Err(
            "expected the driver's CUDA version, such as 13.0, which nvidia-smi prints beside its release number",
        ),
    }
}

/// The verdict for one target, and the device that has it.
struct Finding {
    verdict: Verdict,
    device: Option<Device>,
}

/// Whether the file fits every named target, or else any of this machine's devices.
pub fn run(options: &Options, out: &mut Stdout) -> Result<bool> {
    let input = Input::open(&options.file)?;
    let contents = input.contents()?;
    let judge = |mut target: Target, device: Option<Device>| {
        if let Some((major, minor)) = options.cuda_driver {
            target = target.with_cuda_driver(major, minor);
        }
        let verdict = contents.check(&target);
        Finding { verdict, device }
    };
    let fits = |finding: &Finding| finding.verdict.fits();
    let (findings, unavailable): (Vec<Finding>, Vec<Unavailable>);
    let success = if options.targets.is_empty() {
        let of_device = |device: Device| judge(device.target().clone(), Some(device));
        findings = Device::all().into_iter().map(of_device).collect();
        unavailable = missing_backends(&contents);
        findings.iter().any(fits)
    } else {
        let named = options.targets.iter().cloned();
        findings = named.map(|target| judge(target, None)).collect();
        unavailable = Vec::new();
        findings.iter().all(fits)
    };
    validate_winners(&input, &contents, &findings)?;

    if out.wants_json {
        out.json(&json!({
            "file": options.file.to_string_lossy(),
            "fits": success,
            "targets": Value::from_iter(findings.iter().map(|one| finding_json(&contents, one))),
            "unavailable": Value::from_iter(unavailable.iter().map(devices::unavailable_json)),
            "warnings": Value::from_iter(contents.warnings().iter().map(ToString::to_string)),
            "notes": contents.notes(),
        }))?;
        return Ok(success);
    }
    for (index, finding) in findings.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        report::write(out, &input.name, &contents, finding)?;
    }
    devices::write_unavailable(out, &unavailable)?;
    inspect::write_notes(out, &contents)?;
    Ok(success)
}

/// The back ends that the file has code for, and this machine has no device of.
fn missing_backends(contents: &Contents) -> Vec<Unavailable> {
    let mut missing = Runtime::shared().unavailable();
    missing.retain(|why| {
        let vendor = match why.backend {
            Backend::Cuda => Vendor::Nvidia,
            Backend::Amdgpu => Vendor::Amd,
            Backend::LevelZero => Vendor::Intel,
            _ => Vendor::Cpu,
        };
        contents
            .images()
            .iter()
            .any(|image| image.vendor() == vendor)
    });
    missing
}

/// A verdict reads only headers, but the runtime also refuses a winner whose body is damaged.
fn validate_winners(input: &Input, contents: &Contents, findings: &[Finding]) -> Result<()> {
    let fitting = findings.iter().filter(|finding| finding.verdict.loads());
    let winners: BTreeSet<&usize> = fitting.flat_map(|one| one.verdict.chosen()).collect();
    let images = winners.iter().map(|&&index| &contents.images()[index]);
    let readable = images.filter(|image| image.is_readable());
    let validated = input.unpack_each(readable, |image| Ok(image.metadata().map(drop)?));
    validated.map(drop).with_context(|| input.name.clone())
}

fn finding_json(contents: &Contents, Finding { verdict, device }: &Finding) -> Value {
    let image = |index: usize| json!(ImageJson::new(contents, index));
    let loser = |loser: &Loser| {
        let mut described = image(loser.image);
        described["reason"] = loser.reason.to_string().into();
        described
    };
    json!({
        "target": verdict.target().to_string(),
        "device": device.as_ref().map(Device::to_string),
        "fits": verdict.fits(),
        "loads": verdict.loads(),
        "chosen": Value::from_iter(verdict.chosen().iter().copied().map(image)),
        "rejected": Value::from_iter(verdict.losers().iter().map(loser)),
        "failed_groups": verdict.failed_groups(),
        "assumptions": verdict.target().assumptions(),
        "remedy": verdict.remedy(),
    })
}
