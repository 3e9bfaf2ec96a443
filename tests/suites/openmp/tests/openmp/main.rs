//! Images from clang on an AMD or NVIDIA GPU, or on a rig.
//!
//! Each case runs in a process of its own, since several set environment variables, and a fault in
//! one must not cost the others their device.

mod bitcode;
mod host_side;
mod lifetime;
mod loops;
mod profiles;
mod rpc;
mod stated;

use libtest_mimic::{Arguments, Failed, Trial};
use offload::{Backend, Device, Program, Queue, Result, Runtime};
use offload_conformance::{fixture, required_backends};
use std::process::{Command, ExitCode};

/// Tells a child process its case.
const CHILD: &str = "OFFLOAD_OPENMP_CASE";
/// Tells it the AMD GPU's processor, since asking the driver would come before the case's variables.
const PROCESSOR: &str = "OFFLOAD_OPENMP_PROCESSOR";

/// One case on one file of the fixtures.
struct Subject {
    backend: Backend,
    file: String,
}

impl Subject {
    /// The last GPU, whose index differs from a default of 0 where there are several.
    fn device(&self) -> Device {
        let devices = Runtime::shared().devices_of(self.backend);
        devices.unwrap().pop().unwrap()
    }

    fn bytes(&self) -> Vec<u8> {
        fixture(&format!("openmp/{}", self.file))
    }

    fn load(&self) -> Result<(Program, Queue)> {
        let device = self.device();
        // SAFETY: the fixtures are sound.
        Ok((unsafe { device.load(&self.bytes()) }?, device.queue()?))
    }
}

/// Sets an environment variable. A case does so first of all, while it has only one thread.
fn set_variable(name: &str, value: impl AsRef<std::ffi::OsStr>) {
    // SAFETY: no driver has started, so there is no other thread.
    unsafe { std::env::set_var(name, value) };
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, kind: offload::ErrorKind, words: &[&str]) {
    let error = result.err().expect("it must be refused");
    let has_words = words.iter().all(|word| error.to_string().contains(word));
    assert!(error.kind() == kind && has_words, "{error:?}");
}

#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Nothing,
    /// More of PTX than the stand-in CUDA driver interprets.
    FullDevice,
    Clang,
    ClangAndFullDevice,
    /// A device whose abilities the case can choose.
    Rig,
    /// Such a device, whose processor can also retry an access after a page fault.
    PageFaults,
    /// A driver that reports a kernel's fault.
    Faults,
}

struct Files {
    /// A name such as `stated.co` stands for the processor's own, such as `stated.gfx942.co`.
    amd: &'static [&'static str],
    nvidia: &'static [&'static str],
}

struct Case {
    name: &'static str,
    run: fn(&Subject) -> Result<()>,
    files: Files,
    needs: Needs,
}

macro_rules! cases {
    ($files:expr, $needs:expr; $($run:path),+ $(,)?) => {
        [$($crate::Case { name: stringify!($run), run: $run, files: $files, needs: $needs }),+]
    };
}
use cases;

fn has_tool(name: impl AsRef<std::ffi::OsStr>) -> bool {
    Command::new(name).arg("--version").output().is_ok()
}

fn why_not(case: &Case, subject: &Subject, processor: &str) -> Option<&'static str> {
    let is_stand_in = subject.backend == Backend::Cuda && std::env::var_os("CUDA_RIG").is_some();
    let needs_more = matches!(case.needs, Needs::FullDevice | Needs::ClangAndFullDevice);
    if is_stand_in && (needs_more || subject.file.ends_with(".cubin")) {
        return Some("needs a real NVIDIA GPU");
    }
    let is_rig = is_stand_in || std::env::var("LD_PRELOAD").is_ok_and(|it| it.contains("rig_amd"));
    if matches!(case.needs, Needs::Rig | Needs::PageFaults) && !is_rig {
        return Some("needs a rig");
    }
    let is_radeon = subject.backend == Backend::Amdgpu && processor == "gfx1100";
    if case.needs == Needs::PageFaults && is_radeon {
        return Some("gfx1100 has no XNACK");
    }
    let is_hip = std::env::var("OFFLOAD_AMDGPU_DRIVER").is_ok_and(|it| it == "hip");
    if case.needs == Needs::Faults && subject.backend == Backend::Amdgpu && is_hip {
        return Some("HIP ends the process on a fault");
    }
    let clang = std::env::var_os("OFFLOAD_CLANG").unwrap_or("clang-22".into());
    let needs_clang = matches!(case.needs, Needs::Clang | Needs::ClangAndFullDevice);
    (needs_clang && !has_tool(clang)).then_some("needs clang-22")
}

fn all(processor: &str) -> Vec<(String, &'static Case, Subject)> {
    let groups = [
        loops::CASES,
        stated::CASES,
        host_side::CASES,
        rpc::CASES,
        lifetime::CASES,
        profiles::CASES,
        bitcode::CASES,
    ];
    let mut all = Vec::new();
    for case in groups.into_iter().flatten().copied().flatten() {
        for (backend, files) in [
            (Backend::Amdgpu, case.files.amd),
            (Backend::Cuda, case.files.nvidia),
        ] {
            for &file in files {
                let file = match file.strip_suffix(".co") {
                    Some(stem) => format!("{stem}.{processor}.co"),
                    None => file.into(),
                };
                let name = format!("{backend}::{}::{file}", case.name);
                all.push((name, case, Subject { backend, file }));
            }
        }
    }
    all
}

fn run_in_child(name: &str, processor: &str) -> Result<(), Failed> {
    let output = Command::new(std::env::current_exe()?)
        .env(CHILD, name)
        .env(PROCESSOR, processor)
        .output()?;
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        return Err(format!("{}\n{said}", output.status).into());
    }
    eprint!("{said}");
    Ok(())
}

fn main() -> ExitCode {
    if let Ok(wanted) = std::env::var(CHILD) {
        let (_, case, subject) = all(&std::env::var(PROCESSOR).unwrap())
            .into_iter()
            .find(|(name, ..)| *name == wanted)
            .unwrap();
        (case.run)(&subject).unwrap();
        return ExitCode::SUCCESS;
    }
    let is_present = |backend: &Backend| {
        let found = Runtime::shared().devices_of(*backend);
        if let Err(why) = &found {
            let is_required = required_backends().iter().any(|it| it == backend.name());
            assert!(!is_required, "{backend} is required: {why}");
            eprintln!("skipping {backend}: {why}");
        }
        found.is_ok()
    };
    let present: Vec<Backend> = [Backend::Amdgpu, Backend::Cuda]
        .into_iter()
        .filter(is_present)
        .collect();
    let amd_gpus = Runtime::shared()
        .devices_of(Backend::Amdgpu)
        .unwrap_or_default();
    let processor: String =
        (amd_gpus.last()).map_or_else(String::new, |gpu| gpu.target().processor().into());
    let trial = |(name, case, subject): (String, &Case, Subject)| {
        let (why_not, processor) = (why_not(case, &subject, &processor), processor.clone());
        Trial::test(name.clone(), move || run_in_child(&name, &processor))
            .with_ignored_flag(why_not.is_some())
            .with_kind(why_not.unwrap_or(""))
    };
    let wanted = all(&processor)
        .into_iter()
        .filter(|(.., subject)| present.contains(&subject.backend));
    libtest_mimic::run(&Arguments::from_args(), wanted.map(trial).collect()).exit_code()
}
