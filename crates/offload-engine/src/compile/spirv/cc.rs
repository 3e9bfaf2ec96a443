//! The system's C compiler, which makes a shared object for this very processor.

use crate::compile::programs::Installed;
use crate::process::text_from_environment;
use offload_build::Scratch;
use offload_support::text::from_driver;
use plugin_core::{Error, Result, error};
use std::fs;
use std::path::Path;
use std::process::Command;

const VARIABLE: &str = "OFFLOAD_CC";
const USUAL_NAMES: [&str; 3] = ["cc", "gcc", "clang"];
const REMEDY: &str = "install gcc or clang with the C library's files (on Debian: apt install gcc \
                      libc6-dev), set OFFLOAD_CC to one, or build the file with the target `host`";
/// A compiler may complain of every line.
const MOST_LOG_BYTES: usize = 4000;

fn find() -> Result<Installed> {
    let missing = |cause: String| {
        error!(
            Unsupported,
            "that takes a C compiler, but {cause}; {REMEDY}"
        )
    };
    match text_from_environment(VARIABLE) {
        Some(name) => Installed::program(Path::new(&name))
            .ok_or_else(|| missing(format!("{VARIABLE} is {name:?}, which is no program"))),
        None => (USUAL_NAMES.iter())
            .find_map(|name| Installed::program(Path::new(name)))
            .ok_or_else(|| missing("there is no cc, gcc or clang on the PATH".into())),
    }
}

/// Tells compilers apart, and processors, since a home folder may serve many machines.
pub(super) fn version() -> String {
    let compiler = find().map(|it| it.version()).unwrap_or_default();
    format!("{compiler} {:x}", processor::identity())
}

pub(super) fn compile(text: &str) -> Result<Vec<u8>> {
    let compiler = find()?.path;
    let failed = |doing: &str, cause: std::io::Error| -> Error {
        error!(Io, "cannot {doing} {compiler:?}: {cause}")
    };
    let (folder, ()) = Scratch::new(|_| Ok(())).map_err(|cause| error!(Io, "{cause}"))?;
    let [source, object] = ["kernels.c", "kernels.so"].map(|name| folder.path().join(name));
    fs::write(&source, text).map_err(|cause| failed("write the input of", cause))?;
    let mut command = Command::new(&compiler);
    command.args(offload_spirv::C_FLAGS).args(processor::FLAGS);
    command.args(["-w", "-fPIC", "-shared", "-o"]);
    command.arg(&object).arg(&source).arg("-lm");
    let (status, log) = (folder.run(&mut command)).map_err(|cause| failed("run", cause))?;
    if !status.success() {
        let log = from_driver(&log[..log.len().min(MOST_LOG_BYTES)]);
        return Err(error!(
            BuildFailed,
            "{compiler:?} failed with {status}:\n{log}\nif a part of it is missing, {REMEDY}"
        ));
    }
    fs::read(&object).map_err(|cause| failed("read the output of", cause))
}

#[cfg(target_arch = "x86_64")]
mod processor {
    use std::arch::x86_64::__cpuid_count;
    use std::sync::atomic::{AtomicU64, Ordering};

    pub const FLAGS: &[&str] = &["-march=native"];

    /// A hash of the model, the features, and the registers that the system has enabled.
    pub fn identity() -> u64 {
        // In a virtual machine each question takes microseconds. A `OnceLock` could hang a forked child.
        static KNOWN: AtomicU64 = AtomicU64::new(0);
        if let known @ 1.. = KNOWN.load(Ordering::Relaxed) {
            return known;
        }
        let last_leaf = __cpuid_count(0, 0).eax;
        let answer = |(leaf, part): (u32, u32)| {
            let found = __cpuid_count(leaf, part);
            match leaf {
                // Its `ebx` has the number of the core.
                1 => [found.eax, 0, found.ecx, found.edx],
                // A leaf that the processor lacks may answer with that too.
                ..0x8000_0000 if leaf > last_leaf => [0; 4],
                _ => [found.eax, found.ebx, found.ecx, found.edx],
            }
        };
        let answers = [(0, 0), (1, 0), (7, 0), (7, 1), (0xd, 0), (0x8000_0001, 0)].map(answer);
        let hash = xxhash_rust::xxh3::xxh3_64(bytemuck::bytes_of(&answers));
        KNOWN.store(hash, Ordering::Relaxed);
        hash
    }
}

/// Elsewhere the code is for every processor of the architecture.
#[cfg(not(target_arch = "x86_64"))]
mod processor {
    pub const FLAGS: &[&str] = &[];

    pub fn identity() -> u64 {
        0
    }
}
