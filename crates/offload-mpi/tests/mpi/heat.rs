//! The example, which `cargo test` builds beside this program.

use crate::job::{Setup, end_with, is_on_stand_in, mpirun, succeed};
use std::path::{Path, PathBuf};
use std::process::Command;

/// No side is a multiple of 2 or 3, and four ranks cut both x and z.
const SMALL: [&str; 4] = ["--size", "13,5,11", "--steps", "4"];

fn heat() -> PathBuf {
    let test = std::env::current_exe().unwrap();
    test.ancestors().nth(2).unwrap().join("examples/heat")
}

/// What a run without `mpirun` prints. The example fails unless its sequential solver agrees.
fn alone(arguments: &[&str]) -> String {
    let line = succeed(
        Command::new(heat())
            .args(arguments)
            .env("OMPI_MCA_pml", "ob1"),
    );
    let value = line
        .strip_prefix("checksum ")
        .and_then(|it| it.strip_suffix('\n'));
    assert!(value.is_some_and(|it| it.parse::<u64>().is_ok()), "{line}");
    line
}

#[test]
fn any_number_of_ranks_gives_one_checksum() {
    let expected = alone(&SMALL);
    for ranks in 1..=4 {
        let mut job = mpirun(ranks, Setup::Plain, &heat());
        assert_eq!(succeed(job.args(SMALL)), expected);
    }
    if is_on_stand_in() {
        let mut job = mpirun(4, Setup::GpuAware, &heat());
        assert_eq!(succeed(job.args(SMALL)), expected);
    }
}

#[test]
fn a_grid_may_be_too_small_for_the_ranks() {
    let tiny = ["--size", "2,1,2", "--steps", "3"];
    let mut job = mpirun(3, Setup::Plain, &heat());
    assert_eq!(succeed(job.args(tiny)), alone(&tiny));
}

#[test]
fn timings_name_the_device_and_leave_the_output_alone() {
    let mut job = mpirun(1, Setup::Plain, &heat());
    let (out, errors) = end_with(0, job.args(["--size=1", "--steps=1", "--timings"]));
    assert_eq!(out.lines().count(), 1, "{out}");
    assert!(errors.contains("exchange alone"), "{errors}");
    assert_eq!(
        errors.contains("Stand-in GPU"),
        is_on_stand_in(),
        "{errors}"
    );
}

#[test]
fn a_rank_without_its_device_ends_the_job() {
    let mut job = mpirun(2, Setup::Plain, &heat());
    job.args([":", "-n", "1", "env", "OFFLOAD_DEVICE=cpu:7"]);
    let (out, errors) = end_with(1, job.arg(heat()));
    let has_error = errors.contains("rank 2 failed: ") && errors.contains("cpu:7");
    assert!(has_error && out.is_empty(), "{errors}");
}

/// An AMD image holds its linker's version, so the other two stand for them.
#[test]
fn the_checked_in_images_are_what_their_source_compiles_to() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/heat");
    let checked_in = std::fs::read(folder.join("heat.offload")).unwrap();
    for target in ["sm_60", "spirv64"] {
        let image = offload_build::Build::new(folder.join("heat.c"))
            .image(target)
            .unwrap();
        assert!(
            checked_in.windows(image.len()).any(|bytes| bytes == image),
            "the source, the header or the compiler has changed; make heat.offload again with \
             `offload build`, for the targets that `offload inspect` lists"
        );
    }
}
