//! Reads the text form that `print` writes, for tests. It panics on anything else.

use super::Sign::{Signed, Unsigned};
use super::{
    Access, Atomic, Block, Builtin, End, Function, Instruction, Lanes, Op, Scope, Slot, Space,
    Type, Value,
};
use std::collections::HashMap;

/// Values may have any names, and must be defined above their uses. Blocks are `b0`, `b1` and so on.
pub(crate) fn parse(text: &str) -> Function {
    let mut parser = Parser::default();
    for line in text.lines() {
        parser.line(&line.split_whitespace().collect::<Vec<&str>>());
    }
    parser.function
}

/// Checks that `function` prints as `expected` does apart from indentation.
#[track_caller]
pub(crate) fn assert_prints(function: &Function, expected: &str) {
    let lines = |text: &str| -> Vec<String> {
        text.trim().lines().map(|line| line.trim().into()).collect()
    };
    assert!(
        lines(&function.to_string()) == lines(expected),
        "found:\n{function}"
    );
}

#[derive(Default)]
struct Parser {
    function: Function,
    names: HashMap<String, Value>,
    current: u32,
}

impl Parser {
    fn line(&mut self, words: &[&str]) {
        let end = match *words {
            [] => return,
            ["slot", size, align] => {
                let (size, align) = (size.parse().unwrap(), align.parse().unwrap());
                return self.function.slots.push(Slot {
                    size,
                    align,
                    argument: None,
                });
            }
            ["jump", next, ref args @ ..] => End::Jump(self.block(next), self.values(args)),
            ["branch", condition, yes, no] => End::Branch(
                self.values(&[condition])[0],
                [yes, no].map(|it| self.block(it)),
            ),
            ["call", function, next, ref args @ ..] => End::Call {
                function: function.parse().unwrap(),
                next: self.block(next),
                args: self.values(args),
            },
            ["return", ref args @ ..] => End::Return(self.values(args)),
            ["exit"] => End::Exit,
            [result, "=", op, ref args @ ..] => return self.instruction(result, op, args),
            [label, ref params @ ..] if label.starts_with('b') => {
                let block = self.block(label);
                self.current = block.0;
                for (name, ty) in params.iter().map(|it| it.split_once(':').unwrap()) {
                    let param = self.function.add_param(block, parse_type(ty));
                    self.names.insert(name.into(), param);
                }
                return;
            }
            [op, ref args @ ..] => return self.instruction(":Void", op, args),
        };
        self.function[Block(self.current)].end = end;
    }

    fn instruction(&mut self, result: &str, op: &str, args: &[&str]) {
        let (name, ty) = result.split_once(':').unwrap();
        let instruction = Instruction::new(parse_op(op), parse_type(ty), &self.values(args));
        let value = self.function.add(instruction);
        self.function[Block(self.current)].body.push(value);
        self.names.insert(name.into(), value);
    }

    fn block(&mut self, label: &str) -> Block {
        let block = Block(label[1..].parse().unwrap());
        while self.function.blocks.len() <= block.index() {
            self.function.add_block();
        }
        block
    }

    fn values(&mut self, words: &[&str]) -> Vec<Value> {
        let value = |word: &&str| match word.split_once(':') {
            Some((ty, bits)) => self
                .function
                .add_constant(parse_type(ty), bits.parse().unwrap()),
            None => self.names[*word],
        };
        words.iter().map(value).collect()
    }
}

const SPACES: [Space; 4] = [Space::Generic, Space::Global, Space::Shared, Space::Private];

fn parse_type(text: &str) -> Type {
    use Type::*;
    let mut all = [Void, Bool, I8, I16, I32, I64, F32, F64]
        .into_iter()
        .chain(SPACES.map(Pointer));
    all.find(|ty| ty.to_string() == text).expect(text)
}

fn parse_op(text: &str) -> Op {
    use Op::*;
    let mut numbers = text
        .split(|it: char| !it.is_ascii_digit())
        .filter_map(|it| it.parse::<u32>().ok());
    let (first, second) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    let access = Access {
        is_volatile: text.contains("volatile"),
        ..Access::aligned(first)
    };
    let plain = [
        Add,
        Sub,
        Mul,
        And,
        Or,
        Xor,
        ShiftLeft,
        Equal,
        NotEqual,
        FloatAdd,
        Select,
        Truncate,
        Bitcast,
        CastSpace,
        Offset,
        DynamicShared,
        Barrier,
        Variable(first),
        Slot(first),
        Argument {
            index: first,
            offset: second,
        },
        Load(access),
        Store(access),
        Ballot(Lanes::Active),
        Shuffle(Lanes::Active),
        Atomic(self::Atomic::Add, Scope::Device),
    ];
    let signed = [Signed, Unsigned].into_iter().flat_map(|it| {
        [
            Div(it),
            Rem(it),
            ShiftRight(it),
            Less(it),
            LessEqual(it),
            Extend(it),
        ]
    });
    let axis = first as u8;
    let builtins = [
        self::Builtin::LocalId(axis),
        self::Builtin::GroupId(axis),
        self::Builtin::GroupSize(axis),
        self::Builtin::Lane,
        self::Builtin::SubgroupId,
        self::Builtin::SubgroupSize,
    ];
    let mut all = plain
        .into_iter()
        .chain(signed)
        .chain(builtins.map(Builtin))
        .chain(SPACES.map(IsIn));
    all.find(|op| op.to_string() == text).expect(text)
}
