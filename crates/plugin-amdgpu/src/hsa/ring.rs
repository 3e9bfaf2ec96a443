//! One AQL ring, with the ring of kernel arguments that its dispatches read.
//!
//! Every packet has the barrier bit, so a ring finishes its packets in order and one counter says
//! how far it has come. A launch then needs no signal of its own, and raises no interrupt.

use super::agents::Agent;
use super::api::Api;
use super::arguments::dimensions;
use super::health::{self, Health};
use super::memory;
use super::program::Kernel;
use hsa_sys::*;
use offload_support::{Backoff, call};
use parking_lot::Mutex;
use plugin_core::Result;
use plugin_core::backend::Launch;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;
use std::{ptr, slice};

const PACKETS: u32 = 1024;
/// Slots that are kept free behind the read index. The index passes a packet when its kernel starts,
/// but the kernel still reads the packet while it runs.
const SPARE_PACKETS: u64 = 4;
const KERNARG_BYTES: u64 = 512 << 10;
const KERNARG_ALIGNMENT: u64 = 256;
pub const MAX_KERNARG_BYTES: usize = KERNARG_BYTES as usize / 2;
/// The GPU subtracts 1 from the counter for each packet. It starts this high so that it never
/// reaches 0, which would mean "finished" to ROCr.
const COUNTER_START: i64 = i64::MAX / 2;
/// How long [`poll`] offers its core to other threads before it begins to sleep.
const YIELD_TIME: Duration = Duration::from_micros(50);

const IN_ORDER: u32 = 1 << HSA_PACKET_HEADER_BARRIER;
const ACQUIRE: u32 = HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE;
const RELEASE: u32 = HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
/// Copy engines, the host and other GPUs do not see this GPU's caches, and any of them may come
/// before or after a kernel. So kernels fence at system scope, and barriers need no fence.
const DISPATCH: u16 = (HSA_PACKET_TYPE_KERNEL_DISPATCH | IN_ORDER | ACQUIRE | RELEASE) as u16;
const BARRIER: u16 = (HSA_PACKET_TYPE_BARRIER_AND | IN_ORDER) as u16;

#[derive(Debug)]
pub struct Ring {
    api: Api,
    health: Arc<Health>,
    queue: *mut hsa_queue_t,
    kernarg: *mut u8,
    /// Falls by one for each counted packet that finishes. Launches and waits are counted.
    counter: hsa_signal_t,
    /// Counted packets so far. It changes under `writer`'s lock.
    submitted: AtomicU64,
    /// The count at which the last launch that was promised scratch memory has finished.
    promised: AtomicU64,
    writer: Mutex<Writer>,
}

// SAFETY: ROCr's queues may be used on any thread, and both rings are written under `writer`'s lock.
unsafe impl Send for Ring {}
// SAFETY: as above.
unsafe impl Sync for Ring {}

/// What has been written. The offsets of the argument ring only grow, and are taken modulo its size.
#[derive(Debug)]
struct Writer {
    kernarg_end: u64,
    /// Where the arguments of each recent counted packet start.
    kernarg_starts: Box<[u64]>,
    /// The latest packet, if the doorbell has yet to be rung for it.
    unannounced: Option<u64>,
}

impl Ring {
    pub fn new(agent: &Agent, health: Arc<Health>) -> Result<Self> {
        let (api, token) = (agent.api, health.token());
        let mut ring = Self {
            api,
            health,
            queue: ptr::null_mut(),
            kernarg: ptr::null_mut(),
            counter: hsa_signal_t::default(),
            submitted: AtomicU64::new(0),
            promised: AtomicU64::new(0),
            writer: Mutex::new(Writer {
                kernarg_end: 0,
                kernarg_starts: vec![0; PACKETS as usize].into(),
                unannounced: None,
            }),
        };
        let bytes = KERNARG_BYTES as usize;
        ring.kernarg = memory::allocate(api, agent.kernarg_pool, bytes, &[agent.handle])?.cast();
        let (polled, packets) = (
            HSA_AMD_SIGNAL_AMD_GPU_ONLY,
            PACKETS.min(agent.max_ring_packets),
        );
        // SAFETY: each call writes one field, which `drop` frees if a later call fails.
        unsafe {
            call!(
                api,
                hsa_amd_signal_create(
                    COUNTER_START,
                    0,
                    ptr::null(),
                    polled.into(),
                    &mut ring.counter
                )
            )?;
            call!(
                api,
                hsa_queue_create(
                    agent.handle,
                    packets,
                    HSA_QUEUE_TYPE_MULTI,
                    health::on_queue_error,
                    token,
                    u32::MAX,
                    u32::MAX,
                    &mut ring.queue,
                )
            )?;
            // The packet processor reads this flag when the ring is first mapped.
            call!(api, hsa_amd_profiling_set_profiler_enabled(ring.queue, 1))?;
        }
        Ok(ring)
    }

