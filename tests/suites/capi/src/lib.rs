//! Building C programs, and running them on our library or on LLVM's.
//!
//! The tests need `cargo xtask dist`, the portable fixtures, and Debian's `liboffload-22-dev`,
//! `valgrind`, `cmake`, `make` and `pkg-config`. They unpack Debian's build of LLVM 23 themselves.

mod release;
mod sid;

pub use release::Release;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use tempfile::TempDir;

/// A path in the checkout.
pub fn checkout(path: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(3);
    root.expect("the suite lies in the checkout").join(path)
}

/// A path in `target/dist`.
pub fn dist(path: &str) -> PathBuf {
    let path = checkout("target/dist").join(path);
    assert!(path.exists(), "{path:?} is missing; run `cargo xtask dist`");
    path
}

/// The library path that puts `folder` before the rig's.
pub fn library_path(folder: &Path) -> OsString {
    let inherited = std::env::var_os("LD_LIBRARY_PATH");
    let rest = inherited.iter().flat_map(std::env::split_paths);
    std::env::join_paths([folder.to_path_buf()].into_iter().chain(rest)).unwrap()
}

/// `program` with a time limit, and with the loader sent to our library.
pub fn on_ours(program: impl AsRef<Path>) -> Command {
    on_library_in(&dist("lib"), program)
}

/// `program` with a time limit, and with `folder` first in its library path.
pub fn on_library_in(folder: &Path, program: impl AsRef<Path>) -> Command {
    let mut command = Command::new("timeout");
    command.arg("300").arg(program.as_ref());
    command.env("LD_LIBRARY_PATH", library_path(folder));
    command
}

/// The standard output and error of a command that ended well.
pub fn texts(output: Output) -> (String, String) {
    let [out, err] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    // The rigs' alarms do not reach `cargo xtask rig` from here.
    let alarms = ["MISUSE", "AMD rig:"];
    assert!(!alarms.iter().any(|alarm| err.contains(alarm)), "{err}");
    let last: Vec<&str> = out.lines().rev().take(5).collect();
    assert!(
        output.status.success(),
        "{}\n{err}\nlast lines, latest first: {last:#?}",
        output.status
    );
    (out, err)
}

/// The standard output of `command`, which must end well.
pub fn run(command: &mut Command) -> String {
    texts(
        command
            .output()
            .unwrap_or_else(|error| panic!("{command:?}: {error}")),
    )
    .0
}

/// A compiled C program, which is deleted when this is dropped.
pub struct Program {
    /// Its own temporary folder.
    pub folder: TempDir,
    /// The executable.
    pub path: PathBuf,
}

impl Program {
    /// Builds `c/<name>`, a file or a folder of them, against LLVM's header and library.
    pub fn for_llvm(release: Release, name: &str) -> Self {
        Self::build(name, |cc| cc.args(release.original_flags()))
    }

    /// Like [`Self::for_llvm`], with every call turned into one of its `WithCodeLoc` twin.
    pub fn for_llvm_with_twins(release: Release, name: &str) -> Self {
        let header = release.original("include/offload/OffloadAPI.h");
        let header = std::fs::read_to_string(header).unwrap();
        let words = header.split(|letter: char| !letter.is_ascii_alphanumeric());
        let functions = words.filter_map(|word| word.strip_suffix("WithCodeLoc"));
        let mut macros = String::from("#include <stdbool.h>\n#include <OffloadAPI.h>\n");
        for function in functions {
            macros += &format!(
                "#define {function}(...) {function}WithCodeLoc(__VA_ARGS__ __VA_OPT__(,) \
                 &(ol_code_location_t){{__func__, __FILE__, __LINE__, 1}})\n"
            );
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, macros).unwrap();
        Self::build(name, |cc| {
            cc.args(release.original_flags())
                .arg("-include")
                .arg(file.path())
        })
    }

    /// Builds `c/<name>` against `target/dist`, for LLVM 22.
    pub fn for_dist(name: &str) -> Self {
        Self::for_dist_of(Release::Llvm22, name)
    }

    /// Builds `c/<name>` against `target/dist`.
    pub fn for_dist_of(release: Release, name: &str) -> Self {
        let libraries =
            ["-loffload_sycl", "-lLLVMOffload"].map(|it| it.to_owned() + release.suffix());
        Self::build(name, |cc| {
            cc.arg("-I").arg(release.our_include());
            cc.arg("-L").arg(dist("lib")).args(libraries)
        })
    }

    fn build(name: &str, flags: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let source = checkout("tests/suites/capi/c").join(name);
        let mut sources: Vec<PathBuf> = match std::fs::read_dir(&source) {
            Ok(files) => files.map(|file| file.unwrap().path()).collect(),
            Err(_) => vec![source],
        };
        sources.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("program");
        let mut cc = Command::new("cc");
        cc.args(["-std=gnu11", "-g", "-Wall", "-Wextra", "-Werror", "-o"]);
        run(flags(cc.arg(&path).args(sources)).args(["-lpthread", "-ldl"]));
        Self { folder, path }
    }
}
