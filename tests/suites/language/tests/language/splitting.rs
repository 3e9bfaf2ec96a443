//! A kernel that is split at its barriers for the CPU, beside one that is not.

use crate::harness::Subject;
use offload::{Backend, Grid, Result};
use offload_conformance::is_spirv_alone;

cases![a_kernel_with_barriers_keeps_its_variables_arguments_and_macros];

fn a_kernel_with_barriers_keeps_its_variables_arguments_and_macros(
    subject: &Subject,
) -> Result<()> {
    let is_for_cpu = subject.device.backend() == Backend::Host && !is_spirv_alone();
    let mut out = subject.queue.zeros::<u32>(4)?;
    subject.launch("splitting", "hide", Grid::new(1, 4), (10_u32,))?;
    let mut mirror = |items: u32| -> Result<Vec<u32>> {
        let arguments = (1_u8, [2_u16, 100, 200, 300], &mut out);
        subject.launch("splitting", "mirror", Grid::new(1, items), arguments)?;
        let words = subject.queue.download(&out)?;
        Ok(words
            .iter()
            .map(|it| it - 100_000 * u32::from(is_for_cpu))
            .collect())
    };
    assert_eq!(mirror(4)?, [7133, 7223, 7313, 7103]);
    assert_eq!(mirror(4)?, [8134, 8224, 8314, 8104]);
    assert_eq!(mirror(1)?[0], 9105);
    Ok(())
}
