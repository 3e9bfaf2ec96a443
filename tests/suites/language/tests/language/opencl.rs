//! OpenCL C, where clang alone would give invalid SPIR-V or wrong values.

use crate::harness::Subject;
use offload::{Grid, Result};

cases![
    conversions_saturate_with_the_right_signs,
    vectors_move_through_every_memory,
    a_kernel_that_calls_a_kernel_counts_across_groups,
];

const FILE: &str = "opencl";

fn conversions_saturate_with_the_right_signs(subject: &Subject) -> Result<()> {
    let input = subject.queue.upload(&[-300_i32, -1, 2, 40_000])?;
    let mut out = subject.queue.zeros::<[i64; 4]>(8)?;
    subject.launch(FILE, "convert", Grid::new(1, 1), (&input, &mut out))?;
    let unsigned = [(1 << 32) - 300, (1 << 32) - 1, 2, 40_000];
    let expected = [
        [-128, -1, 2, 127],
        [0, 0, 2, 255],
        [32_767, 32_767, 2, 32_767],
        [0, 0, 2, 40_000],
        unsigned,
        unsigned,
        [1, 0, 0, 1],
        [-1200, -4, 8, 160_000],
    ];
    assert_eq!(subject.queue.download(&out)?, expected);
    Ok(())
}

fn vectors_move_through_every_memory(subject: &Subject) -> Result<()> {
    // These halves are the powers of two from 16 to 2048.
    let halves: Vec<u16> = (19..27).map(|exponent| exponent << 10).collect();
    let (input, mut out) = (
        subject.queue.upload(&halves)?,
        subject.queue.zeros::<f32>(16)?,
    );
    subject.launch(FILE, "vectors", Grid::new(1, 2), (&input, &mut out))?;
    let (first, second) = ([17.0, 34.0, 67.0, 4.0], [261.0, 518.0, 1031.0, 8.0]);
    assert_eq!(
        subject.queue.download(&out)?,
        [second, [0.0; 4], second, first].concat()
    );
    Ok(())
}

fn a_kernel_that_calls_a_kernel_counts_across_groups(subject: &Subject) -> Result<()> {
    let (mut words, mut wide) = (
        subject.queue.zeros::<i32>(8)?,
        subject.queue.zeros::<i64>(1)?,
    );
    subject.launch(FILE, "count_more", Grid::new(4, 5), (&mut words, &mut wide))?;
    assert_eq!(
        subject.queue.download(&words)?,
        [20, -20, -14, -1, 19, 1, -19, 60]
    );
    assert_eq!(subject.queue.download(&wide)?, [190 << 32]);
    Ok(())
}
