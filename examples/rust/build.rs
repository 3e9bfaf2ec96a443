//! Compiles each program's kernels for NVIDIA, AMD and Intel GPUs and the CPU.

const TARGETS: [&str; 6] = ["sm_70", "gfx90a", "gfx942", "gfx1100", "spirv64", "host"];

fn main() -> Result<(), offload_build::Error> {
    for program in ["babelstream", "histogram", "matmul", "pipeline"] {
        offload_build::Build::new(format!("kernels/{program}.c"))
            .targets(TARGETS)
            .embed(format!("{program}.offload"))?;
    }
    Ok(())
}
