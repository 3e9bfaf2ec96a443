//! PTX text to a program. Variables are allocated on the way, so every name becomes a number.

use super::instruction::{Action, Instruction, Operand, Type};
use super::{
    DYNAMIC_BASE, Kernel, LOCAL_BASE, PARAM_BASE, Program, SHARED_BASE, SPECIAL_REGISTERS,
};
use crate::memory::{self, Kind};
use std::collections::HashMap;
use std::sync::Arc;

/// The error is the compiler's log.
type Result<T = ()> = std::result::Result<T, String>;

/// How the log starts if a variable does not fit into the GPU's memory.
pub const NO_ROOM: &str = "no room for";

struct Parser<'a> {
    /// Each with its line.
    tokens: Vec<(&'a str, usize)>,
    next: usize,
    names: HashMap<String, Operand>,
}

struct Declaration<'a> {
    name: &'a str,
    element: Type,
    align: usize,
    bytes: usize,
}

fn tokenize(text: &str) -> Vec<(&str, usize)> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || "_$%.\"".contains(c);
    let mut tokens = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let mut rest = line.split("//").next().unwrap_or_default().trim();
        while let Some(first) = rest.chars().next() {
            let length = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
            let (token, after) = rest.split_at(length.max(first.len_utf8()));
            tokens.push((token, number));
            rest = after.trim_start();
        }
    }
    tokens
}

pub fn parse(text: &str) -> Result<Program> {
    let mut parser = Parser {
        tokens: tokenize(text),
        next: 0,
        names: HashMap::new(),
    };
    let mut program = Program::default();
    // Shared variables outside a kernel are counted for every kernel.
    let mut shared_bytes: usize = 0;
    while parser.next < parser.tokens.len() {
        match parser.take()? {
            ".version" | ".target" | ".address_size" => _ = parser.take()?,
            ".visible" | ".weak" | ".extern" | ";" => {}
            ".global" | ".const" => parser.variable(&mut program)?,
            ".shared" => _ = parser.place(SHARED_BASE, &mut shared_bytes)?,
            ".entry" if parser.skip_prototype() => {}
            ".entry" => {
                let outer = parser.names.clone();
                program.kernels.push(Arc::new(parser.kernel(shared_bytes)?));
                parser.names = outer;
            }
            _ => return parser.refuse("directive"),
        }
    }
    Ok(program)
}

impl<'a> Parser<'a> {
    fn refuse<T>(&self, expected: &str) -> Result<T> {
        let (token, line) = self.tokens[self.next - 1];
        Err(format!(
            "line {line}; error: '{token}' is no {expected} that the stand-in knows"
        ))
    }

