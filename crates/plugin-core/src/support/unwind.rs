use crate::{Error, Result, error};
use std::any::Any;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

/// Runs user code, and turns its panic into an error that names it as `what`.
#[inline(always)]
pub fn catch_panic<T>(what: impl Display, run: impl FnOnce() -> T) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(run)).map_err(|payload| describe(&what, payload))
}

#[cold]
fn describe(what: &dyn Display, payload: Box<dyn Any + Send>) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied());
    let error = error!(
        Panicked,
        "{what} panicked: {}",
        text.unwrap_or("no message")
    );
    if text.is_none() {
        // An unknown payload's destructor could panic in turn.
        std::mem::forget(payload);
    }
    error
}
