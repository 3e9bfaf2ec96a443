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
        let module = match image.format {
            Some(Format::Zebin) => embedded_spirv(image.bytes),
            _ => Some(image.bytes),
        };
        Self(module.map(trace::sources_by_kernel).unwrap_or_default())
    }

    /// `None` if no atomic of the kernel can reach host memory.
    pub fn check_of(&self, kernel: &KernelInfo) -> Option<AtomicsCheck> {
        let Some(sources) = self.0.get(&kernel.name) else {
            // Machine code does not tell where its atomics go.
            return Some(AtomicsCheck {
                suspects: Box::default(),
                is_open_ended: true,
            });
        };
        let params = kernel.params.iter().enumerate();
        let params = params.filter(|(index, _)| sources.is_open || sources.params.contains(index));
        let suspects: Box<[usize]> = params.flat_map(|(_, param)| words_of(param)).collect();
        (sources.is_open || !suspects.is_empty()).then_some(AtomicsCheck {
            suspects,
            is_open_ended: sources.is_open,
        })
    }
}

/// Intel's compiler leaves a copy of its input in a zebin, unless it is told not to.
fn embedded_spirv(zebin: &[u8]) -> Option<&[u8]> {
    let file = object::File::parse(zebin).ok()?;
    file.section_by_name(".spv")?.data().ok()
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
