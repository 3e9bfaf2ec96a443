//! A pipeline: while one queue computes on its chunk, the other copies.

use anyhow::{Result, ensure};
use clap::Parser;
use offload::{Buffer, Device, Grid, HostBuffer, Kernel, Queue};
use std::num::NonZeroU32;
use std::time::Instant;

const KERNELS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/pipeline.offload"));
const MULTIPLIER: u32 = 1_664_525;
const INCREMENT: u32 = 1_013_904_223;

/// Streams words through a kernel on one queue and then on two, and checks both results.
#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 1 << 24)]
    words: u32,
    /// Words that a queue takes at a time.
    #[arg(long, default_value = "1048576")]
    chunk: NonZeroU32,
    /// The kernel's work on each word.
    #[arg(long, default_value_t = 200)]
    steps: u32,
}

/// A queue, with room on the device for its chunk.
type Lane = (Queue, Buffer<u32>);

/// Queues every chunk, on each lane in turn. Nothing here waits, since `words` is pinned, and queues
/// that use different ranges of a buffer do not wait for each other.
fn stream(
    lanes: &mut [Lane],
    advance: &Kernel,
    words: &mut HostBuffer<u32>,
    steps: u32,
) -> offload::Result<()> {
    let chunk = lanes[0].1.len();
    for (turn, start) in (0..words.len()).step_by(chunk).enumerate() {
        let (queue, room) = &mut lanes[turn % lanes.len()];
        let n = chunk.min(words.len() - start);
        let (mut on_host, mut on_device) =
            (words.slice_mut(start..start + n)?, room.slice_mut(..n)?);
        queue.copy(&mut on_device, &on_host)?;
        let arguments = (&mut on_device, MULTIPLIER, INCREMENT, steps, n as u32);
        // SAFETY: the slice has `n` words.
        unsafe { queue.launch(advance, Grid::cover(n, 256), arguments)? };
        queue.copy(&mut on_host, &on_device)?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let Options {
        words,
        chunk,
        steps,
    } = Options::parse();
    let device = Device::open()?;
    // SAFETY: the file is ours, and runs nothing when it loads.
    let advance = unsafe { device.load(KERNELS)? }.kernel("advance")?;
    let lane = || -> Result<Lane> { Ok((device.queue()?, device.alloc(chunk.get() as usize)?)) };
    let mut lanes = [lane()?, lane()?];
    let mut pinned = device.alloc_pinned::<u32>(words as usize)?;

    // Any number of steps is one multiplication and one addition, so the host can check every word.
    let (scale, offset) = (0..steps).fold((1_u32, 0_u32), |(scale, offset), _| {
        let offset = offset.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT);
        (scale.wrapping_mul(MULTIPLIER), offset)
    });
    for (count, queues) in [(1, "one queue"), (2, "two queues")] {
        for (word, i) in pinned.as_mut_slice()?.iter_mut().zip(0..words) {
            *word = i;
        }
        let start = Instant::now();
        stream(&mut lanes[..count], &advance, &mut pinned, steps)?;
        let results: &[u32] = pinned.as_slice()?; // waits for every queue that writes it
        let time = start.elapsed();

        for (&found, i) in results.iter().zip(0..words) {
            let expected = i.wrapping_mul(scale).wrapping_add(offset);
            ensure!(found == expected, "word {i} is {found}, not {expected}");
        }
        println!("{device}: {words} words are correct on {queues}, and took {time:.1?}");
    }
    Ok(())
}
