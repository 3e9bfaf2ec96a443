//! The report as text. It is a Markdown code block, so that it keeps its form in a bug report.
//!
//! No line starts with a driver's words, so none can end that block.

use super::protocol::Times;
use super::report::{CheckReport, DeviceReport, Outcome, Report};
use crate::terminal::{BAD, GOOD, NOTABLE, PLAIN, STRONG, Stdout, paint};
use crate::text::{self, escaped};
use anstyle::Style;
use std::io::{Result, Write};

const FENCE: &str = "```";
const LABEL_WIDTH: usize = 9;
/// Text is broken at the last blank before this many characters.
const WIDTH: usize = 88;
/// How many lines of output are shown for a check that did not fail.
const LINES_WITHOUT_FAILURE: usize = 2;

/// Writes `text` behind its label, in as many lines as it takes.
fn row(out: &mut Stdout, style: Style, mut label: &str, text: &str) -> Result<()> {
    for paragraph in text.lines() {
        let mut lines: Vec<String> = Vec::new();
        for word in paragraph.split_whitespace().map(escaped) {
            match lines.last_mut() {
                Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
                _ => lines.push(word),
            }
        }
        for line in lines {
            let label = format!("{:LABEL_WIDTH$}", std::mem::take(&mut label));
            writeln!(out, "  {} {line}", paint(style, label))?;
        }
    }
    Ok(())
}

fn heading(out: &mut Stdout, text: &str) -> Result<()> {
    writeln!(out, "\n{}", paint(STRONG, escaped(text)))
}

/// Such as `amdgpu:0 through HIP`.
fn with_driver(name: &str, driver: Option<&str>) -> String {
    match driver {
        Some(driver) => format!("{name} through {}", driver.to_uppercase()),
        None => name.into(),
    }
}

/// It comes before the first device, so that a wrong selector gives only an error.
fn write_beginning(out: &mut Stdout, report: &Report) -> Result<()> {
    let title = format!("offload {} selftest", report.version);
    writeln!(out, "{FENCE}\n{}", paint(STRONG, title))?;
    let system = &report.system;
    let mut parts = vec![format!("{} {}", system.kernel, system.architecture)];
    parts.extend(system.distribution.clone());
    row(out, PLAIN, "system", &parts.join(", "))?;
    let variables = (report.variables.iter()).map(|(name, value)| format!("{name}={value}"));
    row(
        out,
        PLAIN,
        "variables",
        &Vec::from_iter(variables).join(" "),
    )
}

/// Writes what is known of `device` before its checks. `report` has the earlier devices.
pub fn write_device(out: &mut Stdout, report: &Report, device: &DeviceReport) -> Result<()> {
    if report.devices.is_empty() {
        write_beginning(out, report)?;
    }
    let facts = &device.facts;
    heading(out, &with_driver(&facts.selector, device.driver.as_deref()))?;
    let mut parts = vec![
        facts.name.clone(),
        facts.target.clone(),
        text::count(facts.compute_units as usize, "unit"),
        text::size(facts.memory_bytes),
    ];
    parts.extend(facts.pci_address.iter().map(|it| format!("PCI {it}")));
    parts.extend(facts.pci_id.iter().map(|it| format!("id {it}")));
    row(out, PLAIN, "device", &parts.join(", "))?;
    let name = match (&*facts.backend, device.driver.as_deref()) {
        ("cuda", _) => "CUDA ",
        ("level-zero", _) => "Level Zero ",
        ("host", _) => "offload ",
        (_, Some("hsa")) => "HSA ",
        // HIP's version has its name.
        _ => "",
    };
    let mut parts = vec![format!("{name}{}", facts.driver_version)];
    parts.extend(facts.libraries.iter().cloned());
    parts.extend((facts.kernel_driver.iter()).map(|it| format!("kernel driver {it}")));
    row(out, PLAIN, "driver", &parts.join(", "))?;
    out.flush()
}

