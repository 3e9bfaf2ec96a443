//! The kernel language on every device. Each case runs on each device present, as `cuda:0::module::case`.
//!
//! `cargo xtask fixtures language` builds the kernels from `tests/kernels/language`.
//! Grids are small, since rigs interpret kernels.

/// Lists a module's cases.
macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        pub const CASES: &[crate::Case] = &[$((module_path!(), stringify!($case), $case)),*];
    };
}

mod assert;
mod atomics;
mod back_end;
mod barriers;
mod builtins;
mod cpp;
mod cuda_halves;
mod cuda_intrinsics;
mod cuda_programs;
mod halves;
mod harness;
mod ids;
mod instructions;
mod linked;
mod maths;
mod opencl;
mod printf;
mod shared_blocks;
mod splitting;
mod subgroups;
mod warps;

use harness::Subject;
use libtest_mimic::{Arguments, Trial};
use offload::{Backend, Device, Runtime};
use std::process::ExitCode;

/// A case's module, its name and its code.
type Case = (
    &'static str,
    &'static str,
    fn(&Subject) -> offload::Result<()>,
);

#[rustfmt::skip]
const MODULES: &[&[Case]] = &[
    assert::CASES,
    atomics::CASES,
    back_end::CASES,
    barriers::CASES,
    cpp::CASES,
    cuda_halves::CASES,
    cuda_intrinsics::CASES,
    cuda_programs::CASES,
    halves::CASES,
    ids::CASES,
    linked::CASES,
    maths::CASES,
    opencl::CASES,
    printf::CASES,
    shared_blocks::CASES,
    splitting::CASES,
    subgroups::CASES,
    warps::CASES,
];

/// The modules that test our compiler for SPIR-V.
const OF_COMPILER: &[&[Case]] = &[
    builtins::conversions::CASES,
    builtins::floats::CASES,
    builtins::groups::CASES,
    builtins::integers::CASES,
    instructions::CASES,
];

fn trials_on(device: &Device) -> Vec<Trial> {
    let trial = |&(module, name, case): &Case| {
        let module = module.trim_start_matches("language::");
        let device = device.clone();
        Trial::test(format!("{device}::{module}::{name}"), move || {
            Ok(harness::run(device, case)?)
        })
    };
    // Intel's driver has its own compiler for SPIR-V, so the modules that test ours are not for it.
    let of_compiler = (device.backend() != Backend::LevelZero).then_some(OF_COMPILER);
    let modules = MODULES.iter().chain(of_compiler.unwrap_or_default());
    modules.copied().flatten().map(trial).collect()
}

fn main() -> ExitCode {
    let mut arguments = Arguments::from_args();
    // A cooperative launch needs the whole device.
    arguments.test_threads = Some(1);
    let runtime = Runtime::new();
    let trials = offload_conformance::trials(&runtime, trials_on);
    libtest_mimic::run(&arguments, trials).exit_code()
}
