//! Runs `saxpy` on one buffer of cudarc's and one of offload's, and has cudarc read the result.

use cudarc::driver::{CudaContext, CudaSlice, sys};
use offload::{Device, Grid};

const KERNELS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kernels.offload"));
const N: u32 = 10_000;

// The version is this crate's choice, not offload's.
const _: () = assert!(sys::CUDA_VERSION == 12040);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let values: Vec<f32> = (0..N).map(|i| i as f32).collect();
    let device = Device::select("cuda")?;
    let stream = CudaContext::new(device.index())?.new_stream()?;
    let theirs: CudaSlice<f32> = stream.clone_htod(&values)?;

    let queue = device.queue()?;
    // SAFETY: the only work on the slice is its upload, on its own stream.
    let x = unsafe { queue.adopt_cudarc_slice(theirs)? };
    let mut y = queue.filled(values.len(), 1.0_f32)?;
    // SAFETY: the file is ours, and both arrays have `N` elements.
    unsafe {
        let saxpy = device.load(KERNELS)?.kernel("saxpy")?;
        queue.launch(&saxpy, Grid::cover(N, 256), (2.0_f32, &x, &mut y, N))?;
    }
    // SAFETY: cudarc's stream is dropped before the queue, and the copy is added to that stream.
    let found: Vec<f32> = unsafe {
        let shared = queue.as_cudarc_stream(stream.context())?;
        queue.lend_to_cudarc(&shared, &y, |y| shared.clone_dtoh(y))??
    };
    queue.synchronize()?;

    let expected: Vec<f32> = values.iter().map(|x| 2.0 * x + 1.0).collect();
    assert!(found == expected, "the results are wrong");
    println!("{device}: all {N} results are correct, through cudarc");
    Ok(())
}