    /// How many counted packets have finished.
    #[inline]
    pub fn finished(&self) -> u64 {
        // SAFETY: the signal is live.
        (COUNTER_START - unsafe { (self.api.hsa_signal_load_scacquire)(self.counter) }) as u64
    }

    /// Notes that the launch that finishes at `count` was promised scratch memory.
    pub fn note_promised(&self, count: u64) {
        self.promised.fetch_max(count, Ordering::Relaxed);
    }

    pub fn has_finished_promised(&self) -> bool {
        self.finished() >= self.promised.load(Ordering::Relaxed)
    }

    fn unread_packets(&self) -> u64 {
        // SAFETY: the queue is live.
        unsafe {
            let read = (self.api.hsa_queue_load_read_index_scacquire)(self.queue);
            (self.api.hsa_queue_load_write_index_relaxed)(self.queue).saturating_sub(read)
        }
    }

    /// A measure of the work ahead of a new packet, which is 0 on an idle ring.
    pub fn load(&self) -> u64 {
        let submitted = self.submitted.load(Ordering::Relaxed);
        submitted.saturating_sub(self.finished()) + self.unread_packets()
    }

    /// Adds launches that start after `after`, with one doorbell for all that find room at once.
    /// It returns the count at which they have finished, and fails only if the GPU is lost.
    pub fn dispatch<'a>(
        &self,
        mut after: Option<hsa_signal_t>,
        launches: impl Iterator<Item = (&'a Kernel, &'a Launch<'a>)>,
    ) -> Result<u64> {
        let mut writer = self.writer.lock();
        for (kernel, launch) in launches {
            self.write_launch(&mut writer, after.take(), kernel, launch)?;
        }
        self.ring_doorbell(&mut writer);
        Ok(self.submitted.load(Ordering::Relaxed))
    }

    fn write_launch(
        &self,
        writer: &mut Writer,
        after: Option<hsa_signal_t>,
        kernel: &Kernel,
        launch: &Launch<'_>,
    ) -> Result<()> {
        let bytes = kernel.layout.bytes as u64;
        let mut start = writer.kernarg_end.next_multiple_of(KERNARG_ALIGNMENT);
        if start % KERNARG_BYTES + bytes > KERNARG_BYTES {
            start = start.next_multiple_of(KERNARG_BYTES);
        }
        self.wait_for_room(writer, start + bytes)?;

        // SAFETY: the range lies in the argument ring, and no unfinished launch reads it.
        let block = unsafe {
            let place = self.kernarg.add((start % KERNARG_BYTES) as usize);
            slice::from_raw_parts_mut(place, bytes as usize)
        };
        // SAFETY: every GPU's queue is an `amd_queue_t`.
        unsafe { kernel.layout.write(block, launch, self.queue.cast()) };
        if let Some(signal) = after {
            self.push(
                writer,
                barrier_packet([signal, Default::default()], Default::default()),
            );
        }
        let [x, y, z] = launch.group_size;
        let packet = hsa_kernel_dispatch_packet_t {
            header: DISPATCH,
            setup: dimensions(launch),
            workgroup_size_x: x as u16,
            workgroup_size_y: y as u16,
            workgroup_size_z: z as u16,
            grid_size_x: launch.groups[0] * x,
            grid_size_y: launch.groups[1] * y,
            grid_size_z: launch.groups[2] * z,
            private_segment_size: kernel.private_bytes(),
            group_segment_size: kernel.layout.group_bytes(launch.shared_bytes),
            kernel_object: kernel.object,
            kernarg_address: block.as_mut_ptr().cast(),
            completion_signal: self.counter,
            ..Default::default()
        };
        self.push(writer, packet);
        self.count(writer, start, start + bytes);
        Ok(())
    }

    /// Adds a wait for `after`, where null signals are ignored, and returns the count at which it is over.
    pub fn wait(&self, after: [hsa_signal_t; 2]) -> Result<u64> {
        let mut writer = self.writer.lock();
        let end = writer.kernarg_end;
        self.wait_for_room(&mut writer, end)?;
        self.push(&mut writer, barrier_packet(after, self.counter));
        let count = self.count(&mut writer, end, end);
        self.ring_doorbell(&mut writer);
        Ok(count)
    }

    /// Finishes `signal`, with a timestamp, after `after` and all that the ring holds.
    pub fn signal(&self, after: Option<hsa_signal_t>, signal: hsa_signal_t) -> Result<()> {
        let mut writer = self.writer.lock();
        let end = writer.kernarg_end;
        self.wait_for_room(&mut writer, end)?;
        let after = [after.unwrap_or_default(), Default::default()];
        self.push(&mut writer, barrier_packet(after, signal));
        self.ring_doorbell(&mut writer);
        Ok(())
    }

