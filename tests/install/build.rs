fn main() -> Result<(), offload_build::Error> {
    offload_build::Build::new("src/kernels.c")
        .targets(["sm_70", "gfx942", "spirv64", "host"])
        .embed("kernels.offload")?;
    Ok(())
}
