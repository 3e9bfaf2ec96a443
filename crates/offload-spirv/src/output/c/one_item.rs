//! A kernel as it runs in a group of one item.
//!
//! That item never waits, so its code is plain, and the C compiler can vectorise the kernel's own loops.

use crate::ir::{Builtin, Function, Instruction, Op, Type, Value};
use crate::passes;

pub(super) fn version(function: &Function) -> Function {
    let mut function = function.clone();
    let [zero, one] = [0, 1].map(|bits| function.add_constant(Type::I32, bits));
    let votes = [1, 0].map(|bits| function.add_constant(Type::I64, bits));
    for block in function.all_blocks() {
        let mut body: Vec<Value> = std::mem::take(&mut function[block].body);
        body.retain(|&it| !matches!(function[it].op, Op::Barrier | Op::SubgroupBarrier(_)));
        for &value in &body {
            let copy = |from: Value| Instruction::new(Op::Or, Type::I32, &[from, zero]);
            let args = &function[value].args;
            function[value] = match function[value].op {
                Op::Builtin(Builtin::LocalId(_) | Builtin::Lane) => copy(zero),
                Op::Builtin(Builtin::GroupSize(_)) => copy(one),
                Op::Shuffle(_) => copy(args[0]),
                Op::Ballot(_) => {
                    Instruction::new(Op::Select, Type::I64, &[args[0], votes[0], votes[1]])
                }
                _ => continue,
            };
        }
        function[block].body = body;
    }
    passes::simplify(&mut function);
    function
}
