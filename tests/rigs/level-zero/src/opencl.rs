//! Intel's CPU OpenCL runtime, which compiles and runs the SPIR-V. It is opened by the first build.

use libloading::Library;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

type Handle = usize;
type Out = *mut c_void;

const DEVICE_TYPE_CPU: u64 = 2;
const PROGRAM_BINARY_SIZES: u32 = 0x1165;
const PROGRAM_BINARIES: u32 = 0x1166;
const PROGRAM_BUILD_LOG: u32 = 0x1183;
const KERNEL_NUM_ARGS: u32 = 0x1191;
const KERNEL_LOCAL_MEM_SIZE: u32 = 0x11b2;

macro_rules! opencl {
    ($($name:ident($($type:ty),*) -> $result:ty;)*) => {
        struct Functions {
            $($name: unsafe extern "C" fn($($type),*) -> $result,)*
        }

        static CL: LazyLock<Functions> = LazyLock::new(|| {
            let path = std::env::var_os("ZE_RIG_OPENCL").expect("ZE_RIG_OPENCL names the runtime");
            // SAFETY: the rig's setup names Intel's runtime, whose functions have these types.
            unsafe {
                let library = Box::leak(Box::new(Library::new(path).expect("the runtime opens")));
                Functions { $($name: *library.get(stringify!($name)).expect(stringify!($name)),)* }
            }
        });
    };
}

