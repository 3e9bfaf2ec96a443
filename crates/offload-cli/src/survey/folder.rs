//! Listing the files below folders, through links, with each folder once.

use super::model::{Finding, Owner, Place};
use crate::text;
use anyhow::{Context, Result};
use std::collections::{HashSet, VecDeque};
use std::fmt::Display;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use walkdir::WalkDir;

/// What makes two paths the same file or folder.
pub fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

struct Lister<'r, T> {
    places: Vec<Place>,
    findings: &'r mut Vec<Finding<T>>,
    seen_folders: HashSet<(u64, u64)>,
    /// They are followed last, so that a file is known by its own path. Each has its named folder.
    links: VecDeque<(PathBuf, &'r Path)>,
    /// Whether a package that is only a folder needs its whole path as its name.
    has_many_roots: bool,
}

/// The files that `paths` name or hold. One may appear under several paths, its own path first.
pub fn files_in<'r, T>(
    paths: &'r [PathBuf],
    findings: &'r mut Vec<Finding<T>>,
) -> Result<Vec<Place>> {
    let mut lister = Lister::new(findings, paths.len() > 1);
    for path in paths {
        let cannot_read = || format!("cannot read {}", text::path(path));
        if fs::metadata(path).with_context(cannot_read)?.is_dir() {
            fs::read_dir(path).with_context(cannot_read)?;
            lister.walk(path, path);
        } else {
            lister.places.push(Place {
                owner: owner(path, path),
                path: path.clone(),
                is_named: true,
            });
        }
    }
    Ok(lister.finish())
}

/// Like [`files_in`] for the folders around `entries`, as if those held nothing else.
pub fn files_of_packages<'r, T>(
    entries: &'r [PathBuf],
    findings: &'r mut Vec<Finding<T>>,
) -> Vec<Place> {
    let mut lister = Lister::new(findings, false);
    for entry in entries {
        let root: &Path = entry.parent().unwrap_or(entry);
        match entry.is_symlink() {
            true => lister.links.push_back((entry.clone(), root)),
            false => lister.follow(entry.clone(), root),
        }
    }
    lister.finish()
}

fn owner(name: &Path, path: &Path) -> Arc<Owner> {
    Arc::new(Owner {
        name: name.to_string_lossy().into_owned(),
        version: None,
        path: path.into(),
        is_declared: false,
    })
}

impl<'r, T> Lister<'r, T> {
    fn new(findings: &'r mut Vec<Finding<T>>, has_many_roots: bool) -> Self {
        Self {
            places: Vec::new(),
            findings,
            seen_folders: HashSet::new(),
            links: VecDeque::new(),
            has_many_roots,
        }
    }

    fn finish(mut self) -> Vec<Place> {
        while let Some((link, root)) = self.links.pop_front() {
            self.follow(link, root);
        }
        self.places
    }

    fn warn(&mut self, path: &Path, problem: impl Display) {
        let warning = format!("cannot read {}: {problem}", text::path(path));
        self.findings.push(Finding::Warning(warning));
    }

    fn walk(&mut self, folder: &Path, root: &'r Path) {
        let mut entries = WalkDir::new(folder).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let cause: &dyn Display = error.io_error().map_or(&error, |cause| cause);
                    self.warn(error.path().unwrap_or(folder), cause);
                    continue;
                }
            };
            let kind = entry.file_type();
            if kind.is_dir() || entry.depth() == 0 {
                let is_new = |metadata: Metadata| self.seen_folders.insert(identity(&metadata));
                if !fs::metadata(entry.path()).is_ok_and(is_new) {
                    entries.skip_current_dir();
                }
            } else if kind.is_symlink() {
                self.links.push_back((entry.into_path(), root));
            } else if kind.is_file() {
                self.add(entry.into_path(), root);
            }
        }
    }

    fn follow(&mut self, link: PathBuf, root: &'r Path) {
        let holds_link = |folder: &Metadata| {
            let around = link.parent().and_then(|parent| parent.canonicalize().ok());
            let around = around.iter().flat_map(|parent| parent.ancestors());
            (around.flat_map(fs::metadata)).any(|outer| identity(&outer) == identity(folder))
        };
        match fs::metadata(&link) {
            Err(error) => self.warn(&link, format_args!("the link leads nowhere: {error}")),
            Ok(folder) if folder.is_dir() && holds_link(&folder) => {
                self.warn(
                    &link,
                    "the link makes a loop, since it leads to a folder around it",
                );
            }
            Ok(folder) if folder.is_dir() => self.walk(&link, root),
            Ok(file) if file.is_file() => self.add(link, root),
            Ok(_) => {}
        }
    }

    fn add(&mut self, path: PathBuf, root: &Path) {
        let top = (path.strip_prefix(root).ok()).and_then(|inner| inner.iter().next());
        let top = Path::new(top.unwrap_or_default());
        let whole = root.join(top);
        let owner = match self.places.last() {
            Some(last) if last.owner.path == whole => last.owner.clone(),
            _ => owner(if self.has_many_roots { &whole } else { top }, &whole),
        };
        self.places.push(Place {
            path,
            owner,
            is_named: false,
        });
    }
}
