//! Variables, addresses, loads, stores and copies.

use super::{Body, Parts, Typed};
use crate::builtins::Number;
use crate::error::{Result, bail};
use crate::ir::{Access, Op, Sign, Space, Type, Value};
use crate::read::decorations::alignment;
use crate::read::linker::Symbol;
use crate::read::types::{Step, lacking};
use offload_image::spirv_framing::Instruction;
use rspirv::spirv::{MemoryAccess, Op as Spirv, StorageClass};
use smallvec::smallvec;

/// A copy of up to this many pieces is written out, so that the variables which it touches can be promoted.
const MOST_UNROLLED: u64 = 128;

/// Where a load or a store goes.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub pointer: Value,
    pub access: Access,
}

impl Body<'_, '_> {
    /// The generic address of a variable that is declared outside functions.
    pub(super) fn variable_address(&mut self, id: u32) -> Result<Value> {
        if let Some(builtin) = self.source.decorations(id).builtin {
            return self.input_variable(id, builtin);
        }
        let index = self.linker.variable(Symbol {
            source: self.source,
            id,
        })?;
        Ok(self.address_of(index))
    }

    pub(super) fn address_of(&mut self, variable: usize) -> Value {
        let space = self.linker.module.variables[variable].space;
        self.code.address(Op::Variable(variable as u32), space)
    }

    pub(super) fn private_variable(&mut self, it: &Instruction) -> Result<Parts> {
        let (ty, initial) = self.source.variable(it)?;
        let layout = self.source.types.get(ty)?;
        let align = layout.align.max(self.source.decorations(it.word(1)).align);
        let pointer = self.at_entry(|body| body.code.slot(layout.size, align));
        if let Some(initial) = initial {
            let value = self.get(initial)?;
            self.check_pointee(it.word(0), value.ty)?;
            self.store(
                Place {
                    pointer,
                    access: Access::aligned(align),
                },
                &value,
            )?;
        }
        Ok(smallvec![pointer])
    }

    /// The result of `it`, if it is an instruction that computes or converts an address.
    pub(super) fn addressing(&mut self, op: Spirv, it: &Instruction) -> Result<Option<Parts>> {
        let address = match op {
            Spirv::AccessChain | Spirv::InBoundsAccessChain => {
                self.access_chain(it, None, false)?
            }
            Spirv::PtrAccessChain | Spirv::InBoundsPtrAccessChain => {
                self.access_chain(it, None, true)?
            }
            Spirv::UntypedAccessChainKHR | Spirv::UntypedInBoundsAccessChainKHR => {
                self.access_chain(it, Some(it.word(2)), false)?
            }
            Spirv::UntypedPtrAccessChainKHR | Spirv::UntypedInBoundsPtrAccessChainKHR => {
                self.access_chain(it, Some(it.word(2)), true)?
            }
            Spirv::PtrCastToGeneric | Spirv::GenericCastToPtr => self.pointer(it.word(2))?.1,
            Spirv::PtrCastToCrossWorkgroupINTEL | Spirv::CrossWorkgroupCastToPtrINTEL => {
                self.pointer(it.word(2))?.1
            }
            Spirv::GenericCastToPtrExplicit => {
                let pointer = self.pointer(it.word(2))?.1;
                let is_there = self.points_into(pointer, StorageClass::from_u32(it.word(3)))?;
                let null = self.code.constant(Type::GENERIC, 0);
                self.code.select(is_there, pointer, null)
            }
            Spirv::GenericPtrMemSemantics => {
                let pointer = self.pointer(it.word(2))?.1;
                let is_shared = self.points_into(pointer, Some(StorageClass::Workgroup))?;
                let [shared, global] = [0x100, 0x200].map(|bit| self.code.constant(Type::I32, bit));
                self.code.select(is_shared, shared, global)
            }
            Spirv::ConvertPtrToU => {
                let (pointer, to) = (self.pointer(it.word(2))?.1, self.result_shape(it)?.number);
                let bits = self.code.bits(pointer);
                let bits = self.code.resize(bits, to.ty(), Sign::Unsigned);
                self.without_upper_bits(to, bits)
            }
            Spirv::ConvertUToPtr => {
                let bits = self.index(it.word(2), Sign::Unsigned)?;
                self.code.bitcast(bits, Type::GENERIC)
            }
            Spirv::PtrDiff => {
                let ((ty, left), (_, right)) =
                    (self.pointer(it.word(2))?, self.pointer(it.word(3))?);
                let (pointee, to) = (
                    self.source.types.pointer(ty)?.1,
                    self.result_shape(it)?.number,
                );
                let stride =
                    pointee.map_or(Ok(1), |it| self.source.types.get(it).map(|it| it.size))?;
                let [left, right] = [left, right].map(|pointer| self.code.bits(pointer));
                let bytes = self.code.binary(Op::Sub, left, right);
                let elements = self
                    .code
                    .with_constant(Op::Div(Sign::Signed), bytes, stride);
                self.code.resize(elements, to.ty(), Sign::Signed)
            }
            _ => return Ok(None),
        };
        Ok(Some(smallvec![address]))
    }

