//! `target/dist`: the C libraries, their headers and package files, and the command.

use crate::shell::{cargo, root, run as run_command, target_folder};
use anyhow::{Context, Result};
use std::fs;
use std::path::Path;
use std::process::Command;

const FEATURES: &str = "cuda,amdgpu,level-zero";
const LIBRARY: &str = "libLLVMOffload.so.22.1";

/// Where each text file goes, by its path in `crates/offload-capi`.
const TEXT_FILES: [(&str, &str); 6] = [
    ("include/offload/OffloadAPI.h", "include/offload"),
    ("include/offload/OffloadExtensions.h", "include/offload"),
    ("include/offload/OffloadSycl.h", "include/offload"),
    ("package/offload.pc", "lib/pkgconfig"),
    ("package/OffloadConfig.cmake", "lib/cmake/Offload"),
    ("package/OffloadConfigVersion.cmake", "lib/cmake/Offload"),
];

pub fn run() -> Result<()> {
    let built = root().join("target/release");
    let build = "build --release -p offload-capi -p offload-sycl -p offload-cli --features";
    run_command(cargo(build).args([FEATURES, "--target-dir", "target"]))?;

    // New files, since a running program may have the old ones mapped.
    let dist = target_folder("dist")?;
    fs::remove_dir_all(&dist)?;
    let lib = target_folder("dist/lib")?;
    link(&built, "offload-capi", &lib, LIBRARY, &[])?;
    let needs_library = [LIBRARY, "-Wl,-rpath,$ORIGIN"];
    link(
        &built,
        "offload-sycl",
        &lib,
        "liboffload_sycl.so.1",
        &needs_library,
    )?;
    // Another LLVM's tools would choke on the bitcode that rustc embeds.
    run_command(
        Command::new("objcopy")
            .args(["--strip-debug", "-R", ".llvmbc", "-R", ".llvmcmd"])
            .args([
                built.join("liboffload_capi.a"),
                lib.join("libLLVMOffload.a"),
            ]),
    )?;
    let command = target_folder("dist/bin")?.join("offload");
    run_command(
        Command::new("strip")
            .arg(built.join("offload"))
            .arg("-o")
            .arg(command),
    )?;

    for (source, folder) in TEXT_FILES {
        let source = root().join("crates/offload-capi").join(source);
        let text = fs::read_to_string(&source)?.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
        let name = source.file_name().context("a text file has no name")?;
        fs::write(target_folder(&format!("dist/{folder}"))?.join(name), text)?;
    }
    println!("wrote {}", dist.display());
    Ok(())
}

/// Links `package`'s static library into `lib` as `soname`, with its link name beside it.
fn link(built: &Path, package: &str, lib: &Path, soname: &str, needs: &[&str]) -> Result<()> {
    let archive = built.join(format!("lib{}.a", package.replace('-', "_")));
    let exports = root().join("crates").join(package).join("exports.map");
    run_command(
        Command::new("cc")
            .current_dir(lib)
            .args(["-shared", "-s", "-o", soname])
            .arg(format!("-Wl,-soname,{soname}"))
            .args(["-Xlinker", "--version-script", "-Xlinker"])
            .arg(exports)
            // With `nodelete`, a `dlclose` leaves the code of our threads and exit handlers in place.
            .arg("-Wl,--gc-sections,--as-needed,-z,defs,-z,nodelete,-z,relro,-z,now")
            .arg("-Wl,--whole-archive")
            .arg(archive)
            .arg("-Wl,--no-whole-archive")
            .args(needs)
            .args(["-lm", "-ldl", "-lpthread"]),
    )?;
    let stem = soname.split('.').next().unwrap_or(soname);
    Ok(std::os::unix::fs::symlink(
        soname,
        lib.join(format!("{stem}.so")),
    )?)
}
