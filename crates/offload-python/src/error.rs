//! The exceptions that the engine's errors become. `_errors.py` defines their classes.

use plugin_core::{Error, ErrorKind};
use pyo3::exceptions::{PyBufferError, PyOverflowError, PyTypeError, PyValueError};
use pyo3::import_exception;
use pyo3::prelude::*;
use std::fmt::Display;

import_exception!(offload._errors, ArgumentError);
import_exception!(offload._errors, CompileError);
import_exception!(offload._errors, DeviceError);
import_exception!(offload._errors, DoesNotFitError);
import_exception!(offload._errors, FileError);
import_exception!(offload._errors, ForkError);
import_exception!(offload._errors, NotFoundError);
import_exception!(offload._errors, OutOfMemoryError);
import_exception!(offload._errors, UnsupportedError);

/// Makes an exception of the class `$class`, with a formatted text.
macro_rules! exception {
    ($class:ty, $($text:tt)*) => {
        <$class>::new_err(format!($($text)*))
    };
}
pub(crate) use exception;

/// Turns the engine's errors into exceptions.
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T, Error> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(to_exception)
    }
}

#[cold]
fn to_exception(error: Error) -> PyErr {
    let text = error.to_string();
    match error.kind() {
        ErrorKind::InvalidArgument => ArgumentError::new_err(text),
        ErrorKind::NotFound => NotFoundError::new_err(text),
        ErrorKind::DoesNotFit => DoesNotFitError::new_err(text),
        ErrorKind::InvalidImage | ErrorKind::Io => FileError::new_err(text),
        ErrorKind::BuildFailed => CompileError::new_err(text),
        ErrorKind::OutOfMemory => OutOfMemoryError::new_err(text),
        ErrorKind::Unsupported => UnsupportedError::new_err(text),
        // Python code never runs in a host callback, so the wrong context is a forked child.
        ErrorKind::WrongContext => exception!(
            ForkError,
            "{text}. With multiprocessing, choose the start method \"spawn\""
        ),
        _ => DeviceError::new_err(text),
    }
}

/// Puts `subject` in front of the text of an exception that a wrong value has caused.
#[cold]
pub fn about(py: Python<'_>, error: PyErr, subject: impl Display) -> PyErr {
    let text = format!("{subject}: {}", error.value(py));
    let is_plain = |class| error.get_type(py).is(class);
    if is_plain(py.get_type::<PyBufferError>()) {
        return PyValueError::new_err(text);
    }
    let classes = [
        py.get_type::<PyTypeError>(),
        py.get_type::<PyValueError>(),
        py.get_type::<PyOverflowError>(),
        py.get_type::<UnsupportedError>(),
    ];
    match classes.into_iter().any(is_plain) {
        true => PyErr::from_type(error.get_type(py), text),
        false => error,
    }
}

/// The name of the type of `value`, such as `numpy.ndarray`.
#[cold]
pub fn type_name(value: &Bound<'_, PyAny>) -> String {
    let name = value.get_type().fully_qualified_name();
    name.map_or_else(|_| "object".into(), |name| name.to_string())
}

/// `lengths` as Python writes a tuple of them.
#[cold]
pub fn as_tuple(lengths: &[impl ToString]) -> String {
    let lengths: Vec<String> = lengths.iter().map(ToString::to_string).collect();
    let comma = if lengths.len() == 1 { "," } else { "" };
    format!("({}{comma})", lengths.join(", "))
}
