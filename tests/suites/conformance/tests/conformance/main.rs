//! One suite for every device. Each case runs on each device present, as `cuda:0::case`.
//!
//! A back end with no device is skipped with its reason, unless `OFFLOAD_TEST_REQUIRE` lists it.
//! `OFFLOAD_DEVICE` narrows the run to one device, and `OFFLOAD_TEST_SPIRV=1` leaves only the SPIR-V
//! in each fat binary. Grids are small, since rigs interpret kernels.

/// Lists a module's cases.
macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        pub const CASES: &[crate::Case] = &[$((stringify!($case), $case)),*];
    };
}

mod allocator;
mod any_buffer;
mod atomics;
mod bad_input;
mod boxes;
mod bursts;
mod callback_reads;
mod copies;
mod cpu;
mod devices;
mod failures;
mod finished_buffers;
mod futures;
mod gates;
mod graph_changes;
mod graphs;
mod harness;
mod ipc;
mod large_graphs;
mod launches;
mod lifetimes;
mod memory;
mod mixed_plugins;
mod order;
mod placement;
mod pool_limit;
mod programs;
mod reuse;
mod shared_streams;
mod skips;
mod together;
mod variables;

use harness::Subject;
use libtest_mimic::{Arguments, Completion, Trial};
use offload::{Backend, Device, ErrorKind, Runtime};
use std::process::ExitCode;
use std::sync::Arc;

type Case = (&'static str, fn(&Subject) -> offload::Result<()>);

const EVERY_DEVICE: &[&[Case]] = &[
    devices::CASES,
    programs::CASES,
    launches::CASES,
    atomics::CASES,
    bursts::CASES,
    copies::CASES,
    memory::CASES,
    bad_input::CASES,
    order::CASES,
    lifetimes::CASES,
    graphs::CASES,
    graph_changes::CASES,
    futures::CASES,
    callback_reads::CASES,
    failures::CASES,
    finished_buffers::CASES,
    gates::CASES,
    large_graphs::CASES,
    mixed_plugins::CASES,
    reuse::CASES,
    shared_streams::CASES,
    variables::CASES,
    boxes::CASES,
    together::CASES,
    placement::CASES,
    ipc::CASES,
];

const CPU_ONLY: &[&[Case]] = &[
    cpu::CASES,
    finished_buffers::CPU_CASES,
    placement::CPU_CASES,
];

fn trials_on(runtime: &Arc<Runtime>, device: &Device) -> Vec<Trial> {
    let own_cases = match device.backend() {
        Backend::Host => CPU_ONLY,
        _ => &[],
    };
    let trial = |&(name, case): &Case| {
        let (runtime, device) = (Arc::clone(runtime), device.clone());
        let is_optional = skips::is_allowed(&device, &runtime.devices(), name);
        Trial::ignorable_test(format!("{device}::{name}"), move || {
            match harness::run(runtime, device, case) {
                Ok(()) => Ok(Completion::Completed),
                Err(why) if is_optional && why.kind() == ErrorKind::Unsupported => {
                    Ok(Completion::ignored_with(why))
                }
                Err(error) => Err(error.into()),
            }
        })
    };
    EVERY_DEVICE
        .iter()
        .chain(own_cases)
        .copied()
        .flatten()
        .map(trial)
        .collect()
}

fn main() -> ExitCode {
    if let Ok(request) = std::env::var(ipc::REQUEST) {
        ipc::serve(&request);
        return ExitCode::SUCCESS;
    }
    let mut arguments = Arguments::from_args();
    // Pool statistics and `Device::synchronize` are the whole device's, and so would see other cases.
    arguments.test_threads = Some(1);
    harness::hide_intended_panics();
    // It is dropped before the process ends, so that leak checkers see every device stop.
    let runtime = Arc::new(Runtime::new());
    let trials = offload_conformance::trials(&runtime, |device| trials_on(&runtime, device));
    libtest_mimic::run(&arguments, trials).exit_code()
}
