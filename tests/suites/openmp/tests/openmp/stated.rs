//! The conventions that `stated.c` writes out.

use crate::{Case, Files, Needs, Subject, assert_refused, cases, set_variable};
use offload::{ErrorKind, Grid, Loop, Result};
use offload_engine::{Program, Runtime};
use plugin_cuda::CudaPlugin;
use std::sync::Arc;

const NVIDIA: &[&str] = &["stated.ptx", "stated.cubin"];

pub const CASES: &[&[Case]] = &[
    &cases![Files { amd: &["stated.co"], nvidia: NVIDIA }, Needs::Nothing;
        each_generation_gets_its_launch_environment,
        an_invalid_environment_costs_only_its_kernel,
        variables_lower_the_limits,
    ],
    &cases![Files { amd: &[], nvidia: NVIDIA }, Needs::Nothing;
        entries_are_gathered_by_priority,
        a_flat_launch_asks_for_teams_and_threads,
    ],
];

/// The groups, the group size and the third number that `kernel` reports.
fn run(subject: &Subject, kernel: &str, request: Loop) -> Result<Vec<u64>> {
    let (program, queue) = subject.load()?;
    let mut out = queue.zeros::<u64>(3)?;
    // SAFETY: it writes three numbers.
    unsafe { queue.launch_loop(&program.kernel(kernel)?, request, (&mut out,)) }?;
    queue.download(&out)
}

fn each_generation_gets_its_launch_environment(subject: &Subject) -> Result<()> {
    let warp = u64::from(subject.device().info().warp_size);
    assert_eq!(run(subject, "spmd", Loop::new(100))?, [4, 32, u64::MAX]);
    assert_eq!(
        run(subject, "no_loop", Loop::new(6403))?,
        [3202, 2, u64::MAX]
    );
    assert_eq!(
        run(subject, "legacy", Loop::new(3).threads(10))?,
        [3, 10 + warp, 7]
    );
    assert_eq!(run(subject, "later", Loop::new(100))?, [4, 32, 40]);
    Ok(())
}

fn an_invalid_environment_costs_only_its_kernel(subject: &Subject) -> Result<()> {
    let (program, kind) = (subject.load()?.0, ErrorKind::InvalidImage);
    assert_refused(
        program.kernel("wrong_mode"),
        kind,
        &["`wrong_mode`", "mode is 5"],
    );
    assert_refused(
        program.kernel("wrong_size"),
        kind,
        &["`wrong_size`", "24 bytes"],
    );
    assert_eq!(program.kernel("no_loop")?.mode().name(), "spmd-no-loop");
    Ok(())
}

fn variables_lower_the_limits(subject: &Subject) -> Result<()> {
    set_variable("OMP_NUM_TEAMS", "3");
    set_variable("OMP_TEAMS_THREAD_LIMIT", " 16\r");
    assert_eq!(run(subject, "spmd", Loop::new(1 << 30))?[..2], [3, 16]);
    Ok(())
}

fn entries_are_gathered_by_priority(subject: &Subject) -> Result<()> {
    let (program, queue) = subject.load()?;
    assert_eq!(queue.download(&program.global::<u64>("gathered")?)?, [123]);
    Ok(())
}

/// The C API launches through the engine.
fn a_flat_launch_asks_for_teams_and_threads(subject: &Subject) -> Result<()> {
    let runtime = Runtime::new(vec![Arc::new(CudaPlugin::default())]);
    // SAFETY: the fixtures are sound.
    let program = unsafe { Program::load(runtime.select("cuda")?, &subject.bytes()) }?;
    let grid = |name: &str, groups: u32, items: u32| {
        Result::<Grid>::Ok(
            program
                .kernel(name)?
                .requested_grid([groups, 1, 1], [items, 1, 1]),
        )
    };
    assert_eq!(grid("spmd", 0, 0)?, Grid::new(3200, 128));
    assert_eq!(grid("spmd", 5000, 5000)?, Grid::new(5000, 1024));
    assert_eq!(grid("legacy", 2, 64)?, Grid::new(2, 96));
    Ok(())
}
