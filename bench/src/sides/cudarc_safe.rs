//! cudarc's safe API, with its default settings.

use super::{Bump, GROUP, Side};
use cudarc::driver::{
    CudaContext, CudaFunction, CudaModule, CudaSlice, CudaStream, LaunchConfig, PinnedHostSlice,
    PushKernelArg,
};
use cudarc::nvrtc::Ptx;
use std::sync::{Arc, OnceLock};

pub struct Cudarc {
    context: Arc<CudaContext>,
    /// cudarc allocates in a stream's order, so buffers belong to the first one.
    first: OnceLock<Arc<CudaStream>>,
}

impl Cudarc {
    pub fn start() -> Self {
        Self {
            context: CudaContext::new(0).unwrap(),
            first: OnceLock::new(),
        }
    }
}

fn shape(groups: u32, size: u32) -> LaunchConfig {
    LaunchConfig {
        grid_dim: (groups, 1, 1),
        block_dim: (size, 1, 1),
        shared_mem_bytes: 0,
    }
}

impl Side for Cudarc {
    type Queue = Arc<CudaStream>;
    type Buffer = CudaSlice<f32>;
    type Pinned = PinnedHostSlice<f32>;
    type Program = Arc<CudaModule>;
    type Kernel = CudaFunction;

    fn queue(&self) -> Self::Queue {
        let stream = self.context.new_stream().unwrap();
        self.first.get_or_init(|| Arc::clone(&stream));
        stream
    }

    fn finish(&self, queue: &Self::Queue) {
        queue.synchronize().unwrap();
    }

    fn event_round(&self, queue: &Self::Queue) {
        queue.record_event(None).unwrap().synchronize().unwrap();
    }

    fn alloc(&self, len: usize) -> Self::Buffer {
        // SAFETY: any bytes are floats.
        unsafe { self.first.wait().alloc(len) }.unwrap()
    }

    fn alloc_pinned(&self, len: usize) -> Self::Pinned {
        // SAFETY: any bytes are floats.
        unsafe { self.context.alloc_pinned(len) }.unwrap()
    }

    fn view<'a>(&self, pinned: &'a mut Self::Pinned) -> &'a mut [f32] {
        pinned.as_mut_slice().unwrap()
    }

    fn write(&self, queue: &Self::Queue, to: &mut Self::Buffer, from: &[f32]) {
        queue.memcpy_htod(from, to).unwrap();
    }

    fn read(&self, queue: &Self::Queue, from: &Self::Buffer, to: &mut [f32]) {
        queue.memcpy_dtoh(from, to).unwrap();
    }

    fn write_pinned(&self, queue: &Self::Queue, to: &mut Self::Buffer, from: &Self::Pinned) {
        queue.memcpy_htod(from, to).unwrap();
    }

    fn read_pinned(&self, queue: &Self::Queue, from: &Self::Buffer, to: &mut Self::Pinned) {
        queue.memcpy_dtoh(from, to).unwrap();
    }

    /// Its safe API fills with zeros only.
    fn fill<const N: usize>(&self, _: &Self::Queue, _: &mut Self::Buffer, _: [f32; N]) -> usize {
        0
    }

    fn load(&self, image: &[u8]) -> Self::Program {
        self.context
            .load_module(Ptx::from_binary(image.to_vec()))
            .unwrap()
    }

    fn kernel(&self, program: &Self::Program, name: &str) -> Self::Kernel {
        program.load_function(name).unwrap()
    }

    fn bump(
        &self,
        queue: &Self::Queue,
        kernel: &Self::Kernel,
        counter: &mut Self::Buffer,
        bump: Bump,
    ) {
        // SAFETY: one work-item touches one element.
        unsafe {
            queue
                .launch_builder(kernel)
                .arg(counter)
                .arg(&bump.step)
                .arg(&bump.n)
                .launch(shape(bump.groups, bump.size))
        }
        .unwrap();
    }

    fn triad(
        &self,
        queue: &Self::Queue,
        kernel: &Self::Kernel,
        a: &mut Self::Buffer,
        b: &Self::Buffer,
        c: &Self::Buffer,
    ) {
        let n = a.len() as u32;
        let mut launch = queue.launch_builder(kernel);
        // SAFETY: all three have `n` elements.
        unsafe {
            launch
                .arg(a)
                .arg(b)
                .arg(c)
                .arg(&2.0_f32)
                .arg(&n)
                .launch(shape(n.div_ceil(GROUP), GROUP))
        }
        .unwrap();
    }
}
