//! Blocks: the driver's own allocations.

use crate::timeline::DeviceQueues;
use plugin_core::backend::{ALIGNMENT, Allocation, MemoryKind};
use plugin_core::{Result, error};

/// GPUs map memory in pages of this size, so a finer step saves nothing and a coarser one wastes.
const COARSEST_STEP: usize = 2 << 20;

/// One allocation of the driver's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub(crate) address: usize,
    pub(crate) bytes: usize,
}

impl Block {
    /// Rounds `bytes` up by at most an eighth, so that similar requests share blocks.
    #[inline]
    pub(super) fn size_for(bytes: usize) -> Option<usize> {
        let step = (1 << bytes.max(1).ilog2() >> 3_u32).clamp(ALIGNMENT, COARSEST_STEP);
        bytes
            .checked_next_multiple_of(step)
            .filter(|size| isize::try_from(*size).is_ok())
    }

    pub(super) fn allocate(device: &DeviceQueues, kind: MemoryKind, bytes: usize) -> Result<Self> {
        let label = &device.driver.label;
        let _span = tracing::debug_span!("allocate", device = label, ?kind, bytes).entered();
        let address = device.call(|backend| backend.allocate_as(&Allocation::new(kind, bytes)))?;
        let block = Self { address, bytes };
        if address != 0 && address.is_multiple_of(ALIGNMENT) {
            return Ok(block);
        }
        // SAFETY: it was just allocated.
        _ = unsafe { block.free(device, kind) };
        Err(error!(
            Driver,
            "{label}: the driver allocated at {address:#x}, which is null or not a multiple of {ALIGNMENT}"
        ))
    }

    /// # Safety
    /// The block is a live allocation of `kind` on `device` that no unfinished work uses.
    pub(super) unsafe fn free(self, device: &DeviceQueues, kind: MemoryKind) -> Result<()> {
        // SAFETY: the caller's promise.
        device.call(|backend| unsafe { backend.free(kind, self.address, self.bytes) })
    }
}

#[cfg(test)]
mod tests {
    use super::Block;

    #[test]
    fn blocks_waste_at_most_an_eighth_and_never_wrap() {
        assert_eq!(Block::size_for(1), Some(256));
        assert_eq!(Block::size_for(4096), Some(4096));
        assert_eq!(Block::size_for(4097), Some(4608));
        assert_eq!(
            Block::size_for((64 << 30) + 1),
            Some((64 << 30) + (2 << 20))
        );
        assert_eq!(Block::size_for(usize::MAX - 7), None);
        assert_eq!(Block::size_for(isize::MAX as usize), None);
    }
}
