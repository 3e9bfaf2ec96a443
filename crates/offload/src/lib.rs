//! Runs compiled kernels on NVIDIA, AMD and Intel GPUs or the CPU, with no LLVM and no vendor SDK.
//!
//! A program embeds one file with code for many targets. Each device picks the image that fits it:
//!
//! ```no_run
//! use offload::{Device, Grid};
//!
//! # fn main() -> offload::Result<()> {
//! # let kernels: &[u8] = &[];
//! let device = Device::open()?; // the first GPU, or the CPU
//! let queue = device.queue()?;
//! let x = queue.upload(&[1.0_f32; 1000])?;
//! let mut y = queue.upload(&[2.0_f32; 1000])?;
//! // SAFETY: the file is ours, and `saxpy` stays within `n` elements.
//! unsafe {
//!     let saxpy = device.load(kernels)?.kernel("saxpy")?;
//!     queue.launch(&saxpy, Grid::cover(1000, 256), (3.0_f32, &x, &mut y, 1000_u32))?;
//! }
//! assert_eq!(queue.download(&y)?, [5.0; 1000]);
//! # Ok(()) }
//! ```
//!
//! # Order and lifetime
//! A [`Queue`] runs its work in order, while the caller goes on. Passing a [`Buffer`] as `&` or `&mut`
//! tells the runtime whether that work reads or writes it, and the runtime orders other queues
//! accordingly. Anything may be dropped at any time, on any thread: what queued work needs lives on
//! until that work has finished.
//!
//! # Features
//! `cuda`, `amdgpu` and `level-zero` each add a back end, whose driver is loaded at run time if it is
//! there. The CPU device is always present.

mod arguments;
mod boxes;
mod buffer;
#[cfg(feature = "cudarc")]
mod cudarc;
mod device;
mod enqueue;
mod event;
mod graph;
mod interop;
mod ipc;
mod openmp;
mod program;
mod queue;
mod registry;
mod runtime;
mod rust_kernel;
mod slice;
mod typed;

pub use arguments::{Argument, Arguments, AsArgument, RawPointer};
pub use buffer::{Buffer, HostBuffer, HostVisible, OnDevice};
#[cfg(feature = "cudarc")]
pub use cudarc::CudarcSlice;
pub use device::{Device, RegisterError};
pub use enqueue::Enqueue;
pub use event::{Event, Pending};
pub use graph::{Graph, GraphBuilder};
pub use program::{Kernel, Program};
pub use queue::Queue;
pub use registry::Registry;
pub use runtime::{Runtime, RuntimeBuilder};
pub use rust_kernel::{RustArgument, RustArguments};
pub use slice::{Slice, SliceMut};
pub use typed::{Bf16, ConstPointer, F16, MutPointer, Void};

pub use bytemuck::{self, Pod, Zeroable};
#[cfg(feature = "spirv")]
#[doc(inline)]
pub use offload_engine::specialize;
#[doc(inline)]
pub use offload_engine::{BoxLayout, ChosenImage, Extent, Grid, IpcHandle, Loop, Node, PoolStats};
pub use offload_image as image;
#[cfg(feature = "amdgpu")]
pub use plugin_amdgpu::AmdgpuDriver;
pub use plugin_core::backend::{
    Backend, DeviceInfo, Limits, MemoryKind, PciAddress, PrefetchTo, Unavailable, UnavailableCause,
    WorkGroup,
};
pub use plugin_core::{Error, ErrorKind, Result};
