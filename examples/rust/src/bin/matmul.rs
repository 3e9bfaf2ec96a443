//! A tiled matrix product: a grid of two dimensions, shared memory and barriers.

use anyhow::{Result, ensure};
use clap::Parser;
use offload::{Device, Grid};

const KERNELS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/matmul.offload"));
/// As in `kernels/matmul.c`.
const TILE: u32 = 16;

/// Multiplies a matrix of rows x inner by one of inner x columns, and checks the product.
#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 500)]
    rows: u16,
    #[arg(long, default_value_t = 300)]
    inner: u16,
    #[arg(long, default_value_t = 400)]
    columns: u16,
}

/// Small whole numbers, whose sums are exact in any order.
fn matrix(len: u32, period: u32) -> Vec<f32> {
    (0..len).map(|i| (i % period) as f32 - 5.0).collect()
}

fn main() -> Result<()> {
    let options = Options::parse();
    let [rows, inner, columns] = [options.rows, options.inner, options.columns].map(u32::from);
    let (a, b) = (matrix(rows * inner, 11), matrix(inner * columns, 13));

    let device = Device::open()?;
    // SAFETY: the file is ours, and runs nothing when it loads.
    let matmul = unsafe { device.load(KERNELS)? }.kernel("matmul")?;
    let queue = device.queue()?;
    let (device_a, device_b) = (queue.upload(&a)?, queue.upload(&b)?);
    let mut device_c = device.alloc::<f32>((rows * columns) as usize)?;

    let grid = Grid::cover([columns, rows], [TILE, TILE]);
    let arguments = (&device_a, &device_b, &mut device_c, rows, inner, columns);
    let start = queue.record_timed()?;
    // SAFETY: the buffers have these shapes, and a group is one tile.
    unsafe { queue.launch(&matmul, grid, arguments)? };
    let time = queue.record_timed()?.elapsed_since(&start)?;

    let (inner, columns) = (inner as usize, columns as usize);
    for (i, found) in queue.download(&device_c)?.into_iter().enumerate() {
        let (row, column) = (i / columns, i % columns);
        let products = (0..inner).map(|k| a[row * inner + k] * b[k * columns + column]);
        let expected: f32 = products.sum();
        ensure!(
            found == expected,
            "c[{row}][{column}] is {found}, not {expected}"
        );
    }
    println!("{device}: the {rows} x {columns} product is correct, and took {time:.1?}");
    Ok(())
}
