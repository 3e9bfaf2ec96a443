//! Splitting a module into instructions, and checking them against rspirv's grammar.

use crate::Version;
use crate::bytes::{Bytes, until_nul};
use crate::error::{Result, bail, ensure};
use rspirv::grammar::{self, INSTRUCTION_TABLE, OperandKind, OperandQuantifier};
use rspirv::spirv::{Decoration, Op};
use std::sync::LazyLock;

const HEADER_BYTES: usize = 20;
/// The specification's universal limit.
const MOST_IDS: u32 = 4_194_303;

type Grammar = Option<&'static grammar::Instruction<'static>>;

/// The opcodes of SPIR-V itself are below this, and those of its extensions far above.
const CORE_OPCODES: usize = 512;

/// The grammar of an opcode. rspirv's own look-up walks its whole table, which is sorted.
fn grammar_of(opcode: usize) -> Grammar {
    fn table(end: usize) -> Vec<Grammar> {
        let mut table: Vec<Grammar> = Vec::with_capacity(CORE_OPCODES);
        for entry in INSTRUCTION_TABLE
            .iter()
            .take_while(|it| (it.opcode as usize) < end)
        {
            table.resize(entry.opcode as usize, None);
            table.push(Some(entry));
        }
        table
    }
    // The whole table has 50 KB, which a small module's first load would notice, so it waits for an extension.
    static CORE: LazyLock<Vec<Grammar>> = LazyLock::new(|| table(CORE_OPCODES));
    static ALL: LazyLock<Vec<Grammar>> = LazyLock::new(|| table(usize::MAX));
    let table = if opcode < CORE_OPCODES { &CORE } else { &ALL };
    table.get(opcode).copied().flatten()
}

pub(super) struct Header {
    pub version: Version,
    /// Every id is below this.
    pub bound: u32,
}

pub(super) fn header(module: &[u8]) -> Result<Header> {
    let header = module.part(0, HEADER_BYTES as u64, "the SPIR-V header")?;
    ensure!(
        header.starts_with(super::MAGIC),
        "expected SPIR-V, which starts with 03 02 23 07"
    );
    let bound = header.u32_at(12)?;
    ensure!(
        bound <= MOST_IDS,
        "the module claims {bound} ids; SPIR-V's limit is {MOST_IDS}"
    );
    Ok(Header {
        version: Version::new(header[6].into(), Some(header[5].into())),
        bound,
    })
}

/// One whole instruction.
#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    /// Where it starts in the module, in bytes.
    pub offset: usize,
    /// `None` for an instruction that is newer than the grammar.
    pub grammar: Grammar,
    operands: &'a [[u8; 4]],
}

/// How an instruction mentions an id.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mention {
    Defines,
    Uses,
}

impl<'a> Instruction<'a> {
    /// Its opcode, if the grammar has it.
    pub fn op(&self) -> Option<Op> {
        self.grammar.map(|grammar| grammar.opcode)
    }

    /// The operand word at `index`, or 0, which is no id.
    pub fn word(&self, index: usize) -> u32 {
        self.operands
            .get(index)
            .map_or(0, |word| u32::from_le_bytes(*word))
    }

    /// The operand words from `index` on.
    pub fn words_from(&self, index: usize) -> impl ExactSizeIterator<Item = u32> + use<'a> {
        self.operands
            .iter()
            .skip(index)
            .map(|word| u32::from_le_bytes(*word))
    }

    /// The same, as bytes.
    pub fn bytes_from(&self, index: usize) -> &'a [u8] {
        self.operands
            .get(index..)
            .unwrap_or_default()
            .as_flattened()
    }

    /// The string that starts at the operand word `index`, without its NUL.
    pub fn text(&self, index: usize) -> &'a [u8] {
        until_nul(self.bytes_from(index))
    }

    /// Checks that the required operands are there, and calls `visit` with those that are ids.
    pub(super) fn check(&self, mut visit: impl FnMut(u32, Mention) -> Result<()>) -> Result<()> {
        let Some(grammar) = self.grammar else {
            return Ok(());
        };
        let (name, offset) = (grammar.opname, self.offset);
        let mut index = 0;
        for operand in grammar
            .operands
            .iter()
            .take_while(|operand| operand.quantifier == OperandQuantifier::One)
        {
            ensure!(
                index < self.operands.len(),
                "Op{name} at offset {offset:#x} lacks an operand"
            );
            match operand.kind {
                OperandKind::IdResult => visit(self.word(index), Mention::Defines)?,
                OperandKind::IdResultType
                | OperandKind::IdRef
                | OperandKind::IdScope
                | OperandKind::IdMemorySemantics => {
                    visit(self.word(index), Mention::Uses)?;
                }
                OperandKind::LiteralString => {
                    index += self.text(index).len() / 4;
                    ensure!(
                        index < self.operands.len(),
                        "the string of Op{name} at offset {offset:#x} has no end"
                    );
                }
                OperandKind::LiteralInteger
                | OperandKind::ExecutionModel
                | OperandKind::FunctionControl
                | OperandKind::StorageClass
                | OperandKind::AddressingModel => {}
                // The others may bring operands of their own, so the places after them are open.
                _ => break,
            }
            index += 1;
        }
        Ok(())
    }
}

