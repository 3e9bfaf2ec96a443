//! `libcuda` with nothing in between.

use super::{ArgumentBlock, Bump, GROUP, Handle, Replay, Side};
use libloading::Library;
use std::ffi::CString;
use std::sync::LazyLock;

// SAFETY: it is NVIDIA's driver.
static CUDA: LazyLock<Library> =
    LazyLock::new(|| unsafe { Library::new("libcuda.so.1") }.expect("an NVIDIA driver"));

const NON_BLOCKING: u32 = 1;
const DISABLE_TIMING: u32 = 2;
const CAPTURE_RELAXED: u32 = 2;
const JIT_INPUT_PTX: u32 = 1;
const UNIFIED: usize = 4;

macro_rules! cu {
    ($name:ident($($argument:expr),*)) => {{
        // SAFETY: each use passes the types of the driver's header, and live objects.
        let status = unsafe { call!(CUDA, $name($($argument),*) -> i32) };
        assert_eq!(status, 0, stringify!($name));
    }};
}

pub struct Driver {
    context: usize,
}

impl Driver {
    pub fn start() -> Self {
        let mut context = 0_usize;
        cu!(cuInit(0_u32));
        cu!(cuDevicePrimaryCtxRetain(&raw mut context, 0_i32));
        cu!(cuCtxSetCurrent(context));
        Self { context }
    }

    /// A cubin for this GPU, made by the driver so that no toolkit is needed.
    pub fn assemble(&self, ptx: &str) -> Vec<u8> {
        let (mut linker, mut cubin, mut size) = (0_usize, std::ptr::null::<u8>(), 0_usize);
        let ptx = CString::new(ptx).unwrap();
        cu!(cuLinkCreate_v2(0_u32, 0_usize, 0_usize, &raw mut linker));
        cu!(cuLinkAddData_v2(
            linker,
            JIT_INPUT_PTX,
            ptx.as_ptr(),
            ptx.count_bytes() + 1,
            c"kernels".as_ptr(),
            0_u32,
            0_usize,
            0_usize
        ));
        cu!(cuLinkComplete(linker, &raw mut cubin, &raw mut size));
        // SAFETY: the linker owns the cubin until it is destroyed.
        let cubin = unsafe { std::slice::from_raw_parts(cubin, size) }.to_vec();
        cu!(cuLinkDestroy(linker));
        cubin
    }

    pub fn upload(&self, stream: usize, to: usize, from: &[u8]) {
        cu!(cuMemcpyHtoDAsync_v2(to, from.as_ptr(), from.len(), stream));
    }

    pub fn download(&self, stream: usize, from: usize, to: &mut [u8]) {
        cu!(cuMemcpyDtoHAsync_v2(
            to.as_mut_ptr(),
            from,
            to.len(),
            stream
        ));
    }

    pub fn copy(&self, stream: usize, to: usize, from: usize, bytes: usize) {
        cu!(cuMemcpyDtoDAsync_v2(to, from, bytes, stream));
    }

    /// Each end is an address, a pitch and a height. The extent is bytes, rows and planes.
    pub fn copy_3d(&self, stream: usize, to: [usize; 3], from: [usize; 3], extent: [usize; 3]) {
        // These are the words of a `CUDA_MEMCPY3D`: the source, the destination and the extent.
        let end = |[address, pitch, height]: [usize; 3]| {
            [0, 0, 0, 0, UNIFIED, 0, address, 0, 0, pitch, height]
        };
        let mut words = [0_usize; 25];
        words[..22].copy_from_slice([end(from), end(to)].as_flattened());
        words[22..].copy_from_slice(&extent);
        cu!(cuMemcpy3DAsync_v2(words.as_ptr(), stream));
    }

    pub fn synchronize(&self, stream: usize) {
        cu!(cuStreamSynchronize(stream));
    }

    pub fn raw(handle: &Handle) -> usize {
        handle.raw
    }

    fn launch<const N: usize>(
        queue: &Handle,
        kernel: usize,
        groups: u32,
        size: u32,
        block: ArgumentBlock<N>,
    ) {
        let bytes = size_of_val(&block);
        let extra = [
            1,
            &raw const block as usize,
            2,
            &raw const bytes as usize,
            0,
        ];
        cu!(cuLaunchKernel(
            kernel,
            groups,
            1_u32,
            1_u32,
            size,
            1_u32,
            1_u32,
            0_u32,
            queue.raw,
            0_usize,
            extra.as_ptr()
        ));
    }
}

impl Side for Driver {
    type Queue = Handle;
    type Buffer = Handle;
    type Pinned = Handle;
    type Program = Handle;
    type Kernel = usize;

    fn enter(&self) {
        cu!(cuCtxSetCurrent(self.context));
    }

