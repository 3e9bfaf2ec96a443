//! OpenMP programs on our libomptarget. `c/check.h` says how to write a case.
//!
//! The tests need `cargo xtask dist` and `cargo xtask fixtures libomptarget`. A test's name starts with its build,
//! which is a device and a version of clang, such as `host-22`.

mod package;
mod run;

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use offload_conformance::{fixture_path, required_backends};
use run::Run;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The folder of the library under test.
fn library_folder() -> PathBuf {
    let dist = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../target/dist/lib");
    let folder = std::env::var_os("OFFLOAD_TEST_LIBOMPTARGET").map_or_else(dist, PathBuf::from);
    let found = folder.canonicalize();
    found.unwrap_or_else(|error| panic!("{folder:?}: {error}; run `cargo xtask dist`"))
}

/// The files and folders in `folder`, by name.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap_or_else(|error| {
        panic!("{folder:?}: {error}; run `cargo xtask fixtures libomptarget`")
    });
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Whether the build named `build` must find a device.
fn is_required(build: &str) -> bool {
    let is_listed = |backend: &str| required_backends().iter().any(|name| name == backend);
    match build {
        _ if build.starts_with("gfx") => is_listed("amdgpu"),
        _ if build.starts_with("sm_") => is_listed("cuda"),
        _ => true,
    }
}

/// One trial for each case of the programs in `folder`.
fn trials_of(build: &str, folder: &Path) -> Result<Vec<Trial>, Failed> {
    let mut programs = entries(folder);
    programs.retain(|path| path.extension().is_none());
    let first = programs.first().ok_or("the build has no program")?;
    let probe = Run::new(first, "--devices", "OMP_TARGET_OFFLOAD=DEFAULT")?;
    if probe.values("devices").all(|count| count == "0") {
        if is_required(build) {
            return Err(probe.failure("no device fits the build"));
        }
        let skip = || Ok(Completion::ignored_with("no device fits the build"));
        return Ok(vec![Trial::ignorable_test(format!("{build}::all"), skip)]);
    }
    let mut trials = Vec::new();
    for program in programs {
        let list = Run::new(&program, "", "")?;
        if list.values("case").next().is_none() {
            return Err(list.failure(format!("{program:?} lists no case")));
        }
        for line in list.values("case") {
            let (case, variables) = line.split_once('\t').ok_or("a case has two values")?;
            let name = format!("{build}::{case}");
            let (program, case, variables) =
                (program.clone(), case.to_owned(), variables.to_owned());
            trials.push(Trial::ignorable_test(name, move || {
                Run::new(&program, &case, &variables)?.judge()
            }));
        }
    }
    Ok(trials)
}

fn main() -> ExitCode {
    let mut trials = package::trials();
    for folder in entries(&std::path::absolute(fixture_path("libomptarget")).unwrap()) {
        let build = folder.file_name().unwrap().to_string_lossy();
        trials.extend(
            trials_of(&build, &folder).unwrap_or_else(|failure| {
                vec![Trial::test(format!("{build}::all"), || Err(failure))]
            }),
        );
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
