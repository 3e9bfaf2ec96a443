//! The C ABI of LLVM 22's liboffload. `cargo xtask dist` links it as `libLLVMOffload.so.22.1`, and
//! `docs/c-api.md` says where it differs from the original.
//!
//! These are the functions that LLVM 23 changed. `offload-capi-core` exports the others.

#![allow(non_snake_case)]

use offload_capi_core::arguments::{Address as Pointer, Array, In, Optional, Out};
use offload_capi_core::device::{Device, Release};
use offload_capi_core::entry::Done;
use offload_capi_core::enums::EventFlags;
use offload_capi_core::handles::Handle;
use offload_capi_core::program::Symbol;
use offload_capi_core::queue::{Event, Queue};
use offload_capi_core::structs::LaunchSizes;
use offload_capi_core::{addresses, export, launch, lifetime};

export! {
    fn olInit() {
        lifetime::start(Release::Llvm22, None).map(|()| Done)
    }

    fn olMemRegister(
        Device: Handle<Device>,
        Ptr: Pointer,
        Size: usize,
        Flags: u32,
        PinnedPtr: Out<Pointer>,
    ), refuse(Size == 0, INVALID_SIZE, "Size == 0") {
        // SAFETY: the C caller keeps the range valid until it unregisters it.
        Ok(PinnedPtr.put(Pointer(unsafe { addresses::register(Device, Ptr.0, Size) }?)))
    }

    fn olMemUnregister(Device: Handle<Device>, Ptr: Pointer) {
        addresses::unregister(Device, Ptr.0, true).map(|()| Done)
    }

    fn olCreateEvent(Queue: Handle<Queue>, Event: Out<Handle<Event>>) {
        Ok(Event.put(Event::create(Queue, EventFlags::NONE)?))
    }

    fn olLaunchKernel(
        Queue: Optional<Handle<Queue>>,
        Device: Handle<Device>,
        Kernel: Handle<Symbol>,
        ArgumentsData: Optional<Array<u8>>,
        ArgumentsSize: usize,
        LaunchSizeArgs: In<LaunchSizes>,
    ), refuse(
        ArgumentsSize > 0 && ArgumentsData.is_null(),
        INVALID_ARGUMENT,
        "ArgumentsSize > 0 && ArgumentsData == NULL"
    ) {
        // SAFETY: the C caller passed that many bytes, and vouches for the launch.
        unsafe {
            let block = ArgumentsData.slice(ArgumentsSize)?;
            launch::with_block(Queue.get(), Device, Kernel, LaunchSizeArgs.read(), block)
        }?;
        Ok(Done)
    }
}
