//! The target regions of `loops.c`, as clang compiled and linked them.

use crate::{Case, Files, Needs, Subject, assert_refused, cases, set_variable};
use offload::image::ExecutionMode;
use offload::{Backend, Buffer, ErrorKind, Grid, Kernel, Loop, Program, Queue, Result, Runtime};
use offload_conformance::fixture_path;
use std::process::Command;

const EVERY_FORM: Files = Files {
    amd: &["loops", "libloops.so"],
    nvidia: &["loops", "libloops.so", "loops.ptx"],
};
const PROGRAM: Files = Files {
    amd: &["loops"],
    nvidia: &["loops"],
};

pub const CASES: &[&[Case]] = &[
    &cases![EVERY_FORM, Needs::FullDevice;
        a_combined_loop_runs,
        generic_kernels_run,
        teams_reduce,
        the_device_runtime_knows_its_device,
    ],
    &cases![PROGRAM, Needs::FullDevice;
        reductions_on_several_queues_stay_apart,
        a_region_without_teams_runs_once_and_has_a_heap,
        a_bare_region_gets_its_hidden_argument,
        wrong_arguments_are_numbered_as_the_caller_does,
    ],
    &cases![Files { amd: &["loops"], nvidia: &[] }, Needs::Nothing;
        grids_are_those_of_libomptarget,
        the_heap_has_the_size_that_was_set,
        the_variable_overrides_the_heap_s_size,
    ],
];

/// The kernel of the region in `function`. The rest of its name depends on the source file's inode.
fn region(program: &Program, function: &str) -> Result<Kernel> {
    let part = format!("_{function}_l");
    let name = program.kernel_names().find(|name| name.contains(&part));
    program.kernel(name.unwrap_or(&part))
}

fn reported(queue: &Queue, grid: &Buffer<i32>) -> Result<Grid> {
    let grid = queue.download(grid)?;
    Ok(Grid::new(grid[0], grid[1]))
}

#[track_caller]
fn assert_each<T: PartialEq + std::fmt::Debug>(found: &[T], expected: impl Fn(usize) -> T) {
    for (index, found) in found.iter().enumerate() {
        assert_eq!(*found, expected(index), "element {index}");
    }
}

pub fn a_combined_loop_runs(subject: &Subject) -> Result<()> {
    let (program, queue) = subject.load()?;
    let saxpy = region(&program, "saxpy")?;
    assert_eq!(saxpy.mode(), ExecutionMode::Spmd);
    let samples: &[(usize, Grid)] = match subject.backend {
        Backend::Cuda => &[
            (100, Grid::new(4, 32)),
            (20_000, Grid::new(625, 32)),
            (10_000_000, Grid::new(3200, 128)),
        ],
        _ => &[
            (100, Grid::new(4, 32)),
            (20_000, saxpy.loop_grid(Loop::new(20_000))?),
        ],
    };
    for &(n, expected) in samples {
        let x: Vec<f32> = (0..n).map(|i| (i % 1000) as f32).collect();
        let (x, mut y) = (queue.upload(&x)?, queue.upload(&vec![1.0_f32; n])?);
        let mut grid = queue.zeros::<i32>(2)?;
        let arguments = (n as i32, &mut y, -2.5_f32, &x, &mut grid);
        // SAFETY: the loop stays within `n` elements.
        unsafe { queue.launch_loop(&saxpy, Loop::new(n as u64), arguments) }?;
        assert_each(&queue.download(&y)?, |i| 1.0 - 2.5 * (i % 1000) as f32);
        assert_eq!(reported(&queue, &grid)?, expected, "{n} iterations");
    }
    Ok(())
}

