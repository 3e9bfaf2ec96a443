//! Calls of functions, and the instructions that `builtins` expands.

use super::memory::Place;
use super::{Body, Parts};
use crate::Output;
use crate::builtins::{self, Context, Number, Operand, Shape};
use crate::error::{Result, bail};
use crate::ir::{Access, Builder, Op, Space, Type, Value, Variable};
use crate::read::linker::Symbol;
use crate::read::types::{Kind, lacking};
use offload_image::spirv_framing::Instruction;
use rspirv::grammar::{LogicalOperand, OPENCL_STD_100_INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{Op as Spirv, OpenclStd100Op, StorageClass};

/// How much of a constant text is looked at.
const MOST_TEXT_BYTES: usize = 1 << 16;

impl Body<'_, '_> {
    pub(super) fn call(&mut self, it: &Instruction) -> Result<Parts> {
        let source = self.source;
        let id = match source.resolve(it.word(2)) {
            Ok(id) => id,
            Err(name) => return self.call_import(&name, it),
        };
        let params: Vec<&Instruction> = source.params(id)?.collect();
        if params.len() != it.words_from(3).len() {
            bail!(Invalid, "the function takes {} arguments", params.len());
        }
        let mut args: Vec<Value> = Vec::new();
        for (param, arg) in params.into_iter().zip(it.words_from(3)) {
            match source.by_value(param)? {
                Some((size, align)) => {
                    let place = |pointer: Value| Place {
                        pointer,
                        access: Access::aligned(align),
                    };
                    let (from, bytes) = (self.scalar(arg)?.1, self.code.constant(Type::I64, size));
                    let copy = self.at_entry(|body| body.code.slot(size, align));
                    self.copy(place(copy), place(from), bytes);
                    args.push(copy);
                }
                None => args.extend(self.get(arg)?.parts),
            }
        }
        let results: Vec<Type> = self
            .scalars(it.word(0))?
            .iter()
            .map(|it| it.0.ty())
            .collect();
        let function = self.linker.function(Symbol { source, id });
        Ok(self.code.call(function, args, &results).into())
    }

    fn call_import(&mut self, name: &str, it: &Instruction) -> Result<Parts> {
        let undefined = |error: crate::Error| match error.kind() {
            crate::ErrorKind::Invalid => {
                lacking(&format!("the function `{}`", name.escape_debug()))
            }
            _ => error,
        };
        let result = self.flat_shape(it.word(0)).map_err(undefined)?;
        let operands = it
            .words_from(3)
            .map(|id| self.operand(id, name.contains("printf")));
        let operands: Vec<Operand> = operands.collect::<Result<_>>().map_err(undefined)?;
        let parts = builtins::import(self, name, result, &operands);
        self.checked(parts)
    }

    pub(super) fn extended(&mut self, it: &Instruction) -> Result<Parts> {
        match self.source.instruction_sets.get(&it.word(2)) {
            Some(&b"OpenCL.std") => {}
            Some(set)
                if set.starts_with(b"NonSemantic.") || set.starts_with(b"OpenCL.DebugInfo") =>
            {
                return Ok(Parts::new());
            }
            Some(&b"SPIRV.debug" | &b"DebugInfo") => return Ok(Parts::new()),
            Some(set) => {
                return Err(lacking(&format!(
                    "the instruction set `{}`",
                    set.escape_ascii()
                )));
            }
            None => bail!(Invalid, "id {} is no set of instructions", it.word(2)),
        }
        let grammar = OPENCL_STD_100_INSTRUCTION_TABLE.lookup_opcode(it.word(3));
        let Some((op, grammar)) = OpenclStd100Op::from_u32(it.word(3)).zip(grammar) else {
            bail!(Invalid, "OpenCL.std has no instruction {}", it.word(3));
        };
        let wants_text = op == OpenclStd100Op::printf;
        let operands = self.operands(it.words_from(4), grammar.operands, wants_text)?;
        let result = self.result_shape(it)?;
        let parts = builtins::opencl(self, op, result, &operands);
        self.checked(parts)
    }

    /// Translates an instruction that no other topic has.
    pub(super) fn built_in(&mut self, op: Spirv, it: &Instruction) -> Result<()> {
        let kinds = it.grammar.map_or(&[][..], |grammar| grammar.operands);
        let has_result = kinds.len() >= 2 && kinds[0].kind == OperandKind::IdResultType;
        let (first, result) = match has_result {
            true => (2, self.flat_shape(it.word(0))?),
            false => (
                0,
                Shape {
                    number: Number::Bool,
                    lanes: 0,
                },
            ),
        };
        let operands = self.operands(it.words_from(first), &kinds[first..], false)?;
        let parts = builtins::instruction(self, op, result, &operands);
        let parts = self.checked(parts)?;
        if has_result {
            self.define(it, parts)
        } else {
            Ok(())
        }
    }

    /// The shape of a result, which may also be a struct of two alike.
    fn flat_shape(&self, ty: u32) -> Result<Shape> {
        let types = &self.source.types;
        match &types.get(ty)?.kind {
            Kind::Struct(both) if both.len() == 2 => types.shape(both[0].ty).map(|half| Shape {
                lanes: 2 * half.lanes,
                ..half
            }),
            _ => types.shape(ty),
        }
    }

    /// The last of `kinds` stands for all further words.
    fn operands(
        &mut self,
        words: impl Iterator<Item = u32>,
        kinds: &[LogicalOperand],
        wants_text: bool,
    ) -> Result<Vec<Operand>> {
        let kinds = kinds.iter().chain(kinds.last().into_iter().cycle());
        let operand = |(word, kind): (u32, &LogicalOperand)| match kind.kind {
            OperandKind::IdRef | OperandKind::IdScope | OperandKind::IdMemorySemantics => {
                self.operand(word, wants_text)
            }
            _ => Ok(Operand {
                number: Number::Integer(32),
                lanes: vec![self.code.constant(Type::I32, word.into())],
                pointee: None,
                points_to_shared: false,
                text: None,
            }),
        };
        words.zip(kinds).map(operand).collect()
    }

    fn operand(&mut self, id: u32, wants_text: bool) -> Result<Operand> {
        let (value, types) = (self.get(id)?, &self.source.types);
        let number = types.shape(value.ty)?.number;
        let Some(&first) = value.parts.first() else {
            bail!(Invalid, "id {id} has no value");
        };
        let pointee = (number == Number::Pointer).then(|| types.shape(types.pointee(value.ty)?));
        let text = wants_text.then(|| self.text_at(first)).flatten();
        self.linker
            .budget
            .spend(text.as_ref().map_or(0, Vec::len) / 8)?;
        Ok(Operand {
            number,
            pointee: pointee.and_then(Result::ok).filter(|shape| shape.lanes > 0),
            points_to_shared: matches!(
                types.get(value.ty)?.kind,
                Kind::Pointer {
                    class: StorageClass::Workgroup,
                    ..
                }
            ),
            text,
            lanes: value.parts.into_vec(),
        })
    }

    /// The text at `pointer`, if that is a known place in a global variable.
    fn text_at(&self, mut pointer: Value) -> Option<Vec<u8>> {
        let (function, mut offset) = (&self.code.function, 0i64);
        // Compilers reach a text through a few casts at most.
        for _ in 0..16 {
            let (base, bytes) = function.base_and_offset(pointer);
            offset = offset.wrapping_add(bytes);
            pointer = match function[base].op {
                Op::Variable(index) => {
                    let variable = &self.linker.module.variables[index as usize];
                    let rest = variable.bytes.iter().skip(usize::try_from(offset).ok()?);
                    let text = rest
                        .copied()
                        .take_while(|byte| *byte != 0)
                        .take(MOST_TEXT_BYTES);
                    return (variable.space == Space::Global).then(|| text.collect());
                }
                Op::CastSpace => function[base].args[0],
                _ => base,
            };
        }
        None
    }

    /// The result of an expansion, unless one of its calls has failed.
    pub(super) fn checked(&mut self, parts: Result<Vec<Value>>) -> Result<Parts> {
        self.failure.take().map_or(parts, Err).map(Parts::from_vec)
    }

    fn new_variable(&mut self, variable: Variable) -> Value {
        let index = self.linker.add_variable(variable);
        self.address_of(index)
    }
}

impl Context for Body<'_, '_> {
    fn code(&mut self) -> &mut Builder {
        &mut self.code
    }

    fn output(&self) -> &Output {
        self.linker.output
    }

    fn call_library(&mut self, name: &str, args: &[Value], result: Type) -> Vec<Value> {
        let function = self.linker.library_function(name).unwrap_or_else(|error| {
            self.failure.get_or_insert(error);
            0
        });
        let results = (result != Type::Void).then_some(result);
        self.code.call(function, args.into(), results.as_slice())
    }

    fn shared_variable(&mut self, size: u64, align: u32) -> Value {
        self.new_variable(Variable::zeroed(Space::Shared, size, align))
    }

    fn constant_bytes(&mut self, bytes: &[u8]) -> Value {
        self.new_variable(Variable {
            is_constant: true,
            bytes: bytes.into(),
            ..Variable::zeroed(Space::Global, bytes.len() as u64, 1)
        })
    }
}
