//! Barriers: each work-item of a group runs on a stack of its own, and they take turns on one thread.
//!
//! An item that reaches a barrier or its end switches straight to the next item, and the last one to
//! the thread, which starts another round. A fiber serves the same place in group after group.

use crate::abi::{Fiber, Group, ItemEntry, advance};
use crate::context::{Context, switch};
use crate::stack::{Stack, StackPool};
use plugin_core::Result;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;

/// What is kept for one work-item between its turns. The slots lie in an array in the order of their
/// turns, and one more at the end belongs to the thread.
#[repr(C)]
struct Slot {
    /// This field comes first, so that a pointer to the slot is also one to its context.
    context: Context,
    local_id: [u32; 3],
    team: *const Team,
}

/// What one thread keeps for its fibers from launch to launch.
#[derive(Default)]
pub struct Fibers {
    stacks: Vec<Stack>,
    slots: Vec<Slot>,
}

/// One thread's fibers during a launch.
pub struct Team {
    entry: ItemEntry,
    slots: *mut Slot,
    items: usize,
    group: Cell<*const Group>,
    /// How many of the group's items have not ended.
    running: Cell<usize>,
    /// Whether this is the group's first round, in which every item starts.
    is_starting: Cell<bool>,
}

impl Fibers {
    /// Calls `work` with a team for groups of `size`.
    pub fn with_team(
        &mut self,
        pool: &StackPool,
        entry: ItemEntry,
        size: [u32; 3],
        work: impl FnOnce(&Team),
    ) -> Result<()> {
        let items = size.iter().product::<u32>() as usize;
        let lent = pool.lend(&mut self.stacks, items).map(|()| {
            self.slots.clear();
            self.slots.reserve(items + 1);
            let team = Team {
                entry,
                slots: self.slots.as_mut_ptr(),
                items,
                group: Cell::new(ptr::null()),
                running: Cell::new(0),
                is_starting: Cell::new(false),
            };
            let contexts = self.stacks.iter().enumerate();
            let contexts = contexts.map(|(index, stack)| Context::new(stack.top(index), serve));
            let mut local_id = [0; 3];
            for (index, context) in contexts.chain([Context::default()]).enumerate() {
                let slot = Slot {
                    context,
                    local_id,
                    team: &team,
                };
                // SAFETY: there is room for a slot for each stack, and one more.
                unsafe { team.slots.add(index).write(slot) };
                advance(&mut local_id, size);
            }
            work(&team);
        });
        // Between groups every fiber waits in `serve`, where it owns nothing. Its stack can
        // therefore be reused although `serve` never returns.
        pool.take_back(&mut self.stacks);
        lent
    }
}

impl Team {
    /// Runs every item of `group` to its end. An item that ends early holds up no barrier.
    ///
    /// # Safety
    /// `group` has the team's size, and calling the entry for each of its items is sound.
    pub unsafe fn run(&self, group: &Group) {
        self.group.set(group);
        self.running.set(self.items);
        self.is_starting.set(true);
        while self.running.get() > 0 {
            // SAFETY: between rounds every item's context is new or saved, on a stack of its own.
            unsafe { switch(self.slots.add(self.items).cast(), self.slots.cast()) };
            self.is_starting.set(false);
        }
    }
}

/// The main function of a fiber, which runs one item of each group.
///
/// # Safety
/// `slot` is the calling fiber's, and its turn has come in the first round of [`Team::run`].
unsafe extern "C" fn serve(slot: *mut c_void) -> ! {
    // SAFETY: a fiber runs only within `Team::run`, which borrows the team and the group, and whose
    // caller vouches for the kernel.
    unsafe {
        let Slot { local_id, team, .. } = *slot.cast();
        let fiber = Fiber {
            local_id,
            reserved: 0,
            fiber: slot,
        };
        loop {
            if (*team).is_starting.get() {
                ((*team).entry)(&*(*team).group.get(), &fiber);
                (*team).running.update(|running| running - 1);
            }
            barrier(slot);
        }
    }
}

/// Lets the group's other items run up to their next barrier.
///
/// # Safety
/// `fiber` is that of the calling work-item.
pub unsafe extern "C" fn barrier(fiber: *const c_void) {
    let slot: *mut Slot = fiber.cast_mut().cast();
    // SAFETY: an item's slot is followed by that of the next item or the thread, which is waiting.
    unsafe { switch(slot.cast(), slot.add(1).cast()) }
}

#[cfg(test)]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod tests;
