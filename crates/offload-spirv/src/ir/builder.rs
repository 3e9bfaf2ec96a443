//! Appending instructions to a block. It checks no types, since `validate` does that afterwards.

use super::{
    Access, Block, Builtin, End, Function, Instruction, Op, Sign, Slot, Space, Type, Value,
};

pub(crate) struct Builder {
    pub function: Function,
    /// The block to which instructions are added.
    pub block: Block,
}

impl Builder {
    /// Starts at the end of the entry block's instructions.
    pub fn new(function: Function) -> Self {
        let block = Block::ENTRY;
        Self { function, block }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    pub fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.add(Instruction::new(op, ty, args));
        self.function[self.block].body.push(value);
        value
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.add_constant(ty, bits)
    }

    /// The constant of type `F32` or `F64` that is nearest to `number`.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        match ty {
            Type::F32 => self.constant(ty, (number as f32).to_bits().into()),
            _ => self.constant(ty, number.to_bits()),
        }
    }

    /// An operation whose result has the type of its operand.
    pub fn unary(&mut self, op: Op, value: Value) -> Value {
        self.push(op, self.ty(value), &[value])
    }

    /// An operation whose result has the type of `left`, or is `Bool` if it is a comparison.
    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        let ty = match op {
            Op::Equal | Op::NotEqual | Op::Less(_) | Op::LessEqual(_) | Op::FloatCompare(_) => {
                Type::Bool
            }
            _ => self.ty(left),
        };
        self.push(op, ty, &[left, right])
    }

    /// The same, where the right operand is a constant with these bits.
    pub fn with_constant(&mut self, op: Op, left: Value, bits: u64) -> Value {
        let right = self.constant(self.ty(left), bits);
        self.binary(op, left, right)
    }

    /// Inverts a `Bool`, or every bit of an integer.
    pub fn not(&mut self, value: Value) -> Value {
        self.with_constant(Op::Xor, value, u64::MAX)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let args = [condition, if_true, if_false];
        self.push(Op::Select, self.ty(if_true), &args)
    }

    /// Converts an integer to another width.
    pub fn resize(&mut self, value: Value, ty: Type, sign: Sign) -> Value {
        match self.ty(value) {
            from if from == ty => value,
            from if from.bits() < ty.bits() => self.push(Op::Extend(sign), ty, &[value]),
            _ => self.push(Op::Truncate, ty, &[value]),
        }
    }

    /// Reads the bits of `value` as another type of the same size.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        match self.ty(value) {
            from if from == ty => value,
            from if from.is_integer() || ty.is_integer() => self.push(Op::Bitcast, ty, &[value]),
            _ => {
                let bits = self.push(Op::Bitcast, ty.as_integer(), &[value]);
                self.push(Op::Bitcast, ty, &[bits])
            }
        }
    }

    /// The bits of `value`, as an integer of its size.
    pub fn bits(&mut self, value: Value) -> Value {
        self.bitcast(value, self.ty(value).as_integer())
    }

    pub fn builtin(&mut self, builtin: Builtin) -> Value {
        self.push(Op::Builtin(builtin), Type::I32, &[])
    }

    /// The item's number in its group, with x changing fastest.
    pub fn local_index(&mut self) -> Value {
        let z = self.builtin(Builtin::LocalId(2));
        [1, 0].into_iter().fold(z, |index, axis| {
            let size = self.builtin(Builtin::GroupSize(axis));
            let id = self.builtin(Builtin::LocalId(axis));
            let earlier = self.binary(Op::Mul, index, size);
            self.binary(Op::Add, earlier, id)
        })
    }

    /// The number of items in the group.
    pub fn group_items(&mut self) -> Value {
        let [x, y, z] = [0, 1, 2].map(|axis| self.builtin(Builtin::GroupSize(axis)));
        let plane = self.binary(Op::Mul, x, y);
        self.binary(Op::Mul, plane, z)
    }

    /// The generic form of the address that `op` gives in `space`.
    pub fn address(&mut self, op: Op, space: Space) -> Value {
        let pointer = self.push(op, Type::Pointer(space), &[]);
        self.push(Op::CastSpace, Type::GENERIC, &[pointer])
    }

    /// Adds a private variable, and gives its generic address.
    pub fn slot(&mut self, size: u64, align: u32) -> Value {
        let index = self.function.slots.len() as u32;
        self.function.slots.push(Slot {
            size: size.max(1),
            align,
            argument: None,
        });
        self.address(Op::Slot(index), Space::Private)
    }

    /// Adds a constant number of bytes to a pointer.
    pub fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.constant(Type::I64, bytes);
        self.binary(Op::Offset, pointer, bytes)
    }

    /// Adds `stride` bytes to a pointer for each of `index`, which is an `I64`.
    pub fn element(&mut self, pointer: Value, index: Value, stride: u64) -> Value {
        let bytes = self.with_constant(Op::Mul, index, stride);
        self.binary(Op::Offset, pointer, bytes)
    }

    pub fn load(&mut self, ty: Type, pointer: Value, access: Access) -> Value {
        self.push(Op::Load(access), ty, &[pointer])
    }

    pub fn store(&mut self, pointer: Value, value: Value, access: Access) {
        self.push(Op::Store(access), Type::Void, &[pointer, value]);
    }

    /// Makes a value of type `ty` from pieces of `size` bytes. `piece` gives the one of a type at an offset.
    pub fn join_pieces(
        &mut self,
        ty: Type,
        size: u32,
        mut piece: impl FnMut(&mut Self, Type, u32) -> Value,
    ) -> Value {
        if size == ty.bytes() {
            return piece(self, ty, 0);
        }
        let mut bits = self.constant(ty.as_integer(), 0);
        for offset in (0..ty.bytes()).step_by(size as usize) {
            let narrow = piece(self, Type::integer(size.into()), offset);
            bits = self.add_piece(bits, narrow, offset);
        }
        self.bitcast(bits, ty)
    }

    /// Puts `piece` at the byte `offset` of the integer `bits`, which has zeros there.
    pub fn add_piece(&mut self, bits: Value, piece: Value, offset: u32) -> Value {
        let piece = self.bits(piece);
        let wide = self.resize(piece, self.ty(bits), Sign::Unsigned);
        let placed = self.with_constant(Op::ShiftLeft, wide, 8 * u64::from(offset));
        self.binary(Op::Or, bits, placed)
    }

    /// The bytes of `value` from `offset` on, as a value of type `ty`.
    pub fn piece_of(&mut self, value: Value, offset: u32, ty: Type) -> Value {
        let bits = self.bits(value);
        let low = self.with_constant(Op::ShiftRight(Sign::Unsigned), bits, 8 * u64::from(offset));
        let narrow = self.resize(low, ty.as_integer(), Sign::Unsigned);
        self.bitcast(narrow, ty)
    }

    pub fn end(&mut self, end: End) {
        self.function[self.block].end = end;
    }

    /// Ends the block with a branch to two new blocks. The first is taken if `condition` is true.
    pub fn branch(&mut self, condition: Value) -> [Block; 2] {
        let both = [(); 2].map(|()| self.function.add_block());
        self.end(End::Branch(condition, both));
        both
    }

    /// Adds a block that has a parameter of each of these types.
    pub fn block_with_params(&mut self, types: &[Type]) -> (Block, Vec<Value>) {
        let block = self.function.add_block();
        let params = types.iter().map(|&ty| self.function.add_param(block, ty));
        (block, params.collect())
    }

    /// Calls the module's function with this index, and goes on in a new block.
    pub fn call(&mut self, function: usize, args: Vec<Value>, results: &[Type]) -> Vec<Value> {
        let (next, results) = self.block_with_params(results);
        self.end(End::Call {
            function,
            args,
            next,
        });
        self.block = next;
        results
    }

    /// Builds code that runs only if `condition` is true.
    pub fn only_if(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let [taken, skipped] = self.branch(condition);
        let next = self.function.add_block();
        self.function[skipped].end = End::Jump(next, Vec::new());
        self.block = taken;
        body(self);
        self.end(End::Jump(next, Vec::new()));
        self.block = next;
    }

    /// Builds a loop whose state begins as `start`, and gives the last state. `test` says whether to run
    /// `body` once more, which gives the next state.
    pub fn repeat_while<const N: usize>(
        &mut self,
        start: [Value; N],
        test: impl FnOnce(&mut Self, [Value; N]) -> Value,
        body: impl FnOnce(&mut Self, [Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let (head, params) = self.block_with_params(&start.map(|value| self.ty(value)));
        let state = std::array::from_fn(|index| params[index]);
        self.end(End::Jump(head, start.into()));
        self.block = head;
        let goes_on = test(self, state);
        let [again, done] = self.branch(goes_on);
        self.block = again;
        let next = body(self, state);
        self.end(End::Jump(head, next.into()));
        self.block = done;
        state
    }
}
