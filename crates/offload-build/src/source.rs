//! A source in a form that clang can read once for each target.

use crate::{Error, ErrorKind};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{self, Path, PathBuf};
use std::{fs, io, iter};

/// Linux follows no more links than these in one path.
const MOST_LINKS: usize = 40;

pub(crate) enum Source {
    /// A file that clang can open by itself.
    File(PathBuf),
    /// What was read from a pipe or a descriptor, and where its `#include "x.h"` searches.
    Text { text: Vec<u8>, headers: PathBuf },
}

impl Source {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let kind = fs::metadata(path).map_err(Error::io("read", path))?;
        let kind = kind.file_type();
        if !kind.is_file() && !kind.is_fifo() {
            let found = match kind {
                _ if kind.is_dir() => "folder",
                _ if kind.is_socket() => "socket",
                _ => "device",
            };
            let name = path.display();
            let message =
                format!("cannot read {name}: it is a {found}; name a source file or a pipe");
            return Err(Error::new(ErrorKind::Io, message));
        }
        Self::read(path, kind.is_fifo()).map_err(Error::io("read", path))
    }

    fn read(path: &Path, is_pipe: bool) -> io::Result<Self> {
        // The path is made absolute, so that clang cannot mistake a name such as `-o.c` for an option.
        let absolute = path::absolute(path)?;
        let headers: PathBuf = match is_descriptor(&absolute) {
            true => ".".into(),
            false if is_pipe => absolute.with_file_name(""),
            false => return Ok(Self::File(absolute)),
        };
        Ok(Self::of_text(path, &fs::read(path)?, headers))
    }

    /// The text `read`, which messages call `name`.
    pub(crate) fn of_text(name: &Path, read: &[u8], headers: PathBuf) -> Self {
        // Clang accepts a byte order mark only at the very start.
        let body = read.strip_prefix("\u{feff}".as_bytes()).unwrap_or(read);
        let text = [line_directive(name).as_bytes(), body].concat();
        Self::Text { text, headers }
    }

    /// Clang's arguments for this source. A copy, if one is needed, is written into the new `folder`.
    pub(crate) fn arguments(&self, folder: &Path) -> Result<Vec<OsString>, Error> {
        let (text, headers) = match self {
            Self::File(path) => return Ok(vec![path.into()]),
            Self::Text { text, headers } => (text, headers),
        };
        // Clang searches the copy's folder first, so nothing in it may have a header's name.
        let copy = folder.join("(copy)");
        let written = fs::create_dir(folder).and_then(|()| fs::write(&copy, text));
        written.map_err(Error::io("write", &copy))?;
        Ok(vec!["-iquote".into(), headers.into(), copy.into()])
    }
}

/// Whether `path` leads through `/proc`, as `/dev/stdin` does. It means another file to clang.
fn is_descriptor(path: &Path) -> bool {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    iter::successors(Some(path.to_owned()), follow)
        .take(MOST_LINKS)
        .filter_map(|step| step.parent()?.canonicalize().ok())
        .any(|folder| folder.starts_with("/proc"))
}

/// Makes diagnostics and `__FILE__` give `path` in place of the copy's name.
fn line_directive(path: &Path) -> String {
    let bytes = path.as_os_str().as_bytes().iter();
    let name: String = bytes.map(|byte| format!("\\{byte:03o}")).collect();
    format!("#line 1 \"{name}\"\n")
}
