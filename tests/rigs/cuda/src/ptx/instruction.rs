//! Instructions, and how their names are decoded.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, Debug)]
pub struct Type {
    pub class: Class,
    pub bits: u32,
}

impl Type {
    pub fn parse(name: &str) -> Option<Self> {
        let (class, bits) = match name.split_at_checked(1)? {
            ("p", "red") => (Class::Unsigned, 1),
            ("u" | "b", bits @ ("8" | "16" | "32" | "64")) => (Class::Unsigned, bits.parse().ok()?),
            ("s", bits @ ("8" | "16" | "32" | "64")) => (Class::Signed, bits.parse().ok()?),
            ("f", bits @ ("32" | "64")) => (Class::Float, bits.parse().ok()?),
            _ => return None,
        };
        Some(Self { class, bits })
    }

    pub fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    /// The low bits of a register, extended to 64 as this type is.
    #[inline]
    pub fn extend(self, value: u64) -> u64 {
        let spare = 64 - self.bits;
        match self.class {
            Class::Signed => ((value << spare) as i64 >> spare) as u64,
            _ => value << spare >> spare,
        }
    }
}

/// An operation on up to three values.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Move,
    Add,
    Subtract,
    Multiply,
    MultiplyHigh,
    MultiplyAdd,
    Divide,
    Remainder,
    Least,
    Greatest,
    Negate,
    And,
    Or,
    Xor,
    Not,
    ShiftLeft,
    ShiftRight,
    Select,
    Exchange,
    CompareExchange,
    /// Its results for less, equal, greater and unordered.
    Compare([bool; 4]),
    ConvertFrom(Type),
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Compute(Operation),
    Atomic(Operation),
    Load,
    Store,
    Branch,
    Barrier,
    Fence,
    Trap,
    Return,
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Register(usize),
    Constant(u64),
}

pub struct Instruction {
    pub action: Action,
    pub of: Type,
    /// It names `.global`, so no other space's window counts.
    pub is_global: bool,
    /// A predicate, and the value that it must have.
    pub guard: Option<(usize, bool)>,
    /// In the order of the text, without the address.
    pub operands: Vec<Operand>,
    pub address: (Operand, u64),
}

/// Modifiers that change nothing here. Any other that decoding does not use is refused.
const NEUTRAL: &[&str] = &[
    "lo", "wide", "rn", "uni", "to", "sync", "aligned", "nc", "volatile", "v2", "v4", "global",
    "shared", "local", "param", "const", "sys", "gpu", "cta", "gl", "relaxed", "acquire",
    "release", "acq_rel", "sc",
];

fn comparison(name: &str) -> Option<Operation> {
    let ordered = name.strip_suffix('u');
    let [less, equal, greater] = match ordered.unwrap_or(name) {
        "eq" => [false, true, false],
        "ne" => [true, false, true],
        "lt" => [true, false, false],
        "le" => [true, true, false],
        "gt" => [false, false, true],
        "ge" => [false, true, true],
        _ => return None,
    };
    Some(Operation::Compare([
        less,
        equal,
        greater,
        ordered.is_some(),
    ]))
}

fn operation(name: &str) -> Option<Operation> {
    use Operation::*;
    Some(match name {
        "mov" | "cvta" => Move,
        "add" => Add,
        "sub" => Subtract,
        "mul" => Multiply,
        "mad" | "fma" => MultiplyAdd,
        "div" => Divide,
        "rem" => Remainder,
        "min" => Least,
        "max" => Greatest,
        "neg" => Negate,
        "and" => And,
        "or" => Or,
        "xor" => Xor,
        "not" => Not,
        "shl" => ShiftLeft,
        "shr" => ShiftRight,
        "selp" => Select,
        "exch" => Exchange,
        "cas" => CompareExchange,
        _ => return None,
    })
}

impl Instruction {
    /// An instruction without its operands, from a name such as `ld.global.v2.u64`.
    pub fn decode(name: &str) -> Option<Self> {
        let mut parts = name.split('.');
        let stem = parts.next()?;
        let types: Vec<Type> = parts.clone().filter_map(Type::parse).collect();
        let is_telling = |part: &&str| Type::parse(part).is_none() && !NEUTRAL.contains(part);
        let modifiers: Vec<&str> = parts.clone().filter(is_telling).collect();
        let action = match (stem, modifiers.as_slice(), types.as_slice()) {
            ("ld", [], [_]) => Action::Load,
            ("st", [], [_]) => Action::Store,
            ("bra", [], []) => Action::Branch,
            ("bar" | "barrier", [], []) => Action::Barrier,
            ("membar" | "fence", [], []) => Action::Fence,
            ("trap", [], []) => Action::Trap,
            ("ret" | "exit", [], []) => Action::Return,
            ("atom", [name], [_]) => Action::Atomic(operation(name)?),
            ("setp", [name], [_]) => Action::Compute(comparison(name)?),
            ("mul", ["hi"], [_]) => Action::Compute(Operation::MultiplyHigh),
            ("cvt", [], [_, from]) => Action::Compute(Operation::ConvertFrom(*from)),
            ("cvt", ["rzi"], [to, from]) if to.class != Class::Float => {
                Action::Compute(Operation::ConvertFrom(*from))
            }
            (_, [], [_]) => Action::Compute(operation(stem)?),
            _ => return None,
        };
        Some(Self {
            action,
            of: types.first().copied().or(Type::parse("b64"))?,
            is_global: parts.any(|part| part == "global"),
            guard: None,
            operands: Vec::new(),
            address: (Operand::Constant(0), 0),
        })
    }
}
