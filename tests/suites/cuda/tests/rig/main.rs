//! The CUDA back end on the stand-in: `cargo xtask rig cuda cargo test -p offload-suite-cuda`.

mod assembler;
mod batches;
mod boxes;
mod calls;
mod contexts;
mod discovery;
mod exhaustion;
mod failures;
mod many_kernels;
mod platforms;
mod plugin;
mod rank;
mod stand_in;

use std::process::ExitCode;

fn main() -> anyhow::Result<ExitCode> {
    let cases = [
        offload_suite_cuda::cases_for_any_driver(),
        assembler::cases(),
        batches::cases(),
        boxes::cases(),
        calls::cases(),
        contexts::cases(),
        discovery::cases(),
        exhaustion::cases(),
        failures::cases(),
        many_kernels::cases(),
        platforms::cases(),
        plugin::cases(),
        rank::cases(),
    ];
    offload_suite_cuda::run(cases.concat(), || match std::env::var_os("CUDA_RIG") {
        Some(_) => Ok(None),
        None => offload_suite_cuda::unless_required("this needs `cargo xtask rig cuda`".into()),
    })
}
