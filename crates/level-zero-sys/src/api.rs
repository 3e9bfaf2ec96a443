use crate::constants::ze_result_t;
use crate::types::*;
use libloading::Library;
use std::ffi::{c_char, c_void};
use std::ptr::NonNull;

/// Passes the declarations of the loader's functions to the macro `$receiver`.
/// Every loader has the `required` ones.
#[doc(hidden)]
#[macro_export]
macro_rules! functions {
    ($receiver:ident) => { $receiver! {
        required {
            fn zeInit(flags: u32);
            fn zeDriverGet(pCount: *mut u32, phDrivers: *mut ze_driver_handle_t);
            fn zeDriverGetApiVersion(hDriver: ze_driver_handle_t, version: *mut u32);
            fn zeDriverGetProperties(
                hDriver: ze_driver_handle_t, pDriverProperties: *mut ze_driver_properties_t
            );
            fn zeDriverGetExtensionProperties(
                hDriver: ze_driver_handle_t, pCount: *mut u32,
                pExtensionProperties: *mut ze_driver_extension_properties_t
            );
            fn zeDeviceGet(
                hDriver: ze_driver_handle_t, pCount: *mut u32, phDevices: *mut ze_device_handle_t
            );
            fn zeDeviceGetProperties(
                hDevice: ze_device_handle_t, pDeviceProperties: *mut ze_device_properties_t
            );
            fn zeDeviceGetComputeProperties(
                hDevice: ze_device_handle_t,
                pComputeProperties: *mut ze_device_compute_properties_t
            );
            fn zeDeviceGetModuleProperties(
                hDevice: ze_device_handle_t, pModuleProperties: *mut ze_device_module_properties_t
            );
            fn zeDeviceGetMemoryProperties(
                hDevice: ze_device_handle_t, pCount: *mut u32,
                pMemProperties: *mut ze_device_memory_properties_t
            );
            fn zeDeviceGetMemoryAccessProperties(
                hDevice: ze_device_handle_t,
                pMemAccessProperties: *mut ze_device_memory_access_properties_t
            );
            fn zeDeviceGetCommandQueueGroupProperties(
                hDevice: ze_device_handle_t, pCount: *mut u32,
                pCommandQueueGroupProperties: *mut ze_command_queue_group_properties_t
            );
            fn zeDeviceCanAccessPeer(
                hDevice: ze_device_handle_t, hPeerDevice: ze_device_handle_t, value: *mut u8
            );
            fn zeDeviceGetStatus(hDevice: ze_device_handle_t);
            fn zeContextCreate(
                hDriver: ze_driver_handle_t, desc: *const ze_context_desc_t,
                phContext: *mut ze_context_handle_t
            );
            fn zeContextDestroy(hContext: ze_context_handle_t);
            fn zeContextMakeMemoryResident(
                hContext: ze_context_handle_t, hDevice: ze_device_handle_t, ptr: *mut c_void,
                size: usize
            );
            fn zeMemAllocDevice(
                hContext: ze_context_handle_t, device_desc: *const ze_device_mem_alloc_desc_t,
                size: usize, alignment: usize, hDevice: ze_device_handle_t, pptr: *mut *mut c_void
            );
            fn zeMemAllocHost(
                hContext: ze_context_handle_t, host_desc: *const ze_host_mem_alloc_desc_t,
                size: usize, alignment: usize, pptr: *mut *mut c_void
            );
            fn zeMemAllocShared(
                hContext: ze_context_handle_t, device_desc: *const ze_device_mem_alloc_desc_t,
                host_desc: *const ze_host_mem_alloc_desc_t, size: usize, alignment: usize,
                hDevice: ze_device_handle_t, pptr: *mut *mut c_void
            );
            fn zeMemFree(hContext: ze_context_handle_t, ptr: *mut c_void);
            fn zeMemGetAllocProperties(
                hContext: ze_context_handle_t, ptr: *const c_void,
                pMemAllocProperties: *mut ze_memory_allocation_properties_t,
                phDevice: *mut ze_device_handle_t
            );
            fn zeCommandListCreateImmediate(
                hContext: ze_context_handle_t, hDevice: ze_device_handle_t,
                altdesc: *const ze_command_queue_desc_t,
                phCommandList: *mut ze_command_list_handle_t
            );
            fn zeCommandListReset(hCommandList: ze_command_list_handle_t);
            fn zeCommandListDestroy(hCommandList: ze_command_list_handle_t);
            fn zeCommandListAppendBarrier(
                hCommandList: ze_command_list_handle_t, hSignalEvent: ze_event_handle_t,
                numWaitEvents: u32, phWaitEvents: *mut ze_event_handle_t
            );
            fn zeCommandListAppendWaitOnEvents(
                hCommandList: ze_command_list_handle_t, numEvents: u32,
                phEvents: *mut ze_event_handle_t
            );
            fn zeCommandListAppendWriteGlobalTimestamp(
                hCommandList: ze_command_list_handle_t, dstptr: *mut u64,
                hSignalEvent: ze_event_handle_t, numWaitEvents: u32,
                phWaitEvents: *mut ze_event_handle_t
            );
            fn zeCommandListAppendMemoryCopy(
                hCommandList: ze_command_list_handle_t, dstptr: *mut c_void, srcptr: *const c_void,
                size: usize, hSignalEvent: ze_event_handle_t, numWaitEvents: u32,
                phWaitEvents: *mut ze_event_handle_t
            );
            fn zeCommandListAppendMemoryCopyRegion(
                hCommandList: ze_command_list_handle_t, dstptr: *mut c_void,
                dstRegion: *const ze_copy_region_t, dstPitch: u32, dstSlicePitch: u32,
                srcptr: *const c_void, srcRegion: *const ze_copy_region_t, srcPitch: u32,
                srcSlicePitch: u32, hSignalEvent: ze_event_handle_t, numWaitEvents: u32,
                phWaitEvents: *mut ze_event_handle_t
            );
            fn zeCommandListAppendMemoryPrefetch(
                hCommandList: ze_command_list_handle_t, ptr: *const c_void, size: usize
            );
            fn zeCommandListAppendMemoryFill(
                hCommandList: ze_command_list_handle_t, ptr: *mut c_void, pattern: *const c_void,
                pattern_size: usize, size: usize, hSignalEvent: ze_event_handle_t,
                numWaitEvents: u32, phWaitEvents: *mut ze_event_handle_t
            );
            fn zeCommandListAppendLaunchKernel(
                hCommandList: ze_command_list_handle_t, hKernel: ze_kernel_handle_t,
                pLaunchFuncArgs: *const ze_group_count_t, hSignalEvent: ze_event_handle_t,
                numWaitEvents: u32, phWaitEvents: *mut ze_event_handle_t
            );
            fn zeEventPoolCreate(
                hContext: ze_context_handle_t, desc: *const ze_event_pool_desc_t, numDevices: u32,
                phDevices: *mut ze_device_handle_t, phEventPool: *mut ze_event_pool_handle_t
            );
            fn zeEventPoolDestroy(hEventPool: ze_event_pool_handle_t);
            fn zeEventCreate(
                hEventPool: ze_event_pool_handle_t, desc: *const ze_event_desc_t,
                phEvent: *mut ze_event_handle_t
            );
            fn zeEventDestroy(hEvent: ze_event_handle_t);
            fn zeEventHostSignal(hEvent: ze_event_handle_t);
            fn zeEventHostReset(hEvent: ze_event_handle_t);
            fn zeEventHostSynchronize(hEvent: ze_event_handle_t, timeout: u64);
            fn zeModuleCreate(
                hContext: ze_context_handle_t, hDevice: ze_device_handle_t,
                desc: *const ze_module_desc_t, phModule: *mut ze_module_handle_t,
                phBuildLog: *mut ze_module_build_log_handle_t
            );
            fn zeModuleDestroy(hModule: ze_module_handle_t);
            fn zeModuleGetGlobalPointer(
                hModule: ze_module_handle_t, pGlobalName: *const c_char, pSize: *mut usize,
                pptr: *mut *mut c_void
            );
            fn zeModuleBuildLogGetString(
                hModuleBuildLog: ze_module_build_log_handle_t, pSize: *mut usize,
                pBuildLog: *mut c_char
            );
            fn zeModuleBuildLogDestroy(hModuleBuildLog: ze_module_build_log_handle_t);
            fn zeKernelCreate(
                hModule: ze_module_handle_t, desc: *const ze_kernel_desc_t,
                phKernel: *mut ze_kernel_handle_t
            );
            fn zeKernelDestroy(hKernel: ze_kernel_handle_t);
            fn zeKernelGetProperties(
                hKernel: ze_kernel_handle_t, pKernelProperties: *mut ze_kernel_properties_t
            );
            fn zeKernelSetIndirectAccess(hKernel: ze_kernel_handle_t, flags: u32);
            fn zeKernelSetGroupSize(
                hKernel: ze_kernel_handle_t, groupSizeX: u32, groupSizeY: u32, groupSizeZ: u32
            );
            fn zeKernelSetArgumentValue(
                hKernel: ze_kernel_handle_t, argIndex: u32, argSize: usize,
                pArgValue: *const c_void
            );
        }
        optional {
            fn zeInitDrivers(
                pCount: *mut u32, phDrivers: *mut ze_driver_handle_t,
                desc: *mut ze_init_driver_type_desc_t
            );
            fn zeDriverGetExtensionFunctionAddress(
                hDriver: ze_driver_handle_t, name: *const c_char,
                ppFunctionAddress: *mut *mut c_void
            );
            fn zeDevicePciGetPropertiesExt(
                hDevice: ze_device_handle_t, pPciProperties: *mut ze_pci_ext_properties_t
            );
            fn zeCommandListHostSynchronize(hCommandList: ze_command_list_handle_t, timeout: u64);
            fn zeCommandListGetContextHandle(
                hCommandList: ze_command_list_handle_t, phContext: *mut ze_context_handle_t
            );
            fn zelLoaderTranslateHandle(
                handleType: u32, handleIn: *mut c_void, handleOut: *mut *mut c_void
            );
        }
    } };
}

