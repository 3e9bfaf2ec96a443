use crate::buffer::bytes_of;
use crate::{
    Backend, Buffer, ChosenImage, DeviceInfo, GraphBuilder, HostBuffer, MemoryKind, Pod, PoolStats,
    Program, Queue, Result, Runtime,
};
use offload_engine as engine;
use offload_image::Target;
use plugin_core::backend::Setting;
use std::fmt;

/// A GPU or the CPU. It starts on first use, and clones are the same device.
///
/// ```
/// for device in offload::Device::all() {
///     println!("{device}: {}, for which to compile as {}", device.info().name, device.target());
/// }
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Device(pub(crate) engine::Device);

impl Device {
    /// The device that the variable `OFFLOAD_DEVICE` names, or else the first GPU, or else the CPU.
    pub fn open() -> Result<Self> {
        Runtime::shared().default_device()
    }

    /// The device that `selector`, such as `cuda:1` or `cpu`, names. See [`Runtime::select`].
    pub fn select(selector: &str) -> Result<Self> {
        Runtime::shared().select(selector)
    }

    /// Every device, with the CPU last. [`Runtime::unavailable`] says why others are missing.
    pub fn all() -> Vec<Self> {
        Runtime::shared().devices()
    }

    /// Its back end.
    pub fn backend(&self) -> Backend {
        self.0.backend()
    }

    /// Its place among its back end's devices, which is the driver's own number for it.
    pub fn index(&self) -> usize {
        self.0.index()
    }

    /// Its properties and limits.
    pub fn info(&self) -> &DeviceInfo {
        self.0.info()
    }

    /// What to compile for, such as `sm_90`.
    pub fn target(&self) -> &Target {
        &self.info().target
    }

    /// Makes a queue. It is cheap: idle ones are reused.
    pub fn queue(&self) -> Result<Queue> {
        engine::Queue::new(&self.0).map(Queue)
    }

    /// Waits for all of its queues, dropped ones too. It reports a failure of their work that no
    /// call has reported yet.
    pub fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    fn allocate<T: Pod, P>(&self, kind: MemoryKind, len: usize) -> Result<Buffer<T, P>> {
        Ok(Buffer::new(engine::Memory::allocate(
            &self.0,
            kind,
            bytes_of::<T>(len)?,
        )?))
    }

