//! PTX text to a program. Variables are allocated on the way, so every name becomes a number.

use super::body::{self, SharedVariables};
use super::instruction::Operand;
use super::tokens::{Declaration, Result, Tokens};
use super::{Code, FUNCTION_BASE, Function, Kernel, PARAM_BASE, Program, SHARED_BASE};
use crate::memory::{self, Kind};
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

/// How the log starts if a variable does not fit into the GPU's memory.
pub const NO_ROOM: &str = "no room for";

struct Parser<'a> {
    tokens: Tokens<'a>,
    code: Code,
    kernels: Vec<Kernel>,
    shared: SharedVariables,
    /// Every kernel, even one that is only declared. Its address can be taken, but nothing calls it.
    entries: BTreeSet<usize>,
    /// The functions whose addresses are in variables. Any kernel may call them.
    stored_functions: BTreeSet<usize>,
}

pub fn parse(text: &str) -> Result<Program> {
    let mut parser = Parser {
        tokens: Tokens::new(text),
        code: Code::default(),
        kernels: Vec::new(),
        shared: SharedVariables::default(),
        entries: BTreeSet::new(),
        stored_functions: BTreeSet::new(),
    };
    let mut program = Program::default();
    while parser.tokens.peek().is_some() {
        let tokens = &mut parser.tokens;
        match tokens.take()? {
            ".version" | ".target" | ".address_size" | "," => _ = tokens.take()?,
            ".visible" | ".weak" | ".extern" | ".common" | ";" => {}
            ".section" => tokens.skip_past("}")?,
            ".global" | ".const" => parser.variable(&mut program)?,
            ".shared" => {
                let variable = tokens.declaration()?;
                tokens
                    .module_names
                    .insert(variable.name, parser.shared.add(&variable));
            }
            ".entry" => parser.function(true)?,
            ".func" => parser.function(false)?,
            _ => return tokens.refuse("directive"),
        }
    }
    let mut kernels = std::mem::take(&mut parser.kernels);
    kernels
        .iter_mut()
        .try_for_each(|kernel| parser.link(kernel))?;
    let code = Arc::new(parser.code);
    let finish = |kernel| {
        Arc::new(Kernel {
            code: Arc::clone(&code),
            ..kernel
        })
    };
    program.kernels = kernels.into_iter().map(finish).collect();
    Ok(program)
}

