//! The HIP driver: most methods are one call of HIP's.

mod api;
mod boxes;
mod captures;
mod events;
mod exit;
mod memory;
mod programs;
mod queues;
mod streams;
mod sys;

use crate::settings::{DYNAMIC_STACK_BYTES, MAX_PRIVATE_BYTES};
use crate::{Listed, system};
use api::Api;
use offload_support::{HostWork, call};
use parking_lot::Mutex;
use plugin_core::Result;
use plugin_core::backend::{
    Abilities, Detail, Device, DeviceInfo, NativeDevice, Unavailable, UnavailableCause,
};
use std::ffi::c_int;
use std::sync::Arc;
use streams::{OwnStreams, Stream};
use sys::*;

const FIRST_WITH_VERSION_6: (c_int, c_int) = (6, 3);
const FIRST_WITH_GENERIC_TARGETS: (c_int, c_int) = (6, 4);
/// Earlier versions accept a limit of over 16 KiB for the stack, and then launch with 16 KiB.
const FIRST_WITH_LARGE_STACKS: (c_int, c_int) = (6, 4);

pub fn discover() -> Result<Vec<Box<dyn Listed>>, Unavailable> {
    let library = system::open_rocm_library(&["libamdhip64.so.7", "libamdhip64.so.6"])?;
    // SAFETY: these are the names of HIP's library.
    let api = Arc::new(unsafe { Api::load(&library) }?);
    let gpus = list(api).map_err(|error| system::explain(UnavailableCause::DriverFailed, error))?;
    if !gpus.is_empty() {
        // SAFETY: the library is HIP's, and has listed its devices.
        unsafe { exit::wait_for_event_thread_at_exit(&library) };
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
        info.compute_units = properties.multiProcessorCount as u32;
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
        limits.items_per_unit = properties.maxThreadsPerMultiProcessor as u32;
        let device = HipDevice {
            api: Arc::clone(&api),
            ordinal,
            max_stack_bytes: match release >= FIRST_WITH_LARGE_STACKS {
                true => MAX_PRIVATE_BYTES as usize,
                false => 16 << 10,
            },
            own_streams: Arc::default(),
            capture_streams: Arc::default(),
            running_callbacks: HostWork::default(),
        };
        Ok(Box::new(ListedDevice { device, info }))
    };
    (0..count).map(describe).collect()
}

#[derive(Debug)]
struct ListedDevice {
    device: HipDevice,
    info: DeviceInfo,
}

impl Listed for ListedDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn detail(&self, detail: Detail) -> Option<u64> {
        let attribute = match detail {
            Detail::ClockMhz => hipDeviceAttributeClockRate,
            Detail::MemoryClockMhz => hipDeviceAttributeMemoryClockRate,
            Detail::TimestampHz => hipDeviceAttributeWallClockRate,
            _ => return None,
        };
        let (HipDevice { api, ordinal, .. }, mut kilohertz) = (&self.device, 0);
        // SAFETY: the call writes one integer.
        unsafe {
            call!(
                api,
                hipDeviceGetAttribute(&mut kilohertz, attribute, *ordinal)
            )
        }
        .ok()?;
        let hertz = u64::try_from(kilohertz).ok()? * 1000;
        Some(if detail == Detail::TimestampHz {
            hertz
        } else {
            hertz / 1_000_000
        })
    }

    fn start(&self) -> Result<Box<dyn Device>> {
        // HIP's own default of 1 KiB is too little for the kernels that run under HSA.
        (self.device).raise_limit(hipLimitStackSize, DYNAMIC_STACK_BYTES as usize)?;
        Ok(Box::new(HipDevice {
            running_callbacks: HostWork::default(),
            capture_streams: Arc::default(),
            ..self.device.clone()
        }))
    }
}

#[derive(Clone, Debug)]
struct HipDevice {
    api: Arc<Api>,
    ordinal: c_int,
    /// The most stack that a launch really gets.
    max_stack_bytes: usize,
    own_streams: Arc<OwnStreams>,
    /// Idle streams for captures. They are kept, since a library's handle may still name one.
    capture_streams: Arc<Mutex<Vec<Arc<Stream>>>>,
    running_callbacks: HostWork,
}

impl HipDevice {
    /// Runs `work` with this device current, and leaves the thread's choice as other libraries made it.
    #[inline]
    fn enter<T>(&self, work: impl FnOnce(&Api) -> Result<T>) -> Result<T> {
        let (api, mut previous): (&Api, c_int) = (&self.api, 0);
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

    fn limit(&self, which: u32) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: the call writes one integer.
        self.enter(|api| unsafe { call!(api, hipDeviceGetLimit(&mut bytes, which)) })?;
        Ok(bytes)
    }

    /// Makes a limit at least `bytes`.
    fn raise_limit(&self, which: u32, bytes: usize) -> Result<()> {
        // The limits are the process's, and one thread must not undo what another has raised.
        static RAISING: Mutex<()> = Mutex::new(());
        let _raising = RAISING.lock();
        let bytes = bytes.max(self.limit(which)?);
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
        abilities.runs_constructors = true;
        abilities.prefetches = true;
        abilities
    }
}
