//! Keeps private variables in values instead of memory.
//!
//! A slot is promoted if it is only loaded and stored, at constant offsets. It is cut into *cells* at both ends of
//! each access, so a union or a copy by words works too. The cells then get block parameters where paths join.

use super::replace::Replacements;
use crate::analysis::{Graph, Tree};
use crate::error::{Result, bail};
use crate::ir::{Access, Block, Builder, End, Function, Op, Slot, Space, Type, Value};
use crate::limits;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::ops::Range;

struct Cell {
    slot: Slot,
    offset: u64,
    ty: Type,
}

/// The cells of the slots that are promoted, in the order of their slots and offsets.
struct Cells {
    all: Vec<Cell>,
    /// For each load and store of such a slot, the cells that it covers.
    covered: Vec<Range<usize>>,
}

/// Returns whether a slot was promoted. `function` has been simplified.
pub(super) fn promote(function: &mut Function) -> Result<bool> {
    if function.slots.is_empty() {
        return Ok(false);
    }
    let cells = Cells::new(function);
    if cells.all.is_empty() {
        return Ok(false);
    }
    let graph = Graph::new(function);
    let dominators = graph.dominators(function);
    let joins = cells.joins(function, &graph, &dominators)?;
    *function = cells.rename(std::mem::take(function), &dominators, &joins);
    Ok(true)
}

/// Fills the slots that start as a copy of an argument, and have not been promoted.
pub(super) fn copy_arguments(function: &mut Function) {
    let mut code = Builder::new(std::mem::take(function));
    let body = std::mem::take(&mut code.function[Block::ENTRY].body);
    for index in 0..code.function.slots.len() {
        let slot = code.function.slots[index];
        if code.function.slots[index].argument.take().is_some() {
            let start = code.push(Op::Slot(index as u32), Type::Pointer(Space::Private), &[]);
            let size: u64 = 1 << (slot.size | u64::from(slot.align) | 8).trailing_zeros();
            for offset in (0..slot.size).step_by(size as usize) {
                let piece = Cell {
                    slot,
                    offset,
                    ty: Type::integer(size),
                }
                .first_value(&mut code);
                let at = code.offset(start, offset);
                code.store(at, piece, Access::aligned(slot.align).at(offset));
            }
        }
    }
    code.function[Block::ENTRY].body.extend(body);
    *function = code.function;
}

impl Cell {
    fn first_value(&self, code: &mut Builder) -> Value {
        let Some(index) = self.slot.argument else {
            return code.constant(self.ty, 0);
        };
        let ty = if self.ty == Type::GENERIC {
            Type::I64
        } else {
            self.ty
        };
        let size = ty
            .bytes()
            .min(Access::aligned(self.slot.align).at(self.offset).align);
        let value = code.join_pieces(ty, size, |code, ty, offset| {
            code.push(
                Op::Argument {
                    index,
                    offset: self.offset as u32 + offset,
                },
                ty,
                &[],
            )
        });
        code.bitcast(value, self.ty)
    }
}

/// The loads and stores of each slot with their offsets and types, or `None` if it has another use.
fn accesses(function: &Function) -> Vec<Option<Vec<(Value, u64, Type)>>> {
    let mut found = vec![Some(Vec::new()); function.slots.len()];
    let mut places: Vec<Option<(usize, u64)>> = vec![None; function.values.len()];
    for (value, it) in (0..).map(Value).zip(&function.values) {
        let place = it.args.first().and_then(|first| places[first.index()]);
        let mut other_uses = it.args.get(1..).unwrap_or_default();
        match (it.op, place) {
            (Op::Slot(slot), _) => places[value.index()] = Some((slot as usize, 0)),
            (Op::CastSpace, _) => places[value.index()] = place,
            (Op::Offset, Some((slot, offset)))
                if let Some(more) = function.constant(it.args[1]) =>
            {
                places[value.index()] = Some((slot, offset.wrapping_add(more)));
            }
            (Op::Load(access) | Op::Store(access), Some((slot, offset))) => {
                let ty = other_uses
                    .first()
                    .map_or(it.ty, |&stored| function[stored].ty);
                let is_inside =
                    offset.saturating_add(ty.bytes().into()) <= function.slots[slot].size;
                match &mut found[slot] {
                    Some(all) if is_inside && !access.is_volatile => all.push((value, offset, ty)),
                    all => *all = None,
                }
            }
            _ => other_uses = &it.args,
        }
        other_uses
            .iter()
            .filter_map(|arg| places[arg.index()])
            .for_each(|(slot, _)| found[slot] = None);
    }
    let passed = function.blocks.iter().flat_map(|block| block.end.args());
    passed
        .filter_map(|arg| places[arg.index()])
        .for_each(|(slot, _)| found[slot] = None);
    found
}

impl Cells {
    fn new(function: &Function) -> Self {
        let mut cells = Self {
            all: Vec::new(),
            covered: vec![0..0; function.values.len()],
        };
        for (&slot, accesses) in function.slots.iter().zip(accesses(function)) {
            let accesses = accesses.unwrap_or_default();
            // Each cut has the widest type that is accessed there.
            let mut cuts: BTreeMap<u64, Type> = BTreeMap::new();
            for &(_, offset, ty) in &accesses {
                cuts.entry(offset + u64::from(ty.bytes()))
                    .or_insert(Type::Void);
                let widest = cuts.entry(offset).or_insert(ty);
                *widest = if ty.bytes() > widest.bytes() {
                    ty
                } else {
                    *widest
                };
            }
            let (first, mut accessed_end) = (cells.all.len(), 0);
            for ((&start, &widest), &end) in cuts.iter().zip(cuts.keys().skip(1)) {
                accessed_end = accessed_end.max(start + u64::from(widest.bytes()));
                let mut offset = start;
                while offset < end.min(accessed_end) {
                    let size: u64 = 1 << (end - offset).ilog2();
                    let ty = if size == u64::from(widest.bytes()) {
                        widest
                    } else {
                        Type::integer(size)
                    };
                    cells.all.push(Cell { slot, offset, ty });
                    offset += size;
                }
            }
            for (value, offset, ty) in accesses {
                let index_at = |offset: u64| {
                    first + cells.all[first..].partition_point(|it| it.offset < offset)
                };
                cells.covered[value.index()] =
                    index_at(offset)..index_at(offset + u64::from(ty.bytes()));
            }
        }
        cells
    }

