//! Compresses the embedded library. Hashes it and the sources, so that a cache can tell the output of
//! one build from another's.

use flate2::{Compression, bufread::DeflateEncoder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    for name in ["cpu.spv", "gpu.spv"] {
        let module = fs::read(Path::new("library").join(name))?;
        let mut packed = DeflateEncoder::new(&module[..], Compression::default());
        io::copy(&mut packed, &mut fs::File::create(out.join(name))?)?;
    }
    let mut hasher = DefaultHasher::new();
    for folder in ["library", "src"] {
        println!("cargo::rerun-if-changed={folder}");
        add(Path::new(folder), &mut hasher)?;
    }
    println!("cargo::rustc-env=SOURCE_HASH={:016x}", hasher.finish());
    Ok(())
}

fn add(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    path.hash(hasher);
    if !path.is_dir() {
        fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    let mut paths: Vec<PathBuf> = entries.collect::<io::Result<_>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| add(path, hasher))
}
