//! Checking folders, packages or several files at once.

mod findings;
mod json;
mod report;

use super::options::{Gpu, Options};
use crate::devices;
use crate::survey::Subject;
use crate::terminal::Stdout;
use anyhow::Result;
use findings::{Brief, OnGpu};
use offload_image::{Contents, Outcome, Vendor};
use std::collections::BTreeSet;
use std::io::Write;

pub fn run(options: &Options, subject: &Subject, out: &mut Stdout) -> Result<bool> {
    let gpus = options.gpus();
    let on_each = |contents: &Contents| -> Vec<Brief> {
        let on_gpu = |gpu: &Gpu| Brief::new(contents, options.assess(contents, &gpu.target));
        gpus.iter().map(on_gpu).collect()
    };
    let survey = subject.survey(&options.paths, on_each)?;
    survey.warn(options.verbose);
    let on_gpu = |(index, gpu)| OnGpu::new(&survey, gpu, index, options.strict);
    let results: Vec<OnGpu> = gpus.iter().enumerate().map(on_gpu).collect();
    let success = options.is_success(results.iter().map(|one| one.outcome == Outcome::Fits));
    let files = survey.packages.iter().flat_map(|package| &package.files);
    let vendors: BTreeSet<Vendor> = files.flat_map(|file| &file.vendors).copied().collect();
    let unavailable = options.missing_backends(&vendors);
    if out.wants_json {
        out.json(&json::of(
            options,
            subject,
            &survey,
            &results,
            &unavailable,
            success,
        )?)?;
    }
    if out.wants_text {
        if let Some(environment) = &options.environment {
            report::write_folders(out, environment)?;
        }
        // A large environment has some code for every vendor, which matters only if nothing fits.
        if !success || options.verbose {
            devices::write_unavailable(out, &unavailable)?;
        }
        if options.environment.is_some() {
            writeln!(out)?;
        }
        report::write(out, options, &survey, &results)?;
    }
    Ok(success)
}