opencl! {
    clGetPlatformIDs(u32, *mut Handle, *mut u32) -> i32;
    clGetDeviceIDs(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
    clCreateContext(*const isize, u32, *const Handle, usize, usize, *mut i32) -> Handle;
    clCreateCommandQueueWithProperties(Handle, Handle, *const u64, *mut i32) -> Handle;
    clReleaseCommandQueue(Handle) -> i32;
    clFinish(Handle) -> i32;
    clCreateProgramWithIL(Handle, *const u8, usize, *mut i32) -> Handle;
    clCreateProgramWithBinary(Handle, u32, *const Handle, *const usize, *const *const u8, *mut i32, *mut i32) -> Handle;
    clBuildProgram(Handle, u32, *const Handle, *const c_char, usize, usize) -> i32;
    clGetProgramInfo(Handle, u32, usize, Out, *mut usize) -> i32;
    clGetProgramBuildInfo(Handle, Handle, u32, usize, Out, *mut usize) -> i32;
    clGetDeviceGlobalVariablePointerINTEL(Handle, Handle, *const c_char, *mut usize, *mut Out) -> i32;
    clReleaseProgram(Handle) -> i32;
    clCreateKernel(Handle, *const c_char, *mut i32) -> Handle;
    clGetKernelInfo(Handle, u32, usize, Out, *mut usize) -> i32;
    clGetKernelWorkGroupInfo(Handle, Handle, u32, usize, Out, *mut usize) -> i32;
    clSetKernelArg(Handle, u32, usize, *const u8) -> i32;
    clSetKernelArgMemPointerINTEL(Handle, u32, usize) -> i32;
    clEnqueueNDRangeKernel(Handle, Handle, u32, *const usize, *const usize, *const usize, u32, usize, usize) -> i32;
    clReleaseKernel(Handle) -> i32;
}

struct Cpu {
    device: Handle,
    context: Handle,
}

static CPU: LazyLock<Cpu> = LazyLock::new(|| {
    let (mut platform, mut device) = (0, 0);
    // SAFETY: each call gets room for one result.
    let context = unsafe {
        (CL.clGetPlatformIDs)(1, &mut platform, null_mut());
        (CL.clGetDeviceIDs)(platform, DEVICE_TYPE_CPU, 1, &mut device, null_mut());
        (CL.clCreateContext)(null(), 1, &device, 0, 0, null_mut())
    };
    assert_ne!(context, 0, "Intel's OpenCL runtime has no CPU device");
    Cpu { device, context }
});

fn check(code: i32) -> Result<(), i32> {
    if code == 0 { Ok(()) } else { Err(code) }
}

/// The answer of a `clGet...Info` function, given its last three arguments.
fn info<T: Default>(get: impl FnOnce(usize, Out, *mut usize) -> i32) -> T {
    let mut value = T::default();
    check(get(size_of::<T>(), (&raw mut value).cast(), null_mut()))
        .expect("OpenCL answers a query");
    value
}

pub struct Program(Handle);

/// SPIR-V, and the options to build it with.
type Source = (Vec<u8>, CString);

/// Machine code, since tests load the same module again and again.
static BUILT: Mutex<BTreeMap<Source, Vec<u8>>> = Mutex::new(BTreeMap::new());

impl Program {
    /// The error is the compiler's log. The runtime ends the process if `spirv` is damaged.
    pub unsafe fn build(spirv: &[u8], options: &str) -> Result<Self, String> {
        let options = format!("-cl-std=CL3.0 {options}");
        let key = (spirv.to_vec(), CString::new(options).unwrap_or_default());
        let (Cpu { device, context }, mut built) = (&*CPU, BUILT.lock());
        let program = Self(match built.get(&key) {
            Some(binary) => {
                let (size, start) = (binary.len(), binary.as_ptr());
                (CL.clCreateProgramWithBinary)(
                    *context,
                    1,
                    device,
                    &size,
                    &start,
                    null_mut(),
                    null_mut(),
                )
            }
            None => (CL.clCreateProgramWithIL)(*context, spirv.as_ptr(), spirv.len(), null_mut()),
        });
        if let Err(code) = check((CL.clBuildProgram)(
            program.0,
            1,
            device,
            key.1.as_ptr(),
            0,
            0,
        )) {
            let (mut log, mut size) = (vec![0u8; 1 << 16], 0);
            let out = log.as_mut_ptr().cast();
            (CL.clGetProgramBuildInfo)(
                program.0,
                *device,
                PROGRAM_BUILD_LOG,
                log.len(),
                out,
                &mut size,
            );
            log.truncate(size);
            return Err(format!(
                "OpenCL error {code}\n{}",
                String::from_utf8_lossy(&log)
            ));
        }
        built.entry(key).or_insert_with(|| program.binary());
        Ok(program)
    }

    unsafe fn binary(&self) -> Vec<u8> {
        let size = info(|a, b, c| (CL.clGetProgramInfo)(self.0, PROGRAM_BINARY_SIZES, a, b, c));
        let mut binary: Vec<u8> = vec![0; size];
        let mut start = binary.as_mut_ptr();
        (CL.clGetProgramInfo)(
            self.0,
            PROGRAM_BINARIES,
            8,
            (&raw mut start).cast(),
            null_mut(),
        );
        binary
    }

    pub unsafe fn global(&self, name: &CStr) -> Option<(*mut c_void, usize)> {
        let (mut address, mut bytes) = (null_mut(), 0);
        let find = CL.clGetDeviceGlobalVariablePointerINTEL;
        check(find(
            CPU.device,
            self.0,
            name.as_ptr(),
            &mut bytes,
            &mut address,
        ))
        .ok()?;
        Some((address, bytes))
    }

    pub unsafe fn kernel(&self, name: &CStr) -> Option<Kernel> {
        let handle = Some((CL.clCreateKernel)(self.0, name.as_ptr(), null_mut()))
            .filter(|made| *made != 0)?;
        let shared_bytes: usize = info(|a, b, c| {
            (CL.clGetKernelWorkGroupInfo)(handle, CPU.device, KERNEL_LOCAL_MEM_SIZE, a, b, c)
        });
        // The runtime describes no parameter of SPIR-V, but only shared memory takes any size with
        // no value, and only a pointer takes its own.
        let takes_nothing = |index, size| (CL.clSetKernelArg)(handle, index, size, null()) == 0;
        let space = |index| match (takes_nothing(index, 3), takes_nothing(index, 8)) {
            (true, _) => Space::Shared,
            (false, true) => Space::Global,
            (false, false) => Space::Private,
        };
        let count: u32 = info(|a, b, c| (CL.clGetKernelInfo)(handle, KERNEL_NUM_ARGS, a, b, c));
        Some(Kernel {
            handle: Mutex::new(handle),
            spaces: (0..count).map(space).collect(),
            shared_bytes,
        })
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, or null.
        unsafe { (CL.clReleaseProgram)(self.0) };
    }
}

/// The address space of a parameter, as the compiler sees it.
#[derive(Clone, Copy)]
pub enum Space {
    Global,
    Shared,
    Private,
}

#[derive(Clone)]
pub enum Argument {
    Pointer(usize),
    Shared(usize),
    Value(Vec<u8>),
}

pub struct Kernel {
    handle: Mutex<Handle>,
    pub spaces: Vec<Space>,
    pub shared_bytes: usize,
}

impl Kernel {
    /// Runs to the end. OpenCL checks the size of each value.
    pub unsafe fn run(
        &self,
        queue: &Queue,
        arguments: &[Argument],
        groups: [u32; 3],
        group_size: [u32; 3],
    ) -> Result<(), i32> {
        let local = group_size.map(|items| items as usize);
        let global: [usize; 3] = std::array::from_fn(|axis| groups[axis] as usize * local[axis]);
        let kernel = self.handle.lock();
        for (index, argument) in (0..).zip(arguments) {
            check(match argument {
                Argument::Pointer(address) => {
                    (CL.clSetKernelArgMemPointerINTEL)(*kernel, index, *address)
                }
                // Unlike Level Zero, OpenCL refuses a size of 0.
                Argument::Shared(bytes) => {
                    (CL.clSetKernelArg)(*kernel, index, (*bytes).max(1), null())
                }
                Argument::Value(bytes) => {
                    (CL.clSetKernelArg)(*kernel, index, bytes.len(), bytes.as_ptr())
                }
            })?;
        }
        let (global, local) = (global.as_ptr(), local.as_ptr());
        check((CL.clEnqueueNDRangeKernel)(
            queue.0,
            *kernel,
            3,
            null(),
            global,
            local,
            0,
            0,
            0,
        ))?;
        drop(kernel);
        check((CL.clFinish)(queue.0))
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        unsafe { (CL.clReleaseKernel)(*self.handle.get_mut()) };
    }
}

pub struct Queue(Handle);

impl Queue {
    pub fn new() -> Self {
        // SAFETY: the context is never released.
        Self(unsafe {
            (CL.clCreateCommandQueueWithProperties)(CPU.context, CPU.device, null(), null_mut())
        })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        unsafe { (CL.clReleaseCommandQueue)(self.0) };
    }
}
