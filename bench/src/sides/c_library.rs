//! Any library with liboffload 22's C ABI: LLVM's, or ours.

use super::{ArgumentBlock, Bump, GROUP, Handle, Side};
use libloading::Library;
use std::ffi::{CStr, CString, c_char};
use std::path::Path;
use std::sync::OnceLock;

static LIBRARY: OnceLock<Library> = OnceLock::new();

const INFO_TYPE: u32 = 0;
const TYPE_GPU: u32 = 2;
const TYPE_HOST: u32 = 4;
const ALLOC_HOST: u32 = 0;
const ALLOC_DEVICE: u32 = 1;
const SYMBOL_KERNEL: u32 = 0;

#[repr(C)]
struct Failure {
    code: u32,
    details: *const c_char,
}

/// Dimensions, groups, group size, dynamic shared bytes.
#[repr(C)]
struct Shape(usize, [u32; 3], [u32; 3], usize);

macro_rules! ol {
    ($name:ident($($argument:expr),*)) => {{
        // SAFETY: each use passes the types of liboffload's header, and live objects.
        unsafe {
            if let Some(failure) = call!(LIBRARY.wait(), $name($($argument),*) -> *const Failure).as_ref() {
                panic!("{}: {} {:?}", stringify!($name), failure.code, CStr::from_ptr(failure.details));
            }
        }
    }};
}

#[derive(Default)]
pub struct CLibrary {
    gpu: usize,
    host: usize,
}

impl CLibrary {
    pub fn start(path: &Path) -> Self {
        extern "C" fn pick(device: usize, found: &mut CLibrary) -> bool {
            let mut kind = 0_u32;
            ol!(olGetDeviceInfo(
                device,
                INFO_TYPE,
                size_of::<u32>(),
                &raw mut kind
            ));
            match kind {
                TYPE_GPU if found.gpu == 0 => found.gpu = device,
                TYPE_HOST => found.host = device,
                _ => {}
            }
            true
        }
        // SAFETY: the user named it as a liboffload.
        LIBRARY.get_or_init(|| unsafe { Library::new(path) }.unwrap());
        let mut found = Self::default();
        ol!(olInit());
        ol!(olIterateDevices(
            pick as extern "C" fn(usize, &mut Self) -> bool,
            &raw mut found
        ));
        found
    }

    fn allocate(&self, kind: u32, len: usize) -> Handle {
        Handle::new(
            len,
            |out| ol!(olMemAlloc(self.gpu, kind, 4 * len, out)),
            |raw| ol!(olMemFree(raw)),
        )
    }

    fn launch<const N: usize>(
        &self,
        queue: &Handle,
        kernel: usize,
        groups: u32,
        size: u32,
        block: ArgumentBlock<N>,
    ) {
        let shape = Shape(1, [groups, 1, 1], [size, 1, 1], 0);
        ol!(olLaunchKernel(
            queue.raw,
            self.gpu,
            kernel,
            &raw const block,
            size_of_val(&block),
            &raw const shape
        ));
    }
}

impl Side for CLibrary {
    type Queue = Handle;
    type Buffer = Handle;
    type Pinned = Handle;
    type Program = Handle;
    type Kernel = usize;

    fn queue(&self) -> Handle {
        Handle::new(
            0,
            |out| ol!(olCreateQueue(self.gpu, out)),
            |raw| ol!(olDestroyQueue(raw)),
        )
    }

    fn finish(&self, queue: &Handle) {
        ol!(olSyncQueue(queue.raw));
    }

    fn event_round(&self, queue: &Handle) {
        let event = Handle::new(
            0,
            |out| ol!(olCreateEvent(queue.raw, out)),
            |raw| ol!(olDestroyEvent(raw)),
        );
        ol!(olSyncEvent(event.raw));
    }

    fn alloc(&self, len: usize) -> Handle {
        self.allocate(ALLOC_DEVICE, len)
    }

    fn alloc_pinned(&self, len: usize) -> Handle {
        self.allocate(ALLOC_HOST, len)
    }

    fn view<'a>(&self, pinned: &'a mut Handle) -> &'a mut [f32] {
        // SAFETY: the rows look only after a wait.
        unsafe { pinned.view() }
    }

    fn write(&self, queue: &Handle, to: &mut Handle, from: &[f32]) {
        ol!(olMemcpy(
            queue.raw,
            to.raw,
            self.gpu,
            from.as_ptr(),
            self.host,
            size_of_val(from)
        ));
    }

    fn read(&self, queue: &Handle, from: &Handle, to: &mut [f32]) {
        ol!(olMemcpy(
            queue.raw,
            to.as_mut_ptr(),
            self.host,
            from.raw,
            self.gpu,
            size_of_val(to)
        ));
    }

    fn write_pinned(&self, queue: &Handle, to: &mut Handle, from: &Handle) {
        ol!(olMemcpy(
            queue.raw,
            to.raw,
            self.gpu,
            from.raw,
            self.host,
            from.bytes()
        ));
    }

    fn read_pinned(&self, queue: &Handle, from: &Handle, to: &mut Handle) {
        ol!(olMemcpy(
            queue.raw,
            to.raw,
            self.host,
            from.raw,
            self.gpu,
            to.bytes()
        ));
    }

    fn fill<const N: usize>(&self, queue: &Handle, to: &mut Handle, pattern: [f32; N]) -> usize {
        ol!(olMemFill(
            queue.raw,
            to.raw,
            size_of_val(&pattern),
            pattern.as_ptr(),
            to.bytes()
        ));
        N
    }

    fn load(&self, image: &[u8]) -> Handle {
        Handle::new(
            0,
            |out| ol!(olCreateProgram(self.gpu, image.as_ptr(), image.len(), out)),
            |raw| ol!(olDestroyProgram(raw)),
        )
    }

    fn kernel(&self, program: &Handle, name: &str) -> usize {
        let (mut kernel, name) = (0_usize, CString::new(name).unwrap());
        ol!(olGetSymbol(
            program.raw,
            name.as_ptr(),
            SYMBOL_KERNEL,
            &raw mut kernel
        ));
        kernel
    }

    fn bump(&self, queue: &Handle, kernel: &usize, counter: &mut Handle, bump: Bump) {
        self.launch(
            queue,
            *kernel,
            bump.groups,
            bump.size,
            ArgumentBlock([counter.raw], bump.step, bump.n),
        );
    }

    fn triad(&self, queue: &Handle, kernel: &usize, a: &mut Handle, b: &Handle, c: &Handle) {
        let n = a.len as u32;
        self.launch(
            queue,
            *kernel,
            n.div_ceil(GROUP),
            GROUP,
            ArgumentBlock([a.raw, b.raw, c.raw], 2.0, n),
        );
    }
}
