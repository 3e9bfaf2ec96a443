//! Blocks, and the instructions that end them.

use super::Body;
use crate::builtins::Number;
use crate::error::{Result, bail, error};
use crate::ir::{Block, End, Op, Sign, Value};
use offload_image::spirv_framing::Instruction;
use rspirv::spirv::Op as Spirv;
use rustc_hash::FxHashMap;

/// A function's blocks, by their labels. Each is read after one that leads to it, and so after all that define
/// its operands. Those that nothing leads to are not read.
#[derive(Default)]
struct Blocks<'i, 'a> {
    instructions: FxHashMap<u32, &'i [Instruction<'a>]>,
    entered: FxHashMap<u32, Block>,
    unread: Vec<u32>,
    /// The ids that the phi instructions of the second block take when it is entered from the first.
    incoming: FxHashMap<(u32, u32), Vec<u32>>,
    current: u32,
}

impl Blocks<'_, '_> {
    fn is_unreachable(&self, label: u32) -> bool {
        let first = self.instructions.get(&label).and_then(|all| all.first());
        first.is_some_and(|it| it.op() == Some(Spirv::Unreachable))
    }
}

impl Body<'_, '_> {
    pub(super) fn blocks(&mut self, instructions: &[Instruction]) -> Result<()> {
        let mut blocks = Blocks::default();
        let runs = instructions.chunk_by(|_, next| next.op() != Some(Spirv::Label));
        let mut first: Option<u32> = None;
        for run in runs.skip(1) {
            let label = run[0].word(0);
            first.get_or_insert(label);
            if blocks.instructions.insert(label, &run[1..]).is_some() {
                bail!(Invalid, "id {label} is defined twice");
            }
        }
        let first =
            first.ok_or_else(|| error!(Invalid, "a function is neither defined nor imported"))?;
        self.jump(first, &mut blocks)?;
        while let Some(label) = blocks.unread.pop() {
            (blocks.current, self.code.block) = (label, blocks.entered[&label]);
            self.block(blocks.instructions[&label], &mut blocks)?;
        }
        Ok(())
    }

    fn block(&mut self, instructions: &[Instruction], blocks: &mut Blocks) -> Result<()> {
        for it in instructions {
            let size = self.code.function.size();
            let has_ended = self.end(it, blocks).and_then(|has_ended| {
                if !has_ended {
                    self.instruction(it)?;
                }
                self.linker.budget.spend(self.code.function.size() - size)?;
                Ok(has_ended)
            });
            let name = it.grammar.map_or("", |grammar| grammar.opname);
            let located = |error: crate::Error| match error.kind() {
                crate::ErrorKind::Invalid => {
                    error.within(format_args!("Op{name} at offset {:#x}", it.offset))
                }
                _ => error,
            };
            if has_ended.map_err(located)? {
                return Ok(());
            }
        }
        bail!(Invalid, "the block with id {} has no end", blocks.current)
    }

    /// Translates an instruction that ends a block, and returns whether it is one.
    fn end(&mut self, it: &Instruction, blocks: &mut Blocks) -> Result<bool> {
        match it.op() {
            Some(Spirv::Branch) => self.jump(it.word(0), blocks)?,
            Some(Spirv::BranchConditional) => {
                let condition = self.scalar(it.word(0))?.1;
                self.branch(condition, [it.word(1), it.word(2)], blocks)?;
            }
            Some(Spirv::Switch) => self.switch(it, blocks)?,
            Some(Spirv::Return) => self.code.end(End::Return(Vec::new())),
            Some(Spirv::ReturnValue) => {
                let value = self.get(it.word(0))?;
                self.code.end(End::Return(value.parts.into_vec()));
            }
            Some(Spirv::Unreachable) => self.code.end(End::Exit),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn jump(&mut self, label: u32, blocks: &mut Blocks) -> Result<()> {
        let target = match blocks.entered.get(&label) {
            Some(&known) => known,
            None => self.enter(label, blocks)?,
        };
        let mut args: Vec<Value> = Vec::new();
        for &id in blocks
            .incoming
            .get(&(blocks.current, label))
            .into_iter()
            .flatten()
        {
            args.extend(self.get(id)?.parts);
        }
        self.linker.budget.spend(args.len())?;
        self.code.end(End::Jump(target, args));
        Ok(())
    }

    /// Adds the block `label`, with parameters for its phi instructions.
    fn enter(&mut self, label: u32, blocks: &mut Blocks) -> Result<Block> {
        let Some(instructions) = blocks.instructions.get(&label) else {
            bail!(
                Invalid,
                "id {label} is used as a block, but is none in this function"
            );
        };
        let block = self.code.function.add_block();
        for (index, phi) in instructions
            .iter()
            .filter(|it| it.op() == Some(Spirv::Phi))
            .enumerate()
        {
            self.define_params(phi, block)?;
            for place in (2..phi.words_from(0).len()).step_by(2) {
                let ids = blocks
                    .incoming
                    .entry((phi.word(place + 1), label))
                    .or_default();
                // A switch with several cases for this block may be listed once for each.
                ids.extend((ids.len() == index).then_some(phi.word(place)));
            }
        }
        blocks.entered.insert(label, block);
        blocks.unread.push(label);
        Ok(block)
    }

    fn branch(&mut self, condition: Value, labels: [u32; 2], blocks: &mut Blocks) -> Result<()> {
        // A branch that is promised never to be taken would hide where the other paths join.
        if let Some(never) = labels
            .iter()
            .position(|&label| blocks.is_unreachable(label))
        {
            return self.jump(labels[1 - never], blocks);
        }
        for (block, label) in self.code.branch(condition).into_iter().zip(labels) {
            self.code.block = block;
            self.jump(label, blocks)?;
        }
        Ok(())
    }

    fn switch(&mut self, it: &Instruction, blocks: &mut Blocks) -> Result<()> {
        let (Number::Integer(bits), selector) = self.scalar(it.word(0))? else {
            bail!(Invalid, "the selector is no integer");
        };
        let words: Vec<u32> = it.words_from(2).collect();
        let case = |words: &[u32]| {
            let (label, literal) = (words[words.len() - 1], &words[..words.len() - 1]);
            let value = literal
                .iter()
                .rfold(0, |value, &word| value << 32 | u64::from(word));
            (value & u64::MAX >> (64 - bits), label)
        };
        let mut cases: Vec<(u64, u32)> = words
            .chunks(if bits > 32 { 3 } else { 2 })
            .map(case)
            .collect();
        cases.sort_unstable();
        self.choose(selector, &cases, it.word(1), blocks)
    }

    /// Finds the selector among sorted `cases` by halving them.
    fn choose(
        &mut self,
        selector: Value,
        cases: &[(u64, u32)],
        default: u32,
        blocks: &mut Blocks,
    ) -> Result<()> {
        let (op, middle) = match *cases {
            [] => return self.jump(default, blocks),
            [(value, label)] => {
                let is_it = self.code.with_constant(Op::Equal, selector, value);
                return self.branch(is_it, [label, default], blocks);
            }
            _ => (Op::Less(Sign::Unsigned), cases.len() / 2),
        };
        let is_below = self.code.with_constant(op, selector, cases[middle].0);
        for (block, half) in self
            .code
            .branch(is_below)
            .into_iter()
            .zip([&cases[..middle], &cases[middle..]])
        {
            self.code.block = block;
            self.choose(selector, half, default, blocks)?;
        }
        Ok(())
    }
}
