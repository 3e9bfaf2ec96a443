//! The CUDA plugin's declarations against cudarc's, which are generated from NVIDIA's headers.

extern crate self as offload_support;

mod compare;
#[allow(dead_code)]
#[path = "../../../../../crates/plugin-cuda/src/sys.rs"]
mod ours;

#[doc(hidden)]
#[macro_export]
macro_rules! reference_function {
    ($($argument:ty),*) => { unsafe fn($($argument),*) -> _ };
}

mod reference {
    pub use cudarc::driver::sys::{
        CUdevice_attribute::*, CUevent_flags::*, CUfunction_attribute::*, CUipcMem_flags::*,
        CUjit_option::*, CUlaunchAttributeID::*, CUlimit::*, CUmemAttach_flags::*, CUmemorytype::*,
        CUpointer_attribute::*, CUresult::*, CUstream_flags::*, CUstreamCaptureMode::*,
        CUstreamCaptureStatus::*, cuGraphAddKernelNode_v2 as cuGraphAddKernelNode,
        cuGraphExecKernelNodeSetParams_v2 as cuGraphExecKernelNodeSetParams, *,
    };

    pub const CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH: u32 =
        CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH.0;
}
