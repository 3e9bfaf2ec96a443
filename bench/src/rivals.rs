//! Times two builds of one kernel in turns.

use crate::measure::{median, once};
use anyhow::{Result, ensure};
use offload::{Buffer, Device, Kernel, Program, Queue};
use std::path::Path;

const TURNS: usize = 11;

pub fn load(device: &Device, path: &Path) -> Result<Program> {
    // SAFETY: the benchmark's kernels have no constructors.
    Ok(unsafe { device.load(&std::fs::read(path)?) }?)
}

/// The build that is measured, and the one that it is measured against.
pub struct Rivals {
    pub queue: Queue,
    programs: [Program; 2],
}

impl Rivals {
    pub fn load(device: &Device, ours: &Path, theirs: &Path) -> Result<Self> {
        Ok(Self {
            queue: device.queue()?,
            programs: [load(device, ours)?, load(device, theirs)?],
        })
    }

    /// Prints the median milliseconds that `launch` takes with each build of the kernel `name`, and their
    /// ratio. `launch` fills a buffer of `len` floats, in which the builds must agree. One is returned.
    pub fn compare(
        &self,
        name: &str,
        len: usize,
        launch: impl Fn(&Kernel, &mut Buffer<f32>) -> offload::Result<()>,
    ) -> Result<Vec<f32>> {
        let (queue, [ours, theirs]) = (&self.queue, &self.programs);
        let kernels = [ours.kernel(name)?, theirs.kernel(name)?];
        let unset = vec![f32::NAN; len];
        let mut results = [queue.upload(&unset)?, queue.upload(&unset)?];
        let mut times = [Vec::new(), Vec::new()];
        for side in (0..2).cycle().take(2 * TURNS) {
            let mut outcome = Ok(());
            let microseconds = once(1, |_| {
                outcome =
                    launch(&kernels[side], &mut results[side]).and_then(|()| queue.synchronize());
            });
            outcome?;
            times[side].push(microseconds / 1e3);
        }
        let (ours, theirs) = (queue.download(&results[0])?, queue.download(&results[1])?);
        let is_close = |(a, b): (&f32, &f32)| (a - b).abs() <= 1e-5 * b.abs().max(1000.0);
        ensure!(
            ours.iter().zip(&theirs).all(is_close),
            "the results of {name} differ"
        );
        let [time, their_time] = times.map(median);
        println!(
            "{name:14}{time:8.2}{their_time:8.2}{:6.2}",
            time / their_time
        );
        Ok(ours)
    }
}
