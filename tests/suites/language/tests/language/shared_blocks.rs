//! A kernel with several pointers to dynamic shared memory, each of which gets the launch's bytes.

use crate::harness::Subject;
use offload::{ErrorKind, Grid, Result};
use offload_conformance::refused;

cases![
    each_pointer_has_a_block_of_its_own,
    a_graph_moves_the_blocks_with_its_grid,
    the_blocks_share_the_limit,
];

const FILE: &str = "shared_blocks";
const ITEMS: u32 = 10;

/// Two groups, whose items have `each` words in every block.
fn grid(each: u8) -> Grid {
    Grid::new(2, ITEMS).shared_bytes(4 * ITEMS as usize * usize::from(each))
}

fn expected(each: u8) -> Vec<u32> {
    let last = |item: u32| ((item + 1) % ITEMS + 1) * u32::from(each) - 1;
    (0..2 * ITEMS).map(|i| 1_001_001 * last(i)).collect()
}

fn each_pointer_has_a_block_of_its_own(subject: &Subject) -> Result<()> {
    assert_eq!(subject.kernel(FILE, "blocks")?.params().len(), 2);
    let mut out = subject.queue.zeros::<u32>(2 * ITEMS as usize)?;
    for each in [1_u8, 16, 99] {
        subject.launch(FILE, "blocks", grid(each), (&mut out, each))?;
        assert_eq!(subject.queue.download(&out)?, expected(each));
    }
    Ok(())
}

fn a_graph_moves_the_blocks_with_its_grid(subject: &Subject) -> Result<()> {
    let mut out = subject.queue.zeros::<u32>(2 * ITEMS as usize)?;
    let mut recording = subject.device.record_graph()?;
    let node = recording.launch(&subject.kernel(FILE, "blocks")?, grid(2), (&mut out, 2_u8))?;
    let mut graph = recording.build()?;
    for each in [2_u8, 50] {
        if each != 2 {
            graph.set_grid(node, grid(each))?;
            graph.set_argument(node, 1, each)?;
        }
        // SAFETY: the blocks and the buffer are as large as the kernel needs.
        unsafe { graph.replay(&subject.queue) }?;
        assert_eq!(subject.queue.download(&out)?, expected(each));
    }
    Ok(())
}

fn the_blocks_share_the_limit(subject: &Subject) -> Result<()> {
    let most = subject.kernel(FILE, "blocks")?.max_shared_bytes();
    let third = subject.device.info().limits.shared_bytes as usize / 3;
    assert!((third - 128..=third).contains(&most), "{most} of {third}");
    let mut out = subject.queue.zeros::<u32>(2 * ITEMS as usize)?;
    let mut launch = |bytes| {
        subject.launch(
            FILE,
            "blocks",
            grid(1).shared_bytes(bytes),
            (&mut out, 1_u8),
        )
    };
    refused(
        launch(most + 1),
        ErrorKind::InvalidArgument,
        &["shared memory"],
    );
    launch(most)?;
    assert_eq!(subject.queue.download(&out)?, expected(1));
    Ok(())
}
