//! The result for packages as JSON.

use super::findings::{Briefs, FileOnGpu, OnGpu, PackageOnGpu};
use crate::check::json::{needs_json, remedy_json, target_json};
use crate::check::options::Options;
use crate::check::{file, words};
use crate::devices;
use crate::survey::{Exemption, Subject, Survey};
use anyhow::Result;
use offload::Unavailable;
use offload_image::Contents;
use serde_json::{Value, json};

pub fn of(
    options: &Options,
    subject: &Subject,
    survey: &Survey<Briefs>,
    results: &[OnGpu],
    unavailable: &[Unavailable],
    success: bool,
) -> Result<Value> {
    // A wheel also has the fields of one file, whose indices are those that `inspect` lists.
    let whole: Option<Contents> = subject.as_one_file()?;
    let of_gpu = |result: &OnGpu| {
        let gpu = result.gpu;
        let mut target = target_json(gpu, result.outcome, result.needs(), &result.remedies());
        if let Some(whole) = &whole {
            file::add_images(&mut target, whole, &options.assess(whole, &gpu.target));
        }
        target["packages"] = result.packages.iter().map(package_json).collect();
        target
    };
    let (file, paths) = match &options.environment {
        Some(environment) => (&environment.interpreter, &environment.folders),
        None => (&options.paths[0], &options.paths),
    };
    Ok(json!({
        "file": file.to_string_lossy(),
        "paths": Value::from_iter(paths.iter().map(|path| path.to_string_lossy())),
        "fits": success,
        "result": words::result(success, results.iter().map(|one| one.outcome)).to_string(),
        "targets": Value::from_iter(results.iter().map(of_gpu)),
        "unavailable": Value::from_iter(unavailable.iter().map(devices::unavailable_json)),
        "warnings": survey.warnings,
        "notes": Value::from_iter(survey.notes()),
    }))
}

fn package_json(one: &PackageOnGpu) -> Value {
    json!({
        "name": one.package.owner.name,
        "version": one.package.owner.version,
        "result": one.outcome.to_string(),
        "files": Value::from_iter(one.files.iter().map(file_json)),
    })
}

fn file_json(one: &FileOnGpu) -> Value {
    json!({
        "file": one.file.path.to_string_lossy(),
        "result": one.outcome.to_string(),
        "exempt": one.exemption.map(Exemption::words),
        "missing_kernels": one.brief.map_or(&[][..], |brief| &brief.missing_kernels),
        "needs": one.brief.and_then(|brief| brief.needs.as_ref()).map(needs_json),
        "caution": one.brief.and_then(|brief| brief.caution.as_ref()),
        "remedy": one.brief.and_then(|brief| remedy_json(&brief.remedies)),
        "notes": one.file.notes,
    })
}
