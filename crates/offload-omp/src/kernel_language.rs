//! Launches with `<<<...>>>`, in CUDA and HIP programs that clang builds with `-foffload-via-llvm`.
//!
//! As in LLVM's library, they run on device 0 and have finished on return, so the stream is unused.

use crate::region::Code;
use crate::{compiler, devices, report};
use offload_engine::{Arguments, Grid, Kernel, Queue};
use plugin_core::{Result, error};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::mem::ManuallyDrop;

/// CUDA's `dim3`. Clang's header leaves the axes that a program does not give at 0.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Axes([u32; 3]);

/// What stands between `<<<` and `>>>`: the grid, the block, the shared bytes and the stream.
type Configuration = (Axes, Axes, usize, usize);

thread_local! {
    /// It is a stack, since a launch's arguments may launch too. It has no destructor, so that the
    /// program's own destructors can still launch.
    static CONFIGURATIONS: ManuallyDrop<RefCell<SmallVec<[Configuration; 4]>>> = ManuallyDrop::default();
}

/// A launch's arguments. Up to LLVM 22 they are a size in bytes and a block of that size. From 23 on
/// they are a count, in which only `length` is set, and an array of pointers to the values.
#[repr(C)]
struct Given {
    length: u32,
    data: *const u8,
}

impl Given {
    /// The arguments, each where `kernel` expects it.
    ///
    /// # Safety
    /// A compiler wrote them for `kernel`.
    unsafe fn block(&self, kernel: &Kernel) -> Vec<u8> {
        let (params, length) = (kernel.params(), self.length as usize);
        // A block has as many bytes as there are parameters only if each has one byte.
        let is_array = length == params.len()
            && (params.iter().any(|param| param.size > 1) || compiler::is_llvm_23());
        // SAFETY: the caller's promise.
        unsafe {
            if !is_array {
                return (0..length).map(|it| *self.data.add(it)).collect();
            }
            let mut block = Vec::new();
            for (index, param) in params.iter().enumerate() {
                let value = *self.data.cast::<*const u8>().add(index);
                block.resize(param.offset as usize, 0);
                block.extend_from_slice(std::slice::from_raw_parts(value, param.size as usize));
            }
            block
        }
    }
}

/// # Safety
/// A compiler wrote `given` for the kernel that the host names by `key`.
unsafe fn launch(key: usize, grid: Grid, given: &Given) -> Result<()> {
    let no_gpu = || {
        error!(
            Unsupported,
            "a launch with <<<...>>> needs a GPU as device 0, and there is none; check that --offload-arch names one of this machine's"
        )
    };
    let device = devices::for_construct(0)?.ok_or_else(no_gpu)?;
    let region = device.region(key)?;
    let Code::Gpu(kernel) = &region.code else {
        return Err(no_gpu());
    };
    let name = region.symbol.escape_debug();
    report::info!(Launches, 0, "Launching kernel {name} with {grid}");
    // SAFETY: the caller's promise.
    let add = |queue: &Queue| unsafe {
        queue.launch(kernel, &grid, Arguments::Block(&given.block(kernel)))
    };
    (device.data.with_queue(add))
        .map_err(|error| error.context(format_args!("the kernel `{name}` failed on device 0")))
}

#[unsafe(no_mangle)]
extern "C" fn __llvmPushCallConfiguration(
    grid: Axes,
    block: Axes,
    shared_bytes: usize,
    stream: usize,
) -> u32 {
    CONFIGURATIONS.with(|stack| stack.borrow_mut().push((grid, block, shared_bytes, stream)));
    0
}

/// # Safety
/// All four places may be written.
#[unsafe(no_mangle)]
unsafe extern "C" fn __llvmPopCallConfiguration(
    grid: *mut Axes,
    block: *mut Axes,
    shared_bytes: *mut usize,
    stream: *mut usize,
) -> u32 {
    let popped = CONFIGURATIONS.with(|stack| stack.borrow_mut().pop());
    // SAFETY: the caller's promise.
    unsafe { (*grid, *block, *shared_bytes, *stream) = popped.unwrap_or_default() };
    popped.is_none().into()
}

/// A failure ends the process, since the code that clang writes ignores the result.
///
/// # Safety
/// The arguments are as a compiler writes them.
#[unsafe(no_mangle)]
unsafe extern "C" fn llvmLaunchKernel(
    key: usize,
    grid: Axes,
    block: Axes,
    given: &Given,
    shared_bytes: usize,
    _stream: usize,
) -> u32 {
    let [groups, group_size] = [grid, block].map(|Axes([x, y, z])| [x, y.max(1), z.max(1)]);
    let grid = Grid::new(groups, group_size).shared_bytes(shared_bytes);
    // SAFETY: the caller's promise.
    report::or_fatal("llvmLaunchKernel", || unsafe { launch(key, grid, given) });
    0
}
