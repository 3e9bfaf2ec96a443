//! The text form of a function, for tests and for debugging.

use super::{Block, End, Function, Op, Type, Value};
use std::fmt::{self, Display, Formatter};

impl Function {
    /// A constant is written as its type and bits, such as `I32:7`.
    fn operand(&self, value: Value) -> String {
        match self.constant(value) {
            Some(bits) => format!("{}:{bits}", self[value].ty),
            None => format!("v{}", value.0),
        }
    }

    fn operands(&self, values: &[Value]) -> String {
        let each = values
            .iter()
            .map(|&value| format!(" {}", self.operand(value)));
        each.collect()
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pointer(space) => write!(f, "{space:?}"),
            _ => write!(f, "{self:?}"),
        }
    }
}

impl Display for Block {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "b{}", self.0)
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (name, access) = match self {
            Self::Load(access) => ("Load", access),
            Self::Store(access) => ("Store", access),
            Self::Argument { index, offset } => return write!(f, "Argument({index},{offset})"),
            _ => return f.write_str(&format!("{self:?}").replace(' ', "")),
        };
        let volatile = if access.is_volatile { ",volatile" } else { "" };
        let constant = if access.is_constant { ",constant" } else { "" };
        write!(f, "{name}({}{volatile}{constant})", access.align)
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for slot in &self.slots {
            writeln!(f, "slot {} {}", slot.size, slot.align)?;
        }
        for block in self.all_blocks() {
            write!(f, "{block}")?;
            for &param in &self[block].params {
                write!(f, " v{}:{}", param.0, self[param].ty)?;
            }
            writeln!(f)?;
            for &value in &self[block].body {
                let (op, args) = (self[value].op, self.operands(&self[value].args));
                match self[value].ty {
                    Type::Void => writeln!(f, "  {op}{args}")?,
                    ty => writeln!(f, "  v{}:{ty} = {op}{args}", value.0)?,
                }
            }
            let args = self.operands(self[block].end.args());
            match &self[block].end {
                End::Jump(next, _) => writeln!(f, "  jump {next}{args}")?,
                End::Branch(_, [yes, no]) => writeln!(f, "  branch{args} {yes} {no}")?,
                End::Call { function, next, .. } => writeln!(f, "  call {function} {next}{args}")?,
                End::Return(_) => writeln!(f, "  return{args}")?,
                End::Exit => writeln!(f, "  exit")?,
            }
        }
        Ok(())
    }
}
