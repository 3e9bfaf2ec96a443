//! Types and constants, laid out as OpenCL C does.

use super::framing::Instruction;
use crate::bytes::Budget;
use rspirv::spirv::Op;
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub size: u64,
    pub align: u64,
}

#[derive(Default)]
pub(super) struct Types<'a> {
    pub pointer_bytes: u64,
    /// The types and constants by id.
    definitions: HashMap<u32, Instruction<'a>>,
    layouts: HashMap<u32, Layout>,
    member_offsets: HashMap<u32, Vec<u64>>,
}

impl<'a> Types<'a> {
    pub(super) fn definition(&self, id: u32) -> Option<&Instruction<'a>> {
        self.definitions.get(&id)
    }

    pub(super) fn layout(&self, id: u32) -> Option<Layout> {
        self.layouts.get(&id).copied()
    }

    /// Takes note of an instruction outside functions, if it is a type or a constant.
    pub(super) fn add(&mut self, instruction: Instruction<'a>, is_packed: bool) {
        let (id, natural) = (instruction.word(0), |size: u64| {
            Some(Layout {
                size,
                align: size.max(1),
            })
        });
        let element = self.layout(instruction.word(1));
        let layout = match instruction.op() {
            Some(Op::TypeBool) => natural(1),
            Some(Op::TypeInt | Op::TypeFloat) => natural(instruction.word(1).div_ceil(8).into()),
            Some(Op::TypeVector) => {
                let lanes = u64::from(instruction.word(2)).next_power_of_two();
                element.and_then(|element| natural(element.size.checked_mul(lanes)?))
            }
            Some(Op::TypeArray) => element.and_then(|element| {
                let size = element
                    .size
                    .checked_mul(self.integer(instruction.word(2))?)?;
                Some(Layout { size, ..element })
            }),
            Some(Op::TypeStruct) => self.lay_out_struct(&instruction, is_packed),
            Some(
                Op::TypePointer
                | Op::TypeForwardPointer
                | Op::TypeUntypedPointerKHR
                | Op::TypeImage
                | Op::TypeSampler
                | Op::TypeSampledImage
                | Op::TypePipe
                | Op::TypeQueue
                | Op::TypeEvent
                | Op::TypeDeviceEvent,
            ) => natural(self.pointer_bytes),
            Some(
                Op::Constant
                | Op::ConstantTrue
                | Op::ConstantFalse
                | Op::ConstantNull
                | Op::ConstantComposite
                | Op::SpecConstant
                | Op::SpecConstantComposite
                | Op::Undef,
            ) => {
                self.definitions.insert(instruction.word(1), instruction);
                return;
            }
            _ => return,
        };
        self.definitions.insert(id, instruction);
        self.layouts.extend(layout.map(|layout| (id, layout)));
    }

    fn lay_out_struct(&mut self, instruction: &Instruction, is_packed: bool) -> Option<Layout> {
        let (mut end, mut widest, mut offsets) = (0u64, 1, Vec::new());
        for member in instruction.words_from(1) {
            let member = self.layout(member)?;
            let align = if is_packed { 1 } else { member.align };
            let offset = end.checked_next_multiple_of(align)?;
            offsets.push(offset);
            (end, widest) = (offset.checked_add(member.size)?, widest.max(align));
        }
        self.member_offsets.insert(instruction.word(0), offsets);
        Some(Layout {
            size: end.checked_next_multiple_of(widest)?,
            align: widest,
        })
    }

    pub(super) fn integer(&self, id: u32) -> Option<u64> {
        let constant = self.definition(id)?;
        match constant.op()? {
            Op::Constant | Op::SpecConstant => {
                Some(u64::from(constant.word(2)) | u64::from(constant.word(3)) << 32)
            }
            Op::ConstantNull => Some(0),
            _ => None,
        }
    }

    /// The bytes of a constant, without the zeros that end it.
    pub(super) fn value(&self, id: u32, budget: &mut Budget) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut pending: Vec<(u32, u64)> = vec![(id, 0)];
        while let Some((id, offset)) = pending.pop() {
            // Anything else is an address, which only a loader knows.
            let Some(constant) = self.definition(id) else {
                continue;
            };
            let scalar: &[u8] = match constant.op()? {
                Op::Constant | Op::SpecConstant => constant
                    .bytes_from(2)
                    .get(..self.layout(constant.word(0))?.size as usize)?,
                Op::ConstantTrue => &[1],
                Op::ConstantComposite | Op::SpecConstantComposite => {
                    budget.spend(constant.bytes_from(0).len()).ok()?;
                    for (index, part) in constant.words_from(2).enumerate() {
                        pending.push((
                            part,
                            offset.checked_add(self.offset_in(constant.word(0), index)?)?,
                        ));
                    }
                    continue;
                }
                _ => continue,
            };
            let start = usize::try_from(offset).ok()?;
            let end = start.checked_add(scalar.len())?;
            budget
                .spend(scalar.len() + end.saturating_sub(bytes.len()))
                .ok()?;
            bytes.resize(end.max(bytes.len()), 0);
            bytes[start..end].copy_from_slice(scalar);
        }
        Some(bytes)
    }

    fn offset_in(&self, composite: u32, index: usize) -> Option<u64> {
        match self.member_offsets.get(&composite) {
            Some(offsets) => offsets.get(index).copied(),
            None => self
                .layout(self.definition(composite)?.word(1))?
                .size
                .checked_mul(index as u64),
        }
    }
}
