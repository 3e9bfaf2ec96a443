//! Functions, which hold their instructions and blocks in arrays.

use super::{Op, Space, Type};
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

/// An instruction of a function, and its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Value(pub u32);

/// A block of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Block(pub u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Block {
    /// The block at which a function starts. Its parameters are the function's, and no block leads to it.
    pub const ENTRY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Instruction {
    pub op: Op,
    pub ty: Type,
    pub args: SmallVec<[Value; 3]>,
    /// The result of this `Add`, `Sub`, `Mul` or `ShiftLeft` is unspecified if it overflows as a signed number.
    pub no_signed_wrap: bool,
}

impl Instruction {
    pub fn new(op: Op, ty: Type, args: &[Value]) -> Self {
        Self {
            op,
            ty,
            args: args.into(),
            no_signed_wrap: false,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct BlockData {
    pub params: Vec<Value>,
    pub body: Vec<Value>,
    pub end: End,
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum End {
    /// It gives the block's parameters their values, all at once.
    Jump(Block, Vec<Value>),
    /// It goes to the first block if the `Bool` is true. Nothing else leads to either, and they have no parameters.
    Branch(Value, [Block; 2]),
    /// It calls the module's function with this index. The results are the parameters of `next`, to which
    /// nothing else leads.
    Call {
        function: usize,
        args: Vec<Value>,
        next: Block,
    },
    Return(Vec<Value>),
    /// The work-item ends.
    #[default]
    Exit,
}

impl End {
    pub fn successors(&self) -> &[Block] {
        match self {
            Self::Jump(next, _) | Self::Call { next, .. } => std::slice::from_ref(next),
            Self::Branch(_, both) => both,
            Self::Return(_) | Self::Exit => &[],
        }
    }

    pub fn successors_mut(&mut self) -> &mut [Block] {
        match self {
            Self::Jump(next, _) | Self::Call { next, .. } => std::slice::from_mut(next),
            Self::Branch(_, both) => both,
            Self::Return(_) | Self::Exit => &mut [],
        }
    }

    pub fn args(&self) -> &[Value] {
        match self {
            Self::Jump(_, args) | Self::Call { args, .. } | Self::Return(args) => args,
            Self::Branch(condition, _) => std::slice::from_ref(condition),
            Self::Exit => &[],
        }
    }

    pub fn args_mut(&mut self) -> &mut [Value] {
        match self {
            Self::Jump(_, args) | Self::Call { args, .. } | Self::Return(args) => args,
            Self::Branch(condition, _) => std::slice::from_mut(condition),
            Self::Exit => &mut [],
        }
    }
}

/// A private variable, which each work-item has for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot {
    /// It is not 0.
    pub size: u64,
    pub align: u32,
    /// The kernel's parameter of which it starts as a copy. The passes write that copy out, so no output sees one.
    pub argument: Option<u32>,
}

/// When an output gets a function, every block can be reached and every instruction is used. Blocks are
/// numbered in reverse postorder, and each value's number is above those of its operands.
#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub values: Vec<Instruction>,
    pub blocks: Vec<BlockData>,
    pub slots: Vec<Slot>,
    pub results: SmallVec<[Type; 2]>,
}

impl Default for Function {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            blocks: vec![BlockData::default()],
            slots: Vec::new(),
            results: smallvec![],
        }
    }
}

impl Function {
    /// Adds an instruction that stands in no block yet.
    pub fn add(&mut self, instruction: Instruction) -> Value {
        self.values.push(instruction);
        Value(self.values.len() as u32 - 1)
    }

    pub fn add_constant(&mut self, ty: Type, bits: u64) -> Value {
        self.add(Instruction::new(Op::Constant(bits & ty.mask()), ty, &[]))
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default());
        Block(self.blocks.len() as u32 - 1)
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.add(Instruction::new(Op::Param, ty, &[]));
        self[block].params.push(param);
        param
    }

    pub fn all_blocks(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len() as u32).map(Block)
    }

    /// The instructions of all blocks.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        let bodies = self.blocks.iter().flat_map(|block| &block.body);
        bodies.map(|&value| &self[value])
    }

    /// The indices of the module's shared variables that it uses.
    pub fn shared_variables(&self) -> BTreeSet<u32> {
        let index = |it: &Instruction| match (it.op, it.ty) {
            (Op::Variable(index), Type::Pointer(Space::Shared)) => Some(index),
            _ => None,
        };
        self.instructions().filter_map(index).collect()
    }

    /// The bits of `value`, if it is a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// Splits a pointer into another, and a constant number of bytes that is added to that.
    pub fn base_and_offset(&self, pointer: Value) -> (Value, i64) {
        let Instruction { op, args, .. } = &self[pointer];
        match (*op == Op::Offset).then(|| self.constant(args[1])) {
            Some(Some(bytes)) => (args[0], bytes.cast_signed()),
            _ => (pointer, 0),
        }
    }

    /// A measure of the memory and time that it takes.
    pub fn size(&self) -> usize {
        self.values.len() + self.blocks.len()
    }
}

impl Index<Value> for Function {
    type Output = Instruction;

    fn index(&self, value: Value) -> &Instruction {
        &self.values[value.index()]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Instruction {
        &mut self.values[value.index()]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block.index()]
    }
}
