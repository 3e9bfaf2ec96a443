//! Our safe API.

use super::{Bump, GROUP, Replay, Side};
use offload::{Buffer, Device, Grid, HostBuffer, Kernel, Program, Queue};

pub struct Ours(pub Device);

impl Ours {
    pub fn start() -> Self {
        Self(Device::select("cuda").unwrap())
    }
}

impl Side for Ours {
    type Queue = Queue;
    type Buffer = Buffer<f32>;
    type Pinned = HostBuffer<f32>;
    type Program = Program;
    type Kernel = Kernel;

    fn queue(&self) -> Queue {
        self.0.queue().unwrap()
    }

    fn finish(&self, queue: &Queue) {
        queue.synchronize().unwrap();
    }

    fn event_round(&self, queue: &Queue) {
        queue.record().unwrap().wait().unwrap();
    }

    fn alloc(&self, len: usize) -> Self::Buffer {
        self.0.alloc(len).unwrap()
    }

    fn alloc_pinned(&self, len: usize) -> Self::Pinned {
        self.0.alloc_pinned(len).unwrap()
    }

    fn view<'a>(&self, pinned: &'a mut Self::Pinned) -> &'a mut [f32] {
        pinned.as_mut_slice().unwrap()
    }

    fn write(&self, queue: &Queue, to: &mut Self::Buffer, from: &[f32]) {
        queue.write(to, from).unwrap();
    }

    fn read(&self, queue: &Queue, from: &Self::Buffer, to: &mut [f32]) {
        queue.read(from, to).unwrap();
    }

    fn write_pinned(&self, queue: &Queue, to: &mut Self::Buffer, from: &Self::Pinned) {
        queue.copy(to, from).unwrap();
    }

    fn read_pinned(&self, queue: &Queue, from: &Self::Buffer, to: &mut Self::Pinned) {
        queue.copy(to, from).unwrap();
    }

    fn fill<const N: usize>(
        &self,
        queue: &Queue,
        to: &mut Self::Buffer,
        pattern: [f32; N],
    ) -> usize {
        queue
            .fill(
                to.slice_mut(..).and_then(|all| all.cast()).unwrap(),
                pattern,
            )
            .unwrap();
        N
    }

    fn load(&self, image: &[u8]) -> Program {
        // SAFETY: the benchmark's kernels have no constructors.
        unsafe { self.0.load(image) }.unwrap()
    }

    fn kernel(&self, program: &Program, name: &str) -> Kernel {
        program.kernel(name).unwrap()
    }

    fn bump(&self, queue: &Queue, kernel: &Kernel, counter: &mut Self::Buffer, bump: Bump) {
        // SAFETY: one work-item touches one element.
        unsafe {
            queue.launch(
                kernel,
                Grid::new(bump.groups, bump.size),
                (counter, bump.step, bump.n),
            )
        }
        .unwrap();
    }

    fn bump_graph(
        &self,
        _: &Queue,
        kernel: &Kernel,
        counter: &mut Self::Buffer,
        count: usize,
    ) -> Option<Replay<Queue>> {
        let mut recording = self.0.record_graph().unwrap();
        for _ in 0..count {
            recording
                .launch(kernel, Grid::new(1, 1), (&mut *counter, 1.0_f32, 1_u32))
                .unwrap();
        }
        let mut graph = recording.build().unwrap();
        Some(Box::new(move |queue| {
            // SAFETY: one work-item touches one element.
            unsafe { graph.replay(queue) }.unwrap()
        }))
    }

    fn triad(
        &self,
        queue: &Queue,
        kernel: &Kernel,
        a: &mut Self::Buffer,
        b: &Self::Buffer,
        c: &Self::Buffer,
    ) {
        let n = a.len() as u32;
        // SAFETY: all three have `n` elements.
        unsafe { queue.launch(kernel, Grid::cover(n, GROUP), (a, b, c, 2.0_f32, n)) }.unwrap();
    }
}
