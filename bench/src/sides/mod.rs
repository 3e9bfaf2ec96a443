//! The same work through each runtime. A failure panics: a benchmark has nothing to recover.

mod c_library;
mod cudarc_safe;
mod driver;
mod ours;

pub use c_library::CLibrary;
pub use cudarc_safe::Cudarc;
pub use driver::Driver;
pub use ours::Ours;

/// Work-items in a group of `triad`.
const GROUP: u32 = 256;

pub type Replay<Queue> = Box<dyn FnMut(&Queue)>;

/// The grid and the by-value arguments of a launch on a counter.
#[derive(Clone, Copy)]
pub struct Bump {
    pub groups: u32,
    pub size: u32,
    pub step: f32,
    pub n: u32,
}

impl Bump {
    /// One work-item adds 1.
    pub const ONE: Self = Self {
        groups: 1,
        size: 1,
        step: 1.0,
        n: 1,
    };
}

pub trait Side: Sync {
    type Queue: Send;
    type Buffer: Send;
    type Pinned;
    type Program;
    type Kernel: Sync;

    /// Prepares another thread for launches.
    fn enter(&self) {}
    fn queue(&self) -> Self::Queue;
    fn finish(&self, queue: &Self::Queue);
    fn event_round(&self, queue: &Self::Queue);
    fn alloc(&self, len: usize) -> Self::Buffer;
    fn alloc_pinned(&self, len: usize) -> Self::Pinned;
    fn view<'a>(&self, pinned: &'a mut Self::Pinned) -> &'a mut [f32];
    fn write(&self, queue: &Self::Queue, to: &mut Self::Buffer, from: &[f32]);
    fn read(&self, queue: &Self::Queue, from: &Self::Buffer, to: &mut [f32]);
    fn write_pinned(&self, queue: &Self::Queue, to: &mut Self::Buffer, from: &Self::Pinned);
    fn read_pinned(&self, queue: &Self::Queue, from: &Self::Buffer, to: &mut Self::Pinned);
    /// Returns how much of the pattern it repeated, since some take only one word.
    fn fill<const N: usize>(
        &self,
        queue: &Self::Queue,
        to: &mut Self::Buffer,
        pattern: [f32; N],
    ) -> usize;
    fn load(&self, image: &[u8]) -> Self::Program;
    fn kernel(&self, program: &Self::Program, name: &str) -> Self::Kernel;
    /// Launches a kernel that takes `(counter, step, n)`.
    fn bump(
        &self,
        queue: &Self::Queue,
        kernel: &Self::Kernel,
        counter: &mut Self::Buffer,
        bump: Bump,
    );
    /// Records `count` launches of [`Bump::ONE`] as a graph, if it has graphs.
    fn bump_graph(
        &self,
        _queue: &Self::Queue,
        _kernel: &Self::Kernel,
        _counter: &mut Self::Buffer,
        _count: usize,
    ) -> Option<Replay<Self::Queue>> {
        None
    }
    /// Launches `a = b + 2 c`.
    fn triad(
        &self,
        queue: &Self::Queue,
        kernel: &Self::Kernel,
        a: &mut Self::Buffer,
        b: &Self::Buffer,
        c: &Self::Buffer,
    );
}

/// A C library's object, with its size in elements if it is memory.
pub struct Handle {
    raw: usize,
    len: usize,
    destroy: fn(usize),
}

impl Handle {
    fn new(len: usize, create: impl FnOnce(*mut usize), destroy: fn(usize)) -> Self {
        let mut raw = 0;
        create(&mut raw);
        Self { raw, len, destroy }
    }

    fn bytes(&self) -> usize {
        self.len * size_of::<f32>()
    }

    /// # Safety
    /// It is host memory that no queued work uses.
    unsafe fn view(&mut self) -> &mut [f32] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.raw as *mut f32, self.len) }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        (self.destroy)(self.raw);
    }
}

/// An argument block: some pointers, a float and a count.
#[repr(C)]
struct ArgumentBlock<const POINTERS: usize>([usize; POINTERS], f32, u32);
