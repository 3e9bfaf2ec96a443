//! Listing folders, packages or several files at once.

use super::Options;
use super::serves::Serves;
use crate::survey::{File, Package, Subject};
use crate::table::Align::{Left, Right};
use crate::table::Table;
use crate::terminal::{FAINT, NOTABLE, Stdout, paint};
use crate::text;
use anyhow::{Result, ensure};
use offload_image::{Contents, Format, Image};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::Write;
use std::slice;

/// What is kept of one file.
struct Summary {
    serves: Serves,
    /// How many images it has of each format and target.
    images: BTreeMap<(Format, String), usize>,
    size: u64,
}

impl Summary {
    fn new(contents: &Contents) -> Self {
        let mut images: BTreeMap<(Format, String), usize> = BTreeMap::new();
        for image in contents.images() {
            *images
                .entry((image.format(), image.target().into()))
                .or_default() += 1;
        }
        Self {
            serves: Serves::of_file(contents),
            images,
            size: contents.images().iter().map(Image::size).sum(),
        }
    }
}

fn serves(packages: &[Package<Summary>]) -> Serves {
    Serves::of_packages(packages, |summary| &summary.serves)
}

pub fn run(options: &Options, subject: &Subject, out: &mut Stdout) -> Result<()> {
    ensure!(
        !options.kernels && !options.images,
        "--kernels and --images list one library, image or wheel; name one, as --verbose lists them"
    );
    let survey = subject.survey(&options.paths, Summary::new)?;
    survey.warn(options.verbose);
    if out.wants_json {
        out.json(&json!({
            "paths": Value::from_iter(options.paths.iter().map(|path| path.to_string_lossy())),
            "serves": serves(&survey.packages).names(),
            "packages": Value::from_iter(survey.packages.iter().map(package_json)),
            "warnings": survey.warnings,
            "notes": survey.notes(),
        }))?;
    }
    if !out.wants_text {
        return Ok(());
    }
    if survey.packages.is_empty() {
        return Ok(writeln!(out, "no device code")?);
    }
    let mut table = Table::new([
        ("PACKAGE", Left),
        ("FILES", Right),
        ("IMAGES", Right),
        ("SIZE", Right),
        ("SERVES", Left),
    ]);
    for package in &survey.packages {
        let ([images, size], count) = (totals(&package.files), package.files.len().to_string());
        let serves = serves(slice::from_ref(package)).in_ranges();
        table.row([&package.owner.title(), &count, &images, &size, &serves]);
        for file in package.files.iter().filter(|_| options.verbose) {
            let [images, size] = totals(slice::from_ref(file));
            let serves = file
                .judged
                .as_ref()
                .map(|summary| summary.serves.in_ranges());
            let name = format!("  {}", file.path.to_string_lossy());
            table.styled_row(
                FAINT,
                [&name, "", &images, &size, &serves.unwrap_or_default()],
            );
        }
    }
    table.write(out, "")?;
    for note in survey.notes() {
        writeln!(out, "{} {note}", paint(NOTABLE, "note:"))?;
    }
    Ok(serves(&survey.packages).write(out)?)
}

/// The number of images in `files`, and their size.
fn totals(files: &[File<Summary>]) -> [String; 2] {
    let summaries = || files.iter().flat_map(|file| &file.judged);
    let images: usize = summaries()
        .flat_map(|summary| summary.images.values())
        .sum();
    [
        images.to_string(),
        text::size(summaries().map(|summary| summary.size).sum()),
    ]
}

fn package_json(package: &Package<Summary>) -> Value {
    let of_file = |file: &File<Summary>| {
        let images = file.judged.iter().flat_map(|summary| &summary.images);
        let of_kind = |((format, target), count): (&(Format, String), &usize)| json!({ "format": format.name(), "target": target, "count": count });
        json!({
            "file": file.path.to_string_lossy(),
            "serves": Vec::from_iter(file.judged.iter().flat_map(|summary| summary.serves.names())),
            "images": Value::from_iter(images.map(of_kind)),
            "notes": file.notes,
        })
    };
    json!({
        "name": package.owner.name,
        "version": package.owner.version,
        "serves": serves(slice::from_ref(package)).names(),
        "files": Value::from_iter(package.files.iter().map(of_file)),
    })
}
