//! What a kernel's source says about its parameters, which compiled code no longer does.

mod data;
mod stored;

pub use data::{DataType, Field, Scalar, Struct};
pub use stored::Signatures;

use crate::Param;
use std::fmt;

/// A kernel's declaration in its source. It displays as one, such as `fill(float *x, int n)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// The kernel's name in the image, mangled or not.
    pub symbol: String,
    /// Its name in the source, with namespaces and template arguments.
    pub name: String,
    /// The parameters that a launch supplies.
    pub params: Vec<TypedParam>,
}

impl Signature {
    /// The declaration of the kernel `symbol`.
    pub fn new(
        symbol: impl Into<String>,
        name: impl Into<String>,
        params: Vec<TypedParam>,
    ) -> Self {
        Self {
            symbol: symbol.into(),
            name: name.into(),
            params,
        }
    }

    /// Whether the compiled kernel's `params` have the number and the sizes that it states.
    /// They may not if someone has edited the image.
    pub fn agrees_with(&self, params: &[Param]) -> bool {
        let given = (params.iter()).filter(|param| param.kind.is_given());
        let size = |param: &TypedParam| match param.passing {
            Passing::Value => param.data.size(),
            _ => Scalar::Address.size().into(),
        };
        (given.map(|param| u64::from(param.size))).eq(self.params.iter().map(size))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<String> = self.params.iter().map(TypedParam::to_string).collect();
        write!(f, "{}({})", self.name, params.join(", "))
    }
}

/// One parameter of a [`Signature`]. It displays as it is declared, such as `const float *x`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypedParam {
    /// Its name, which is empty if it has none.
    pub name: String,
    /// Its type in the source's words, such as `const real_t *`.
    pub spelling: String,
    /// Whether it is a value or a pointer.
    pub passing: Passing,
    /// The type of the value, or of what the pointer points to.
    pub data: DataType,
}

impl TypedParam {
    /// A parameter with these parts.
    pub fn new(
        name: impl Into<String>,
        spelling: impl Into<String>,
        passing: Passing,
        data: DataType,
    ) -> Self {
        Self {
            name: name.into(),
            spelling: spelling.into(),
            passing,
            data,
        }
    }
}

impl fmt::Display for TypedParam {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, spelling, .. } = self;
        match spelling.split_once("(*)") {
            Some((before, after)) if !spelling.ends_with(['>', '*']) => {
                write!(f, "{before}(*{name}){after}")
            }
            _ if name.is_empty() || spelling.ends_with(['*', '&']) => write!(f, "{spelling}{name}"),
            _ => write!(f, "{spelling} {name}"),
        }
    }
}

/// How a parameter's data gets to the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Passing {
    /// The argument is the data.
    Value,
    /// The argument points to data that the kernel only reads.
    ConstPointer,
    /// The argument points to data that the kernel may write.
    MutPointer,
}
