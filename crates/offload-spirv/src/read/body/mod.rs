//! Reading one function. This file keeps the values of its ids, and hands each instruction to its topic.

mod arithmetic;
mod calls;
mod composites;
mod control;
mod inputs;
mod memory;

use super::constants::{Constant, Content};
use super::linker::{Linker, Symbol};
use super::source::Source;
use super::types::{Scalars, lacking};
use crate::builtins::{Number, Shape};
use crate::error::{Error, Result, bail};
use crate::ir::{Block, Builder, Function, Op, Sign, Type, Value, fold};
use offload_image::spirv_framing::Instruction;
use rspirv::spirv::Op as Spirv;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// The scalars that hold one value of SPIR-V.
type Parts = SmallVec<[Value; 4]>;

/// A value of SPIR-V. Its parts have the types of the scalars of `ty`.
#[derive(Clone)]
struct Typed {
    ty: u32,
    parts: Parts,
}

struct Body<'a, 'l> {
    source: &'a Source<'a>,
    linker: &'l mut Linker<'a>,
    /// Its entry block only prepares constants and variables, and then jumps to the function's first block.
    code: Builder,
    values: FxHashMap<u32, Typed>,
    /// The products that may be fused with a sum.
    contractible: FxHashSet<Value>,
    /// The first error of a call that `builtins` has made through its `Context`.
    failure: Option<Error>,
}

pub(super) fn read<'a>(
    Symbol { source, id }: Symbol<'a>,
    linker: &mut Linker<'a>,
) -> Result<Function> {
    let instructions = source.function(id)?;
    let mut body = Body {
        source,
        linker,
        code: Builder::new(Function::default()),
        values: FxHashMap::with_capacity_and_hasher(instructions.len(), Default::default()),
        contractible: FxHashSet::default(),
        failure: None,
    };
    let results = body.scalars(instructions[0].word(0))?;
    body.code.function.results = results.iter().map(|(number, _)| number.ty()).collect();
    for param in source.params(id)? {
        body.define_params(param, Block::ENTRY)?;
    }
    body.blocks(instructions)?;
    Ok(body.code.function)
}

impl Body<'_, '_> {
    fn scalars(&mut self, ty: u32) -> Result<Scalars> {
        self.source.types.scalars(ty, &mut self.linker.budget)
    }

    /// The value of an id.
    fn get(&mut self, id: u32) -> Result<Typed> {
        if let Some(known) = self.values.get(&id) {
            self.linker.budget.spend(known.parts.len() / 4)?;
            return Ok(known.clone());
        }
        let constant = self.source.constants.get(id)?;
        self.scalars(constant.ty)?;
        let mut parts = Parts::new();
        self.at_entry(|body| body.add_constant(constant, &mut parts))?;
        let value = Typed {
            ty: constant.ty,
            parts,
        };
        self.values.insert(id, value.clone());
        Ok(value)
    }

