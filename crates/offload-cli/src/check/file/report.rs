//! One file's result on one target, for people.

use super::places;
use crate::check::options::{Gpu, Options};
use crate::check::words::{self, in_brief, remark};
use crate::table::Align::{Left, Right};
use crate::table::Table;
use crate::terminal::{FAINT, GOOD, NOTABLE, PLAIN, STRONG, Stdout, paint};
use crate::text;
use anyhow::Result;
use offload_image::names::demangle;
use offload_image::{Assessment, Contents, Format, Image, Outcome, Reason};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

pub fn write(
    out: &mut Stdout,
    options: &Options,
    file: &str,
    contents: &Contents,
    gpu: &Gpu,
    assessment: &Assessment,
) -> Result<()> {
    let (outcome, images) = (assessment.outcome, contents.images());
    let result = paint(words::style(outcome), words::verb(outcome));
    let (title, cause) = (paint(STRONG, gpu.title()), cause(contents, assessment));
    writeln!(out, "{file} {result} {title}{cause}")?;
    let verdict = &assessment.verdict;
    let has_own_code = !verdict.chosen().is_empty()
        || (verdict.losers().iter()).any(|loser| !matches!(loser.reason, Reason::Vendor(_)));
    if !has_own_code && gpu.is_own_cpu() {
        return Ok(());
    }
    write_images(out, images, assessment)?;
    if outcome == Outcome::Partly {
        write_missing(out, images, assessment, options.verbose)?;
    }
    if !has_own_code && !images.is_empty() {
        remark(out, PLAIN, "it has:", &in_brief(images))?;
    }
    let elsewhere: Vec<&Image> = (verdict.losers().iter())
        .filter(|loser| matches!(loser.reason, Reason::Architecture(_) | Reason::Suffix(_)))
        .map(|loser| &images[loser.image])
        .collect();
    if outcome == Outcome::Fits && !elsewhere.is_empty() {
        remark(out, FAINT, "for other architectures:", &in_brief(elsewhere))?;
    }
    if outcome != Outcome::No && !assessment.excused.is_empty() {
        remark(out, FAINT, "excused:", &words::excused(assessment))?;
    }
    if let Some(needs) = assessment
        .needs
        .as_ref()
        .filter(|_| outcome == Outcome::Fits)
    {
        remark(out, PLAIN, "needs:", &needs.to_string())?;
    }
    if let Some(caution) = &assessment.caution {
        remark(out, NOTABLE, "but:", caution)?;
    }
    if outcome == Outcome::No && !options.strict && contents.check(&gpu.target).loads() {
        let other_loader =
            "offload's own runtime loads it, since it prepares the image for the driver";
        remark(out, PLAIN, "but:", other_loader)?;
    }
    let assumptions = words::assumptions(&gpu.target);
    if has_own_code && !assumptions.is_empty() {
        remark(out, FAINT, "assumed:", &assumptions)?;
    }
    for (index, remedy) in assessment.remedies.iter().enumerate() {
        remark(
            out,
            NOTABLE,
            if index == 0 { "fix:" } else { " or:" },
            remedy,
        )?;
    }
    Ok(())
}

fn cause(contents: &Contents, assessment: &Assessment) -> String {
    let verdict = &assessment.verdict;
    match (assessment.outcome, assessment.missing_groups.len()) {
        (Outcome::Partly, 0) => ": some kernels need device linking".into(),
        (Outcome::Partly, missing) => {
            let group = |&index: &usize| contents.images()[index].group();
            let served: BTreeSet<usize> = verdict.chosen().iter().map(group).collect();
            let groups = verdict.failed_groups().len() + served.len();
            format!(": no image for it in {missing} of {groups} groups")
        }
        (Outcome::Unknown, _) => {
            ": that is unknown, since its code is elsewhere or unreadable".into()
        }
        (Outcome::None, _) if contents.images().is_empty() => ": it has no device code".into(),
        (Outcome::None, _) if assessment.excused.is_empty() => {
            format!(": it has no code for {}", verdict.target().vendor())
        }
        (Outcome::None, _) => ": its images hold no kernels".into(),
        _ => String::new(),
    }
}

fn write_missing(
    out: &mut Stdout,
    images: &[Image],
    assessment: &Assessment,
    is_verbose: bool,
) -> Result<()> {
    for place in places::of_groups(images, &assessment.missing_groups) {
        remark(out, PLAIN, "nothing fits in:", &place)?;
    }
    if is_verbose {
        for kernel in &assessment.missing_kernels {
            remark(out, PLAIN, "missing:", &demangle(kernel))?;
        }
    } else if assessment.missing_groups.is_empty() {
        remark(
            out,
            PLAIN,
            "missing:",
            &words::kernels_in_brief(&assessment.missing_kernels, 5),
        )?;
    }
    Ok(())
}

/// One row for the images of the target's vendor that share a name and a fate.
fn write_images(out: &mut Stdout, images: &[Image], assessment: &Assessment) -> Result<()> {
    let (verdict, fits) = (&assessment.verdict, assessment.outcome == Outcome::Fits);
    let missing = &assessment.missing_groups;
    let winners = verdict.chosen().iter().map(|&index| (&images[index], None));
    let losers = (verdict.losers().iter()).map(|loser| (&images[loser.image], Some(&loser.reason)));
    let is_missing = |image: &Image| missing.binary_search(&image.group()).is_ok();
    let mut rows: BTreeMap<_, usize> = BTreeMap::new();
    for (image, reason) in winners.chain(losers) {
        // Winners come first, and then near misses.
        let (distance, fate): (u8, String) = match reason {
            Some(Reason::Vendor(_)) => continue,
            _ if !missing.is_empty() && !is_missing(image) => continue,
            Some(Reason::Architecture(_) | Reason::Suffix(_)) if fits => continue,
            None if image.format() == Format::Spirv && !verdict.translated().is_empty() => (
                0,
                "chosen; offload's own compiler translates it at load".into(),
            ),
            None if is_compiled_at_load(image) => (0, "chosen; compiled when it is loaded".into()),
            None => (0, "chosen".into()),
            Some(reason @ Reason::Architecture(_)) => (2, reason.to_string()),
            Some(reason) => (1, reason.to_string()),
        };
        let order = (image.format(), text::target_order(image.target()));
        *rows
            .entry((distance, order, text::label(image), fate))
            .or_default() += 1;
    }
    let has_repeats = rows.values().any(|&count| count > 1);
    let mut table = Table::new([("", Left), ("", Right), ("", Left)]);
    for ((distance, _, label, fate), count) in &rows {
        let style = match distance {
            0 => GOOD,
            _ if fits => FAINT,
            _ => PLAIN,
        };
        let count = has_repeats.then(|| text::count(*count, "image"));
        table.styled_row(style, [label, &count.unwrap_or_default(), fate]);
    }
    Ok(table.write(out, "  ")?)
}

fn is_compiled_at_load(image: &Image) -> bool {
    matches!(
        image.format(),
        Format::Ptx | Format::Spirv | Format::Bitcode
    )
}
