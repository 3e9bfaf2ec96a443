//! A pool limit that lasts for one case.

use offload::{Device, MemoryKind, Result};

/// Puts the former limit back when it is dropped.
pub struct PoolLimit {
    device: Device,
    kind: MemoryKind,
    former: usize,
}

impl PoolLimit {
    pub fn set(device: &Device, kind: MemoryKind, bytes: usize) -> Result<Self> {
        let former = device.pool_stats(kind)?.limit_bytes;
        device.set_pool_limit(kind, bytes)?;
        Ok(Self {
            device: device.clone(),
            kind,
            former,
        })
    }
}

impl Drop for PoolLimit {
    fn drop(&mut self) {
        _ = self.device.set_pool_limit(self.kind, self.former);
    }
}
