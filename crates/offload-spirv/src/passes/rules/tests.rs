use crate::ir::Sign::{Signed, Unsigned};
use crate::ir::parse::{assert_prints, parse};
use crate::ir::{Access, Block, Builder, Function, Op, Type, Value, fold};
use crate::passes::simplify;
use fastrand::Rng;

const TYPES: [Type; 5] = [Type::Bool, Type::I8, Type::I32, Type::I64, Type::GENERIC];
const BITS: [u64; 10] = [0, 1, 2, 3, 4, 16, 32, 0xffff_ffff, 1 << 31, u64::MAX];

/// Straight code that stores all its values. Each instruction mostly takes recent values, so that patterns arise.
fn random_function(random: &mut Rng) -> Function {
    let mut code = Builder::new(Function::default());
    let argument = |(index, ty)| code.push(Op::Argument { index, offset: 0 }, ty, &[]);
    let mut values: Vec<Value> = (0..).zip(TYPES).map(argument).collect();
    for _ in 0..30 {
        let mut pick = |code: &mut Builder, ty: Type, constants: u32| {
            let mut fitting = values.iter().rev().filter(|&&it| code.ty(it) == ty).cycle();
            match random.u32(0..4) < constants {
                true => code.constant(ty, random.choice(BITS).unwrap()),
                false => *fitting.nth(random.usize(0..5).saturating_sub(2)).unwrap(),
            }
        };
        let [truth, other_truth] = [0, 1].map(|constants| pick(&mut code, Type::Bool, constants));
        let [pointer, bytes] = [Type::GENERIC, Type::I64].map(|ty| pick(&mut code, ty, 1));
        let integers = [Type::I8, Type::I32, Type::I64, Type::I64];
        let pairs = integers.map(|ty| [1, 3].map(|constants| pick(&mut code, ty, constants)));
        let ([left, right], sign) = (
            random.choice(pairs).unwrap(),
            random.choice([Signed, Unsigned]).unwrap(),
        );
        let count = code.constant(
            code.ty(left),
            [0, 2, 4, 32][random.usize(0..4)] % u64::from(code.ty(left).bits()),
        );
        let arithmetic = [
            Op::Add,
            Op::Sub,
            Op::Mul,
            Op::And,
            Op::Or,
            Op::Xor,
            Op::Div(sign),
            Op::Rem(sign),
        ];
        let comparisons = [Op::Equal, Op::NotEqual, Op::Less(sign), Op::LessEqual(sign)];
        values.push(match random.u32(0..14) {
            0..3 => code.binary(random.choice(arithmetic).unwrap(), left, right),
            3..6 => code.binary(
                random
                    .choice([Op::ShiftLeft, Op::ShiftRight(sign)])
                    .unwrap(),
                left,
                count,
            ),
            6..9 => code.resize(left, random.choice(integers).unwrap(), sign),
            9 => code.binary(random.choice(comparisons).unwrap(), left, right),
            10 => code.binary(
                random.choice([Op::And, Op::Or, Op::Xor]).unwrap(),
                truth,
                other_truth,
            ),
            11 => code.select(truth, left, right),
            12 => code.select(other_truth, truth, other_truth),
            _ => code.binary(Op::Offset, pointer, bytes),
        });
    }
    values
        .iter()
        .for_each(|&value| code.store(values[4], value, Access::aligned(8)));
    code.function
}

/// The values that `function` stores.
fn run(function: &Function, arguments: [u64; 5]) -> Vec<u64> {
    let mut results = vec![0; function.values.len()];
    let mut stored = Vec::new();
    for &value in &function[Block::ENTRY].body {
        let it = &function[value];
        let args: Vec<u64> = it
            .args
            .iter()
            .map(|&arg| function.constant(arg).unwrap_or(results[arg.index()]))
            .collect();
        results[value.index()] = match it.op {
            Op::Argument { index, .. } => arguments[index as usize] & it.ty.mask(),
            Op::Select => args[2 - args[0] as usize],
            Op::Offset => args[0].wrapping_add(args[1]),
            Op::Store(_) => *stored.push_mut(args[1]),
            op => fold(op, it.ty, function[it.args[0]].ty, &args).unwrap(),
        };
    }
    stored
}

#[test]
fn no_rule_changes_a_result() {
    let mut random = Rng::with_seed(2);
    for _ in 0..3000 {
        let before = random_function(&mut random);
        let mut after = before.clone();
        simplify(&mut after);
        for _ in 0..3 {
            let arguments = [(); 5].map(|()| {
                if random.bool() {
                    random.u64(..)
                } else {
                    random.choice(BITS).unwrap()
                }
            });
            assert_eq!(
                run(&before, arguments),
                run(&after, arguments),
                "{arguments:?}\n{before}\n{after}"
            );
        }
    }
}

#[test]
fn a_global_id_that_is_used_as_an_int_is_computed_in_32_bits() {
    let mut function = parse(
        "b0
        group:I32 = Builtin(GroupId(0))
        item:I32 = Builtin(LocalId(0))
        wide_group:I64 = Extend(Unsigned) group
        wide_item:I64 = Extend(Unsigned) item
        first:I64 = Mul wide_group I64:256
        id:I64 = Add first wide_item
        high:I64 = ShiftLeft id I64:32
        index:I64 = ShiftRight(Signed) high I64:32
        Store(8) Generic:64 index",
    );
    simplify(&mut function);
    assert_prints(
        &function,
        "b0
          v0:I32 = Builtin(GroupId(0))
          v1:I32 = Builtin(LocalId(0))
          v3:I32 = Mul v0 I32:256
          v4:I32 = Add v3 v1
          v5:I64 = Extend(Signed) v4
          Store(8) Generic:64 v5
          exit",
    );
}

#[test]
fn neighbouring_elements_share_their_base() {
    let mut function = parse(
        "b0
        array:Global = Argument(0,0)
        row:I32 = Argument(1,0)
        even:I32 = ShiftLeft row I32:1
        odd:I32 = Or even I32:1
        first:I64 = Extend(Unsigned) even
        second:I64 = Extend(Unsigned) odd
        first_bytes:I64 = Mul first I64:4
        second_bytes:I64 = Mul second I64:4
        a:Global = Offset array first_bytes
        b:Global = Offset array second_bytes
        Store(4) a row
        Store(4) b row",
    );
    simplify(&mut function);
    assert_prints(
        &function,
        "b0
          v0:Global = Argument(0,0)
          v1:I32 = Argument(1,0)
          v3:I32 = ShiftLeft v1 I32:1
          v4:I64 = Extend(Unsigned) v3
          v6:I64 = Mul v4 I64:4
          v7:Global = Offset v0 v6
          v8:Global = Offset v7 I64:4
          Store(4) v7 v1
          Store(4) v8 v1
          exit",
    );
}