    /// Runs `build` on the entry block, whose values can be used everywhere.
    fn at_entry<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let current = std::mem::replace(&mut self.code.block, Block::ENTRY);
        let built = build(self);
        self.code.block = current;
        built
    }

    fn add_constant(&mut self, constant: &Constant, parts: &mut Parts) -> Result<()> {
        match constant.content {
            Content::Bits(bits) => {
                let scalars = self.scalars(constant.ty)?;
                parts.extend(
                    scalars
                        .iter()
                        .map(|(number, _)| self.code.constant(number.ty(), bits)),
                );
            }
            Content::Address { variable, offset } => {
                let ty = self.source.types.shape(constant.ty)?.number.ty();
                let start = self.variable_address(variable)?;
                let address = self.code.offset(start, offset);
                parts.push(self.code.bitcast(address, ty));
            }
            Content::Composite(ref all) => {
                self.linker.budget.spend(all.len())?;
                all.iter()
                    .try_for_each(|part| self.add_constant(part, parts))?;
            }
        }
        Ok(())
    }

    /// The lanes of a scalar or a vector.
    fn lanes(&mut self, id: u32) -> Result<(Number, Parts)> {
        let value = self.get(id)?;
        Ok((self.source.types.shape(value.ty)?.number, value.parts))
    }

    /// The value of a scalar.
    fn scalar(&mut self, id: u32) -> Result<(Number, Value)> {
        match self.lanes(id)? {
            (number, lanes) if lanes.len() == 1 => Ok((number, lanes[0])),
            _ => bail!(Invalid, "id {id} should be a scalar"),
        }
    }

    fn result_shape(&self, instruction: &Instruction) -> Result<Shape> {
        self.source.types.shape(instruction.word(0))
    }

    /// Gives the result of `instruction` its value, which must fit its type.
    fn define(&mut self, instruction: &Instruction, parts: Parts) -> Result<()> {
        let (ty, id) = (instruction.word(0), instruction.word(1));
        let expected = self.scalars(ty)?;
        let found = parts.iter().map(|&part| self.code.ty(part));
        if !found.eq(expected.iter().map(|(number, _)| number.ty())) {
            bail!(Invalid, "its operands do not fit the type of its result");
        }
        if self.values.insert(id, Typed { ty, parts }).is_some() {
            bail!(Invalid, "id {id} is defined twice");
        }
        Ok(())
    }

    /// Makes the result of `instruction` parameters of `block`.
    fn define_params(&mut self, instruction: &Instruction, block: Block) -> Result<()> {
        let scalars = self.scalars(instruction.word(0))?;
        let add = |(number, _): &(Number, u64)| self.code.function.add_param(block, number.ty());
        let parts = scalars.iter().map(add).collect();
        self.define(instruction, parts)
    }

    /// Translates an instruction that does not end a block.
    fn instruction(&mut self, it: &Instruction) -> Result<()> {
        let Some(op) = it.op() else {
            return Err(lacking("an instruction that is newer than its grammar"));
        };
        let parts = match op {
            Spirv::Nop | Spirv::Line | Spirv::NoLine | Spirv::Phi => return Ok(()),
            Spirv::LoopMerge | Spirv::SelectionMerge | Spirv::LoopControlINTEL => return Ok(()),
            Spirv::LifetimeStart | Spirv::LifetimeStop => return Ok(()),
            Spirv::Store => return self.store_instruction(it),
            Spirv::CopyMemory | Spirv::CopyMemorySized => return self.copy_instruction(it),
            Spirv::Undef => {
                let zeros = Constant {
                    ty: it.word(0),
                    content: Content::Bits(0),
                };
                let mut parts = Parts::new();
                self.add_constant(&zeros, &mut parts)?;
                parts
            }
            Spirv::Variable | Spirv::UntypedVariableKHR => self.private_variable(it)?,
            Spirv::Load => self.load_instruction(it)?,
            Spirv::FunctionCall => self.call(it)?,
            Spirv::ExtInst => self.extended(it)?,
            Spirv::FunctionPointerCallINTEL => return Err(lacking("function pointers")),
            _ => {
                let topics = [Self::arithmetic, Self::addressing, Self::composite];
                match topics
                    .iter()
                    .find_map(|topic| topic(self, op, it).transpose())
                {
                    Some(parts) => parts?,
                    None => return self.built_in(op, it),
                }
            }
        };
        self.define(it, parts)
    }

    /// An integer of any width as an `I64`.
    fn index(&mut self, id: u32, sign: Sign) -> Result<Value> {
        let (number, value) = self.scalar(id)?;
        let value = self.with_upper_bits(number, value, sign)?;
        Ok(match self.code.function.constant(value) {
            Some(bits) => {
                let wide = fold(Op::Extend(sign), Type::I64, self.code.ty(value), &[bits]);
                self.code.constant(Type::I64, wide.unwrap_or(bits))
            }
            None => self.code.resize(value, Type::I64, sign),
        })
    }
}
