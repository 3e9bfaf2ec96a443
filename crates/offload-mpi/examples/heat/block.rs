//! The part of the grid that one rank owns.

use offload_mpi::Rank;

/// A box of cells.
#[derive(Clone, Copy)]
pub struct Cells {
    pub origin: [usize; 3],
    pub size: [usize; 3],
}

impl Cells {
    /// Its `count` layers from `start` on, along `axis`.
    pub fn layers(mut self, axis: usize, start: usize, count: usize) -> Self {
        (self.origin[axis], self.size[axis]) = (start, count);
        self
    }

    /// The place of each cell, x fastest.
    pub fn places(self) -> impl Iterator<Item = [usize; 3]> {
        let along = move |axis: usize| self.origin[axis]..self.origin[axis] + self.size[axis];
        along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])))
    }
}

/// One of the blocks into which the grid is cut.
pub struct Block {
    /// Where it lies in the grid.
    pub cells: Cells,
    /// Along each axis, the ranks of the blocks before and after it. The grid wraps around.
    pub neighbours: [[Rank; 2]; 3],
}

/// The number of blocks along each axis. Each prime factor of `ranks` cuts the axis along which the
/// blocks are longest, though never into more blocks than it has cells.
pub fn blocks_along(grid: [usize; 3], ranks: usize) -> [usize; 3] {
    let (mut blocks, mut left) = ([1; 3], ranks);
    for factor in (2..=ranks).rev() {
        while left.is_multiple_of(factor) && (2..factor).all(|it| !factor.is_multiple_of(it)) {
            let axis = (0..3).max_by_key(|&axis| grid[axis] / blocks[axis]);
            let axis = axis.unwrap_or_default();
            blocks[axis] = grid[axis].min(blocks[axis] * factor);
            left /= factor;
        }
    }
    blocks
}

impl Block {
    /// The block of `rank`. A grid that is too small for all the ranks leaves the last ones without.
    pub fn of(grid: [usize; 3], blocks: [usize; 3], rank: usize) -> Option<Self> {
        let strides = [1, blocks[0], blocks[0] * blocks[1]];
        let place = [0, 1, 2].map(|axis| rank / strides[axis] % blocks[axis]);
        let start = |axis: usize, place: usize| grid[axis] * place / blocks[axis];
        let origin = [0, 1, 2].map(|axis| start(axis, place[axis]));
        let size = [0, 1, 2].map(|axis| start(axis, place[axis] + 1) - origin[axis]);
        let neighbours = [0, 1, 2].map(|axis| {
            let (here, count, stride) = (place[axis], blocks[axis], strides[axis]);
            [here + count - 1, here + 1]
                .map(|there| (rank - here * stride + there % count * stride) as Rank)
        });
        let cells = Cells { origin, size };
        (rank < blocks.iter().product()).then_some(Self { cells, neighbours })
    }
}
