//! One target's verdict, for people.

use super::Finding;
use crate::demangle::short_name;
use crate::table::Align::{Left, Right};
use crate::table::Table;
use crate::terminal::{BAD, FAINT, GOOD, NOTABLE, PLAIN, STRONG, Stdout, paint};
use crate::text;
use anyhow::Result;
use offload_image::{Contents, Format, Image, KernelInfo, Reason, Vendor, Verdict};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

const MOST_PLACES: usize = 5;
const MOST_UNPACKED: usize = 20;
const MOST_KERNELS: usize = 2;
const MOST_TARGETS: usize = 16;
const LONGEST_NAME: usize = 60;

pub fn write(out: &mut Stdout, file: &str, contents: &Contents, finding: &Finding) -> Result<()> {
    let (verdict, images) = (&finding.verdict, contents.images());
    let target = verdict.target();
    let subject = text::escaped(&match &finding.device {
        Some(device) => format!("{device} ({}, {target})", device.info().name),
        None => target.to_string(),
    });
    let outcome = match verdict.fits() {
        true => paint(GOOD, "fits"),
        false => paint(BAD, "does not fit"),
    };
    let subject = paint(STRONG, subject);
    writeln!(
        out,
        "{file} {outcome} {subject}{}",
        cause(contents, verdict)
    )?;

    let has_own_code = images.iter().any(|image| image.vendor() == target.vendor());
    // Nobody expects a GPU library to fit the CPU, so that line needs no advice.
    if !has_own_code && finding.device.is_some() && target.vendor() == Vendor::Cpu {
        return Ok(());
    }
    write_images(out, images, verdict)?;
    let mut remark =
        |style, label: &str, text: &str| writeln!(out, "  {} {text}", paint(style, label));
    if is_partial(verdict) && verdict.loads() {
        let harmless = "that is only nvcc's link stub, which holds nothing; loading passes over it";
        remark(GOOD, "but:", harmless)?;
    } else if is_partial(verdict) {
        for place in failed_places(images, verdict) {
            remark(PLAIN, "nothing fits in:", &place)?;
        }
        let rest =
            "the other groups fit; a program that picks its kernels by GPU may need only those";
        remark(PLAIN, "but:", rest)?;
    }
    if !has_own_code && !images.is_empty() {
        remark(PLAIN, "it has:", &in_brief(images))?;
    }
    let elsewhere: Vec<&Image> = (verdict.losers().iter())
        .filter(|loser| matches!(loser.reason, Reason::Architecture(_)))
        .map(|loser| &images[loser.image])
        .collect();
    if verdict.fits() && !elsewhere.is_empty() {
        remark(FAINT, "for other architectures:", &in_brief(elsewhere))?;
    }
    let assumptions = target.assumptions();
    if !assumptions.is_empty() {
        remark(FAINT, "assumed:", &assumptions.join("; "))?;
    }
    if let Some(remedy) = verdict.remedy() {
        remark(NOTABLE, "fix:", &remedy)?;
    }
    Ok(())
}

/// Whether some groups have a winner and others have none.
fn is_partial(verdict: &Verdict) -> bool {
    !verdict.fits() && !verdict.chosen().is_empty()
}

fn cause(contents: &Contents, verdict: &Verdict) -> String {
    let failed = verdict.failed_groups().len();
    let is_all_read = contents.notes().is_empty() && contents.warnings().is_empty();
    let vendor = verdict.target().vendor();
    if is_partial(verdict) {
        let group = |&index: &usize| contents.images()[index].group();
        let served: BTreeSet<usize> = verdict.chosen().iter().map(group).collect();
        format!(
            ": no image for it in {failed} of {} groups",
            failed + served.len()
        )
    } else if verdict.fits() || failed > 0 {
        String::new()
    } else if !is_all_read {
        format!(": what could be read has no code for {vendor}")
    } else if contents.images().is_empty() {
        ": it has no device code".into()
    } else {
        format!(": it has no code for {vendor}")
    }
}

