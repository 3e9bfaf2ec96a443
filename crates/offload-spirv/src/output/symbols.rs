//! The names that kernels and variables have in an output. No other text of a module gets there.

use super::Symbol;
use crate::Options;
use crate::error::{Result, bail};
use crate::ir::Program;

/// How much of a name a symbol repeats, so that a profiler's user can tell which kernel it is.
const MOST_LETTERS: usize = 200;

/// Identifiers of C, in the order of a program's kernels and variables.
pub(super) struct Symbols {
    pub kernels: Vec<String>,
    pub variables: Vec<String>,
}

impl Symbols {
    pub fn new(program: &Program, options: &Options) -> Result<Self> {
        let symbol = |kind: &str, index: usize, name: Option<&str>| {
            let is_plain = |letter: &char| letter.is_ascii_alphanumeric() || *letter == '_';
            match name {
                None => Ok(format!("offload_{kind}{index}_")),
                Some(name) if !options.is_ahead_of_time => {
                    let letters = name.chars().filter(is_plain).take(MOST_LETTERS);
                    Ok(format!("{kind}{index}_{}", letters.collect::<String>()))
                }
                Some(name) => {
                    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
                    if !starts_well || !name.chars().all(|letter| is_plain(&letter)) {
                        bail!(
                            Unsupported,
                            "the name `{}` has more than ASCII letters, digits and `_`; rename it",
                            name.escape_debug()
                        );
                    }
                    Ok(name.to_owned())
                }
            }
        };
        let kernels = (program.kernels.iter().enumerate())
            .map(|(index, kernel)| symbol("k", index, Some(&kernel.interface.name)));
        let variables = (program.variables.iter().enumerate())
            .map(|(index, variable)| symbol("v", index, variable.name.as_deref()));
        Ok(Self {
            kernels: kernels.collect::<Result<_>>()?,
            variables: variables.collect::<Result<_>>()?,
        })
    }

    /// The kernels, and the variables that the host can reach.
    pub fn exported(&self, program: &Program) -> (Vec<Symbol>, Vec<Symbol>) {
        let both = |name: &String, symbol: &String| Symbol {
            name: name.clone(),
            symbol: symbol.clone(),
        };
        let kernels = (program.kernels.iter().zip(&self.kernels))
            .map(|(kernel, symbol)| both(&kernel.interface.name, symbol));
        let variables = (program.variables.iter().zip(&self.variables))
            .filter_map(|(variable, symbol)| Some(both(variable.name.as_ref()?, symbol)));
        (kernels.collect(), variables.collect())
    }
}