    fn points_into(&mut self, pointer: Value, class: Option<StorageClass>) -> Result<Value> {
        let space = match class {
            Some(StorageClass::CrossWorkgroup) => Space::Global,
            Some(StorageClass::Workgroup) => Space::Shared,
            Some(StorageClass::Function) => Space::Private,
            _ => {
                return Err(lacking(
                    "a test for another memory than global, local or private",
                ));
            }
        };
        Ok(self.code.push(Op::IsIn(space), Type::Bool, &[pointer]))
    }

    /// The type and the value of a pointer.
    fn pointer(&mut self, id: u32) -> Result<(u32, Value)> {
        let value = self.get(id)?;
        self.source.types.pointer(value.ty)?;
        Ok((value.ty, value.parts[0]))
    }

    /// An untyped chain names the type that it indexes, which moves its other operands by one word.
    fn access_chain(
        &mut self,
        it: &Instruction,
        named: Option<u32>,
        has_element: bool,
    ) -> Result<Value> {
        let (types, first) = (&self.source.types, 2 + usize::from(named.is_some()));
        let (pointer_type, mut pointer) = self.pointer(it.word(first))?;
        let mut inner = named.map_or_else(|| types.pointee(pointer_type), Ok)?;
        let mut bytes: u64 = 0;
        for (place, id) in it.words_from(first + 1).enumerate() {
            let index = self.index(id, Sign::Signed)?;
            let known = self.code.function.constant(index);
            let step;
            (inner, step) = match place == 0 && has_element {
                true => (inner, Step::Stride(types.get(inner)?.size)),
                false => types.step(inner, known)?,
            };
            match (step, known) {
                (Step::Offset(offset), _) => bytes = bytes.wrapping_add(offset),
                (Step::Stride(stride), Some(index)) => {
                    bytes = bytes.wrapping_add(stride.wrapping_mul(index))
                }
                (Step::Stride(stride), None) => pointer = self.code.element(pointer, index, stride),
            }
        }
        Ok(self.code.offset(pointer, bytes))
    }

    /// The place at the pointer `id`, with the memory operands that start at the word `operands` of `it`.
    /// It also gives the word behind those.
    fn place(
        &mut self,
        id: u32,
        it: &Instruction,
        operands: usize,
        natural_align: u32,
    ) -> Result<(Place, usize)> {
        let (ty, generic) = self.pointer(id)?;
        let class = self.source.types.pointer(ty)?.0;
        let flags = MemoryAccess::from_bits_truncate(it.word(operands));
        let stated = flags
            .contains(MemoryAccess::ALIGNED)
            .then(|| alignment(it.word(operands + 1)));
        let access = Access {
            align: stated.filter(|align| *align > 0).unwrap_or(natural_align),
            is_volatile: flags.contains(MemoryAccess::VOLATILE)
                || self.source.decorations(id).is_volatile,
            is_constant: class == StorageClass::UniformConstant,
        };
        let pointer = match class {
            StorageClass::CrossWorkgroup | StorageClass::UniformConstant => Some(Space::Global),
            StorageClass::Workgroup => Some(Space::Shared),
            _ => None,
        }
        .map_or(generic, |space| {
            self.code
                .push(Op::CastSpace, Type::Pointer(space), &[generic])
        });
        let without_operand =
            MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER;
        let end = operands + 1 + flags.difference(without_operand).bits().count_ones() as usize;
        Ok((Place { pointer, access }, end))
    }

    /// Checks that a value of type `ty` is what the pointer type points to. Pointers to different types count as alike.
    fn check_pointee(&mut self, pointer: u32, ty: u32) -> Result<()> {
        match self.source.types.pointer(pointer)?.1 {
            Some(pointee) if pointee != ty && self.scalars(pointee)? != self.scalars(ty)? => {
                bail!(
                    Invalid,
                    "the value has another type than the pointer points to"
                )
            }
            _ => Ok(()),
        }
    }

