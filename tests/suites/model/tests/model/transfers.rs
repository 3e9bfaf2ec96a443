//! Operations that move bytes between buffers and the host.

use crate::cell::{Storage, assert_same};
use crate::order::block_on;
use crate::worker::Worker;
use crate::world::noise;
use fastrand::Rng;
use offload::{HostBuffer, Pending, Result};

/// Downloads that a thread leaves in flight.
const DOWNLOADS: usize = 3;

/// A download in flight, with what its source held when it was queued.
pub struct Download(Pending<HostBuffer<u8>>, Vec<u8>);

impl Download {
    pub fn check(self, rng: &mut Rng) -> Result<()> {
        let arrived = match rng.u32(..5) {
            0 => return Ok(()),
            1..3 => self.0.wait()?,
            _ => block_on(self.0)?,
        };
        assert_same(arrived.as_slice()?, &self.1, "download_async");
        Ok(())
    }
}

impl Worker<'_> {
    pub fn write(&mut self) -> Result<()> {
        let (queue, (rng, cell)) = (self.queue()?, self.cell());
        let range = cell.range(rng, 1, usize::MAX);
        let bytes = noise(rng, range.len());
        // It is overwritten on return, so a copy that reads it later finds other bytes.
        let mut source = bytes.to_vec();
        queue.write(cell.storage.slice_mut(range.clone())?, &source)?;
        source.copy_from_slice(noise(rng, bytes.len()));
        std::hint::black_box(source);
        cell.shadow.lock()[range].copy_from_slice(bytes);
        Ok(())
    }

    /// Copies from a buffer that is dropped at once, so that its queue soon takes its block again.
    pub fn copy_from_temporary(&mut self) -> Result<()> {
        let (first, second, (rng, cell)) = (self.queue()?, self.queue()?, self.cell());
        for _ in 0..rng.u32(1..4) {
            let range = cell.range(rng, 1, 256);
            let bytes = noise(rng, range.len());
            let temporary = if rng.bool() {
                first.upload(bytes)?
            } else {
                // Only the allocation orders this write behind the block's old work.
                let mut unwritten = first.alloc::<u8>(bytes.len())?;
                second.write(&mut unwritten, bytes)?;
                unwritten
            };
            let copier = if rng.u32(..4) == 0 { &second } else { &first };
            copier.copy(cell.storage.slice_mut(range.clone())?, &temporary)?;
            cell.shadow.lock()[range].copy_from_slice(bytes);
        }
        Ok(())
    }

    pub fn read(&mut self) -> Result<()> {
        let (queue, (rng, cell)) = (self.queue()?, self.cell());
        let range = cell.range(rng, 1, usize::MAX);
        let found = queue.download(cell.storage.slice(range.clone())?)?;
        cell.expect(range.start, &found, queue);
        Ok(())
    }

    pub fn use_on_host(&mut self) -> Result<()> {
        let (rng, cell) = self.cell();
        let range = cell.range(rng, 1, usize::MAX);
        match &mut cell.storage {
            Storage::Host(buffer) if rng.bool() => {
                let bytes = noise(rng, range.len());
                buffer.as_mut_slice()?[range.clone()].copy_from_slice(bytes);
                cell.shadow.lock()[range].copy_from_slice(bytes);
            }
            Storage::Host(buffer) => assert_same(buffer.as_slice()?, &cell.shadow.lock(), &*buffer),
            Storage::Device(_) => {}
        }
        Ok(())
    }

    pub fn download_later(&mut self) -> Result<()> {
        let (queue, (rng, cell)) = (self.queue()?, self.cell());
        let range = cell.range(rng, 1, usize::MAX);
        let expected = cell.shadow.lock()[range.clone()].to_vec();
        let pending = queue.download_async(cell.storage.slice(range)?)?;
        self.downloads.push(Download(pending, expected));
        if self.downloads.len() > DOWNLOADS {
            self.downloads.remove(0).check(&mut self.rng)?;
        }
        Ok(())
    }

    pub fn upload_later(&mut self) -> Result<()> {
        let (first, second, (rng, cell)) = (self.queue()?, self.queue()?, self.cell());
        let range = cell.range(rng, 1, usize::MAX);
        let bytes = noise(rng, range.len());
        let uploaded = block_on(first.upload_async(bytes)?)?;
        second.copy(cell.storage.slice_mut(range.clone())?, &uploaded)?;
        cell.shadow.lock()[range].copy_from_slice(bytes);
        Ok(())
    }
}
