//! The device under test, and the embedded images.

use super::compare::{Checked, Stop};
use crate::selftest::protocol::Findings;
use offload::{Buffer, Device, Grid, Kernel, Program, Queue};
use std::cell::{OnceCell, RefCell};

/// A fat binary that `cargo xtask selftest-images` has built from the source of the same name.
pub struct Images(&'static [u8]);

pub const MAIN: Images = Images(include_bytes!("../kernels/main.offload.zst"));
pub const PRINT: Images = Images(include_bytes!("../kernels/print.offload.zst"));
pub const FLOATS: Images = Images(include_bytes!("../kernels/floats.offload.zst"));
pub const DOUBLES: Images = Images(include_bytes!("../kernels/doubles.offload.zst"));

impl Images {
    pub fn unpack(&self) -> Checked<Vec<u8>> {
        zstd::decode_all(self.0).map_err(damaged)
    }

    pub fn load(&self, device: &Device) -> Checked<Program> {
        // SAFETY: the images are ours, and run nothing when they load.
        Ok(unsafe { device.load(&self.unpack()?) }?)
    }
}

pub fn damaged(error: impl std::fmt::Display) -> Stop {
    Stop::Wrong(format!("the command's own images are damaged: {error}"))
}

pub struct Subject {
    pub device: Device,
    pub queue: Queue,
    /// The selector of another GPU that the checks may use.
    pub peer: Option<String>,
    /// What the current check adds to the report.
    pub findings: RefCell<Findings>,
    program: OnceCell<Program>,
}

impl Subject {
    pub fn start(selector: &str, peer: Option<String>) -> offload::Result<Self> {
        let device = Device::select(selector)?;
        Ok(Self {
            queue: device.queue()?,
            device,
            peer,
            findings: RefCell::default(),
            program: OnceCell::new(),
        })
    }

    /// The program of [`MAIN`], which is loaded on first use.
    pub fn program(&self) -> Checked<&Program> {
        if let Some(program) = self.program.get() {
            return Ok(program);
        }
        let program = MAIN.load(&self.device)?;
        Ok(self.program.get_or_init(|| program))
    }

    pub fn kernel(&self, name: &str) -> Checked<Kernel> {
        Ok(self.program()?.kernel(name)?)
    }

    pub fn advance(&self) -> Checked<Advance> {
        self.kernel("advance").map(Advance)
    }
}

/// The kernel that most checks use. Any wrong word of its input gives a wrong word in its output, so
/// a fault anywhere in a chain of launches shows at the end.
pub struct Advance(pub Kernel);

impl Advance {
    pub fn grid(length: usize) -> Grid {
        Grid::cover(length, 64)
    }

    pub fn launch<From, To>(
        &self,
        queue: &Queue,
        from: &Buffer<u32, From>,
        to: &mut Buffer<u32, To>,
        addend: u32,
    ) -> offload::Result<()> {
        let length = from.len().min(to.len());
        let arguments = (from, to, addend, length as u32);
        // SAFETY: the kernel stays within `length` words of each buffer.
        unsafe { queue.launch(&self.0, Self::grid(length), arguments) }
    }
}
