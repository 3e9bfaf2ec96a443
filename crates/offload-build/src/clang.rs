//! Finding and running the compiler.

use crate::scratch::Scratch;
use crate::{Error, ErrorKind, hints};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub(crate) const VARIABLE: &str = "OFFLOAD_CLANG";
const OLDEST: u32 = 22;
const REMEDY: &str = "install clang and lld 22 or later (on Debian: apt install clang-22 lld-22), \
                      or set OFFLOAD_CLANG to such a clang";

/// A clang of version 22 or later.
#[derive(Clone, Debug)]
pub struct Clang {
    path: PathBuf,
}

impl Clang {
    /// The compiler that `OFFLOAD_CLANG` names. Without that variable, the first on the `PATH` of
    /// `clang-22`, `clang` and later numbered versions that is new enough.
    pub fn find() -> Result<Self, Error> {
        let refusal =
            |cause: String| Error::new(ErrorKind::NoCompiler, format!("{cause}; {REMEDY}"));
        if let Some(path) = Self::chosen() {
            let found = Self::at(path);
            return found.map_err(|cause| refusal(format!("{VARIABLE} is set, but {cause}")));
        }
        let found = Self::candidates().find_map(|name| Self::at(name).ok());
        found.ok_or_else(|| refusal(format!("there is no clang {OLDEST} or later on the PATH")))
    }

    fn chosen() -> Option<PathBuf> {
        let path = env::var_os(VARIABLE).filter(|path| !path.is_empty());
        path.map(PathBuf::from)
    }

    /// The programs that [`find`](Self::find) tries, in order.
    pub fn candidates() -> impl Iterator<Item = PathBuf> {
        let numbered = |version: u32| PathBuf::from(format!("clang-{version}"));
        let later = (OLDEST + 1..OLDEST + 20).map(numbered);
        let usual = [numbered(OLDEST), "clang".into()].into_iter().chain(later);
        let chosen = Self::chosen();
        let searches = chosen.is_none();
        chosen.into_iter().chain(usual.filter(move |_| searches))
    }

    fn at(path: PathBuf) -> Result<Self, String> {
        let name = path.display();
        let output = Command::new(&path).arg("-dumpversion").output();
        let output = output.map_err(|cause| format!("{name} does not start: {cause}"))?;
        let version = String::from_utf8_lossy(&output.stdout);
        match version.trim().split('.').next().map(str::parse::<u32>) {
            Some(Ok(OLDEST..)) => Ok(Self { path }),
            Some(Ok(major)) => Err(format!("{name} is version {major}")),
            _ => Err(format!("{name} states no version")),
        }
    }

    /// The program's path, or its name on the `PATH`.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder of clang's wrappers, which make `<new>`, `<algorithm>` and `<complex>` serve device code.
    pub(crate) fn wrappers(&self) -> Option<PathBuf> {
        let output = Command::new(&self.path)
            .arg("-print-resource-dir")
            .output()
            .ok()?;
        let folder = OsStr::from_bytes(output.stdout.trim_ascii_end());
        Some(Path::new(folder).join("include/cuda_wrappers"))
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.args([
            "-O3",
            "-fno-ident",
            "-fno-crash-diagnostics",
            "-Qunused-arguments",
        ]);
        // Finding the names for a crash's stack dump takes seconds, and the dump is dropped.
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command
    }
}

/// Runs the compiler, and returns the image and the warnings.
pub(crate) fn run(
    mut command: Command,
    folder: &Scratch,
    output: &Path,
    what: &str,
) -> Result<(Vec<u8>, String), Error> {
    let program = PathBuf::from(command.get_program());
    let ended = folder.run(command.arg("-o").arg(output));
    let (status, log) = ended.map_err(Error::io("start", &program))?;
    // Our headers are named as a source includes them, since their folder is gone afterwards.
    let log = String::from_utf8_lossy(&log).replace(&format!("{}/", folder.path().display()), "");
    // When a target lacks something that the source needs, clang prints the reason and then a
    // stack dump. Only the reason is kept.
    let log = log.split("PLEASE submit").next().unwrap_or("");
    // In CUDA mode the log's last line names a GPU, even if the IR is meant for the CPU.
    let log = log
        .rsplit_once(" when compiling for ")
        .map_or(log, |(before, _)| before)
        .trim_end();
    if status.success() {
        let image = fs::read(output).map_err(Error::io("read", output))?;
        return Ok((image, log.into()));
    }
    let mut message = format!("{} cannot compile {what}:\n{log}", program.display());
    message += &hints::of(log);
    if log.contains("unable to execute command") || log.contains("invalid linker name") {
        message += &format!("\nif the linker is missing, {REMEDY}");
    }
    Err(Error::new(ErrorKind::Refused, message))
}
