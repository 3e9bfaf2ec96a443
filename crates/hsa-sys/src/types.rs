use std::ffi::c_void;
use std::mem::offset_of;

pub type hsa_status_t = u32;

/// The callback of an `iterate` function.
pub type Visitor<T> = unsafe extern "C" fn(T, *mut c_void) -> hsa_status_t;
/// The callback of `hsa_queue_create`.
pub type QueueErrorHandler = unsafe extern "C" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void);

/// A struct's name and size, and each field's name, offset and size.
#[doc(hidden)]
pub type Layout = (&'static str, usize, &'static [(&'static str, usize, usize)]);

macro_rules! structs {
    (handles: $($handle:ident),*; $($name:ident { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            #[repr(C)]
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct $handle { pub handle: u64 }
        )*
        $(
            #[repr(C)]
            #[derive(Clone, Copy, Debug, Default)]
            pub struct $name { $(pub $field: $type),* }
        )*

        /// Every struct that is declared whole, for comparing with the headers.
        #[doc(hidden)]
        pub const LAYOUTS: &[Layout] = &[
            $((stringify!($handle), size_of::<$handle>(), &[]),)*
            $((
                stringify!($name),
                size_of::<$name>(),
                &[$((stringify!($field), offset_of!($name, $field), size_of::<$type>())),*],
            ),)*
        ];
    };
}

structs! {
    handles: hsa_agent_t, hsa_isa_t, hsa_signal_t, hsa_amd_memory_pool_t,
        hsa_code_object_reader_t, hsa_executable_t, hsa_executable_symbol_t;

    hsa_queue_t {
        r#type: u32,
        features: u32,
        base_address: *mut c_void,
        doorbell_signal: hsa_signal_t,
        size: u32,
        reserved1: u32,
        id: u64,
    }
    hsa_kernel_dispatch_packet_t {
        header: u16,
        setup: u16,
        workgroup_size_x: u16,
        workgroup_size_y: u16,
        workgroup_size_z: u16,
        reserved0: u16,
        grid_size_x: u32,
        grid_size_y: u32,
        grid_size_z: u32,
        private_segment_size: u32,
        group_segment_size: u32,
        kernel_object: u64,
        kernarg_address: *mut c_void,
        reserved2: u64,
        completion_signal: hsa_signal_t,
    }
    hsa_barrier_and_packet_t {
        header: u16,
        reserved0: u16,
        reserved1: u32,
        dep_signal: [hsa_signal_t; 5],
        reserved2: u64,
        completion_signal: hsa_signal_t,
    }
    hsa_dim3_t {
        x: u32,
        y: u32,
        z: u32,
    }
    hsa_pitched_ptr_t {
        base: *mut c_void,
        pitch: usize,
        slice: usize,
    }
    hsa_amd_memory_pool_link_info_t {
        min_latency: u32,
        max_latency: u32,
        min_bandwidth: u32,
        max_bandwidth: u32,
        atomic_support_32bit: bool,
        atomic_support_64bit: bool,
        coherent_support: bool,
        link_type: u32,
        numa_distance: u32,
    }
    hsa_amd_profiling_dispatch_time_t {
        start: u64,
        end: u64,
    }
    hsa_amd_gpu_memory_fault_info_t {
        agent: hsa_agent_t,
        virtual_address: u64,
        fault_reason_mask: u32,
    }
    // `memory_fault` stands for a union, whose other members also start with the agent.
    hsa_amd_event_t {
        event_type: u32,
        memory_fault: hsa_amd_gpu_memory_fault_info_t,
    }
}

/// The start of what lies behind every GPU's `hsa_queue_t`.
#[repr(C)]
#[derive(Debug)]
pub struct amd_queue_t {
    pub hsa_queue: hsa_queue_t,
    _unused: [u64; 3],
    pub group_segment_aperture_base_hi: u32,
    pub private_segment_aperture_base_hi: u32,
}

/// The start of what ROCr tells about an address. It writes no more than `size` bytes.
#[repr(C)]
#[derive(Debug, Default)]
#[allow(non_snake_case)]
pub struct hsa_amd_pointer_info_t {
    pub size: u32,
    pub _unused: [u32; 9],
    pub agentOwner: hsa_agent_t,
}
