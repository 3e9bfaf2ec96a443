//! The C ABI of LLVM 23's liboffload. `cargo xtask dist` links it as `libLLVMOffload.so.23.1`, and
//! `docs/c-api.md` says where it differs from the original.
//!
//! These are the functions that LLVM 23 changed or added. `offload-capi-core` exports the others.

#![allow(non_snake_case)]

use offload_capi_core::arguments::{Address as Pointer, Array, In, Optional, Out, RpcHandler};
use offload_capi_core::device::{Device, Platform, Release};
use offload_capi_core::entry::Done;
use offload_capi_core::enums::*;
use offload_capi_core::handles::Handle;
use offload_capi_core::program::Symbol;
use offload_capi_core::queue::{self, Event, Queue};
use offload_capi_core::structs::{Float, InitArguments, LaunchProperty, LaunchSizes};
use offload_capi_core::{addresses, export, launch, lifetime, memory};

export! {
    fn olInit(InitArgs: Optional<In<InitArguments>>) {
        lifetime::start(Release::Llvm23, InitArgs.get().map(In::read)).map(|()| Done)
    }

    fn olPlatformRegisterRPCCallback(Platform: Handle<Platform>, Callback: RpcHandler) {
        Err::<Done, _>(Platform.get()?.refuse_rpc())
    }

    fn olMemAllocAligned(
        Device: Handle<Device>,
        Type: AllocType,
        Size: usize,
        Alignment: usize,
        AllocationOut: Out<Pointer>,
    ), refuse(Size == 0, INVALID_SIZE, "Size == 0"),
        refuse(Alignment == 0, INVALID_ARGUMENT, "Alignment == 0"),
        refuse(!Alignment.is_power_of_two(), INVALID_ARGUMENT, "Alignment is no power of two")
    {
        Ok(AllocationOut.put(memory::allocate_aligned(Device, Type, Size, Alignment)?))
    }

    fn olMemRegister(
        Device: Handle<Device>,
        Ptr: Pointer,
        Size: usize,
        Flags: u32,
        PinnedPtr: Out<Pointer>,
    ), refuse(Size == 0, INVALID_SIZE, "Size == 0") {
        let register = match Flags & LOCK_MEMORY {
            0 => addresses::register_if_locked,
            _ => addresses::register,
        };
        // SAFETY: the C caller keeps the range valid until it unregisters it.
        Ok(PinnedPtr.put(Pointer(unsafe { register(Device, Ptr.0, Size) }?)))
    }

    fn olMemUnregister(Device: Handle<Device>, Ptr: Pointer, Flags: u32) {
        addresses::unregister(Device, Ptr.0, Flags & UNLOCK_MEMORY != 0).map(|()| Done)
    }

    fn olMemPrefetch(
        Queue: Handle<Queue>,
        Count: usize,
        Mems: Optional<Array<Pointer>>,
        Sizes: Optional<Array<usize>>,
        Flags: u32,
    ), refuse(Count > 0 && Mems.is_null(), INVALID_NULL_POINTER, "Count > 0 && Mems == NULL"),
        refuse(Count > 0 && Sizes.is_null(), INVALID_NULL_POINTER, "Count > 0 && Sizes == NULL"),
        refuse(
            Flags & !(HOST_TO_DEVICE | DEVICE_TO_HOST) != 0,
            INVALID_ENUMERATION,
            "Flags has a bit that is no ol_mem_migration_flag_t"
        )
    {
        // SAFETY: the C caller passed that many of each.
        let (starts, sizes) = unsafe { (Mems.slice(Count)?, Sizes.slice(Count)?) };
        memory::prefetch(&*Queue.get()?, starts, sizes, Flags).map(|()| Done)
    }

    fn olQueryQueue(Queue: Handle<Queue>, IsQueueWorkCompleted: Optional<Out<bool>>) {
        let is_idle = queue::is_idle(&Queue.get()?.inner)?;
        Ok(u8::from(IsQueueWorkCompleted.get().map_or(is_idle, |out| out.put(is_idle))))
    }

    fn olCreateEvent(Queue: Handle<Queue>, Flags: EventFlags, Event: Out<Handle<Event>>) {
        Ok(Event.put(Event::create(Queue, Flags)?))
    }

    fn olGetEventElapsedTime(StartEvent: Handle<Event>, EndEvent: Handle<Event>, ElapsedTime: Out<Float>) {
        Ok(ElapsedTime.put(Float(Event::milliseconds_between(StartEvent, EndEvent)?)))
    }

    fn olGetKernelMaxCooperativeGroupCount(
        Device: Handle<Device>,
        Kernel: Handle<Symbol>,
        LaunchSizeArgs: In<LaunchSizes>,
        MaxGroupCount: Out<u32>,
    ) {
        Ok(MaxGroupCount.put(launch::max_cooperative_groups(Device, Kernel, LaunchSizeArgs.read())?))
    }

    fn olLaunchKernel(
        Queue: Optional<Handle<Queue>>,
        Device: Handle<Device>,
        Kernel: Handle<Symbol>,
        LaunchSizeArgs: In<LaunchSizes>,
        Properties: Optional<In<LaunchProperty>>,
        NumArgs: usize,
        ArgPtrs: Optional<Array<Optional<Array<u8>>>>,
        ArgSizes: Optional<Array<usize>>,
    ), refuse(
        ArgPtrs.is_null() != ArgSizes.is_null(),
        INVALID_ARGUMENT,
        "(ArgPtrs == NULL) != (ArgSizes == NULL)"
    ), refuse(NumArgs > 0 && ArgPtrs.is_null(), INVALID_ARGUMENT, "NumArgs > 0 && ArgPtrs == NULL") {
        // SAFETY: the C caller ended the properties, passed that many arguments, and vouches for the launch.
        unsafe {
            let values = (ArgPtrs.slice(NumArgs)?, ArgSizes.slice(NumArgs)?);
            let is_cooperative = launch::is_cooperative(Properties)?;
            launch::with_values(Queue.get(), Device, Kernel, LaunchSizeArgs.read(), is_cooperative, values)
        }?;
        Ok(Done)
    }
}
