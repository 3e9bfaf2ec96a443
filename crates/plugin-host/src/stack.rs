//! Work-items' stacks.

use offload_support::sync::Mutex;
use plugin_core::{Result, error};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, ptr};

const DEFAULT_STACK_BYTES: usize = 252 << 10;
/// A group of the largest size then takes a quarter of a terabyte of addresses on each core.
const LARGEST_STACK_BYTES: usize = 256 << 20;
/// A stack begins up to this far below the end of its mapping.
const STAGGER_BYTES: usize = 4096;
/// The most stacks that one launch uses. Each takes two of the 65,530 mappings that Linux allows.
pub const MOST_STACKS: usize = 12 << 10;

/// A mapping whose lowest page is a guard.
pub struct Stack {
    address: usize,
    bytes: usize,
    /// What an item can use of it.
    stack_bytes: usize,
}

impl Stack {
    fn new(stack_bytes: usize) -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK;
        // SAFETY: the mapping is new, and only its own pages are changed.
        unsafe {
            let guard = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let bytes = guard + (stack_bytes + STAGGER_BYTES).next_multiple_of(guard);
            let start = libc::mmap(ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0);
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            let stack = Self {
                address: start as usize,
                bytes,
                stack_bytes,
            };
            let access = libc::PROT_READ | libc::PROT_WRITE;
            match libc::mprotect(start.byte_add(guard), bytes - guard, access) {
                0 => Ok(stack),
                _ => Err(io::Error::last_os_error()),
            }
        }
    }

    /// The address at which the stack of a group's item number `index` begins. It differs from item
    /// to item, because addresses at the same offset in their pages compete for one set of the cache.
    pub fn top(&self, index: usize) -> usize {
        self.address + self.bytes - index * 320 % STAGGER_BYTES
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: this owns the mapping, and nothing runs on a stack that can be dropped.
        unsafe { libc::munmap(self.address as *mut _, self.bytes) };
    }
}

/// The stacks that no thread is using.
#[derive(Default)]
pub struct StackPool {
    spare: Mutex<Vec<Stack>>,
    /// The most that the application has asked for. It never falls, since queued launches may need it.
    wanted_bytes: AtomicUsize,
}

impl StackPool {
    /// The stack that each work-item has.
    #[inline]
    pub fn stack_bytes(&self) -> usize {
        DEFAULT_STACK_BYTES.max(self.wanted_bytes.load(Ordering::Relaxed))
    }

    pub fn raise_to(&self, bytes: usize) -> Result<()> {
        if bytes > LARGEST_STACK_BYTES {
            return Err(error!(
                InvalidArgument,
                "the CPU's limit is {LARGEST_STACK_BYTES}; keep large arrays in a buffer"
            ));
        }
        self.wanted_bytes.fetch_max(bytes, Ordering::Relaxed);
        Ok(())
    }

    /// Puts `count` stacks into `stacks`, which is empty. After a failure it holds fewer.
    pub fn lend(&self, stacks: &mut Vec<Stack>, count: usize) -> Result<()> {
        let stack_bytes = self.stack_bytes();
        let mut spare = self.spare.lock();
        let kept = spare.len().saturating_sub(count);
        stacks.extend(spare.drain(kept..));
        drop(spare);
        stacks.retain(|stack| stack.stack_bytes >= stack_bytes);
        while stacks.len() < count {
            let stack = Stack::new(stack_bytes)
                .map_err(|cause| error!(OutOfMemory, "cannot map a work-item's stack: {cause}"))?;
            stacks.push(stack);
        }
        Ok(())
    }

    pub fn take_back(&self, stacks: &mut Vec<Stack>) {
        self.spare.lock().append(stacks);
    }
}
