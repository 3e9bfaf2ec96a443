//! What an instruction can reach: its wave and the three kinds of memory.

use crate::wave::Wave;
use crate::{Chip, Distance, Fault, LDS_APERTURE, Platform, Region, SCRATCH_APERTURE};

pub struct Context<'a> {
    pub chip: Chip,
    pub wave: &'a mut Wave,
    pub lds: &'a mut [u8],
    /// Bytes of scratch memory for each lane.
    pub scratch_size: usize,
    pub platform: &'a dyn Platform,
    /// The region of the last access, since the next lane's is most likely the same.
    pub recent: Option<Region>,
}

impl Context<'_> {
    /// The `size` bytes at a lane's flat address, which are valid while the context is borrowed.
    #[inline]
    pub fn locate(
        &mut self,
        lane: usize,
        address: u64,
        size: usize,
        write: bool,
    ) -> Result<*mut u8, Fault> {
        if let Some(region) = &self.recent {
            let offset = address.wrapping_sub(region.start);
            if offset < region.size
                && size as u64 <= region.size - offset
                && (region.writable || !write)
            {
                return Ok(region.bytes.wrapping_add(offset as usize));
            }
        }
        let offset = address as u32;
        let (segment, bytes): (&str, &mut [u8]) = match address - u64::from(offset) {
            LDS_APERTURE => ("LDS", self.lds),
            SCRATCH_APERTURE => (
                "scratch",
                &mut self.wave.scratch[lane * self.scratch_size..][..self.scratch_size],
            ),
            _ => return self.locate_global(address, size, write),
        };
        match bytes.get_mut(offset as usize..offset as usize + size) {
            Some(bytes) => Ok(bytes.as_mut_ptr()),
            None => Err(Fault::OutOfBounds {
                segment,
                offset,
                size: bytes.len() as u32,
            }),
        }
    }

    /// Whether an atomic operation is lost at `address`, which has just been located.
    pub fn drops(&self, reach: Distance, address: u64) -> bool {
        self.recent.as_ref().is_some_and(|region| {
            address.wrapping_sub(region.start) < region.size
                && self.chip.drops(reach, region.distance)
        })
    }

    #[cold]
    fn locate_global(&mut self, address: u64, size: usize, write: bool) -> Result<*mut u8, Fault> {
        self.recent = self.platform.region(address);
        match self.platform.locate(address, write)? {
            (bytes, left) if left >= size as u64 => Ok(bytes),
            (_, left) => Err(Fault::Unmapped(address + left)),
        }
    }
}
