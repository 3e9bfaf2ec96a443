//! Inlines every call, so that a kernel is one function.

use crate::error::{Result, bail};
use crate::ir::{Block, End, Function, Op, Value};
use crate::limits;
use rustc_hash::FxHashMap;

/// All calls of a function share its slots that are larger than this, since no two run at once. Each call gets its
/// own small slots, which can then be promoted even if another call lets their address escape.
const MOST_UNSHARED_BYTES: u64 = 256;

#[derive(Clone, Copy)]
enum Size {
    Unknown,
    /// Its callees are being measured.
    Open,
    Known(usize),
}

pub(super) struct Inliner<'a> {
    functions: &'a [Function],
    /// The size of each function with its calls inlined.
    sizes: Vec<Size>,
    /// The size of the kernels that have been measured.
    total: usize,
}

impl<'a> Inliner<'a> {
    pub fn new(functions: &'a [Function]) -> Self {
        Self {
            functions,
            sizes: vec![Size::Unknown; functions.len()],
            total: 0,
        }
    }

    /// Refuses a kernel that is recursive, or would grow too large.
    pub fn measure(&mut self, kernel: usize) -> Result<()> {
        let mut pending = vec![(kernel, false)];
        let mut size = 0;
        while let Some((index, are_callees_known)) = pending.pop() {
            let function = &self.functions[index];
            let callees = function.blocks.iter().filter_map(|block| match block.end {
                End::Call { function, .. } => Some(function),
                _ => None,
            });
            match self.sizes[index] {
                _ if are_callees_known => {
                    let of = |callee: usize| {
                        if let Size::Known(size) = self.sizes[callee] {
                            size
                        } else {
                            0
                        }
                    };
                    let passed = function.blocks.iter().map(|block| block.end.args().len());
                    size = callees
                        .map(of)
                        .chain(passed)
                        .fold(function.size(), usize::saturating_add);
                    self.sizes[index] = Size::Known(size);
                }
                Size::Known(_) => {}
                Size::Open => bail!(
                    Unsupported,
                    "it uses recursion, which offload's SPIR-V compiler does not support; write a loop instead"
                ),
                Size::Unknown => {
                    self.sizes[index] = Size::Open;
                    pending.push((index, true));
                    pending.extend(callees.map(|callee| (callee, false)));
                }
            }
        }
        self.total = self.total.saturating_add(size);
        let (what, most) = match (
            size > limits::KERNEL_INSTRUCTIONS,
            self.total > limits::MODULE_INSTRUCTIONS,
        ) {
            (true, _) => ("it", limits::KERNEL_INSTRUCTIONS),
            (_, true) => ("the module", limits::MODULE_INSTRUCTIONS),
            _ => return Ok(()),
        };
        bail!(
            TooLarge,
            "with every call inlined {what} has over {most} instructions; split it, or call large functions from fewer places"
        )
    }

    /// The function `kernel`, which has been measured, with all its calls inlined.
    pub fn flatten(&self, kernel: usize) -> Function {
        let mut whole = self.functions[kernel].clone();
        let mut shared_slots: FxHashMap<(usize, usize), u32> = FxHashMap::default();
        // A copied function's blocks are added at the end, so its own calls are found later.
        let mut block = Block::ENTRY;
        while block.index() < whole.blocks.len() {
            if let End::Call {
                function,
                args,
                next,
            } = whole[block].end.clone()
            {
                let callee = &self.functions[function];
                let mut slots: Vec<u32> = Vec::new();
                for (index, slot) in callee.slots.iter().enumerate() {
                    let mut add = || {
                        whole.slots.push(*slot);
                        whole.slots.len() as u32 - 1
                    };
                    slots.push(match slot.size > MOST_UNSHARED_BYTES {
                        true => *shared_slots.entry((function, index)).or_insert_with(add),
                        false => add(),
                    });
                }
                let entry = append(&mut whole, callee, &slots, next);
                whole[block].end = End::Jump(entry, args);
            }
            block.0 += 1;
        }
        whole
    }
}

/// Adds a copy of `callee` that uses `slots` and returns to `next`, and gives its first block.
fn append(whole: &mut Function, callee: &Function, slots: &[u32], next: Block) -> Block {
    let (first_value, first_block) = (whole.values.len() as u32, whole.blocks.len() as u32);
    let renumber = |values: &mut [Value]| values.iter_mut().for_each(|it| it.0 += first_value);
    for mut instruction in callee.values.iter().cloned() {
        renumber(&mut instruction.args);
        if let Op::Slot(index) = &mut instruction.op {
            *index = slots[*index as usize];
        }
        whole.values.push(instruction);
    }
    for mut block in callee.blocks.iter().cloned() {
        [&mut block.params, &mut block.body, block.end.args_mut()]
            .into_iter()
            .for_each(renumber);
        block
            .end
            .successors_mut()
            .iter_mut()
            .for_each(|it| it.0 += first_block);
        if let End::Return(results) = block.end {
            block.end = End::Jump(next, results);
        }
        whole.blocks.push(block);
    }
    Block(first_block)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;
    use crate::ir::parse::{assert_prints, parse};
    use crate::passes::simplify;

    fn calling_twice(callee: usize) -> Function {
        parse(&format!(
            "b0\n call {callee} b1\n b1\n call {callee} b2\n b2\n return"
        ))
    }

    #[test]
    fn calls_get_their_own_small_slots_and_share_large_ones() {
        let callee = "slot 4 4\n slot 4096 4\n b0 x:I32
            small:Private = Slot(0)
            large:Private = Slot(1)
            Store(4) small x
            Store(4) large x
            y:I32 = Add x I32:1
            return y";
        let functions = [
            parse(callee),
            parse("b0\n call 0 b1 I32:5\n b1 x:I32\n call 0 b2 x\n b2 y:I32"),
        ];
        let mut whole = Inliner::new(&functions).flatten(1);
        simplify(&mut whole);
        assert_prints(
            &whole,
            "slot 4 4
            slot 4096 4
            slot 4 4
            b0
              v0:Private = Slot(0)
              v1:Private = Slot(1)
              Store(4) v0 I32:5
              Store(4) v1 I32:5
              v5:Private = Slot(2)
              Store(4) v5 I32:6
              Store(4) v1 I32:6
              exit",
        );
    }

    #[test]
    fn recursion_through_another_function_is_refused() {
        let functions = [calling_twice(1), calling_twice(2), calling_twice(1)];
        let error = Inliner::new(&functions).measure(0).unwrap_err();
        assert!(error.to_string().contains("recursion"), "{error}");
    }

    #[test]
    fn growth_is_measured_without_inlining() {
        let mut functions: Vec<Function> = (1..=200).map(calling_twice).collect();
        functions.push(parse("b0\n return"));
        assert_eq!(Inliner::new(&functions).measure(190), Ok(()));
        assert_eq!(
            Inliner::new(&functions).measure(0).unwrap_err().kind(),
            ErrorKind::TooLarge
        );
    }
}
