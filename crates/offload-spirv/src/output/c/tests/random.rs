//! Random kernels with waits in any control flow, and with indices that wrap in the middle of a row.
//!
//! No item uses another's values. So the reference is the same kernel without waits, with a group for each item.

use super::{kernel, run, translate};
use crate::analysis::Graph;
use crate::ir::Sign::{Signed, Unsigned};
use crate::ir::{
    Access, Block, Builder, Builtin, End, Function, Lanes, Op, Slot, Space, Type, Value,
};
use fastrand::Rng;

const COMPARE: &str = r#"
SEPARATE void compare(u32 seed, void (*kernel)(const group_t *), void (*reference)(const group_t *)) {
  const u32 shapes[4][3] = {{77, 1, 1}, {19, 3, 2}, {1, 1, 1}, {2, 33, 1}};
  for (int shape = 0; shape < 4; shape++) {
    const u32 x = shapes[shape][0], y = shapes[shape][1], z = shapes[shape][2];
    u32 found[128][4], expected[128][4];
    for (u32 i = 0; i < 128; i++)
      for (u32 k = 0, words[] = {0, i % x, i / x % y, i / x / y}; k < 4; k++)
        found[i][k] = expected[i][k] = words[k];
    launch(kernel, found, 1, x, y, z);
    launch(reference, expected, x * y * z, 1, 1, 1);
    if (__builtin_memcmp(found, expected, sizeof found))
      printf("seed %u in shape %d; ", seed, shape);
  }
}
"#;
const CONSTANTS: [u32; 12] = [0, 1, 2, 3, 5, 16, 31, 48, 0x7fff_ffe8, 0x8000_0009, !15, !0];
const WORD: Access = Access {
    align: 4,
    is_volatile: false,
    is_constant: false,
};

/// How much a value is meant to differ between items. A block's parameter may differ more.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Varies {
    Not,
    WithId,
    Freely,
}

struct Generator {
    rng: Rng,
    code: Builder,
    is_reference: bool,
    /// The `I32` values that the current block can use.
    pool: Vec<(Value, Varies)>,
}

impl Generator {
    fn constant(&mut self) -> Value {
        let bits = CONSTANTS[self.rng.usize(..CONSTANTS.len())];
        self.code.constant(Type::I32, bits.into())
    }

    fn pick(&mut self, varies: Varies) -> Value {
        let fitting: Vec<_> = self.pool.iter().filter(|it| it.1 == varies).collect();
        fitting[self.rng.usize(..fitting.len())].0
    }

    fn condition(&mut self, varies: Varies) -> Value {
        let (mut left, mut right) = (self.pick(varies), self.constant());
        if self.rng.bool() {
            right = self.pick(Varies::Not);
        }
        if self.rng.bool() {
            (left, right) = (right, left);
        }
        let op = self.rng.choice([
            Op::Less(Signed),
            Op::Less(Unsigned),
            Op::LessEqual(Signed),
            Op::Equal,
        ]);
        self.code.binary(op.unwrap(), left, right)
    }

    fn arithmetic(&mut self, varies: Varies) -> Value {
        let (left, constant) = (self.pick(varies), self.constant());
        let sign = if self.rng.bool() { Signed } else { Unsigned };
        let op = self
            .rng
            .choice([Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor])
            .unwrap();
        match self.rng.u8(..6) {
            0 => {
                let wide = self.code.resize(left, Type::I64, sign);
                let scaled = self.code.with_constant(Op::Mul, wide, 3 << 30);
                let high =
                    self.code
                        .with_constant(Op::ShiftRight(sign), scaled, self.rng.u64(28..34));
                self.code.resize(high, Type::I32, sign)
            }
            1 => self
                .code
                .with_constant(Op::ShiftRight(sign), left, self.rng.u64(..7)),
            2 => {
                let narrow = self.code.resize(left, Type::I8, sign);
                self.code.resize(narrow, Type::I32, sign)
            }
            3 => {
                let right = self.pick(varies);
                self.code.binary(op, left, right)
            }
            _ => self.code.binary(op, left, constant),
        }
    }

