//! From an instruction's text to the form that is executed.

use crate::isa::{self, Handler};
use crate::operand::{Field, Operand, Place};
use crate::pattern::{self, Pattern};
use crate::wave::MOVED_SOURCE;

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
    /// Whether an instruction that writes a part of its destination keeps the rest.
    pub preserves: bool,
    /// For the low and high result of a packed instruction, the sources that give their high half.
    pub halves: [u8; 2],
    /// For the same, the sources that are negated.
    pub negated: [u8; 2],
    /// The outcomes for which a comparison holds.
    pub relation: u8,
    /// The pattern of a DPP instruction or a swizzle.
    pub pattern: Option<Box<Pattern>>,
    /// Whether a value may also come from an inactive lane.
    pub fetches_inactive: bool,
    pub dpp: Option<Box<Dpp>>,
}

/// What a DPP instruction does after it has moved its first source between lanes.
pub struct Dpp {
    pub run: Handler,
    /// The source before the move.
    pub source: Operand,
    /// The lanes that it may write.
    pub enabled: u64,
    /// Whether a lane with nothing to read takes zero. Otherwise it is not written.
    pub reads_zero: bool,
}

/// The instructions that write 16 bits of a register and keep the other 16. The rest clear them.
fn keeps_other_half(mnemonic: &str) -> bool {
    let stems = [
        "v_fma",
        "v_mad",
        "v_div_fixup",
        "v_min3",
        "v_max3",
        "v_med3",
    ];
    match mnemonic.rsplit_once('_') {
        Some(("v_add" | "v_sub", "i16")) => true,
        Some((stem, "f16" | "i16" | "u16")) => stems.contains(&stem),
        _ => false,
    }
}

fn gives_float(mnemonic: &str) -> bool {
    let first_type = mnemonic
        .split('_')
        .find(|word| ["16", "32", "64"].contains(&word.get(1..).unwrap_or("")));
    first_type.is_some_and(|word| word.starts_with('f'))
}

impl Instruction {
    /// `None` if the mnemonic, an operand or a modifier is unknown.
    pub fn parse(text: &str) -> Option<Self> {
        let (mnemonic, rest) = text.split_once(' ').unwrap_or((text, ""));
        let suffixes = ["_e32", "_e64", "_e64_dpp", "_sdwa", "_dpp"];
        let mnemonic = suffixes
            .iter()
            .find_map(|suffix| mnemonic.strip_suffix(suffix))
            .unwrap_or(mnemonic);
        let (clamps, is_mixed) = (rest.contains(" clamp"), mnemonic.starts_with("v_fma_mix"));
        let (run, relation) = match clamps && !gives_float(mnemonic) {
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
            halves: [0, if is_mixed { 0 } else { 0b111 }],
            negated: [0; 2],
            relation,
            pattern: None,
            fetches_inactive: false,
            dpp: None,
        };
        if isa::ignores_operands(mnemonic) {
            return (!isa::sets_rounding(text)).then_some(instruction);
        }
        // A carry-out lies between the destination and the sources.
        let first_source = if mnemonic.contains("_co_") { 2 } else { 1 };
        let mut count = 0;
        for word in rest
            .split_whitespace()
            .map(|word| word.trim_end_matches(','))
        {
            if let Some(operand) = Operand::parse(word) {
                instruction.preserves |= count == 0 && operand.field.is_some();
                instruction.operands[count] = operand;
                count += 1;
            } else {
                instruction.apply(word, first_source)?;
            }
        }
        if mnemonic.starts_with("s_") {
            instruction.operands[count] = Operand::at(Place::Scc);
            count += 1;
        }
        instruction.operands[count] = instruction.operands[0];
        instruction.operands[0].clamps = clamps && gives_float(mnemonic);
        let has_own_selection = ["v_pk_", "v_permlane"].map(|start| mnemonic.starts_with(start));
        if !is_mixed && !has_own_selection.contains(&true) {
            // RDNA names the half of the destination, as in `v1.h`.
            let keeps_other_half = keeps_other_half(mnemonic) && !instruction.preserves;
            instruction.select_halves(count - usize::from(count > 0), keeps_other_half);
        }
        if rest.contains("dpp8") {
            // This form has no masks of rows and banks, and always reads zero from an inactive lane.
            instruction.offsets = [0xf; 2];
            instruction.move_source(first_source, true);
        } else if rest.contains("row_mask") {
            instruction.move_source(first_source, rest.contains("bound_ctrl"));
        }
        Some(instruction)
    }

    /// Applies `op_sel` where it is not packed: it has an entry for each source, then one for the destination.
    fn select_halves(&mut self, sources: usize, keeps_other_half: bool) {
        let is_upper = |index: usize| self.halves[0] >> index & 1 != 0;
        for source in (0..sources).filter(|source| is_upper(*source)) {
            self.operands[1 + source] = self.operands[1 + source].half(true);
        }
        if keeps_other_half {
            (self.operands[0], self.preserves) = (self.operands[0].half(is_upper(sources)), true);
        }
    }

    /// Makes this a DPP instruction. Its masks of rows and banks are in `offsets`.
    fn move_source(&mut self, index: usize, reads_zero: bool) {
        let source = &mut self.operands[index];
        self.dpp = Some(Box::new(Dpp {
            run: std::mem::replace(&mut self.run, isa::with_moved_source),
            source: Operand {
                words: source.words,
                ..Operand::at(source.place)
            },
            enabled: pattern::enabled_lanes(self.offsets[0], self.offsets[1]),
            reads_zero,
        }));
        source.place = Place::Vector(MOVED_SOURCE);
    }

    fn apply(&mut self, modifier: &str, first_source: usize) -> Option<()> {
        let (name, value) = modifier.split_once([':', '(']).unwrap_or((modifier, ""));
        match (name, value) {
            ("sc0" | "glc", _) => self.returns = true,
            ("sc1" | "nt" | "slc" | "dlc" | "clamp" | "bound_ctrl", _)
            | ("dst_unused", "UNUSED_PAD") => {}
            ("fi", "1") => self.fetches_inactive = true,
            ("dst_unused", "UNUSED_PRESERVE") => self.preserves = true,
            ("offset", _) if let Some(pattern) = pattern::of_swizzle(value) => {
                self.pattern = Some(pattern.into())
            }
            ("offset" | "offset0" | "row_mask", _) => self.offsets[0] = number(value)?,
            ("offset1" | "bank_mask", _) => self.offsets[1] = number(value)?,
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
            _ => self.pattern = Some(pattern::of_dpp(name, value)?.into()),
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
