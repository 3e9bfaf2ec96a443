//! The exported functions of both releases, with the header's names for their parameters, which
//! traces show.

#![allow(non_snake_case)]

use crate::arguments::{
    Address as Pointer, Array, DeviceVisitor, HostFunction, Optional, Out, Text,
};
use crate::device::{Device, Platform};
use crate::entry::Done;
use crate::enums::*;
use crate::handles::Handle;
use crate::program::{Program, Symbol};
use crate::queue::{Event, Queue};
use crate::{addresses, binaries, copy, export, lifetime, memory, program, queue};
use std::ffi::c_void;

/// Defines pairs of functions that give a property's value and its size.
macro_rules! export_info {
    ($($value:ident, $size:ident($subject:ident: $kind:ty, $name:ident: $property:ty) => $ask:expr;)*) => {
        export! {$(
            fn $value($subject: $kind, $name: $property, PropSize: usize, PropValue: Out<u8>),
                refuse(PropSize == 0, INVALID_SIZE, "PropSize == 0")
            {
                $ask?.store(PropSize, PropValue)
            }

            fn $size($subject: $kind, $name: $property, PropSizeRet: Out<usize>) {
                Ok(PropSizeRet.put($ask?.size()))
            }
        )*}
    };
}

export_info! {
    olGetPlatformInfo, olGetPlatformInfoSize(Platform: Handle<Platform>, PropName: PlatformProperty)
        => Platform.get()?.info(PropName);
    olGetDeviceInfo, olGetDeviceInfoSize(Device: Handle<Device>, PropName: DeviceProperty)
        => Device.get()?.info(PropName);
    olGetQueueInfo, olGetQueueInfoSize(Queue: Handle<Queue>, PropName: QueueProperty)
        => Queue.get()?.info(PropName);
    olGetEventInfo, olGetEventInfoSize(Event: Handle<Event>, PropName: EventProperty)
        => Event.get()?.info(PropName);
    olGetSymbolInfo, olGetSymbolInfoSize(Symbol: Handle<Symbol>, PropName: SymbolProperty)
        => Symbol.get()?.info(PropName);
    olGetMemInfo, olGetMemInfoSize(Ptr: Pointer, PropName: MemoryProperty)
        => memory::info(Ptr, PropName);
}