    /// A wait that gives `value` back unchanged.
    fn wait(&mut self, value: Value) -> Value {
        let (code, kind) = (&mut self.code, self.rng.u8(..4));
        if self.is_reference {
            return value;
        }
        let lane = code.builtin(Builtin::Lane);
        match kind {
            0 => code.push(Op::Shuffle(Lanes::Active), Type::I32, &[value, lane]),
            1 => {
                let yes = code.constant(Type::Bool, 1);
                let votes = code.push(Op::Ballot(Lanes::Active), Type::I64, &[yes]);
                let votes = code.resize(votes, Type::I32, Unsigned);
                let own = code.binary(Op::ShiftRight(Unsigned), votes, lane);
                let one = code.with_constant(Op::And, own, 1);
                code.binary(Op::Mul, value, one)
            }
            _ => (code.push(Op::Barrier, Type::Void, &[]), value).1,
        }
    }

    /// The address of the word with this `I32` index.
    fn word(&mut self, base: Value, index: Value) -> Value {
        let index = self.code.resize(index, Type::I64, Unsigned);
        self.code.element(base, index, 4)
    }

    /// Fills the current block, and gives the next value of the item's hash.
    fn body(&mut self, mut hash: Value, out: Value, slot: Value, may_wait: bool) -> Value {
        for _ in 0..self.rng.usize(..5) {
            let varies = self
                .rng
                .choice([Varies::Not, Varies::WithId, Varies::Freely])
                .unwrap();
            let mut value = self.arithmetic(varies);
            self.pool.push((value, varies));
            match self.rng.u8(..10) {
                0..3 if may_wait => value = self.wait(value),
                3 => self.code.store(out, hash, WORD),
                4 => {
                    let index = self.code.with_constant(Op::And, value, 1);
                    let at = self.word(slot, index);
                    value = self.code.load(Type::I32, at, WORD);
                    self.code.store(at, hash, WORD);
                }
                _ => {}
            }
            let scaled = self.code.with_constant(Op::Mul, hash, 0x9e37_79b1);
            hash = self.code.binary(Op::Add, scaled, value);
            self.pool.push((hash, Varies::Freely));
        }
        hash
    }
}

/// Makes a chain of blocks, some of which can also go to an earlier or a later one. Their parameters are the
/// jumps back that are left, the item's hash, and a number that has no other purpose.
fn skeleton(rng: &mut Rng, code: &mut Builder) -> Vec<Block> {
    let chain: Vec<Block> = (0..rng.usize(3..12))
        .map(|_| code.function.add_block())
        .collect();
    let unset = code.constant(Type::Bool, 0);
    code.end(End::Jump(chain[0], Vec::new()));
    for (at, &block) in chain.iter().enumerate() {
        (0..3).for_each(|_| _ = code.function.add_param(block, Type::I32));
        code.block = block;
        let Some(&next) = chain.get(at + 1) else {
            break;
        };
        let other = chain[rng.usize(at.saturating_sub(3)..chain.len().min(at + 4))];
        if rng.u8(..4) == 0 {
            code.end(End::Jump(next, Vec::new()));
            continue;
        }
        let [taken, skipped] = code.branch(unset);
        code.function[skipped].end = End::Jump(next, Vec::new());
        if rng.u8(..10) != 0 {
            code.function[taken].end = End::Jump(other, Vec::new());
        }
    }
    chain
}

