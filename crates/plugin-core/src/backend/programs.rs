use super::{KernelHandle, Launch, ProgramHandle, unsupported};
use crate::Result;
use offload_image::{Format, KernelInfo, Metadata};
use std::sync::Arc;

/// One unpacked, validated image that fits the device.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LoadImage<'a> {
    /// The image, aligned to 16 bytes. It stays in place until the program is unloaded.
    /// One NUL follows it in memory, for drivers that take text.
    pub bytes: &'a [u8],
    /// Its format, or `None` if the plugin claimed it.
    pub format: Option<Format>,
    /// Its kernels and variables.
    pub metadata: &'a Metadata,
    /// The build options that its container asks for.
    pub options: &'a str,
}

impl<'a> LoadImage<'a> {
    /// An image with no build options, for a plugin's own tests of [`Kernels::load`].
    /// `bytes` must be aligned, followed by a NUL and kept in place as the field says.
    pub fn new(bytes: &'a [u8], format: Option<Format>, metadata: &'a Metadata) -> Self {
        Self {
            bytes,
            format,
            metadata,
            options: "",
        }
    }
}

/// A kernel as the driver sees it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct KernelRecord {
    /// Its handle.
    pub handle: KernelHandle,
    /// The most work-items in a group, given the kernel's registers.
    pub max_group_items: u32,
    /// Shared memory that every group takes, in bytes.
    pub static_shared_bytes: u32,
    /// The driver may refuse a number of groups that is within the limits, as when groups come in
    /// clusters. The engine then batches none of its launches, so that each reports its own error.
    pub may_refuse_grids: bool,
    /// The groups of a cluster along x, y and z, if the kernel was compiled for one size.
    pub required_cluster_size: Option<[u32; 3]>,
}

impl KernelRecord {
    /// A kernel with these limits.
    pub fn new(handle: KernelHandle, max_group_items: u32, static_shared_bytes: u32) -> Self {
        Self {
            handle,
            max_group_items,
            static_shared_bytes,
            may_refuse_grids: false,
            required_cluster_size: None,
        }
    }
}

/// A Rust kernel, called once for each group with the launch's argument block. It may panic.
pub type HostFunction = Arc<dyn Fn(&mut WorkGroup<'_>, &[u8]) + Send + Sync>;

/// The group that one call of a Rust kernel computes.
#[derive(Debug)]
#[non_exhaustive]
pub struct WorkGroup<'a> {
    /// This group's place in the grid, along x, y and z.
    pub id: [u32; 3],
    /// Groups in the grid.
    pub groups: [u32; 3],
    /// Work-items in a group.
    pub size: [u32; 3],
    /// The group's dynamic shared memory, aligned to 64 bytes. It starts with stale contents.
    pub shared: &'a mut [u8],
}

impl<'a> WorkGroup<'a> {
    /// Group `id` of a launch.
    pub fn new(id: [u32; 3], groups: [u32; 3], size: [u32; 3], shared: &'a mut [u8]) -> Self {
        Self {
            id,
            groups,
            size,
            shared,
        }
    }

    /// The grid-wide x indices of this group's work-items that lie below `len`.
    pub fn items_below(&self, len: usize) -> std::ops::Range<usize> {
        let start = self.id[0] as usize * self.size[0] as usize;
        start.min(len)..(start + self.size[0] as usize).min(len)
    }
}

/// An amount of memory that a device sets aside for its kernels, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// The stack of each work-item.
    StackBytes,
    /// The heap from which device code's `malloc` and `new` take.
    HeapBytes,
}

/// Programs and their kernels.
///
/// # Safety
/// A handle stays valid until its program is unloaded.
pub unsafe trait Kernels {
    /// Loads an image. If a compiler refuses it, the error has the log.
    ///
    /// # Safety
    /// Loading a CPU image runs its constructors, which must be sound.
    unsafe fn load(&self, image: &LoadImage<'_>) -> Result<ProgramHandle>;

    /// Makes a program whose only kernel is `function`.
    fn load_function(&self, _function: HostFunction) -> Result<ProgramHandle> {
        unsupported("run Rust functions; only the CPU device does")
    }

    /// Unloads a program and frees its kernels.
    ///
    /// # Safety
    /// `program` is live, and no unfinished work uses it.
    unsafe fn unload(&self, program: ProgramHandle) -> Result<()>;

    /// Prepares the kernel that `info`, from the program's metadata, describes.
    /// Called once for each kernel, so that a launch has nothing left to work out.
    ///
    /// # Safety
    /// `program` is live, and no other call of this method on it runs at the same time.
    unsafe fn kernel(&self, program: ProgramHandle, info: &KernelInfo) -> Result<KernelRecord>;

    /// How many such groups one compute unit holds at once. With `None` the engine estimates it.
    ///
    /// # Safety
    /// `kernel` is live.
    unsafe fn groups_per_unit(
        &self,
        _kernel: KernelHandle,
        _group_items: u32,
        _shared_bytes: u32,
    ) -> Result<Option<u32>> {
        Ok(None)
    }

    /// The group size that fills the device best. With `None` the engine chooses.
    ///
    /// # Safety
    /// `kernel` is live.
    unsafe fn best_group_items(
        &self,
        _kernel: KernelHandle,
        _shared_bytes: u32,
    ) -> Result<Option<u32>> {
        Ok(None)
    }

    /// How many groups of `launch` the whole device holds at once, which is 0 if it has no room for
    /// one cluster. With `None` it is the compute units times [`groups_per_unit`](Self::groups_per_unit).
    /// The launch is not yet checked against this answer, and may lack its arguments.
    ///
    /// # Safety
    /// The launch's kernel is live.
    unsafe fn groups_at_once(&self, _launch: &Launch<'_>) -> Result<Option<u32>> {
        Ok(None)
    }

    /// The current value of `setting`.
    fn setting(&self, _setting: Setting) -> Result<usize> {
        unsupported("tell it")
    }

    /// Makes `setting` at least `bytes`, which is not 0, for every later launch, also of kernels that
    /// are already loaded. It may wait for the device's work. It may lower the stack, for which the
    /// engine has let earlier launches finish. It never lowers the heap.
    fn set_setting(&self, _setting: Setting, _bytes: usize) -> Result<()> {
        unsupported("change it")
    }
}

/// Where a variable lies on the device.
#[derive(Clone, Copy, Debug)]
pub struct GlobalLocation {
    /// An address that copies accept as device memory.
    pub address: usize,
    /// Its size, if the driver knows it. Otherwise the image's metadata counts.
    pub bytes: Option<usize>,
}

/// Variables of a loaded program. The engine reads and writes them with ordinary copies.
///
/// # Safety
/// The location stays valid until the program is unloaded.
pub unsafe trait GlobalHandler {
    /// Finds the variable `name`, which holds no NUL. `None` means that the driver does not know it.
    ///
    /// # Safety
    /// `program` is live.
    unsafe fn global(&self, program: ProgramHandle, name: &str) -> Result<Option<GlobalLocation>>;
}