/// Gives each declaration its result, which is the same for all, and makes the table.
macro_rules! table {
    ($($need:ident { $(fn $name:ident $parameters:tt;)* })*) => {
        offload_support::function_table! {
            /// The loader's functions. An optional one that is present may still be missing from the driver.
            pub struct Api;
            $($need { $(fn $name $parameters -> ze_result_t;)* })*
        }
    };
}

functions!(table);

impl Api {
    /// Looks up every function, or names the first required one that `library` lacks.
    /// After a success the library is never closed.
    ///
    /// # Safety
    /// `library` is a Level Zero loader, so that each name has the declared signature.
    pub unsafe fn load(library: Library) -> Result<Self, &'static str> {
        // SAFETY: the caller vouches for the signatures, and the library stays open.
        let table = unsafe { Self::find(|name| NonNull::new(*library.get(name).ok()?)) }?;
        std::mem::forget(library);
        Ok(table)
    }
}

// Intel's own additions, which `zeDriverGetExtensionFunctionAddress` finds. They bypass the
// loader, so they take the handle that `zelLoaderTranslateHandle` gives.
pub type zexDriverImportExternalPointer =
    unsafe extern "C" fn(ze_driver_handle_t, *mut c_void, usize) -> ze_result_t;
pub type zexDriverReleaseImportedPointer =
    unsafe extern "C" fn(ze_driver_handle_t, *mut c_void) -> ze_result_t;
