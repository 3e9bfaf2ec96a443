//! Writes a SPIR-V kernel that applies single instructions to numbers from memory.
//!
//! No compiler stands between, so a test reaches exactly the instruction that it names.

use super::numbers::Number;
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Instruction, Operand};
use rspirv::spirv::{self, Decoration, FPRoundingMode, Op, OpenclStd100Op, StorageClass, Word};

/// A number, and how many lanes of it there are.
pub type Shape = (Number, usize);

#[derive(Clone, Copy, Debug)]
pub enum Code {
    Core(Op),
    /// Its result is a struct of two scalars.
    Pair(Op),
    OpenCl(OpenclStd100Op),
    /// The flag says whether it saturates.
    Convert(Op, Option<FPRoundingMode>, bool),
}

#[derive(Debug)]
pub struct Step {
    pub code: Code,
    pub operands: Vec<Shape>,
    pub result: Shape,
}

impl Step {
    /// The type of each lane of each operand.
    pub fn inputs(&self) -> impl Iterator<Item = Number> {
        self.operands
            .iter()
            .flat_map(|&(number, lanes)| vec![number; lanes])
    }
}

/// The kernel `steps`, which takes two arrays of 64-bit words. Each item has a row of the first, with the lanes of
/// all operands, and writes the lanes of all results to a row of the second.
pub fn module(steps: &[&Step]) -> Vec<u8> {
    let mut code = Builder::new();
    for capability in [spirv::Capability::Addresses, spirv::Capability::Kernel] {
        code.capability(capability);
    }
    code.memory_model(
        spirv::AddressingModel::Physical64,
        spirv::MemoryModel::OpenCL,
    );
    let (opencl, word) = (code.ext_inst_import("OpenCL.std"), code.type_int(64, 0));
    let pointer = code.type_pointer(None, StorageClass::CrossWorkgroup, word);
    let (void, ids) = (code.type_void(), code.type_vector(word, 3));
    let input = code.type_pointer(None, StorageClass::Input, ids);
    let global_id = code.variable(input, None, StorageClass::Input, None);
    code.decorate(
        global_id,
        Decoration::BuiltIn,
        [spirv::BuiltIn::GlobalInvocationId.into()],
    );
    let signature = code.type_function(void, [pointer; 2]);
    let function = code
        .begin_function(void, None, spirv::FunctionControl::NONE, signature)
        .unwrap();
    code.entry_point(
        spirv::ExecutionModel::Kernel,
        function,
        "steps",
        [global_id],
    );
    let arrays = [(); 2].map(|()| code.function_parameter(pointer).unwrap());
    code.begin_block(None).unwrap();

    let mut kernel = Kernel {
        code,
        opencl,
        word,
        pointer,
        places: arrays,
    };
    let id = kernel.add(Op::Load, ids, &[global_id]);
    let id = kernel.code.composite_extract(word, None, id, [0]).unwrap();
    let inputs = steps.iter().flat_map(|step| step.inputs()).count();
    let outputs = steps.iter().map(|step| step.result.1).sum();
    for (side, width) in [inputs, outputs].into_iter().enumerate() {
        let width = kernel.code.constant_bit64(word, width as u64);
        let start = kernel.add(Op::IMul, word, &[id, width]);
        kernel.places[side] = kernel.add(Op::PtrAccessChain, pointer, &[arrays[side], start]);
    }
    steps.iter().for_each(|step| kernel.apply(step));
    kernel
        .code
        .ret()
        .and_then(|()| kernel.code.end_function())
        .unwrap();
    bytemuck::cast_slice(&kernel.code.module().assemble()).to_vec()
}

struct Kernel {
    code: Builder,
    opencl: Word,
    word: Word,
    pointer: Word,
    /// The next word to read, and the next to write.
    places: [Word; 2],
}

impl Kernel {
    fn add(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let (id, operands) = (self.code.id(), operands.iter().copied().map(Operand::IdRef));
        let instruction = Instruction::new(op, Some(ty), Some(id), operands.collect());
        self.code
            .insert_into_block(rspirv::dr::InsertPoint::End, instruction)
            .unwrap();
        id
    }

