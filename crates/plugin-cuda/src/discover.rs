//! Loading the driver and listing its GPUs.

use crate::driver::Driver;
use crate::mappings::Mappings;
use crate::status::Failure;
use crate::sys::*;
use offload_image::Target;
use offload_support::call;
use plugin_core::backend::{Backend, DeviceInfo, Unavailable, UnavailableCause};
use plugin_core::support::{DriverLibrary, denied_device_node};
use std::ffi::{CStr, c_int};

/// The name without a version is often the toolkit's link stub, so it comes last.
const LIBRARIES: [&str; 2] = ["libcuda.so.1", "libcuda.so"];
const OLDEST_MAJOR: u32 = 11;
const NVIDIA_PCI_ID: u32 = 0x10de;

/// A driver that has started, and its GPUs.
pub struct System {
    pub driver: Driver,
    pub gpus: Vec<Gpu>,
    pub mappings: Mappings,
}

pub struct Gpu {
    pub id: CUdevice,
    pub info: DeviceInfo,
}

impl System {
    pub fn discover() -> Result<Self, Unavailable> {
        let remedy = "install NVIDIA's driver, or give the container access to it";
        // SAFETY: these names are those of NVIDIA's driver.
        let library = unsafe { DriverLibrary::open(Backend::Cuda, &LIBRARIES, remedy) }?;
        // SAFETY: the library is a CUDA driver.
        let (driver, version) = unsafe { load(&library) }?;
        let gpus = list(&driver, version).map_err(explain)?;
        if gpus.is_empty() {
            return Err(no_device("the driver lists no GPU"));
        }
        Ok(Self {
            driver,
            gpus,
            mappings: Mappings::default(),
        })
    }
}

/// The driver's functions and the newest CUDA version that it supports, if it is new enough.
///
/// # Safety
/// `library` is a CUDA driver.
unsafe fn load(library: &DriverLibrary) -> Result<(Driver, (u32, u32)), Unavailable> {
    let unusable = |flaw: String| {
        let details = format!("{flaw}; install one for CUDA {OLDEST_MAJOR}.0 or later");
        unavailable(UnavailableCause::DriverFailed, details)
    };
    let symbol = |name: &str| library.symbol(name);
    // SAFETY: a CUDA driver's symbols have the declared types.
    let diagnostics = unsafe { Diagnostics::find(symbol) }
        .map_err(|name| unusable(format!("the driver lacks {name}")))?;

    let mut version: c_int = 0;
    // SAFETY: it may be called before `cuInit`.
    unsafe { call!(diagnostics, cuDriverGetVersion(&mut version)) }.map_err(explain)?;
    let version = version.max(0).cast_unsigned();
    let (major, minor) = (version / 1000, version % 1000 / 10);
    let subject = format!("the driver for CUDA {major}.{minor}");
    if major < OLDEST_MAJOR {
        return Err(unusable(format!("{subject} is too old")));
    }

    // SAFETY: a CUDA driver's symbols have the declared types.
    let functions = unsafe { Functions::find(symbol) }
        .map_err(|name| unusable(format!("{subject} lacks {name}")))?;
    Ok((
        Driver {
            diagnostics,
            functions,
        },
        (major, minor),
    ))
}

fn list(driver: &Driver, version: (u32, u32)) -> Result<Vec<Gpu>, Failure<'_>> {
    let mut count: c_int = 0;
    // SAFETY: the flags must be 0, and the count is asked for afterwards.
    unsafe {
        call!(driver, cuInit(0))?;
        call!(driver, cuDeviceGetCount(&mut count))?;
    }
    (0..count)
        .map(|ordinal| describe(driver, ordinal, version))
        .collect()
}

