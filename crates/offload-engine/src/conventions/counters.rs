//! Saving the counters of an instrumented image, with no profile library in the host program.

use super::profraw::{self, Record};
use super::setup::Setup;
use crate::process::PerProcess;
use offload_image::{GlobalInfo, Vendor};
use offload_support::sync::Mutex;
use plugin_core::{Result, error};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, fs};

pub(super) const NAMES: &str = "__llvm_prf_nm";
const VERSION: &str = "__llvm_profile_raw_version";
const RECORD_PREFIX: &str = "__profd_";
const COUNTERS_PREFIX: &str = "__profc_";
const VARIABLE: &str = "LLVM_PROFILE_FILE";
/// 128 MiB of counters. An image that claims more is damaged.
const MOST_COUNTERS: usize = 1 << 24;

pub(super) fn save(setup: &Setup<'_>) -> Result<()> {
    let profile = collect(setup)?;
    let triple = match setup.queue.device().info().target.vendor() {
        Vendor::Amd => "amdgcn-amd-amdhsa",
        _ => "nvptx64-nvidia-cuda",
    };
    let pattern = env::var_os(VARIABLE).filter(|pattern| !pattern.is_empty());
    let pattern = pattern.unwrap_or("default.profraw".into());
    let destination = Destination::new(pattern.as_bytes(), triple);
    destination.save(&profile).map_err(|cause| {
        let path = &destination.path;
        error!(
            Io,
            "cannot write {path:?}: {cause}; set {VARIABLE} to a file that can be written"
        )
    })
}

fn sized<T: bytemuck::Pod>(setup: &Setup<'_>, variable: &GlobalInfo) -> Result<T> {
    bytemuck::try_pod_read_unaligned(&setup.initial_value(variable)?).map_err(|_| {
        error!(
            Unsupported,
            "`{}` has {} bytes, expected {}; instrument the code with clang 22",
            variable.name.escape_debug(),
            variable.size,
            size_of::<T>()
        )
    })
}

fn collect(setup: &Setup<'_>) -> Result<Vec<u8>> {
    let metadata = setup.metadata();
    // Instrumentation by clang's front end has no flags to state, and leaves the variable out.
    let version: u64 = match metadata.global(VERSION) {
        Some(variable) => sized(setup, variable)?,
        None => profraw::VERSION,
    };
    let number = version as u32;
    let expected = profraw::VERSION;
    if u64::from(number) != expected {
        return Err(error!(
            Unsupported,
            "its format has version {number}, expected {expected}; instrument the code with clang 22"
        ));
    }
    let mut records = Vec::new();
    let mut counters = Vec::<u64>::new();
    let mut names = Vec::new();
    for variable in &metadata.globals {
        if variable.name.starts_with(NAMES) {
            names.extend(setup.initial_value(variable)?);
        } else if let Some(function) = variable.name.strip_prefix(RECORD_PREFIX) {
            let record: Record = sized(setup, variable)?;
            let (start, end) = (counters.len(), counters.len() + record.counters as usize);
            if end > MOST_COUNTERS {
                return Err(error!(
                    InvalidImage,
                    "the image claims more than {MOST_COUNTERS} counters"
                ));
            }
            counters.resize(end, 0);
            let own: &mut [u8] = bytemuck::cast_slice_mut(&mut counters[start..]);
            setup.read(&format!("{COUNTERS_PREFIX}{function}"), own)?;
            records.push(record);
        }
    }
    Ok(profraw::encode(version, &records, &counters, &names))
}

#[derive(Debug, PartialEq)]
struct Destination {
    path: PathBuf,
    /// It gathers the profiles of all runs.
    is_shared: bool,
}

impl Destination {
    /// Expands the pattern, and puts the triple before the file's name as LLVM's runtime does,
    /// which keeps it apart from the profile of an instrumented host program.
    fn new(mut pattern: &[u8], triple: &str) -> Self {
        let mut expanded = Vec::<u8>::new();
        let mut is_shared = false;
        loop {
            let (part, rest): (OsString, &[u8]) = match pattern {
                [] => break,
                [b'%', b'p', rest @ ..] => (std::process::id().to_string().into(), rest),
                [b'%', b'h', rest @ ..] => (host_name(), rest),
                [b'%', b't', rest @ ..] => (env::temp_dir().into(), rest),
                [b'%', b'c', rest @ ..] => ("".into(), rest),
                [b'%', b'm' | b'b', rest @ ..] | [b'%', b'1'..=b'9', b'm', rest @ ..] => {
                    is_shared = true;
                    ("0".into(), rest)
                }
                [byte, rest @ ..] => (OsString::from_vec(vec![*byte]), rest),
            };
            expanded.extend(part.as_bytes());
            pattern = rest;
        }
        let name = expanded.iter().rposition(|byte| *byte == b'/');
        let name = name.map_or(0, |slash| slash + 1);
        expanded.splice(name..name, format!("{triple}.").into_bytes());
        let path = OsString::from_vec(expanded).into();
        Self { path, is_shared }
    }

    /// A file may hold several profiles, so a process replaces it once and then adds to it.
    fn save(&self, profile: &[u8]) -> io::Result<()> {
        static WRITTEN: PerProcess<Mutex<BTreeSet<PathBuf>>> = PerProcess::new();
        let path = std::path::absolute(&self.path)?;
        fs::create_dir_all(path.parent().unwrap_or(Path::new("/")))?;
        let mut written = WRITTEN.get_or_init(Mutex::default).lock();
        let mut file = fs::File::options().create(true).append(true).open(&path)?;
        if written.insert(path) && !self.is_shared {
            file.set_len(0)?;
        }
        // One write in append mode does not mingle with another process's.
        file.write_all(profile)
    }
}

fn host_name() -> OsString {
    let mut name: [u8; 256] = [0; 256];
    // SAFETY: the buffer is as long as stated.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    OsString::from_vec(name.into_iter().take_while(|byte| *byte != 0).collect())
}

#[cfg(test)]
mod tests {
    use super::Destination;

    #[test]
    fn a_pattern_is_expanded_and_the_triple_goes_before_the_name() {
        let process = std::process::id();
        for (pattern, path, is_shared) in [
            ("x.profraw", "t.x.profraw".into(), false),
            ("a/%p/b-%p%c", format!("a/{process}/t.b-{process}"), false),
            ("/a/x_%4m.profraw", "/a/t.x_0.profraw".into(), true),
            ("100%", "t.100%".into(), false),
        ] {
            let path = String::into(path);
            let found = Destination::new(pattern.as_bytes(), "t");
            assert_eq!(found, Destination { path, is_shared });
        }
    }
}
