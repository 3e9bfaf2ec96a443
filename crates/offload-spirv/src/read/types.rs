//! The types of SPIR-V, laid out as OpenCL C does.

use super::budget::Budget;
use crate::builtins::{Number, Shape};
use crate::error::{Error, Result, bail, error};
use crate::limits;
use offload_image::spirv_framing::Instruction;
use rspirv::spirv::{Op, StorageClass};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone)]
pub(super) enum Kind {
    Void,
    Number(Number),
    /// An untyped pointer has no pointee. That of a typed one may be declared later.
    Pointer {
        class: StorageClass,
        pointee: Option<u32>,
    },
    Vector {
        element: u32,
        count: u64,
    },
    Array {
        element: u32,
        count: u64,
    },
    Struct(Vec<Member>),
}

/// A part of a vector, an array or a struct.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub ty: u32,
    pub offset: u64,
    /// The scalars of the parts before it.
    pub first_scalar: u64,
}

#[derive(Clone)]
pub(super) struct Layout {
    pub kind: Kind,
    pub size: u64,
    pub align: u32,
    pub scalars: u64,
    depth: u32,
}

/// The scalars of a value, each with its offset in memory.
pub(super) type Scalars = SmallVec<[(Number, u64); 4]>;

/// A type that cannot be translated keeps its error until a kernel uses it.
#[derive(Default)]
pub(super) struct Types(FxHashMap<u32, std::result::Result<Layout, Box<Error>>>);

impl Types {
    pub fn get(&self, id: u32) -> Result<&Layout> {
        match self.0.get(&id) {
            Some(layout) => layout.as_ref().map_err(|error| Error::clone(error)),
            None => Err(error!(Invalid, "id {id} is used as a type, but is none")),
        }
    }

    /// Takes in a type's declaration. `length` gives the value of a constant.
    pub fn declare(&mut self, instruction: &Instruction, is_packed: bool, length: Result<u64>) {
        let layout = self
            .lay_out(instruction, is_packed, length)
            .and_then(|layout| {
                if layout.depth > limits::TYPE_DEPTH {
                    bail!(
                        TooLarge,
                        "a type is nested over {} deep",
                        limits::TYPE_DEPTH
                    );
                }
                Ok(layout)
            });
        self.0.insert(instruction.word(0), layout.map_err(Box::new));
    }

    fn lay_out(
        &self,
        instruction: &Instruction,
        is_packed: bool,
        length: Result<u64>,
    ) -> Result<Layout> {
        let (first, second) = (instruction.word(1), instruction.word(2));
        let scalar = |kind: Kind, align: u32| Layout {
            kind,
            size: align.into(),
            align,
            scalars: 1,
            depth: 0,
        };
        let number = |number: Number| scalar(Kind::Number(number), number.ty().bytes());
        let op = instruction.op().unwrap_or(Op::Nop);
        Ok(match op {
            Op::TypeVoid | Op::TypeOpaque => Layout {
                size: 0,
                scalars: 0,
                ..scalar(Kind::Void, 1)
            },
            Op::TypeBool => number(Number::Bool),
            Op::TypeInt if (1..=64).contains(&first) => number(Number::Integer(first)),
            Op::TypeInt => bail!(
                Unsupported,
                "it uses integers of {first} bits, and the most is 64"
            ),
            Op::TypeFloat => number(match (first, instruction.words_from(2).len()) {
                (16, 0) => Number::Half,
                (32, 0) => Number::Float,
                (64, 0) => Number::Double,
                _ => bail!(
                    Unsupported,
                    "it uses floats of {first} bits that are not half, float or double"
                ),
            }),
            Op::TypeEvent => number(Number::Integer(64)),
            Op::TypePointer | Op::TypeForwardPointer | Op::TypeUntypedPointerKHR => {
                let class = match StorageClass::from_u32(first) {
                    Some(StorageClass::DeviceOnlyINTEL | StorageClass::HostOnlyINTEL) => {
                        StorageClass::CrossWorkgroup
                    }
                    Some(StorageClass::CodeSectionINTEL) => {
                        return Err(lacking("function pointers"));
                    }
                    Some(class) => class,
                    None => bail!(Invalid, "a pointer has the unknown storage class {first}"),
                };
                let pointee = (op == Op::TypePointer).then_some(second);
                scalar(Kind::Pointer { class, pointee }, 8)
            }
            Op::TypeVector => {
                let lane = self.get(first)?;
                if lane.depth > 0 || lane.scalars != 1 || !(1..=1024).contains(&second) {
                    bail!(Invalid, "a vector must have 1 to 1024 scalars");
                }
                let kind = Kind::Vector {
                    element: first,
                    count: second.into(),
                };
                let align = lane.align * second.next_power_of_two();
                Layout {
                    scalars: second.into(),
                    depth: 1,
                    ..scalar(kind, align)
                }
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let (element, count) = (
                    self.get(first)?,
                    if op == Op::TypeArray { length? } else { 0 },
                );
                Layout {
                    kind: Kind::Array {
                        element: first,
                        count,
                    },
                    size: bounded(element.size.checked_mul(count))?,
                    align: element.align,
                    scalars: bounded(element.scalars.checked_mul(count))?,
                    depth: element.depth + 1,
                }
            }
            Op::TypeStruct => self.lay_out_struct(instruction, is_packed)?,
            Op::TypeImage | Op::TypeSampledImage | Op::TypeSampler => {
                return Err(lacking("images"));
            }
            Op::TypePipe | Op::TypePipeStorage | Op::TypeReserveId => return Err(lacking("pipes")),
            Op::TypeQueue | Op::TypeDeviceEvent => return Err(lacking("launches from the device")),
            Op::TypeFunction => return Err(lacking("function pointers")),
            _ => return Err(lacking(&format!("Op{op:?}"))),
        })
    }

