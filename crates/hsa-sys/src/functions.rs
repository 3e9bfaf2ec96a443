use crate::types::*;
use libloading::Library;
use std::ffi::{c_char, c_int, c_void};
use std::ptr::NonNull;

offload_support::function_table! {
    /// The functions of one loaded `libhsa-runtime64`.
    pub struct Functions;
    required {
        fn hsa_init() -> hsa_status_t;
        fn hsa_shut_down() -> hsa_status_t;
        fn hsa_status_string(status: hsa_status_t, text: *mut *const c_char) -> hsa_status_t;
        fn hsa_system_get_info(attribute: u32, value: *mut c_void) -> hsa_status_t;
        fn hsa_amd_register_system_event_handler(handler: Visitor<*const hsa_amd_event_t>, data: *mut c_void) -> hsa_status_t;

        fn hsa_iterate_agents(visit: Visitor<hsa_agent_t>, data: *mut c_void) -> hsa_status_t;
        fn hsa_agent_get_info(agent: hsa_agent_t, attribute: u32, value: *mut c_void) -> hsa_status_t;
        fn hsa_agent_iterate_isas(agent: hsa_agent_t, visit: Visitor<hsa_isa_t>, data: *mut c_void) -> hsa_status_t;
        fn hsa_isa_get_info_alt(isa: hsa_isa_t, attribute: u32, value: *mut c_void) -> hsa_status_t;

        fn hsa_amd_agent_iterate_memory_pools(agent: hsa_agent_t, visit: Visitor<hsa_amd_memory_pool_t>, data: *mut c_void) -> hsa_status_t;
        fn hsa_amd_memory_pool_get_info(pool: hsa_amd_memory_pool_t, attribute: u32, value: *mut c_void) -> hsa_status_t;
        fn hsa_amd_agent_memory_pool_get_info(agent: hsa_agent_t, pool: hsa_amd_memory_pool_t, attribute: u32, value: *mut c_void) -> hsa_status_t;
        fn hsa_amd_memory_pool_allocate(pool: hsa_amd_memory_pool_t, size: usize, flags: u32, address: *mut *mut c_void) -> hsa_status_t;
        fn hsa_amd_memory_pool_free(address: *mut c_void) -> hsa_status_t;
        fn hsa_amd_agents_allow_access(count: u32, agents: *const hsa_agent_t, flags: *const u32, address: *const c_void) -> hsa_status_t;
        fn hsa_amd_memory_lock_to_pool(address: *mut c_void, size: usize, agents: *mut hsa_agent_t, count: c_int, pool: hsa_amd_memory_pool_t, flags: u32, agent_address: *mut *mut c_void) -> hsa_status_t;
        fn hsa_amd_memory_unlock(address: *mut c_void) -> hsa_status_t;
        fn hsa_amd_pointer_info(address: *const c_void, info: *mut hsa_amd_pointer_info_t, allocate: Option<unsafe extern "C" fn(usize) -> *mut c_void>, count: *mut u32, agents: *mut *mut hsa_agent_t) -> hsa_status_t;
        fn hsa_amd_memory_async_copy(to: *mut c_void, to_agent: hsa_agent_t, from: *const c_void, from_agent: hsa_agent_t, size: usize, count: u32, after: *const hsa_signal_t, completion: hsa_signal_t) -> hsa_status_t;
        fn hsa_amd_memory_async_copy_rect(to: *const hsa_pitched_ptr_t, to_offset: *const hsa_dim3_t, from: *const hsa_pitched_ptr_t, from_offset: *const hsa_dim3_t, size: *const hsa_dim3_t, agent: hsa_agent_t, direction: u32, count: u32, after: *const hsa_signal_t, completion: hsa_signal_t) -> hsa_status_t;
        fn hsa_amd_memory_fill(address: *mut c_void, value: u32, count: usize) -> hsa_status_t;

        fn hsa_amd_signal_create(value: i64, count: u32, consumers: *const hsa_agent_t, attributes: u64, signal: *mut hsa_signal_t) -> hsa_status_t;
        fn hsa_signal_destroy(signal: hsa_signal_t) -> hsa_status_t;
        fn hsa_signal_load_scacquire(signal: hsa_signal_t) -> i64;
        fn hsa_signal_store_screlease(signal: hsa_signal_t, value: i64) -> ();
        fn hsa_signal_silent_store_relaxed(signal: hsa_signal_t, value: i64) -> ();
        fn hsa_signal_wait_scacquire(signal: hsa_signal_t, condition: u32, value: i64, timeout: u64, wait_state: u32) -> i64;

        fn hsa_queue_create(agent: hsa_agent_t, size: u32, kind: u32, on_error: QueueErrorHandler, data: *mut c_void, private_size: u32, group_size: u32, queue: *mut *mut hsa_queue_t) -> hsa_status_t;
        fn hsa_queue_inactivate(queue: *mut hsa_queue_t) -> hsa_status_t;
        fn hsa_queue_destroy(queue: *mut hsa_queue_t) -> hsa_status_t;
        fn hsa_queue_load_read_index_scacquire(queue: *const hsa_queue_t) -> u64;
        fn hsa_queue_load_write_index_relaxed(queue: *const hsa_queue_t) -> u64;
        fn hsa_queue_add_write_index_screlease(queue: *const hsa_queue_t, count: u64) -> u64;
        fn hsa_amd_profiling_set_profiler_enabled(queue: *mut hsa_queue_t, enable: c_int) -> hsa_status_t;
        fn hsa_amd_profiling_get_dispatch_time(agent: hsa_agent_t, signal: hsa_signal_t, time: *mut hsa_amd_profiling_dispatch_time_t) -> hsa_status_t;

        fn hsa_code_object_reader_create_from_memory(image: *const c_void, size: usize, reader: *mut hsa_code_object_reader_t) -> hsa_status_t;
        fn hsa_code_object_reader_destroy(reader: hsa_code_object_reader_t) -> hsa_status_t;
        fn hsa_executable_create_alt(profile: u32, rounding: u32, options: *const c_char, executable: *mut hsa_executable_t) -> hsa_status_t;
        fn hsa_executable_load_agent_code_object(executable: hsa_executable_t, agent: hsa_agent_t, reader: hsa_code_object_reader_t, options: *const c_char, loaded: *mut c_void) -> hsa_status_t;
        fn hsa_executable_freeze(executable: hsa_executable_t, options: *const c_char) -> hsa_status_t;
        fn hsa_executable_destroy(executable: hsa_executable_t) -> hsa_status_t;
        fn hsa_executable_get_symbol_by_name(executable: hsa_executable_t, name: *const c_char, agent: *const hsa_agent_t, symbol: *mut hsa_executable_symbol_t) -> hsa_status_t;
        fn hsa_executable_symbol_get_info(symbol: hsa_executable_symbol_t, attribute: u32, value: *mut c_void) -> hsa_status_t;
    }
    optional {}
}

/// Every function's name and the sizes of its result and arguments, for comparing with the headers.
#[doc(hidden)]
pub const SIGNATURES: &[(&str, &[usize])] = Functions::SIZES;

impl Functions {
    /// Looks up every function, or names the first required one that `library` lacks.
    /// After a success the library is never closed.
    ///
    /// # Safety
    /// `library` is an HSA runtime, so that each name has the declared signature.
    pub unsafe fn load(library: Library) -> Result<Self, &'static str> {
        // SAFETY: the caller vouches for the signatures, and the library stays open.
        let table = unsafe { Self::find(|name| NonNull::new(*library.get(name).ok()?)) }?;
        std::mem::forget(library);
        Ok(table)
    }
}
