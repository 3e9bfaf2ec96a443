use crate::Result;

/// Every allocation starts at a multiple of this many bytes.
pub const ALIGNMENT: usize = 256;

const SHARE_MEMORY: &str = "share memory with another process; send the data through the host";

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

/// What to allocate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocation {
    /// Where it lives.
    pub kind: MemoryKind,
    /// Its size, which is not 0.
    pub bytes: usize,
}

impl Allocation {
    /// Asks for `bytes` of `kind`.
    pub fn new(kind: MemoryKind, bytes: usize) -> Self {
        Self { kind, bytes }
    }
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

/// Where a prefetch moves managed memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PrefetchTo {
    /// The queue's device.
    Device,
    /// The host.
    Host,
}

/// Allocation.
///
/// # Safety
/// - An allocation holds at least the requested bytes, is aligned to [`ALIGNMENT`], overlaps no
///   other, and stays valid until it is freed.
/// - The host can use pinned and managed memory at the returned address, and reads there what
///   finished work wrote.
/// - The device's [`Abilities`](super::Abilities) are true, since they decide which addresses the
///   engine uses. With `is_host`, the host uses device memory. With one `domain`, devices of the
///   same type use each other's pinned memory, and name each other by `peer_index`.
/// - Memory that processes share is device memory in all of these ways, until it is freed or closed.
pub unsafe trait Memory {
    /// Allocates `bytes`, which is not 0.
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<usize>;

    /// Allocates what `request` describes. The engine calls this one, so a back end overrides it to
    /// see the fields that later releases add.
    fn allocate_as(&self, request: &Allocation) -> Result<usize> {
        self.allocate(request.kind, request.bytes)
    }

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

    /// Allocates `bytes` of device memory, which is not 0, that other processes can open. It returns
    /// the address, and the handle of at most 256 bytes that their [`open_ipc`](Self::open_ipc) takes.
    fn allocate_ipc(&self, _bytes: usize) -> Result<(usize, Vec<u8>)> {
        super::unsupported(SHARE_MEMORY)
    }

    /// Undoes [`allocate_ipc`](Self::allocate_ipc).
    ///
    /// # Safety
    /// The range is one that it returned, and no unfinished work uses it.
    unsafe fn free_ipc(&self, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise. A back end with other memory for this overrides the method.
        unsafe { self.free(MemoryKind::Device, address, bytes) }
    }

    /// Maps another process's memory, and returns its address here. A user may have damaged
    /// `handle` and `bytes`, so it fails unless there are at least `bytes`, which is not 0.
    ///
    /// # Safety
    /// The other process keeps the memory until it is closed here.
    unsafe fn open_ipc(&self, _handle: &[u8], _bytes: usize) -> Result<usize> {
        super::unsupported(SHARE_MEMORY)
    }

    /// Undoes [`open_ipc`](Self::open_ipc).
    ///
    /// # Safety
    /// The range is one that it mapped, and no unfinished work uses it.
    unsafe fn close_ipc(&self, _address: usize, _bytes: usize) -> Result<()> {
        super::unsupported(SHARE_MEMORY)
    }

    /// Whether the driver is sure that it has no memory at `address`, of any kind.
    ///
    /// The engine asks about the source of an upload within
    /// [`direct_upload_bytes`](super::Abilities::direct_upload_bytes). With
    /// [`batches_launches`](super::Abilities::batches_launches), it also asks about arguments that look like addresses.
    fn is_pageable(&self, _address: usize) -> bool {
        false
    }

    /// Whether copies on this device's queues may name memory of the plugin's device `peer`,
    /// which has started. Otherwise they go through the host.
    fn reaches_peer(&self, _peer: usize) -> bool {
        false
    }
}
