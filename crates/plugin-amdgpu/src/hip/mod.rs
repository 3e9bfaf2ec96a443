//! The HIP driver: most methods are one call of HIP's.

mod api;
mod boxes;
mod captures;
mod copies;
mod events;
mod exit;
mod forks;
mod image;
mod memory;
mod programs;
mod queues;
mod stack;
mod stages;
mod streams;
mod sys;

use crate::settings::MAX_PRIVATE_BYTES;
use crate::{Listed, system};
use api::Api;
use offload_support::{HostWork, call, loader};
use parking_lot::Mutex;
use plugin_core::Result;
use plugin_core::backend::{
    Abilities, Detail, Device, DeviceInfo, NativeDevice, Unavailable, UnavailableCause,
};
use stack::Stack;
use stages::Stages;
use std::ffi::c_int;
use std::sync::Arc;
use streams::Stream;
use sys::*;

const LIBRARIES: [&str; 2] = ["libamdhip64.so.7", "libamdhip64.so.6"];
const FIRST_WITH_VERSION_6: (c_int, c_int) = (6, 3);
const FIRST_WITH_GENERIC_TARGETS: (c_int, c_int) = (6, 4);
/// Earlier versions accept a limit of over 16 KiB for the stack, and then launch with 16 KiB.
const FIRST_WITH_LARGE_STACKS: (c_int, c_int) = (6, 4);

pub fn discover() -> Result<Vec<Box<dyn Listed>>, Unavailable> {
    let is_first_user = !LIBRARIES.into_iter().any(loader::is_loaded);
    let library = system::open_rocm_library(&LIBRARIES)?;
    // SAFETY: these are the names of HIP's library.
    let api = Arc::new(unsafe { Api::load(&library) }?);
    let gpus = list(Arc::clone(&api))
        .map_err(|error| system::explain(UnavailableCause::DriverFailed, error))?;
    if !gpus.is_empty() {
        // SAFETY: the library is HIP's, and has listed its devices.
        unsafe { exit::wait_at_exit(&library, api, is_first_user) };
    }
    Ok(gpus)
}

fn list(api: Arc<Api>) -> Result<Vec<Box<dyn Listed>>> {
    let (mut count, mut version): (c_int, c_int) = (0, 0);
    // SAFETY: each call writes one integer.
    unsafe {
        let status = (api.hipGetDeviceCount)(&mut count);
        if !api.answer("hipGetDeviceCount", status, hipErrorNoDevice)? {
            return Ok(Vec::new());
        }
        call!(api, hipRuntimeGetVersion(&mut version))?;
    }
    let release = (version / 10_000_000, version / 100_000 % 100);
    let describe = |ordinal: c_int| -> Result<Box<dyn Listed>> {
        let mut bus_id = [0; 32];
        // SAFETY: the properties are plain data, which the call fills, and the text has that capacity.
        let properties = unsafe {
            let mut properties: hipDeviceProp_tR0600 = std::mem::zeroed();
            call!(api, hipGetDevicePropertiesR0600(&mut properties, ordinal))?;
            let capacity = bus_id.len() as c_int;
            call!(
                api,
                hipDeviceGetPCIBusId(bus_id.as_mut_ptr(), capacity, ordinal)
            )?;
            properties
        };
        let text = |field: &[std::ffi::c_char]| {
            offload_support::text::from_driver(bytemuck::cast_slice(field))
        };
        let mut info = system::describe(
            text(&properties.name),
            &text(&properties.gcnArchName),
            release >= FIRST_WITH_VERSION_6,
            release >= FIRST_WITH_GENERIC_TARGETS,
        )?;
        info.uid = format!("GPU-{}", text(&properties.uuid.bytes));
        info.pci_address = text(&bus_id).parse().ok();
        info.driver_version = format!("HIP {}.{}.{}", release.0, release.1, version % 100_000);
        info.memory_bytes = properties.totalGlobalMem as u64;
        let units = units_per_multiprocessor(&properties);
        info.compute_units = properties.multiProcessorCount as u32 * units;
        info.warp_size = properties.warpSize as u32;
        // `hipModuleLaunchKernel` limits the y and z ids to 16 bits, whatever the properties say.
        let groups: [u32; 3] = std::array::from_fn(|axis| {
            system::GRID_OF_SHORT_IDS[axis].min(properties.maxGridSize[axis] as u32)
        });
        system::limit_grid(&mut info, groups);
        let limits = &mut info.limits;
        limits.group_size = properties.maxThreadsDim.map(|size| size as u32);
        limits.group_items = properties.maxThreadsPerBlock as u32;
        limits.shared_bytes = properties.sharedMemPerBlock as u32;
        limits.items_per_unit = properties.maxThreadsPerMultiProcessor as u32 / units;
        let atomics = attribute(&api, ordinal, hipDeviceAttributeHostNativeAtomicSupported)?;
        Ok(Box::new(ListedDevice {
            api: Arc::clone(&api),
            ordinal,
            release,
            has_pcie_atomics: atomics != 0,
            info,
        }))
    };
    (0..count).map(describe).collect()
}

