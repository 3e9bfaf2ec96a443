//! Operations on a program's variables, each through a handle of its own.

use crate::cell::assert_same;
use crate::worker::Worker;
use crate::world::{Site, noise};
use offload::{Device, Result};
use std::thread;

/// The variable that threads use in turns, so that the model knows its bytes. It starts as zeros.
const MODELLED: &str = "zeroed";
pub const MODELLED_BYTES: usize = 32;
/// The variable that threads write at the same time.
const CONTESTED: &str = "table";
const CONTESTED_BYTES: usize = 16;

impl Worker<'_> {
    /// Copies between a variable and a buffer or the host. Only the calls take turns, not their work.
    pub fn use_variable(&mut self) -> Result<()> {
        let (site, queue) = (self.world.site(&mut self.rng), self.queue()?);
        let (mut handle, (rng, cell)) = (site.program.global::<u8>(MODELLED)?, self.cell());
        let in_cell = cell.range(rng, 1, MODELLED_BYTES);
        let start = rng.usize(..=MODELLED_BYTES - in_cell.len());
        let range = start..start + in_cell.len();
        let mut shadow = site.variable.lock();
        match rng.u32(..4) {
            0 => {
                let bytes = noise(rng, range.len());
                queue.write(handle.slice_mut(range.clone())?, bytes)?;
                shadow[range].copy_from_slice(bytes);
            }
            1 => {
                let from = cell.storage.slice(in_cell.clone())?;
                queue.copy(handle.slice_mut(range.clone())?, from)?;
                shadow[range].copy_from_slice(&cell.shadow.lock()[in_cell]);
            }
            2 => {
                let to = cell.storage.slice_mut(in_cell.clone())?;
                queue.copy(to, handle.slice(range.clone())?)?;
                cell.shadow.lock()[in_cell].copy_from_slice(&shadow[range]);
            }
            _ => assert_same(&queue.download(&handle)?, &*shadow, MODELLED),
        }
        Ok(())
    }
}

/// Two threads write one variable with nothing of the test's between them, for the race checker to watch.
pub fn contest(device: &Device) -> Result<()> {
    let site = Site::new(device, 0, false)?;
    let write_and_read = |value: u8| {
        let (queue, mut handle) = (device.queue()?, site.program.global::<u8>(CONTESTED)?);
        for _ in 0..200 {
            (0..20).try_for_each(|_| queue.write(&mut handle, &[value; CONTESTED_BYTES]))?;
            let found = queue.download(&handle)?;
            let is_whole = found == [1; CONTESTED_BYTES] || found == [2; CONTESTED_BYTES];
            assert!(is_whole, "two writes were mixed: {found:?}");
        }
        Ok(())
    };
    thread::scope(|scope| {
        let second = scope.spawn(|| write_and_read(2));
        write_and_read(1).and(second.join().expect("the thread's checks hold"))
    })
}
