//! `target/dist`: the C libraries with their headers and package files, libomptarget, and the command.

use crate::shell::{cargo, root, run as run_command, target_folder};
use anyhow::Result;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

/// Cargo unifies features within one call. libomptarget has a call of its own, since Level Zero and
/// the SPIR-V compiler would take it past 5 MB. The command's call names the Python package without
/// building it, so that the wheel needs the same features and reuses every crate.
const BUILDS: [&str; 3] = [
    "--profile library -p offload-capi -p offload-capi-23 -p offload-sycl --features cuda,amdgpu,level-zero",
    "--profile library -p offload-omp --features cuda,amdgpu",
    "--release -p offload-cli -p offload-python --bin offload --features cuda,amdgpu,level-zero",
];
const HEADERS: [&str; 3] = ["OffloadAPI.h", "OffloadExtensions.h", "OffloadSycl.h"];
const CMAKE_FILES: [&str; 2] = ["OffloadConfig.cmake", "OffloadConfigVersion.cmake"];

pub const LIBOMPTARGET: &str = "libomptarget.so.22.1";
/// The other releases of LLVM whose programs run on it.
const LIBOMPTARGET_LINKS: [&str; 4] = ["19.1", "20.1", "21.1", "23.1"];

/// A release of LLVM whose ABI we have.
pub struct Release {
    pub llvm: &'static str,
    /// It ends the names of the crate, of the libraries as one links them, and of the pkg-config file.
    pub suffix: &'static str,
    /// The folder that holds `offload/OffloadAPI.h`.
    pub include: &'static str,
}

pub const RELEASES: [Release; 2] = [
    Release {
        llvm: "22",
        suffix: "",
        include: "include",
    },
    Release {
        llvm: "23",
        suffix: "-23",
        include: "include/offload-23",
    },
];

pub fn run() -> Result<()> {
    let built = root().join("target");
    for what in BUILDS {
        run_command(&mut cargo(&format!("build {what} --target-dir target")))?;
    }

    // New files, since a running program may have the old ones mapped.
    let dist = target_folder("dist")?;
    fs::remove_dir_all(&dist)?;
    for release in &RELEASES {
        release.write_libraries(&built.join("library"))?;
        release.write_texts()?;
    }
    write_libomptarget(&built.join("library"))?;
    for name in CMAKE_FILES {
        let text = read_text(&format!("package/{name}"))?;
        fs::write(target_folder("dist/lib/cmake/Offload")?.join(name), text)?;
    }
    let command = target_folder("dist/bin")?.join("offload");
    run_command(
        Command::new("strip")
            .arg(built.join("release/offload"))
            .arg("-o")
            .arg(command),
    )?;
    println!("wrote {}", dist.display());
    Ok(())
}

fn write_libomptarget(built: &Path) -> Result<()> {
    let archive = built.join("liboffload_omp.a");
    link(&archive, "offload-omp", "libomptarget", LIBOMPTARGET, &[])?;
    for release in LIBOMPTARGET_LINKS {
        let name = format!("libomptarget.so.{release}");
        symlink(LIBOMPTARGET, target_folder("dist/lib")?.join(name))?;
    }
    Ok(())
}

/// A file of `crates/offload-capi`, with our version filled in.
fn read_text(path: &str) -> Result<String> {
    let text = fs::read_to_string(root().join("crates/offload-capi").join(path))?;
    Ok(text.replace("@VERSION@", env!("CARGO_PKG_VERSION")))
}

impl Release {
    pub fn soname(&self) -> String {
        format!("libLLVMOffload.so.{}.1", self.llvm)
    }

    fn write_libraries(&self, built: &Path) -> Result<()> {
        let (suffix, soname) = (self.suffix, self.soname());
        let archive = built.join(format!("liboffload_capi{}.a", suffix.replace('-', "_")));
        let name = format!("libLLVMOffload{suffix}");
        link(&archive, "offload-capi", &name, &soname, &[])?;
        // Another LLVM's tools would choke on the bitcode that rustc embeds.
        run_command(
            Command::new("objcopy")
                .args(["--strip-debug", "-R", ".llvmbc", "-R", ".llvmcmd"])
                .args([archive, target_folder("dist/lib")?.join(name + ".a")]),
        )?;
        let name = format!("liboffload_sycl{suffix}");
        link(
            &built.join("liboffload_sycl.a"),
            "offload-sycl",
            &name,
            &format!("{name}.so.1"),
            &[&soname, "-Wl,-rpath,$ORIGIN"],
        )
    }

    fn write_texts(&self) -> Result<()> {
        let include = target_folder(&format!("dist/{}/offload", self.include))?;
        for name in HEADERS {
            let text = read_text(&format!("include/offload/{name}"))?;
            fs::write(include.join(name), self.own_lines(&text))?;
        }
        let text = read_text("package/offload.pc")?
            .replace("@LLVM@", self.llvm)
            .replace("@SUFFIX@", self.suffix)
            .replace("@INCLUDE@", self.include);
        let name = format!("offload{}.pc", self.suffix);
        Ok(fs::write(
            target_folder("dist/lib/pkgconfig")?.join(name),
            text,
        )?)
    }

    /// A header's source has both releases, under `#ifdef OFFLOAD_LLVM_23`. This leaves only one.
    fn own_lines(&self, header: &str) -> String {
        // Inside such a block, it says whether the lines are this release's.
        let mut is_own: Option<bool> = None;
        let mut kept = String::new();
        for line in header.split_inclusive('\n') {
            match (line.trim_end(), is_own) {
                ("#ifdef OFFLOAD_LLVM_23", None) => is_own = Some(self.llvm == "23"),
                ("#else", Some(was_own)) => is_own = Some(!was_own),
                ("#endif", Some(_)) => is_own = None,
                (_, Some(false)) => {}
                _ => kept += line,
            }
        }
        kept
    }
}

/// Links `archive` into `dist/lib` as `soname`, with `name.so` beside it. It exports what
/// `package` lists.
fn link(archive: &Path, package: &str, name: &str, soname: &str, needs: &[&str]) -> Result<()> {
    let lib = target_folder("dist/lib")?;
    let exports = root().join("crates").join(package).join("exports.map");
    run_command(
        Command::new("cc")
            .current_dir(&lib)
            .args(["-shared", "-s", "-o", soname])
            .arg(format!("-Wl,-soname,{soname}"))
            .args(["-Xlinker", "--version-script", "-Xlinker"])
            .arg(exports)
            // With `nodelete`, a `dlclose` leaves the code of our threads and exit handlers in place.
            .arg("-Wl,--gc-sections,--as-needed,-z,defs,-z,nodelete,-z,relro,-z,now")
            // A twin must call its own function, and not the other release's of the same name.
            .arg("-Wl,-Bsymbolic-functions")
            .arg("-Wl,--whole-archive")
            .arg(archive)
            .arg("-Wl,--no-whole-archive")
            .args(needs)
            .args(["-lm", "-ldl", "-lpthread"]),
    )?;
    let link_name = lib.join(format!("{name}.so"));
    Ok(symlink(soname, link_name)?)
}
