//! Checks a function that has been read. The passes and the outputs rely on these rules, and keep them.

use super::Graph;
use crate::error::{Result, bail};
use crate::ir::{Atomic, Block, End, Function, Instruction, Op, Space, Type, Value};

/// Every operand has the right type, and is defined on every path to its use. `functions` are those of the module.
pub(crate) fn validate(function: &Function, functions: &[Function]) -> Result<()> {
    let graph = Graph::new(function);
    let dominators = graph.dominators(function);
    // Blocks are visited after those that dominate them, so a value that has no home yet comes too late.
    let mut homes: Vec<Option<Block>> = vec![None; function.values.len()];
    for &block in &graph.order {
        let check_defined = |args: &[Value], homes: &[Option<Block>]| {
            let is_defined = |&arg: &Value| match homes[arg.index()] {
                Some(home) => dominators.dominates(home, block),
                None => function.constant(arg).is_some() && function[arg].ty != Type::Void,
            };
            if !args.iter().all(is_defined) {
                bail!(Invalid, "a value is used where it is not defined");
            }
            Ok(())
        };
        (function[block].params.iter()).for_each(|param| homes[param.index()] = Some(block));
        for &value in &function[block].body {
            let instruction = &function[value];
            check_defined(&instruction.args, &homes)?;
            let args: smallvec::SmallVec<[Type; 3]> = types(function, &instruction.args).collect();
            if !is_well_typed(instruction, &args) {
                let Instruction { op, ty, .. } = instruction;
                bail!(
                    Invalid,
                    "the operation {op} cannot make {ty} of {args:?}; the module is ill-typed"
                );
            }
            homes[value.index()] = (instruction.ty != Type::Void).then_some(block);
        }
        check_defined(function[block].end.args(), &homes)?;
        check_end(function, &function[block].end, &graph, functions)?;
    }
    Ok(())
}

fn types<'a>(function: &'a Function, values: &'a [Value]) -> impl Iterator<Item = Type> + 'a {
    values.iter().map(|&value| function[value].ty)
}

fn check_end(function: &Function, end: &End, graph: &Graph, functions: &[Function]) -> Result<()> {
    let args = types(function, end.args());
    let params = |block: Block| types(function, &function[block].params);
    let (is_right, what) = match end {
        End::Jump(next, _) => (args.eq(params(*next)), "a phi instruction"),
        End::Branch(_, both) => {
            let is_plain =
                |&it: &Block| graph.predecessors(it).len() == 1 && params(it).next().is_none();
            (
                args.eq([Type::Bool]) && both.iter().all(is_plain),
                "a branch",
            )
        }
        End::Call {
            function: callee,
            next,
            ..
        } => {
            let callee = &functions[*callee];
            let takes = args.eq(types(callee, &callee[Block::ENTRY].params));
            (
                takes && params(*next).eq(callee.results.iter().copied()),
                "a call",
            )
        }
        End::Return(_) => (args.eq(function.results.iter().copied()), "a return"),
        End::Exit => return Ok(()),
    };
    if !is_right {
        bail!(
            Invalid,
            "{what} has the wrong number or types of values; the module is ill-typed"
        );
    }
    Ok(())
}