    /// The cells for which each block needs a parameter. Those blocks are the iterated dominance frontier of a cell's stores.
    fn joins(
        &self,
        function: &Function,
        graph: &Graph,
        dominators: &Tree,
    ) -> Result<Vec<Vec<usize>>> {
        let mut steps: usize = 0;
        let mut spend = |more: usize| {
            steps += more;
            if steps > 4 * limits::KERNEL_INSTRUCTIONS {
                bail!(
                    TooLarge,
                    "too many private variables change in too many branches; optimise it or split it"
                );
            }
            Ok(())
        };
        let mut frontiers: Vec<SmallVec<[Block; 2]>> = vec![SmallVec::new(); function.blocks.len()];
        let mut stores: Vec<Vec<Block>> = vec![Vec::new(); self.all.len()];
        let mut crosses_blocks = vec![false; self.all.len()];
        for &block in &graph.order {
            for &earlier in graph.predecessors(block) {
                let mut at = Some(earlier);
                while let Some(passed) = at.filter(|it| {
                    at != dominators.parent(block) && frontiers[it.index()].last() != Some(&block)
                }) {
                    spend(1)?;
                    frontiers[passed.index()].push(block);
                    at = dominators.parent(passed);
                }
            }
            for &value in &function[block].body {
                for cell in self.covered[value.index()].clone() {
                    match function[value].op {
                        _ if stores[cell].last() == Some(&block) => {}
                        Op::Store(_) => stores[cell].push(block),
                        _ => crosses_blocks[cell] = true,
                    }
                }
            }
        }
        let mut joins: Vec<Vec<usize>> = vec![Vec::new(); function.blocks.len()];
        for (cell, mut pending) in stores
            .into_iter()
            .enumerate()
            .filter(|(cell, _)| crosses_blocks[*cell])
        {
            while let Some(block) = pending.pop() {
                spend(frontiers[block.index()].len())?;
                for &join in &frontiers[block.index()] {
                    if joins[join.index()].last() != Some(&cell) {
                        spend(graph.predecessors(join).len())?;
                        joins[join.index()].push(cell);
                        pending.push(join);
                    }
                }
            }
        }
        Ok(joins)
    }

    /// Replaces the loads and stores, while it walks the tree of dominators with each cell's current value.
    fn rename(&self, function: Function, dominators: &Tree, joins: &[Vec<usize>]) -> Function {
        let mut replacements = Replacements::new(&function);
        let mut order: Vec<Block> = function.all_blocks().collect();
        order.sort_unstable_by_key(|&block| dominators.preorder(block));
        let mut code = Builder::new(function);
        let mut bodies: Vec<Vec<Value>> = code
            .function
            .blocks
            .iter_mut()
            .map(|it| std::mem::take(&mut it.body))
            .collect();
        let mut current: Vec<Value> = self
            .all
            .iter()
            .map(|cell| cell.first_value(&mut code))
            .collect();
        // The block that has changed a cell, the cell, and its value before.
        let mut changes: Vec<(Block, usize, Value)> = Vec::new();
        for block in order {
            while let Some((_, cell, before)) =
                changes.pop_if(|(by, ..)| !dominators.dominates(*by, block))
            {
                current[cell] = before;
            }
            code.block = block;
            for &cell in &joins[block.index()] {
                let param = code.function.add_param(block, self.all[cell].ty);
                changes.push((block, cell, std::mem::replace(&mut current[cell], param)));
            }
            for value in std::mem::take(&mut bodies[block.index()]) {
                let (covered, it) = (
                    self.covered[value.index()].clone(),
                    code.function[value].clone(),
                );
                let place =
                    |cell: usize| (self.all[cell].offset - self.all[covered.start].offset) as u32;
                match (it.op, covered.len()) {
                    (_, 0) => code.function[block].body.push(value),
                    (Op::Store(_), count) => {
                        for cell in covered.clone() {
                            let new = match count {
                                1 => code.bitcast(it.args[1], self.all[cell].ty),
                                _ => code.piece_of(it.args[1], place(cell), self.all[cell].ty),
                            };
                            changes.push((block, cell, std::mem::replace(&mut current[cell], new)));
                        }
                    }
                    (_, 1) => replacements.set(value, code.bitcast(current[covered.start], it.ty)),
                    _ => {
                        let zero = code.constant(it.ty.as_integer(), 0);
                        let bits = covered.clone().fold(zero, |bits, cell| {
                            code.add_piece(bits, current[cell], place(cell))
                        });
                        replacements.set(value, code.bitcast(bits, it.ty));
                    }
                }
            }
            if let End::Jump(next, args) = &mut code.function[block].end {
                args.extend(joins[next.index()].iter().map(|&cell| current[cell]));
            }
        }
        replacements.apply(&mut code.function);
        code.function
    }
}

#[cfg(test)]
mod tests;
