//! The kernel that takes one step, for any device.

use offload::{Backend, Device, Kernel, Result};

/// `heat.c`, compiled for NVIDIA, AMD and Intel GPUs. Each device picks the image that fits it.
const KERNELS: &[u8] = include_bytes!("heat.offload");

pub fn load(device: &Device) -> Result<Kernel> {
    match device.backend() {
        Backend::Host => in_rust(device),
        // SAFETY: the file is ours, and runs nothing when it loads.
        _ => unsafe { device.load(KERNELS)? }.kernel("diffuse"),
    }
}

type Parameters = (*const f64, *mut f64, usize, usize, usize, u32, u32, u32);

/// The CPU runs `heat.c` too, if it is compiled for `host`. But a Rust function needs no compiler.
fn in_rust(cpu: &Device) -> Result<Kernel> {
    cpu.rust_kernel("diffuse", |group, parameters: Parameters| {
        let (now, next, first, row, plane, nx, ny, nz) = parameters;
        let along = |axis: usize, cells: u32| {
            let start = group.id[axis] * group.size[axis];
            start as usize..cells.min(start + group.size[axis]) as usize
        };
        for z in along(2, nz) {
            for y in along(1, ny) {
                for i in along(0, nx).map(|x| first + x + y * row + z * plane) {
                    // SAFETY: the cell and its neighbours are in the arrays, and each group has its own cells.
                    unsafe {
                        let at = |index: usize| *now.add(index);
                        let around = at(i - 1) + at(i + 1) + at(i - row) + at(i + row);
                        let around = around + at(i - plane) + at(i + plane);
                        *next.add(i) = 0.25 * at(i) + 0.125 * around;
                    }
                }
            }
        }
    })
}
