//! Launches that are written as `kernel << <grid, block>> > (…)`.
//!
//! Some editors put these spaces in. nvcc accepts them and clang does not, so clang is run again on
//! a copy of the file without them. Only lines that clang refused are changed, and none in length.

use crate::{Error, hints};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

/// The changed text of some files, by their names.
#[derive(Default)]
pub(crate) struct Mended(BTreeMap<String, Vec<u8>>);

impl Mended {
    /// Mends the launches that clang's `log` complains of, and returns whether there were any.
    /// `source` is the file that clang was given.
    pub(crate) fn mend(&mut self, log: &str, source: &Path) -> bool {
        let mut is_changed = false;
        for (place, message) in hints::errors(log) {
            is_changed |= message == "expected expression" && self.mend_at(place, source).is_some();
        }
        is_changed
    }

    fn mend_at(&mut self, place: &str, source: &Path) -> Option<()> {
        let (file, line) = place.rsplit_once(':')?.0.rsplit_once(':')?;
        let line: usize = line.parse().ok()?;
        // Text and pipes are read from a copy, which starts with a further line that states their name.
        let (file, before) = match Path::new(file).is_file() {
            true => (file, line.checked_sub(1)?),
            false => (source.to_str()?, line),
        };
        // Clang's flag cannot hold a name with a semicolon.
        if file.contains(';') {
            return None;
        }
        let mut text = self.0.get(file).cloned().or_else(|| fs::read(file).ok())?;
        let mut lines = text.split_inclusive(|byte| *byte == b'\n');
        let start: usize = lines.by_ref().take(before).map(<[u8]>::len).sum();
        let end = start + lines.next()?.len();
        let opened = start + join(&mut text[start..end], b'<')?;
        let statement = text[opened..].split_mut(|byte| *byte == b';').next()?;
        join(statement, b'>');
        self.0.insert(file.into(), text);
        Some(())
    }

    /// Writes the copies under names that start with `stem`, and returns the flags that make clang
    /// read them in place of the files.
    pub(crate) fn flags(&self, stem: &Path) -> Result<Vec<OsString>, Error> {
        let mut flags = Vec::new();
        for (index, (file, text)) in self.0.iter().enumerate() {
            let mut copy = stem.as_os_str().to_owned();
            copy.push(index.to_string());
            fs::write(&copy, text).map_err(Error::io("write", copy.as_ref()))?;
            let mut pair = OsString::from(format!("{file};"));
            pair.push(copy);
            flags.extend([
                "-Xclang".into(),
                "-remap-file".into(),
                "-Xclang".into(),
                pair,
            ]);
        }
        Ok(flags)
    }
}

/// Finds the first three `chevron`s that only blanks part, moves the blanks behind them, and returns
/// their place.
fn join(text: &mut [u8], chevron: u8) -> Option<usize> {
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
    let (start, end) = (0..text.len()).find_map(|start| {
        let mut marks = (start..text.len()).filter(|at| !is_blank(&text[*at]));
        let three = [marks.next()?, marks.next()?, marks.next()?];
        let is_parted = three[0] == start && three[2] > start + 2;
        (is_parted && three.iter().all(|at| text[*at] == chevron)).then_some((start, three[2]))
    })?;
    text[start..=end].fill(b' ');
    text[start..start + 3].fill(chevron);
    Some(start)
}
