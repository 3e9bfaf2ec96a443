//! The function tables through which the loader calls a driver, as `ze_ddi.h` orders them.

use crate::{SETTINGS, Status, front};
use level_zero_sys::*;
use std::ffi::{c_char, c_void};

mod implementation {
    pub use crate::{
        boxes::*, copies::*, devices::*, events::*, kernels::*, lists::*, memory::*, modules::*,
    };
}

pub fn answer(status: Status) -> ze_result_t {
    front::REACHED_DRIVER.set(true);
    status.err().unwrap_or(ZE_RESULT_SUCCESS)
}

macro_rules! entries {
    (required { $(fn $name:ident($($parameter:ident: $type:ty),*);)* } $($optional:tt)*) => {$(
        pub unsafe extern "C" fn $name($($parameter: $type),*) -> ze_result_t {
            answer(implementation::$name($($parameter),*))
        }
    )*};
}

functions!(entries);
entries! { required {
    fn zeInitDrivers(count: *mut u32, out: *mut ze_driver_handle_t, desc: *mut ze_init_driver_type_desc_t);
    fn zeDriverGetExtensionFunctionAddress(driver: ze_driver_handle_t, name: *const c_char, out: *mut *mut c_void);
    fn zeDevicePciGetPropertiesExt(device: ze_device_handle_t, out: *mut ze_pci_ext_properties_t);
    fn zeCommandListHostSynchronize(list: ze_command_list_handle_t, timeout: u64);
    fn zeCommandListGetContextHandle(list: ze_command_list_handle_t, out: *mut ze_context_handle_t);
} }

/// A table is as long as the loader's version makes it, so a slot that came with 1.N is marked `since N`.
macro_rules! tables {
    ($($table:ident { $($slot:literal $function:ident $(since $minor:literal)?,)* })*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $table(loader_version: u32, table: *mut *const ()) -> ze_result_t {
            $(
                let needed = make_version(1, 0 $(+ $minor)?);
                if needed <= loader_version.min(SETTINGS.api_version()) {
                    table.add($slot).write($function as *const ());
                }
            )*
            ZE_RESULT_SUCCESS
        }
    )*};
}

tables! {
    zeGetGlobalProcAddrTable { 0 zeInit, 1 zeInitDrivers since 10, }
    zeGetDriverProcAddrTable {
        0 zeDriverGet, 1 zeDriverGetApiVersion, 2 zeDriverGetProperties,
        4 zeDriverGetExtensionProperties, 5 zeDriverGetExtensionFunctionAddress since 1,
    }
    zeGetDeviceProcAddrTable {
        0 zeDeviceGet, 2 zeDeviceGetProperties, 3 zeDeviceGetComputeProperties,
        4 zeDeviceGetModuleProperties, 5 zeDeviceGetCommandQueueGroupProperties,
        6 zeDeviceGetMemoryProperties, 7 zeDeviceGetMemoryAccessProperties,
        12 zeDeviceCanAccessPeer, 13 zeDeviceGetStatus, 17 zeDevicePciGetPropertiesExt since 3,
    }
    zeGetContextProcAddrTable { 0 zeContextCreate, 1 zeContextDestroy, 4 zeContextMakeMemoryResident, }
    zeGetCommandListProcAddrTable {
        1 zeCommandListCreateImmediate, 2 zeCommandListDestroy, 4 zeCommandListReset,
        5 zeCommandListAppendWriteGlobalTimestamp, 6 zeCommandListAppendBarrier,
        8 zeCommandListAppendMemoryCopy, 9 zeCommandListAppendMemoryFill,
        10 zeCommandListAppendMemoryCopyRegion, 16 zeCommandListAppendMemoryPrefetch,
        19 zeCommandListAppendWaitOnEvents, 22 zeCommandListAppendLaunchKernel,
        28 zeCommandListHostSynchronize since 6, 30 zeCommandListGetContextHandle since 9,
    }
    zeGetMemProcAddrTable {
        0 zeMemAllocShared, 1 zeMemAllocDevice, 2 zeMemAllocHost, 3 zeMemFree,
        4 zeMemGetAllocProperties,
    }
    zeGetModuleProcAddrTable { 0 zeModuleCreate, 1 zeModuleDestroy, 4 zeModuleGetGlobalPointer, }
    zeGetModuleBuildLogProcAddrTable { 0 zeModuleBuildLogDestroy, 1 zeModuleBuildLogGetString, }
    zeGetKernelProcAddrTable {
        0 zeKernelCreate, 1 zeKernelDestroy, 3 zeKernelSetGroupSize, 6 zeKernelSetArgumentValue,
        7 zeKernelSetIndirectAccess, 10 zeKernelGetProperties,
    }
    zeGetEventPoolProcAddrTable { 0 zeEventPoolCreate, 1 zeEventPoolDestroy, }
    zeGetEventProcAddrTable {
        0 zeEventCreate, 1 zeEventDestroy, 2 zeEventHostSignal, 3 zeEventHostSynchronize,
        5 zeEventHostReset,
    }
}
