//! From an instruction's text to the form that is executed.

use crate::isa::{self, Handler};
use crate::operand::{Field, Operand, Place};

pub struct Instruction {
    pub run: Handler,
    /// The operands as written. The implicit ones follow: SCC if it is a scalar instruction, and
    /// then the destination's old value.
    pub operands: [Operand; 7],
    /// `offset`, or `offset0` and `offset1`.
    pub offsets: [i32; 2],
    /// Whether an atomic returns the old value.
    pub returns: bool,
    /// Whether an atomic is a compare-and-swap, which has two data operands.
    pub swaps: bool,
    /// Whether an SDWA instruction keeps the rest of its destination.
    pub preserves: bool,
    /// For the low and high result of a packed instruction, the sources that give their high half.
    pub halves: [u8; 2],
    /// For the same, the sources that are negated.
    pub negated: [u8; 2],
    /// The outcomes for which a comparison holds.
    pub relation: u8,
}

impl Instruction {
    /// `None` if the mnemonic, an operand or a modifier is unknown.
    pub fn parse(text: &str) -> Option<Self> {
        let (mnemonic, rest) = text.split_once(' ').unwrap_or((text, ""));
        let suffixes = ["_e32", "_e64", "_sdwa"];
        let mnemonic = suffixes
            .iter()
            .find_map(|suffix| mnemonic.strip_suffix(suffix))
            .unwrap_or(mnemonic);
        let (run, relation) = match rest.contains(" clamp") {
            true => isa::find(&format!("{mnemonic} clamp"))?,
            false => isa::find(mnemonic)?,
        };
        let mut instruction = Self {
            run,
            operands: Default::default(),
            offsets: [0; 2],
            returns: mnemonic.contains("_rtn"),
            swaps: mnemonic.contains("_cmps"),
            preserves: false,
            halves: [0, 0b111],
            negated: [0; 2],
            relation,
        };
        if isa::ignores_operands(mnemonic) {
            return Some(instruction);
        }
        let mut count = 0;
        for word in rest
            .split_whitespace()
            .map(|word| word.trim_end_matches(','))
        {
            if let Some(operand) = Operand::parse(word) {
                instruction.operands[count] = operand;
                count += 1;
            } else {
                // A carry-out lies between the destination and the sources.
                instruction.apply(word, if mnemonic.contains("_co_") { 2 } else { 1 })?;
            }
        }
        if mnemonic.starts_with("s_") {
            instruction.operands[count] = Operand::at(Place::Scc);
            count += 1;
        }
        instruction.operands[count] = instruction.operands[0];
        Some(instruction)
    }

    fn apply(&mut self, modifier: &str, first_source: usize) -> Option<()> {
        let (name, value) = modifier.split_once([':', '(']).unwrap_or((modifier, ""));
        match (name, value) {
            ("sc0" | "glc", _) => self.returns = true,
            ("sc1" | "nt" | "clamp", _) | ("dst_unused", "UNUSED_PAD") => {}
            ("dst_unused", "UNUSED_PRESERVE") => self.preserves = true,
            ("offset" | "offset0", _) => self.offsets[0] = number(value)?,
            ("offset1", _) => self.offsets[1] = number(value)?,
            ("dst_sel", _) => self.operands[0].field = field(value)?,
            ("src0_sel", _) => self.operands[first_source].field = field(value)?,
            ("src1_sel", _) => self.operands[first_source + 1].field = field(value)?,
            ("op_sel", _) => self.halves[0] = bit_list(value),
            ("op_sel_hi", _) => self.halves[1] = bit_list(value),
            ("neg_lo", _) => self.negated[0] = bit_list(value),
            ("neg_hi", _) => self.negated[1] = bit_list(value),
            // Which operand of a move is indexed: the source or the destination.
            ("gpr_idx", "SRC0)") => self.offsets = [1, 0],
            ("gpr_idx", "DST)") => self.offsets = [0, 1],
            ("sendmsg", "MSG_INTERRUPT)") => {}
            _ => return None,
        }
        Some(())
    }
}

fn number(text: &str) -> Option<i32> {
    match Operand::parse(text)?.place {
        Place::Integer(value) => Some(value as i32),
        Place::Literal(value) => Some(value as i32),
        _ => None,
    }
}

fn field(text: &str) -> Option<Option<Field>> {
    let (bits, index) = match text.split_once('_') {
        Some(("BYTE", index)) => (8, index),
        Some(("WORD", index)) => (16, index),
        _ => return (text == "DWORD").then_some(None),
    };
    Some(Some(Field {
        shift: bits * index.parse::<u8>().ok()?,
        bits,
    }))
}

/// `[1,0,1]` as a mask, with the first entry lowest.
fn bit_list(text: &str) -> u8 {
    text.rsplit(',')
        .fold(0, |mask, entry| mask << 1 | u8::from(entry.contains('1')))
}
