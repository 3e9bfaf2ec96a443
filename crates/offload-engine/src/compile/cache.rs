//! Compiled code in a folder that all of one user's processes share.
//!
//! An entry is one file: a checksum, the whole key, and the value. It is written under another name
//! and then renamed, so no lock is needed. Whatever goes wrong here only costs a compilation.

use super::output::{put, take};
use crate::process::{number_from_environment, switch_from_environment, text_from_environment};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const USUAL_BYTES: u64 = 256 << 20;
/// Each write lists the folder, so its entries must stay few.
const MOST_ENTRIES: usize = 2048;
/// It ends the name of each file that the cache makes. No other file is ever removed.
const SUFFIX: &str = ".compiled-1";
/// A file's time of change stands for its last use, and is renewed this seldom.
const RENEWAL: Duration = Duration::from_secs(600);

pub(super) struct Cache {
    folder: PathBuf,
    most_bytes: u64,
}

/// The place of one key in the cache.
pub(super) struct Entry<'a> {
    cache: &'a Cache,
    key: [&'a [u8]; 2],
    path: PathBuf,
}

/// Fails unless this user owns a file or folder, and no other may write it.
fn check_is_private(metadata: &fs::Metadata) -> io::Result<()> {
    // SAFETY: `geteuid` has no preconditions.
    let user = unsafe { libc::geteuid() };
    match metadata.uid() == user && metadata.mode() & 0o022 == 0 {
        true => Ok(()),
        false => Err(io::Error::other("another user owns it or may write it")),
    }
}

impl Cache {
    /// The cache that the environment names, unless it is turned off or the user has no home.
    pub(super) fn of_user() -> Option<Self> {
        if switch_from_environment("OFFLOAD_CACHE") == Some(false) {
            return None;
        }
        let variable = |name: &str| text_from_environment(name).map(PathBuf::from);
        let usual = || {
            let base = variable("XDG_CACHE_HOME").filter(|path| path.is_absolute());
            let base = base.or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
            base.is_absolute().then(|| base.join("offload"))
        };
        Some(Self {
            folder: variable("OFFLOAD_CACHE_DIR").or_else(usual)?,
            most_bytes: number_from_environment("OFFLOAD_CACHE_BYTES").unwrap_or(USUAL_BYTES),
        })
    }

    pub(super) fn entry<'a>(&'a self, key: [&'a [u8]; 2]) -> Entry<'a> {
        let hash = (key.iter()).fold(0, |seed, part| xxh3_64_with_seed(part, seed));
        Entry {
            cache: self,
            key,
            path: self.folder.join(format!("{hash:016x}{SUFFIX}")),
        }
    }

    /// Removes the files that were used longest ago, until the others are within the limits.
    fn evict(&self) -> io::Result<()> {
        let describe = |file: fs::DirEntry| {
            let is_ours = file.file_name().to_str()?.ends_with(SUFFIX);
            let metadata = is_ours.then(|| file.metadata())?.ok()?;
            Some((metadata.modified().ok()?, metadata.len(), file.path()))
        };
        let files = fs::read_dir(&self.folder)?.flatten().filter_map(describe);
        let mut files: Vec<(SystemTime, u64, PathBuf)> = files.collect();
        files.sort_unstable();
        let mut total: u64 = 0;
        for (newer, (_, bytes, path)) in files.into_iter().rev().enumerate() {
            total = total.saturating_add(bytes);
            if total > self.most_bytes || newer >= MOST_ENTRIES {
                // Another process may have been quicker.
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

impl Entry<'_> {
    /// What `decode` makes of the value, if the entry is there and intact.
    pub(super) fn read<T>(&self, decode: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let bytes = self.read_file().ok()?;
        let (checksum, mut rest) = bytes.split_first_chunk()?;
        let is_intact = u64::from_le_bytes(*checksum) == xxh3_64(rest);
        let has_key = self.key.iter().all(|part| take(&mut rest) == Some(part));
        (is_intact && has_key).then(|| decode(rest))?
    }

    fn read_file(&self) -> io::Result<Vec<u8>> {
        check_is_private(&fs::metadata(&self.cache.folder)?)?;
        // Without the second flag, opening a pipe would wait for a writer.
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let mut file = (File::options().read(true).custom_flags(flags)).open(&self.path)?;
        // Whoever owns a parent of the folder could have put another folder there by now.
        let metadata = file.metadata()?;
        check_is_private(&metadata)?;
        if metadata.len() > self.cache.most_bytes {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut bytes: Vec<u8> = vec![0; metadata.len() as usize];
        file.read_exact(&mut bytes)?;
        if (metadata.modified()?.elapsed()).is_ok_and(|age| age > RENEWAL) {
            _ = file.set_modified(SystemTime::now());
        }
        Ok(bytes)
    }

    /// Stores `value` if that can be done.
    pub(super) fn write(&self, value: &[u8]) {
        if let Err(error) = self.write_file(value) {
            let folder = &self.cache.folder;
            tracing::warn!(?folder, %error, "compiled code is not cached");
        }
    }

    fn write_file(&self, value: &[u8]) -> io::Result<()> {
        let Cache { folder, most_bytes } = self.cache;
        let mut bytes: Vec<u8> = vec![0; 8];
        self.key.iter().for_each(|part| put(&mut bytes, part));
        bytes.extend(value);
        let checksum = xxh3_64(&bytes[8..]);
        bytes[..8].copy_from_slice(&checksum.to_le_bytes());
        if bytes.len() as u64 > *most_bytes {
            return Err(io::Error::other("it is larger than OFFLOAD_CACHE_BYTES"));
        }
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)?;
        check_is_private(&fs::metadata(folder)?)?;
        // Only its owner may read such a file. If this process dies, it is evicted like an entry.
        let mut file = tempfile::Builder::new()
            .suffix(SUFFIX)
            .tempfile_in(folder)?;
        file.write_all(&bytes)?;
        file.persist(&self.path)?;
        self.cache.evict()
    }
}
