//! The memory that a group needs while it runs: shared variables, private variables, and arrays of values.
//!
//! It is on the stack as far as that is safe. The rest comes from the heap, for each group anew.

use super::expression::type_name;
use super::plan::{Plan, slot_stride};
use crate::ir::{Type, Variable};

/// The runtime promises a kernel 252 KiB of stack, and the C compiler needs some of that too.
const STACK_BYTES: u64 = 192 << 10;
/// Each array is a cache line longer than it must be. Otherwise all would compete for the same sets of the cache.
const LINE_BYTES: u64 = 64;

#[derive(Default)]
pub(super) struct Frame {
    declarations: String,
    stack_bytes: u64,
    heap_bytes: u64,
    /// What each item adds to the heap's block, behind `heap_bytes`.
    item_bytes: u64,
    heap_align: u64,
}

impl Frame {
    pub fn new(plan: &Plan<'_>, variables: &[Variable], most_items: u32) -> Self {
        let (mut frame, most_items) = (Self::default(), u64::from(most_items));
        for index in plan.function.shared_variables() {
            let Variable { size, align, .. } = variables[index as usize];
            frame.add(
                "char",
                &format!("shared{index}"),
                size,
                u64::from(align).max(LINE_BYTES),
            );
            // A kernel may read what no item has written. The compiler must not know that it does.
            put!(
                frame.declarations,
                "__asm__(\"\" : \"=m\"(*(char (*)[{size}])shared{index}));"
            );
        }
        for (index, &ty) in plan.arrays.types.iter().enumerate() {
            let bytes = u64::from(if ty == Type::Bool { 4 } else { ty.bytes() });
            frame.add(
                type_name(ty),
                &format!("array{index}"),
                most_items * bytes + LINE_BYTES,
                LINE_BYTES,
            );
        }
        let mut large = Vec::new();
        for (index, &slot) in plan.function.slots.iter().enumerate() {
            let copies = if plan.kinds.shares_slots {
                1
            } else {
                most_items
            };
            let (bytes, align) = (slot_stride(slot) * copies, slot.align.into());
            match copies == 1 || frame.fits_stack(bytes, align) {
                true => frame.add("char", &format!("slot{index}"), bytes, align),
                false => large.push((index, slot)),
            }
        }
        // These take only as much as the group's items need.
        for (index, slot) in large {
            let align = u64::from(slot.align);
            frame.heap_align = frame.heap_align.max(align);
            frame.heap_bytes = frame.heap_bytes.next_multiple_of(align);
            frame.item_bytes = frame.item_bytes.next_multiple_of(align);
            let (fixed, each) = (frame.heap_bytes, frame.item_bytes);
            put!(
                frame.declarations,
                "const ptr slot{index} = heap + {fixed}ul + items * {each}ul;"
            );
            frame.item_bytes += slot_stride(slot);
        }
        frame
    }

    fn fits_stack(&self, bytes: u64, align: u64) -> bool {
        self.stack_bytes + bytes + align <= STACK_BYTES
    }

    fn add(&mut self, ty: &str, name: &str, bytes: u64, align: u64) {
        if self.fits_stack(bytes, align) {
            self.stack_bytes += bytes + align;
            put!(
                self.declarations,
                "{ty} {name}[{bytes} / sizeof({ty})] ALIGNED({align});"
            );
        } else {
            let offset = self.heap_bytes.next_multiple_of(align);
            (self.heap_bytes, self.heap_align) = (offset + bytes, self.heap_align.max(align));
            put!(
                self.declarations,
                "{ty} *const {name} = ({ty} *)(heap + {offset}ul);"
            );
        }
    }

    /// The statements that make the memory.
    pub fn start(&self) -> String {
        let (fixed, each, align) = (self.heap_bytes, self.item_bytes, self.heap_align);
        match align {
            0 => self.declarations.clone(),
            _ => format!(
                "HEAP({fixed}ul + items * {each}ul, {align}ul)\n{}",
                self.declarations
            ),
        }
    }

    /// The statement that gives it back.
    pub fn end(&self) -> &'static str {
        if self.heap_align == 0 {
            ";"
        } else {
            "__builtin_free(block);"
        }
    }
}