fn is_well_typed(&Instruction { op, ty, .. }: &Instruction, args: &[Type]) -> bool {
    use Type::{Bool, F32, F64, I16, I32, I64, Pointer, Void};
    let is_word = |ty: Type| matches!(ty, I32 | I64);
    let is_stored = |ty: Type| ty.is_integer() || ty.is_float() || ty == Type::GENERIC;
    let alike = |count: usize| args.len() == count && args.iter().all(|arg| *arg == ty);
    match (op, args) {
        (Op::And | Op::Or | Op::Xor, _) => alike(2) && (ty.is_integer() || ty == Bool),
        (Op::Add | Op::Sub | Op::Mul | Op::Div(_) | Op::Rem(_), _) => alike(2) && ty.is_integer(),
        (Op::Min(_) | Op::Max(_) | Op::ShiftLeft | Op::ShiftRight(_), _) => {
            alike(2) && ty.is_integer()
        }
        (Op::MulHigh(_), _) => alike(2) && is_word(ty),
        (Op::CountOnes | Op::LeadingZeros, _) => alike(1) && is_word(ty),
        (Op::Equal | Op::NotEqual | Op::Less(_) | Op::LessEqual(_), [a, b]) => {
            a == b && a.is_integer() && ty == Bool
        }
        (Op::FloatAdd | Op::FloatSub | Op::FloatMul | Op::FloatDiv, _) => alike(2) && ty.is_float(),
        (Op::FloatMin | Op::FloatMax, _) => alike(2) && ty.is_float(),
        (Op::FloatNegate | Op::FloatAbs | Op::Sqrt | Op::Round(_), _) => alike(1) && ty.is_float(),
        (Op::Fma | Op::MulAdd, _) => alike(3) && ty.is_float(),
        (Op::Estimate(_), [F32]) | (Op::HalfToFloat, [I16]) | (Op::FloatResize, [F64]) => ty == F32,
        (Op::FloatResize, [F32]) => ty == F64,
        (Op::FloatToHalf, [F32]) => ty == I16,
        (Op::FloatCompare(_), [a, b]) => a == b && a.is_float() && ty == Bool,
        (Op::Select, &[Bool, a, b]) => a == ty && b == ty,
        (Op::Extend(_), [from]) => from.is_integer() && ty.is_integer() && from.bits() < ty.bits(),
        (Op::Truncate, [from]) => from.is_integer() && ty.is_integer() && from.bits() > ty.bits(),
        (Op::ToFloat(_), &[from]) => is_word(from) && ty.is_float(),
        (Op::ToInteger(_), [from]) => from.is_float() && is_word(ty),
        (Op::Bitcast, &[from]) => {
            is_stored(from)
                && is_stored(ty)
                && from.is_integer() != ty.is_integer()
                && from.bits() == ty.bits()
        }
        (Op::CastSpace, &[from @ Pointer(_)]) => {
            ty.space().is_some() && (from == Type::GENERIC) != (ty == Type::GENERIC)
        }
        (Op::IsIn(_), [Pointer(Space::Generic)]) => ty == Bool,
        (Op::Offset, &[pointer @ Pointer(_), I64]) => ty == pointer,
        (Op::Variable(_) | Op::Slot(_) | Op::DynamicShared, []) => ty.space().is_some(),
        (Op::Argument { .. }, []) => ty != Void,
        (Op::Builtin(_), []) | (Op::Shuffle(_), [I32, I32]) => ty == I32,
        (Op::Ballot(_), [Bool]) => ty == I64,
        (Op::Load(_), [Pointer(_)]) => is_stored(ty),
        (Op::Store(_), &[Pointer(_), value]) => is_stored(value) && ty == Void,
        (Op::Atomic(atomic, _), [Pointer(_), rest @ ..]) => match (atomic, rest) {
            (Atomic::Load, _) => rest.is_empty() && is_word(ty),
            (Atomic::Store, _) => matches!(rest, [I32 | I64]) && ty == Void,
            (Atomic::CompareExchange, _) => rest == [ty; 2] && is_word(ty),
            (Atomic::FloatAdd, _) => rest == [ty] && ty.is_float(),
            _ => rest == [ty] && is_word(ty),
        },
        (Op::Fence(..) | Op::Barrier | Op::SubgroupBarrier(_), []) => ty == Void,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::parse::parse;

    #[test]
    fn each_rule_has_its_message() {
        let diamond = "b0 c:Bool\n branch c b1 b2\n b1\n x:I32 = Builtin(Lane)\n jump b3\n b2\n jump b3\n b3\n";
        assert_eq!(validate(&parse(diamond), &[]), Ok(()));
        for (text, cause) in [
            (
                &*format!("{diamond} y:I32 = Add x x"),
                "where it is not defined",
            ),
            (
                "b0\n x:I32 = Add I32:1 I64:1",
                "Add cannot make I32 of [I32, I64]",
            ),
            ("b0\n Store(4) Generic:0 Bool:1", "Store(4) cannot"),
            (
                "b0\n jump b1 I32:1\n b1 x:F32",
                "a phi instruction has the wrong",
            ),
            ("b0\n branch I32:1 b1 b2", "a branch has the wrong"),
            ("b0\n return I32:1", "a return has the wrong"),
            ("b0\n call 0 b1 I32:1", "a call has the wrong"),
        ] {
            let message = validate(&parse(text), &[Function::default()])
                .unwrap_err()
                .to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
