//! Dot products with eight sums, in a group of one item.

use super::{kernel, run, translate};
use crate::ir::{Access, Builder, Function, Op, Sign, Space, Type, Value};
use std::array;

/// The memory has 8 sums, 32 floats and 32 halves. `order` says which element of a round each sum takes.
/// With `clears`, each round writes a 0 over its first float once that is read.
fn dot(order: [u64; 8], clears: bool) -> Function {
    let mut code = Builder::new(Function::default());
    let memory = code.push(
        Op::Argument {
            index: 0,
            offset: 0,
        },
        Type::Pointer(Space::Global),
        &[],
    );
    code.push(Op::Barrier, Type::Void, &[]);
    let (zero, round) = (code.float(Type::F32, 0.0), code.constant(Type::I64, 0));
    let [floats, halves] = [32, 160].map(|start| code.offset(memory, start));
    let start: [Value; 9] = array::from_fn(|at| if at < 8 { zero } else { round });
    let sums = code.repeat_while(
        start,
        |code, state| code.with_constant(Op::Less(Sign::Unsigned), state[8], 4),
        |code, mut state| {
            let [floats, halves] =
                [(floats, 32), (halves, 16)].map(|it| code.element(it.0, state[8], it.1));
            // The parameters have the opposite order, as clang may leave them.
            for (sum, element) in state[..8].iter_mut().rev().zip(order) {
                let (float, half) = (
                    code.offset(floats, 4 * element),
                    code.offset(halves, 2 * element),
                );
                let left = code.load(Type::F32, float, Access::aligned(4));
                let half = code.load(Type::I16, half, Access::aligned(2));
                let right = code.push(Op::HalfToFloat, Type::F32, &[half]);
                *sum = code.push(Op::MulAdd, Type::F32, &[left, right, *sum]);
                if clears && element == 0 {
                    code.store(float, zero, Access::aligned(4));
                }
            }
            state[8] = code.with_constant(Op::Add, state[8], 1);
            state
        },
    );
    for (&sum, offset) in sums[..8].iter().rev().zip((0..).step_by(4)) {
        let at = code.offset(memory, offset);
        code.store(at, sum, Access::aligned(4));
    }
    code.function
}

#[test]
fn sums_become_a_vector_only_if_their_loads_can_be_one() {
    let (plain, swapped) = ([0, 1, 2, 3, 4, 5, 6, 7], [0, 1, 2, 3, 4, 5, 7, 6]);
    let main = r#"
        struct { f32 sums[8], floats[32]; u16 halves[32]; } memory;
        for (int i = 0; i < 32; i++) memory.floats[i] = i + 1, memory.halves[i] = offload_c_to_half(i / 8, 0);
        launch(offload_c_kernel0, &memory, 1, 1, 1, 1);
        for (int i = 0; i < 8; i++) printf("%g ", memory.sums[i]);"#;
    for (order, clears, is_packed) in [
        (plain, false, true),
        (swapped, false, false),
        (plain, true, false),
    ] {
        let text = translate(vec![kernel("dot", dot(order, clears))], Vec::new(), false).unwrap();
        assert_eq!(text.contains("pack0"), is_packed);
        let sum = |element: u64| {
            (0..4)
                .map(|round| (8 * round + element + 1) * round)
                .sum::<u64>()
        };
        let expected = order.map(|element| format!("{} ", sum(element))).concat();
        assert_eq!(run(&text, main, &["-march=native"]), expected);
    }
}
