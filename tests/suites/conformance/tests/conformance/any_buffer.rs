//! A buffer of any kind of memory, for the cases that try each.

use offload::{Buffer, Device, HostBuffer, Result, Slice, SliceMut};

pub enum Any {
    Device(Buffer<u8>),
    Host(HostBuffer<u8>),
}

impl Any {
    pub fn of_each_kind(device: &Device, len: usize) -> Result<[(&'static str, Self); 4]> {
        Ok([
            ("device", Self::Device(device.alloc(len)?)),
            ("pinned", Self::Host(device.alloc_pinned(len)?)),
            ("managed", Self::Host(device.alloc_managed(len)?)),
            ("registered", Self::Host(device.register(vec![0; len])?)),
        ])
    }

    pub fn source(&self) -> Slice<'_, u8> {
        match self {
            Self::Device(buffer) => buffer.into(),
            Self::Host(buffer) => buffer.into(),
        }
    }

    pub fn target(&mut self) -> SliceMut<'_, u8> {
        match self {
            Self::Device(buffer) => buffer.into(),
            Self::Host(buffer) => buffer.into(),
        }
    }
}
