//! Checking one library, program or image.

mod places;
mod report;

use super::json::target_json;
use super::options::{Gpu, Options};
use super::words;
use crate::devices;
use crate::input::Input;
use crate::inspect::{self, ImageJson};
use crate::terminal::Stdout;
use anyhow::{Context, Result};
use offload_image::{Assessment, Contents, Excuse, Image, Loser, Outcome, Vendor};
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;
use std::io::Write;

pub fn run(options: &Options, input: &Input, out: &mut Stdout) -> Result<bool> {
    let contents = input.contents()?;
    let gpus = options.gpus();
    let assessments: Vec<Assessment> = (gpus
        .iter()
        .map(|gpu| options.assess(&contents, &gpu.target)))
    .collect();
    validate_winners(input, &contents, &assessments)?;
    input.ensure_unchanged()?;
    let outcomes = || assessments.iter().map(|assessment| assessment.outcome);
    let success = options.is_success(outcomes().map(|outcome| outcome == Outcome::Fits));
    let vendors: BTreeSet<Vendor> = contents.images().iter().map(Image::vendor).collect();
    let unavailable = options.missing_backends(&vendors);

    if out.wants_json {
        let of_gpu = |(gpu, assessment)| assessment_json(&contents, gpu, assessment);
        out.json(&json!({
            "file": options.paths[0].to_string_lossy(),
            "fits": success,
            "result": words::result(success, outcomes()).to_string(),
            "targets": Value::from_iter(gpus.iter().zip(&assessments).map(of_gpu)),
            "unavailable": Value::from_iter(unavailable.iter().map(devices::unavailable_json)),
            "warnings": Value::from_iter(contents.warnings().iter().map(ToString::to_string)),
            "notes": contents.notes(),
        }))?;
    }
    if !out.wants_text {
        return Ok(success);
    }
    for (index, (gpu, assessment)) in gpus.iter().zip(&assessments).enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        report::write(out, options, &input.name, &contents, gpu, assessment)?;
    }
    devices::write_unavailable(out, &unavailable)?;
    inspect::write_notes(out, &contents)?;
    Ok(success)
}

/// An assessment reads little more than headers, but a winner whose body is damaged does not load.
fn validate_winners(input: &Input, contents: &Contents, assessments: &[Assessment]) -> Result<()> {
    let fitting = assessments
        .iter()
        .filter(|one| one.outcome == Outcome::Fits);
    let winners: BTreeSet<&usize> = fitting.flat_map(|one| one.verdict.chosen()).collect();
    let images = winners.iter().map(|&&index| &contents.images()[index]);
    let readable = images.filter(|image| image.is_readable());
    let validated = input.unpack_each(readable, |image| Ok(image.metadata().map(drop)?));
    validated.map(drop).with_context(|| input.name.clone())
}

fn assessment_json(contents: &Contents, gpu: &Gpu, assessment: &Assessment) -> Value {
    let excused = |(&why, &count): (&Excuse, &usize)| (words::excuse(why).0.into(), count.into());
    let needs = assessment.needs.as_ref();
    let mut target = target_json(gpu, assessment.outcome, needs, &assessment.remedies);
    add_images(&mut target, contents, assessment);
    target["missing_groups"] = json!(assessment.missing_groups);
    target["missing_kernels"] = json!(assessment.missing_kernels);
    target["excused"] = Map::from_iter(assessment.excused.iter().map(excused)).into();
    target["caution"] = json!(assessment.caution);
    target
}

/// Adds the fate of every image to the JSON of one `target`.
pub fn add_images(target: &mut Value, contents: &Contents, assessment: &Assessment) {
    let verdict = &assessment.verdict;
    let image = |index: usize| json!(ImageJson::new(contents, index));
    let loser = |loser: &Loser| {
        let mut described = image(loser.image);
        described["reason"] = loser.reason.to_string().into();
        described
    };
    target["loads"] = contents.check(verdict.target()).loads().into();
    target["translated"] = (!verdict.translated().is_empty()).into();
    target["chosen"] = verdict.chosen().iter().copied().map(image).collect();
    target["rejected"] = verdict.losers().iter().map(loser).collect();
    target["failed_groups"] = json!(verdict.failed_groups());
}
