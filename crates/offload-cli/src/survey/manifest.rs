//! Which package installed which file, as pip and conda record it.

use super::model::{File, Finding, Owner, Package, Survey};
use anyhow::{Context, Result};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

#[derive(Deserialize)]
struct CondaRecord {
    name: String,
    version: String,
    files: Vec<PathBuf>,
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn is_conda_record(path: &Path) -> bool {
    has_extension(path, "json")
        && path
            .parent()
            .is_some_and(|folder| folder.ends_with("conda-meta"))
}

pub fn is_manifest(path: &Path) -> bool {
    let is_pip_record = path.ends_with("RECORD")
        && (path.parent()).is_some_and(|folder| has_extension(folder, "dist-info"));
    is_pip_record || is_conda_record(path)
}

/// Reads the manifest at `path`. Both kinds name files from the folder above their own.
pub fn read<T>(path: &Path, bytes: &[u8]) -> Result<Finding<T>> {
    let folder = path.parent().context("it has no folder")?;
    let (name, version, files): (String, Option<String>, Vec<PathBuf>);
    if is_conda_record(path) {
        let record: CondaRecord = serde_json::from_slice(bytes)?;
        (name, version, files) = (record.name, Some(record.version), record.files);
    } else {
        let title = folder.file_stem().unwrap_or_default().to_string_lossy();
        let mut parts = title.splitn(2, '-').map(String::from);
        (name, version) = (parts.next().unwrap_or_default(), parts.next());
        let rows = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .from_reader(bytes);
        let first_cell =
            |row: csv::ByteRecord| OsStr::from_bytes(row.get(0).unwrap_or_default()).into();
        files =
            (rows.into_byte_records().map(|row| row.map(first_cell))).collect::<Result<_, _>>()?;
    }
    let owner = Owner {
        name,
        version,
        path: path.into(),
        is_declared: true,
    };
    Ok(Finding::Manifest(owner, files))
}

/// `path` without `.`, and without the `..` by which pip names a program outside its folder.
fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}

pub fn sort_into_packages<T>(findings: Vec<Finding<T>>) -> Survey<T> {
    let mut files: Vec<(File<T>, Arc<Owner>)> = Vec::new();
    let mut manifests: Vec<(Owner, Vec<PathBuf>)> = Vec::new();
    let mut warnings: BTreeSet<String> = BTreeSet::new();
    for finding in findings {
        match finding {
            Finding::File(file, owner) => files.push((file, owner)),
            Finding::Manifest(owner, files) => manifests.push((owner, files)),
            Finding::Warning(warning) => _ = warnings.insert(warning),
        }
    }
    // A Python package that conda installed has both manifests, and conda's has the last word.
    manifests.sort_by_cached_key(|(owner, _)| (is_conda_record(&owner.path), owner.clone()));
    let is_found =
        |(file, owner): &(File<T>, Arc<Owner>)| [&file.path, &owner.path].map(|path| plain(path));
    let mut listed: HashMap<PathBuf, Option<&Owner>> = files
        .iter()
        .flat_map(is_found)
        .map(|path| (path, None))
        .collect();
    for (owner, installed) in &manifests {
        let base: &Path = owner.path.ancestors().nth(2).unwrap_or(&owner.path);
        for path in installed {
            if let Some(entry) = listed.get_mut(&plain(&base.join(path))) {
                *entry = Some(owner);
            }
        }
    }
    let mut packages: BTreeMap<Owner, Vec<File<T>>> = BTreeMap::new();
    files.sort_by(|a, b| a.0.path.cmp(&b.0.path));
    for (file, fallback) in files {
        // A member of an archive belongs to the package that installed the archive.
        let owner = [&file.path, &fallback.path]
            .into_iter()
            .find_map(|path| *listed.get(&plain(path))?);
        packages
            .entry(owner.unwrap_or(&fallback).clone())
            .or_default()
            .push(file);
    }
    Survey {
        packages: (packages
            .into_iter()
            .map(|(owner, files)| Package { owner, files }))
        .collect(),
        warnings: warnings.into_iter().collect(),
        left_out: Vec::new(),
    }
}
