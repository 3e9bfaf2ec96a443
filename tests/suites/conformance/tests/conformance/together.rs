//! Launches whose groups run together: cooperative ones, and those in clusters.

use crate::graphs::replay;
use crate::harness::{Subject, assert_same, refused, while_held};
use offload::ErrorKind::{InvalidArgument, Unsupported};
use offload::{Grid, Result};

cases![
    all_groups_of_a_cooperative_launch_meet,
    a_cooperative_grid_that_cannot_run_is_refused_at_once,
    a_graph_s_launch_can_become_cooperative,
    clusters_run_or_are_refused,
];

fn has_cooperative_launch(t: &Subject) -> bool {
    t.device.info().limits.has_cooperative_launch
}

/// The largest group, of which the fewest fill the device, and that number.
fn full_grid(t: &Subject) -> Result<(u32, u32)> {
    let meet = t.kernel("meet")?;
    let items = meet.max_group_items();
    Ok((meet.max_cooperative_groups(items, 0)?, items))
}

fn all_groups_of_a_cooperative_launch_meet(t: &Subject) -> Result<()> {
    if !has_cooperative_launch(t) {
        refused(full_grid(t), Unsupported, &["no cooperative launches"]);
        return Ok(());
    }
    let (groups, items) = full_grid(t)?;
    let len = (groups * items) as usize;
    let (mut arrived, mut out) = (t.queue.zeros::<u32>(1)?, t.queue.zeros::<u32>(len)?);
    t.launch(
        "meet",
        Grid::new(groups, items).cooperative(),
        (&mut arrived, &mut out),
    )?;
    assert_same(&t.queue.download(&out)?, &vec![groups; len], groups);
    Ok(())
}

fn a_cooperative_grid_that_cannot_run_is_refused_at_once(t: &Subject) -> Result<()> {
    let (grid, kind, words) = match has_cooperative_launch(t) {
        true => {
            let (groups, items) = full_grid(t)?;
            (
                Grid::new([groups, 2], items),
                InvalidArgument,
                format!("holds {groups} "),
            )
        }
        false => (
            Grid::new(1, 1),
            Unsupported,
            "no cooperative launches".into(),
        ),
    };
    let (mut arrived, mut out) = (t.queue.zeros::<u32>(1)?, t.queue.zeros::<u32>(1)?);
    let (meet, grid) = (t.kernel("meet")?, grid.cooperative());
    // The driver sees neither a launch behind a callback nor a recorded one during its call.
    while_held(&t.queue, || {
        refused(
            t.launch("meet", grid, (&mut arrived, &mut out)),
            kind,
            &["`meet`", &words],
        );
        Ok(())
    })?;
    let recorded = (t.device.record_graph()?).launch(&meet, grid, (&mut arrived, &mut out));
    refused(recorded, kind, &[&words]);
    assert_eq!(t.queue.download(&arrived)?, [0]);
    t.assert_usable()
}

fn a_graph_s_launch_can_become_cooperative(t: &Subject) -> Result<()> {
    let (groups, items) = full_grid(t).unwrap_or((1, 1));
    let mut arrived = t.queue.zeros::<u32>(1)?;
    let mut out = t.queue.zeros::<u32>((groups * items) as usize)?;
    let mut recording = t.device.record_graph()?;
    recording.fill(&mut arrived, 0)?;
    let node = recording.launch(
        &t.kernel("meet")?,
        Grid::new(1, 1),
        (&mut arrived, &mut out),
    )?;
    let mut graph = recording.build()?;
    if has_cooperative_launch(t) {
        for groups in [groups, groups.div_ceil(2)] {
            graph.set_grid(node, Grid::new(groups, items).cooperative())?;
            replay(&mut graph, &t.queue)?;
            assert_eq!(t.queue.download(out.slice(..1)?)?, [groups]);
        }
    } else {
        let changed = graph.set_grid(node, Grid::new(1, 1).cooperative());
        refused(changed, Unsupported, &["no cooperative launches"]);
    }
    graph.set_grid(node, Grid::new(1, 1))?;
    replay(&mut graph, &t.queue)?;
    assert_eq!(t.queue.download(out.slice(..1)?)?, [1]);
    Ok(())
}

fn clusters_run_or_are_refused(t: &Subject) -> Result<()> {
    let (mut arrived, mut out) = (t.queue.zeros::<u32>(1)?, t.queue.zeros::<u32>(4)?);
    let mut meet = |groups: [u32; 2], cluster: [i32; 2]| {
        t.queue.fill(&mut arrived, 0)?;
        t.launch(
            "meet",
            Grid::new(groups, 1).cluster_size(cluster),
            (&mut arrived, &mut out),
        )
    };
    refused(
        meet([2, 2], [1, 0]),
        InvalidArgument,
        &["cluster size along y is 0"],
    );
    meet([1, 1], [1, 1])?;
    if !t.device.info().limits.has_clusters {
        refused(meet([2, 1], [2, 1]), Unsupported, &["no clusters"]);
        return t.assert_usable();
    }
    refused(
        meet([2, 3], [1, 2]),
        InvalidArgument,
        &["along y is 3", "which is 2"],
    );
    refused(
        meet([8, 8], [8, 8]),
        InvalidArgument,
        &["no room for a cluster of [8, 8, 1]"],
    );
    let grid = Grid::new(4, 1).cluster_size(2);
    t.launch("bump", grid, (out.slice_mut(..)?,))?;
    assert_eq!(t.queue.download(&out)?, [2, 1, 1, 1]);
    Ok(())
}
