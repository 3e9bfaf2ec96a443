//! Computes `y = a * x + y` on every device, and checks the result.
//!
//! `cargo run --release --all-features --example saxpy`

use offload::{Backend, Device, Grid, Kernel, Runtime};
use std::process::ExitCode;

/// `saxpy.c`, compiled for NVIDIA, AMD and Intel GPUs. Each device picks the image that fits it.
const KERNELS: &[u8] = include_bytes!("saxpy.offload");
const N: u32 = 100_000;

fn saxpy(device: &Device, a: f32, x: &[f32], y: &[f32]) -> offload::Result<Vec<f32>> {
    let kernel = match device.backend() {
        Backend::Host => saxpy_in_rust(device)?,
        // SAFETY: the file is ours, and runs nothing when it loads.
        _ => unsafe { device.load(KERNELS)? }.kernel("saxpy")?,
    };
    let queue = device.queue()?;
    let x = queue.upload(x)?;
    let mut y = queue.upload(y)?;
    // SAFETY: the kernel reads `x` and writes `y`, each within its `N` elements.
    unsafe { queue.launch(&kernel, Grid::cover(N, 256), (a, &x, &mut y, N))? };
    queue.download(&y)
}

/// The CPU runs `saxpy.c` too, if it is compiled for `host`. But a Rust function needs no compiler.
fn saxpy_in_rust(cpu: &Device) -> offload::Result<Kernel> {
    cpu.rust_kernel(
        "saxpy",
        |group, (a, x, y, n): (f32, *const f32, *mut f32, u32)| {
            for i in group.items_below(n as usize) {
                // SAFETY: both arrays have `n` elements, and each group has its own.
                unsafe { *y.add(i) += a * *x.add(i) };
            }
        },
    )
}

fn main() -> ExitCode {
    let x: Vec<f32> = (0..N).map(|i| i as f32).collect();
    let y = vec![1.0; x.len()];
    let expected: Vec<f32> = x.iter().map(|x| 2.0 * x + 1.0).collect();

    let mut status = ExitCode::SUCCESS;
    for device in Device::all() {
        print!(
            "{device:<13} {} ({}): ",
            device.info().name,
            device.target()
        );
        match saxpy(&device, 2.0, &x, &y) {
            Ok(result) if result == expected => println!("all {N} results are correct"),
            failure => {
                println!(
                    "{}",
                    failure.map_or_else(|error| error.to_string(), |_| "WRONG results".into())
                );
                status = ExitCode::FAILURE;
            }
        }
    }
    for why in Runtime::shared().unavailable() {
        println!("{:<13} skipped, {why}", why.backend);
    }
    status
}
