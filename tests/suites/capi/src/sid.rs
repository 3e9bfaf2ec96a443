//! LLVM 23's liboffload, which only Debian's unstable suite has. It is unpacked into `target/llvm-23`
//! with all that it needs.

use crate::checkout;
use rig_sid::Packages;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The folder that holds the packages' `usr`.
pub fn root() -> &'static Path {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let root = checkout("target/llvm-23");
        let lock = File::create(root.with_extension("lock")).unwrap();
        lock.lock().unwrap();
        if !root.exists() {
            let work = tempfile::tempdir_in(checkout("target")).unwrap();
            let unpacked = work.path().join("root");
            let packages = Packages {
                with_dependencies: &["liboffload-23-dev"],
                ..Packages::default()
            };
            packages.unpack(&unpacked).unwrap();
            fs::rename(unpacked, &root).unwrap();
        }
        root
    });
    &ROOT
}
