//! Loading SPIR-V whose compiled code is in the cache, beside loading a native image of the same source.

use crate::measure::{median, once};
use anyhow::{Context, Result, ensure};
use offload::{Device, Grid, Kernel};
use std::path::Path;
use std::process::Command;

const SPIRV: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/loads.spirv"));
const NATIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/loads.native"));
/// Other kernels, whose load pays for what a driver does only once.
const OTHER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/loads.other"));
const PROCESSES: usize = 15;
const REPEATS: usize = 51;

pub fn run() -> Result<()> {
    println!("| Load, in us | Device | Native | SPIR-V | Ratio |\n|---|---|--:|--:|--:|");
    for device in Device::all().iter().filter(|device| device.fits(NATIVE)) {
        let cache = tempfile::tempdir()?;
        let times = |is_spirv: bool| in_new_process(device, is_spirv, cache.path());
        let (_, [uncached, _]) = (times(false)?, times(true)?);
        let pairs = (0..PROCESSES).map(|_| Ok([times(false)?, times(true)?]));
        let pairs: Vec<[[f64; 2]; 2]> = pairs.collect::<Result<_>>()?;
        for (row, name) in ["cached, first in a process", "cached, again"]
            .iter()
            .enumerate()
        {
            let [native, spirv] =
                [0, 1].map(|side| median(pairs.iter().map(|pair| pair[side][row]).collect()));
            let ratio = spirv / native;
            println!("| {name} | {device} | {native:.0} | {spirv:.0} | {ratio:.2} |");
        }
        println!("| not cached | {device} | | {uncached:.0} | |");
    }
    Ok(())
}

fn in_new_process(device: &Device, is_spirv: bool, cache: &Path) -> Result<[f64; 2]> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["one-load", &device.to_string()]);
    command.args(is_spirv.then_some("--spirv"));
    let output = command.env("OFFLOAD_CACHE_DIR", cache).output()?;
    ensure!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout)?;
    let (first, again) = text.trim().split_once(' ').context("no times")?;
    Ok([first.parse()?, again.parse()?])
}

#[derive(clap::Args)]
pub struct OneLoad {
    device: String,
    #[arg(long)]
    spirv: bool,
}

impl OneLoad {
    /// Prints the time of the first load, and the median of later ones. Each includes looking up a kernel.
    pub fn run(&self) -> Result<()> {
        let device = Device::select(&self.device)?;
        // SAFETY: the benchmark's kernels have no constructors.
        let load = |file: &[u8], name: &str| unsafe { device.load(file) }?.kernel(name);
        load(OTHER, "saxpy")?;
        let file = if self.spirv { SPIRV } else { NATIVE };
        let mut kernel: Option<offload::Result<Kernel>> = None;
        let mut time = || {
            kernel = None;
            once(1, |_| kernel = Some(load(file, "bump")))
        };
        let (first, again) = (time(), median((0..REPEATS).map(|_| time()).collect()));

        let (bump, queue) = (kernel.context("no load")??, device.queue()?);
        let mut counter = queue.upload(&[1.0_f32])?;
        // SAFETY: one work-item touches one element.
        unsafe { queue.launch(&bump, Grid::new(1, 1), (&mut counter, 2.0_f32, 1_u32)) }?;
        ensure!(queue.download(&counter)? == [3.0], "the kernel is wrong");
        println!("{first} {again}");
        Ok(())
    }
}
