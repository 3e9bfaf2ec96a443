//! The grid of a launch.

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
    /// Work-items in a group [default: up to 256]
    #[arg(short, long, alias = "group-size", value_name = "XxYxZ", value_parser = axes)]
    block: Option<[u64; 3]>,
    /// Dynamic shared memory of each group
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: usize,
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

    pub fn shape(&self, lengths: &[usize], max_group_items: u32) -> Result<Shape> {
        let largest = u64::from(max_group_items.min(USUAL_GROUP_ITEMS));
        if let Some(groups) = self.grid {
            let group_size = self.block.unwrap_or([largest, 1, 1]);
            return Ok(Shape { groups, group_size });
        }
        let items = self.items(lengths)?;
        // A size that divides the items makes no extra ones, which the kernel might not expect.
        let divisor = (1..=largest).rfind(|&size| items[0].is_multiple_of(size));
        let group_size = self.block.unwrap_or([divisor.unwrap_or(1), 1, 1]);
        let groups = std::array::from_fn(|axis| items[axis].div_ceil(group_size[axis].max(1)));
        Ok(Shape { groups, group_size })
    }

    pub fn grid(&self, shape: &Shape) -> Grid {
        Grid::new(shape.groups, shape.group_size).shared_bytes(self.shared)
    }

    /// The request for an OpenMP kernel. The runtime sizes what `shape` and the options leave open.
    pub fn openmp_loop(&self, lengths: &[usize], shape: Option<&Shape>) -> Result<Loop> {
        ensure!(self.shared == 0, "--shared is not for OpenMP kernels");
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