fn attribute(api: &Api, ordinal: c_int, which: u32) -> Result<c_int> {
    let mut value = 0;
    // SAFETY: the call writes one integer.
    unsafe { call!(api, hipDeviceGetAttribute(&mut value, which, ordinal)) }?;
    Ok(value)
}

/// How many compute units HIP counts as one multiprocessor. On RDNA it counts pairs, unless its
/// variable `GPU_ENABLE_WGP_MODE` is 0. One unit there holds at most 40 waves, and a pair at least 64.
fn units_per_multiprocessor(properties: &hipDeviceProp_tR0600) -> u32 {
    let is_pair = properties.warpSize == 32 && properties.maxThreadsPerMultiProcessor >= 64 * 32;
    1 + u32::from(is_pair)
}

#[derive(Debug)]
struct ListedDevice {
    api: Arc<Api>,
    ordinal: c_int,
    /// HIP's major and minor version.
    release: (c_int, c_int),
    has_pcie_atomics: bool,
    info: DeviceInfo,
}

impl ListedDevice {
    fn has_pinned_atomics(&self) -> bool {
        self.has_pcie_atomics || system::has_atomics_fallback(self.info.target.processor())
    }
}

impl Listed for ListedDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn detail(&self, detail: Detail) -> Option<u64> {
        let which = match detail {
            Detail::ClockMhz => hipDeviceAttributeClockRate,
            Detail::MemoryClockMhz => hipDeviceAttributeMemoryClockRate,
            Detail::TimestampHz => hipDeviceAttributeWallClockRate,
            Detail::PinnedAtomics => return Some(self.has_pinned_atomics().into()),
            _ => return None,
        };
        let kilohertz = attribute(&self.api, self.ordinal, which).ok()?;
        let hertz = u64::try_from(kilohertz).ok()? * 1000;
        Some(if detail == Detail::TimestampHz {
            hertz
        } else {
            hertz / 1_000_000
        })
    }

    fn start(&self) -> Result<Box<dyn Device>> {
        Ok(Box::new(HipDevice {
            api: Arc::clone(&self.api),
            ordinal: self.ordinal,
            has_pcie_atomics: self.has_pcie_atomics,
            has_pinned_atomics: self.has_pinned_atomics(),
            max_stack_bytes: match self.release >= FIRST_WITH_LARGE_STACKS {
                true => MAX_PRIVATE_BYTES as usize,
                false => 16 << 10,
            },
            stack: Arc::default(),
            stages: Stages::new(&self.api),
            idle_streams: Mutex::default(),
            running_callbacks: HostWork::default(),
        }))
    }
}

#[derive(Debug)]
struct HipDevice {
    api: Arc<Api>,
    ordinal: c_int,
    /// Whether the bus carries the GPU's atomics to the host's memory.
    has_pcie_atomics: bool,
    /// Whether they work on fine-grained host memory, which some GPUs manage without the bus.
    has_pinned_atomics: bool,
    /// The most private memory that a kernel with a dynamic stack really gets.
    max_stack_bytes: usize,
    stack: Arc<Mutex<Stack>>,
    stages: Arc<Stages>,
    /// Streams for captures and prefetches. They are kept, since a library's handle may still name one.
    idle_streams: Mutex<Vec<Arc<Stream>>>,
    running_callbacks: HostWork,
}

impl HipDevice {
    /// Runs `work` with this device current, and leaves the thread's choice as other libraries made it.
    #[inline]
    fn enter<T>(&self, work: impl FnOnce(&Api) -> Result<T>) -> Result<T> {
        let (api, mut previous): (&Api, c_int) = (self.api.running()?, 0);
        // SAFETY: these calls take and write only integers.
        unsafe {
            call!(api, hipGetDevice(&mut previous))?;
            if previous == self.ordinal {
                return work(api);
            }
            call!(api, hipSetDevice(self.ordinal))?;
            let result = work(api);
            // The work has been done, so its result must be returned even if this call fails.
            _ = call!(api, hipSetDevice(previous));
            result
        }
    }

    /// Like [`enter`](Self::enter), for calls that must be [relaxed](Api::relaxed).
    fn enter_relaxed<T>(&self, work: impl FnOnce(&Api) -> Result<T>) -> Result<T> {
        self.enter(|api| api.relaxed(|| work(api)))
    }

    fn limit(&self, which: u32) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: the call writes one integer.
        self.enter(|api| unsafe { call!(api, hipDeviceGetLimit(&mut bytes, which)) })?;
        Ok(bytes)
    }

    fn set_limit(&self, which: u32, bytes: usize) -> Result<()> {
        // SAFETY: the call takes only integers.
        self.enter(|api| unsafe { call!(api, hipDeviceSetLimit(which, bytes)) })
    }
}

impl Device for HipDevice {
    fn abilities(&self) -> Abilities {
        let mut abilities = Abilities::default();
        abilities.domain = Arc::as_ptr(&self.api).addr();
        abilities.peer_index = Some(self.ordinal as usize);
        abilities.native = Some(NativeDevice::Hip(self.ordinal));
        abilities.releases_wait_for_device = true;
        abilities.peers_need_own_allocations = true;
        abilities.prefetches = true;
        // Streams share rings of 16,384 packets. HIP 7 waits for room in one for ever if a kernel faults meanwhile.
        abilities.most_queued = 2048;
        abilities
    }
}
