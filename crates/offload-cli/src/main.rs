//! The `offload` command.

fn main() -> std::process::ExitCode {
    offload_cli::main()
}