/// The instructions after the header, up to the first that is not whole.
pub fn instructions(module: &[u8]) -> impl Iterator<Item = Result<Instruction<'_>>> {
    let mut next = HEADER_BYTES;
    std::iter::from_fn(move || {
        let offset = next;
        (offset < module.len()).then(|| {
            next = module.len();
            let first = module.part(offset as u64, 4, "an instruction")?.u32_at(0)?;
            let size = 4 * (first >> 16) as usize;
            if size == 0 {
                bail!("the instruction at offset {offset:#x} has no words; the file is damaged");
            }
            let operands = module.part(offset as u64, size as u64, "an instruction")?[4..]
                .as_chunks()
                .0;
            next = offset + size;
            let grammar = grammar_of(first as usize & 0xffff);
            Ok(Instruction {
                offset,
                grammar,
                operands,
            })
        })
    })
}

/// Checks the frames, and that nothing is missing which the rest refers to.
pub fn validate(module: &[u8]) -> Result<()> {
    let bound = header(module)?.bound;
    let mut mentions: Vec<Option<Mention>> = vec![None; bound as usize];
    let (mut is_in_function, mut has_memory_model, mut has_unknown) = (false, false, false);
    let (mut has_entry_point, mut is_library) = (false, false);
    for instruction in instructions(module) {
        let instruction = instruction?;
        let (op, offset) = (instruction.op(), instruction.offset);
        instruction.check(|id, mention| {
            let Some(known) = mentions.get_mut(id as usize) else {
                bail!("the instruction at offset {offset:#x} names id {id}, but the header allows only {bound}");
            };
            if *known != Some(Mention::Defines) && op != Some(Op::Name) {
                *known = Some(mention);
            }
            Ok(())
        })?;
        match op {
            Some(op @ (Op::Function | Op::FunctionEnd)) => {
                ensure!(
                    is_in_function == (op == Op::FunctionEnd),
                    "Op{op:?} at offset {offset:#x} is out of place"
                );
                is_in_function = !is_in_function;
            }
            Some(Op::Decorate) => {
                is_library |= instruction.word(1) == Decoration::LinkageAttributes as u32
            }
            Some(Op::MemoryModel) => has_memory_model = true,
            Some(Op::EntryPoint) => has_entry_point = true,
            None => has_unknown = true,
            _ => {}
        }
    }
    let end = module.len();
    ensure!(
        !is_in_function,
        "the module ends at offset {end:#x}, inside a function; the file is cut off"
    );
    ensure!(
        has_memory_model && (has_entry_point || is_library),
        "the module ends at offset {end:#x}, with no memory model, entry point or export; the file is cut off or empty"
    );
    // An unknown instruction may define any id.
    match mentions
        .iter()
        .position(|&mention| mention == Some(Mention::Uses))
    {
        Some(id) if !has_unknown => {
            bail!(
                "the module ends at offset {end:#x} without defining id {id}; the file is cut off or damaged"
            )
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_opcode_finds_its_grammar() {
        for entry in INSTRUCTION_TABLE.iter() {
            let found = grammar_of(entry.opcode as usize).map(|it| it.opcode);
            assert_eq!(found, Some(entry.opcode));
        }
        assert_eq!([511, 4000, 65535].map(grammar_of), [None; 3]);
    }
}
