use crate::Result;

/// Where an allocation lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryKind {
    /// The device's own memory.
    Device,
    /// Page-locked host memory, which copies and kernels of the device's whole domain can use.
    Pinned,
    /// Memory that the host and the device both use at one address.
    Managed,
}

/// The two ends of a copy. "Host" is pinned or registered memory; managed memory counts as the device's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CopyKind {
    /// From the host to this device.
    HostToDevice,
    /// From this device to the host.
    DeviceToHost,
    /// Within this device.
    DeviceToDevice,
    /// Within the host.
    HostToHost,
    /// From this device to the plugin's device of this index.
    ToPeer(usize),
    /// From the plugin's device of this index to this device.
    FromPeer(usize),
}

/// Allocation.
///
/// # Safety
/// An allocation holds at least the requested bytes, is aligned to 256 bytes, overlaps no other,
/// and stays valid until it is freed. The host can use pinned and managed memory at the returned
/// address, and reads there what finished work wrote.
pub unsafe trait Memory {
    /// Allocates `bytes`, which is not 0.
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<usize>;

    /// Frees an allocation.
    ///
    /// # Safety
    /// `address`, `kind` and `bytes` are those of a live allocation that no unfinished work uses.
    unsafe fn free(&self, kind: MemoryKind, address: usize, bytes: usize) -> Result<()>;

    /// Locks ordinary host memory, and returns the address at which this device's copies and kernels reach it.
    ///
    /// # Safety
    /// The range is not empty, and stays valid until it is unregistered. It shares no byte with
    /// another registered range, but may share a page.
    unsafe fn register(&self, _address: usize, _bytes: usize) -> Result<usize> {
        super::unsupported("register host memory")
    }

    /// Undoes [`register`](Self::register).
    ///
    /// # Safety
    /// The range is a registered one, by its host address, that no unfinished work uses.
    unsafe fn unregister(&self, _address: usize, _bytes: usize) -> Result<()> {
        Ok(())
    }

    /// Whether the driver is sure that the host memory at `address` is neither pinned nor managed.
    /// Asked only for uploads within [`direct_upload_bytes`](super::Abilities::direct_upload_bytes).
    fn is_pageable(&self, _address: usize) -> bool {
        false
    }

    /// Whether copies on this device's queues may name memory of the plugin's device `peer`,
    /// which has started. Otherwise they go through the host.
    fn reaches_peer(&self, _peer: usize) -> bool {
        false
    }
}
