//! What decorations and execution modes say about an id.

use offload_image::spirv_framing::Instruction;
use rspirv::spirv::{
    BuiltIn, Decoration, FPFastMathMode, FPRoundingMode, FunctionParameterAttribute, LinkageType,
};

#[derive(Clone, Copy, Default)]
pub(super) struct Decorations<'a> {
    /// The name under which it is exported or imported.
    pub linkage_name: Option<&'a [u8]>,
    pub is_imported: bool,
    pub builtin: Option<BuiltIn>,
    pub is_packed: bool,
    pub is_by_value: bool,
    pub is_constant: bool,
    pub is_volatile: bool,
    /// A power of two, or 0 if none is stated.
    pub align: u32,
    pub rounding: Option<FPRoundingMode>,
    pub saturates: bool,
    pub no_signed_wrap: bool,
    /// A product and a sum that both have this may be fused.
    pub may_contract: bool,
}

impl<'a> Decorations<'a> {
    /// Takes in an `OpDecorate`.
    pub fn add(&mut self, instruction: &Instruction<'a>) {
        let value = instruction.word(2);
        match Decoration::from_u32(instruction.word(1)) {
            Some(Decoration::LinkageAttributes) => {
                self.linkage_name = Some(instruction.text(2));
                let kind = instruction.words_from(2).last();
                self.is_imported = kind == Some(LinkageType::Import as u32);
            }
            Some(Decoration::BuiltIn) => self.builtin = BuiltIn::from_u32(value),
            Some(Decoration::CPacked) => self.is_packed = true,
            Some(Decoration::FuncParamAttr) => {
                self.is_by_value |= value == FunctionParameterAttribute::ByVal as u32;
            }
            Some(Decoration::Constant) => self.is_constant = true,
            Some(Decoration::Volatile) => self.is_volatile = true,
            Some(Decoration::Alignment) => self.align = alignment(value),
            Some(Decoration::FPRoundingMode) => self.rounding = FPRoundingMode::from_u32(value),
            Some(Decoration::SaturatedConversion) => self.saturates = true,
            Some(Decoration::NoSignedWrap) => self.no_signed_wrap = true,
            Some(Decoration::FPFastMathMode) => {
                let allowing = FPFastMathMode::FAST | FPFastMathMode::ALLOW_CONTRACT;
                self.may_contract = value & allowing.bits() != 0;
            }
            _ => {}
        }
    }

    /// Takes in the decorations of a group.
    pub fn join(&mut self, group: Self) {
        self.is_packed |= group.is_packed;
        self.is_by_value |= group.is_by_value;
        self.is_constant |= group.is_constant;
        self.is_volatile |= group.is_volatile;
        self.align = self.align.max(group.align);
        self.rounding = self.rounding.or(group.rounding);
        self.saturates |= group.saturates;
        self.no_signed_wrap |= group.no_signed_wrap;
        self.may_contract |= group.may_contract;
    }
}

/// The alignment that a module states, or 0. Clang writes 128 as -128, so only the lowest set bit counts.
pub(super) fn alignment(stated: u32) -> u32 {
    /// No device aligns its variables more strictly than a page.
    const MOST: u32 = 4096;
    (stated & stated.wrapping_neg()).min(MOST)
}
