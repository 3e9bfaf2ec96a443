//! The routines that tell a program about its devices. None of them starts one.

use super::{count, find, numbered};
use crate::device::Device;
use crate::report;
use offload_support::text::escaped;
use std::ffi::{CStr, c_char};
use std::io::Write;

const HOST_UID: &CStr = c"HOST";
/// `omp_invalid_device`.
const INVALID_DEVICE: i32 = -2;

/// libomp's own `omp_get_num_devices` hides ours, and calls this.
#[unsafe(no_mangle)]
extern "C" fn __tgt_get_num_devices() -> i32 {
    report::or_fatal("omp_get_num_devices", || Ok(count() as i32))
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_num_devices() -> i32 {
    __tgt_get_num_devices()
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_initial_device() -> i32 {
    __tgt_get_num_devices()
}

/// A GPU's code has a function of its own, so the caller is on the host.
#[unsafe(no_mangle)]
extern "C" fn omp_get_device_num() -> i32 {
    __tgt_get_num_devices()
}

/// # Safety
/// `uid` is null or a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn omp_get_device_from_uid(uid: *const c_char) -> i32 {
    if uid.is_null() {
        return INVALID_DEVICE;
    }
    // SAFETY: the caller's promise.
    let (uid, host) = (unsafe { CStr::from_ptr(uid) }, __tgt_get_num_devices());
    match numbered().find(|device| *device.uid == *uid) {
        Some(device) => device.data.number() as i32,
        None if uid == HOST_UID => host,
        None => INVALID_DEVICE,
    }
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_uid_from_device(number: i32) -> *const c_char {
    match find(number.into(), __tgt_get_num_devices() as usize) {
        Ok(Some(device)) => device.uid.as_ptr(),
        Ok(None) => HOST_UID.as_ptr(),
        Err(_) => std::ptr::null(),
    }
}

fn describe(device: &Device) -> String {
    let engine = device.data.engine();
    let (info, limits) = (engine.info(), &engine.info().limits);
    let has_unified_memory = engine.check_unified_shared_memory().is_ok();
    let rows = [
        ("Device Name", info.name.clone()),
        ("Vendor", info.vendor.clone()),
        ("OFFLOAD_DEVICE", engine.label().into()),
        ("Architecture", info.target.to_string()),
        ("UID", device.uid.to_string_lossy().into()),
        ("Driver Version", info.driver_version.clone()),
        ("Global Memory Size", format!("{} bytes", info.memory_bytes)),
        ("Compute Units", info.compute_units.to_string()),
        ("Warp Size", info.warp_size.to_string()),
        ("Maximum Threads per Team", limits.group_items.to_string()),
        (
            "Shared Memory per Team",
            format!("{} bytes", limits.shared_bytes),
        ),
        (
            "Unified Shared Memory",
            if has_unified_memory { "Yes" } else { "No" }.into(),
        ),
    ];
    String::from_iter(rows.map(|(name, value)| format!("    {name:<28}{}\n", escaped(&value, &[]))))
}

/// Prints the properties of a device to the standard output, and returns 1 if there is that device.
#[unsafe(no_mangle)]
extern "C" fn __tgt_print_device_info(number: i64) -> i32 {
    let print = || {
        let text = find(number, count())?.map_or("    The host\n".into(), describe);
        // SAFETY: a null stream means all of them. What the program has printed then comes first.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        _ = std::io::stdout().write_all(text.as_bytes());
        Ok(())
    };
    let printed = report::attempt("__tgt_print_device_info", print);
    printed
        .inspect_err(|error| report::error(error))
        .is_ok()
        .into()
}
