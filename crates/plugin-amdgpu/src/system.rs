//! What both drivers need from the machine: their libraries, and the reason when they cannot start.

use libloading::Library;
use offload_image::Target;
use plugin_core::backend::{Backend, DeviceInfo, Unavailable, UnavailableCause};
use plugin_core::support::{denied_device_node, open_library};
use plugin_core::{Result, error};
use std::fmt::Display;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const KERNEL_DRIVER: &str = "/dev/kfd";
/// What ROCm uses in its place under WSL.
const WSL_DRIVER: &str = "/dev/dxg";
const PCI_VENDOR: u32 = 0x1002;

pub fn unavailable(cause: UnavailableCause, details: impl Into<String>) -> Unavailable {
    Unavailable::new(Backend::Amdgpu, cause, details)
}

fn open_kernel_driver() -> Result<(), ErrorKind> {
    let opened = File::options().read(true).write(true).open(KERNEL_DRIVER);
    opened.map(drop).map_err(|error| error.kind())
}

/// Opens the first of `names` under `ROCM_PATH`, else on the loader's path, else in ROCm's usual folder.
pub fn open_rocm_library(names: &[&str]) -> Result<Library, Unavailable> {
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
    let paths: Vec<PathBuf> = folders
        .chain([PathBuf::new(), "/opt/rocm/lib".into()])
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)))
        .collect();
    let remedy = "install ROCm, or set ROCM_PATH to its folder";
    // SAFETY: these are the names of AMD's libraries.
    unsafe { open_library(Backend::Amdgpu, &paths, remedy) }
}

pub fn too_old(library: &str, function: &str) -> Unavailable {
    let details = format!("{library} lacks {function}; install ROCm 6.0 or newer");
    unavailable(UnavailableCause::DriverFailed, details)
}

/// Why a driver found no GPU. ROCm gives one status for many causes, so the device nodes are
/// tried; `otherwise` stands if nothing is wrong with them.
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

/// The text in a driver's fixed-size field, which a NUL ends unless it is full.
pub fn text(field: &[u8]) -> String {
    let end = memchr::memchr(0, field).unwrap_or(field.len());
    String::from_utf8_lossy(&field[..end]).trim().to_owned()
}

/// The name that C functions take.
pub fn c_name(name: String) -> Result<std::ffi::CString> {
    std::ffi::CString::new(name).map_err(|_| error!(InvalidArgument, "a name holds a NUL"))
}
