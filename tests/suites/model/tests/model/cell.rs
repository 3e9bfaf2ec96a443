//! A buffer beside the bytes that it must hold.

use crate::world::{LARGEST_BUFFER, Site, noise};
use fastrand::Rng;
use offload::{Backend, Buffer, Device, HostBuffer, Queue, Result, Slice, SliceMut};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::Arc;

/// The model's bytes. A graph shares them, since it keeps a dropped buffer alive.
pub type Shadow = Arc<Mutex<Vec<u8>>>;

#[derive(Debug)]
pub enum Storage {
    Device(Buffer<u8>),
    Host(HostBuffer<u8>),
}

pub struct Cell {
    pub storage: Storage,
    pub shadow: Shadow,
    pub device: Device,
    pub is_registered: bool,
}

/// Mostly small, and now and then of each size at which a copy takes another way.
fn random_size(rng: &mut Rng) -> usize {
    match rng.u32(..100) {
        0 => rng.usize(1 << 20..=LARGEST_BUFFER),
        1..4 => rng.usize(200 << 10..1 << 20),
        4..16 => rng.usize(8 << 10..100 << 10),
        16..24 => rng.usize(..16),
        _ => rng.usize(16..2048),
    }
}

impl Cell {
    /// A buffer of a random kind and size, whose first contents `queue` gives it.
    pub fn new(rng: &mut Rng, site: &Site, queue: &Queue) -> Result<Self> {
        let device = &site.device;
        let (len, kind) = (random_size(rng), rng.u32(..16));
        let mut bytes = noise(rng, len).to_vec();
        let is_registered = kind == 0;
        let mut storage = match kind {
            0 => Storage::Host(device.register(bytes.clone())?),
            1..3 => Storage::Host(device.alloc_managed(len)?),
            3..7 => Storage::Host(device.alloc_pinned(len)?),
            7..12 => Storage::Device(site.queue(rng)?.alloc::<u8>(len)?),
            _ => Storage::Device(device.alloc(len)?),
        };
        match &mut storage {
            _ if is_registered => {}
            // Nothing orders this behind the block's last owner, except the pool.
            Storage::Host(buffer) if rng.bool() => buffer.as_mut_slice()?.copy_from_slice(&bytes),
            storage if rng.bool() => queue.write(storage.slice_mut(0..len)?, &bytes)?,
            storage => {
                let value = rng.u8(..);
                bytes = vec![value; len];
                queue.fill(storage.slice_mut(0..len)?, value)?;
            }
        }
        Ok(Self {
            storage,
            shadow: Arc::new(Mutex::new(bytes)),
            device: device.clone(),
            is_registered,
        })
    }

    pub fn len(&self) -> usize {
        self.shadow.lock().len()
    }

    /// A random range of whole `unit`s, of at most `most` bytes.
    pub fn range(&self, rng: &mut Rng, unit: usize, most: usize) -> Range<usize> {
        let most = most.min(self.len()) / unit;
        let units = if rng.bool() { most } else { rng.usize(..=most) };
        self.place(rng, unit, units * unit)
    }

    /// A random range of `len` bytes that starts at a multiple of `unit`.
    pub fn place(&self, rng: &mut Rng, unit: usize, len: usize) -> Range<usize> {
        let start = rng.usize(..=(self.len() - len) / unit) * unit;
        start..start + len
    }

    /// Whether kernels and graphs of `device` can use it.
    pub fn is_within_reach(&self, device: &Device) -> bool {
        match device.backend() {
            Backend::Host => {
                matches!(self.storage, Storage::Host(_)) || self.device.backend() == Backend::Host
            }
            Backend::LevelZero if self.is_registered => false,
            _ => self.device == *device,
        }
    }

    pub fn is_in_a_graph(&self) -> bool {
        Arc::strong_count(&self.shadow) > 1
    }

    pub fn verify(&self, queue: &Queue) -> Result<()> {
        let found = queue.download(self.storage.slice(0..self.len())?)?;
        self.expect(0, &found, queue);
        Ok(())
    }

    /// Compares the bytes from `start` on with the model's.
    #[track_caller]
    pub fn expect(&self, start: usize, found: &[u8], how: impl std::fmt::Debug) {
        let expected = &self.shadow.lock()[start..][..found.len()];
        assert_same(found, expected, (&self.storage, start, how));
    }
}

/// Like `assert_eq`, but names the first difference and prints no more.
#[track_caller]
pub fn assert_same(found: &[u8], expected: &[u8], what: impl std::fmt::Debug) {
    if found != expected {
        let pairs = found.iter().zip(expected);
        let at = pairs.take_while(|(a, b)| a == b).count();
        let (len, found, expected) = (expected.len(), found.get(at), expected.get(at));
        panic!("{what:?}: byte {at} of {len} is {found:?}, not {expected:?}");
    }
}

impl Storage {
    pub fn slice(&self, range: Range<usize>) -> Result<Slice<'_, u8>> {
        match self {
            Self::Device(buffer) => buffer.slice(range),
            Self::Host(buffer) => buffer.slice(range),
        }
    }

    pub fn slice_mut(&mut self, range: Range<usize>) -> Result<SliceMut<'_, u8>> {
        match self {
            Self::Device(buffer) => buffer.slice_mut(range),
            Self::Host(buffer) => buffer.slice_mut(range),
        }
    }
}
