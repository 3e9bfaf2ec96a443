use super::unroll;
use crate::analysis::validate;
use crate::ir::parse::parse;
use crate::ir::{Block, End, Function, Op, Type, Value, fold};
use crate::passes::simplify;

/// Runs `function`, and gives the address and the value of each store. It gives up on an endless loop.
fn stores(function: &Function, arguments: [u64; 2]) -> Option<Vec<[u64; 2]>> {
    let constant = |index: u32| function.constant(Value(index)).unwrap_or(0);
    let mut bits: Vec<u64> = (0..function.values.len() as u32).map(constant).collect();
    let (mut block, mut stores) = (Block::ENTRY, Vec::new());
    while stores.len() < 600 {
        for &value in &function[block].body {
            let it = &function[value];
            let args: Vec<u64> = it.args.iter().map(|arg| bits[arg.index()]).collect();
            match it.op {
                Op::Store(_) => stores.push([args[0], args[1]]),
                Op::Argument { index, .. } => bits[value.index()] = arguments[index as usize],
                Op::Offset => bits[value.index()] = args[0].wrapping_add(args[1]),
                Op::Select => bits[value.index()] = args[2 - args[0] as usize],
                op => {
                    bits[value.index()] = fold(op, it.ty, function[it.args[0]].ty, &args).unwrap()
                }
            }
        }
        block = match &function[block].end {
            End::Branch(condition, both) => both[1 - bits[condition.index()] as usize],
            End::Jump(next, args) => {
                let args: Vec<u64> = args.iter().map(|arg| bits[arg.index()]).collect();
                let params = function[*next].params.iter();
                params
                    .zip(args)
                    .for_each(|(param, arg)| bits[param.index()] = arg);
                *next
            }
            _ => return Some(stores),
        };
    }
    None
}

/// A loop from the first argument to the second, which walks down a column with `row`.
fn counting_loop(ty: Type, step: i64, test: &str, successors: &str) -> Function {
    let step = step.cast_unsigned() & ty.mask();
    let mut function = parse(&format!(
        "b0
           start:{ty} = Argument(0,0)
           limit:{ty} = Argument(1,0)
           jump b1 start I64:3
         b1 i:{ty} row:I64
           bytes:I64 = Mul row I64:40
           place:Global = Offset Global:4096 bytes
           Store(8) place i
           below:I64 = Add row I64:1
           next:{ty} = Add i {ty}:{step}
           test:Bool = {test}
           branch test {successors}
         b2
           jump b1 next below
         b3
           Store(8) place below
           exit"
    ));
    simplify(&mut function);
    function
}

#[test]
fn an_unrolled_loop_stores_the_same_for_every_kind_of_counter() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (step, test, successors) in [
        (1, "Equal next limit", "b3 b2"),
        (3, "NotEqual limit next", "b2 b3"),
        (-1, "NotEqual next limit", "b2 b3"),
        (2, "Less(Unsigned) next limit", "b2 b3"),
        (1, "Less(Signed) next limit", "b2 b3"),
        (-5, "Less(Signed) limit next", "b2 b3"),
        (1, "LessEqual(Unsigned) limit next", "b3 b2"),
    ] {
        for ty in [Type::I8, Type::I32, Type::I64] {
            let before = counting_loop(ty, step, test, successors);
            let mut after = before.clone();
            assert!(unroll(&mut after), "{before}");
            simplify(&mut after);
            assert_eq!(validate(&after, &[]), Ok(()));
            for _ in 0..40 {
                // The counter starts near a place where signed or unsigned numbers wrap around.
                let near = [0, ty.mask() / 2][rng.usize(..2)].wrapping_add_signed(rng.i64(-60..60));
                let far =
                    near.wrapping_add_signed(step * rng.i64(-2..70) + i64::from(rng.u8(..4) / 3));
                let arguments = [near, far].map(|bits| bits & ty.mask());
                let [expected, found] = [&before, &after].map(|it| stores(it, arguments));
                assert_eq!(found, expected, "{ty} {test} by {step}: {arguments:?}");
            }
        }
    }
}

#[test]
fn a_round_computes_no_address_by_multiplying() {
    let mut function = counting_loop(Type::I32, 1, "Equal next limit", "b3 b2");
    unroll(&mut function);
    simplify(&mut function);
    let stores_and_products = function.blocks.iter().map(|block| {
        let ops = || block.body.iter().map(|&it| function[it].op);
        let stores = ops().filter(|op| matches!(op, Op::Store(_))).count();
        (stores, ops().filter(|op| *op == Op::Mul).count())
    });
    let rounds: Vec<(usize, usize)> = stores_and_products.filter(|it| it.0 > 1).collect();
    assert_eq!(rounds, [(16, 0), (4, 0)]);
}

#[test]
fn a_loop_stays_if_its_end_is_unknown_or_its_items_meet() {
    for (step, test) in [
        (-1, "Less(Signed) next limit"),
        (1, "NotEqual next bytes"),
        (1, "NotEqual next limit\n Barrier"),
    ] {
        assert!(
            !unroll(&mut counting_loop(Type::I64, step, test, "b2 b3")),
            "{test}"
        );
    }
}
