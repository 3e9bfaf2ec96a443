//! Constants, and the expressions that a module builds from them.

use super::budget::Budget;
use super::operators::Operator;
use super::types::{Kind, Step, Types, lacking};
use crate::builtins::Number;
use crate::error::{Error, Result, bail, error};
use crate::ir::{self, Sign, Type};
use offload_image::spirv_framing::Instruction;
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Constant {
    pub ty: u32,
    pub content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    /// A scalar with these bits. With 0 it may also be a composite of zeros.
    Bits(u64),
    /// A place in the variable with this id, as a pointer or a 64-bit integer.
    Address { variable: u32, offset: u64 },
    /// The parts have the types that the composite's type gives them.
    Composite(Arc<[Constant]>),
}

/// The constants and the addresses of variables, by id. One that cannot be translated keeps its error
/// until a kernel uses it.
#[derive(Default)]
pub(super) struct Constants(FxHashMap<u32, std::result::Result<Constant, Box<Error>>>);

impl Constants {
    pub fn get(&self, id: u32) -> Result<&Constant> {
        match self.0.get(&id) {
            Some(constant) => constant.as_ref().map_err(|error| Error::clone(error)),
            None => Err(error!(
                Invalid,
                "id {id} is used as a value, but none is defined before"
            )),
        }
    }

    /// The bits of a constant that is a number.
    pub fn bits(&self, id: u32) -> Result<u64> {
        match self.get(id)?.content {
            Content::Bits(bits) => Ok(bits),
            _ => bail!(Invalid, "id {id} should be a constant number"),
        }
    }

    /// Takes in an instruction outside functions that has a type and a result.
    pub fn declare(&mut self, instruction: &Instruction, types: &Types, budget: &mut Budget) {
        let (ty, words) = (
            instruction.word(0),
            instruction.words_from(2).collect::<Vec<u32>>(),
        );
        let content = match instruction.op().unwrap_or(Op::Nop) {
            Op::Variable | Op::UntypedVariableKHR => Ok(Content::Address {
                variable: instruction.word(1),
                offset: 0,
            }),
            op => self.evaluate(op, ty, &words, types, budget),
        };
        let constant = content.map(|content| Constant { ty, content });
        self.0
            .insert(instruction.word(1), constant.map_err(Box::new));
    }

    fn evaluate(
        &self,
        op: Op,
        ty: u32,
        words: &[u32],
        types: &Types,
        budget: &mut Budget,
    ) -> Result<Content> {
        types.get(ty)?;
        let word = |index: usize| words.get(index).copied().unwrap_or(0);
        let content = match op {
            Op::ConstantNull | Op::Undef | Op::ConstantFalse | Op::SpecConstantFalse => {
                Content::Bits(0)
            }
            Op::ConstantTrue | Op::SpecConstantTrue => Content::Bits(1),
            Op::Constant | Op::SpecConstant => {
                Content::Bits(u64::from(word(1)) << 32 | u64::from(word(0)))
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let parts = words.iter().map(|&id| self.get(id).cloned());
                return composite(ty, parts.collect::<Result<_>>()?, types);
            }
            Op::SpecConstantOp => match Op::from_u32(word(0)) {
                Some(op) => {
                    self.expression(op, ty, words.get(1..).unwrap_or(&[]), types, budget)?
                }
                None => return Err(lacking("an unknown instruction")),
            },
            Op::ConstantFunctionPointerINTEL | Op::Function => {
                return Err(lacking("function pointers"));
            }
            _ => return Err(lacking(&format!("Op{op:?}"))),
        };
        Ok(match content {
            Content::Bits(0) | Content::Composite(_) => content,
            Content::Bits(bits) => Content::Bits(bits & u64::MAX >> (64 - scalar_bits(ty, types)?)),
            Content::Address { .. } if scalar_bits(ty, types)? == 64 => content,
            Content::Address { .. } => {
                return Err(lacking("a constant that is part of an address"));
            }
        })
    }

