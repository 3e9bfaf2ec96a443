//! The grid of a launch.

use crate::text;
use anyhow::{Context, Result, bail, ensure};
use offload::{Grid, Loop};

const USUAL_GROUP_ITEMS: u32 = 256;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Work-items in all, such as 1000 or 640x480 [default: the arrays' length]
    #[arg(short = 'n', long, value_name = "XxYxZ", value_parser = axes, conflicts_with = "grid")]
    items: Option<[u64; 3]>,
    /// The number of groups (blocks)
    #[arg(short, long, alias = "groups", value_name = "XxYxZ", value_parser = axes)]
    grid: Option<[u64; 3]>,
    /// Work-items in a group [default: what the kernel requires, or up to 256]
    #[arg(short, long, alias = "group-size", value_name = "XxYxZ", value_parser = axes)]
    block: Option<[u64; 3]>,
    /// Dynamic shared memory of each group
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: usize,
    /// Run all groups at once, so that they can wait for each other, as this_grid().sync() does
    #[arg(long)]
    pub cooperative: bool,
    /// Groups in a cluster, such as 2 or 2x2
    #[arg(long, alias = "cluster-size", value_name = "XxYxZ", value_parser = axes)]
    pub cluster: Option<[u64; 3]>,
}

fn axes(written: &str) -> Result<[u64; 3], &'static str> {
    let numbers = written
        .split(['x', 'X', ','])
        .map(|axis| axis.trim().parse());
    match numbers.collect::<Result<Vec<u64>, _>>().as_deref() {
        Ok(&[x]) => Ok([x, 1, 1]),
        Ok(&[x, y]) => Ok([x, y, 1]),
        Ok(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("expected one to three whole numbers, such as 256 or 16x16"),
    }
}

pub struct Shape {
    pub groups: [u64; 3],
    pub group_size: [u64; 3],
}

impl Options {
    /// `lengths` are those of the launch's arrays.
    fn items(&self, lengths: &[usize]) -> Result<[u64; 3]> {
        Ok(match (self.items, lengths) {
            (Some(items), _) => items,
            (_, []) => [1; 3],
            (_, [first, rest @ ..]) if rest.iter().all(|length| length == first) => {
                [*first as u64, 1, 1]
            }
            _ => bail!("the arrays differ in length ({lengths:?}), so give --items or --grid"),
        })
    }

    /// The group size that the kernel or the user has fixed.
    fn fixed_size(&self, required: Option<[u32; 3]>) -> Result<Option<[u64; 3]>> {
        let required: Option<[u64; 3]> = required.map(|size| size.map(u64::from));
        if let (Some(required), Some(block)) = (required, self.block) {
            ensure!(
                block == required,
                "the kernel requires groups of {}, but --block is {}; leave --block out",
                text::extent(required),
                text::extent(block)
            );
        }
        Ok(required.or(self.block))
    }

    /// `required` is the only group size that the kernel accepts, if it has one.
    pub fn shape(
        &self,
        lengths: &[usize],
        max_group_items: u32,
        required: Option<[u32; 3]>,
    ) -> Result<Shape> {
        let fixed: Option<[u64; 3]> = self.fixed_size(required)?;
        let largest = u64::from(max_group_items.min(USUAL_GROUP_ITEMS));
        if let Some(groups) = self.grid {
            let group_size = fixed.unwrap_or([largest, 1, 1]);
            return Ok(Shape { groups, group_size });
        }
        if let Some(size @ [_, y, z]) = required {
            ensure!(
                [y, z] == [1, 1]
                    || self.items.is_some()
                    || self.block.is_some()
                    || lengths.is_empty(),
                "the kernel requires groups of {}, but an array's length gives only one axis; give --items or --grid",
                text::extent(size)
            );
        }
        let items = self.items(lengths)?;
        // A size that divides the items makes no extra ones, which the kernel might not expect.
        let divisor = (1..=largest).rfind(|&size| items[0].is_multiple_of(size));
        let group_size = fixed.unwrap_or([divisor.unwrap_or(1), 1, 1]);
        let groups = std::array::from_fn(|axis| items[axis].div_ceil(group_size[axis].max(1)));
        Ok(Shape { groups, group_size })
    }

    pub fn grid(&self, shape: &Shape) -> Grid {
        let grid = Grid::new(shape.groups, shape.group_size).shared_bytes(self.shared);
        let grid = self.cluster.map_or(grid, |size| grid.cluster_size(size));
        match self.cooperative {
            true => grid.cooperative(),
            false => grid,
        }
    }

    /// The request for an OpenMP kernel. The runtime sizes what `shape` and the options leave open.
    pub fn openmp_loop(&self, lengths: &[usize], shape: Option<&Shape>) -> Result<Loop> {
        ensure!(self.shared == 0, "--shared is not for OpenMP kernels");
        ensure!(!self.cooperative, "--cooperative is not for OpenMP kernels");
        ensure!(
            self.cluster.is_none(),
            "--cluster is not for OpenMP kernels"
        );
        let one_axis = |axes: [u64; 3]| match axes {
            [x, 1, 1] => Ok(x),
            _ => bail!("an OpenMP kernel's grid has one axis, but {axes:?} was given"),
        };
        let clause = |axes: Option<[u64; 3]>| -> Result<u32> {
            let number = axes.map_or(Ok(0), one_axis)?;
            (number.try_into().ok())
                .with_context(|| format!("{number} teams or threads are too many"))
        };
        let trip_count = match self.grid {
            Some(_) => 0,
            None => one_axis(self.items(lengths)?)?,
        };
        Ok(Loop::new(trip_count)
            .teams(clause(shape.map(|shape| shape.groups).or(self.grid))?)
            .threads(clause(shape.map(|shape| shape.group_size).or(self.block))?))
    }
}

/// No CPU image states a required size, so the command's own tests reach this only on a GPU.
#[test]
fn a_required_group_size_is_used_unasked() {
    let shape = |items, grid, block, required: [u32; 3]| {
        let options = Options {
            items,
            grid,
            block,
            shared: 0,
            cooperative: false,
            cluster: None,
        };
        let shape = options.shape(&[1000], 1024, Some(required));
        shape
            .map(|shape| [shape.groups, shape.group_size])
            .map_err(|error| error.to_string())
    };
    let (row, tile) = ([512, 1, 1], [8, 4, 1]);
    assert_eq!(shape(None, None, None, row), Ok([[2, 1, 1], [512, 1, 1]]));
    let tiled = Ok([[3, 2, 1], [8, 4, 1]]);
    assert_eq!(shape(Some([17, 8, 1]), None, None, tile), tiled);
    assert_eq!(shape(None, Some([3, 2, 1]), None, tile), tiled);
    assert_eq!(shape(None, Some([3, 2, 1]), Some([8, 4, 1]), tile), tiled);
    let conflict = shape(None, None, Some([32, 1, 1]), tile).unwrap_err();
    assert!(conflict.contains("groups of 8x4, but --block is 32"));
    assert!(
        shape(None, None, None, tile)
            .unwrap_err()
            .contains("--items")
    );
}