    /// Allocates `len` elements of device memory. They hold leftovers until they are written;
    /// [`Queue::upload`] and [`Queue::zeros`] give them values.
    ///
    /// It reuses a freed buffer's memory only when that buffer's work has finished, and waits for
    /// that if such memory would exceed the [pool's limit](Self::set_pool_limit). In a loop,
    /// [`Queue::alloc`] needs less memory and does not wait.
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.allocate(MemoryKind::Device, len)
    }

    /// Allocates page-locked host memory, with leftovers in it. On this device's queues, copies
    /// from and to it do not make the caller wait, and kernels can use it in place.
    pub fn alloc_pinned<T: Pod>(&self, len: usize) -> Result<HostBuffer<T>> {
        self.allocate(MemoryKind::Pinned, len)
    }

    /// Allocates memory that moves between the host and the device by itself, with leftovers in it.
    pub fn alloc_managed<T: Pod>(&self, len: usize) -> Result<HostBuffer<T>> {
        self.allocate(MemoryKind::Managed, len)
    }

    /// Like [`alloc`](Self::alloc), at an address that is a multiple of `alignment` bytes, which is a
    /// power of two. Every buffer is aligned to 256 bytes; more takes up to that much more memory.
    pub fn alloc_aligned<T: Pod>(&self, len: usize, alignment: usize) -> Result<Buffer<T>> {
        self.allocate_aligned(MemoryKind::Device, len, alignment)
    }

    /// Like [`alloc_aligned`](Self::alloc_aligned), for [pinned](Self::alloc_pinned) memory.
    pub fn alloc_pinned_aligned<T: Pod>(
        &self,
        len: usize,
        alignment: usize,
    ) -> Result<HostBuffer<T>> {
        self.allocate_aligned(MemoryKind::Pinned, len, alignment)
    }

    /// Like [`alloc_aligned`](Self::alloc_aligned), for [managed](Self::alloc_managed) memory.
    pub fn alloc_managed_aligned<T: Pod>(
        &self,
        len: usize,
        alignment: usize,
    ) -> Result<HostBuffer<T>> {
        self.allocate_aligned(MemoryKind::Managed, len, alignment)
    }

    fn allocate_aligned<T: Pod, P>(
        &self,
        kind: MemoryKind,
        len: usize,
        alignment: usize,
    ) -> Result<Buffer<T, P>> {
        engine::Memory::allocate_aligned(&self.0, kind, bytes_of::<T>(len)?, alignment)
            .map(Buffer::new)
    }

    /// Locks `data` in place, so that it works as pinned memory does on this device.
    /// [`HostBuffer::into_vec`] gives it back. If the driver refuses, the error comes with `data`.
    pub fn register<T: Pod + Send + Sync>(
        &self,
        mut data: Vec<T>,
    ) -> Result<HostBuffer<T>, RegisterError<T>> {
        let address = data.as_mut_ptr().expose_provenance();
        let bytes = bytes_of::<T>(data.len());
        let mut data = Some(data);
        // SAFETY: the vector owns the range, and moving it leaves its elements in place.
        let registered = bytes.and_then(|bytes| unsafe {
            engine::Memory::register(&self.0, address, bytes, || Box::new(data.take()))
        });
        registered.map(Buffer::new).map_err(|error| RegisterError {
            error,
            data: data.unwrap_or_default(),
        })
    }

    /// What the pool for memory of `kind` holds. Freed buffers stay there for the next allocation.
    pub fn pool_stats(&self, kind: MemoryKind) -> Result<PoolStats> {
        self.0.pool_stats(kind)
    }

    /// Sets the most bytes that the pool for `kind` keeps for reuse. The default is a quarter of the
    /// device's memory, and at most 1 GiB where the memory is the host's.
    pub fn set_pool_limit(&self, kind: MemoryKind, bytes: usize) -> Result<()> {
        self.0.set_pool_limit(kind, bytes)
    }

    /// The pinned memory that is kept for copies of ordinary host memory. It stays under 128 MiB.
    pub fn staging_bytes(&self) -> usize {
        self.0.staging_bytes()
    }

    /// Gives all cached and staging memory back to the driver, for other libraries to use.
    /// It waits for work that still uses a freed buffer, but leaves that buffer alone if a host
    /// callback has held the work up for five seconds.
    pub fn empty_pools(&self) -> Result<()> {
        self.0.empty_pools()
    }

    /// Whether a kernel's atomics on pinned and registered memory are known to do nothing, as on an
    /// AMD GPU in a machine without PCIe atomics.
    pub fn drops_pinned_atomics(&self) -> bool {
        self.0.drops_pinned_atomics()
    }

    /// The stack that each work-item has, in bytes.
    pub fn stack_bytes(&self) -> Result<usize> {
        self.0.setting(Setting::StackBytes)
    }

    /// Gives each work-item of later launches a stack of at least `bytes`, as recursion needs.
    /// A GPU sets that much aside for every work-item that it can hold. It may wait for the device.
    ///
    /// On an AMD GPU a smaller size lowers the stack, which saves memory and time. Nothing notices
    /// when a kernel overruns it. Other devices keep the largest size that they have had.
    pub fn set_stack_bytes(&self, bytes: usize) -> Result<()> {
        self.0.set_setting(Setting::StackBytes, bytes)
    }

    /// The size of the heap from which device code's `malloc` and `new` take, in bytes.
    pub fn heap_bytes(&self) -> Result<usize> {
        self.0.setting(Setting::HeapBytes)
    }

    /// Makes that heap at least `bytes`. Call it before loading code that uses the heap: a GPU cannot
    /// change it afterwards. It may wait for the device.
    pub fn set_heap_bytes(&self, bytes: usize) -> Result<()> {
        self.0.set_setting(Setting::HeapBytes, bytes)
    }

    /// Whether [`load`](Self::load) finds sound code for this device in `file`.
    pub fn fits(&self, file: &[u8]) -> bool {
        self.check(file).is_ok()
    }

    /// The images that [`load`](Self::load) would take from `file`. If there are none, the error names
    /// each image, why it lost, and the compiler flag that would mend it. No device starts.
    pub fn check(&self, file: &[u8]) -> Result<Vec<ChosenImage>> {
        engine::Program::check(&self.0, file)
    }

    /// Loads the code in `file` that fits this device best. The file is an image, a fat binary, or a
    /// library that holds some.
    ///
    /// # Safety
    /// Loading and unloading run the code's constructors and destructors, which must be sound.
    pub unsafe fn load(&self, file: &[u8]) -> Result<Program> {
        // SAFETY: the caller's promise.
        unsafe { engine::Program::load(&self.0, file) }.map(Program)
    }

    /// Starts recording a [`Graph`](crate::Graph).
    pub fn record_graph(&self) -> Result<GraphBuilder> {
        engine::GraphBuilder::new(&self.0).map(GraphBuilder)
    }
}

/// Its selector, such as `cuda:0`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.label())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Device({self}, {:?}, {})",
            self.info().name,
            self.target()
        )
    }
}

/// A refused [registration](Device::register), with the data. `?` turns it into an [`Error`](crate::Error).
#[non_exhaustive]
pub struct RegisterError<T> {
    /// Why it was refused.
    pub error: crate::Error,
    /// The data, unchanged.
    pub data: Vec<T>,
}

impl<T> From<RegisterError<T>> for crate::Error {
    fn from(refused: RegisterError<T>) -> Self {
        refused.error
    }
}

impl<T> fmt::Debug for RegisterError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}

impl<T> fmt::Display for RegisterError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<T> std::error::Error for RegisterError<T> {}
