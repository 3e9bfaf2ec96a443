//! The entry points of what this library does not do. Each says so in the way that its callers can take.

use crate::abi::FAILURE;
use crate::report;

fn refuse_replay(function: &str) -> i32 {
    report::error(format_args!(
        "{function}: recording and replaying kernels is unsupported; use LLVM's libomptarget for it"
    ));
    FAILURE
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_activate_record_replay() -> i32 {
    refuse_replay("__tgt_activate_record_replay")
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_target_kernel_replay() -> i32 {
    refuse_replay("__tgt_target_kernel_replay")
}

/// It is silent, since flang's runtime registers a callback in every program. A kernel that does
/// call the host ends in an error which says that this is unsupported.
#[unsafe(no_mangle)]
extern "C" fn __tgt_register_rpc_callback(_callback: usize) {}

/// A tool that connects is given no callbacks.
#[unsafe(no_mangle)]
extern "C" fn ompt_libomptarget_connect(_tool: usize) {
    report::warn(
        "OMPT is unsupported, so a tool sees no device; set OFFLOAD_PROFILE=FILE for a timeline",
    );
}
