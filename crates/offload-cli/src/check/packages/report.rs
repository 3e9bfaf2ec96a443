//! The result for packages, for people: one line for each package, and the answer last.

use super::findings::{Briefs, FileOnGpu, OnGpu, PackageOnGpu};
use crate::check::options::Options;
use crate::check::words::{self, remark};
use crate::survey::{Environment, Survey, topic};
use crate::table::Align::Left;
use crate::table::Table;
use crate::terminal::{FAINT, NOTABLE, PLAIN, STRONG, Stdout, paint};
use crate::text;
use anyhow::Result;
use offload_image::Outcome;
use std::collections::{BTreeSet, HashSet};
use std::io::Write;

const MOST_REMEDIES: usize = 6;
const MOST_NAMES: usize = 3;

/// Says whose packages were judged, and where they lie.
pub fn write_folders(out: &mut Stdout, environment: &Environment) -> Result<()> {
    let interpreter = paint(STRONG, text::path(&environment.interpreter));
    if environment.folders.is_empty() {
        return Ok(writeln!(out, "{interpreter} has no folder of packages")?);
    }
    writeln!(out, "the packages of {interpreter}, in")?;
    for folder in &environment.folders {
        writeln!(out, "  {}", text::path(folder))?;
    }
    Ok(())
}

pub fn write(
    out: &mut Stdout,
    options: &Options,
    survey: &Survey<Briefs>,
    results: &[OnGpu],
) -> Result<()> {
    let mut shown: Vec<&OnGpu> = Vec::new();
    for result in results {
        let is_repeat = shown
            .iter()
            .any(|other| other.gpu.target == result.gpu.target);
        let is_beside_point =
            results.len() > 1 && result.gpu.is_own_cpu() && result.outcome != Outcome::Fits;
        if !is_repeat && !is_beside_point {
            shown.push(result);
        }
    }
    let mut told: HashSet<String> = HashSet::new();
    if options.verbose {
        for note in survey.notes() {
            writeln!(out, "{} {note}", paint(NOTABLE, "note:"))?;
            told.insert(topic(&note).into());
        }
    }
    if results.is_empty() {
        writeln!(out, "{}", answer_without_gpu(survey))?;
    }
    for (index, result) in shown.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        // Other vendors' packages are listed only where they explain the whole answer.
        let lists_none = options.verbose || shown.len() == 1 && result.outcome == Outcome::None;
        write_table(out, result, (lists_none, options.verbose), &mut told)?;
        write_remarks(out, result, &mut told)?;
        writeln!(out, "{}", answer(result))?;
    }
    if shown.len() > 1 {
        let in_words = |result: &&OnGpu| {
            format!(
                "{} {}",
                text::escaped(&result.gpu.target.to_string()),
                result.outcome
            )
        };
        writeln!(
            out,
            "\nin all: {}",
            Vec::from_iter(shown.iter().map(in_words)).join(", ")
        )?;
    }
    Ok(())
}

fn write_table(
    out: &mut Stdout,
    result: &OnGpu,
    (lists_none, lists_files): (bool, bool),
    told: &mut HashSet<String>,
) -> Result<()> {
    let mut table = Table::new([("", Left), ("", Left), ("", Left)]);
    for one in &result.packages {
        if one.outcome == Outcome::None && !lists_none {
            continue;
        }
        let style = match one.outcome {
            Outcome::Fits => PLAIN,
            other => words::style(other),
        };
        let cells = [
            one.outcome.to_string(),
            one.package.owner.title(),
            summary(one, told),
        ];
        table.styled_row(style, cells.each_ref().map(String::as_str));
        for file in one.files.iter().filter(|_| lists_files) {
            let exemption = file.exemption.map(|why| format!("exempt, {}", why.words()));
            let detail = file.brief.map(|brief| brief.detail.clone());
            let details: Vec<String> = exemption
                .into_iter()
                .chain(detail)
                .filter(|text| !text.is_empty())
                .collect();
            let name = format!("  {}: {}", file.outcome, file.file.path.to_string_lossy());
            table.styled_row(FAINT, ["", &name, &details.join("; ")]);
        }
    }
    Ok(table.write(out, "")?)
}

