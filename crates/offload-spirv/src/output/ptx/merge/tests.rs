use super::{Runs, accessed, place};
use crate::ir::{Access, Block, Builder, Function, Op, Space, Type, Value};
use std::collections::BTreeMap;

/// Loads and stores of random sizes in the first 32 bytes behind two pointers, with a few barriers.
fn random_accesses(rng: &mut fastrand::Rng) -> Function {
    let mut code = Builder::new(Function::default());
    let global = Type::Pointer(Space::Global);
    let pointers = [0, 1].map(|index| code.push(Op::Argument { index, offset: 0 }, global, &[]));
    let usual = 1 << rng.u64(..4);
    for _ in 0..rng.usize(2..24) {
        let bytes = if rng.u8(..4) == 0 {
            1 << rng.u64(..4)
        } else {
            usual
        };
        let (ty, offset) = (Type::integer(bytes), rng.u64(..4) * bytes);
        let pointer = code.offset(pointers[usize::from(rng.u8(..8) == 0)], offset);
        let access = Access::aligned(16).at(offset);
        match rng.u8(..20) {
            0 => _ = code.push(Op::Barrier, Type::Void, &[]),
            1..10 => _ = code.load(ty, pointer, access),
            _ => {
                let value = code.constant(ty, 0);
                code.store(pointer, value, access);
            }
        }
    }
    code.function
}

/// Which store has last written each byte, as each load and barrier sees it and at the end. Both pointers are equal.
fn observed(function: &Function, order: &[Value]) -> BTreeMap<Option<Value>, Vec<Option<Value>>> {
    let (mut memory, mut seen) = (vec![None; 32], BTreeMap::new());
    for &value in order {
        let span = || {
            let span = place(function, value).span();
            span.start as usize..span.end as usize
        };
        match function[value].op {
            Op::Store(_) => memory[span()].fill(Some(value)),
            Op::Load(_) => _ = seen.insert(Some(value), memory[span()].to_vec()),
            // Another item may read and write everything here.
            Op::Barrier => {
                seen.insert(
                    Some(value),
                    std::mem::replace(&mut memory, vec![Some(value); 32]),
                );
            }
            _ => {}
        }
    }
    seen.insert(None, memory);
    seen
}

#[test]
fn runs_are_aligned_and_change_nothing_that_is_read() {
    let (mut rng, mut merged) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..5000 {
        let function = random_accesses(&mut rng);
        let (runs, body) = (Runs::find(&function, &[]), &function[Block::ENTRY].body);
        let written: Vec<&[Value]> = body.iter().map(|it| runs.written_at(it)).collect();
        for run in written.iter().filter(|run| run.len() > 1) {
            let start = place(&function, run[0]).offset;
            let end = run.iter().fold(start, |end, &access| {
                assert_eq!(place(&function, access).offset, end, "{function}");
                end + i64::from(function[accessed(&function, access)].ty.bytes())
            });
            assert!(
                16 % (end - start) == 0 && start % (end - start) == 0,
                "{function}"
            );
            merged += 1;
        }
        let [before, after] = [body, &written.concat()].map(|order| observed(&function, order));
        assert!(before == after, "{written:?} in\n{function}");
    }
    assert!(merged > 500, "only {merged} runs");
}
