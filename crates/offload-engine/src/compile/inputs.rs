//! The files on which the build of a source depends, so that the cache notices when one changes.

use super::output::{put, take};
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs};
use xxhash_rust::xxh3::xxh3_128;

/// The variables that list further folders of headers.
pub(super) const SEARCH_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];
/// What may stand in front of a path in one of clang's arguments.
const PATH_PREFIXES: [&str; 5] = ["-I", "-isystem", "-iquote", "-idirafter", "@"];
/// Where the system's headers are. Clang may name them through the folder of its own program.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/include", "/usr/lib", "/usr/bin"];

/// The files that clang read, and the places where a new file would change what it reads.
pub(super) struct Inputs(BTreeSet<PathBuf>);

impl Inputs {
    /// The inputs of a build with `flags` that has `read` these files, and also `text` unless that
    /// is empty. There are none if a file is gone, or was a pipe.
    pub(super) fn find(read: &[PathBuf], text: &[u8], flags: &[OsString]) -> Option<Self> {
        let mut named: Vec<PathBuf> = flags.iter().map(|flag| path_in(flag).into()).collect();
        for list in SEARCH_VARIABLES.into_iter().filter_map(env::var_os) {
            named.extend(env::split_paths(&list).map(|folder| Path::new(".").join(folder)));
        }
        let mut paths: BTreeSet<PathBuf> = read.iter().cloned().collect();
        paths.extend(named.iter().filter(|path| path.is_file()).cloned());
        // A folder that does not exist yet counts too, but an option is no folder.
        named.retain(|path| !path.is_file() && !path.as_os_str().as_bytes().starts_with(b"-"));

        let mut add_places = |text: &[u8], own_folder: &Path| {
            for name in header_names(text) {
                let folders = named.iter().map(PathBuf::as_path).chain([own_folder]);
                paths.extend(folders.map(|folder| folder.join(name)));
            }
        };
        add_places(text, Path::new("."));
        for path in read {
            let text = contents(path)?;
            // The system's headers include thousands of names, which are all found among them.
            if !SYSTEM_FOLDERS.iter().any(|it| path.starts_with(it)) {
                add_places(&text, path.parent()?);
            }
        }
        Some(Self(paths))
    }

    /// The paths, with a hash of what is in each file or of its absence.
    pub(super) fn encode(&self) -> Vec<u8> {
        let mut bytes: Vec<u8> = Vec::new();
        for path in &self.0 {
            put(&mut bytes, path.as_os_str().as_bytes());
            put(&mut bytes, &state(path));
        }
        bytes
    }

    /// Whether every file is as it was when [`encode`](Self::encode) made `bytes`.
    pub(super) fn are_unchanged(mut bytes: &[u8]) -> bool {
        while let Some(path) = take(&mut bytes) {
            if take(&mut bytes) != Some(&state(OsStr::from_bytes(path).as_ref())) {
                return false;
            }
        }
        true
    }

    /// Whether a file has been written since `start`. Clang may then have read either version.
    pub(super) fn have_changed_since(&self, start: SystemTime) -> bool {
        let time_of_change = |path: &PathBuf| {
            let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
            let seconds = metadata.ctime().try_into().ok()?;
            let since_epoch = Duration::new(seconds, metadata.ctime_nsec().try_into().ok()?);
            SystemTime::UNIX_EPOCH.checked_add(since_epoch)
        };
        let mut times = self.0.iter().filter_map(time_of_change);
        times.any(|time| time >= start)
    }
}

/// What a regular file holds. Reading anything else could block.
fn contents(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok())?
}

fn state(path: &Path) -> Vec<u8> {
    contents(path).map_or_else(Vec::new, |bytes| xxh3_128(&bytes).to_le_bytes().into())
}

/// The part of `flag` that is a path, if it has one.
fn path_in(flag: &OsStr) -> &OsStr {
    let bytes = flag.as_bytes();
    let after = |prefix: &&str| bytes.strip_prefix(prefix.as_bytes());
    let value = || bytes.splitn(2, |byte| *byte == b'=').nth(1);
    let is_option = bytes.starts_with(b"-") && !bytes.starts_with(b"-D");
    let path = PATH_PREFIXES.iter().find_map(after);
    let path = path.or_else(|| value().filter(|_| is_option));
    OsStr::from_bytes(path.filter(|path| !path.is_empty()).unwrap_or(bytes))
}

/// The names that `#include` and `__has_include` ask for in `text`, and perhaps a few more.
fn header_names(text: &[u8]) -> impl Iterator<Item = &OsStr> {
    let names_header = |line: &&[u8]| line.windows(7).any(|word| word == b"include");
    let lines = text.split(|byte| *byte == b'\n').filter(names_header);
    let names = lines.flat_map(|line| line.split(|byte| b"\"<>".contains(byte)).skip(1).step_by(2));
    names.map(OsStr::from_bytes)
}
