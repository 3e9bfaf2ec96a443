//! The part of `amd_comgr.h` that we use. Its handles are structs of one `uint64_t`.

use std::ffi::c_char;

pub type Status = u32;

pub const DATA_KIND_LOG: u32 = 5;
pub const DATA_KIND_BC: u32 = 6;
pub const DATA_KIND_EXECUTABLE: u32 = 8;

/// The actions `CODEGEN_BC_TO_RELOCATABLE` and `LINK_RELOCATABLE_TO_EXECUTABLE` in a major version.
pub fn actions(major: usize) -> Option<[u32; 2]> {
    match major {
        2 => Some([6, 9]),
        3 => Some([4, 7]),
        _ => None,
    }
}

offload_support::function_table! {
    pub struct Functions;
    required {
        fn amd_comgr_get_version(major: *mut usize, minor: *mut usize) -> ();
        fn amd_comgr_create_data(kind: u32, data: *mut u64) -> Status;
        fn amd_comgr_release_data(data: u64) -> Status;
        fn amd_comgr_set_data(data: u64, size: usize, bytes: *const u8) -> Status;
        fn amd_comgr_set_data_name(data: u64, name: *const c_char) -> Status;
        fn amd_comgr_get_data(data: u64, size: *mut usize, bytes: *mut u8) -> Status;
        fn amd_comgr_create_data_set(set: *mut u64) -> Status;
        fn amd_comgr_destroy_data_set(set: u64) -> Status;
        fn amd_comgr_data_set_add(set: u64, data: u64) -> Status;
        fn amd_comgr_action_data_get_data(set: u64, kind: u32, index: usize, data: *mut u64) -> Status;
        fn amd_comgr_create_action_info(info: *mut u64) -> Status;
        fn amd_comgr_destroy_action_info(info: u64) -> Status;
        fn amd_comgr_action_info_set_isa_name(info: u64, name: *const c_char) -> Status;
        fn amd_comgr_action_info_set_option_list(info: u64, options: *const *const c_char, count: usize) -> Status;
        fn amd_comgr_action_info_set_logging(info: u64, is_on: bool) -> Status;
        fn amd_comgr_do_action(kind: u32, info: u64, input: u64, result: u64) -> Status;
    }
    optional {}
}
