//! Files that a command writes. Each appears whole or not at all.

use crate::text;
use anyhow::{Context, Result, ensure};
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use tempfile::NamedTempFile;

/// Refuses an `output` that is `input` under any name.
pub fn ensure_apart(output: &Path, input: &Path) -> Result<()> {
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    ensure!(
        identity(output).is_none_or(|output| Some(output) != identity(input)),
        "the output {} is the input {}; name another file",
        text::path(output),
        text::path(input)
    );
    Ok(())
}

fn write_beside(path: &Path, parts: &[&[u8]]) -> io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new()
        .prefix(".offload-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(path))?;
    write_parts(file.as_file_mut(), parts)?;
    Ok(file)
}

fn write_parts(file: &mut File, parts: &[&[u8]]) -> io::Result<()> {
    parts.iter().try_for_each(|part| file.write_all(part))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", text::path(path))
}

/// Writes the file that the user named, through any link, in place of what is there.
pub fn save(path: &Path, parts: &[&[u8]]) -> Result<()> {
    let write = || -> io::Result<()> {
        let real = match fs::metadata(path) {
            // Renaming would replace a pipe or `/dev/null` with a file.
            Ok(found) if !found.is_file() => return write_parts(&mut File::create(path)?, parts),
            Ok(_) => fs::canonicalize(path)?,
            Err(_) => path.into(),
        };
        write_beside(&real, parts)?.persist(&real)?;
        Ok(())
    };
    write().with_context(|| cannot_write(path))
}

/// Writes a file whose name the user did not choose. A link of that name is never followed.
pub fn create(path: &Path, bytes: &[u8], may_replace: bool) -> Result<()> {
    let write = || -> io::Result<File> {
        let file = write_beside(path, &[bytes])?;
        Ok(match may_replace {
            true => file.persist(path)?,
            false => file.persist_noclobber(path)?,
        })
    };
    write().map(drop).with_context(|| cannot_write(path))
}