pub fn generic_kernels_run(subject: &Subject) -> Result<()> {
    let (program, queue) = subject.load()?;
    let (rows, nested) = (region(&program, "rows")?, region(&program, "nested")?);
    assert_eq!(
        [rows.mode(), nested.mode()],
        [ExecutionMode::Generic, ExecutionMode::GenericSpmd]
    );
    let cell = |i: usize| (i / 100 * 1000 + i % 100) as i32;
    let (mut visits, mut grid) = (queue.zeros::<i32>(1)?, queue.zeros::<i32>(2)?);
    let request = Loop::new(7).threads(64);

    let mut out = queue.zeros::<i32>(700)?;
    // SAFETY: there are 7 rows of 100.
    unsafe { queue.launch_loop(&rows, request, (7_i32, &mut visits, &mut out, &mut grid)) }?;
    assert_each(&queue.download(&out)?, cell);
    assert_eq!(
        queue.download(&visits)?,
        [7],
        "the serial code runs once a row"
    );
    assert_eq!(
        reported(&queue, &grid)?,
        Grid::new(7, 64),
        "the main thread's warp is extra"
    );

    let mut out = queue.zeros::<i32>(700)?;
    // SAFETY: as above.
    unsafe { queue.launch_loop(&nested, request.teams(3), (7_i32, &mut out, &mut grid)) }?;
    assert_each(&queue.download(&out)?, cell);
    assert_eq!(reported(&queue, &grid)?, Grid::new(3, 64));
    Ok(())
}

/// Starts adding the numbers below `n` to 5.
fn start_sum(queue: &Queue, sum: &Kernel, n: i32, teams: u32) -> Result<Buffer<i64>> {
    let numbers = queue.upload(&Vec::from_iter(0..n))?;
    let (mut total, mut grid) = (queue.upload(&[5_i64])?, queue.zeros::<i32>(2)?);
    let request = Loop::new(n as u64).teams(teams);
    // SAFETY: the loop stays within `n` elements.
    unsafe { queue.launch_loop(sum, request, (n, &mut total, &numbers, &mut grid)) }?;
    Ok(total)
}

fn expected_sum(n: i32) -> [i64; 1] {
    [5 + i64::from(n) * i64::from(n - 1) / 2]
}

pub fn teams_reduce(subject: &Subject) -> Result<()> {
    let (program, queue) = subject.load()?;
    let sum = region(&program, "sum")?;
    let mut runs: Vec<(i32, u32)> = vec![(1, 0), (3000, 0), (3000, 5)];
    // More teams than the buffer has records must all be in flight together, as on real hardware.
    runs.extend((subject.backend == Backend::Cuda).then_some((10_000_000, 0)));
    for (n, teams) in runs {
        let total = start_sum(&queue, &sum, n, teams)?;
        assert_eq!(
            queue.download(&total)?,
            expected_sum(n),
            "{n} over {teams} teams"
        );
    }
    Ok(())
}

fn reductions_on_several_queues_stay_apart(subject: &Subject) -> Result<()> {
    let (program, first) = subject.load()?;
    let (sum, queues) = (region(&program, "sum")?, [first, program.device().queue()?]);
    let start = |run: usize| start_sum(&queues[run % 2], &sum, 500 + run as i32, 4);
    let totals: Vec<Buffer<i64>> = (0..6).map(start).collect::<Result<_>>()?;
    for (n, total) in (500..).zip(&totals) {
        assert_eq!(queues[0].download(total)?, expected_sum(n));
    }
    Ok(())
}

fn the_device_runtime_knows_its_device(subject: &Subject) -> Result<()> {
    let (program, queue) = subject.load()?;
    let mut out = queue.upload(&[-1_i32; 2])?;
    // SAFETY: it writes two numbers.
    unsafe { queue.launch_loop(&region(&program, "whereabouts")?, Loop::new(0), (&mut out,)) }?;
    let devices = Runtime::shared().devices_of(subject.backend).unwrap().len() as i32;
    assert_eq!(queue.download(&out)?, [devices - 1, devices]);
    Ok(())
}

fn a_region_without_teams_runs_once_and_has_a_heap(subject: &Subject) -> Result<()> {
    let (program, queue) = subject.load()?;
    let mut runs = queue.zeros::<i32>(1)?;
    // SAFETY: it writes one number.
    unsafe { queue.launch_loop(&region(&program, "serial")?, Loop::new(0), (&mut runs,)) }?;
    assert_eq!(queue.download(&runs)?, [1]);
    Ok(())
}

/// The size of the heap that the device runtime of a newly loaded image is told of.
fn heap_bytes(subject: &Subject) -> Result<u64> {
    let (program, queue) = subject.load()?;
    let address_and_size = program.global::<u64>("__omp_rtl_device_memory_pool")?;
    Ok(queue.download(&address_and_size)?[1])
}

