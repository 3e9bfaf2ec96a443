//! Spreading the files of a survey over all cores, with the largest first.

#[cfg(feature = "packages")]
use super::archive;
use super::folder::identity;
use super::format::{self, START_BYTES};
use super::manifest;
use super::model::{Finding, Place};
use super::reader::{Judge, Reader};
use crate::input::Input;
use crate::progress::Progress;
use crate::text;
use anyhow::Result;
use rayon::prelude::*;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Reads all `places`. If `opened` is given, it is the only place's file.
pub fn run<T: Send>(
    places: &[Place],
    opened: Option<&Input>,
    judge: Judge<T>,
) -> Result<Vec<Finding<T>>> {
    let mut findings: Vec<Finding<T>> = Vec::new();
    let mut seen: HashSet<(u64, u64)> = HashSet::new();
    let mut jobs: Vec<Job> = Vec::new();
    let looks: Vec<io::Result<Option<Job>>> = places.par_iter().map(look_at).collect();
    for (place, look) in places.iter().zip(looks) {
        match look {
            Ok(job) => jobs.extend(job.filter(|job| seen.insert(job.identity))),
            Err(error) => {
                let warning = format!("cannot read {}: {error}", text::path(&place.path));
                findings.push(Finding::Warning(warning));
            }
        }
    }
    jobs.sort_by_key(|job| Reverse(job.size));
    let meter = Meter {
        progress: Progress::new("reading"),
        done: AtomicU64::new(0),
        total: jobs.iter().map(|job| job.size).sum(),
    };
    let read = |job: Job| job.run(opened, judge, &meter);
    let found: Vec<Vec<Finding<T>>> = jobs
        .into_iter()
        .par_bridge()
        .map(read)
        .collect::<Result<_>>()?;
    findings.extend(found.into_iter().flatten());
    Ok(findings)
}

/// How many of the survey's bytes have been read.
struct Meter {
    progress: Progress,
    done: AtomicU64,
    total: u64,
}

/// A file whose first bytes make it worth reading.
struct Job<'p> {
    place: &'p Place,
    size: u64,
    identity: (u64, u64),
}

fn look_at(place: &Place) -> io::Result<Option<Job<'_>>> {
    let job = |metadata: Metadata| Job {
        place,
        size: metadata.len(),
        identity: identity(&metadata),
    };
    // A named file may be a pipe, which can be read only once.
    if place.is_named || manifest::is_manifest(&place.path) {
        return fs::metadata(&place.path).map(job).map(Some);
    }
    let file = File::open(&place.path)?;
    let mut start: Vec<u8> = Vec::with_capacity(START_BYTES);
    (&file).take(START_BYTES as u64).read_to_end(&mut start)?;
    let is_wanted = format::of_start(&start).is_some() || offload_image::may_hold_code(&start);
    is_wanted.then(|| file.metadata().map(job)).transpose()
}

impl Job<'_> {
    fn run<T: Send>(
        &self,
        opened: Option<&Input>,
        judge: Judge<T>,
        meter: &Meter,
    ) -> Result<Vec<Finding<T>>> {
        let (place, counted) = (self.place, AtomicU64::new(0));
        let passed = |offset: u64| {
            let offset = offset.min(self.size);
            let step = offset.saturating_sub(counted.fetch_max(offset, Relaxed));
            (meter.progress).update(meter.done.fetch_add(step, Relaxed) + step, meter.total);
        };
        let mut reader = Reader {
            judge,
            owner: place.owner.clone(),
            is_named: false,
            findings: Vec::new(),
        };
        let outcome = match opened {
            Some(input) => read(&mut reader, place, input, &passed),
            None => {
                Input::open(&place.path).and_then(|input| read(&mut reader, place, &input, &passed))
            }
        };
        passed(self.size);
        match outcome {
            Ok(()) => Ok(reader.findings),
            Err(error) if place.is_named => Err(error),
            Err(error) => Ok(vec![Finding::Warning(format!("{error:#}"))]),
        }
    }
}

fn read<T: Send>(
    reader: &mut Reader<T>,
    place: &Place,
    input: &Input,
    passed: &(dyn Fn(u64) + Sync),
) -> Result<()> {
    let outcome: Result<()> = match format::of(input.bytes()) {
        #[cfg(feature = "packages")]
        Some(format) => archive::read(reader, &place.path, input, format, passed),
        #[cfg(not(feature = "packages"))]
        Some(format) if format != format::Format::Zip => Err(anyhow::anyhow!(
            "it is a package, and this command was built without the `packages` feature; unpack it first"
        )),
        _ => {
            let mut released: u64 = 0;
            reader.is_named = place.is_named;
            reader.read(&place.path, input.bytes(), |offset| {
                passed(offset);
                input.release_pages(offset, &mut released);
            });
            Ok(())
        }
    };
    input.ensure_unchanged()?;
    match outcome {
        Err(error) if place.is_named => return Err(error.context(input.name.clone())),
        Err(error) => reader.unreadable(&place.path, error),
        Ok(()) => {}
    }
    Ok(())
}
