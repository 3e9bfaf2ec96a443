//! Which of the user's flags go to which of clang's runs.

use crate::machine::PTX_FLAG;
use std::ffi::OsString;
use std::slice;

/// The flags without those that choose the kind of output, which are for the last step alone.
pub(crate) fn before_last_step(flags: &[OsString]) -> Vec<OsString> {
    select(flags, |flag| {
        !matches!(flag, "-S" | "-c") && !flag.starts_with("-emit-")
    })
}

/// The flags that describe the processor. Only they apply to our own sources, which `-ffast-math` or a
/// macro could break.
pub(crate) fn for_processor(flags: &[OsString]) -> Vec<OsString> {
    select(flags, |flag| {
        flag.starts_with("-m") && !flag.starts_with("-mlink")
    })
}

pub(crate) fn name_ptx_version(flags: &[OsString]) -> bool {
    !select(flags, |flag| flag.starts_with(PTX_FLAG)).is_empty()
}

pub(crate) fn turn_optimisation_off(flags: &[OsString]) -> bool {
    let levels = select(flags, |flag| flag.starts_with("-O"));
    levels.last().is_some_and(|level| level == "-O0")
}

pub(crate) fn ask_for_debug_information(flags: &[OsString]) -> bool {
    let levels = select(flags, |flag| flag.starts_with("-g"));
    levels.last().is_some_and(|level| level != "-g0")
}

/// A flag that asks for code that a person or a tool can follow, or for an output that is no image.
#[cfg(feature = "spirv")]
pub(crate) fn for_inspection(flags: &[OsString]) -> Option<OsString> {
    let starts = [
        "-fsanitize=",
        "-fprofile",
        "-finstrument",
        "-fxray",
        "-emit-",
        "-flto",
    ];
    let others = select(flags, |flag| {
        matches!(flag, "-S" | "-c" | "-pg" | "--coverage")
            || starts.iter().any(|it| flag.starts_with(it))
    });
    let debug = ask_for_debug_information(flags).then(|| "-g".into());
    debug
        .or(turn_optimisation_off(flags).then(|| "-O0".into()))
        .or(others.last().cloned())
}

/// The flags that `is_wanted` picks. One that is passed on to a part of clang stays with its `-Xclang` or `-mllvm`.
fn select(mut flags: &[OsString], is_wanted: impl Fn(&str) -> bool) -> Vec<OsString> {
    let mut selected: Vec<OsString> = Vec::new();
    while let Some(first) = flags.first() {
        let is_pair = first == "-Xclang" || first == "-mllvm";
        let whole = flags
            .get(..2)
            .filter(|_| is_pair)
            .unwrap_or(slice::from_ref(first));
        if whole
            .last()
            .is_some_and(|flag| is_wanted(&flag.to_string_lossy()))
        {
            selected.extend_from_slice(whole);
        }
        flags = &flags[whole.len()..];
    }
    selected
}
