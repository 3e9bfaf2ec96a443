//! Keeping room in a GPU's memory for the scratch memory of launches.
//!
//! ROCr allocates scratch memory only when the GPU reaches a launch, and stops the ring for good if
//! there is too little. So a launch that needs more than ROCr's reserve is first *promised* its room,
//! or fails with an error after which the engine empties its pools. Until the launch has finished,
//! our allocations leave that room free.

use super::agents::Agent;
use super::api::read_if_known;
use super::health::Health;
use super::memory;
use super::ring::poll;
use hsa_sys::HSA_AMD_AGENT_INFO_MEMORY_AVAIL;
use offload_support::call;
use parking_lot::Mutex;
use plugin_core::backend::Launch;
use plugin_core::{Error, ErrorKind, Result};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// How long ROCr's word that there is room counts on an idle GPU. Other libraries allocate too.
const TRUSTED_FOR: Duration = Duration::from_millis(10);
/// ROCr allocates in multiples of this. It cuts *small* allocations from such blocks, and caches those.
const BLOCK_BYTES: u64 = 2 << 20;
const PAGE_BYTES: u64 = 4096;

#[derive(Debug, Default)]
struct Promise {
    /// Launches take turns with this memory, so it is the most that one of them needs.
    bytes: u64,
    /// When there was room for it, unless we have allocated since.
    checked: Option<Instant>,
}

/// The room that one GPU's launches have been promised.
#[derive(Debug, Default)]
pub struct Scratch {
    promise: Mutex<Promise>,
    /// The launches that have a promise and are on their way to a ring.
    arriving: AtomicUsize,
    /// The bytes of our small allocations, and the most that they have been.
    small_bytes: AtomicU64,
    most_small_bytes: AtomicU64,
}

/// What [`Scratch`] needs to know of its GPU.
pub struct Context<'a> {
    pub agent: &'a Agent,
    pub health: &'a Health,
    /// Whether the rings have finished every launch that had a promise.
    pub have_rings_finished: &'a dyn Fn() -> bool,
}

/// Keeps a promise alive until a ring has its launch.
pub struct Arriving<'a>(&'a AtomicUsize);

impl Drop for Arriving<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Release);
    }
}

impl Scratch {
    /// Promises room to `launch`, whose work-items take `private_bytes` each. If memory is short, it
    /// waits for the earlier launches that have a promise, since they may be using it.
    pub fn promise(
        &self,
        gpu: &Context<'_>,
        launch: &Launch<'_>,
        private_bytes: u32,
    ) -> Result<Arriving<'_>> {
        let sizes = &gpu.agent.scratch;
        let groups = (launch.groups.iter()).fold(1, |all, &it| u64::saturating_mul(all, it.into()));
        let bytes = sizes.least_bytes(private_bytes, groups, launch.group_size.iter().product());
        let refusal = |kind: ErrorKind, lack: &str| {
            let text = format!(
                "the launch needs {bytes} bytes of scratch memory, for stacks of {private_bytes} bytes \
                 a work-item, {lack} use smaller groups, or lower the stack with set_stack_bytes"
            );
            Error::new(kind, text)
        };
        if bytes > sizes.window_bytes() {
            let lack = format!("and the GPU can address {};", sizes.window_bytes());
            return Err(refusal(ErrorKind::InvalidArgument, &lack));
        }

        let mut promise = self.promise.lock();
        let mut is_in_use = self.is_in_use(gpu);
        let is_recent = || promise.checked.is_some_and(|it| it.elapsed() < TRUSTED_FOR);
        if bytes > promise.bytes || !(is_in_use || is_recent()) {
            if self.surely_free_bytes(gpu.agent)? < bytes {
                poll(gpu.health, || !self.is_in_use(gpu))?;
                is_in_use = false;
                if !can_allocate(gpu.agent, bytes)? {
                    let lack = "and the GPU has less free; free some memory,";
                    return Err(refusal(ErrorKind::OutOfMemory, lack));
                }
            }
            promise.bytes = bytes.max(if is_in_use { promise.bytes } else { 0 });
            promise.checked = Some(Instant::now());
        }
        self.arriving.fetch_add(1, Ordering::Relaxed);
        Ok(Arriving(&self.arriving))
    }

    /// Calls `allocate`, which takes `bytes` of the GPU's memory. If that would break a promise, it
    /// first waits for the launches that have one.
    pub fn allocate_beside<T>(
        &self,
        gpu: &Context<'_>,
        bytes: usize,
        allocate: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let mut promise = self.promise.lock();
        promise.checked = None;
        let needed = (bytes as u64).saturating_add(BLOCK_BYTES + promise.bytes);
        if self.is_in_use(gpu) && self.surely_free_bytes(gpu.agent)? < needed {
            poll(gpu.health, || !self.is_in_use(gpu))?;
        }
        let allocation = allocate()?;
        let small = small_part(bytes);
        let all_small = self.small_bytes.fetch_add(small, Ordering::Relaxed) + small;
        self.most_small_bytes
            .fetch_max(all_small, Ordering::Relaxed);
        Ok(allocation)
    }

    /// Notes that an allocation which [`allocate_beside`](Self::allocate_beside) made has been freed.
    pub fn note_free(&self, bytes: usize) {
        self.small_bytes
            .fetch_sub(small_part(bytes), Ordering::Relaxed);
    }

    /// The memory from which ROCr can make scratch memory, or less.
    fn surely_free_bytes(&self, agent: &Agent) -> Result<u64> {
        let most = self.most_small_bytes.load(Ordering::Relaxed);
        let freed = most.saturating_sub(self.small_bytes.load(Ordering::Relaxed));
        // ROCr counts its cached blocks as free, but gives them up only when an allocation fails.
        // A block may have been only half used.
        Ok(free_bytes(agent)?.saturating_sub(2 * freed + BLOCK_BYTES))
    }

    fn is_in_use(&self, gpu: &Context<'_>) -> bool {
        self.arriving.load(Ordering::Acquire) > 0 || !(gpu.have_rings_finished)()
    }
}

/// What an allocation takes from ROCr's blocks, which is nothing if it is large.
fn small_part(bytes: usize) -> u64 {
    match bytes as u64 {
        bytes @ ..=BLOCK_BYTES => bytes.next_multiple_of(PAGE_BYTES),
        _ => 0,
    }
}

/// The GPU's free memory, or 0 if the kernel driver does not tell.
fn free_bytes(agent: &Agent) -> Result<u64> {
    let api = agent.api;
    // SAFETY: the attribute has 64 bits.
    let free: Option<i64> = read_if_known(api, "hsa_agent_get_info", |value| unsafe {
        (api.hsa_agent_get_info)(agent.handle, HSA_AMD_AGENT_INFO_MEMORY_AVAIL, value)
    })?;
    // ROCr subtracts its reserve, which can take the number below 0.
    Ok(free.unwrap_or(0).max(0) as u64)
}

/// Whether the GPU has `bytes` to spare. Trying also makes ROCr give up its cached blocks, and the
/// scratch memory that idle rings have kept.
fn can_allocate(agent: &Agent, bytes: u64) -> Result<bool> {
    // A small allocation could come from a block, and would then prove nothing.
    let bytes = bytes.max(BLOCK_BYTES + PAGE_BYTES) as usize;
    match memory::allocate(agent.api, agent.device_pool, bytes, &[]) {
        Ok(address) => {
            // SAFETY: nothing uses the allocation.
            unsafe { call!(agent.api, hsa_amd_memory_pool_free(address)) }.map(|()| true)
        }
        Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(false),
        Err(error) => Err(error),
    }
}
