//! Finds the functions and variables that an image uses and nothing defines, so that a build that succeeds loads.

use crate::ir::syntax::{readable, unquote_bytes};
use crate::ir::{Graph, Module};
use crate::machine::Machine;
use crate::passes::Refusal;
use crate::{Error, split};
use std::ffi::CString;

/// Checks the `optimised` module and the `image` that clang made of it. The refusal names a line of `source`.
pub(crate) fn check(
    source: &Module,
    optimised: &Module,
    machine: &Machine,
    image: &Result<Vec<u8>, Error>,
) -> Result<(), Refusal> {
    let undefined = find(optimised, machine, image);
    let Some(first) = undefined.first() else {
        return Ok(());
    };
    let names: Vec<String> = undefined
        .iter()
        .map(|name| format!("`{}`", readable(name)))
        .collect();
    let message = format!(
        "undefined on this target: {}; define it in one of the sources, or call only what the manual's page on kernels lists",
        names.join(", ")
    );
    Err(Refusal::at_use(source, first, message))
}

/// The undefined symbols of `module` that no loader supplies.
fn find(module: &Module, machine: &Machine, image: &Result<Vec<u8>, Error>) -> Vec<String> {
    let graph = Graph::of(module);
    let functions = module
        .functions
        .iter()
        .filter(|one| !one.is_defined() && !one.has_keyword("extern_weak"))
        .filter(|one| !one.name.starts_with(split::PREFIX));
    let variables = module
        .globals
        .iter()
        .filter(|one| one.has_keyword("external") && !one.is_shared());
    let variables: Vec<&String> = variables.map(|one| &one.name).collect();
    let mut undefined: Vec<String> = functions
        .map(|one| &one.name)
        .chain(variables.clone())
        .cloned()
        .collect();
    undefined.retain(|name| !name.starts_with("llvm.") && !graph.users(name).is_empty());
    match (image, machine) {
        // A linker names them as the source does, and the SPIR-V back end by their symbols.
        (Err(error), _) => {
            let log = error.to_string();
            let is_complaint =
                |line: &&str| line.contains("undefined") || line.contains("Unknown function");
            let lines: Vec<&str> = log.lines().filter(is_complaint).collect();
            undefined.retain(|name| {
                lines
                    .iter()
                    .any(|line| names(line, name) || names(line, &readable(name)))
            });
        }
        // The code generator may add calls of its own, so the image is asked.
        (Ok(image), Machine::Nvidia(_) | Machine::Spirv) => {
            undefined.retain(|name| variables.contains(&name) && !name.starts_with("__spirv_"));
            undefined.extend(offload_image::unresolved(image).unwrap_or_default());
        }
        (Ok(_), Machine::Cpu(_)) if !machine.is_host() => {
            undefined.retain(|name| !is_in_c_library(name))
        }
        (Ok(_), _) => undefined.clear(),
    }
    undefined
}

/// Whether `name` stands in `line`, and not only as a part of a longer name.
fn names(line: &str, name: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let mut places = line
        .match_indices(name)
        .map(|(at, _)| (&line[..at], &line[at + name.len()..]));
    places.any(|(before, after)| !before.ends_with(is_in_name) && !after.starts_with(is_in_name))
}

/// Whether this machine's C library has `symbol`. That of another architecture, which is not at hand, then has it too.
fn is_in_c_library(symbol: &str) -> bool {
    let Ok(symbol) = CString::new(unquote_bytes(symbol)) else {
        return false;
    };
    [c"libc.so.6", c"libm.so.6"].iter().any(|library| {
        // SAFETY: both names are C strings, and these libraries are sound to load and are never closed.
        unsafe {
            let library = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
            !library.is_null() && !libc::dlsym(library, symbol.as_ptr()).is_null()
        }
    })
}
