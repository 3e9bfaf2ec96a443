//! Expands the tests of a pointer's space that `spaces` could not decide.
//!
//! The CPU has no windows of addresses for its spaces, so the pointer is compared with each variable of the kernel.

use super::replace::replace;
use crate::error::{Result, bail};
use crate::ir::{Builder, Function, Op, Sign, Space, Type, Value, Variable};
use crate::{Output, limits};

/// The instruction that gives a variable's address, and the variable's size.
type Extent = (Op, u64);

pub(super) fn expand(
    function: &mut Function,
    variables: &[Variable],
    output: &Output,
) -> Result<()> {
    let tests = function
        .instructions()
        .filter(|it| matches!(it.op, Op::IsIn(_)))
        .count();
    if tests == 0 {
        return Ok(());
    }
    let private: Vec<Extent> = (0..)
        .zip(&function.slots)
        .map(|(index, it)| (Op::Slot(index), it.size))
        .collect();
    let extent = |index: u32| (Op::Variable(index), variables[index as usize].size);
    let mut shared: Vec<Extent> = function
        .shared_variables()
        .into_iter()
        .map(extent)
        .collect();
    if function.instructions().any(|it| it.op == Op::DynamicShared) {
        if *output == Output::C {
            bail!(
                Unsupported,
                "it asks whether a pointer of unknown origin points to local memory, which the CPU cannot tell for dynamic shared memory; use a local variable of a fixed size"
            );
        }
        // A GPU's window for shared memory holds nothing else, and is larger than this.
        shared.push((Op::DynamicShared, limits::SHARED_BYTES / 16));
    }
    if tests * (private.len() + shared.len()) > limits::KERNEL_INSTRUCTIONS / 8 {
        bail!(
            TooLarge,
            "it tests the memory of {tests} pointers, among too many variables; split it"
        );
    }
    replace(function, |code, it| {
        let Op::IsIn(space) = it.op else { return None };
        let is_private = is_within(code, it.args[0], &private, Space::Private);
        let is_shared = is_within(code, it.args[0], &shared, Space::Shared);
        let is_either = code.binary(Op::Or, is_private, is_shared);
        Some(match space {
            Space::Private => is_private,
            Space::Shared => is_shared,
            _ => code.not(is_either),
        })
    });
    super::simplify(function);
    Ok(())
}

fn is_within(code: &mut Builder, pointer: Value, variables: &[Extent], space: Space) -> Value {
    let address = code.bits(pointer);
    variables
        .iter()
        .fold(code.constant(Type::Bool, 0), |is_found, &(op, size)| {
            let start = code.address(op, space);
            let start = code.bits(start);
            let distance = code.binary(Op::Sub, address, start);
            let is_inside = code.with_constant(Op::Less(Sign::Unsigned), distance, size);
            code.binary(Op::Or, is_found, is_inside)
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::parse::{assert_prints, parse};

    const TEST: &str = "Store(4) tile I32:1
        at:Generic = Load(8) Generic:64
        is_shared:Bool = IsIn(Shared) at
        branch is_shared b1 b2
        b1
        Barrier";

    #[test]
    fn a_pointer_is_compared_with_each_variable() {
        let mut function = parse(&format!("b0\n tile:Shared = Variable(0)\n {TEST}"));
        expand(
            &mut function,
            &[Variable::zeroed(Space::Shared, 40, 4)],
            &Output::C,
        )
        .unwrap();
        assert_prints(
            &function,
            "b0
          v0:Shared = Variable(0)
          Store(4) v0 I32:1
          v4:Generic = Load(8) Generic:64
          v5:I64 = Bitcast v4
          v6:Generic = CastSpace v0
          v7:I64 = Bitcast v6
          v8:I64 = Sub v5 v7
          v10:Bool = Less(Unsigned) v8 I64:40
          branch v10 b1 b2
        b1
          Barrier
          exit
        b2
          exit",
        );
    }

    #[test]
    fn only_a_gpu_can_test_for_dynamic_shared_memory() {
        let function = parse(&format!("b0\n tile:Shared = DynamicShared\n {TEST}"));
        assert_eq!(
            expand(&mut function.clone(), &[], &Output::Ptx { sm: 80 }),
            Ok(())
        );
        let error = expand(&mut function.clone(), &[], &Output::C).unwrap_err();
        assert!(
            error.to_string().contains("dynamic shared memory"),
            "{error}"
        );
    }
}
