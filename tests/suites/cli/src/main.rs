//! The `offload` command with every back end. Cargo builds only a package's own programs for its tests.

fn main() -> std::process::ExitCode {
    offload_cli::main()
}
