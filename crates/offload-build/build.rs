//! Lists every file under `include`, so that the crate embeds them. Hashes them and the sources, so
//! that a cache can tell the output of one build of the crate from another's.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let (mut files, mut hasher) = (Vec::new(), DefaultHasher::new());
    for folder in ["include", "src"] {
        println!("cargo::rerun-if-changed={folder}");
        list(Path::new(folder), &mut files)?;
    }
    files.sort();
    for path in &files {
        hasher.write(&fs::read(path)?);
    }
    println!("cargo::rustc-env=SOURCE_HASH={:016x}", hasher.finish());
    files.retain(|path| path.starts_with("include"));
    let entry = |path: &PathBuf| {
        let name = path.strip_prefix("include").unwrap_or(path);
        format!(
            "({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),\n"
        )
    };
    let entries: String = files.iter().map(entry).collect();
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(folder.join("headers.rs"), format!("&[\n{entries}]"))
}

fn list(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        match path.is_dir() {
            true => list(&path, files)?,
            false => files.push(path),
        }
    }
    Ok(())
}