pub fn write_results(out: &mut Stdout, device: &DeviceReport) -> Result<()> {
    row(out, PLAIN, "image", device.image.as_deref().unwrap_or(""))?;
    let names = |outcome: Outcome, reason: Option<&str>| {
        let checks = device.checks.iter();
        let alike = checks.filter(|it| it.outcome == outcome && it.reason.as_deref() == reason);
        Vec::from_iter(alike.map(|check| check.name))
    };
    row(out, GOOD, "passed", &names(Outcome::Passed, None).join(" "))?;
    for check in &device.checks {
        // Checks that were skipped for one reason share a row.
        let alike = names(Outcome::Skipped, check.reason.as_deref());
        if let Some(reason) = &check.reason
            && alike.first() == Some(&check.name)
        {
            let text = format!("{}: {reason}", alike.join(" "));
            row(out, NOTABLE, "skipped", &text)?;
        }
    }
    for check in &device.checks {
        write_details(out, check)?;
    }
    if let Some(times) = &device.times {
        write_times(out, times)?;
    }
    out.flush()
}

/// Writes the check's failure and its output, if it has either.
fn write_details(out: &mut Stdout, check: &CheckReport) -> Result<()> {
    let mut output = &check.output[..];
    let failure = match check.outcome {
        Outcome::Failed => Some("FAILED"),
        Outcome::Crashed => Some("CRASHED"),
        Outcome::Hung => Some("HUNG"),
        Outcome::Passed | Outcome::Skipped => None,
    };
    if let (Some(label), Some(reason)) = (failure, &check.reason) {
        row(out, BAD, label, &format!("{}: {reason}", check.name))?;
    } else if !output.is_empty() {
        row(out, PLAIN, "output", &format!("during {}:", check.name))?;
        output = &output[output.len().saturating_sub(LINES_WITHOUT_FAILURE)..];
    }
    for line in output {
        writeln!(out, "  {:LABEL_WIDTH$} | {}", "", escaped(line))?;
    }
    Ok(())
}

fn write_times(out: &mut Stdout, times: &Times) -> Result<()> {
    let launches = format!(
        "{:.1} us with a wait, {:.1} us in a burst",
        times.launch_and_wait_seconds * 1e6,
        times.launch_in_burst_seconds * 1e6
    );
    row(out, PLAIN, "launch", &launches)?;
    let copies = format!(
        "{:.1} GB/s up, {:.1} GB/s down; pinned {:.1} GB/s up, {:.1} GB/s down",
        times.upload_bytes_per_second / 1e9,
        times.download_bytes_per_second / 1e9,
        times.pinned_upload_bytes_per_second / 1e9,
        times.pinned_download_bytes_per_second / 1e9
    );
    row(out, PLAIN, "copy", &copies)
}

pub fn write_ending(out: &mut Stdout, report: &Report, sought_gpus: bool) -> Result<()> {
    if report.devices.is_empty() {
        write_beginning(out, report)?;
    }
    if !report.unavailable.is_empty() || !report.driver_failures.is_empty() {
        writeln!(out)?;
    }
    for missing in &report.unavailable {
        let name = with_driver(&missing.backend, missing.driver.as_deref());
        writeln!(out, "{}", paint(STRONG, escaped(&name)))?;
        row(out, PLAIN, "missing", &missing.reason)?;
    }
    for failure in &report.driver_failures {
        let name = with_driver(&failure.selector, failure.driver.as_deref());
        let title = format!("looking for {}", escaped(&name));
        writeln!(out, "{}", paint(STRONG, title))?;
        write_details(out, &failure.check)?;
    }
    let mut summary = format!(
        "{} passed, {} failed, {} skipped",
        report.count(|outcome| outcome == Outcome::Passed),
        report.count(Outcome::is_failure),
        report.count(|outcome| outcome == Outcome::Skipped)
    );
    if sought_gpus && (report.devices.iter()).all(|device| device.facts.backend == "host") {
        summary += "; no GPU was found";
    }
    let style = if report.passed { GOOD } else { BAD };
    writeln!(out, "\n{}\n{FENCE}", paint(style, summary))
}
