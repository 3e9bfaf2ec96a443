//! PoCL, the portable OpenCL runtime for CPUs, as a peer of the CPU device.

use crate::measure::microseconds;
use libloading::Library;
use std::ffi::CString;

const NULL: usize = 0;
const PLATFORM_NAME: u32 = 0x902;
const DEVICE_TYPE_CPU: u64 = 2;
const MEM_COPY_HOST_PTR: u64 = 32;

macro_rules! cl {
    ($library:expr, $name:ident($($argument:expr),*) -> $result:ty) => {
        // SAFETY: each use passes the types of OpenCL's header, and live objects.
        unsafe { call!($library, $name($($argument),*) -> $result) }
    };
    ($library:expr, $name:ident($($argument:expr),*)) => {{
        let status = cl!($library, $name($($argument),*) -> i32);
        assert_eq!(status, 0, stringify!($name));
    }};
}

/// A launch of a kernel whose parameters are an input and an output.
pub struct Launch {
    pub kernel: &'static str,
    pub items: [usize; 2],
    pub group: [usize; 2],
    pub input: Vec<f32>,
    /// The length of the output, which starts as zeros.
    pub outputs: usize,
}

pub struct Pocl {
    library: Library,
    context: usize,
    queue: usize,
    program: usize,
}

impl Pocl {
    /// Builds `source`, if PoCL is installed.
    pub fn start(source: &str) -> Option<Self> {
        // SAFETY: it is the OpenCL loader.
        let library = unsafe { Library::new("libOpenCL.so.1") }.ok()?;
        let (mut platforms, mut device) = ([NULL; 8], NULL);
        cl!(library, clGetPlatformIDs(8_u32, platforms.as_mut_ptr(), NULL) -> i32);
        let platform = platforms
            .into_iter()
            .filter(|platform| *platform != NULL)
            .find(|&platform| {
                let mut name = [0_u8; 256];
                cl!(
                    library,
                    clGetPlatformInfo(platform, PLATFORM_NAME, name.len(), name.as_mut_ptr(), NULL)
                );
                name.starts_with(b"Portable Computing Language")
            })?;
        cl!(
            library,
            clGetDeviceIDs(platform, DEVICE_TYPE_CPU, 1_u32, &raw mut device, NULL)
        );
        let context = cl!(library, clCreateContext(NULL, 1_u32, &raw const device, NULL, NULL, NULL) -> usize);
        let queue = cl!(library, clCreateCommandQueue(context, device, 0_u64, NULL) -> usize);
        let source = CString::new(source).ok()?;
        let sources = [source.as_ptr()];
        let program = cl!(library, clCreateProgramWithSource(context, 1_u32, sources.as_ptr(), NULL, NULL) -> usize);
        cl!(
            library,
            clBuildProgram(program, 0_u32, NULL, NULL, NULL, NULL)
        );
        Some(Self {
            library,
            context,
            queue,
            program,
        })
    }

    /// Times launches, each with its wait.
    /// Returns that time, the output and the number of launches.
    pub fn time(&self, launch: &Launch, count: usize) -> (f64, Vec<f32>, f32) {
        let Self {
            library,
            context,
            queue,
            program,
        } = self;
        let name = CString::new(launch.kernel).expect("the name has no zero");
        let (mut output, mut launches) = (vec![0.0_f32; launch.outputs], 0.0);
        let kernel = cl!(library, clCreateKernel(*program, name.as_ptr(), NULL) -> usize);
        let buffers = [&launch.input[..], &output].map(|data| {
            cl!(library, clCreateBuffer(*context, MEM_COPY_HOST_PTR, size_of_val(data), data.as_ptr(), NULL) -> usize)
        });
        for (index, buffer) in (0_u32..).zip(&buffers) {
            cl!(
                library,
                clSetKernelArg(kernel, index, size_of::<usize>(), buffer)
            );
        }
        let time = microseconds(count, |_| {
            cl!(
                library,
                clEnqueueNDRangeKernel(
                    *queue,
                    kernel,
                    2_u32,
                    NULL,
                    launch.items.as_ptr(),
                    launch.group.as_ptr(),
                    0_u32,
                    NULL,
                    NULL
                )
            );
            cl!(library, clFinish(*queue));
            launches += 1.0;
        });
        let bytes = size_of_val(&*output);
        cl!(
            library,
            clEnqueueReadBuffer(
                *queue,
                buffers[1],
                1_u32,
                0_usize,
                bytes,
                output.as_mut_ptr(),
                0_u32,
                NULL,
                NULL
            )
        );
        (time, output, launches)
    }
}