    fn expression(
        &self,
        op: Op,
        ty: u32,
        words: &[u32],
        types: &Types,
        budget: &mut Budget,
    ) -> Result<Content> {
        let operand = |index: usize| self.get(words.get(index).copied().unwrap_or(0));
        let number = |index: usize, sign: Sign| {
            let unused = 64 - scalar_bits(operand(index)?.ty, types)?;
            let bits = self.bits(words[index])?;
            Ok::<u64, Error>(match sign {
                Sign::Signed => ((bits << unused).cast_signed() >> unused).cast_unsigned(),
                Sign::Unsigned => bits,
            })
        };
        let moved = |bytes: u64| match operand(0)?.content {
            Content::Bits(bits) => Ok(Content::Bits(bits.wrapping_add(bytes))),
            Content::Address { variable, offset } => Ok(Content::Address {
                variable,
                offset: offset.wrapping_add(bytes),
            }),
            Content::Composite(_) => Err(lacking("an expression of constant vectors")),
        };
        let of_type = |found: Constant| match found.ty == ty {
            true => Ok(found.content),
            false => Err(error!(
                Invalid,
                "a constant expression has another type than its operand"
            )),
        };
        match op {
            Op::Bitcast | Op::UConvert | Op::ConvertPtrToU | Op::ConvertUToPtr => moved(0),
            Op::PtrCastToGeneric | Op::GenericCastToPtr => moved(0),
            Op::IAdd => moved(number(1, Sign::Unsigned)?),
            Op::SConvert => number(0, Sign::Signed).map(Content::Bits),
            Op::SNegate => Ok(Content::Bits(number(0, Sign::Signed)?.wrapping_neg())),
            Op::Not | Op::LogicalNot => Ok(Content::Bits(!number(0, Sign::Unsigned)?)),
            Op::Select => of_type(
                operand(if number(0, Sign::Unsigned)? != 0 {
                    1
                } else {
                    2
                })?
                .clone(),
            ),
            Op::CompositeExtract => {
                let mut found = operand(0)?.clone();
                budget.spend(words.len())?;
                for &index in &words[1..] {
                    found = found.part(index.into(), types)?;
                }
                of_type(found)
            }
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain => {
                let (mut inner, mut bytes) = (types.pointee(operand(0)?.ty)?, 0u64);
                for place in 1..words.len() {
                    let index = number(place, Sign::Signed)?;
                    let step;
                    (inner, step) = match (place, op) {
                        (1, Op::PtrAccessChain | Op::InBoundsPtrAccessChain) => {
                            (inner, Step::Stride(types.get(inner)?.size))
                        }
                        _ => types.step(inner, Some(index))?,
                    };
                    bytes = bytes.wrapping_add(match step {
                        Step::Offset(offset) => offset,
                        Step::Stride(stride) => stride.wrapping_mul(index),
                    });
                }
                moved(bytes)
            }
            _ => {
                let unknown = || lacking(&format!("Op{op:?} in a constant expression"));
                let operator = Operator::of(op).ok_or_else(unknown)?;
                let mut args = [number(0, operator.sign())?, number(1, operator.sign())?];
                args.rotate_left(operator.is_swapped.into());
                let bits =
                    ir::fold(operator.op, Type::I64, Type::I64, &args).ok_or_else(unknown)?;
                Ok(Content::Bits(bits ^ u64::from(operator.is_negated)))
            }
        }
    }
}

impl Constant {
    /// The part `index` of a composite.
    pub fn part(&self, index: u64, types: &Types) -> Result<Self> {
        let ty = types.member(self.ty, index)?.ty;
        Ok(match &self.content {
            Content::Composite(parts) => parts[index as usize].clone(),
            _ => Self {
                ty,
                content: Content::Bits(0),
            },
        })
    }
}

fn composite(ty: u32, parts: Arc<[Constant]>, types: &Types) -> Result<Content> {
    if types.members(ty)? != parts.len() as u64 {
        bail!(
            Invalid,
            "a constant has {} parts, and its type another number",
            parts.len()
        );
    }
    for (index, part) in (0..).zip(&*parts) {
        let expected = types.member(ty, index)?.ty;
        // Clang does not always cast a pointer to the type that a composite asks for.
        let is_pointer = |id: u32| types.pointer(id).is_ok();
        if part.ty != expected && !(is_pointer(part.ty) && is_pointer(expected)) {
            bail!(Invalid, "part {index} of a constant has the wrong type");
        }
    }
    Ok(Content::Composite(parts))
}

fn scalar_bits(ty: u32, types: &Types) -> Result<u32> {
    match types.get(ty)?.kind {
        Kind::Number(Number::Integer(bits)) => Ok(bits),
        Kind::Number(number) => Ok(number.ty().bits()),
        Kind::Pointer { .. } => Ok(64),
        _ => Err(lacking("an expression of constant vectors")),
    }
}
