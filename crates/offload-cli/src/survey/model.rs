//! What a survey finds.

use offload_image::{FileKind, Vendor};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

/// The packages that have device code, by name. `T` is what a command keeps of each file.
pub struct Survey<T> {
    pub packages: Vec<Package<T>>,
    /// What could not be read.
    pub warnings: Vec<String>,
    /// What was left out on purpose, and why.
    pub left_out: Vec<String>,
}

/// What a Python interpreter would import. The Python package finds that out.
pub struct Environment {
    /// The interpreter's executable.
    pub interpreter: PathBuf,
    /// The folders that `entries` lie in. They are only shown.
    pub folders: Vec<PathBuf>,
    /// The files and folders to read. Each is a package, unless a manifest among them says otherwise.
    pub entries: Vec<PathBuf>,
    /// What was left out because the interpreter would not import it.
    pub left_out: Vec<String>,
    /// What the interpreter may import, but could not be listed.
    pub warnings: Vec<String>,
}

pub struct Package<T> {
    pub owner: Owner,
    pub files: Vec<File<T>>,
}

/// The package that a file belongs to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    pub name: String,
    pub version: Option<String>,
    /// Its manifest, archive or folder, which tells it from another of the same name.
    pub path: PathBuf,
    /// A manifest or an archive holds its files together, and not just a folder.
    pub is_declared: bool,
}

/// A file that has device code, or that seems to and cannot be read.
pub struct File<T> {
    /// A member of an archive has the archive's path before its own.
    pub path: PathBuf,
    pub kind: FileKind,
    pub vendors: BTreeSet<Vendor>,
    /// Which of its code is elsewhere or of an unreadable kind. Damage is among the warnings.
    pub notes: Vec<String>,
    /// It is `None` if the file is too damaged to be read.
    pub judged: Option<T>,
}

impl Owner {
    /// Such as `torch 2.11.0`.
    pub fn title(&self) -> String {
        match &self.version {
            Some(version) => format!("{} {version}", self.name),
            None => self.name.clone(),
        }
    }
}

impl<T> File<T> {
    pub fn name(&self) -> String {
        (self.path.file_name().unwrap_or_default().to_string_lossy()).into_owned()
    }
}

/// A file on the disk that a survey is to read.
pub struct Place {
    pub path: PathBuf,
    /// Its package, unless a manifest lists it.
    pub owner: Arc<Owner>,
    /// The user named it, so it is an error if it cannot be opened.
    pub is_named: bool,
}

/// One result of reading, before the files are sorted into packages.
pub enum Finding<T> {
    /// A file, and its package unless a manifest lists it.
    File(File<T>, Arc<Owner>),
    /// A package, and the files that it installed.
    Manifest(Owner, Vec<PathBuf>),
    Warning(String),
}
