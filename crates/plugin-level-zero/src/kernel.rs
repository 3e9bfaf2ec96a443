//! A kernel, and splitting a launch's argument block for it.

use crate::atomics::AtomicsCheck;
use crate::list::NO_EVENT;
use crate::status::Loader;
use level_zero_sys::*;
use offload_image::{KernelInfo, Param, ParamKind};
use offload_support::call;
use parking_lot::Mutex;
use plugin_core::backend::Launch;
use plugin_core::{Result, error};
use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};

pub struct Kernel {
    handle: ze_kernel_handle_t,
    params: Box<[Param]>,
    /// Only on a GPU that has no atomics on host memory, and only for a kernel that may use some there.
    pub atomics: Option<AtomicsCheck>,
    /// The group size last set. The driver keeps that and the arguments on the kernel,
    /// so a launch holds this lock until it has been appended.
    group_size: Mutex<[u32; 3]>,
}

impl Kernel {
    /// # Safety
    /// `module` is live.
    pub unsafe fn new(
        api: &Loader,
        module: ze_module_handle_t,
        info: &KernelInfo,
        atomics: Option<AtomicsCheck>,
    ) -> Result<(Self, ze_kernel_properties_t)> {
        let name = CString::new(info.name.as_str()).map_err(|_| {
            error!(
                InvalidImage,
                "the kernel's name {:?} holds a NUL", info.name
            )
        })?;
        let desc = ze_kernel_desc_t {
            pKernelName: name.as_ptr(),
            ..Default::default()
        };
        // A kernel may follow any address that a struct or a buffer holds. Without these flags the
        // driver would map only the allocations that the arguments name.
        let indirect = ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST
            | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE
            | ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED;
        let (mut handle, mut properties) = Default::default();
        // SAFETY: the module is live, and nothing else knows the kernel yet.
        let params = unsafe {
            call!(api, zeKernelCreate(module, &desc, &mut handle))?;
            call!(api, zeKernelSetIndirectAccess(handle, indirect))
                .and_then(|()| call!(api, zeKernelGetProperties(handle, &mut properties)))
                .and_then(|()| params_of_driver(info, properties.numKernelArgs))
                .inspect_err(|_| _ = (api.zeKernelDestroy)(handle))?
        };
        let kernel = Self {
            handle,
            params,
            atomics,
            group_size: Mutex::default(),
        };
        Ok((kernel, properties))
    }

    /// The values of the launch's pointer parameters.
    pub fn addresses(&self, launch: &Launch<'_>) -> impl Iterator<Item = usize> {
        let pointers = self
            .params
            .iter()
            .filter(|param| param.kind == ParamKind::Pointer);
        pointers.map(|param| word(argument(launch, param)))
    }

    /// # Safety
    /// `list` is live and in no other call, and the kernel is sound with these arguments.
    pub unsafe fn append(
        &self,
        api: &Loader,
        list: ze_command_list_handle_t,
        launch: &Launch<'_>,
    ) -> Result<()> {
        let mut group_size = self.group_size.lock();
        if *group_size != launch.group_size {
            let [x, y, z] = launch.group_size;
            *group_size = [0; 3];
            // SAFETY: the kernel is live, and locked.
            unsafe { call!(api, zeKernelSetGroupSize(self.handle, x, y, z))? };
            *group_size = launch.group_size;
        }
        // Even an unchanged address is set again: it may lie in a new allocation by now.
        for (index, param) in (0..).zip(&self.params) {
            let bytes = argument(launch, param);
            let address = word(bytes);
            let (size, value): (usize, *const c_void) = match param.kind {
                ParamKind::SharedPointer => (launch.shared_bytes as usize, null()),
                // Old drivers look every address up, and accept a null one only as a missing value.
                ParamKind::Pointer if address == 0 => (bytes.len(), null()),
                // The driver reads an address as an aligned word.
                _ if bytes.len() == size_of::<usize>() => {
                    (bytes.len(), (&raw const address).cast())
                }
                _ => (bytes.len(), bytes.as_ptr().cast()),
            };
            // SAFETY: as above, and `value` is null or holds `size` bytes.
            unsafe {
                call!(
                    api,
                    zeKernelSetArgumentValue(self.handle, index, size, value)
                )?
            };
        }
        let [x, y, z] = launch.groups;
        let groups = ze_group_count_t {
            groupCountX: x,
            groupCountY: y,
            groupCountZ: z,
        };
        // SAFETY: as the caller promises.
        unsafe {
            call!(
                api,
                zeCommandListAppendLaunchKernel(
                    list,
                    self.handle,
                    &groups,
                    NO_EVENT,
                    0,
                    null_mut()
                )
            )
        }
    }

    /// # Safety
    /// No unfinished work uses the kernel.
    pub unsafe fn destroy(self, api: &Loader) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { call!(api, zeKernelDestroy(self.handle)) }
    }
}

fn argument<'a>(launch: &Launch<'a>, param: &Param) -> &'a [u8] {
    &launch.arguments[param.offset as usize..][..param.size as usize]
}

/// `bytes` as an address, or 0 if they have another size.
fn word(bytes: &[u8]) -> usize {
    bytes.try_into().map_or(0, usize::from_ne_bytes)
}

/// The driver may not know of unused parameters at the end, but it must not want more than there are.
fn params_of_driver(info: &KernelInfo, count: u32) -> Result<Box<[Param]>> {
    let params = info.params.get(..count as usize).ok_or_else(|| {
        let (name, stated) = (&info.name, info.params.len());
        error!(
            InvalidImage,
            "the image gives {name:?} {stated} parameters, but the driver finds {count}"
        )
    });
    Ok(params?.into())
}
