//! Keeping atomics away from host memory, on the GPUs that have none there.
//!
//! Such an atomic makes the driver end the process on Ponte Vecchio, and has no defined result on an
//! A770. So a kernel's SPIR-V is read when it is loaded, and a launch is refused if one of the
//! arguments that can reach an atomic is an address of host memory.

mod trace;

use crate::device::Device;
use level_zero_sys::*;
use object::{Object, ObjectSection};
use offload_image::{Format, KernelInfo, Param, ParamKind};
use offload_support::call;
use plugin_core::backend::LoadImage;
use plugin_core::{Result, error};
use std::collections::HashMap;
use std::sync::atomic::Ordering;
use trace::Sources;

/// No allocation lies below this address, so smaller numbers need not be looked up.
const LOWEST_ADDRESS: usize = 4096;

/// The entry of a zebin that holds the functions which any kernel may call by their address.
const FUNCTIONS_BY_ADDRESS: &str = "Intel_Symbol_Table_Void_Program";

/// Where each kernel of an image gets the addresses of its atomics.
pub struct ImageAtomics(HashMap<String, Sources>);

/// What a launch of one kernel must check.
pub struct AtomicsCheck {
    /// The offsets of the words in the argument block that can be the address of an atomic.
    suspects: Box<[usize]>,
    /// The kernel may also find such an address in memory.
    is_open_ended: bool,
}

impl ImageAtomics {
    pub fn read(image: &LoadImage<'_>) -> Self {
        if image.format != Some(Format::Zebin) {
            return Self(trace::sources_by_kernel(image.bytes));
        }
        // Intel's compiler leaves a copy of its input in a zebin, unless it is told not to.
        Self(match section(image.bytes, ".spv") {
            Some(module) => trace::sources_by_kernel(module),
            None => sources_of_machine_code(image.bytes),
        })
    }

    /// `None` if no atomic of the kernel can reach host memory.
    pub fn check_of(&self, kernel: &KernelInfo) -> Option<AtomicsCheck> {
        let sources = (self.0.get(&kernel.name)).or(self.0.get(FUNCTIONS_BY_ADDRESS))?;
        let params = kernel.params.iter().enumerate();
        let params = params.filter(|(index, _)| sources.is_open || sources.params.contains(index));
        let suspects: Box<[usize]> = params.flat_map(|(_, param)| words_of(param)).collect();
        (sources.is_open || !suspects.is_empty()).then_some(AtomicsCheck {
            suspects,
            is_open_ended: sources.is_open,
        })
    }
}

fn section<'a>(zebin: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let file = object::File::parse(zebin).ok()?;
    file.section_by_name(name)?.data().ok()
}

/// A zebin says which of its kernels have atomics, but not where those go.
fn sources_of_machine_code(zebin: &[u8]) -> HashMap<String, Sources> {
    let info = String::from_utf8_lossy(section(zebin, ".ze_info").unwrap_or_default());
    let with_atomics = |entry: &str| {
        let name = entry.lines().next()?.trim().trim_matches(['\'', '"']);
        let anywhere = Sources {
            is_open: true,
            ..Sources::default()
        };
        (entry.contains("has_global_atomics: true")).then(|| (name.into(), anywhere))
    };
    info.split("- name:").filter_map(with_atomics).collect()
}

fn words_of(param: &Param) -> impl Iterator<Item = usize> + use<> {
    let words = match param.kind {
        ParamKind::SharedPointer => 0,
        _ => param.size as usize / size_of::<usize>(),
    };
    let start = param.offset as usize;
    (0..words).map(move |word| start + word * size_of::<usize>())
}

impl AtomicsCheck {
    pub fn check(&self, device: &Device, arguments: &[u8]) -> Result<()> {
        let word = |&offset: &usize| arguments.get(offset..)?.first_chunk().copied();
        let words = self.suspects.iter().filter_map(word);
        for address in words.map(usize::from_ne_bytes) {
            if address >= LOWEST_ADDRESS && is_host_memory(device, address)? {
                return Err(error!(
                    Unsupported,
                    "this GPU has no atomics on host memory, and the kernel may use one on the \
                     pinned, managed or registered memory at {address:#x}; copy that to device memory"
                ));
            }
        }
        if self.is_open_ended && device.managed_on_host.load(Ordering::Relaxed) > 0 {
            return Err(error!(
                Unsupported,
                "this GPU has no atomics on host memory, which holds its managed memory, and the \
                 kernel's code does not show that its atomics stay away from that; pass their \
                 addresses as parameters, or free all managed memory and empty the pools"
            ));
        }
        Ok(())
    }
}

fn is_host_memory(device: &Device, address: usize) -> Result<bool> {
    let (context, mut properties) = (device.context.handle, Default::default());
    // SAFETY: the context is live, and the driver only looks the address up.
    unsafe {
        call!(
            device.api,
            zeMemGetAllocProperties(context, address as _, &mut properties, std::ptr::null_mut())
        )?
    };
    let ze_memory_allocation_properties_t { r#type, .. } = properties;
    // Recent drivers have a second type for the host's memory, that of mappings.
    Ok(!matches!(
        r#type,
        ZE_MEMORY_TYPE_UNKNOWN | ZE_MEMORY_TYPE_DEVICE | ZE_MEMORY_TYPE_SHARED
    ))
}
