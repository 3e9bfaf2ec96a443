//! The project's own commands: `cargo xtask --help`.

mod bench;
mod dist;
mod fixtures;
mod install;
mod install_check;
mod pack;
mod programs;
mod race;
mod rigs;
mod shell;
mod test;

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
    },
    /// Runs a command on a rig, which it installs first.
    Rig {
        rig: rigs::Kind,
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<String>,
    },
    /// Runs the model test on the CPU under ThreadSanitizer.
    Race,
    /// Writes the tests to a folder, for a GPU machine that has no cargo.
    Pack { folder: std::path::PathBuf },
    /// Measures the runtime beside its peers.
    Bench(bench::Options),
    /// Writes the C library, its header and the command to target/dist.
    Dist,
    /// Installs the project in each way that a user can, and runs a job on the result.
    InstallCheck,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Test(options) => test::run(&options),
        Task::Fixtures { sets } => fixtures::build(&sets),
        Task::Rig { rig, command } => {
            let mut program = std::process::Command::new(&command[0]);
            rig.prepare()?.run(program.args(&command[1..]))
        }
        Task::Race => race::run(),
        Task::Pack { folder } => pack::run(&folder),
        Task::Bench(options) => bench::run(&options),
        Task::Dist => dist::run(),
        Task::InstallCheck => install_check::run(),
    }
}