    /// Takes the ring off the GPU for good.
    pub fn stop(&self) {
        // SAFETY: the queue is live. If this fails, the ring is only left as it was.
        unsafe { (self.api.hsa_queue_inactivate)(self.queue) };
    }

    /// Notes one more counted packet with the range of its arguments, and returns the new count.
    fn count(&self, writer: &mut Writer, kernarg_start: u64, kernarg_end: u64) -> u64 {
        let number = self.submitted.load(Ordering::Relaxed);
        writer.kernarg_starts[(number % u64::from(PACKETS)) as usize] = kernarg_start;
        writer.kernarg_end = kernarg_end;
        self.submitted.store(number + 1, Ordering::Relaxed);
        number + 1
    }

    /// Waits until two packets fit, and arguments may be written up to `kernarg_end`.
    fn wait_for_room(&self, writer: &mut Writer, kernarg_end: u64) -> Result<()> {
        let submitted = self.submitted.load(Ordering::Relaxed);
        // SAFETY: the queue is live, and its size never changes.
        let usable = u64::from(unsafe { (*self.queue).size }) - SPARE_PACKETS;
        poll(&self.health, || {
            let finished = self.finished();
            let oldest = writer.kernarg_starts[(finished % u64::from(PACKETS)) as usize];
            let arguments_fit = finished >= submitted
                || (submitted - finished < usable && kernarg_end - oldest <= KERNARG_BYTES);
            let has_room = arguments_fit && self.unread_packets() + 2 <= usable;
            if !has_room {
                // Only packets that the GPU knows of can make room.
                self.ring_doorbell(writer);
            }
            has_room
        })
    }

    /// Writes one packet, for which the caller has made room and will ring the doorbell.
    fn push<P: Copy>(&self, writer: &mut Writer, packet: P) {
        const { assert!(size_of::<P>() == 64) };
        // SAFETY: the slot is free and of type INVALID, so the packet processor ignores it until
        // the first word changes. That word is stored last, and releases the rest and the arguments.
        unsafe {
            let index = (self.api.hsa_queue_add_write_index_screlease)(self.queue, 1);
            let slots: *mut P = (*self.queue).base_address.cast();
            let slot: *mut u32 = slots
                .add((index & u64::from((*self.queue).size - 1)) as usize)
                .cast();
            let words: *const u32 = (&raw const packet).cast();
            ptr::copy_nonoverlapping(words.add(1), slot.add(1), 15);
            AtomicU32::from_ptr(slot).store(*words, Ordering::Release);
            writer.unannounced = Some(index);
        }
    }

    /// Tells the GPU of the packets so far. The writer's lock keeps the doorbell's values rising.
    fn ring_doorbell(&self, writer: &mut Writer) {
        if let Some(index) = writer.unannounced.take() {
            // SAFETY: the queue is live, and every packet up to `index` has been written.
            unsafe {
                (self.api.hsa_signal_store_screlease)((*self.queue).doorbell_signal, index as i64)
            };
        }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // Destroying a queue that has faulted waits for a handler that ROCr has already removed.
        if self.health.is_lost() {
            return;
        }
        // SAFETY: the ring is idle, and each part is freed only if it was made.
        unsafe {
            if !self.queue.is_null() {
                (self.api.hsa_queue_destroy)(self.queue);
            }
            if self.counter.handle != 0 {
                (self.api.hsa_signal_destroy)(self.counter);
            }
            if !self.kernarg.is_null() {
                (self.api.hsa_amd_memory_pool_free)(self.kernarg.cast());
            }
        }
    }
}

fn barrier_packet(
    after: [hsa_signal_t; 2],
    completion_signal: hsa_signal_t,
) -> hsa_barrier_and_packet_t {
    let mut packet = hsa_barrier_and_packet_t {
        header: BARRIER,
        completion_signal,
        ..Default::default()
    };
    packet.dep_signal[..2].copy_from_slice(&after);
    packet
}

/// Polls until `is_ready` holds or the GPU is lost. It serves the waits for which there is no interrupt.
#[inline]
pub fn poll(health: &Health, mut is_ready: impl FnMut() -> bool) -> Result<()> {
    // A launch nearly always finds room at once, and must not pay for reading the clock.
    let mut backoff: Option<Backoff> = None;
    while !is_ready() {
        health.check()?;
        backoff
            .get_or_insert_with(|| Backoff::new(Duration::ZERO, YIELD_TIME))
            .pause();
    }
    health.check()
}
