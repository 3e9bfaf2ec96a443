//! Kernels, which keep their arguments until a launch takes a copy.

use crate::devices::{MAX_GROUP_ITEMS, SHARED_BYTES};
use crate::lists::List;
use crate::memory::{self, Region};
use crate::modules::Module;
use crate::opencl::{self, Argument, Space};
use crate::{Status, object, objects, require};
use level_zero_sys::*;
use parking_lot::Mutex;
use std::ffi::{CStr, c_void};
use std::sync::Arc;

const SUB_GROUP_SIZE: u32 = 32;

/// Its unfinished launches hold it.
pub struct Kernel {
    code: opencl::Kernel,
    settings: Mutex<Settings>,
    module: Arc<Module>,
}

struct Settings {
    arguments: Vec<Option<Argument>>,
    group_size: Option<[u32; 3]>,
    indirect_flags: u32,
}

pub struct Launch {
    kernel: Arc<Kernel>,
    arguments: Vec<Argument>,
    groups: [u32; 3],
    group_size: [u32; 3],
}

type Regions = Vec<Option<Arc<Region>>>;

impl Launch {
    pub fn prepare(
        list: &List,
        kernel: ze_kernel_handle_t,
        groups: &ze_group_count_t,
    ) -> Status<(Self, Regions)> {
        let invalid = ZE_RESULT_ERROR_INVALID_ARGUMENT;
        let kernel = objects::get::<Kernel>(kernel.0)?;
        require(
            kernel.module.device == list.device,
            invalid,
            "a kernel is of another GPU",
        )?;
        let settings = kernel.settings.lock();
        let arguments: Vec<Argument> = settings.arguments.iter().flatten().cloned().collect();
        require(
            arguments.len() == settings.arguments.len(),
            invalid,
            "an argument is not set",
        )?;
        require(
            settings.group_size.is_some(),
            invalid,
            "the group size is not set",
        )?;
        let (mut regions, mut shared_bytes) = (Regions::new(), kernel.code.shared_bytes);
        for argument in &arguments {
            match argument {
                Argument::Pointer(address) => regions.push(list.access(*address, 0)?),
                Argument::Shared(bytes) => shared_bytes += bytes,
                Argument::Value(bytes) => {
                    let words = bytes
                        .as_chunks()
                        .0
                        .iter()
                        .copied()
                        .map(usize::from_ne_bytes);
                    let mut hidden = words.filter_map(memory::region_at);
                    let is_mapped =
                        hidden.all(|region| settings.indirect_flags & region.indirect_flag != 0);
                    require(
                        is_mapped,
                        invalid,
                        "an address in a value needs indirect access",
                    )?;
                }
            }
        }
        let status = ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
        require(
            shared_bytes <= SHARED_BYTES as usize,
            status,
            "a group takes too much shared memory",
        )?;
        let launch = Self {
            kernel: kernel.clone(),
            arguments,
            groups: [groups.groupCountX, groups.groupCountY, groups.groupCountZ],
            group_size: settings.group_size.unwrap_or_default(),
        };
        Ok((launch, regions))
    }

    pub unsafe fn run(&self, queue: &opencl::Queue) {
        if let Err(code) =
            self.kernel
                .code
                .run(queue, &self.arguments, self.groups, self.group_size)
        {
            object(format_args!("OpenCL refused a launch with {code}"));
        }
    }
}

pub unsafe fn zeKernelCreate(
    module: ze_module_handle_t,
    desc: *const ze_kernel_desc_t,
    out: *mut ze_kernel_handle_t,
) -> Status {
    let module = objects::get::<Module>(module.0)?;
    let code = module.program.kernel(CStr::from_ptr((*desc).pKernelName));
    let code = code.ok_or(ZE_RESULT_ERROR_INVALID_KERNEL_NAME)?;
    let settings = Mutex::new(Settings {
        arguments: vec![None; code.spaces.len()],
        group_size: None,
        indirect_flags: 0,
    });
    (*out).0 = objects::insert(Kernel {
        code,
        settings,
        module,
    });
    Ok(())
}

pub unsafe fn zeKernelDestroy(kernel: ze_kernel_handle_t) -> Status {
    objects::remove_unused::<Kernel>(kernel.0)
}

pub unsafe fn zeKernelGetProperties(
    kernel: ze_kernel_handle_t,
    out: *mut ze_kernel_properties_t,
) -> Status {
    let code = &objects::get::<Kernel>(kernel.0)?.code;
    (*out).numKernelArgs = code.spaces.len() as u32;
    (*out).localMemSize = code.shared_bytes as u32;
    (*out).maxSubgroupSize = SUB_GROUP_SIZE;
    (*out).maxNumSubgroups = MAX_GROUP_ITEMS / SUB_GROUP_SIZE;
    Ok(())
}

pub unsafe fn zeKernelSetIndirectAccess(kernel: ze_kernel_handle_t, flags: u32) -> Status {
    objects::get::<Kernel>(kernel.0)?
        .settings
        .lock()
        .indirect_flags = flags;
    Ok(())
}

pub unsafe fn zeKernelSetGroupSize(kernel: ze_kernel_handle_t, x: u32, y: u32, z: u32) -> Status {
    let fits = (1..=MAX_GROUP_ITEMS).contains(&x.saturating_mul(y).saturating_mul(z));
    require(
        fits,
        ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION,
        "a group is empty or too large",
    )?;
    objects::get::<Kernel>(kernel.0)?.settings.lock().group_size = Some([x, y, z]);
    Ok(())
}

pub unsafe fn zeKernelSetArgumentValue(
    kernel: ze_kernel_handle_t,
    index: u32,
    size: usize,
    value: *const c_void,
) -> Status {
    let (kernel, index) = (objects::get::<Kernel>(kernel.0)?, index as usize);
    let (spaces, wrong) = (
        &kernel.code.spaces,
        ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
    );
    let status = ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
    require(
        index < spaces.len(),
        status,
        "the kernel has no such argument",
    )?;
    let argument = match spaces[index] {
        Space::Global => {
            let address = value.cast::<usize>();
            require(
                size == 8 && address.is_aligned(),
                wrong,
                "an address is not an aligned word",
            )?;
            Argument::Pointer(address.as_ref().copied().unwrap_or(0))
        }
        Space::Shared => {
            require(
                value.is_null(),
                wrong,
                "shared memory takes a size and no value",
            )?;
            Argument::Shared(size)
        }
        Space::Private => {
            require(!value.is_null(), wrong, "a value is missing")?;
            Argument::Value(std::slice::from_raw_parts(value.cast::<u8>(), size).to_vec())
        }
    };
    kernel.settings.lock().arguments[index] = Some(argument);
    Ok(())
}
