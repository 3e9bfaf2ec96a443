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