    /// The place of an `OpLoad` or `OpStore` of a value of type `ty`.
    fn place_of_value(
        &mut self,
        id: u32,
        ty: u32,
        it: &Instruction,
        operands: usize,
    ) -> Result<Place> {
        let pointer_type = self.pointer(id)?.0;
        self.check_pointee(pointer_type, ty)?;
        Ok(self
            .place(id, it, operands, self.source.types.get(ty)?.align)?
            .0)
    }

    pub(super) fn load_instruction(&mut self, it: &Instruction) -> Result<Parts> {
        let Place { pointer, access } = self.place_of_value(it.word(2), it.word(0), it, 3)?;
        let scalars = self.scalars(it.word(0))?;
        let load = |(number, offset): (Number, u64)| {
            let at = self.code.offset(pointer, offset);
            if number == Number::Bool {
                let byte = self.code.load(Type::I8, at, access.at(offset));
                return self.code.with_constant(Op::NotEqual, byte, 0);
            }
            let value = self.code.load(number.ty(), at, access.at(offset));
            self.without_upper_bits(number, value)
        };
        Ok(scalars.into_iter().map(load).collect())
    }

    pub(super) fn store_instruction(&mut self, it: &Instruction) -> Result<()> {
        let value = self.get(it.word(1))?;
        let place = self.place_of_value(it.word(0), value.ty, it, 2)?;
        self.store(place, &value)
    }

    pub(super) fn store(&mut self, Place { pointer, access }: Place, value: &Typed) -> Result<()> {
        for (&(mut part), (number, offset)) in value.parts.iter().zip(self.scalars(value.ty)?) {
            if number == Number::Bool {
                let [one, zero] = [1, 0].map(|bits| self.code.constant(Type::I8, bits));
                part = self.code.select(part, one, zero);
            }
            let at = self.code.offset(pointer, offset);
            self.code.store(
                at,
                part,
                Access {
                    is_constant: false,
                    ..access.at(offset)
                },
            );
        }
        Ok(())
    }

    pub(super) fn copy_instruction(&mut self, it: &Instruction) -> Result<()> {
        let (bytes, operands, align) = if it.op() == Some(Spirv::CopyMemorySized) {
            (self.index(it.word(2), Sign::Unsigned)?, 3, 1)
        } else {
            let pointer_type = self.pointer(it.word(0))?.0;
            let layout = self
                .source
                .types
                .get(self.source.types.pointee(pointer_type)?)?;
            (self.code.constant(Type::I64, layout.size), 2, layout.align)
        };
        let (to, end) = self.place(it.word(0), it, operands, align)?;
        let has_second_operands = it.words_from(end).len() > 0;
        let (from, _) = self.place(
            it.word(1),
            it,
            if has_second_operands { end } else { operands },
            align,
        )?;
        self.copy(to, from, bytes);
        Ok(())
    }

    /// Copies an `I64` of `bytes`.
    pub(super) fn copy(&mut self, mut to: Place, from: Place, bytes: Value) {
        to.access.is_constant = false;
        let align = u64::from(to.access.align.min(from.access.align));
        let code = &mut self.code;
        let known = code.function.constant(bytes);
        // Pieces of four bytes are the most likely to match the fields that are read from them later.
        if let Some(bytes) = known.filter(|bytes| *bytes <= MOST_UNROLLED * align.min(4)) {
            // All loads come first, so that an output can merge them without knowing that nothing overlaps.
            let mut pieces: Vec<(u64, Value)> = Vec::new();
            let mut offset = 0;
            while offset < bytes {
                let size = align.min(4).min(1 << (bytes - offset).ilog2());
                let at = code.offset(from.pointer, offset);
                pieces.push((
                    offset,
                    code.load(Type::integer(size), at, from.access.at(offset)),
                ));
                offset += size;
            }
            for (offset, piece) in pieces {
                let at = code.offset(to.pointer, offset);
                code.store(at, piece, to.access.at(offset));
            }
            return;
        }
        let size = known.map_or(1, |bytes| 1 << (bytes | align | 8).trailing_zeros());
        let start = code.constant(Type::I64, 0);
        code.repeat_while(
            [start],
            |code, [done]| code.binary(Op::Less(Sign::Unsigned), done, bytes),
            |code, [done]| {
                let [source, target] =
                    [from, to].map(|it| code.binary(Op::Offset, it.pointer, done));
                let piece = code.load(Type::integer(size), source, from.access.at(size));
                code.store(target, piece, to.access.at(size));
                [code.with_constant(Op::Add, done, size)]
            },
        );
    }
}
