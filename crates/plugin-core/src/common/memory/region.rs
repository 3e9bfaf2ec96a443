use super::{Memory, Origin};
use crate::backend::MemoryKind;
use crate::common::Device;
use crate::common::timeline::{Access, Points};
use crate::{Result, error};

/// A range of bytes that an operation reads or writes.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    source: Source<'a>,
    pub(in crate::common) address: usize,
    pub(in crate::common) bytes: usize,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    /// Its uses are ordered across queues.
    Tracked(&'a Memory),
    Untracked(&'a Device, MemoryKind),
    /// Host memory that no driver knows. An operation is done with it when its call returns.
    Ordinary,
}

impl Memory {
    /// All of it.
    #[inline]
    pub fn region(&self) -> Region<'_> {
        Region {
            source: Source::Tracked(self),
            address: self.0.address,
            bytes: self.0.bytes,
        }
    }
}

impl<'a> Region<'a> {
    /// Ordinary host memory.
    #[inline]
    pub fn ordinary(address: usize, bytes: usize) -> Self {
        Self {
            source: Source::Ordinary,
            address,
            bytes,
        }
    }

    /// Memory of `kind` on `device`, whose lifetime and order are the caller's business.
    #[inline]
    pub fn untracked(device: &'a Device, kind: MemoryKind, address: usize, bytes: usize) -> Self {
        Self {
            source: Source::Untracked(device, kind),
            address,
            bytes,
        }
    }

    /// Its size.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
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

    /// The allocation that it lies in, if it is tracked.
    #[inline]
    pub fn memory(&self) -> Option<&'a Memory> {
        match self.source {
            Source::Tracked(memory) => Some(memory),
            _ => None,
        }
    }

    /// Its address on the device; see [`Memory::expose_address`].
    pub fn expose_address(&self) -> usize {
        self.memory().map(Memory::expose_address);
        self.address
    }

    #[inline]
    pub(in crate::common) fn owner(&self) -> Option<(&'a Device, MemoryKind)> {
        match self.source {
            Source::Tracked(memory) => Some((memory.device(), memory.kind())),
            Source::Untracked(device, kind) => Some((device, kind)),
            Source::Ordinary => None,
        }
    }

    /// Whether it is known to lie in a variable, or in another library's memory.
    pub(in crate::common) fn is_borrowed(&self) -> bool {
        self.memory()
            .is_some_and(|memory| matches!(memory.0.origin, Origin::Kept(_)))
    }

    /// The host address of a registered range, which only its own device reaches at `address`.
    pub(in crate::common) fn registered_at(&self) -> Option<usize> {
        let allocation = &*self.memory()?.0;
        match allocation.origin {
            Origin::Registered { host, .. } => Some(host + (self.address - allocation.address)),
            _ => None,
        }
    }

    /// Where the host reaches it, if it does.
    pub fn host_address(&self) -> Option<usize> {
        let is_host = |device: &Device| {
            device
                .if_started()
                .is_some_and(|it| it.driver.abilities.is_host)
        };
        match self.owner() {
            Some((device, MemoryKind::Device)) if !is_host(device) => None,
            _ => self.registered_at().or(Some(self.address)),
        }
    }

    #[inline]
    pub(in crate::common) fn access(&self, writes: bool) -> Option<Access<'a>> {
        let usage = &self.memory()?.0.usage;
        Some(Access {
            usage,
            start: self.address,
            end: self.address + self.bytes,
            writes,
        })
    }

    /// The queued work that must finish before the host reads it or, with `writes`, writes it.
    pub(in crate::common) fn conflicts(&self, writes: bool) -> Points {
        let mut points = Points::new();
        self.access(writes)
            .inspect(|access| access.find_conflicts(None, &mut points));
        points
    }

    /// Waits until the host may read it or, with `writes`, write it.
    pub fn wait_for_host(&self, writes: bool) -> Result<()> {
        // A driver's memory is not mapped in a forked child.
        let forked = self
            .owner()
            .and_then(|(device, _)| device.if_started())
            .filter(|it| it.driver.is_forked());
        forked.map_or(Ok(()), |started| started.driver.check())?;
        self.conflicts(writes)
            .iter()
            .try_for_each(|point| point.timeline.finish(point.number))
    }
}
