//! Work-items' stacks.

use offload_support::sync::Mutex;
use plugin_core::{Result, error};
use std::{io, ptr};

const STACK_BYTES: usize = 256 << 10;
/// The most stacks that one launch uses. Each takes two of the 65,530 mappings that Linux allows.
pub const MOST_STACKS: usize = 12 << 10;

/// A mapping whose lowest page is a guard.
pub struct Stack {
    address: usize,
    bytes: usize,
}

impl Stack {
    fn new() -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK;
        // SAFETY: the mapping is new, and only its own pages are changed.
        unsafe {
            let guard = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let bytes = guard + STACK_BYTES;
            let start = libc::mmap(ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0);
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            let stack = Self {
                address: start as usize,
                bytes,
            };
            let access = libc::PROT_READ | libc::PROT_WRITE;
            match libc::mprotect(start.byte_add(guard), STACK_BYTES, access) {
                0 => Ok(stack),
                _ => Err(io::Error::last_os_error()),
            }
        }
    }

    /// The address at which the stack of a group's item number `index` begins. It differs from item
    /// to item, because addresses at the same offset in their pages compete for one set of the cache.
    pub fn top(&self, index: usize) -> usize {
        self.address + self.bytes - index * 320 % 4096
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
pub struct StackPool(Mutex<Vec<Stack>>);

impl StackPool {
    /// Puts `count` stacks into `stacks`, which is empty. After a failure it holds fewer.
    pub fn lend(&self, stacks: &mut Vec<Stack>, count: usize) -> Result<()> {
        let mut spare = self.0.lock();
        let kept = spare.len().saturating_sub(count);
        stacks.extend(spare.drain(kept..));
        drop(spare);
        while stacks.len() < count {
            let stack = Stack::new()
                .map_err(|cause| error!(OutOfMemory, "cannot map a work-item's stack: {cause}"))?;
            stacks.push(stack);
        }
        Ok(())
    }

    pub fn take_back(&self, stacks: &mut Vec<Stack>) {
        self.0.lock().append(stacks);
    }
}
