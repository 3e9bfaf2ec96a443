//! One rank's block on its device. It is stored inside a halo, which holds the neighbours' nearest cells.

use crate::block::{Block, Cells};
use crate::kernel;
use offload::{Backend, BoxLayout, Buffer, Device, Grid, Kernel, Queue, Result};
use offload_mpi::{Communicator, Incoming};

pub struct Solver<'a> {
    world: &'a Communicator,
    pub queue: Queue,
    kernel: Kernel,
    block: &'a Block,
    /// The block's own cells, within the stored array.
    own: Cells,
    stored: BoxLayout,
    now: Buffer<f64>,
    next: Buffer<f64>,
}

/// A side of the halo, and the face that is on its way there.
type Arrival = (BoxLayout, Incoming<f64>);

impl<'a> Solver<'a> {
    pub fn new(world: &'a Communicator, device: &Device, block: &'a Block) -> Result<Self> {
        let (queue, size) = (device.queue()?, block.cells.size);
        let (stored, origin) = (BoxLayout::new(size.map(|cells| cells + 2)), [1; 3]);
        Ok(Self {
            world,
            kernel: kernel::load(device)?,
            block,
            own: Cells { origin, size },
            stored,
            now: queue.zeros(stored.len())?,
            next: queue.zeros(stored.len())?,
            queue,
        })
    }

    fn layout(&self, cells: Cells) -> Result<BoxLayout> {
        self.stored.part(cells.origin, cells.size)
    }

    pub fn write(&mut self, temperatures: &[f64]) -> Result<()> {
        let (own, dense) = (self.layout(self.own)?, BoxLayout::new(self.own.size));
        (self.queue).write_box(&mut self.now, own, temperatures, dense)
    }

    pub fn read(&self) -> Result<Vec<f64>> {
        let (own, dense) = (self.layout(self.own)?, BoxLayout::new(self.own.size));
        let mut temperatures = vec![0.0; own.len()];
        (self.queue).read_box(&self.now, own, &mut temperatures, dense)?;
        Ok(temperatures)
    }

    /// Takes one step. The interior needs no halo, so it is computed while the faces travel.
    pub fn step(&mut self) -> Result<()> {
        let (interior, shell) = interior_and_shell(self.own);
        let arrivals = self.start_exchange()?;
        self.compute(interior)?;
        self.finish_exchange(arrivals)?;
        for cells in shell {
            self.compute(cells)?;
        }
        std::mem::swap(&mut self.now, &mut self.next);
        Ok(())
    }

    /// Only fills the halo.
    pub fn exchange(&mut self) -> Result<()> {
        let arrivals = self.start_exchange()?;
        self.finish_exchange(arrivals)
    }

    /// Only computes the block, in one launch.
    pub fn compute_all(&mut self) -> Result<()> {
        self.compute(self.own)
    }

    /// Sends each of the six faces to its neighbour, and begins to receive the opposite side's halo.
    fn start_exchange(&self) -> Result<Vec<Arrival>> {
        let mut arrivals = Vec::new();
        for (axis, [before, after]) in self.block.neighbours.into_iter().enumerate() {
            let layer = |place: usize| self.layout(self.own.layers(axis, place, 1));
            let last = self.own.size[axis];
            for (face, to, halo, from) in [(1, before, last + 1, after), (last, after, 0, before)] {
                let (face, tag) = ((&self.now, layer(face)?), arrivals.len() as i32);
                let incoming = (self.world).start_exchange(&self.queue, face, to, from, tag)?;
                arrivals.push((layer(halo)?, incoming));
            }
        }
        Ok(arrivals)
    }

    fn finish_exchange(&mut self, arrivals: Vec<Arrival>) -> Result<()> {
        for (halo, incoming) in arrivals {
            incoming.wait_into(&self.queue, (&mut self.now, halo))?;
        }
        Ok(())
    }

    fn compute(&mut self, Cells { origin, size }: Cells) -> Result<()> {
        let [row, rows, _] = self.stored.size();
        let first = origin[0] + row * (origin[1] + rows * origin[2]);
        let group = match size {
            [1, _, _] => [1, 16, 16],
            [_, 1, _] => [256, 1, 1],
            _ if self.queue.device().backend() == Backend::Host => [256, 4, 1],
            _ => [64, 4, 1],
        };
        let [nx, ny, nz] = size.map(|cells| cells as u32);
        let (now, next) = (&self.now, &mut self.next);
        let arguments = (now, next, first, row, row * rows, nx, ny, nz);
        // SAFETY: the cells are the block's own, so all their neighbours are stored.
        unsafe { (self.queue).launch(&self.kernel, Grid::cover(size, group), arguments) }
    }
}

/// Splits `own` into the cells that do not touch the halo, and the layers of those that do.
fn interior_and_shell(own: Cells) -> (Cells, Vec<Cells>) {
    let (mut interior, mut shell) = (own, Vec::new());
    for axis in (0..3).rev() {
        let last = own.size[axis];
        shell.push(interior.layers(axis, 1, 1));
        shell.extend((last > 1).then(|| interior.layers(axis, last, 1)));
        interior = interior.layers(axis, 2, last.saturating_sub(2));
    }
    (interior, shell)
}
