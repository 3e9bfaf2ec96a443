//! Finding installed compilers, and telling their releases apart without running them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A program or a library.
#[derive(Clone)]
pub(super) struct Installed {
    pub(super) path: PathBuf,
    metadata: fs::Metadata,
}

impl Installed {
    pub(super) fn at(path: PathBuf) -> Option<Self> {
        let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        Some(Self { path, metadata })
    }

    /// The program that a shell would start for `name`.
    pub(super) fn program(name: &Path) -> Option<Self> {
        let program = |path: PathBuf| Self::at(path).filter(|it| it.metadata.mode() & 0o111 != 0);
        if name.components().count() > 1 {
            return program(name.into());
        }
        let folders = std::env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
        std::env::split_paths(&folders).find_map(|folder| program(folder.join(name)))
    }

    /// It changes when the file is replaced.
    pub(super) fn version(&self) -> String {
        let Self { path, metadata } = self;
        format!("{path:?} {} {}", metadata.len(), metadata.mtime())
    }
}
