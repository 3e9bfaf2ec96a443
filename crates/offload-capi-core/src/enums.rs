//! The header's enumerations. C may pass any number, so each is an integer with named values.

use std::fmt;

macro_rules! enumerations {
    ($($name:ident $prefix:literal { $($value:ident)* })*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        #[repr(transparent)]
        pub struct $name(pub u32);

        const _: () = {
            // Each is numbered from 0, with no gaps.
            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            enum Position { $($value),* }

            #[allow(dead_code)]
            impl $name {
                $(pub const $value: Self = Self(Position::$value as u32);)*
            }
        };

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match [$(stringify!($value)),*].get(self.0 as usize) {
                    Some(name) => write!(f, "{}{name}", $prefix),
                    None => f.write_str("unknown enumerator"),
                }
            }
        }

        crate::arguments::plain!($name);
    )*};
}

enumerations! {
    AllocType "OL_ALLOC_TYPE_" { HOST DEVICE MANAGED }
    Code "OL_ERRC_" {
        SUCCESS UNKNOWN HOST_IO INVALID_BINARY INVALID_NULL_POINTER INVALID_ARGUMENT NOT_FOUND
        OUT_OF_RESOURCES INVALID_SIZE INVALID_ENUMERATION HOST_TOOL_NOT_FOUND INVALID_VALUE
        UNIMPLEMENTED UNSUPPORTED ASSEMBLE_FAILURE COMPILE_FAILURE LINK_FAILURE BACKEND_FAILURE
        UNINITIALIZED INVALID_NULL_HANDLE INVALID_PLATFORM INVALID_DEVICE INVALID_QUEUE
        INVALID_EVENT SYMBOL_KIND
    }
    DeviceProperty "OL_DEVICE_INFO_" {
        TYPE PLATFORM NAME PRODUCT_NAME UID VENDOR DRIVER_VERSION MAX_WORK_GROUP_SIZE
        MAX_WORK_GROUP_SIZE_PER_DIMENSION MAX_WORK_SIZE MAX_WORK_SIZE_PER_DIMENSION VENDOR_ID
        NUM_COMPUTE_UNITS MAX_CLOCK_FREQUENCY MEMORY_CLOCK_RATE ADDRESS_BITS MAX_MEM_ALLOC_SIZE
        GLOBAL_MEM_SIZE WORK_GROUP_LOCAL_MEM_SIZE SINGLE_FP_CONFIG DOUBLE_FP_CONFIG HALF_FP_CONFIG
        NATIVE_VECTOR_WIDTH_CHAR NATIVE_VECTOR_WIDTH_SHORT NATIVE_VECTOR_WIDTH_INT
        NATIVE_VECTOR_WIDTH_LONG NATIVE_VECTOR_WIDTH_FLOAT NATIVE_VECTOR_WIDTH_DOUBLE
        NATIVE_VECTOR_WIDTH_HALF SINGLE_FP_SUPPORT DOUBLE_FP_SUPPORT HALF_FP_SUPPORT
        COOPERATIVE_LAUNCH_SUPPORT
    }
    DeviceType "OL_DEVICE_TYPE_" { DEFAULT ALL GPU CPU HOST }
    EventFlags "OL_EVENT_FLAGS_" { NONE ENABLE_PROFILING }
    EventProperty "OL_EVENT_INFO_" { QUEUE IS_COMPLETE }
    LaunchPropertyType "OL_KERNEL_LAUNCH_PROP_TYPE_" { NONE IS_COOPERATIVE }
    MemoryProperty "OL_MEM_INFO_" { DEVICE BASE SIZE TYPE }
    PlatformBackend "OL_PLATFORM_BACKEND_" { UNKNOWN CUDA AMDGPU LEVEL_ZERO HOST }
    PlatformProperty "OL_PLATFORM_INFO_" { NAME VENDOR_NAME VERSION BACKEND }
    PoolProperty "OLX_POOL_INFO_" { LIVE_BYTES CACHED_BYTES LIMIT_BYTES }
    QueueProperty "OL_QUEUE_INFO_" { DEVICE EMPTY }
    SymbolKind "OL_SYMBOL_KIND_" { KERNEL GLOBAL_VARIABLE }
    SymbolProperty "OL_SYMBOL_INFO_" { KIND GLOBAL_VARIABLE_ADDRESS GLOBAL_VARIABLE_SIZE }
}

// The bits of `ol_mem_migration_flags_t`.
pub const HOST_TO_DEVICE: u32 = 1;
pub const DEVICE_TO_HOST: u32 = 2;
// The bits of `ol_memory_register_flags_t`.
pub const LOCK_MEMORY: u32 = 1;
pub const UNLOCK_MEMORY: u32 = 2;
