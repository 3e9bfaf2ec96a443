//! What the threads of a run share.

use crate::cell::Cell;
use crate::order::Ticket;
use crate::sharing::SharedStream;
use crate::variables::MODELLED_BYTES;
use fastrand::Rng;
use offload::{Backend, Device, Kernel, MemoryKind, Program, Queue, Result, Runtime};
use parking_lot::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, LazyLock};

pub const KINDS: [MemoryKind; 3] = [MemoryKind::Device, MemoryKind::Pinned, MemoryKind::Managed];
pub const LARGEST_BUFFER: usize = 5 << 20;
pub const POOL_LIMIT: usize = 64 << 20;

/// `len` random bytes, which cost nothing to make.
pub fn noise(rng: &mut Rng, len: usize) -> &'static [u8] {
    static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut noise = vec![0; LARGEST_BUFFER + (1 << 20)];
        Rng::with_seed(0).fill(&mut noise);
        noise
    });
    &NOISE[rng.usize(..=NOISE.len() - len)..][..len]
}

/// A device, with its code and queues.
pub struct Site {
    pub device: Device,
    pub program: Program,
    /// The model's bytes of one of the program's variables.
    pub variable: Mutex<[u8; MODELLED_BYTES]>,
    queues: Vec<Mutex<Arc<Queue>>>,
    is_batching: bool,
    /// One more queue, if the driver has streams that another library can add to.
    pub shared: Option<SharedStream>,
}

/// The run gives out addresses all the time, so a queue batches only if it is told to.
fn new_queue(device: &Device, is_batching: bool) -> Result<Arc<Queue>> {
    let queue = device.queue()?;
    queue.set_batching(is_batching);
    Ok(Arc::new(queue))
}

impl Site {
    pub fn new(device: &Device, queues: usize, is_batching: bool) -> Result<Self> {
        for kind in KINDS {
            device.set_pool_limit(kind, POOL_LIMIT)?;
        }
        let queue = |_| new_queue(device, is_batching).map(Mutex::new);
        Ok(Self {
            device: device.clone(),
            // SAFETY: the fixture has no constructors.
            program: unsafe { device.load(&offload_conformance::fixture("conformance.offload")) }?,
            queues: (0..queues).map(queue).collect::<Result<_>>()?,
            is_batching,
            variable: Mutex::default(),
            shared: SharedStream::of(new_queue(device, is_batching)?)?,
        })
    }

    /// Mostly a queue that other threads use too, and now and then one that is dropped after use.
    pub fn queue(&self, rng: &mut Rng) -> Result<Arc<Queue>> {
        let common = &self.queues[rng.usize(..self.queues.len())];
        Ok(match (rng.u32(..200), &self.shared) {
            (0, _) => new_queue(&self.device, self.is_batching)?,
            (1, _) => std::mem::replace(
                &mut common.lock(),
                new_queue(&self.device, self.is_batching)?,
            ),
            (2..30, Some(stream)) => Arc::clone(&stream.owner),
            _ => Arc::clone(&common.lock()),
        })
    }

    /// `to[i] = from[i] * times + plus`. A race checker sees the accesses of the Rust version.
    pub fn affine(&self, rng: &mut Rng) -> Result<Kernel> {
        if self.device.backend() != Backend::Host || rng.bool() {
            return self.program.kernel("affine");
        }
        type Arguments = (*mut u32, *const u32, u32, u32, u32);
        self.device.rust_kernel(
            "affine",
            |group, (to, from, times, plus, len): Arguments| {
                for i in group.items_below(len as usize) {
                    // SAFETY: both have `len` elements, and each group has its own.
                    unsafe { *to.add(i) = (*from.add(i)).wrapping_mul(times).wrapping_add(plus) };
                }
            },
        )
    }
}

pub struct World {
    /// The device under test comes first.
    pub sites: Vec<Site>,
    /// Buffers on their way to another thread, perhaps with work in flight.
    pub travellers: Mutex<Vec<Cell>>,
    /// A buffer that every thread may read.
    pub published: Mutex<Option<Arc<Cell>>>,
    pub tickets: Mutex<Vec<Ticket>>,
    pub done: AtomicU64,
}

impl World {
    pub fn new(runtime: &Runtime, device: &Device, is_batching: bool) -> Result<Self> {
        let mut guests: Vec<Device> = runtime.devices();
        guests.retain(|guest| guest != device);
        // It shares no events and no pinned memory with the rest, like another vendor's device.
        guests.push(Runtime::new().select("cpu")?);
        Self::of(device, &guests, is_batching)
    }

    /// `device` gets most of the work, and the `guests` the rest.
    pub fn of(device: &Device, guests: &[Device], is_batching: bool) -> Result<Self> {
        let guests = guests.iter().map(|guest| Site::new(guest, 1, is_batching));
        Ok(Self {
            sites: std::iter::once(Site::new(device, 4, is_batching))
                .chain(guests)
                .collect::<Result<_>>()?,
            travellers: Mutex::default(),
            published: Mutex::default(),
            tickets: Mutex::default(),
            done: AtomicU64::new(0),
        })
    }

    pub fn site(&self, rng: &mut Rng) -> &Site {
        match rng.u32(..6) {
            0 if self.sites.len() > 1 => &self.sites[rng.usize(1..self.sites.len())],
            _ => &self.sites[0],
        }
    }

    pub fn site_of(&self, device: &Device) -> &Site {
        let site = self.sites.iter().find(|site| site.device == *device);
        site.expect("every buffer is of one of the sites")
    }

    /// Checks and drops what the threads left behind, and waits for all work.
    pub fn clear(&self) -> Result<()> {
        let queue = self.sites[0].device.queue()?;
        let (travellers, published) = (
            std::mem::take(&mut *self.travellers.lock()),
            self.published.lock().take(),
        );
        for cell in travellers.iter().chain(published.as_deref()) {
            cell.verify(&queue)?;
        }
        self.tickets.lock().clear();
        for stream in self.sites.iter().flat_map(|site| &site.shared) {
            stream.owner.synchronize()?;
            stream.guest.synchronize()?;
        }
        let mut queues = self.sites.iter().flat_map(|site| &site.queues);
        queues.try_for_each(|queue| queue.lock().synchronize())?;
        (self.sites.iter()).try_for_each(|site| site.device.synchronize())
    }
}
