//! Unpacks packages of Debian's unstable suite, sid, into a folder.
//!
//! Apt gets package lists of its own for this, so the system stays as it is.

mod glibc;

pub use glibc::run_on_older_glibc;

use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

/// What to unpack.
#[derive(Clone, Copy, Debug, Default)]
pub struct Packages<'a> {
    /// These come with all that they depend on.
    pub with_dependencies: &'a [&'a str],
    /// These come alone.
    pub alone: &'a [&'a str],
    /// Dependencies that are left out, because the system's own version will do.
    pub from_system: &'a [&'a str],
    /// Source packages, each with a pattern such as `7.*`. Their packages come in the newest version
    /// that matches, whether sid or the experimental suite has it.
    pub versions: &'a [(&'a str, &'a str)],
}

impl Packages<'_> {
    /// Downloads the packages, and unpacks them so that `root` holds their `usr`.
    pub fn unpack(&self, root: &Path) -> Result<()> {
        let work = tempfile::tempdir()?;
        let work = work.path();
        self.configure_apt(work)?;
        apt(work, &["update", "--error-on=any"], &[])?;
        let install = ["install", "--download-only", "--no-install-recommends"];
        apt(work, &install, self.with_dependencies)?;
        if !self.alone.is_empty() {
            apt(work, &["download"], self.alone)?;
        }
        for file in fs::read_dir(work.join("archives"))? {
            let path = file?.path();
            if path.extension().is_some_and(|end| end == "deb") {
                output(Command::new("dpkg").arg("-x").args([&path, root]))?;
            }
        }
        Ok(())
    }

    fn configure_apt(&self, work: &Path) -> Result<()> {
        let mirror = mirror()?;
        let key = "/usr/share/keyrings/debian-archive-keyring.gpg";
        let source =
            |suite| format!("deb [signed-by={key} target=Packages] {mirror} {suite} main\n");
        let mut sources = source("sid");
        if !self.versions.is_empty() {
            sources += &source("experimental");
        }
        fs::write(work.join("sources.list"), sources)?;

        let pins = self.versions.iter().map(|(source, pattern)| {
            format!("Package: src:{source}\nPin: version {pattern}\nPin-Priority: 990\n\n")
        });
        fs::write(work.join("preferences"), String::from_iter(pins))?;

        // Apt downloads every dependency that this file does not call installed and new enough.
        let installed = self.from_system.iter().map(|name| {
            format!(
                "Package: {name}\nStatus: install ok installed\nArchitecture: all\nVersion: 99:0\n\n"
            )
        });
        fs::write(work.join("status"), String::from_iter(installed))?;
        for folder in ["lists/partial", "archives/partial", "parts"] {
            fs::create_dir_all(work.join(folder))?;
        }
        Ok(())
    }
}

/// The mirror of Debian that the system uses.
fn mirror() -> Result<String> {
    let mirrors = |filter: &str| {
        let format = ["indextargets", "--format", "$(REPO_URI)", filter];
        output(Command::new("apt-get").args(format))
    };
    // Labels are known only after `apt-get update`. Until then, the address must tell.
    let (labelled, all) = (mirrors("Label: Debian")?, mirrors("--no-release-info")?);
    let by_address = all.lines().filter(|mirror| mirror.ends_with("/debian/"));
    let mirror = labelled.lines().chain(by_address).next();
    Ok(mirror
        .context("apt knows no mirror of Debian; run `apt-get update`")?
        .into())
}

/// Runs `apt-get` with all its files in `work`. The packages that it downloads go to `work/archives`.
fn apt(work: &Path, arguments: &[&str], packages: &[&str]) -> Result<()> {
    let places = [
        ("Etc::SourceList", "sources.list"),
        ("Etc::SourceParts", "parts"),
        ("Etc::Preferences", "preferences"),
        ("Etc::PreferencesParts", "parts"),
        ("State", ""),
        ("State::Status", "status"),
        ("Cache", ""),
        // Container images turn this cache off, and every call then parses the lists again.
        ("Cache::PkgCache", "packages.bin"),
    ];
    let option = |(name, path)| format!("-oDir::{name}={}", work.join::<&str>(path).display());
    let mut apt = Command::new("apt-get");
    // Apt's own user may not write to `work`.
    apt.args(["-qq", "-oAcquire::Retries=3", "-oAPT::Sandbox::User=root"])
        .args(places.map(option))
        .args(arguments)
        .args(packages)
        .current_dir(work.join("archives"));
    output(&mut apt).map(drop)
}

/// Runs `command` to a successful end, and returns its standard output.
fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("starting {command:?}"))?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    let status = output.status;
    ensure!(status.success(), "{command:?} ended with {status}\n{text}");
    Ok(text)
}
