//! Barriers: each work-item of a group runs on a stack of its own, and they take turns on one thread.

use crate::abi::{Fiber, Group, ItemEntry, advance};
use corosensei::stack::{DefaultStack, Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use parking_lot::Mutex;
use plugin_core::{Result, error};
use std::ffi::c_void;
use std::ptr;

const STACK_BYTES: usize = 256 << 10;
/// The most stacks that one launch uses. Each takes two of the 65,530 mappings that Linux allows.
pub const MOST_STACKS: usize = 12 << 10;

/// A stack that starts a little below its top. Page-aligned tops would all share a few cache sets.
struct StaggeredStack {
    stack: DefaultStack,
    base: StackPointer,
}

impl StaggeredStack {
    fn new(index: usize) -> Result<Self> {
        let stack = DefaultStack::new(STACK_BYTES)
            .map_err(|cause| error!(OutOfMemory, "cannot map a work-item's stack: {cause}"))?;
        let base =
            StackPointer::new(stack.base().get() - index * 320 % 4096).unwrap_or(stack.base());
        Ok(Self { stack, base })
    }
}

// SAFETY: the guard page is the inner stack's, and the base stays within it and aligned to 64 bytes.
unsafe impl Stack for StaggeredStack {
    fn base(&self) -> StackPointer {
        self.base
    }

    fn limit(&self) -> StackPointer {
        self.stack.limit()
    }
}

/// The stacks that no thread is using.
#[derive(Default)]
pub struct StackPool(Mutex<Vec<StaggeredStack>>);

/// One thread's fibers.
#[derive(Default)]
pub struct Fibers {
    stacks: Vec<StaggeredStack>,
    /// The items that have reached a barrier, in order. An ended item leaves `None`.
    paused: Vec<Option<Coroutine<(), (), (), StaggeredStack>>>,
}

impl Fibers {
    /// Takes stacks for groups of `items`.
    pub fn borrow(&mut self, pool: &StackPool, items: usize) -> Result<()> {
        let mut spare = pool.0.lock();
        let kept = spare.len().saturating_sub(items);
        self.stacks.extend(spare.drain(kept..));
        drop(spare);
        for index in self.stacks.len()..items {
            self.stacks.push(StaggeredStack::new(index)?);
        }
        Ok(())
    }

    pub fn give_back(&mut self, pool: &StackPool) {
        pool.0.lock().append(&mut self.stacks);
    }

    /// Runs every item of `group` to its end. An item that ends early holds up no barrier.
    ///
    /// # Safety
    /// Calling `entry` for each item is sound, and there is a borrowed stack for each.
    pub unsafe fn run(&mut self, entry: ItemEntry, group: &Group) {
        let mut next_id = [0; 3];
        let items = group.size.iter().product::<u32>() as usize;
        let spare = self.stacks.len() - items;
        for stack in self.stacks.drain(spare..) {
            let (local_id, group_address) = (next_id, ptr::from_ref(group));
            advance(&mut next_id, group.size);
            let item = move |yielder: &Yielder<(), ()>, ()| {
                let fiber = ptr::from_ref(yielder).cast();
                // SAFETY: the caller vouches for the kernel, and every item ends while `group` is borrowed.
                unsafe {
                    entry(
                        &*group_address,
                        &Fiber {
                            local_id,
                            reserved: 0,
                            fiber,
                        },
                    )
                }
            };
            self.paused.push(Some(Coroutine::with_stack(stack, item)));
        }
        let mut running = items;
        while running > 0 {
            for slot in &mut self.paused {
                if let Some(CoroutineResult::Return(())) = slot.as_mut().map(|item| item.resume(()))
                {
                    self.stacks.extend(slot.take().map(Coroutine::into_stack));
                    running -= 1;
                }
            }
        }
        self.paused.clear();
    }
}

/// Lets the group's other items run up to their next barrier.
///
/// # Safety
/// `fiber` is that of the calling work-item.
pub unsafe extern "C" fn barrier(fiber: *const c_void) {
    // SAFETY: `run` made `fiber` from the item's yielder, which lives as long as the item.
    unsafe { &*fiber.cast::<Yielder<(), ()>>() }.suspend(());
}
