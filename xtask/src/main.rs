//! The project's own commands: `cargo xtask --help`.

mod aarch64;
mod api;
mod bench;
mod dist;
mod features;
mod fixtures;
mod install;
mod install_check;
mod pack;
mod programs;
mod python;
mod python_tests;
mod race;
mod released;
mod rigs;
mod selftest_images;
mod shell;
mod spirv_library;
mod stages;
mod test;
mod toolkits;
mod venv;
mod wheel;
mod workspace;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Installs what the tests need, builds the fixtures, and runs every suite on every rig.
    Test(test::Options),
    /// Builds the test kernels into target/fixtures.
    Fixtures {
        /// Only these sets.
        sets: Vec<fixtures::Set>,
        #[command(flatten)]
        choice: fixtures::language::Choice,
    },
    /// Runs a command on a rig, which it installs first.
    Rig {
        rig: rigs::Kind,
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<String>,
    },
    /// Runs the model test on the CPU under ThreadSanitizer.
    Race(BuildOnly),
    /// Writes the tests to a folder, for a GPU machine that has no cargo.
    Pack {
        folder: std::path::PathBuf,
        /// Writes only the language suite, with its fixtures as they were last built.
        #[arg(long)]
        language: bool,
        /// Writes only the libomptarget suite, with the library as it was last built.
        #[arg(long, conflicts_with = "language")]
        libomptarget: bool,
    },
    /// Measures the runtime beside its peers.
    Bench(bench::Options),
    /// Writes the C libraries, their headers, libomptarget and the command to target/dist.
    Dist,
    /// Writes the Python package to target/wheels.
    Wheel,
    /// Rebuilds the library of maths and printf that offload-spirv embeds.
    SpirvLibrary,
    /// Rebuilds the images that `offload selftest` embeds.
    SelftestImages,
    /// Installs the project in each way that a user can, and runs a job on the result.
    InstallCheck,
    /// Installs clang, without which the examples and benchmarks do not build.
    InstallClang,
    /// Installs Open MPI, without which `offload-mpi` does not build.
    InstallMpi,
    /// Checks the Python files with ruff and mypy.
    Python,
    /// Checks each crate with each of its features alone.
    Features,
    /// Checks the crates for AArch64, and runs the CPU plugin's tests under QEMU.
    Aarch64(BuildOnly),
    /// Checks that the crates still offer the whole API of the last release.
    Api(api::Options),
    /// Runs the last release's tests and examples on the current crates.
    Released(BuildOnly),
    /// Builds beside an `nvcc` and a `hipconfig` that are newer than any known.
    Toolkits,
    /// Runs clippy on the whole workspace, beside the same two programs.
    Clippy,
}

#[derive(clap::Args)]
struct BuildOnly {
    /// Builds the tests, and does not run them.
    #[arg(long)]
    no_run: bool,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Test(options) => test::run(&options),
        Task::Fixtures { sets, choice } => fixtures::build_chosen(&sets, &choice),
        Task::Rig { rig, command } => {
            let mut program = std::process::Command::new(&command[0]);
            rig.prepare()?.run(program.args(&command[1..]))
        }
        Task::Race(BuildOnly { no_run: true }) => race::build(),
        Task::Race(_) => race::run(),
        Task::Pack {
            folder,
            language: true,
            ..
        } => pack::language_suite(&folder),
        Task::Pack {
            folder,
            libomptarget: true,
            ..
        } => pack::libomptarget_suite(&folder),
        Task::Pack { folder, .. } => install::mpi().and_then(|()| pack::run(&folder)),
        Task::Bench(options) => bench::run(&options),
        Task::Dist => dist::run(),
        Task::Wheel => wheel::build().map(drop),
        Task::SpirvLibrary => spirv_library::run(),
        Task::SelftestImages => selftest_images::write(),
        Task::InstallCheck => install_check::run(),
        Task::InstallClang => install::llvm(),
        Task::InstallMpi => install::mpi(),
        Task::Python => python::run(),
        Task::Features => features::run(),
        Task::Aarch64(BuildOnly { no_run }) => aarch64::run(no_run),
        Task::Api(options) => api::run(&options),
        Task::Released(BuildOnly { no_run }) => released::run(no_run),
        Task::Toolkits => toolkits::run(),
        Task::Clippy => toolkits::clippy(),
    }
}
