//! C++ and Rust names as their sources spell them.

use cpp_demangle::{DemangleOptions, Symbol};
use std::fmt::{self, Write};

/// A short mangled name can stand for an exponentially long one.
const LONGEST: usize = 1 << 16;

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        (self.0.len() <= LONGEST).then_some(()).ok_or(fmt::Error)
    }
}

/// `name` demangled, or as it is if it is not mangled.
pub fn demangle(name: &str) -> String {
    let mut text = Bounded(String::new());
    let written = match rustc_demangle::try_demangle(name) {
        Ok(rust) if name.starts_with('_') => write!(text, "{rust:#}"),
        // Without the prefix, a kernel called `f` would read as the type `float`.
        _ if name.starts_with("_Z") => Symbol::new(name)
            .map_err(|_| fmt::Error)
            .and_then(|symbol| symbol.structured_demangle(&mut text, &DemangleOptions::new())),
        _ => Err(fmt::Error),
    };
    match written {
        // SYCL names a kernel after a type.
        Ok(()) => text.0.trim_start_matches("typeinfo name for ").into(),
        Err(_) => name.into(),
    }
}

/// The demangled name without its parameters, or a template's return type.
pub fn short_name(name: &str) -> String {
    let demangled = demangle(name);
    let mut depth: i32 = 0;
    let opens_parameters = |character: char| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        character == '(' && depth == 0
    };
    let end = demangled
        .rfind(opens_parameters)
        .filter(|_| demangled.ends_with(')'));
    demangled[..end.unwrap_or(demangled.len())]
        .trim_start_matches("void ")
        .into()
}

#[test]
fn names_of_each_language_are_demangled() {
    for (name, expected) in [
        (
            "_Z5saxpyfPKfPfj",
            "saxpy(float, float const*, float*, unsigned int)",
        ),
        ("_ZN4math5scaleEPf", "math::scale(float*)"),
        ("_ZTSN4demo6KernelE", "demo::Kernel"),
        ("_ZN7kernels3add17h0123456789abcdefE", "kernels::add"),
        ("_RNvCs1234_7kernels3add", "kernels::add"),
        ("f", "f"),
        ("_Znonsense", "_Znonsense"),
    ] {
        assert_eq!(demangle(name), expected);
    }
}

#[test]
fn short_names_have_no_signature() {
    assert_eq!(short_name("_Z4fillIfEvPT_"), "fill<float>");
    assert_eq!(short_name("_Z5applyPFviE"), "apply");
    assert_eq!(short_name("plain"), "plain");
}