impl Parser<'_> {
    fn function_at(&self, address: u64) -> Option<usize> {
        let index = address.wrapping_sub(FUNCTION_BASE) as usize;
        (index < self.code.functions.len()).then_some(index)
    }

    /// One value of an initialiser: a number, an address with an offset, or a byte such as `0xFF00(name)`.
    fn initial_value(&mut self) -> Result<u64> {
        let mut value = u64::MAX;
        if !self.tokens.eat("generic") {
            value = match self.tokens.operand()? {
                Operand::Constant(value) => value,
                Operand::Symbol(address) => {
                    self.stored_functions.extend(self.function_at(address));
                    address
                }
                _ => return self.tokens.refuse("constant"),
            };
        }
        if self.tokens.eat("(") {
            value = (self.initial_value()? & value).unbounded_shr(value.trailing_zeros());
            self.tokens.eat(")");
        }
        if self.tokens.eat("+") || self.tokens.peek() == Some("-") {
            value = value.wrapping_add(self.tokens.constant()?);
        }
        Ok(value)
    }

    fn variable(&mut self, program: &mut Program) -> Result {
        let Declaration {
            name,
            element,
            bytes,
            ..
        } = self.tokens.declaration()?;
        // A variable may have been declared as `.extern` ahead of its definition.
        let address = match program.variables.get(name) {
            Some(&(address, declared)) if declared == bytes => address,
            Some(_) => return self.tokens.refuse("variable of the declared size"),
            None => {
                memory::allocate(Kind::Variable, bytes).map_err(|_| format!("{NO_ROOM} {name}"))?
            }
        };
        program.variables.insert(name.into(), (address, bytes));
        self.tokens
            .module_names
            .insert(name, Operand::Constant(address as u64));
        let mut initial: Vec<u8> = Vec::new();
        while !self.tokens.eat(";") {
            if !["=", "{", "}", ","]
                .iter()
                .any(|mark| self.tokens.eat(mark))
            {
                initial.extend(&self.initial_value()?.to_le_bytes()[..element.bytes()]);
            }
        }
        initial.resize(bytes, 0);
        // SAFETY: the allocation holds `bytes`.
        unsafe { memory::storage(address).copy_from(initial.as_ptr(), bytes) };
        Ok(())
    }

    /// Reads a list in brackets, if there is one, and puts its parameters after the `used` bytes.
    fn params(
        &mut self,
        used: &mut usize,
        address: fn(usize) -> Operand,
    ) -> Result<Vec<Range<usize>>> {
        let mut params = Vec::new();
        let mut has_more = self.tokens.eat("(");
        while has_more {
            match self.tokens.take()? {
                ".param" => params.push(body::place(&mut self.tokens, used, address)?),
                "," => {}
                ")" => has_more = false,
                _ => return self.tokens.refuse("parameter"),
            }
        }
        Ok(params)
    }

    /// Reads a kernel or a function, which may be only declared.
    fn function(&mut self, is_kernel: bool) -> Result {
        let mut function = Function::default();
        let results = self.params(&mut function.frame_bytes, Operand::Frame)?;
        function.result = results.into_iter().next().unwrap_or_default();
        let name = self.tokens.take()?;
        function.name = name.into();
        let new = Operand::Symbol(FUNCTION_BASE + self.code.functions.len() as u64);
        let Operand::Symbol(address) = *self.tokens.module_names.entry(name).or_insert(new) else {
            return self.tokens.refuse("name of a function");
        };
        let index = self.function_at(address).unwrap_or_else(|| {
            self.code.functions.push(Function {
                name: name.into(),
                ..Function::default()
            });
            self.code.functions.len() - 1
        });
        let mut kernel = Kernel {
            name: name.into(),
            most_items: crate::devices::GROUP_ITEMS,
            function: index,
            ..Kernel::default()
        };
        if is_kernel {
            self.entries.insert(index);
            kernel.params = self.params(&mut 0, |offset| {
                Operand::Constant(PARAM_BASE + offset as u64)
            })?;
        } else {
            function.params = self.params(&mut function.frame_bytes, Operand::Frame)?;
        }
        self.attributes(&mut kernel)?;
        if self.tokens.eat("{") {
            body::read(
                &mut self.tokens,
                &mut function,
                &mut self.code.instructions,
                &mut self.shared,
            )?;
            self.code.functions[index] = function;
            self.kernels.extend(is_kernel.then_some(kernel));
        }
        self.tokens.function_names.clear();
        Ok(())
    }

    fn attributes(&mut self, kernel: &mut Kernel) -> Result {
        let tokens = &mut self.tokens;
        while !matches!(tokens.peek(), Some("{" | ";")) {
            match tokens.take()? {
                ".noreturn" => {}
                ".pragma" => tokens.skip_past(";")?,
                ".minnctapersm" | ".maxnreg" | ".maxclusterrank" => _ = tokens.constant()?,
                ".reqnctapercluster" => kernel.cluster_width = tokens.constant()? as u32,
                ".maxntid" | ".reqntid" => {
                    kernel.most_items = tokens.constant()? as u32;
                    while tokens.eat(",") {
                        kernel.most_items *= tokens.constant()? as u32;
                    }
                }
                _ => return tokens.refuse("directive"),
            }
        }
        Ok(())
    }

    /// Checks that every function that `kernel` reaches is defined, and adds up their shared variables.
    fn link(&self, kernel: &mut Kernel) -> Result {
        let mut reached = self.stored_functions.clone();
        reached.insert(kernel.function);
        let mut unread: Vec<usize> = reached.iter().copied().collect();
        let mut shared: BTreeSet<usize> = BTreeSet::new();
        while let Some(index) = unread.pop() {
            if index != kernel.function && self.entries.contains(&index) {
                continue;
            }
            let Function { name, body, .. } = &self.code.functions[index];
            if body.is_empty() {
                return Err(format!("error: Unresolved extern function '{name}'"));
            }
            let instructions = self.code.instructions[body.clone()].iter();
            for operand in instructions.flat_map(|it| it.sources.iter().chain([&it.address.0])) {
                if let Operand::Symbol(address) = *operand {
                    let callee = self.function_at(address);
                    unread.extend(callee.filter(|callee| reached.insert(*callee)));
                    shared.insert(address.wrapping_sub(SHARED_BASE) as usize);
                }
            }
        }
        (kernel.shared_bytes, kernel.shared_span) = self.shared.measure(&shared);
        Ok(())
    }
}
