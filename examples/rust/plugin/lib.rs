//! A whole back end from outside the runtime: a calculator with an image format of its own.
//!
//! ```
//! # fn main() -> offload::Result<()> {
//! let runtime = offload::Runtime::builder().plugin(rpn_plugin::RpnPlugin).build();
//! let device = runtime.select("rpn")?;
//! let queue = device.queue()?;
//! let (x, mut y) = (queue.upload(&[1.0_f32, 2.0])?, queue.filled(2, 10.0_f32)?);
//! // SAFETY: both buffers have two elements.
//! unsafe {
//!     let saxpy = device.load(b"#rpn\nsaxpy: a x * y +")?.kernel("saxpy")?;
//!     queue.launch(&saxpy, offload::Grid::cover(2, 64), (3.0_f32, &x, &mut y, 2_u32))?;
//! }
//! assert_eq!(queue.download(&y)?, [13.0, 16.0]);
//! # Ok(()) }
//! ```

mod device;
mod image;
mod queues;

use offload_image::{KernelInfo, Metadata, Target};
use plugin_core::Result;
use plugin_core::backend::{Backend, Device, DeviceInfo, Plugin, Unavailable};

/// The back end `rpn`, which has one device.
#[derive(Debug)]
pub struct RpnPlugin;

impl Plugin for RpnPlugin {
    fn backend(&self) -> Backend {
        Backend::Other("rpn")
    }

    fn discover(&self) -> Result<Vec<DeviceInfo>, Unavailable> {
        let mut info = DeviceInfo::new("Reverse Polish calculator", Target::other("rpn"));
        info.memory_bytes = plugin_core::support::host_memory_bytes();
        info.has_fp64 = false;
        Ok(vec![info])
    }

    fn start(&self, _index: usize) -> Result<Box<dyn Device>> {
        Ok(Box::new(device::Calculator))
    }

    fn claims(&self, image: &[u8]) -> bool {
        image.starts_with(image::MAGIC)
    }

    fn judge(&self, _device: &DeviceInfo, image: &[u8]) -> Result<Metadata> {
        let mut metadata = Metadata::default();
        for name in image::parse(image)?.into_keys() {
            metadata
                .kernels
                .push(KernelInfo::new(name, image::params()));
        }
        Ok(metadata)
    }
}
