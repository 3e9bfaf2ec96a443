//! The CPU device: a triad beside a rayon loop, and a launch beside PoCL.

use crate::measure::{median, microseconds, once, random_floats};
use crate::pocl::{Launch, Pocl};
use anyhow::{Result, ensure};
use offload::{Device, Grid, Program, Queue};
use rayon::prelude::*;

const IMAGE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/cpu.so"));
const BUMP: &str = "kernel void bump(global const float *step, global float *sum) { sum[get_global_id(0)] += *step; }";
const GROUP: usize = 256;

pub fn run() -> Result<()> {
    let device = Device::select("cpu")?;
    let queue = device.queue()?;
    // SAFETY: the benchmark's kernels have no constructors.
    let program = unsafe { device.load(IMAGE) }?;
    println!(
        "{}, {} cores",
        device.info().name,
        device.info().compute_units
    );
    println!("| Row, in us | Peer | Peer's time | Ours | Ratio |\n|---|---|--:|--:|--:|");
    for len in [1 << 16, 1 << 20, 1 << 25] {
        triad(&queue, &program, len)?;
    }
    launches_in_a_row(&queue, &program)?;
    beside_pocl(&queue, &program)
}

fn launches_in_a_row(queue: &Queue, program: &Program) -> Result<()> {
    const LAUNCHES: u16 = 20_000;
    let (bump, mut counter, mut expected) = (program.kernel("bump")?, queue.zeros::<f32>(1)?, 0.0);
    let all = microseconds(1, |_| {
        for _ in 0..LAUNCHES {
            // SAFETY: one work-item touches one element.
            unsafe { queue.launch(&bump, Grid::new(1, 1), (&mut counter, 1.0_f32, 1_u32)) }
                .unwrap();
        }
        queue.synchronize().unwrap();
        expected += f32::from(LAUNCHES);
    });
    ensure!(queue.download(&counter)? == [expected], "a launch was lost");
    println!(
        "| launch, one of {LAUNCHES} in a row | | | {:.2} | |",
        all / f64::from(LAUNCHES)
    );
    Ok(())
}

fn report(row: &str, peer: &str, theirs: Option<f64>, ours: f64) {
    let shown = |value: Option<f64>| value.map_or("absent".into(), |value| format!("{value:.2}"));
    println!(
        "| {row} | {peer} | {} | {ours:.2} | {} |",
        shown(theirs),
        shown(theirs.map(|theirs| ours / theirs))
    );
}

fn triad(queue: &Queue, program: &Program, len: usize) -> Result<()> {
    let (kernel, input) = (program.kernel("triad")?, random_floats(len));
    let [a, b, c] = [(); 3].map(|()| queue.device().alloc_pinned::<f32>(len));
    let (mut a, mut b, mut c) = (a?, b?, c?);
    queue.write(&mut b, &input)?;
    queue.write(&mut c, &input)?;
    let count = ((1 << 25) / len).max(2);
    let mut times: (Vec<f64>, Vec<f64>) = Default::default();
    for _ in 0..15 {
        let (out, left, right) = (a.as_mut_slice()?, b.as_slice()?, c.as_slice()?);
        let scale = std::hint::black_box(2.0_f32);
        times.0.push(once(count, |_| {
            (&mut *out, left, right)
                .into_par_iter()
                .for_each(|(a, b, c)| *a = b + scale * c)
        }));
        out.fill(-1.0);
        times.1.push(once(count, |_| {
            // SAFETY: all three have `len` elements.
            unsafe {
                queue.launch(
                    &kernel,
                    Grid::cover(len, GROUP),
                    (&mut a, &b, &c, scale, len as u32),
                )
            }
            .unwrap();
            queue.synchronize().unwrap();
        }));
    }
    ensure!(
        a.as_slice()?
            .iter()
            .zip(&input)
            .all(|(a, input)| *a == 3.0 * input),
        "the triad is wrong"
    );
    report(
        &format!("triad of {len} floats"),
        "rayon",
        Some(median(times.0)),
        median(times.1),
    );
    Ok(())
}

fn beside_pocl(queue: &Queue, program: &Program) -> Result<()> {
    let (bump, mut counter, mut launches) = (program.kernel("bump")?, queue.zeros::<f32>(1)?, 0.0);
    let ours = microseconds(2000, |_| {
        // SAFETY: one work-item touches one element.
        unsafe { queue.launch(&bump, Grid::new(1, 1), (&mut counter, 1.0_f32, 1_u32)) }.unwrap();
        queue.synchronize().unwrap();
        launches += 1.0;
    });
    ensure!(queue.download(&counter)? == [launches], "a launch was lost");
    report(
        "launch and wait",
        "PoCL",
        Pocl::start(BUMP).as_ref().map(launch_and_wait),
        ours,
    );
    Ok(())
}

fn launch_and_wait(pocl: &Pocl) -> f64 {
    let launch = Launch {
        kernel: "bump",
        items: [1; 2],
        group: [1; 2],
        input: vec![1.0],
        outputs: 1,
    };
    let (time, counter, launches) = pocl.time(&launch, 2000);
    assert_eq!(counter, [launches]);
    time
}
