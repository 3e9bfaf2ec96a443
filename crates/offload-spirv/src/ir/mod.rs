//! The one IR that the reader writes, the passes change, and the outputs read.
//!
//! It is in SSA form and has only scalars. Vectors and structs are taken apart when they are read, a `half`
//! is an `I16` that is converted for each operation, and a switch is a tree of branches. Blocks have
//! parameters in place of phi instructions. `validate` has the rules that a function keeps.

mod builder;
mod fold;
mod function;
mod op;
#[cfg(test)]
pub(crate) mod parse;
mod print;
mod types;

pub(crate) use builder::Builder;
pub(crate) use fold::fold;
pub(crate) use function::{Block, End, Function, Instruction, Slot, Value};
pub(crate) use op::{
    Access, Atomic, Builtin, Estimate, FloatTest, Lanes, Op, Rounding, Scope, Sign,
};
pub(crate) use types::{Space, Type};

/// A module as it is read, before its calls are inlined.
#[derive(Debug, Default)]
pub(crate) struct Module {
    pub functions: Vec<Function>,
    /// Each kernel, with the index of its function.
    pub kernels: Vec<(Interface, usize)>,
    pub variables: Vec<Variable>,
}

/// What the passes make of a module, and an output reads.
#[derive(Debug)]
pub(crate) struct Program {
    pub kernels: Vec<Kernel>,
    pub variables: Vec<Variable>,
}

/// A kernel whose function has no calls, no parameters, and no `End::Return`.
#[derive(Debug)]
pub(crate) struct Kernel {
    pub interface: Interface,
    pub function: Function,
}

/// What the host must know of a kernel.
#[derive(Clone, Debug, Default)]
pub(crate) struct Interface {
    /// It is any text, so it must never be written to an output.
    pub name: String,
    /// Pointers to dynamic shared memory are not among them, since the caller does not pass those.
    pub params: Vec<Param>,
    pub group_size: Option<[u32; 3]>,
    pub max_group_items: Option<u32>,
    pub subgroup_size: Option<u32>,
}

/// A kernel's parameter, and its place in the block of arguments. The places follow C's rules.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Param {
    pub offset: u32,
    /// It is not 0.
    pub size: u32,
    pub align: u32,
    /// The type of a scalar, which is not `Bool`. A pointer is `Pointer(Global)`. Vectors and structs have none.
    pub ty: Option<Type>,
}

/// A variable of the module.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    /// The name by which the host finds it. It is any text, so it must never be written to an output.
    pub name: Option<String>,
    /// It is `Global` or `Shared`. A shared variable has no name and no initial value.
    pub space: Space,
    /// It is not 0.
    pub size: u64,
    pub align: u32,
    /// Neither a kernel nor the host writes it.
    pub is_constant: bool,
    /// The start of its initial value. Zeros follow.
    pub bytes: Vec<u8>,
    /// The addresses in its initial value, in the order of their offsets. `bytes` has zeros there, or has ended.
    pub addresses: Vec<Address>,
}

impl Variable {
    /// A variable without a name.
    pub fn zeroed(space: Space, size: u64, align: u32) -> Self {
        Self {
            name: None,
            space,
            size: size.max(1),
            align,
            is_constant: false,
            bytes: Vec::new(),
            addresses: Vec::new(),
        }
    }
}

/// A generic pointer to a global variable, within the initial value of a variable.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    /// Where it is stored. It is a multiple of 8, and the variable is aligned to at least 8.
    pub offset: u64,
    /// The index of the variable that it points into, which may be a later one or the same.
    pub variable: usize,
    pub addend: i64,
}
