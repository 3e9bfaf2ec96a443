//! What every exported function does around its own work.

use crate::arguments::Argument;
use crate::enums::Code;
use crate::failure::{Failure, Published, Result};
use plugin_core::support::catch_panic;
use std::fmt::{self, Display};
use std::io::Write;

/// `ol_result_t`.
pub type Outcome = Option<&'static Published>;

/// The reply of a function that gives nothing back.
pub struct Done;

impl Display for Done {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

/// Defines exported functions and their `WithCodeLoc` twins. The order of checks is the original's:
/// `olInit` was called, the `refuse` conditions, null handles, null pointers.
#[macro_export]
macro_rules! export {
    ($(
        $(#[$attribute:meta])*
        fn $name:ident($($parameter:ident: $kind:ty),* $(,)?)
        $(, refuse($condition:expr, $code:ident, $details:literal))*
        $body:block
    )*) => {$(
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: $kind),*) -> $crate::entry::Outcome {
            let work = || {
                $crate::fork::check(stringify!($name))?;
                if const { $crate::entry::needs_init(stringify!($name)) } {
                    $crate::lifetime::check_started(stringify!($name))?;
                } else {
                    $crate::fork::watch();
                }
                $(if $condition {
                    return Err($crate::entry::refusal($crate::enums::Code::$code, $details));
                })*
                for _code in $crate::entry::NULL_CODES {
                    $($crate::entry::check_null($parameter, stringify!($parameter), _code)?;)*
                }
                $body
            };
            $crate::entry::run(stringify!($name), work, |_reply| {
                vec![$((stringify!($parameter), $crate::arguments::Argument::trace($parameter, _reply))),*]
            })
        }

        const _: () = {
            // The original does nothing with the location either.
            #[unsafe(export_name = concat!(stringify!($name), "WithCodeLoc"))]
            extern "C" fn twin($($parameter: $kind,)* _location: usize) -> $crate::entry::Outcome {
                $name($($parameter),*)
            }
        };
    )*};
}

/// Binaries are registered by constructors, and unregistered by destructors.
pub const fn needs_init(function: &str) -> bool {
    !matches!(
        function.as_bytes(),
        b"olInit" | b"olxRegisterBinary" | b"olxUnregisterBinary"
    )
}

pub const NULL_CODES: [Code; 2] = [Code::INVALID_NULL_HANDLE, Code::INVALID_NULL_POINTER];

#[cold]
pub fn refusal(code: Code, condition: impl Display) -> Failure {
    Failure::new(code, format_args!("validation failure: {condition}"))
}

#[cold]
fn null_refusal(code: Code, name: &str) -> Failure {
    refusal(code, format_args!("NULL == {name}"))
}

#[inline]
pub fn check_null(argument: impl Argument, name: &str, code: Code) -> Result {
    if argument.null_error() == Some(code) {
        return Err(null_refusal(code, name));
    }
    Ok(())
}

type Shown = Vec<(&'static str, String)>;

/// Does the `work` of the function `name`, keeps panics from C, and traces the call.
#[inline]
pub fn run<R: Display>(
    name: &'static str,
    work: impl FnOnce() -> Result<R>,
    show: impl FnOnce(Option<&dyn Display>) -> Shown,
) -> Outcome {
    let was_tracing = crate::lifetime::is_tracing();
    let result = catch_panic(name, work).unwrap_or_else(|panic| Err(panic.into()));
    if was_tracing || crate::lifetime::is_tracing() {
        std::hint::cold_path();
        let reply = result.as_ref().ok().map(|reply| reply as &dyn Display);
        trace(name, show(reply), result.as_ref().err());
    }
    result.err().map(|failure| failure.publish())
}

#[cold]
fn trace(name: &str, arguments: Shown, failure: Option<&Failure>) {
    let assign = |(name, value): (&str, String)| format!(".{name} = {value}");
    let arguments: Vec<String> = arguments.into_iter().map(assign).collect();
    let end = failure.map_or("OL_SUCCESS".into(), |Failure { code, details }| {
        format!("{code}\n     *Error Details* {details} ")
    });
    // One write keeps the lines of different threads apart.
    let line = format!("---> {name}({})-> {end}\n", arguments.join(", "));
    _ = std::io::stderr().write_all(line.as_bytes());
}