fn the_heap_has_the_size_that_was_set(subject: &Subject) -> Result<()> {
    assert_eq!(heap_bytes(subject)?, 64 << 20);
    subject.device().set_heap_bytes(80 << 20)?;
    assert_eq!(heap_bytes(subject)?, 80 << 20);
    a_region_without_teams_runs_once_and_has_a_heap(subject)
}

fn the_variable_overrides_the_heap_s_size(subject: &Subject) -> Result<()> {
    set_variable("LIBOMPTARGET_HEAP_SIZE", "200000");
    subject.device().set_heap_bytes(80 << 20)?;
    assert_eq!(heap_bytes(subject)?, 200_000);
    Ok(())
}

fn a_bare_region_gets_its_hidden_argument(subject: &Subject) -> Result<()> {
    let (program, queue) = subject.load()?;
    let (bare, mut out) = (region(&program, "bare")?, queue.zeros::<i32>(1)?);
    assert_eq!(bare.mode(), ExecutionMode::Bare);
    // SAFETY: it writes one number.
    let mut launch =
        |request: Loop| unsafe { queue.launch_loop(&bare, request, (&mut out, -7_i32)) };
    assert_refused(
        launch(Loop::new(1)),
        ErrorKind::InvalidArgument,
        &["_bare_", "teams and threads"],
    );
    launch(Loop::new(1).teams(1).threads(1))?;
    assert_eq!(queue.download(&out)?, [-7]);
    Ok(())
}

fn wrong_arguments_are_numbered_as_the_caller_does(subject: &Subject) -> Result<()> {
    let (program, queue) = subject.load()?;
    let (narrow, kind) = (region(&program, "narrow")?, ErrorKind::InvalidArgument);
    let (mut out, mut grid) = (queue.zeros::<i32>(500)?, queue.zeros::<i32>(2)?);
    let request = Loop::new(500).threads(1000);
    // SAFETY: the first two are refused, and the last stays within 500 elements.
    unsafe {
        let short = queue.launch_loop(&narrow, request, (500_i32, &mut out));
        assert_refused(
            short,
            kind,
            &["_narrow_", "2 arguments were given", "takes 3"],
        );
        let wide = queue.launch_loop(&narrow, request, (500_i32, [0_u64; 2], &mut grid));
        assert_refused(wide, kind, &["argument 1 ", "16 bytes"]);
        queue.launch_loop(&narrow, request, (500_i32, &mut out, &mut grid))?;
    }
    assert_each(&queue.download(&out)?, |i| 3 * i as i32);
    assert_eq!(
        reported(&queue, &grid)?,
        Grid::new(8, 64),
        "its own thread limit holds"
    );
    Ok(())
}

fn grids_are_those_of_libomptarget(subject: &Subject) -> Result<()> {
    let (program, _) = subject.load()?;
    let lengths: [u64; 8] = [1, 100, 511, 512, 513, 1500, 4095, 5000];
    let mut runs: Vec<(&str, u64)> = lengths.map(|n| ("saxpy", n)).into();
    runs.extend([("narrow", 100), ("narrow", 3000), ("sum", 700)]);
    runs.extend([("rows", 3), ("rows", 40), ("nested", 5), ("nested", 40)]);

    let output = Command::new(fixture_path("openmp/loops"))
        .args(
            runs.iter()
                .flat_map(|(name, n)| [name.to_string(), n.to_string()]),
        )
        .env("LIBOMPTARGET_INFO", "16")
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    // "Launching kernel NAME with 4 blocks and 32 threads in SPMD mode"
    let grid_of = |line: &str| {
        let words: Vec<&str> = line.split_once("Launching kernel ")?.1.split(' ').collect();
        Some(Grid::new(
            words[2].parse::<u32>().ok()?,
            words[5].parse::<u32>().ok()?,
        ))
    };
    let theirs: Vec<Grid> = log.lines().filter_map(grid_of).collect();
    assert!(
        output.status.success() && theirs.len() == runs.len(),
        "{log}"
    );
    for ((name, n), theirs) in runs.into_iter().zip(theirs) {
        let clause = if name == "narrow" { 64 } else { 0 };
        let ours = region(&program, name)?.loop_grid(Loop::new(n).threads(clause))?;
        assert_eq!(ours, theirs, "{name} over {n}");
    }
    Ok(())
}
