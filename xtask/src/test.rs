//! `cargo xtask test`: every suite, without a rig and on each.

use crate::programs::{Program, Programs};
use crate::rigs::{Kind, Rig};
use crate::shell::{self, cargo, root};
use crate::stages::Stages;
use crate::{dist, fixtures, install, python_tests, wheel};
use anyhow::{Result, ensure};
use std::panic::resume_unwind;

pub const CONFORMANCE: &str = "tests/suites/conformance:conformance";
pub const GPT2: &str = "examples/gpt2:logits";
pub const LANGUAGE: &str = "tests/suites/language:language";
pub const LIBOMPTARGET: &str = "tests/suites/libomptarget:libomptarget";
pub const MODEL: &str = "tests/suites/model:model";
pub const OPENMP: &str = "tests/suites/openmp:openmp";
pub const RANDOM: &str = "tests/suites/random:random";
pub const SAXPY: &str = "crates/offload:saxpy";
const RANDOM_ON_CUDA: &str = "tests/suites/random:random cuda:0";
const RANDOM_ON_AMD: &str = "tests/suites/random:random amdgpu:0";
const LIBOMPTARGET_ON_CUDA: &str = "tests/suites/libomptarget:libomptarget sm_90-bitcode";
const LIBOMPTARGET_ON_AMD: &str = "tests/suites/libomptarget:libomptarget gfx942";
/// Only beside a GPU's driver can a program for the CPU show that it leaves the driver alone.
const LIBOMPTARGET_BESIDE_AMD: &str =
    "tests/suites/libomptarget:libomptarget host-22::devices::only_the_driver";
/// The cases that it skips run from SPIR-V in the other stages already.
const LANGUAGE_FROM_SPIRV: &str = "tests/suites/language:language --skip builtins::";
const C_API: &str = "tests/suites/capi:behaviour --skip valgrind";
const C_EXTENSIONS: &str = "tests/suites/capi:extensions";
pub const EXAMPLES: &str = "examples/rust:programs";
/// The tests that it skips use only the CPU.
const COMMAND: &str = "tests/suites/cli:cli --skip cache:: --skip selftest_faults::";
const CONFORMANCE_ON_AMD: &str = "tests/suites/conformance:conformance amdgpu";
/// The other GPU still takes part in the cases that need a second device.
const CONFORMANCE_ON_ONE_AMD: &str = "tests/suites/conformance:conformance amdgpu:0";
const CONFORMANCE_ON_ONE_INTEL: &str = "tests/suites/conformance:conformance level-zero:0";
const LANGUAGE_ON_CUDA: &str = "tests/suites/language:language cuda:0";
const LANGUAGE_ON_INTEL: &str = "tests/suites/language:language level-zero:0";
const LANGUAGE_ON_AMD: &str = "tests/suites/language:language amdgpu:0";
/// The case that it skips needs LLVM 19's libomptarget, which runs no kernel under ROCr 7.
const OPENMP_ON_ROCM_7: &str = "tests/suites/openmp:openmp --skip grids_are_those";
const AMD_SUITE: &str = "tests/suites/amd:amd";
const MPI: &str = "crates/offload-mpi:mpi";

/// Some programs with their arguments, on a rig or on none, with these further variables.
struct Stage {
    name: &'static str,
    rig: Option<Kind>,
    /// A second rig in the same process, by its name for `cargo xtask rig`.
    beside: Option<&'static str>,
    variables: &'static [(&'static str, &'static str)],
    programs: &'static [&'static str],
}

pub const REQUIRE: &str = "OFFLOAD_TEST_REQUIRE";
const CUDA: (&str, &str) = (REQUIRE, "cuda");
const AMD: (&str, &str) = (REQUIRE, "amdgpu");
const INTEL: (&str, &str) = (REQUIRE, "level-zero");
const RADEON: (&str, &str) = ("AMD_RIG_PROCESSOR", "gfx1100");
const DEVICE: &str = "OFFLOAD_DEVICE";
const SPIRV_ALONE: (&str, &str) = ("OFFLOAD_TEST_SPIRV", "1");
/// An unoptimised caller is slower than the stand-in driver, and so would rarely batch.
const SLOW_LAUNCHES: (&str, &str) = ("CUDA_RIG_LAUNCH_MICROSECONDS", "30");
/// The shared runtime lives until the process ends, so only programs with their own are checked for leaks.
const LEAK_CHECK: (&str, &str) = ("ZEL_ENABLE_BASIC_LEAK_CHECKER", "1");

