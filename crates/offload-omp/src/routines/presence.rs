//! Asking what a device has or reaches, and mapping memory by hand.

use super::{answer, bad_range, device, not_null, status};
use crate::addresses::ADDRESSES;
use crate::mapping::DataEnvironment;
use offload_engine::Memory;
use plugin_core::backend::{Backend, MemoryKind};
use plugin_core::{Result, error};

/// What stands for the host's `address` on a device, or 0. On the host, that is the address itself.
fn mapped_address(address: usize, number: i32) -> Result<usize> {
    Ok(match device(number)? {
        Some(device) => device.data.device_address(address).unwrap_or(0),
        None => address,
    })
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_mapped_ptr(address: usize, number: i32) -> usize {
    answer("omp_get_mapped_ptr", 0, || mapped_address(address, number))
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_is_present(address: usize, number: i32) -> i32 {
    let mapped = answer("omp_target_is_present", 0, || {
        mapped_address(address, number)
    });
    (mapped != 0).into()
}

/// Whether code on a device can use the `bytes` at `start`, which are not 0, at that address.
fn is_accessible(start: usize, bytes: usize, number: i32) -> Result<bool> {
    let device = device(number)?;
    let Ok(range) = ADDRESSES.resolve(start, bytes) else {
        return Ok(false);
    };
    let region = range.region()?;
    let engine = device.map(|device| device.data.engine());
    Ok(match engine.filter(|it| it.backend() != Backend::Host) {
        None => region.host_address().is_some(),
        // A GPU may reach locked pages at another address than the host's.
        Some(gpu) if range.device() == Some(gpu) && region.expose_address() == start => true,
        Some(gpu) => region.host_address().is_some() && gpu.check_unified_shared_memory().is_ok(),
    })
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_is_accessible(start: usize, bytes: usize, number: i32) -> i32 {
    answer("omp_target_is_accessible", false, || {
        Ok(is_accessible(start, bytes.max(1), number)? && start != 0)
    })
    .into()
}

fn environment(number: i32) -> Result<&'static DataEnvironment> {
    let device = device(number)?.ok_or_else(|| {
        error!(
            InvalidArgument,
            "device {number} is the host, on which nothing is mapped; pass a device's number"
        )
    })?;
    Ok(&device.data)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_associate_ptr(
    host: usize,
    on_device: usize,
    bytes: usize,
    offset: usize,
    number: i32,
) -> i32 {
    status("omp_target_associate_ptr", || {
        let environment = environment(number)?;
        let engine = environment.engine();
        let start = not_null("device_ptr", on_device)?.saturating_add(offset);
        let found = ADDRESSES.find(start, bytes);
        let memory = match found.map_err(|why| bad_range(why, "device_ptr", start, bytes))? {
            Some(found) if found.memory.device() == engine => found.memory,
            Some(found) if found.memory.kind() == MemoryKind::Device => {
                return Err(error!(
                    InvalidArgument,
                    "device_ptr is memory of {}, but device {number} is {}; allocate it on that device",
                    found.memory.device().label(),
                    engine.label()
                ));
            }
            // SAFETY: the module's contract, by which the device can use it while it is associated.
            _ => unsafe { Memory::adopt(engine, MemoryKind::Device, start, bytes, Box::new(())) }?,
        };
        environment.associate(not_null("host_ptr", host)?, bytes, memory, start)
    })
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_disassociate_ptr(host: usize, number: i32) -> i32 {
    status("omp_target_disassociate_ptr", || {
        environment(number)?.disassociate(not_null("ptr", host)?)
    })
}