    fn queue(&self) -> Handle {
        Handle::new(
            0,
            |out| cu!(cuStreamCreate(out, NON_BLOCKING)),
            |raw| cu!(cuStreamDestroy_v2(raw)),
        )
    }

    fn finish(&self, queue: &Handle) {
        self.synchronize(queue.raw);
    }

    fn event_round(&self, queue: &Handle) {
        let event = Handle::new(
            0,
            |out| cu!(cuEventCreate(out, DISABLE_TIMING)),
            |raw| cu!(cuEventDestroy_v2(raw)),
        );
        cu!(cuEventRecord(event.raw, queue.raw));
        cu!(cuEventSynchronize(event.raw));
    }

    fn alloc(&self, len: usize) -> Handle {
        Handle::new(
            len,
            |out| cu!(cuMemAlloc_v2(out, 4 * len)),
            |raw| cu!(cuMemFree_v2(raw)),
        )
    }

    fn alloc_pinned(&self, len: usize) -> Handle {
        Handle::new(
            len,
            |out| cu!(cuMemAllocHost_v2(out, 4 * len)),
            |raw| cu!(cuMemFreeHost(raw)),
        )
    }

    fn view<'a>(&self, pinned: &'a mut Handle) -> &'a mut [f32] {
        // SAFETY: the rows look only after a wait.
        unsafe { pinned.view() }
    }

    fn write(&self, queue: &Handle, to: &mut Handle, from: &[f32]) {
        self.upload(queue.raw, to.raw, bytemuck::cast_slice(from));
    }

    fn read(&self, queue: &Handle, from: &Handle, to: &mut [f32]) {
        self.download(queue.raw, from.raw, bytemuck::cast_slice_mut(to));
    }

    fn write_pinned(&self, queue: &Handle, to: &mut Handle, from: &Handle) {
        cu!(cuMemcpyHtoDAsync_v2(
            to.raw,
            from.raw,
            from.bytes(),
            queue.raw
        ));
    }

    fn read_pinned(&self, queue: &Handle, from: &Handle, to: &mut Handle) {
        cu!(cuMemcpyDtoHAsync_v2(
            to.raw,
            from.raw,
            to.bytes(),
            queue.raw
        ));
    }

    /// The driver has no wide fill, so its 4-byte one is the floor for every pattern.
    fn fill<const N: usize>(&self, queue: &Handle, to: &mut Handle, pattern: [f32; N]) -> usize {
        cu!(cuMemsetD32Async(
            to.raw,
            pattern[0].to_bits(),
            to.len,
            queue.raw
        ));
        1
    }

    fn load(&self, image: &[u8]) -> Handle {
        Handle::new(
            0,
            |out| cu!(cuModuleLoadData(out, image.as_ptr())),
            |raw| cu!(cuModuleUnload(raw)),
        )
    }

    fn kernel(&self, program: &Handle, name: &str) -> usize {
        let (mut kernel, name) = (0_usize, CString::new(name).unwrap());
        cu!(cuModuleGetFunction(
            &raw mut kernel,
            program.raw,
            name.as_ptr()
        ));
        kernel
    }

    fn bump(&self, queue: &Handle, kernel: &usize, counter: &mut Handle, bump: Bump) {
        Self::launch(
            queue,
            *kernel,
            bump.groups,
            bump.size,
            ArgumentBlock([counter.raw], bump.step, bump.n),
        );
    }

    fn bump_graph(
        &self,
        queue: &Handle,
        kernel: &usize,
        counter: &mut Handle,
        count: usize,
    ) -> Option<Replay<Handle>> {
        cu!(cuStreamBeginCapture_v2(queue.raw, CAPTURE_RELAXED));
        (0..count).for_each(|_| self.bump(queue, kernel, counter, Bump::ONE));
        let graph = Handle::new(
            0,
            |out| cu!(cuStreamEndCapture(queue.raw, out)),
            |raw| cu!(cuGraphDestroy(raw)),
        );
        let ready = Handle::new(
            0,
            |out| cu!(cuGraphInstantiateWithFlags(out, graph.raw, 0_u64)),
            |raw| cu!(cuGraphExecDestroy(raw)),
        );
        Some(Box::new(move |queue| {
            cu!(cuGraphLaunch(Self::raw(&ready), queue.raw))
        }))
    }

    fn triad(&self, queue: &Handle, kernel: &usize, a: &mut Handle, b: &Handle, c: &Handle) {
        let n = a.len as u32;
        Self::launch(
            queue,
            *kernel,
            n.div_ceil(GROUP),
            GROUP,
            ArgumentBlock([a.raw, b.raw, c.raw], 2.0, n),
        );
    }
}
