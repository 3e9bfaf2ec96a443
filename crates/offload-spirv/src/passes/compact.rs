//! Copies a function without its unused instructions, parameters, slots and blocks, and joins straight runs of blocks.

use crate::analysis::Graph;
use crate::ir::{Block, End, Function, Instruction, Op, Value};

/// Afterwards the blocks are in reverse postorder, and each value's number is above those of its operands.
pub(super) fn compact(old: &Function) -> Function {
    let graph = Graph::new(old);
    let is_live = live_values(old, &graph);
    let only_exits: Vec<bool> = (old.blocks.iter())
        .map(|it| it.end == End::Exit && !it.body.iter().any(|it| is_live[it.index()]))
        .collect();
    let mut copy = Copy {
        old,
        new: Function::default(),
        values: vec![None; old.values.len()],
        slots: vec![None; old.slots.len()],
    };
    copy.new.values.reserve(old.values.len());
    // The new block into which each old one goes.
    let mut homes: Vec<Option<Block>> = vec![None; old.blocks.len()];
    let mut ends: Vec<(Block, End)> = Vec::new();
    for &block in &graph.order {
        let is_jumped_to = |earlier: &Block| matches!(old[*earlier].end, End::Jump(..));
        if only_exits[block.index()] && graph.predecessors(block).first().is_some_and(is_jumped_to)
        {
            continue;
        }
        let home = *homes[block.index()].get_or_insert_with(|| match block {
            Block::ENTRY => block,
            _ => copy.new.add_block(),
        });
        for &param in old[block].params.iter().filter(|it| is_live[it.index()]) {
            copy.values[param.index()]
                .get_or_insert_with(|| copy.new.add_param(home, old[param].ty));
        }
        for &value in old[block].body.iter().filter(|it| is_live[it.index()]) {
            let new = copy.value(value);
            copy.new[home].body.push(new);
        }
        match &old[block].end {
            End::Jump(next, _) if only_exits[next.index()] => {}
            End::Jump(next, args) => {
                let passed = old[*next]
                    .params
                    .iter()
                    .zip(args)
                    .filter(|(param, _)| is_live[param.index()]);
                if graph.predecessors(*next).len() == 1 {
                    homes[next.index()] = Some(home);
                    passed.for_each(|(param, &arg)| {
                        copy.values[param.index()] = Some(copy.value(arg))
                    });
                } else {
                    ends.push((
                        home,
                        End::Jump(*next, passed.map(|(_, &arg)| copy.value(arg)).collect()),
                    ));
                }
            }
            &End::Branch(condition, both) => {
                ends.push((home, End::Branch(copy.value(condition), both)))
            }
            _ => {}
        }
    }
    for (home, mut end) in ends {
        end.successors_mut()
            .iter_mut()
            .for_each(|next| *next = homes[next.index()].unwrap_or(*next));
        copy.new[home].end = end;
    }
    copy.new
}

struct Copy<'a> {
    old: &'a Function,
    new: Function,
    values: Vec<Option<Value>>,
    slots: Vec<Option<u32>>,
}

impl Copy<'_> {
    /// The copy of `value`, whose operands are constants or have been copied.
    fn value(&mut self, value: Value) -> Value {
        if let Some(known) = self.values[value.index()] {
            return known;
        }
        let mut instruction: Instruction = self.old[value].clone();
        instruction
            .args
            .iter_mut()
            .for_each(|arg| *arg = self.value(*arg));
        if let Op::Slot(index) = &mut instruction.op {
            let slot = self.old.slots[*index as usize];
            *index = *self.slots[*index as usize].get_or_insert_with(|| {
                self.new.slots.push(slot);
                self.new.slots.len() as u32 - 1
            });
        }
        *self.values[value.index()].insert(self.new.add(instruction))
    }
}

/// The values that have an effect, and all that those and the branches depend on.
fn live_values(function: &Function, graph: &Graph) -> Vec<bool> {
    let mut is_live = vec![false; function.values.len()];
    let mut places: Vec<(Block, u32)> = vec![(Block::ENTRY, 0); function.values.len()];
    let mut pending: Vec<Value> = Vec::new();
    for &block in &graph.order {
        let data = &function[block];
        (0..)
            .zip(&data.params)
            .for_each(|(index, param)| places[param.index()] = (block, index));
        pending.extend(data.body.iter().filter(|&&it| function[it].op.has_effect()));
        if let End::Branch(condition, _) = data.end {
            pending.push(condition);
        }
    }
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut is_live[value.index()], true) {
            continue;
        }
        pending.extend(&function[value].args);
        if function[value].op == Op::Param {
            let (block, index) = places[value.index()];
            pending.extend(
                graph
                    .predecessors(block)
                    .iter()
                    .map(|&it| function[it].end.args()[index as usize]),
            );
        }
    }
    is_live
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::parse::{assert_prints, parse};

    #[test]
    fn an_unused_counter_goes_and_a_volatile_load_stays() {
        let function = parse(
            "slot 4 4\n slot 8 8\n b0
            unused:Private = Slot(0)
            at:Private = Slot(1)
            jump b3 I32:0
            b3 count:I32
            plain:I32 = Load(4) at
            flag:I32 = Load(4,volatile) at
            jump b2 flag
            b2 seen:I32
            next:I32 = Add count plain
            is_set:Bool = Equal seen I32:1
            branch is_set b1 b4
            b4
            jump b3 next
            b5
            Barrier",
        );
        assert_prints(
            &compact(&function),
            "slot 8 8
            b0
              v0:Private = Slot(0)
              jump b1
            b1
              v1:I32 = Load(4,volatile) v0
              v3:Bool = Equal v1 I32:1
              branch v3 b2 b3
            b2
              exit
            b3
              jump b1",
        );
    }
}