/// The reference reads its ids from memory, where each item has four words: its hash and its id.
fn generate(seed: u64, is_reference: bool) -> Function {
    let (mut rng, mut code) = (Rng::with_seed(seed), Builder::new(Function::default()));
    let chain = skeleton(&mut rng, &mut code);
    let graph = Graph::new(&code.function);
    let dominators = graph.dominators(&code.function);
    let (may_wait, uniform_share) = (rng.u8(..4) != 0, rng.u8(1..8));
    let mut it = Generator {
        rng,
        code,
        is_reference,
        pool: Vec::new(),
    };

    it.code.block = Block::ENTRY;
    let memory = it.code.push(
        Op::Argument {
            index: 0,
            offset: 0,
        },
        Type::Pointer(Space::Global),
        &[],
    );
    let index = if is_reference {
        it.code.builtin(Builtin::GroupId(0))
    } else {
        it.code.local_index()
    };
    let first = it.code.with_constant(Op::Mul, index, 4);
    let out = it.word(memory, first);
    for axis in [0, 0, 1, 2] {
        let at = it.code.offset(out, 4 + 4 * u64::from(axis));
        let id = if is_reference {
            it.code.load(Type::I32, at, WORD)
        } else {
            it.code.builtin(Builtin::LocalId(axis))
        };
        it.pool.push((id, Varies::WithId));
    }
    // These two wrap within a row, as a signed and as an unsigned number.
    for start in [0x7fff_fff5, 0xffff_fff3] {
        let id = it.code.with_constant(Op::Add, it.pool[0].0, start);
        it.pool.push((id, Varies::WithId));
    }
    // The first item's x is 0, which the compiler does not know.
    let at = it.code.offset(memory, 4);
    let zero = it.code.load(Type::I32, at, WORD);
    let fuel = it.code.with_constant(Op::Add, zero, 5);
    it.pool
        .extend([(fuel, Varies::Not), (index, Varies::Freely)]);
    it.code.function.slots.push(Slot {
        size: 8,
        align: 4,
        argument: None,
    });
    let slot = it
        .code
        .push(Op::Slot(0), Type::Pointer(Space::Private), &[]);
    for offset in [0, 4] {
        let at = it.code.offset(slot, offset);
        it.code.store(at, index, WORD);
    }

    let mut states = vec![(it.pool.clone(), fuel, index); it.code.function.blocks.len()];
    for &block in &graph.order {
        let above = dominators.parent(block).unwrap_or(block);
        let (mut fuel, mut hash);
        (it.pool, fuel, hash) = states[above.index()].clone();
        it.code.block = block;
        if let [left, mixed, other] = it.code.function[block].params[..] {
            (fuel, hash) = (left, mixed);
            it.pool.push((other, Varies::Freely));
        }
        // Empty blocks let whole runs skip a region.
        if chain.contains(&block) || it.rng.u8(..3) == 0 {
            hash = it.body(hash, out, slot, may_wait);
        }
        let returns = |next: Block, from: Block| chain.contains(&next) && next <= from;
        match it.code.function[block].end.clone() {
            End::Jump(next, _) => {
                let spent = it.code.with_constant(
                    Op::Sub,
                    fuel,
                    (returns(next, above) && !chain.contains(&block)).into(),
                );
                let other = it.pick(Varies::Freely);
                it.code.end(End::Jump(next, vec![spent, hash, other]));
            }
            End::Branch(_, both) => {
                let varies = if it.rng.u8(..8) < uniform_share {
                    Varies::Not
                } else {
                    it.rng.choice([Varies::WithId, Varies::Freely]).unwrap()
                };
                let mut condition = it.condition(varies);
                if it.code.function[both[0]]
                    .end
                    .successors()
                    .iter()
                    .any(|&next| returns(next, block))
                {
                    let has_fuel = it.code.with_constant(Op::NotEqual, fuel, 0);
                    condition = it.code.binary(Op::And, condition, has_fuel);
                }
                it.code.end(End::Branch(condition, both));
            }
            _ => it.code.store(out, hash, WORD),
        }
        states[block.index()] = (it.pool.clone(), fuel, hash);
    }
    it.code.function
}

/// `OFFLOAD_TEST_SEEDS` asks for more kernels.
#[test]
fn each_item_computes_what_it_would_alone() {
    let count = std::env::var("OFFLOAD_TEST_SEEDS").map_or(40, |it| it.parse().unwrap());
    for seeds in (0..count).collect::<Vec<u64>>().chunks(40) {
        let both = |&seed: &u64| {
            [false, true].map(|is_reference| kernel("random", generate(seed, is_reference)))
        };
        let text = translate(seeds.iter().flat_map(both).collect(), Vec::new(), false).unwrap();
        let call = |(seed, index): (&u64, usize)| {
            format!(
                "compare({seed}, offload_c_kernel{index}, offload_c_kernel{});",
                index + 1
            )
        };
        let main: String = seeds.iter().zip((0..).step_by(2)).map(call).collect();
        assert_eq!(run(&(text + COMPARE), &main, &["-march=native"]), "");
    }
}
