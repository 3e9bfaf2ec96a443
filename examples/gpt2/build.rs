//! Compiles the kernels for NVIDIA, AMD and Intel GPUs and the CPU, and writes their Rust functions.

use offload_build::{Bindings, Build, Error};

const TARGETS: &str = "sm_70,gfx90a,gfx942,gfx1100,spirv64,host";

fn main() -> Result<(), Error> {
    println!("cargo::rerun-if-env-changed=GPT2_TARGETS");
    let targets = std::env::var("GPT2_TARGETS").unwrap_or(TARGETS.into());
    let file = Build::new("kernels/gpt2.cpp")
        .targets(targets.split(','))
        .embed("gpt2.offload")?;
    Bindings::new(file).half_crate(true).embed("kernels.rs")?;
    Ok(())
}
