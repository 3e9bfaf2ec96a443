//! Runs `saxpy` on one buffer of cudarc's and one of offload's, and has cudarc read the result.

use cudarc::driver::{CudaContext, CudaSlice, DevicePtr, result, sys};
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
    let address = theirs.device_ptr(&stream).0;
    stream.synchronize()?;

    // SAFETY: the buffer owns cudarc's slice, whose upload has finished.
    let x = unsafe { device.adopt_buffer::<f32>(address, values.len(), theirs)? };
    let queue = device.queue()?;
    let mut y = queue.filled(values.len(), 1.0_f32)?;
    let mut found = vec![0.0_f32; values.len()];
    // SAFETY: the file is ours, all three arrays have `N` elements, and the wait covers cudarc's copy.
    unsafe {
        let saxpy = device.load(KERNELS)?.kernel("saxpy")?;
        queue.launch(&saxpy, Grid::cover(N, 256), (2.0_f32, &x, &mut y, N))?;
        queue.with_native((&y,), |stream| {
            result::memcpy_dtoh_async(&mut found, y.device_address(), stream.cast())
        })??;
        queue.synchronize()?;
    }

    let expected: Vec<f32> = values.iter().map(|x| 2.0 * x + 1.0).collect();
    assert!(found == expected, "the results are wrong");
    println!("{device}: all {N} results are correct, through cudarc");
    Ok(())
}