    fn ty(&mut self, (number, lanes): Shape) -> Word {
        let scalar = match number {
            Number::Bool => self.code.type_bool(),
            Number::Float(bits) => self.code.type_float(bits, None),
            _ => self.code.type_int(number.bits(), 0),
        };
        if lanes == 1 {
            scalar
        } else {
            self.code.type_vector(scalar, lanes as u32)
        }
    }

    fn next_place(&mut self, side: usize) -> Word {
        let (place, one) = (self.places[side], self.code.constant_bit64(self.word, 1));
        self.places[side] = self.add(Op::PtrAccessChain, self.pointer, &[place, one]);
        place
    }

    /// Converts a value of type `from` to one of type `to` with the same low bits.
    fn cast(&mut self, value: Word, from: Number, to: Number) -> Word {
        let (from_bits, to_bits) = (Number::Unsigned(from.bits()), Number::Unsigned(to.bits()));
        let steps = [
            (Op::Bitcast, from, from_bits),
            (Op::UConvert, from_bits, to_bits),
            (Op::Bitcast, to_bits, to),
        ];
        steps.into_iter().fold(value, |value, (op, from, to)| {
            let (from, to) = (self.ty((from, 1)), self.ty((to, 1)));
            if from == to {
                value
            } else {
                self.add(op, to, &[value])
            }
        })
    }

    fn load(&mut self, (number, lanes): Shape) -> Word {
        let lane = |_| {
            let place = self.next_place(0);
            let word = self.add(Op::Load, self.word, &[place]);
            if number != Number::Bool {
                return self.cast(word, Number::Unsigned(64), number);
            }
            let (ty, zero) = (
                self.code.type_bool(),
                self.code.constant_bit64(self.word, 0),
            );
            self.add(Op::INotEqual, ty, &[word, zero])
        };
        let (parts, ty): (Vec<Word>, _) =
            ((0..lanes).map(lane).collect(), self.ty((number, lanes)));
        if lanes == 1 {
            parts[0]
        } else {
            self.add(Op::CompositeConstruct, ty, &parts)
        }
    }

    fn store(&mut self, value: Word, (number, lanes): Shape) {
        let ty = self.ty((number, 1));
        for lane in 0..lanes as u32 {
            let value = if lanes == 1 {
                value
            } else {
                self.code
                    .composite_extract(ty, None, value, [lane])
                    .unwrap()
            };
            let word = match number {
                Number::Bool => {
                    let [one, zero] = [1, 0].map(|bits| self.code.constant_bit64(self.word, bits));
                    self.add(Op::Select, self.word, &[value, one, zero])
                }
                _ => self.cast(value, number, Number::Unsigned(64)),
            };
            let place = self.next_place(1);
            self.code.store(place, word, None, []).unwrap();
        }
    }

    fn apply(&mut self, step: &Step) {
        let operands: Vec<Word> = step
            .operands
            .iter()
            .map(|&shape| self.load(shape))
            .collect();
        let ty = self.ty(step.result);
        let result = match step.code {
            Code::Core(op) => self.add(op, ty, &operands),
            Code::Pair(op) => {
                let scalar = self.ty((step.result.0, 1));
                let pair = self.code.type_struct([scalar; 2]);
                self.add(op, pair, &operands)
            }
            Code::OpenCl(op) => {
                let operands = operands.into_iter().map(Operand::IdRef);
                self.code
                    .ext_inst(ty, None, self.opencl, op as u32, operands)
                    .unwrap()
            }
            Code::Convert(op, rounding, saturates) => {
                let result = self.add(op, ty, &operands);
                if let Some(rounding) = rounding {
                    self.code
                        .decorate(result, Decoration::FPRoundingMode, [rounding.into()]);
                }
                if saturates {
                    self.code
                        .decorate(result, Decoration::SaturatedConversion, []);
                }
                result
            }
        };
        self.store(result, step.result);
    }
}