    fn lay_out_struct(&self, instruction: &Instruction, is_packed: bool) -> Result<Layout> {
        let (mut members, mut end, mut widest, mut scalars, mut depth) =
            (Vec::new(), 0u64, 1, 0, 0);
        for ty in instruction.words_from(1) {
            let member = self.get(ty)?;
            let align = if is_packed { 1 } else { member.align };
            let offset = end.next_multiple_of(align.into());
            members.push(Member {
                ty,
                offset,
                first_scalar: scalars,
            });
            end = bounded(Some(offset + member.size))?;
            scalars += member.scalars;
            (widest, depth) = (widest.max(align), depth.max(member.depth));
        }
        Ok(Layout {
            kind: Kind::Struct(members),
            size: end.next_multiple_of(widest.into()),
            align: widest,
            scalars,
            depth: depth + 1,
        })
    }

    /// The part `index` of a composite.
    pub fn member(&self, id: u32, index: u64) -> Result<Member> {
        match self.get(id)?.kind {
            Kind::Vector { element, count } | Kind::Array { element, count } if index < count => {
                let Layout { size, scalars, .. } = self.get(element)?;
                Ok(Member {
                    ty: element,
                    offset: index * size,
                    first_scalar: index * scalars,
                })
            }
            Kind::Struct(ref members) if index < members.len() as u64 => {
                Ok(members[index as usize])
            }
            _ => bail!(Invalid, "the type with id {id} has no part {index}"),
        }
    }

    /// The number of parts of a composite.
    pub fn members(&self, id: u32) -> Result<u64> {
        match &self.get(id)?.kind {
            Kind::Vector { count, .. } | Kind::Array { count, .. } => Ok(*count),
            Kind::Struct(members) => Ok(members.len() as u64),
            _ => bail!(
                Invalid,
                "the type with id {id} is no vector, array or struct"
            ),
        }
    }

    /// What one index of an access chain leads to: the part's type, and either its offset or the index's stride.
    pub fn step(&self, id: u32, index: Option<u64>) -> Result<(u32, Step)> {
        match (&self.get(id)?.kind, index) {
            (&(Kind::Vector { element, .. } | Kind::Array { element, .. }), _) => {
                Ok((element, Step::Stride(self.get(element)?.size)))
            }
            (_, Some(index)) => self
                .member(id, index)
                .map(|it| (it.ty, Step::Offset(it.offset))),
            (_, None) => bail!(
                Invalid,
                "only an array or a vector takes an index that is not constant"
            ),
        }
    }

    /// The storage class of a pointer, and the type that it points to.
    pub fn pointer(&self, id: u32) -> Result<(StorageClass, Option<u32>)> {
        match self.get(id)?.kind {
            Kind::Pointer { class, pointee } => Ok((class, pointee)),
            _ => bail!(
                Invalid,
                "a pointer is expected, but the type with id {id} is none"
            ),
        }
    }

    /// The type that a typed pointer points to.
    pub fn pointee(&self, id: u32) -> Result<u32> {
        let pointee = self.pointer(id)?.1;
        pointee.ok_or_else(|| {
            error!(
                Invalid,
                "a typed pointer is expected, but the type with id {id} is untyped"
            )
        })
    }

    /// The shape of a scalar, a vector or `void`.
    pub fn shape(&self, id: u32) -> Result<Shape> {
        let (number, lanes) = match self.get(id)?.kind {
            Kind::Void => (Number::Bool, 0),
            Kind::Number(number) => (number, 1),
            Kind::Pointer { .. } => (Number::Pointer, 1),
            Kind::Vector { element, count } => (self.shape(element)?.number, count as usize),
            _ => bail!(
                Invalid,
                "a scalar or a vector is expected, but the type with id {id} is neither"
            ),
        };
        Ok(Shape { number, lanes })
    }

    /// The scalars of a value of this type, in order.
    pub fn scalars(&self, id: u32, budget: &mut Budget) -> Result<Scalars> {
        let count = self.get(id)?.scalars;
        if count > limits::VALUE_SCALARS as u64 {
            let most = limits::VALUE_SCALARS;
            bail!(
                TooLarge,
                "a value has {count} scalars, and the most is {most}; pass it through a pointer"
            );
        }
        let mut scalars = Scalars::new();
        self.add_scalars(id, 0, &mut scalars, budget)?;
        Ok(scalars)
    }

    fn add_scalars(
        &self,
        id: u32,
        offset: u64,
        scalars: &mut Scalars,
        budget: &mut Budget,
    ) -> Result<()> {
        let layout = self.get(id)?;
        match layout.kind {
            _ if layout.scalars == 0 => {}
            Kind::Number(number) => scalars.push((number, offset)),
            Kind::Pointer { .. } => scalars.push((Number::Pointer, offset)),
            _ => {
                for index in 0..self.members(id)? {
                    budget.spend(1)?;
                    let member = self.member(id, index)?;
                    self.add_scalars(member.ty, offset + member.offset, scalars, budget)?;
                }
            }
        }
        Ok(())
    }
}

pub(super) enum Step {
    Offset(u64),
    Stride(u64),
}

/// Keeps sizes so small that no sum of them overflows.
fn bounded(size: Option<u64>) -> Result<u64> {
    let size = size.filter(|size| *size < 1 << 48);
    size.ok_or_else(|| error!(TooLarge, "a type has 2^48 bytes or more"))
}

/// The error for a feature that this compiler does not have.
pub(super) fn lacking(feature: &str) -> Error {
    error!(
        Unsupported,
        "it uses {feature}, which offload's SPIR-V compiler does not support"
    )
}
