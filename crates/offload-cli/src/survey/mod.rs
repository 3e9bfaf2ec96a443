//! Reading all the device code in folders and packages, and sorting the files into packages.

#[cfg(feature = "packages")]
mod archive;
mod folder;
mod format;
mod jobs;
#[cfg(feature = "packages")]
mod limits;
mod manifest;
mod model;
mod reader;
mod tally;

pub use model::{Environment, File, Package, Survey};
pub use tally::{Exemption, Tally, overall};

use crate::input::{Input, TRANSLATOR};
use crate::{terminal, text};
use anyhow::Result;
use model::Finding;
use offload_image::Contents;
use std::collections::HashSet;
use std::path::PathBuf;

/// How many warnings are shown unless all are asked for.
const MOST_WARNINGS: usize = 5;

/// What the paths of a command line name.
pub enum Subject<'e> {
    /// One library or image.
    File(Input),
    /// One zip file, which can also be read as one file with all its libraries' images.
    Zip(Input),
    /// One package of another kind.
    Package(Input),
    /// A folder, or several paths.
    Many,
    /// The packages of a Python interpreter, which no path names.
    Environment(&'e Environment),
}

impl Subject<'_> {
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let input = match paths {
            [path] if !path.is_dir() => Input::open(path)?,
            _ => return Ok(Self::Many),
        };
        Ok(match format::of(input.bytes()) {
            None => Self::File(input),
            Some(format::Format::Zip) if !cfg!(feature = "packages") => Self::File(input),
            Some(format::Format::Zip) if !format::is_conda(input.bytes()) => Self::Zip(input),
            Some(_) => Self::Package(input),
        })
    }

    /// The images of a zip file's members as one list, unless none of them can be read.
    pub fn as_one_file(&self) -> Result<Option<Contents<'_>>> {
        let Self::Zip(input) = self else {
            return Ok(None);
        };
        let mut contents = offload_image::read(input.bytes()).ok();
        if let Some(contents) = &mut contents {
            contents.set_translator(TRANSLATOR);
        }
        input.ensure_unchanged().map(|()| contents)
    }

    /// Calls `judge` on each file with device code, on all cores.
    pub fn survey<T: Send>(
        &self,
        paths: &[PathBuf],
        judge: impl Fn(&Contents) -> T + Sync,
    ) -> Result<Survey<T>> {
        let opened: Option<&Input> = match self {
            Self::File(input) | Self::Zip(input) | Self::Package(input) => Some(input),
            Self::Many | Self::Environment(_) => None,
        };
        let mut findings = Vec::new();
        let mut left_out = Vec::new();
        let places = match self {
            Self::Environment(environment) => {
                findings.extend(environment.warnings.iter().cloned().map(Finding::Warning));
                left_out.clone_from(&environment.left_out);
                folder::files_of_packages(&environment.entries, &mut findings)
            }
            _ => folder::files_in(paths, &mut findings)?,
        };
        findings.extend(jobs::run(&places, opened, &judge)?);
        Ok(Survey {
            left_out,
            ..manifest::sort_into_packages(findings)
        })
    }
}

impl<T> Survey<T> {
    /// What was left out, and then the notes of all files. Each of those is given once, after the
    /// path of the first file that has it.
    pub fn notes(&self) -> Vec<String> {
        let mut seen: HashSet<&str> = HashSet::new();
        let mut notes: Vec<String> = self
            .left_out
            .iter()
            .map(|note| text::escaped(note))
            .collect();
        for file in self.packages.iter().flat_map(|package| &package.files) {
            for note in &file.notes {
                if seen.insert(topic(note)) {
                    notes.push(format!("{}: {note}", text::path(&file.path)));
                }
            }
        }
        notes
    }

    pub fn warn(&self, shows_all: bool) {
        let shown = if shows_all { usize::MAX } else { MOST_WARNINGS };
        self.warnings.iter().take(shown).for_each(terminal::warning);
        if let left_out @ 1.. = self.warnings.len().saturating_sub(shown) {
            terminal::warning(format_args!("{left_out} more; --verbose shows them all"));
        }
    }
}

/// A note without the place before it, and without the details of one file after it.
pub fn topic(note: &str) -> &str {
    // Places and details are names and numbers, so the part with the most words is the sentence.
    let is_word = |word: &&str| word.chars().all(char::is_alphabetic);
    let words = |part: &&str| part.split_whitespace().filter(is_word).count();
    let sentence = note.split(": ").max_by_key(words).unwrap_or(note);
    sentence.split(" (").next().unwrap_or(sentence)
}
