//! Kernels that are split at their barriers for the CPU, against the same source on fibers.

use crate::harness::Subject;
use fastrand::Rng;
use offload::{Backend, Grid, Result};
use offload_conformance::{assert_same, fixture, spirv_of};

cases![split_kernels_do_what_fibers_do];

const GROUPS: usize = 3;
const SHAPES: [[usize; 3]; 5] = [[1, 1, 1], [77, 1, 1], [16, 4, 1], [3, 5, 6], [1024, 1, 1]];

fn split_kernels_do_what_fibers_do(subject: &Subject) -> Result<()> {
    if subject.device.backend() != Backend::Host {
        return Ok(());
    }
    let file = "language/barriers.offload";
    let images = [
        fixture("language/barriers_on_fibers.so"),
        fixture(file),
        spirv_of(file),
    ];
    // SAFETY: the suite's own fixtures have no constructors.
    let [fibers, ahead_of_time, at_load] = images.map(|it| unsafe { subject.device.load(&it) });
    let (fibers, split) = (
        fibers?,
        [("ahead of time", ahead_of_time?), ("at load", at_load?)],
    );
    let mut rng = Rng::with_seed(1);
    for name in fibers.kernel_names() {
        for (shape, number) in SHAPES.into_iter().zip([5_u32, 8, 7, 6, 3]) {
            let items = GROUPS * shape.iter().product::<usize>();
            let words: Vec<u32> = (0..items).map(|_| rng.u32(..)).collect();
            let run = |program: &offload::Program| {
                let (kernel, mut words) = (program.kernel(name)?, subject.queue.upload(&words)?);
                // SAFETY: there is a word for each item.
                unsafe {
                    subject
                        .queue
                        .launch(&kernel, Grid::new(GROUPS, shape), (&mut words, number))
                }?;
                subject.queue.download(&words)
            };
            let expected = run(&fibers)?;
            for (when, program) in &split {
                assert_same(&run(program)?, &expected, (name, shape, when));
            }
        }
    }
    Ok(())
}