/// Describes one GPU. Clock rates are left out, because the driver is slow to read them from the GPU.
fn describe(driver: &Driver, ordinal: c_int, version: (u32, u32)) -> Result<Gpu, Failure<'_>> {
    let mut id: CUdevice = 0;
    let mut name = [0u8; 256];
    let mut bus_id = [0u8; 32];
    let mut uuid = CUuuid { bytes: [0; 16] };
    let mut memory_bytes: usize = 0;
    // SAFETY: the driver has started, and each text is longer than its stated capacity.
    unsafe {
        call!(driver, cuDeviceGet(&mut id, ordinal))?;
        call!(driver, cuDeviceGetName(name.as_mut_ptr().cast(), 255, id))?;
        call!(driver, cuDeviceTotalMem_v2(&mut memory_bytes, id))?;
        // A GPU that is on no PCI bus leaves the text empty.
        _ = call!(
            driver,
            cuDeviceGetPCIBusId?(bus_id.as_mut_ptr().cast(), 31, id)
        );
        // Only the newer function tells the partitions of one GPU apart.
        let newer = call!(driver, cuDeviceGetUuid_v2?(&mut uuid, id));
        newer.or_else(|_| call!(driver, cuDeviceGetUuid(&mut uuid, id)))?;
    }
    let ask = |which| driver.attribute(id, which);
    let sm = ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
        + ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let (major, minor) = version;
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
    let target = Target::nvidia(sm).with_cuda_driver(major, minor);
    let mut info = DeviceInfo::new(name.to_string_lossy(), target);
    info.vendor = "NVIDIA".into();
    info.vendor_id = NVIDIA_PCI_ID;
    info.uid = uid(uuid);
    info.driver_version = format!("{major}.{minor}");
    info.memory_bytes = memory_bytes as u64;
    info.compute_units = ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
    info.warp_size = ask(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?;
    info.limits.groups = [
        ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
        ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
        ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
    ];
    info.limits.group_size = [
        ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
        ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
        ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
    ];
    info.limits.group_items = ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
    info.limits.items_per_unit = ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
    // GPUs that cannot opt into more may report 0 for it.
    info.limits.shared_bytes = ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
        .max(ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?);
    // This call came with CUDA 11.8, and makes both kinds of launch.
    let takes_attributes = driver.cuLaunchKernelEx.is_some();
    info.limits.has_cooperative_launch =
        takes_attributes && ask(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? != 0;
    info.limits.has_clusters = takes_attributes && sm >= 90;
    let bus_id = CStr::from_bytes_until_nul(&bus_id).unwrap_or_default();
    info.pci_address = bus_id.to_string_lossy().parse().ok();
    Ok(Gpu { id, info })
}

/// Formats a GPU's UUID as `nvidia-smi -L` prints it.
fn uid(uuid: CUuuid) -> String {
    let bytes: [u8; 16] = uuid.bytes.map(|byte| byte.to_ne_bytes()[0]);
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    let parts = [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &hex[part]);
    format!("GPU-{}", parts.join("-"))
}

fn explain(failure: Failure<'_>) -> Unavailable {
    use UnavailableCause::{DriverFailed, Forked, NoDriver, NoPermission};
    let (cause, remedy) = match failure.status {
        CUDA_ERROR_NO_DEVICE => return no_device(&failure.to_string()),
        CUDA_ERROR_STUB_LIBRARY => {
            let details = "the libcuda that was found is the toolkit's link stub; install \
                 NVIDIA's driver, and take the `stubs` folder out of LD_LIBRARY_PATH";
            return unavailable(NoDriver, details.into());
        }
        CUDA_ERROR_NOT_PERMITTED => (NoPermission, "ask for access to the GPU"),
        CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => (
            DriverFailed,
            "libcuda and the kernel module differ; restart the machine after a driver update",
        ),
        CUDA_ERROR_NOT_INITIALIZED => (
            Forked,
            "CUDA does not work in a child that was forked after its parent used it",
        ),
        _ => match denied(&failure.to_string()) {
            Some(denied) => return denied,
            None => (DriverFailed, "see whether nvidia-smi works"),
        },
    };
    unavailable(cause, format!("{failure}; {remedy}"))
}

/// Explains why no GPU is listed. The driver has one status for hidden, forbidden and absent GPUs.
fn no_device(finding: &str) -> Unavailable {
    denied(finding).unwrap_or_else(|| {
        let remedy = match std::env::var_os("CUDA_VISIBLE_DEVICES") {
            Some(visible) => format!("CUDA_VISIBLE_DEVICES is {visible:?}, which may hide them"),
            None => "see whether nvidia-smi lists one".into(),
        };
        unavailable(UnavailableCause::NoDevice, format!("{finding}; {remedy}"))
    })
}

fn denied(finding: &str) -> Option<Unavailable> {
    // Other nodes, such as nvidia-modeset, may be closed to a user who can compute.
    let node = ["nvidiactl", "nvidia-uvm", "nvidia0"]
        .into_iter()
        .find_map(|name| denied_device_node("/dev", name))?;
    let node = node.display();
    let details =
        format!("{finding}; this user may not open {node}, so join the group that owns it");
    Some(unavailable(UnavailableCause::NoPermission, details))
}

fn unavailable(cause: UnavailableCause, details: String) -> Unavailable {
    Unavailable::new(Backend::Cuda, cause, details)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uid_keeps_leading_zeros_and_high_bits() {
        let bytes = std::array::from_fn(|index| (index * 0x11) as _);
        let expected = "GPU-00112233-4455-6677-8899-aabbccddeeff";
        assert_eq!(uid(CUuuid { bytes }), expected);
    }
}