/// One row for the images of the target's vendor that share a name and a fate.
fn write_images(out: &mut Stdout, images: &[Image], verdict: &Verdict) -> Result<()> {
    let winners = verdict.chosen().iter().map(|&index| (&images[index], None));
    let losers = (verdict.losers().iter()).map(|loser| (&images[loser.image], Some(&loser.reason)));
    let has_failed = |image: &Image| {
        verdict
            .failed_groups()
            .binary_search(&image.group())
            .is_ok()
    };
    let mut rows: BTreeMap<_, usize> = BTreeMap::new();
    for (image, reason) in winners.chain(losers) {
        // Winners come first, and then near misses.
        let (distance, fate): (u8, String) = match reason {
            Some(Reason::Vendor(_)) => continue,
            _ if is_partial(verdict) && !has_failed(image) => continue,
            Some(Reason::Architecture(_)) if verdict.fits() => continue,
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
            _ if verdict.fits() => FAINT,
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

/// Where the failed groups lie, and which kernels are missing with them. Of many, it shows those
/// that tell the most: one from each library or section first, and those that have kernels.
fn failed_places(images: &[Image], verdict: &Verdict) -> Vec<String> {
    let failed = verdict.failed_groups();
    let mut firsts: BTreeMap<usize, &Image> = BTreeMap::new();
    for image in images
        .iter()
        .filter(|image| failed.binary_search(&image.group()).is_ok())
    {
        firsts.entry(image.group()).or_insert(image);
    }
    let mut seen: BTreeMap<String, usize> = BTreeMap::new();
    let mut in_turns: Vec<(usize, usize, &Image)> = Vec::new();
    for (group, image) in firsts {
        let outermost = image.origin().split(" > ").take(1).collect();
        let turn = seen.entry(outermost).or_default();
        in_turns.push((*turn, group, image));
        *turn += 1;
    }
    in_turns.sort_by_key(|&(turn, ..)| turn);
    let describe = |&(_, group, image): &(usize, usize, &Image)| {
        let kernels = image.metadata().map(|metadata| metadata.kernels);
        let names = kernels
            .as_ref()
            .map(|kernels| format!(" ({})", kernels_in_brief(kernels)));
        let line = format!(
            "group {group}{}, in {}",
            names.unwrap_or_default(),
            container(image)
        );
        (kernels.is_ok_and(|kernels| kernels.is_empty()), line)
    };
    let mut places: Vec<(bool, String)> =
        in_turns.iter().take(MOST_UNPACKED).map(describe).collect();
    places.sort_by_key(|&(has_no_kernels, _)| has_no_kernels);
    shortened(
        places.into_iter().map(|(_, line)| line),
        failed.len(),
        MOST_PLACES,
    )
}

/// An image's origin, as far as its outermost container.
fn container(image: &Image) -> String {
    let origin = image.origin();
    let parts: Vec<&str> = origin.split(" > ").collect();
    let outermost = parts.iter().position(|part| part.contains(" at 0x"));
    parts[..outermost.map_or(parts.len(), |place| place + 1)].join(" > ")
}

fn kernels_in_brief(kernels: &[KernelInfo]) -> String {
    let name = |kernel: &KernelInfo| {
        let name = text::escaped(&short_name(&kernel.name));
        match name.char_indices().nth(LONGEST_NAME) {
            Some((end, _)) => format!("{}...", &name[..end]),
            None => name,
        }
    };
    match kernels.len() {
        0 => "no kernels".into(),
        count => shortened(kernels.iter().map(name), count, MOST_KERNELS).join(", "),
    }
}

/// Such as `cubin sm_80, sm_90; ptx sm_90`.
fn in_brief<'a>(images: impl IntoIterator<Item = &'a Image<'a>>) -> String {
    let mut formats: BTreeMap<Format, BTreeSet<(usize, &str)>> = BTreeMap::new();
    for image in images {
        let targets = formats.entry(image.format()).or_default();
        targets.insert(text::target_order(image.target()));
    }
    let phrase = |(format, targets): (&Format, &BTreeSet<(usize, &str)>)| {
        let names = targets.iter().map(|&(_, name)| name.to_owned());
        let names = shortened(names, targets.len(), MOST_TARGETS).join(", ");
        format!("{format} {names}").trim_end().to_owned()
    };
    Vec::from_iter(formats.iter().map(phrase)).join("; ")
}

fn shortened(items: impl Iterator<Item = String>, count: usize, most: usize) -> Vec<String> {
    let rest = (count > most).then(|| format!("{} more", count - most));
    items.take(most).chain(rest).collect()
}
