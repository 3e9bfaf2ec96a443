//! Ranges of bytes that an operation reads or writes.

use super::{Memory, Origin};
use crate::device::Started;
use crate::timeline::{Access, Mode};
use plugin_core::backend::MemoryKind;
use plugin_core::{Result, error};

/// A range of bytes that an operation reads or writes.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    source: Source<'a>,
    pub(crate) address: usize,
    pub(crate) bytes: usize,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    /// One of our allocations. Its uses are stamped, and so ordered across queues.
    Ordered(&'a Memory),
    /// One of our allocations, whose address has been given out. Ordering its uses is left to the caller.
    Unordered(&'a Memory),
    /// Device memory of another library, which the caller keeps valid and orders.
    Foreign(&'a Started),
    /// Host memory that no driver knows. An operation is done with it when its call returns.
    Ordinary,
}

impl Memory {
    /// All of it.
    #[inline]
    pub fn region(&self) -> Region<'_> {
        Region {
            source: Source::Ordered(self),
            address: self.0.address,
            bytes: self.0.bytes,
        }
    }

    /// Its address on the device, for a caller that keeps it alive for as long as work uses that.
    #[inline]
    pub fn address(&self) -> usize {
        self.0.address
    }

    /// The `bytes` at that `address` or behind it. Ordering their uses is left to the caller.
    #[inline]
    pub fn untracked(&self, address: usize, bytes: usize) -> Result<Region<'_>> {
        let whole = Region::unordered(self, self.0.address, self.0.bytes);
        whole.part(address.wrapping_sub(self.0.address), bytes)
    }
}

impl<'a> Region<'a> {
    /// Ordinary host memory.
    #[inline]
    pub fn ordinary(address: usize, bytes: usize) -> Self {
        let source = Source::Ordinary;
        Self {
            source,
            address,
            bytes,
        }
    }

    /// A range within `memory`, whose address has been given out.
    #[inline]
    pub(super) fn unordered(memory: &'a Memory, address: usize, bytes: usize) -> Self {
        let source = Source::Unordered(memory);
        Self {
            source,
            address,
            bytes,
        }
    }

    /// Device memory of another library.
    pub(super) fn foreign(device: &'a Started, address: usize, bytes: usize) -> Self {
        let source = Source::Foreign(device);
        Self {
            source,
            address,
            bytes,
        }
    }

    /// Its size.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether it is ordinary host memory.
    #[inline]
    pub fn is_ordinary(&self) -> bool {
        matches!(self.source, Source::Ordinary)
    }

    /// Whether its address is a multiple of `alignment`.
    pub fn is_aligned_to(&self, alignment: usize) -> bool {
        self.address.is_multiple_of(alignment)
    }

    /// The `bytes` from `offset` on.
    #[inline]
    pub fn part(self, offset: usize, bytes: usize) -> Result<Self> {
        if offset.checked_add(bytes).is_none_or(|end| end > self.bytes) {
            return Err(error!(
                InvalidArgument,
                "{bytes} bytes at offset {offset} leave a range of {} bytes", self.bytes
            ));
        }
        Ok(Self {
            address: self.address + offset,
            bytes,
            ..self
        })
    }

    /// The allocation that it lies in, if its uses are ordered.
    #[inline]
    pub(crate) fn ordered_memory(&self) -> Option<&'a Memory> {
        match self.source {
            Source::Ordered(memory) => Some(memory),
            _ => None,
        }
    }

    #[inline]
    fn origin(&self) -> Option<&'a Origin> {
        match self.source {
            Source::Ordered(memory) | Source::Unordered(memory) => Some(&memory.0.origin),
            Source::Foreign(_) | Source::Ordinary => None,
        }
    }

    /// Its address on the device; see [`Memory::expose_address`].
    pub fn expose_address(&self) -> usize {
        if let Some(memory) = self.ordered_memory() {
            memory.expose_address();
        }
        self.address
    }

    /// The device that it belongs to, and the kind of memory that it really is.
    #[inline]
    pub(crate) fn owner(&self) -> Option<(&'a Started, MemoryKind)> {
        match self.source {
            Source::Ordered(memory) | Source::Unordered(memory) => {
                Some((&memory.0.device, memory.0.backing))
            }
            Source::Foreign(device) => Some((device, MemoryKind::Device)),
            Source::Ordinary => None,
        }
    }

    /// Whether it lies in a block that the back end's `allocate` returned. A variable does not, nor
    /// does another library's memory.
    pub(super) fn is_in_own_block(&self) -> bool {
        matches!(self.origin(), Some(Origin::Pool(_) | Origin::Staging(_)))
    }

    /// The host address of a registered range, which only its own device reaches at `address`.
    #[inline]
    pub(super) fn registered_at(&self) -> Option<usize> {
        let allocation = &*self.ordered_memory()?.0;
        match allocation.origin {
            Origin::Registered { host, .. } => Some(host + (self.address - allocation.address)),
            _ => None,
        }
    }

    /// Where the host reaches it, if it does.
    #[inline]
    pub fn host_address(&self) -> Option<usize> {
        match self.owner() {
            Some((device, MemoryKind::Device)) if !device.driver().abilities.is_host => None,
            _ => self.registered_at().or(Some(self.address)),
        }
    }

    /// Where the calling thread may copy to or from it, after [`wait_on_host`](Self::wait_on_host).
    /// It never may for a variable, since another thread can be using another buffer of the same one.
    #[inline]
    pub(crate) fn address_for_caller(&self) -> Option<usize> {
        let origin = self.ordered_memory().map(|memory| &memory.0.origin);
        self.host_address()
            .filter(|_| !matches!(origin, Some(Origin::Variable { .. })))
    }

    #[inline]
    pub(crate) fn access(&self, mode: Mode) -> Option<Access<'a>> {
        Some(Access {
            usage: self.ordered_memory()?.0.usage(),
            start: self.address,
            end: self.address + self.bytes,
            mode,
        })
    }

    /// Fails in a forked child if the memory is the parent's, since a driver's memory is not mapped there.
    #[inline]
    pub(crate) fn check_process(&self) -> Result<()> {
        self.owner()
            .map_or(Ok(()), |(device, _)| device.driver().check_process())
    }

    /// Waits until the host may use it in this `mode`.
    #[inline]
    pub(crate) fn wait_on_host(&self, mode: Mode) -> Result<()> {
        self.check_process()?;
        self.access(mode)
            .map_or(Ok(()), |access| access.wait_on_host())
    }

    /// Waits until the host may read it and, with `writes`, write it. It fails if work that wrote it failed.
    pub fn wait_for_host(&self, writes: bool) -> Result<()> {
        self.wait_on_host(if writes { Mode::ReadWrite } else { Mode::Read })
    }
}
