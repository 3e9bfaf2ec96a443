//! Compiles the benchmark's kernels.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    println!("cargo::rerun-if-changed=kernels");
    let image = |source: &str, target: &str| offload_build::Build::new(source).image(target);
    std::fs::write(out.join("rows.ptx"), image("kernels/rows.c", "sm_60")?)?;
    std::fs::write(out.join("spin.ptx"), image("kernels/spin.c", "sm_60")?)?;
    std::fs::write(out.join("cpu.so"), image("kernels/cpu.c", "host")?)?;
    for (name, target) in [("barriers.so", "host"), ("barriers.spv", "spirv64")] {
        std::fs::write(out.join(name), image("kernels/barriers.cl", target)?)?;
    }
    let native = ["sm_60", "gfx942", "host"];
    for (name, source, targets) in [
        ("loads.native", "kernels/rows.c", &native[..]),
        ("loads.spirv", "kernels/rows.c", &["spirv64"]),
        ("loads.other", "../tests/kernels/saxpy.c", &native),
    ] {
        let build = || offload_build::Build::new(source);
        std::fs::write(
            out.join(name),
            build().targets(targets.iter().copied()).compile()?,
        )?;
    }
    Ok(())
}
