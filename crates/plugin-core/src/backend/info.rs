//! What is known of a device before it starts.

use super::PciAddress;
use offload_image::Target;
use std::fmt;
use std::time::Duration;

/// A family of devices with one driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// NVIDIA GPUs.
    Cuda,
    /// AMD GPUs.
    Amdgpu,
    /// Intel GPUs.
    LevelZero,
    /// The CPU.
    Host,
    /// An outside plugin, by its lower-case name.
    Other(&'static str),
}

impl Backend {
    /// The name that `OFFLOAD_DEVICE`, listings and Cargo features use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Amdgpu => "amdgpu",
            Self::LevelZero => "level-zero",
            Self::Host => "host",
            Self::Other(name) => name,
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A device's properties.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The product name, such as `NVIDIA H100 80GB HBM3`.
    pub name: String,
    /// What to compile for, such as `sm_90`.
    pub target: Target,
    /// The maker, such as `NVIDIA`.
    pub vendor: String,
    /// The maker's PCI number.
    pub vendor_id: u32,
    /// An identifier that survives a restart, as the vendor's tools print it.
    pub uid: String,
    /// The driver's version, as the driver states it.
    pub driver_version: String,
    /// Device memory, in bytes.
    pub memory_bytes: u64,
    /// Multiprocessors, compute units or cores.
    pub compute_units: u32,
    /// Work-items that run in lockstep: a warp, wavefront or sub-group.
    pub warp_size: u32,
    /// Whether kernels may use `double`.
    pub has_fp64: bool,
    /// Limits on a launch.
    pub limits: Limits,
    /// Its place on the PCI bus, if it has one and the driver tells.
    pub pci_address: Option<PciAddress>,
    /// The NUMA node whose cores and memory are nearest to it, if the system tells. A plugin may
    /// leave it to the engine, which looks up `pci_address`.
    pub numa_node: Option<u32>,
}

impl DeviceInfo {
    /// A device of one compute unit, for a plugin to fill in further.
    pub fn new(name: impl Into<String>, target: Target) -> Self {
        Self {
            name: name.into(),
            target,
            vendor: String::new(),
            vendor_id: 0,
            uid: String::new(),
            driver_version: String::new(),
            memory_bytes: 0,
            compute_units: 1,
            warp_size: 1,
            has_fp64: true,
            limits: Limits::default(),
            pci_address: None,
            numa_node: None,
        }
    }
}

/// A device's limits on a launch. A kernel's own may be lower.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Groups along x, y and z.
    pub groups: [u32; 3],
    /// Work-items of one group along x, y and z.
    pub group_size: [u32; 3],
    /// Work-items of one group in all.
    pub group_items: u32,
    /// Work-items of the whole grid along x, y and z.
    pub grid_items: [u64; 3],
    /// Static plus dynamic shared memory of one group, in bytes.
    pub shared_bytes: u32,
    /// Work-items that one compute unit holds at once.
    pub items_per_unit: u32,
    /// Whether a launch can be cooperative, so that all of its groups run at the same time.
    pub has_cooperative_launch: bool,
    /// Whether a launch can put its groups into clusters.
    pub has_clusters: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            groups: [u32::MAX; 3],
            group_size: [1024; 3],
            group_items: 1024,
            grid_items: [u64::MAX; 3],
            shared_bytes: 0,
            items_per_unit: 1024,
            has_cooperative_launch: false,
            has_clusters: false,
        }
    }
}

/// A property that is slow to ask for, or that few programs need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// The highest core clock, in MHz.
    ClockMhz,
    /// The highest memory clock, in MHz.
    MemoryClockMhz,
    /// The shared memory that a group may take without a kernel opting into more, in bytes.
    DefaultSharedBytes,
    /// The largest single allocation, in bytes.
    MaxAllocationBytes,
    /// The rate of the clock that device code reads, in Hz.
    TimestampHz,
    /// 1 if kernels can use any ordinary host address, and otherwise 0.
    UnifiedSharedMemory,
    /// 0 if the GPU drops atomics on pinned and registered memory, as on a board without PCIe
    /// atomics, and otherwise 1.
    PinnedAtomics,
}

/// A device as its driver names it, for a program that calls that driver too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NativeDevice {
    /// A device of CUDA.
    Cuda {
        /// Its `CUdevice`.
        device: i32,
        /// The `CUcontext` that holds its memory and streams.
        context: usize,
    },
    /// A `hipDevice_t`.
    Hip(i32),
    /// The handle in an `hsa_agent_t`.
    Hsa(u64),
}

/// What the engine may leave to a started device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Abilities {
    /// Devices of one type with the same number share their pinned memory, and wait for each
    /// other's events. The address of the driver's state that they share is a good choice.
    pub domain: usize,
    /// The number by which the other devices of its domain name it as a peer. With `None` that is
    /// its place in the list of [`discover`](super::Plugin::discover).
    pub peer_index: Option<usize>,
    /// Device memory is ordinary host memory, and the device can use any host address.
    pub is_host: bool,
    /// Up to this many bytes, [`copy`](super::Queues::copy) takes an ordinary host address as its
    /// source, and has consumed the data when it returns.
    pub direct_upload_bytes: usize,
    /// A host callback that blocks holds up its own queue only.
    pub independent_callbacks: bool,
    /// Peers reach only what [`allocate`](super::Memory::allocate) gave: not a program's variables,
    /// nor another library's memory.
    pub peers_need_own_allocations: bool,
    /// Copies reach all of a loaded image's data, and not only the variables that it exports.
    pub copies_unexported_data: bool,
    /// Loading and unloading an image run its constructors and destructors.
    pub runs_constructors: bool,
    /// The driver has no managed memory that keeps the promises of [`Memory`](super::Memory), so
    /// the engine allocates pinned memory in its place.
    pub managed_is_pinned: bool,
    /// Freeing, unregistering and unloading wait for all of the device's work, and hold up other
    /// threads meanwhile. The engine puts them off until the device is idle.
    pub releases_wait_for_device: bool,
    /// A run of launches costs less than its launches do one by one. The engine then collects
    /// launches that come close together, for [`submit_accepted`](super::Queues::submit_accepted).
    pub batches_launches: bool,
    /// It takes [`prefetch`](super::Queues::prefetch). Otherwise the engine leaves such hints out.
    pub prefetches: bool,
    /// A caller that has about this many unfinished operations on one queue waits in the engine,
    /// where it learns of a lost device.
    pub most_queued: usize,
    /// How long a wait polls before it sleeps in [`wait_for_event`](super::Events::wait_for_event).
    pub spin: Duration,
    /// The driver's own name for the device, which OpenMP's interop objects give out.
    pub native: Option<NativeDevice>,
}

impl Default for Abilities {
    fn default() -> Self {
        Self {
            domain: 0,
            peer_index: None,
            is_host: false,
            direct_upload_bytes: 0,
            independent_callbacks: false,
            peers_need_own_allocations: false,
            copies_unexported_data: false,
            runs_constructors: false,
            managed_is_pinned: false,
            releases_wait_for_device: false,
            batches_launches: false,
            prefetches: false,
            most_queued: 32_768,
            spin: Duration::from_micros(100),
            native: None,
        }
    }
}
