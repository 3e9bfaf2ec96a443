//! The cost of changing a graph grows with the change, not with the graph.

use crate::allocator::allocations;
use crate::harness::{Subject, assert_same};
use offload::{Grid, Result};

cases![each_node_of_a_large_graph_takes_its_own_argument];

const NODES: usize = 2000;

fn each_node_of_a_large_graph_takes_its_own_argument(t: &Subject) -> Result<()> {
    let (one, mut out) = (t.queue.upload(&[1_u32])?, t.device.alloc::<u32>(NODES)?);
    let (affine, empty) = (t.kernel("affine")?, t.kernel("empty")?);
    let (mut recording, mut nodes) = (t.device.record_graph()?, Vec::new());
    for index in 0..NODES {
        // A launch of no groups is no step for the driver, so it shifts the places of the others.
        if index % 500 == 0 {
            recording.launch(&empty, Grid::new(0, 1), ())?;
        }
        let arguments = (out.slice_mut(index..=index)?, &one, 5_u32, 0_u32, 1_u32);
        nodes.push(recording.launch(&affine, Grid::new(1, 1), arguments)?);
    }
    let (mut graph, before) = (recording.build()?, allocations());
    for (node, plus) in nodes.into_iter().zip(0_u32..) {
        graph.set_argument(node, 3, plus)?;
    }
    // SAFETY: each launch has one element of each buffer, and the host holds no slice.
    unsafe { graph.replay(&t.queue) }?;
    let each = (allocations() - before) / NODES as u64;
    let expected = Vec::from_iter((5_u32..).take(NODES));
    assert_same(&t.queue.download(&out)?, &expected, "each node's element");
    assert!(each < 50, "each node took {each} allocations");
    Ok(())
}
