//! Every side in a process of its own, in interleaved passes, and the medians as one table.

use super::rows::{self, Images};
use crate::measure::report;
use crate::process::library_path;
use crate::samples::{Samples, shown};
use crate::sides::{CLibrary, Cudarc, Driver, Ours};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const IMAGES: [(&str, &str); 2] = [
    (
        "rows.cubin",
        include_str!(concat!(env!("OUT_DIR"), "/rows.ptx")),
    ),
    (
        "spin.cubin",
        include_str!(concat!(env!("OUT_DIR"), "/spin.ptx")),
    ),
];

#[derive(clap::Args)]
pub struct Options {
    /// LLVM's libLLVMOffload.so.22.1, in a folder that has all it needs and a link `libcuda.so`.
    #[arg(long)]
    liboffload: Option<PathBuf>,
    /// Our libLLVMOffload.so.22.1.
    #[arg(long)]
    ours_c: Option<PathBuf>,
    #[arg(long, default_value_t = 3)]
    passes: usize,
    /// Further passes that stop at the first result, which varies most.
    #[arg(long, default_value_t = 4)]
    starts: usize,
}

#[derive(clap::Args)]
pub struct Column {
    /// `assemble`, `driver`, `cudarc`, `ours`, or a C library's path.
    side: PathBuf,
    /// The folder of the cubins.
    images: PathBuf,
    #[arg(long)]
    only_first: bool,
}

impl Column {
    pub fn run(&self) -> Result<()> {
        if self.side == Path::new("assemble") {
            let driver = Driver::start();
            let write = |(name, ptx): (&str, &str)| {
                std::fs::write(self.images.join(name), driver.assemble(ptx))
            };
            return Ok(IMAGES.into_iter().try_for_each(write)?);
        }
        let [rows, spin] = IMAGES.map(|(name, _)| std::fs::read(self.images.join(name)));
        let (images, only_first) = (
            &Images {
                rows: rows?,
                spin: spin?,
            },
            self.only_first,
        );
        match self.side.to_str() {
            Some("driver") => _ = rows::run(Driver::start, images, only_first),
            Some("cudarc") => _ = rows::run(Cudarc::start, images, only_first),
            Some("ours") => {
                let Ours(device) = rows::run(Ours::start, images, only_first);
                if !only_first {
                    report(
                        "staging_MiB",
                        device.staging_bytes() as f64 / f64::from(1 << 20),
                    );
                }
            }
            _ => _ = rows::run(|| CLibrary::start(&self.side), images, only_first),
        }
        Ok(())
    }
}

/// One column of the table.
struct Contender {
    name: &'static str,
    /// What [`Column::side`] takes.
    side: PathBuf,
    /// The value of `OFFLOAD_BATCH`.
    batch: &'static str,
}

impl Contender {
    fn new(name: &'static str, side: impl Into<PathBuf>) -> Self {
        let (side, batch) = (side.into(), "");
        Self { name, side, batch }
    }
}

/// Runs one column, and returns what it prints.
fn measure(contender: &Contender, images: &Path, only_first: bool) -> Result<String> {
    let side: &Path = &contender.side;
    let mut command = Command::new(std::env::current_exe()?);
    command
        .env("OFFLOAD_BATCH", contender.batch)
        .arg("column")
        .args([side, images])
        .args(only_first.then_some("--only-first"));
    if let Some(folder) = side.parent().filter(|_| side.is_absolute()) {
        command.env("LD_LIBRARY_PATH", library_path(&[folder])?);
    }
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(
        output.status.success(),
        "{} ended with {}",
        side.display(),
        output.status
    );
    Ok(String::from_utf8(output.stdout)?)
}

pub fn run(options: &Options) -> Result<()> {
    let mut sides = vec![
        Contender::new("driver", "driver"),
        Contender::new("cudarc", "cudarc"),
    ];
    if let Some(path) = &options.liboffload {
        sides.push(Contender::new("liboffload 22", std::path::absolute(path)?));
    }
    sides.push(Contender::new("ours, Rust", "ours"));
    if let Some(path) = &options.ours_c {
        let path = std::path::absolute(path)?;
        sides.push(Contender::new("ours, C", &path));
        sides.push(Contender {
            batch: "1",
            ..Contender::new("ours, C, batched", path)
        });
    }

    let images = tempfile::tempdir()?;
    measure(&Contender::new("", "assemble"), images.path(), false)?;
    let mut samples = Samples::new(sides.len());
    for pass in 0..options.passes + options.starts {
        for (column, side) in sides.iter().enumerate() {
            for line in measure(side, images.path(), pass >= options.passes)?.lines() {
                samples.add_line(column, line)?;
            }
        }
    }

    let heads: String = sides
        .iter()
        .map(|side| format!(" {:>20} |", side.name))
        .collect();
    println!(
        "| {:<30} |{heads}\n|---|{}",
        "Row, in us unless it says",
        "--:|".repeat(sides.len())
    );
    for (name, values) in samples.medians() {
        let cell = |(side, value): (&Contender, &Option<f64>)| {
            let shown = value.map_or(String::new(), shown);
            let ratio = value
                .zip(values[0])
                .filter(|_| side.name.starts_with("ours") && !name.ends_with("percent"));
            format!(
                " {:>20} |",
                shown + &ratio.map_or(String::new(), |(ours, driver)| compare(ours / driver))
            )
        };
        println!(
            "| {name:<30} |{}",
            sides.iter().zip(&values).map(cell).collect::<String>()
        );
    }
    Ok(())
}

/// Our time as a multiple or a fraction of the driver's.
fn compare(ratio: f64) -> String {
    match 1.0 / ratio {
        ..1.25 => format!(" ({ratio:.2}x)"),
        gain @ ..10.0 => format!(" (1/{gain:.1})"),
        gain => format!(" (1/{gain:.0})"),
    }
}