/// What there is to say about a package in one line. A note is told only if it is not in `told`.
fn summary(one: &PackageOnGpu, told: &mut HashSet<String>) -> String {
    let with = |outcome: Outcome| one.counted().filter(move |file| file.outcome == outcome);
    let failed: Vec<&FileOnGpu> = one.counted().filter(|file| file.has_failed()).collect();
    let named = |first: &FileOnGpu, count: usize, detail: &str| match count {
        1 if first.file.path == one.package.owner.path => detail.to_owned(),
        1 => format!("{}: {detail}", first.file.name()),
        _ => format!("{} (and {} more): {detail}", first.file.name(), count - 1),
    };
    let detail_of = |file: &FileOnGpu| {
        file.brief
            .map_or(String::new(), |brief| brief.detail.clone())
    };
    if let Some(first) = failed.first() {
        return named(first, failed.len(), &detail_of(first));
    }
    let unknown = with(Outcome::Unknown).count();
    match (one.outcome, with(one.outcome).next()) {
        (Outcome::Unknown, Some(first)) => {
            let note = first.file.notes.first();
            let note = note.filter(|note| told.insert(topic(note).into()));
            named(
                first,
                unknown,
                note.map_or("its code is elsewhere or unreadable", |note| topic(note)),
            )
        }
        (Outcome::Fits, Some(first)) => {
            let fitting = with(Outcome::Fits).count();
            let exempt = one.files.iter().filter(|file| file.has_failed()).count();
            let others = [(exempt, "exempt"), (unknown, "unknown")]
                .into_iter()
                .filter(|&(count, _)| count > 0);
            let others = others.map(|(count, word)| format!(", {count} {word}"));
            let excused =
                Some(detail_of(first)).filter(|detail| fitting == 1 && !detail.is_empty());
            let excused = excused.map(|detail| format!("; {detail}"));
            text::count(fitting, "file") + &String::from_iter(others.chain(excused))
        }
        (_, Some(first)) => named(first, with(one.outcome).count(), &detail_of(first)),
        (_, None) => "nothing in it is run as it is".into(),
    }
}

fn write_remarks(out: &mut Stdout, result: &OnGpu, told: &mut HashSet<String>) -> Result<()> {
    if let Some(needs) = result.needs().filter(|_| result.outcome == Outcome::Fits) {
        remark(out, PLAIN, "needs:", &needs.to_string())?;
    }
    let cautions: BTreeSet<&String> = result
        .briefs()
        .filter_map(|brief| brief.caution.as_ref())
        .collect();
    for caution in cautions {
        remark(out, NOTABLE, "but:", caution)?;
    }
    let assumptions = words::assumptions(&result.gpu.target);
    if !assumptions.is_empty() && told.insert(assumptions.clone()) {
        remark(out, FAINT, "assumed:", &assumptions)?;
    }
    if matches!(
        result.outcome,
        Outcome::No | Outcome::Partly | Outcome::None
    ) {
        for remedy in result.remedies().iter().take(MOST_REMEDIES) {
            remark(out, NOTABLE, "fix:", remedy)?;
        }
    }
    Ok(())
}

fn answer_without_gpu(survey: &Survey<Briefs>) -> String {
    let word = paint(words::style(Outcome::None), "none:");
    let count = survey.packages.len();
    if count == 0 {
        return format!("{word} this machine has no GPU, and no package has device code");
    }
    let names = (survey.packages.iter()).map(|package| text::escaped(&package.owner.name));
    format!(
        "{word} this machine has no GPU to judge {} for: {}; name one, as in --target H100",
        text::count(count, "package"),
        words::shortened(names, count, MOST_NAMES).join(", ")
    )
}

fn answer(result: &OnGpu) -> String {
    let with = |outcome: Outcome| {
        result
            .packages
            .iter()
            .filter(move |one| one.outcome == outcome)
    };
    let failed: Vec<&PackageOnGpu> = with(Outcome::No).chain(with(Outcome::Partly)).collect();
    let (fitting, unknown) = (with(Outcome::Fits).count(), with(Outcome::Unknown).count());
    let title = paint(STRONG, result.gpu.title());
    let names = failed
        .iter()
        .map(|one| text::escaped(&one.package.owner.name));
    let names = words::shortened(names, failed.len(), MOST_NAMES).join(", ");
    let all = text::count(fitting + failed.len(), "package");
    let sentence = match result.outcome {
        Outcome::Fits if fitting == 1 => format!("1 package has code for {title}, and it runs"),
        Outcome::Fits => format!("{all} have code for {title}, and all run"),
        Outcome::No | Outcome::Partly => {
            format!("{} of {all} will fail on {title}: {names}", failed.len())
        }
        Outcome::Unknown => format!("no code for {title} could be read"),
        _ if result.packages.is_empty() => {
            format!("there is no device code, so nothing for {title}")
        }
        _ => format!(
            "nothing has code for {}, such as {title}",
            result.gpu.target.vendor()
        ),
    };
    let rest = match unknown {
        1.. if result.outcome != Outcome::Unknown => {
            format!("; {unknown} more could not be judged")
        }
        _ => String::new(),
    };
    let word = paint(
        words::style(result.outcome),
        format_args!("{}:", result.outcome),
    );
    format!("{word} {sentence}{rest}")
}
