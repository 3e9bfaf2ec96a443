//! The client through which kernels call the host with LLVM's RPC. There is no server, so the client
//! is set up to make such a call fail at once, and leave a trace that explains the failure.

use super::setup::Setup;
use crate::driver::HEADER_OFFSET;
use crate::memory::{Memory, Variable};
use offload_image::Metadata;
use plugin_core::Result;
use std::sync::Arc;

/// The client itself, from LLVM 20 on.
const CLIENT: &str = "__llvm_rpc_client";
/// Its size in LLVM 20 to 22. Nothing else tells one version's layout from another's.
const CLIENT_BYTES: u64 = 552;
/// A pointer to the client, in LLVM 18 and 19.
const CLIENT_POINTER: &str = "__llvm_libc_rpc_client";

pub(super) const NO_SERVER: &str = "the image has a client of LLVM's RPC, and this runtime has no \
    RPC server: a kernel that calls the host through LLVM's GPU C library (printf, malloc, files) \
    ends in an error; other kernels are not affected";

pub(super) fn has_client(metadata: &Metadata) -> bool {
    metadata.global(CLIENT).is_some() || metadata.global(CLIENT_POINTER).is_some()
}

/// Gives the image's client the device's port.
pub(super) fn supply(setup: &Setup<'_>) -> Result<()> {
    let queues = &setup.image.device.queues;
    let host_calls = &queues.driver.host_calls;
    let Some(client) = known_client(setup)? else {
        // Its pointers stay null, so a call faults when it first looks at a mailbox.
        host_calls.note_unknown_client();
        return Ok(());
    };
    let port = queues.call_with_memory(|backend| host_calls.port(backend))? as u64;
    // With one word for both mailboxes, a kernel always owns the port and never waits for an answer.
    let (ports, inbox, outbox, header) = (1, port, port, port + HEADER_OFFSET as u64);
    // Writing a call's data faults, which stops the kernel.
    let packets = 0;
    let fields: [u64; 5] = [ports, inbox, outbox, header, packets];
    setup.upload(&client, bytemuck::bytes_of(&fields))
}

/// The image's client, if it can be found and its layout is known.
fn known_client(setup: &Setup<'_>) -> Result<Option<Memory>> {
    let is_sized = |name: &str, bytes: u64| {
        let variable = setup.metadata().global(name);
        variable.is_some_and(|it| it.size == bytes)
    };
    if is_sized(CLIENT, CLIENT_BYTES) {
        return setup.exported(CLIENT);
    }
    let (device, mut pointer) = (&setup.image.device, [0; size_of::<usize>()]);
    if device.driver().abilities.copies_unexported_data
        && is_sized(CLIENT_POINTER, pointer.len() as u64)
        && setup.exported(CLIENT_POINTER)?.is_some()
    {
        setup.read(CLIENT_POINTER, &mut pointer)?;
    }
    let address = usize::from_le_bytes(pointer);
    // The caller is done with it before the image can be unloaded, so it needs no owner.
    Ok((address != 0).then(|| {
        let variable = Arc::new(Variable::new(device));
        Memory::of_variable(
            device,
            address,
            CLIENT_BYTES as usize,
            variable,
            Box::new(()),
        )
    }))
}
