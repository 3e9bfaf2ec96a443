//! What both drivers need from the machine: their libraries, and the reason when they cannot start.

use offload_image::Target;
use offload_support::loader;
use plugin_core::backend::{Backend, DeviceInfo, Unavailable, UnavailableCause};
use plugin_core::support::{DriverLibrary, denied_device_node};
use plugin_core::{Result, error};
use std::fmt::Display;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const KERNEL_DRIVER: &str = "/dev/kfd";
/// The device node that ROCm opens instead under WSL.
const WSL_DRIVER: &str = "/dev/dxg";
const PCI_VENDOR: u32 = 0x1002;
/// The largest grid, in groups, whose y and z ids fit 16 bits each.
pub const GRID_OF_SHORT_IDS: [u32; 3] = [u32::MAX, 1 << 16, 1 << 16];
/// The families that give each id of a group 32 bits. On later ones, y and z share one register.
const WITH_LONG_IDS: [&str; 5] = ["gfx7", "gfx8", "gfx9", "gfx10", "gfx11"];
/// The families whose bus controller makes a load and a store of an atomic that the link cannot carry.
const WITH_ATOMICS_FALLBACK: [&str; 3] = ["gfx94", "gfx95", "gfx12"];

pub fn unavailable(cause: UnavailableCause, details: impl Into<String>) -> Unavailable {
    Unavailable::new(Backend::Amdgpu, cause, details)
}

fn open_kernel_driver() -> Result<(), ErrorKind> {
    let opened = File::options().read(true).write(true).open(KERNEL_DRIVER);
    opened.map(drop).map_err(|error| error.kind())
}

/// Opens the first of `names` under `ROCM_PATH`, else on the loader's path, else in ROCm's usual folder.
/// A copy that the process has loaded, such as PyTorch's, comes first: two copies share no streams.
pub fn open_rocm_library(names: &[&str]) -> Result<DriverLibrary, Unavailable> {
    // Loading ROCm takes milliseconds, which a machine with other GPUs should not pay.
    if open_kernel_driver() == Err(ErrorKind::NotFound) && !Path::new(WSL_DRIVER).exists() {
        let details = format!(
            "there is no {KERNEL_DRIVER}; \
             install ROCm and load the amdgpu kernel module, or pass {KERNEL_DRIVER} and /dev/dri to the container"
        );
        return Err(unavailable(UnavailableCause::NoDriver, details));
    }
    let chosen = std::env::var_os("ROCM_PATH").filter(|path| !path.is_empty());
    let folders = chosen.map(|path| Path::new(&path).join("lib")).into_iter();
    let installed = folders
        .chain([PathBuf::new(), "/opt/rocm/lib".into()])
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    let loaded = names.iter().filter(|name| loader::is_loaded(name));
    let paths: Vec<PathBuf> = loaded.map(PathBuf::from).chain(installed).collect();
    let remedy = "install ROCm, or set ROCM_PATH to its folder";
    // SAFETY: these are the names of AMD's libraries.
    unsafe { DriverLibrary::open(Backend::Amdgpu, &paths, remedy) }
}

pub fn too_old(library: &str, function: &str) -> Unavailable {
    let details = format!("{library} lacks {function}; install ROCm 6.0 or newer");
    unavailable(UnavailableCause::DriverFailed, details)
}

/// Why a driver found no GPU. ROCm gives one status for many causes, so the device nodes are
/// tried first. If they can be opened, the cause is `otherwise`.
pub fn explain(otherwise: UnavailableCause, failure: impl Display) -> Unavailable {
    let denied: Option<PathBuf> = match open_kernel_driver() {
        Err(ErrorKind::PermissionDenied) => Some(KERNEL_DRIVER.into()),
        _ => denied_device_node("/dev/dri", "renderD"),
    };
    let Some(node) = denied else {
        return unavailable(otherwise, failure.to_string());
    };
    let details = format!(
        "this user may not open {}; join the group that owns it (render or video), and log in again",
        node.display()
    );
    unavailable(UnavailableCause::NoPermission, details)
}

/// A GPU with the target ID `id`, under a runtime that loads such code objects.
pub fn describe(
    product: String,
    id: &str,
    loads_version_6: bool,
    loads_generic: bool,
) -> Result<DeviceInfo> {
    let target = Target::amd(id)
        .map_err(|cause| error!(Driver, "ROCm names the target {id:?}: {cause}"))?
        .with_max_code_object_version(if loads_version_6 { 6 } else { 5 })
        .with_generic_targets(loads_generic);
    // libdrm has no product name for a GPU that is newer than it.
    let name = if product.is_empty() {
        target.processor().to_owned()
    } else {
        product
    };
    let mut info = DeviceInfo::new(name, target);
    info.vendor = "AMD".into();
    info.vendor_id = PCI_VENDOR;
    Ok(info)
}

/// Sets the largest grid. The `stated` size counts groups, as HIP reads it: ROCr gives either
/// 65,535 along y and z or no limit at all, and a packet always has 32 bits for the work-items.
pub fn limit_grid(info: &mut DeviceInfo, stated: [u32; 3]) {
    let processor: &str = info.target.processor();
    let has_long_ids = WITH_LONG_IDS.iter().any(|old| processor.starts_with(old));
    info.limits.groups = if has_long_ids {
        stated
    } else {
        std::array::from_fn(|axis| stated[axis].min(GRID_OF_SHORT_IDS[axis]))
    };
    info.limits.grid_items = [u32::MAX.into(); 3];
}

/// Whether this processor's atomics on fine-grained host memory work even without PCIe atomics.
pub fn has_atomics_fallback(processor: &str) -> bool {
    (WITH_ATOMICS_FALLBACK.iter()).any(|family| processor.starts_with(family))
}

/// `name` as the C string that a driver takes.
pub fn c_name(name: String) -> Result<std::ffi::CString> {
    std::ffi::CString::new(name).map_err(|_| error!(InvalidArgument, "a name holds a NUL"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid(id: &str, stated: [u32; 3]) -> ([u32; 3], [u64; 3]) {
        let mut info = describe(String::new(), id, true, true).unwrap();
        limit_grid(&mut info, stated);
        (info.limits.groups, info.limits.grid_items)
    }

    #[test]
    fn group_ids_along_y_and_z_fit_16_bits_from_gfx12_on() {
        for id in ["gfx1200", "gfx1250"] {
            assert_eq!(grid(id, [u32::MAX; 3]).0, [u32::MAX, 65_536, 65_536]);
        }
        for id in ["gfx90a", "gfx942:xnack-", "gfx1030", "gfx1151"] {
            assert_eq!(grid(id, [u32::MAX; 3]).0, [u32::MAX; 3]);
        }
    }

    #[test]
    fn a_stated_limit_counts_groups() {
        let stated = [i32::MAX as u32, 65_535, 65_535];
        for id in ["gfx942", "gfx1201"] {
            assert_eq!(grid(id, stated), (stated, [0xffff_ffff; 3]));
        }
    }
}
