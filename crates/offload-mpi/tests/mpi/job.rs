//! Starting jobs. A test starts its own program again under `mpirun`, where it runs as each rank.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

/// It is set for the ranks of a test, to the name of their [`Setup`].
const SETUP: &str = "OFFLOAD_TEST_SETUP";

/// What the ranks' MPI library and devices are like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setup {
    /// They are as installed.
    Plain,
    /// The library takes device pointers.
    GpuAware,
    /// It does so on rank 0 alone, and rank 2 uses the CPU.
    Mixed,
}

pub fn is_on_stand_in() -> bool {
    env::var_os("CUDA_RIG").is_some()
}

impl Setup {
    const ALL: [Self; 3] = [Self::Plain, Self::GpuAware, Self::Mixed];

    /// Those that this machine can run.
    pub fn all() -> &'static [Self] {
        &Self::ALL[..if is_on_stand_in() { 3 } else { 1 }]
    }

    /// That of this process, if it is a rank.
    pub fn of_this_rank() -> Option<Self> {
        let name = env::var(SETUP).ok()?;
        Self::ALL.into_iter().find(|it| format!("{it:?}") == name)
    }
}

fn gpu_aware_library() -> &'static Path {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
        let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libgpu_aware.so");
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mpi/gpu_aware.c");
        let mut mpicc = Command::new("mpicc");
        succeed(
            mpicc
                .args(["-shared", "-fPIC", "-o"])
                .args([&library, &source]),
        );
        library
    });
    &LIBRARY
}

/// The command that runs `program` as `ranks` processes. It ends a job that hangs, with another status than 1.
pub fn mpirun(ranks: usize, setup: Setup, program: &Path) -> Command {
    let mut command = Command::new("mpirun");
    command.args(["--allow-run-as-root", "--oversubscribe", "--timeout", "120"]);
    // Looking for networks takes longer than most jobs, and ranks that are bound would share a core with other jobs.
    command.args(["--mca", "pml", "ob1", "--bind-to", "none"]);
    command.args(["-n", &ranks.to_string()]);
    if setup != Setup::Plain {
        let aware = if setup == Setup::Mixed { "0" } else { "0123" };
        let preload = format!("LD_PRELOAD={}", gpu_aware_library().display());
        command.args(["-x", &preload]).env("GPU_AWARE_RANKS", aware);
    }
    command.env(SETUP, format!("{setup:?}")).arg(program);
    command
}

/// The command that runs the calling test as `ranks` processes.
pub fn this_test(ranks: usize, setup: Setup) -> Command {
    let thread = std::thread::current();
    let mut command = mpirun(ranks, setup, &env::current_exe().unwrap());
    command.args(["--exact", thread.name().unwrap(), "--nocapture"]);
    command
}

/// Runs `command`, checks its status, and returns its standard output and error.
pub fn end_with(status: i32, command: &mut Command) -> (String, String) {
    // Jobs that start at once would race to make Open MPI's folder.
    let folder = tempfile::tempdir().unwrap();
    command.env("TMPDIR", folder.path());
    let output: Output = (command.output()).unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(
        output.status.code() == Some(status) && !errors.contains("CUDA MISUSE"),
        "{command:?} ended with {}:\n{out}\n{errors}",
        output.status
    );
    (out, errors)
}

pub fn succeed(command: &mut Command) -> String {
    end_with(0, command).0
}

/// Runs `rank` as `ranks` processes in each setup, all of which must succeed.
pub fn on_ranks(ranks: usize, rank: impl FnOnce()) {
    if Setup::of_this_rank().is_some() {
        return rank();
    }
    for &setup in Setup::all() {
        let out = succeed(&mut this_test(ranks, setup));
        assert_eq!(out.matches(" 1 passed").count(), ranks, "{out}");
    }
}

/// Runs `rank` as three processes, which must end with status 1 and print each of `texts`.
pub fn fails_with(texts: &[&str], rank: impl FnOnce()) {
    if Setup::of_this_rank().is_some() {
        return rank();
    }
    let (_, errors) = end_with(1, &mut this_test(3, Setup::Plain));
    for text in texts {
        assert!(errors.contains(text), "{text:?} is not in:\n{errors}");
    }
}
