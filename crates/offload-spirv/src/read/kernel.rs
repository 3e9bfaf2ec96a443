//! A kernel's interface, and the function that reads its arguments and calls its entry point.

use super::linker::{Linker, Symbol};
use super::source::Source;
use super::types::Kind;
use crate::builtins::Number;
use crate::error::{Result, bail};
use crate::ir::{Builder, Function, Interface, Op, Param, Sign, Space, Type, Value, Variable};
use crate::limits;
use offload_image::spirv_framing::Instruction;
use rspirv::spirv::{ExecutionMode, Op as Spirv, StorageClass};

/// With a kernel's name behind it, this names a variable that has a byte for each pointer to dynamic shared memory.
/// A kernel has it if it has several of those, and then takes the distance between them as a last parameter.
const SHARED_POINTERS_PREFIX: &str = "__offload_shared_pointers_";

struct Entry {
    interface: Interface,
    code: Builder,
    args: Vec<Value>,
}

pub(super) fn read<'a>(
    name: String,
    symbol: Symbol<'a>,
    linker: &mut Linker<'a>,
) -> Result<(Interface, Function)> {
    let mut entry = Entry {
        interface: Interface {
            name,
            ..Interface::default()
        },
        code: Builder::new(Function::default()),
        args: Vec::new(),
    };
    entry.read_modes(symbol, linker)?;
    let mut shared_pointers: Vec<usize> = Vec::new();
    for param in symbol.source.params(symbol.id)? {
        linker.budget.spend(1)?;
        if let Kind::Pointer {
            class: StorageClass::Workgroup,
            ..
        } = symbol.source.types.get(param.word(0))?.kind
        {
            shared_pointers.push(entry.args.len());
            entry
                .args
                .push(entry.code.address(Op::DynamicShared, Space::Shared));
        } else {
            entry.read_param(param, symbol.source, linker)?;
        }
    }
    if shared_pointers.len() > 1 {
        let index = entry.add_param(4, 4, Some(Type::I32))?;
        let distance = entry
            .code
            .push(Op::Argument { index, offset: 0 }, Type::I32, &[]);
        let distance = entry.code.resize(distance, Type::I64, Sign::Unsigned);
        for (rank, &place) in (0..).zip(&shared_pointers) {
            entry.args[place] = entry.code.element(entry.args[place], distance, rank);
        }
        linker.add_variable(Variable {
            name: Some(format!("{SHARED_POINTERS_PREFIX}{}", entry.interface.name)),
            ..Variable::zeroed(Space::Global, shared_pointers.len() as u64, 1)
        });
    }
    entry.code.call(linker.function(symbol), entry.args, &[]);
    linker.budget.spend(entry.code.function.size())?;
    Ok((entry.interface, entry.code.function))
}

impl Entry {
    fn read_modes(&mut self, Symbol { source, id }: Symbol, linker: &mut Linker) -> Result<()> {
        for mode in source.execution_modes.get(&id).into_iter().flatten() {
            linker.budget.spend(1)?;
            let number = |index: usize| match mode.op() {
                Some(Spirv::ExecutionModeId) => {
                    source.constants.bits(mode.word(index)).map(|it| it as u32)
                }
                _ => Ok(mode.word(index)),
            };
            let size = || match [number(2)?, number(3)?, number(4)?] {
                size if size.iter().all(|items| (1..=1 << 16).contains(items)) => Ok(size),
                size => bail!(Invalid, "it asks for the group size {size:?}"),
            };
            match ExecutionMode::from_u32(mode.word(1)) {
                Some(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId) => {
                    self.interface.group_size = Some(size()?)
                }
                Some(ExecutionMode::MaxWorkgroupSizeINTEL) => {
                    self.interface.max_group_items =
                        Some(size()?.into_iter().fold(1, u32::saturating_mul));
                }
                Some(ExecutionMode::SubgroupSize) => {
                    self.interface.subgroup_size = Some(number(2)?)
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Adds a parameter where C would place it, and gives its index.
    fn add_param(&mut self, size: u64, align: u32, ty: Option<Type>) -> Result<u32> {
        let params = &mut self.interface.params;
        let offset = params
            .last()
            .map_or(0, |last| last.offset + last.size)
            .next_multiple_of(align);
        let (end, most) = (u64::from(offset) + size, limits::ARGUMENT_BYTES);
        if end > most {
            bail!(
                TooLarge,
                "its arguments have at least {end} bytes, and the most is {most}; pass them in a buffer"
            );
        }
        if size == 0 {
            bail!(
                Unsupported,
                "parameter {} has no size; remove it",
                params.len()
            );
        }
        params.push(Param {
            offset,
            size: size as u32,
            align,
            ty,
        });
        Ok(params.len() as u32 - 1)
    }

    fn read_param(
        &mut self,
        param: &Instruction,
        source: &Source,
        linker: &mut Linker,
    ) -> Result<()> {
        let layout = source.types.get(param.word(0))?;
        let is_private = matches!(
            layout.kind,
            Kind::Pointer {
                class: StorageClass::Function,
                ..
            }
        );
        let copied = if is_private {
            Some(source.pointee_layout(param)?)
        } else {
            source.by_value(param)?
        };
        if let Some((size, align)) = copied {
            let index = self.add_param(size, align, None)?;
            self.args.push(self.code.slot(size, align));
            self.code
                .function
                .slots
                .last_mut()
                .into_iter()
                .for_each(|slot| slot.argument = Some(index));
            return Ok(());
        }
        if let Kind::Pointer { pointee, .. } = layout.kind {
            // A pointer to an image or the like must be refused even if the kernel never uses it.
            pointee.map(|ty| source.types.get(ty)).transpose()?;
            let index = self.add_param(8, 8, Some(Type::Pointer(Space::Global)))?;
            self.args.push(
                self.code
                    .address(Op::Argument { index, offset: 0 }, Space::Global),
            );
            return Ok(());
        }
        let in_memory = |number: Number| match number {
            Number::Bool | Number::Pointer => number.ty().as_integer(),
            _ => number.ty(),
        };
        let scalar = if let Kind::Number(number) = layout.kind {
            Some(in_memory(number))
        } else {
            None
        };
        let index = self.add_param(layout.size, layout.align, scalar)?;
        for (number, offset) in source.types.scalars(param.word(0), &mut linker.budget)? {
            let ty = in_memory(number);
            let piece = ty
                .bytes()
                .min(crate::ir::Access::aligned(layout.align).at(offset).align);
            let value = self.code.join_pieces(ty, piece, |code, ty, bytes| {
                code.push(
                    Op::Argument {
                        index,
                        offset: offset as u32 + bytes,
                    },
                    ty,
                    &[],
                )
            });
            self.args.push(match number {
                Number::Bool => self.code.with_constant(Op::NotEqual, value, 0),
                Number::Integer(bits) => {
                    self.code
                        .with_constant(Op::And, value, u64::MAX >> (64 - bits))
                }
                _ => self.code.bitcast(value, number.ty()),
            });
        }
        Ok(())
    }
}