#[rustfmt::skip]
const STAGES: &[Stage] = &[
    Stage { name: "cuda", rig: Some(Kind::Cuda), beside: None, variables: &[CUDA],
        programs: &[LANGUAGE_ON_CUDA, RANDOM_ON_CUDA, GPT2, OPENMP, LIBOMPTARGET_ON_CUDA, SAXPY, C_API, C_EXTENSIONS, COMMAND, EXAMPLES, MPI, "tests/suites/cuda:rig"] },
    Stage { name: "cuda", rig: Some(Kind::Cuda), beside: None, variables: &[CUDA, SLOW_LAUNCHES],
        programs: &[CONFORMANCE, MODEL] },
    Stage { name: "hsa", rig: Some(Kind::Hsa), beside: None, variables: &[AMD],
        programs: &[CONFORMANCE, LANGUAGE_ON_AMD, RANDOM_ON_AMD, GPT2, MODEL, OPENMP, LIBOMPTARGET_ON_AMD, LIBOMPTARGET_BESIDE_AMD, SAXPY, C_API, C_EXTENSIONS, COMMAND, AMD_SUITE] },
    Stage { name: "hip", rig: Some(Kind::Hip), beside: None, variables: &[AMD],
        programs: &[CONFORMANCE_ON_AMD, LANGUAGE_ON_AMD, MODEL, OPENMP, SAXPY, C_API, C_EXTENSIONS] },
    Stage { name: "gfx1100", rig: Some(Kind::Hsa), beside: None, variables: &[AMD, RADEON],
        programs: &[CONFORMANCE_ON_ONE_AMD, LANGUAGE_ON_AMD, RANDOM_ON_AMD, OPENMP] },
    Stage { name: "gfx1100", rig: Some(Kind::Hsa), beside: None, variables: &[SPIRV_ALONE, AMD, RADEON, (DEVICE, "amdgpu:0")],
        programs: &[CONFORMANCE, LANGUAGE_FROM_SPIRV] },
    Stage { name: "gfx1100", rig: Some(Kind::Hip7), beside: None, variables: &[AMD, RADEON],
        programs: &[CONFORMANCE_ON_ONE_AMD, OPENMP_ON_ROCM_7] },
    Stage { name: "rocm-7", rig: Some(Kind::Hsa7), beside: None, variables: &[AMD],
        programs: &[CONFORMANCE_ON_ONE_AMD, OPENMP_ON_ROCM_7, AMD_SUITE] },
    Stage { name: "rocm-7", rig: Some(Kind::Hsa7), beside: None, variables: &[SPIRV_ALONE, AMD, (DEVICE, "amdgpu:0")],
        programs: &[CONFORMANCE] },
    Stage { name: "rocm-7", rig: Some(Kind::Hip7), beside: None, variables: &[AMD],
        programs: &[CONFORMANCE_ON_ONE_AMD, OPENMP_ON_ROCM_7] },
    Stage { name: "level-zero", rig: Some(Kind::LevelZero), beside: None, variables: &[INTEL, LEAK_CHECK],
        programs: &[CONFORMANCE, MODEL] },
    Stage { name: "level-zero", rig: Some(Kind::LevelZero), beside: None, variables: &[INTEL],
        programs: &[LANGUAGE_ON_INTEL, GPT2, SAXPY, C_API, C_EXTENSIONS, COMMAND, EXAMPLES, "tests/suites/intel:rig"] },
    Stage { name: "level-zero", rig: Some(Kind::LevelZero), beside: None, variables: &[INTEL, LEAK_CHECK, ("ZE_RIG_NO_HOST_ATOMICS", "1")],
        programs: &[CONFORMANCE_ON_ONE_INTEL] },
    Stage { name: "level-zero-old", rig: Some(Kind::LevelZero), beside: None, variables: &[INTEL, LEAK_CHECK, ("ZE_RIG_OLD", "1")],
        programs: &[CONFORMANCE_ON_ONE_INTEL] },
    Stage { name: "intel-capture", rig: Some(Kind::IntelCapture), beside: None, variables: &[INTEL],
        programs: &["tests/suites/intel:capture", "tests/suites/intel:language"] },
    Stage { name: "two-vendors", rig: Some(Kind::Cuda), beside: Some("hsa"), variables: &[(REQUIRE, "cuda,amdgpu")],
        programs: &[CONFORMANCE, C_API] },
    Stage { name: "fibers", rig: None, beside: None, variables: &[("OFFLOAD_TEST_FIBERS", "1"), (DEVICE, "cpu")],
        programs: &[CONFORMANCE, LANGUAGE] },
    Stage { name: "spirv", rig: None, beside: None, variables: &[SPIRV_ALONE],
        programs: &[CONFORMANCE, LANGUAGE_FROM_SPIRV] },
    Stage { name: "spirv", rig: Some(Kind::Cuda), beside: None, variables: &[SPIRV_ALONE, CUDA, (DEVICE, "cuda:0")],
        programs: &[CONFORMANCE, LANGUAGE_FROM_SPIRV] },
    Stage { name: "spirv", rig: Some(Kind::Hsa), beside: None, variables: &[SPIRV_ALONE, AMD, (DEVICE, "amdgpu:0")],
        programs: &[CONFORMANCE, LANGUAGE_FROM_SPIRV] },
];

