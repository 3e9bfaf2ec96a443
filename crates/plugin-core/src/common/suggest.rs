use crate::{Error, error};

/// Long names are compared by their start alone, since the cost is quadratic.
const COMPARED_CHARS: usize = 128;

/// The error for a `what` called `name` that is not among `known`, with the nearest of those.
pub(crate) fn unknown_name<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a str>,
) -> Error {
    let folded = |name: &str| {
        name.chars()
            .take(COMPARED_CHARS)
            .collect::<String>()
            .to_lowercase()
    };
    let wanted = folded(name);
    // A mangled name holds the plain one, after its length.
    let mangled = format!("{}{name}", name.len());
    let distance = |known: &&str| {
        (
            !known.contains(&mangled),
            strsim::osa_distance(&wanted, &folded(known)),
        )
    };
    let hint = match known.min_by_key(distance) {
        Some(nearest) => format!("the nearest name is `{}`", nearest.escape_debug()),
        None => format!("there are no {what}s"),
    };
    error!(
        NotFound,
        "no {what} is called `{}`; {hint}",
        name.escape_debug()
    )
}
