//! Binaries that a program announces at start-up, and whose kernels it asks for by name.
//! They outlast `olShutDown`, as a constructor registers them only once.

use crate::device::Device;
use crate::failure::{Failure, Result, failure};
use crate::handles::Handle;
use crate::program::Symbol;
use offload_engine::Registry;
use offload_support::sync::Mutex;
use plugin_core::ErrorKind;
use std::collections::BTreeMap;

static BINARIES: Mutex<Vec<Binary>> = Mutex::new(Vec::new());

/// Each has a registry of its own, so that unregistering it can end just the symbols that came from it.
struct Binary {
    start: usize,
    registry: Registry,
    symbols: BTreeMap<(u64, String), Handle<Symbol>>,
}

/// # Safety
/// As for [`Registry::register`].
pub unsafe fn register(file: &[u8]) -> Result {
    let (start, mut binaries) = (file.as_ptr().addr(), BINARIES.lock());
    if binaries.iter().any(|known| known.start == start) {
        return Err(failure!(
            INVALID_ARGUMENT,
            "a binary is already registered at this address; unregister it first"
        ));
    }
    let registry = Registry::new();
    // SAFETY: the caller's promise.
    unsafe { registry.register(file) }?;
    binaries.push(Binary {
        start,
        registry,
        symbols: BTreeMap::new(),
    });
    Ok(())
}

pub fn unregister(start: usize) -> Result {
    let is_named = |known: &mut Binary| known.start == start;
    let binary = BINARIES.lock().extract_if(.., is_named).next();
    let binary =
        binary.ok_or_else(|| failure!(NOT_FOUND, "no binary is registered at this address"))?;
    for symbol in binary.symbols.into_values() {
        _ = symbol.remove();
    }
    Ok(())
}

/// The kernel `name`, from the first binary that has it in an image that fits `device`.
pub fn kernel(device: Handle<Device>, name: &str) -> Result<Handle<Symbol>> {
    let (key, device) = ((device.0, name.to_owned()), device.get()?.inner.clone());
    let mut binaries = BINARIES.lock();
    if let Some(known) = binaries.iter().find_map(|binary| binary.symbols.get(&key)) {
        return Ok(*known);
    }
    let mut misfit: Option<Failure> = None;
    // Native code in a later binary wins over SPIR-V that must be translated.
    let count = binaries.len();
    for (may_translate, index) in [false, true]
        .into_iter()
        .flat_map(|it| (0..count).map(move |index| (it, index)))
    {
        let binary = &mut binaries[index];
        match binary.registry.first_kernel(&device, name, may_translate) {
            Ok(kernel) => {
                let symbol = Handle::new(Symbol::Kernel(kernel))?;
                return Ok(*binary.symbols.entry(key).or_insert(symbol));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) if error.kind() == ErrorKind::DoesNotFit && !may_translate => {}
            Err(error) if error.kind() == ErrorKind::DoesNotFit => {
                misfit.get_or_insert(error.into());
            }
            Err(error) => return Err(error.into()),
        }
    }
    Err(misfit.unwrap_or_else(|| {
        let name = name.escape_debug();
        failure!(
            NOT_FOUND,
            "none of the {count} registered binaries has a kernel `{name}`; `offload inspect` lists a file's kernels"
        )
    }))
}

/// Lets go of the devices, when the library ends.
pub fn forget_programs() {
    for binary in BINARIES.lock().iter_mut() {
        binary.symbols.clear();
        _ = binary.registry.forget_programs();
    }
}

/// Whether a thread is using the list. It never blocks.
pub fn is_in_use() -> bool {
    BINARIES.try_lock().is_none()
}