/// Suites that have nothing to do off their rigs.
const ONLY_ON_RIGS: [&str; 6] = [
    AMD_SUITE,
    "tests/suites/cuda:rig",
    "tests/suites/intel:rig",
    "tests/suites/intel:capture",
    "tests/suites/intel:language",
    OPENMP,
];

/// Debian's packages that the suites run.
const PACKAGES: [&str; 9] = [
    "bsdutils",
    "bzip2",
    "cmake",
    "liboffload-22-dev",
    "make",
    "pkg-config",
    "valgrind",
    "xz-utils",
    "zstd",
];

#[derive(clap::Args)]
pub struct Options {
    /// Only these stages: plain, doc, cuda, hsa, hip, gfx1100, rocm-7, level-zero, level-zero-old, intel-capture, two-vendors, fibers, spirv, python.
    stages: Vec<String>,
}

/// Goes on past a failure, and lists them all at the end.
pub fn run(options: &Options) -> Result<()> {
    let known = || {
        STAGES
            .iter()
            .map(|stage| stage.name)
            .chain(["plain", "doc", python_tests::STAGE])
    };
    for stage in &options.stages {
        ensure!(
            known().any(|name| name == stage),
            "there is no stage {stage:?}; see --help"
        );
    }
    if options.stages == [python_tests::STAGE] {
        return Stages::run(python_tests::run_alone);
    }
    Stages::run(|stages| run_stages(options, stages))
}

fn run_stages(options: &Options, stages: &mut Stages) -> Result<()> {
    let is_wanted =
        |name: &str| options.stages.is_empty() || options.stages.iter().any(|stage| stage == name);
    stages.require("packages", || install::debian(&PACKAGES))?;
    stages.require("packages", install::mpi)?;
    // Each of the two leaves a core idle for long, so they run side by side.
    let wheel = stages.require("fixtures, dist and wheel", || {
        std::thread::scope(|scope| {
            let dist = scope.spawn(|| {
                dist::run()?;
                is_wanted(python_tests::STAGE)
                    .then(wheel::build)
                    .transpose()
            });
            fixtures::build(&[])?;
            dist.join().unwrap_or_else(|panic| resume_unwind(panic))
        })
    })?;
    let programs = stages.require("build", || Programs::build(root()))?;

    let runs_plain = |program: &&Program| {
        is_wanted("plain") && program.is_test && !ONLY_ON_RIGS.contains(&&*program.name)
    };
    for program in programs.0.iter().filter(runs_plain) {
        stages.attempt("plain", &program.name, || {
            Rig::default().run(&mut program.command(None))
        });
    }
    if is_wanted("doc") {
        stages.attempt("doc", "every crate", || {
            shell::run(&mut cargo("test --workspace --all-features --doc"))
        });
    }
    for stage in STAGES.iter().filter(|stage| is_wanted(stage.name)) {
        let rig = stages.require("rigs", || {
            stage.rig.map_or(Ok(Rig::default()), Kind::prepare)
        })?;
        for name in stage.programs {
            stages.attempt(stage.name, name, || {
                let (name, arguments) = name.split_once(' ').unwrap_or((name, ""));
                let mut command = programs.find(name)?.command(stage.beside);
                command
                    .args(arguments.split_whitespace())
                    .envs(stage.variables.iter().copied());
                rig.run(&mut command)
            });
        }
    }
    wheel.map_or(Ok(()), |wheel| python_tests::run(stages, &wheel))
}
