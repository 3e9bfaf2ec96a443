//! Runs seeded random kernels on every device, from SPIR-V and from clang's own back ends, at two levels of
//! optimisation. Every image must give the results that the unoptimised one gives on the CPU's fibers.
//!
//! `cargo xtask fixtures random` builds them, and leaves each one's source beside its images.

use libtest_mimic::{Arguments, Failed, Trial};
use offload::{Argument, Backend, Device, Grid, Result, Runtime};
use offload_conformance::{fixture, fixture_path};
use std::process::ExitCode;

/// How the names of a kernel's files end. The first is the reference.
const IMAGES: [&str; 4] = ["O0.offload", "O2.offload", "O0.spv", "O2.spv"];

/// The counts and sizes of groups. The second size leaves a subgroup incomplete.
const SHAPES: [([u32; 3], [u32; 3]); 2] = [([2, 1, 1], [64, 1, 1]), ([1, 2, 1], [7, 5, 2])];

// These sizes follow `tests/kernels/random/prelude.h`.
const MOST_ITEMS: usize = 128;
const INPUT_BYTES: usize = 1024;
const ROW_BYTES: usize = 128;
const TOTALS_WORDS: usize = 14;

/// Gives each item's hash and then the totals of the atomics, for each shape in turn.
fn results(device: &Device, image: &[u8], seed: u64) -> Result<Vec<u32>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut bytes = |count: usize| -> Vec<u8> { (0..count).map(|_| rng.u8(..)).collect() };
    let queue = device.queue()?;
    // SAFETY: a random kernel has no constructors.
    let kernel = unsafe { device.load(image) }?.kernel("test")?;
    let mut results = Vec::new();
    for (groups, size) in SHAPES {
        let items = groups.iter().chain(&size).product::<u32>() as usize;
        let mut hashes = queue.zeros::<u32>(items)?;
        let input = queue.upload(&bytes(INPUT_BYTES))?;
        let mut totals = queue.zeros::<u32>(TOTALS_WORDS)?;
        let mut rows = queue.upload(&bytes(items * ROW_BYTES))?;
        let by_value = kernel.params()[4..].iter();
        let values: Vec<_> = by_value.map(|param| bytes(param.size as usize)).collect();
        let mut arguments = vec![
            Argument::write(&mut hashes),
            Argument::read(&input),
            Argument::write(&mut totals),
            Argument::write(&mut rows),
        ];
        arguments.extend(values.iter().map(|value| Argument::bytes(value)));
        let grid = Grid::new(groups, size).shared_bytes(MOST_ITEMS * ROW_BYTES);
        // SAFETY: the buffers have the sizes that the prelude states, and any bytes are a valid value.
        unsafe { queue.launch(&kernel, grid, &arguments[..]) }?;
        results.extend(queue.download(&hashes)?);
        results.extend(queue.download(&totals)?);
    }
    Ok(results)
}

fn compare(device: &Device, cpu: &Device, seed: u64) -> Result<(), Failed> {
    let image = |end: &str| fixture(&format!("random/{seed}.{end}"));
    let expected = results(cpu, &image(IMAGES[0]), seed)?;
    let mut faults = Vec::new();
    for end in IMAGES {
        // The native images are for only a few GPUs.
        if end.ends_with("offload") && !device.fits(&image(end)) {
            continue;
        }
        match results(device, &image(end), seed) {
            Err(error) => faults.push(format!("{seed}.{end}: {error}")),
            Ok(found) => {
                let wrong: Vec<_> = (0..found.len())
                    .filter(|&at| found[at] != expected[at])
                    .collect();
                if let Some(first) = wrong.first() {
                    let count = wrong.len();
                    faults.push(format!(
                        "{seed}.{end}: {count} results differ, from number {first}"
                    ));
                }
            }
        }
    }
    match faults.is_empty() {
        true => Ok(()),
        false => Err(faults.join("\n").into()),
    }
}

/// The seeds of the kernels that have been built.
fn seeds() -> Vec<u64> {
    let entries = std::fs::read_dir(fixture_path("random"))
        .into_iter()
        .flatten();
    let names = entries.flatten().map(|entry| entry.file_name());
    let mut seeds: Vec<u64> = names
        .filter_map(|name| name.to_str()?.strip_suffix(".c")?.parse().ok())
        .collect();
    assert!(!seeds.is_empty(), "run `cargo xtask fixtures random`");
    seeds.sort();
    seeds
}

fn main() -> ExitCode {
    let runtime = Runtime::new();
    let mut devices = runtime.devices().into_iter();
    let cpu = devices.find(|device| device.backend() == Backend::Host);
    let (cpu, seeds) = (cpu.expect("the CPU is the reference"), seeds());
    let trials = offload_conformance::trials(&runtime, |device| {
        let trial = |&seed: &u64| {
            let (device, cpu) = (device.clone(), cpu.clone());
            Trial::test(format!("{device}::seed_{seed}"), move || {
                compare(&device, &cpu, seed)
            })
        };
        seeds.iter().map(trial).collect()
    });
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
