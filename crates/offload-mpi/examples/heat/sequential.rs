//! The problem itself, and a solver for it that uses one core and no device.

use crate::block::Cells;

/// Mixes the bits of `number`, so that each affects all of the result.
fn mix(number: u64) -> u64 {
    (0..2).fold(number, |it, _| {
        (it ^ it >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}

fn index(grid: [usize; 3], [x, y, z]: [usize; 3]) -> u64 {
    (x + grid[0] * (y + grid[1] * z)) as u64
}

/// The temperatures of `cells` at the start: one hot corner, and noise so that no two cells are alike.
pub fn start(grid: [usize; 3], cells: Cells) -> Vec<f64> {
    let temperature = |place: [usize; 3]| {
        let is_hot = (0..3).all(|axis| place[axis] < grid[axis] / 2);
        let noise = (mix(index(grid, place)) >> 40) as f64 / f64::from(1 << 24);
        noise + if is_hot { 100.0 } else { 20.0 }
    };
    cells.places().map(temperature).collect()
}

/// A number that depends on every bit and the place of each temperature. The checksums of the blocks
/// add up to that of the grid, exactly and in any order.
pub fn checksum(grid: [usize; 3], cells: Cells, temperatures: &[f64]) -> u64 {
    let terms = cells.places().zip(temperatures);
    let terms = terms.map(|(place, value)| mix(value.to_bits() ^ mix(index(grid, place))));
    terms.fold(0, u64::wrapping_add)
}

/// The checksum of the whole grid after `steps`.
pub fn solve(grid: [usize; 3], steps: u32) -> u64 {
    let ([nx, ny, nz], origin) = (grid, [0; 3]);
    let all = Cells { origin, size: grid };
    let mut now = start(grid, all);
    let mut next = now.clone();
    for _ in 0..steps {
        let row = |y: usize, z: usize| &now[nx * (y % ny + ny * (z % nz))..][..nx];
        for (number, updated) in next.chunks_mut(nx).enumerate() {
            let (y, z) = (number % ny, number / ny);
            let (here, south, north) = (row(y, z), row(y + ny - 1, z), row(y + 1, z));
            let (below, above) = (row(y, z + nz - 1), row(y, z + 1));
            for (x, updated) in updated.iter_mut().enumerate() {
                let west = here[if x == 0 { nx - 1 } else { x - 1 }];
                let east = here[if x == nx - 1 { 0 } else { x + 1 }];
                let around = west + east + south[x] + north[x] + below[x] + above[x];
                *updated = 0.25 * here[x] + 0.125 * around;
            }
        }
        std::mem::swap(&mut now, &mut next);
    }
    checksum(grid, all, &now)
}
