//! The names and source lines that compilers pass. They have contents only with debug information.

use offload_image::names::short_name;
use offload_support::text::escaped;
use std::ffi::{CStr, c_char};
use std::fmt::{self, Display};
use std::sync::atomic::{AtomicU32, Ordering};

/// What a compiler writes in place of a name that it does not know.
const UNKNOWN: &str = "unknown";
/// What flang writes in place of a construct's file.
const FLANG_MODULE: &str = "FIRModule";

/// libomp's `ident_t`.
#[repr(C)]
struct Ident {
    _flags: [i32; 4],
    /// `;file;function;line;column;;`
    text: *const c_char,
}

/// Where a construct stands. It is null, or points to an [`Ident`] of the calling code.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Location(usize);

/// A list item of a clause. It is null, or points to `;item;file;line;column;;` in the calling code.
/// Flang puts the file before the item.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Name(usize);

/// The first three fields of `text`, made safe for a terminal, if the compiler knew the first.
///
/// # Safety
/// `text` is null or a C string.
unsafe fn fields(text: *const c_char) -> Option<[String; 3]> {
    // SAFETY: the caller's promise.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })?;
    let text = escaped(&text.to_string_lossy(), &[]);
    // The first field may itself hold a semicolon, so the others are counted from the end.
    let mut from_end = text.strip_prefix(';')?.strip_suffix(";;")?.rsplitn(4, ';');
    let [_column, line, second, first] = std::array::from_fn(|_| from_end.next());
    let first = first.filter(|first| ![UNKNOWN, ""].contains(first))?;
    Some([first, second?, line?].map(String::from))
}

impl Location {
    /// Its file and line, as `main.c:12`. For Fortran the procedure stands in for the file.
    pub fn line(self) -> Option<String> {
        // SAFETY: a location comes only from a compiler's call, and `Origin` forgets a stale one.
        let [file, function, line] = unsafe { fields((self.0 as *const Ident).as_ref()?.text) }?;
        let place = if file == FLANG_MODULE { function } else { file };
        Some(format!("{place}:{line}"))
    }
}

impl Name {
    /// The item as the source spells it, such as `a[0:n]`.
    pub fn text(self) -> Option<String> {
        // SAFETY: a name comes only from a compiler's call, and `Origin` forgets a stale one.
        let [first, second, _line] = unsafe { fields(self.0 as *const c_char) }?;
        // The member `s.f` also ends like a Fortran file, but then the second field is a file's name.
        let is_fortran = (first.rsplit_once('.')).is_some_and(|it| it.1.starts_with(['f', 'F']))
            && !second.contains('.');
        Some(if is_fortran { second } else { first }).filter(|item| item != UNKNOWN)
    }
}

/// Names a region by its source line, as `main.c:12`. Without debug information it is `saxpy:12`, from
/// the function and line that a compiler puts into the `symbol`.
pub fn region_label(location: Location, symbol: &str) -> String {
    let from_symbol = || {
        // Two numbers that stand for the file come first, and a count may follow the line.
        let rest = symbol
            .strip_prefix("__omp_offloading_")?
            .splitn(3, '_')
            .nth(2)?;
        let (function, line) = rest.rsplit_once("_l")?;
        // In flang's symbols, capital letters separate the scopes' names, which are in lower case.
        let function = match function.starts_with("_Q") {
            true => function.rsplit(char::is_uppercase).next()?,
            false => function,
        };
        Some(format!(
            "{}:{}",
            short_name(function),
            line.split('_').next()?
        ))
    };
    (location.line()).unwrap_or_else(|| escaped(&from_symbol().unwrap_or(symbol.into()), &[]))
}

/// Counts the libraries that have been closed, and with them their names and locations.
static CLOSED_LIBRARIES: AtomicU32 = AtomicU32::new(0);

/// Makes every [`Origin`] so far anonymous. Call it before a library's memory goes away.
pub fn forget_origins() {
    CLOSED_LIBRARIES.fetch_add(1, Ordering::AcqRel);
}

/// A list item and its construct, in a form that can be kept after the call.
#[derive(Clone, Copy)]
pub struct Origin {
    name: Name,
    location: Location,
    closed_libraries: u32,
}

impl Origin {
    #[inline]
    pub fn new(name: Name, location: Location) -> Self {
        Self {
            name,
            location,
            closed_libraries: CLOSED_LIBRARIES.load(Ordering::Acquire),
        }
    }

    fn is_readable(&self) -> bool {
        self.closed_libraries == CLOSED_LIBRARIES.load(Ordering::Acquire)
    }
}

/// Reads as "`a[0:n]` at main.c:12".
impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = self.is_readable().then_some(self);
        match known.and_then(|it| it.name.text()) {
            Some(name) => write!(f, "`{name}`")?,
            None => write!(f, "an unnamed variable")?,
        }
        (known.and_then(|it| it.location.line())).map_or(Ok(()), |line| write!(f, " at {line}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_the_item_as_harmless_text() {
        for (given, expected) in [
            (c";a[0:n];main.c;3;9;;", Some("a[0:n]")),
            (c";a[0:({ n; })];main.c;3;9;;", Some("a[0:({ n; })]")),
            (c";\x1b[2J;main.c;3;9;;", Some("\\u{1b}[2J")),
            (c";unknown;unknown;0;0;;", None),
            (c";s.f;main.c;3;9;;", Some("s.f")),
            (c";src/heat.F90;grid%u(1:n);3;9;;", Some("grid%u(1:n)")),
            (c";heat.f;unknown;3;9;;", None),
            (c";;", None),
            (c"", None),
        ] {
            assert_eq!(Name(given.as_ptr().addr()).text().as_deref(), expected);
        }
        assert_eq!(Name::default().text(), None);
    }

    #[test]
    fn a_region_without_debug_information_is_named_by_its_symbol() {
        for (symbol, expected) in [
            ("__omp_offloading_fe00_2a_add_lists_l12", "add_lists:12"),
            ("__omp_offloading_fe00_2a_main_l12_1", "main:12"),
            (
                "__omp_offloading_fe00_2a__ZN4mesh6smoothEi_l7",
                "mesh::smooth:7",
            ),
            (
                "__omp_offloading_fe00_2a__QMheatPtake_step_l9",
                "take_step:9",
            ),
            ("saxpy", "saxpy"),
        ] {
            assert_eq!(region_label(Location::default(), symbol), expected);
        }
    }
}