export! {
    fn olShutDown() {
        lifetime::stop().map(|()| Done)
    }

    fn olIterateDevices(Callback: DeviceVisitor, UserData: *mut c_void) {
        let wants_more = |device| Callback.is_some_and(|visit| visit(device, UserData));
        lifetime::current()?.devices().all(wants_more);
        Ok(Done)
    }

    fn olMemAlloc(Device: Handle<Device>, Type: AllocType, Size: usize, AllocationOut: Out<Pointer>),
        refuse(Size == 0, INVALID_SIZE, "Size == 0")
    {
        Ok(AllocationOut.put(memory::allocate(Device, Type, Size)?))
    }

    fn olMemFree(Address: Pointer) {
        addresses::take(Address.0).map(|_memory| Done)
    }

    fn olMemcpy(
        Queue: Optional<Handle<Queue>>,
        DstPtr: Pointer,
        DstDevice: Handle<Device>,
        SrcPtr: Pointer,
        SrcDevice: Handle<Device>,
        Size: usize,
    ) {
        // SAFETY: the C caller vouches for both ranges.
        unsafe { copy::copy(Queue.get(), (DstPtr, DstDevice), (SrcPtr, SrcDevice), Size) }?;
        Ok(Done)
    }

    fn olMemFill(
        Queue: Optional<Handle<Queue>>,
        Ptr: Pointer,
        PatternSize: usize,
        PatternPtr: Array<u8>,
        FillSize: usize,
    ), refuse(FillSize.checked_rem(PatternSize) != Some(0), INVALID_SIZE, "FillSize % PatternSize != 0") {
        // SAFETY: the C caller vouches for the range and the pattern.
        unsafe { copy::fill(Queue.get(), Ptr, FillSize, PatternPtr.slice(PatternSize)?) }?;
        Ok(Done)
    }

    fn olCreateQueue(Device: Handle<Device>, Queue: Out<Handle<Queue>>) {
        Ok(Queue.put(Queue::create(Device)?))
    }

    fn olDestroyQueue(Queue: Handle<Queue>) {
        Queue.remove().map(|_queue| Done)
    }

    fn olSyncQueue(Queue: Handle<Queue>) {
        Queue.get()?.inner.synchronize()?;
        Ok(Done)
    }

    fn olWaitEvents(Queue: Handle<Queue>, Events: Array<Handle<Event>>, NumEvents: usize) {
        // SAFETY: the C caller passed that many.
        Queue.get()?.wait_for(unsafe { Events.slice(NumEvents) }?)?;
        Ok(Done)
    }

    fn olLaunchHostFunction(Queue: Handle<Queue>, Callback: HostFunction, UserData: *mut c_void) {
        let data = UserData.expose_provenance();
        queue::call_host(&Queue.get()?.inner, move || {
            Callback.inspect(|call| call(std::ptr::with_exposed_provenance_mut(data)));
        })?;
        Ok(Done)
    }

    fn olDestroyEvent(Event: Handle<Event>) {
        Event.remove().map(|_event| Done)
    }

    fn olSyncEvent(Event: Handle<Event>) {
        Event.get()?.inner.wait()?;
        Ok(Done)
    }

    fn olIsValidBinary(Device: Handle<Device>, ProgData: Array<u8>, ProgDataSize: usize, Valid: Out<bool>) {
        // SAFETY: the C caller passed that many bytes.
        let file = unsafe { ProgData.slice(ProgDataSize) }?;
        Ok(u8::from(Valid.put(program::fits(&*Device.get()?, file)?)))
    }

    fn olCreateProgram(
        Device: Handle<Device>,
        ProgData: Array<u8>,
        ProgDataSize: usize,
        Program: Out<Handle<Program>>,
    ) {
        // SAFETY: the C caller passed that many bytes, and vouches for the code in them.
        Ok(Program.put(unsafe { Program::create(Device, ProgData.slice(ProgDataSize)?) }?))
    }

    fn olDestroyProgram(Program: Handle<Program>) {
        Program.remove()?.destroy();
        Ok(Done)
    }

    fn olGetSymbol(Program: Handle<Program>, Name: Text, Kind: SymbolKind, Symbol: Out<Handle<Symbol>>) {
        Ok(Symbol.put(Program.get()?.symbol(&Name.read().unwrap_or_default(), Kind)?))
    }

    fn olCalculateOptimalOccupancy(
        Device: Handle<Device>,
        Kernel: Handle<Symbol>,
        SharedMemory: usize,
        GroupSize: Out<usize>,
    ) {
        drop(Device.get()?);
        Ok(GroupSize.put(Kernel.get()?.kernel()?.best_group_items(SharedMemory)? as usize))
    }

    fn olxRegisterBinary(ProgData: Array<u8>, ProgDataSize: usize) {
        // SAFETY: the C caller keeps that many bytes until it unregisters them, and vouches for their code.
        unsafe { binaries::register(ProgData.slice(ProgDataSize)?) }.map(|()| Done)
    }

    fn olxUnregisterBinary(ProgData: Pointer) {
        binaries::unregister(ProgData.0).map(|()| Done)
    }

    fn olxGetRegisteredKernel(Device: Handle<Device>, Name: Text, Kernel: Out<Handle<Symbol>>) {
        Ok(Kernel.put(binaries::kernel(Device, &Name.read().unwrap_or_default())?))
    }

    fn olxGetPoolInfo(Device: Handle<Device>, Type: AllocType, PropName: PoolProperty, Bytes: Out<usize>) {
        Ok(Bytes.put(memory::pool_info(&*Device.get()?, Type, PropName)?))
    }

    fn olxSetPoolLimit(Device: Handle<Device>, Type: AllocType, Bytes: usize) {
        Device.get()?.inner.set_pool_limit(Type.kind(), Bytes)?;
        Ok(Done)
    }

    fn olxSetQueueBatching(Queue: Handle<Queue>, IsOn: bool) {
        Queue.get()?.inner.set_batching(IsOn);
        Ok(Done)
    }

    fn olxEmptyPools(Device: Handle<Device>) {
        Device.get()?.inner.empty_pools()?;
        Ok(Done)
    }
}
