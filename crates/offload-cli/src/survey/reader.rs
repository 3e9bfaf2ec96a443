//! Turning the bytes of one file into findings.

use super::manifest;
use super::model::{File, Finding, Owner};
use crate::input::TRANSLATOR;
use crate::text;
use offload_image::{Contents, FileKind, Image};
use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

/// What a command keeps of a file.
pub type Judge<'j, T> = &'j (dyn Fn(&Contents) -> T + Sync);

/// It collects the findings of one job.
pub struct Reader<'j, T> {
    pub judge: Judge<'j, T>,
    pub owner: Arc<Owner>,
    /// The command line names the file itself, and not a folder or a package that holds it.
    pub is_named: bool,
    pub findings: Vec<Finding<T>>,
}

impl<T> Reader<'_, T> {
    /// Reads a manifest, or a file that may hold device code. `passed` is told the offset reached.
    pub fn read(&mut self, path: &Path, bytes: &[u8], mut passed: impl FnMut(u64)) {
        if manifest::is_manifest(path) {
            match manifest::read(path, bytes) {
                Ok(manifest) => self.findings.push(manifest),
                Err(error) => self.warn(path, error),
            }
            return;
        }
        let mut contents = match offload_image::read_with_progress(bytes, |step| passed(step.done))
        {
            Ok(contents) if contents.images().is_empty() && contents.notes().is_empty() => return,
            Ok(contents) => contents,
            Err(error) if error.is_unknown_format() => return,
            Err(error) => return self.unreadable(path, error),
        };
        contents.set_translator(TRANSLATOR);
        if !self.is_named {
            contents.set_in_package();
        }
        let file = File {
            path: path.into(),
            kind: contents.kind(),
            vendors: contents.images().iter().map(Image::vendor).collect(),
            notes: contents.notes().into(),
            judged: Some((self.judge)(&contents)),
        };
        self.findings.push(Finding::File(file, self.owner.clone()));
        if let Some(first) = contents.warnings().first() {
            self.warn(path, first);
        }
    }

    /// Records a file that starts like device code or a package, and cannot be read as one.
    pub fn unreadable(&mut self, path: &Path, problem: impl Display) {
        self.warn(path, problem);
        let file = File {
            path: path.into(),
            kind: FileKind::NoKernels,
            vendors: BTreeSet::new(),
            notes: Vec::new(),
            judged: None,
        };
        self.findings.push(Finding::File(file, self.owner.clone()));
    }

    pub fn warn(&mut self, path: &Path, problem: impl Display) {
        let warning = format!("{}: {problem:#}", text::path(path));
        self.findings.push(Finding::Warning(warning));
    }
}
