//! LLVM 23's liboffload, which only Debian's unstable suite has. It is unpacked into `target/llvm-23`
//! with all that it needs, through package lists of its own, so the system stays as it is.

use crate::{checkout, run};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const PACKAGE: &str = "liboffload-23-dev";

/// The folder that holds the packages' `usr`.
pub fn root() -> &'static Path {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let root = checkout("target/llvm-23");
        let lock = File::create(root.with_extension("lock")).unwrap();
        lock.lock().unwrap();
        if !root.exists() {
            let work = tempfile::tempdir_in(checkout("target")).unwrap();
            fs::rename(unpack(work.path()), &root).unwrap();
        }
        root
    });
    &ROOT
}

/// Downloads the packages into `work`, and returns the folder in it where they are unpacked.
fn unpack(work: &Path) -> PathBuf {
    let format = ["indextargets", "--format", "$(REPO_URI)", "Label: Debian"];
    let mirrors = run(Command::new("apt-get").args(format));
    let mirror = mirrors.lines().next();
    let mirror = mirror.expect("apt knows no mirror of Debian; run `apt-get update`");
    let key = "/usr/share/keyrings/debian-archive-keyring.gpg";
    let source = format!("deb [signed-by={key} target=Packages] {mirror} sid main\n");
    fs::write(work.join("sources.list"), source).unwrap();
    // With nothing installed as far as it knows, apt downloads every dependency.
    fs::write(work.join("status"), "").unwrap();
    for folder in ["lists/partial", "archives/partial", "parts"] {
        fs::create_dir_all(work.join(folder)).unwrap();
    }
    let places = [
        ("Etc::SourceList", "sources.list"),
        ("Etc::SourceParts", "parts"),
        ("State", ""),
        ("State::Status", "status"),
        ("Cache", ""),
    ];
    let apt = |arguments: &[&str]| {
        let option = |(name, path)| format!("-oDir::{name}={}", work.join::<&str>(path).display());
        let mut apt = Command::new("apt-get");
        run(apt
            .args(["-qq", "-oAcquire::Retries=3"])
            .args(places.map(option))
            .args(arguments));
    };
    apt(&["update", "--error-on=any"]);
    apt(&[
        "install",
        "--download-only",
        "--no-install-recommends",
        PACKAGE,
    ]);

    let root = work.join("root");
    for file in fs::read_dir(work.join("archives")).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_some_and(|end| end == "deb") {
            run(Command::new("dpkg").arg("-x").args([&path, &root]));
        }
    }
    root
}