    fn take(&mut self) -> Result<&'a str> {
        let (token, _) = self
            .tokens
            .get(self.next)
            .ok_or("error: the text ends early")?;
        self.next += 1;
        Ok(token)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        let is_next = self
            .tokens
            .get(self.next)
            .is_some_and(|(token, _)| *token == wanted);
        self.next += usize::from(is_next);
        is_next
    }

    fn operand(&mut self) -> Result<Operand> {
        let is_negative = self.eat("-");
        let token = self.take()?;
        let token = token
            .strip_suffix('U')
            .filter(|_| token.starts_with(char::is_numeric))
            .unwrap_or(token);
        let number: Option<u64> = match token.split_at_checked(2) {
            Some(("0x" | "0f" | "0F" | "0d" | "0D", digits)) => {
                u64::from_str_radix(digits, 16).ok()
            }
            _ => token.parse().ok(),
        };
        match (number, self.names.get(token)) {
            (Some(number), _) if is_negative => Ok(Operand::Constant(number.wrapping_neg())),
            (Some(number), _) => Ok(Operand::Constant(number)),
            (None, Some(named)) => Ok(*named),
            (None, None) => self.refuse("symbol"),
        }
    }

    fn constant(&mut self) -> Result<u64> {
        match self.operand()? {
            Operand::Constant(value) => Ok(value),
            Operand::Register(_) => self.refuse("constant"),
        }
    }

    fn declaration(&mut self) -> Result<Declaration<'a>> {
        let (mut element, mut align, mut is_pointer): (Option<Type>, usize, bool) =
            (None, 1, false);
        let name = loop {
            let token = self.take()?;
            match token.strip_prefix('.') {
                // After `.ptr`, the alignment is the target's.
                Some("align") if is_pointer => _ = self.constant()?,
                Some("align") => align = self.constant()? as usize,
                Some("ptr") => is_pointer = true,
                Some(word) => element = element.or(Type::parse(word)),
                None => break token,
            }
        };
        let Some(element) = element else {
            return self.refuse("declaration");
        };
        let mut bytes = element.bytes();
        while self.eat("[") {
            bytes *= if self.eat("]") {
                0
            } else {
                self.constant()? as usize
            };
            self.eat("]");
        }
        Ok(Declaration {
            name,
            element,
            align: align.max(element.bytes()),
            bytes,
        })
    }

    /// Puts a variable after the `used` bytes of a window, and returns its offset.
    fn place(&mut self, base: u64, used: &mut usize) -> Result<usize> {
        let Declaration {
            name, align, bytes, ..
        } = self.declaration()?;
        let offset = used.next_multiple_of(align);
        let mut address = DYNAMIC_BASE;
        if bytes > 0 {
            (address, *used) = (base + offset as u64, offset + bytes);
        }
        self.names.insert(name.into(), Operand::Constant(address));
        Ok(offset)
    }

    fn variable(&mut self, program: &mut Program) -> Result {
        let Declaration {
            name,
            element,
            bytes,
            ..
        } = self.declaration()?;
        let mut initial: Vec<u8> = Vec::new();
        while !self.eat(";") {
            if !["=", "{", "}", ",", "generic", "(", ")"]
                .iter()
                .any(|mark| self.eat(mark))
            {
                initial.extend(&self.constant()?.to_le_bytes()[..element.bytes()]);
            }
        }
        let address =
            memory::allocate(Kind::Variable, bytes).map_err(|_| format!("{NO_ROOM} {name}"))?;
        initial.resize(bytes, 0);
        // SAFETY: the allocation holds `bytes`.
        unsafe { memory::storage(address).copy_from(initial.as_ptr(), bytes) };
        program.variables.insert(name.into(), (address, bytes));
        self.names
            .insert(name.into(), Operand::Constant(address as u64));
        Ok(())
    }

    /// Passes over a kernel that is only declared here. Its address, which nothing can call, is 0.
    fn skip_prototype(&mut self) -> bool {
        let rest = &self.tokens[self.next..];
        let end = rest
            .iter()
            .position(|(token, _)| matches!(*token, ";" | "{"));
        let Some(end) = end.filter(|end| rest[*end].0 == ";") else {
            return false;
        };
        self.names.insert(rest[0].0.into(), Operand::Constant(0));
        self.next += end;
        true
    }

    fn add_register(&mut self, kernel: &mut Kernel, name: String) {
        self.names.insert(name, Operand::Register(kernel.registers));
        kernel.registers += 1;
    }

    fn kernel(&mut self, mut shared_bytes: usize) -> Result<Kernel> {
        let (name, most_items) = (self.take()?.into(), crate::devices::GROUP_ITEMS);
        let mut kernel = Kernel {
            name,
            most_items,
            ..Kernel::default()
        };
        for name in SPECIAL_REGISTERS {
            for axis in ["x", "y", "z"] {
                self.add_register(&mut kernel, format!("{name}.{axis}"));
            }
        }
        let mut labels: HashMap<&str, usize> = HashMap::new();
        let mut branches: Vec<(usize, &str)> = Vec::new();
        let (mut param_bytes, mut depth): (usize, usize) = (0, 0);
        loop {
            match self.take()? {
                "(" | ")" | "," | ";" => {}
                "{" => depth += 1,
                "}" if depth <= 1 => break,
                "}" => depth -= 1,
                ".param" => kernel
                    .params
                    .push(self.place(PARAM_BASE, &mut param_bytes)?..param_bytes),
                ".shared" => _ = self.place(SHARED_BASE, &mut shared_bytes)?,
                ".local" => _ = self.place(LOCAL_BASE, &mut kernel.local_bytes)?,
                ".reg" => self.registers(&mut kernel)?,
                ".pragma" => _ = self.take()?,
                ".reqnctapercluster" => kernel.cluster_width = self.constant()? as u32,
                ".maxntid" | ".reqntid" => {
                    kernel.most_items = self.constant()? as u32;
                    while self.eat(",") {
                        kernel.most_items *= self.constant()? as u32;
                    }
                }
                label if self.eat(":") => _ = labels.insert(label, kernel.code.len()),
                first => {
                    let instruction = self.instruction(first)?;
                    if matches!(instruction.action, Action::Branch) {
                        branches.push((kernel.code.len(), self.take()?));
                    }
                    kernel.code.push(instruction);
                }
            }
        }
        for (at, label) in branches {
            let target = labels
                .get(label)
                .ok_or(format!("error: there is no label '{label}'"))?;
            kernel.code[at]
                .operands
                .push(Operand::Constant(*target as u64));
        }
        kernel.shared_bytes = shared_bytes as u32;
        Ok(kernel)
    }

    fn registers(&mut self, kernel: &mut Kernel) -> Result {
        self.take()?;
        loop {
            let name = self.take()?;
            if self.eat("<") {
                (0..self.constant()?)
                    .for_each(|index| self.add_register(kernel, format!("{name}{index}")));
                self.eat(">");
            } else {
                self.add_register(kernel, name.into());
            }
            if !self.eat(",") {
                return Ok(());
            }
        }
    }

    /// A branch's label is left for the caller.
    fn instruction(&mut self, mut name: &'a str) -> Result<Instruction> {
        let mut guard: Option<(usize, bool)> = None;
        if name == "@" {
            let wanted = !self.eat("!");
            let Operand::Register(register) = self.operand()? else {
                return self.refuse("predicate");
            };
            (guard, name) = (Some((register, wanted)), self.take()?);
        }
        let Some(mut instruction) = Instruction::decode(name) else {
            return self.refuse("instruction");
        };
        instruction.guard = guard;
        let takes_vectors = matches!(instruction.action, Action::Load | Action::Store);
        while !matches!(instruction.action, Action::Branch) && !self.eat(";") {
            if self.eat("[") {
                instruction.address.0 = self.operand()?;
                if self.eat("+") {
                    instruction.address.1 = self.constant()?;
                }
                self.eat("]");
            } else if !(self.eat(",") || takes_vectors && (self.eat("{") || self.eat("}"))) {
                instruction.operands.push(self.operand()?);
            }
        }
        Ok(instruction)
    }
}
