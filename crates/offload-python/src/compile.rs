//! `Device.compile`: Python's arguments, the build on a thread of its own, and its messages.

use crate::error::{CompileError, FileError};
use crate::wait::SIGNAL_PERIOD;
use offload_build::{ErrorKind, Interrupt, Language};
use offload_engine::{Device, Source, SourceBuild};
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyMapping, PyString};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// How long an interrupted thread gets to remove its temporary files.
const TIME_TO_CLEAN_UP: Duration = Duration::from_millis(500);

/// The arguments of `Device.compile`, as Python gave them.
pub struct Arguments<'a, 'py> {
    pub source: &'a Bound<'py, PyAny>,
    pub language: Option<&'a str>,
    pub defines: Option<&'a Bound<'py, PyMapping>>,
    pub include_dirs: Option<&'a Bound<'py, PyAny>>,
    pub flags: Option<&'a Bound<'py, PyAny>>,
}

/// Returns the fat binary of a source for `device`. Clang's warnings become a Python warning.
pub fn compile(device: &Device, arguments: &Arguments<'_, '_>) -> PyResult<Vec<u8>> {
    let py = arguments.source.py();
    let source = source(arguments.source)?;
    let (language, note) = match (arguments.language, &source) {
        (Some(name), _) => (Some(language_named(name)?), String::new()),
        (None, Source::File(_)) => (None, String::new()),
        (None, Source::Text(text)) => {
            let name = language_of_kernels(&String::from_utf8_lossy(text));
            let note =
                format!("\nnote: the source was read as {name}; if it is not, pass `language`");
            (Some(language_named(name)?), note)
        }
    };
    let build = SourceBuild {
        source,
        language,
        flags: flags(arguments)?,
    };
    let (target, interrupt) = (device.info().target.clone(), Interrupt::default());
    let obeyed = interrupt.clone();
    let work = move || build.compile(&target, &obeyed);
    let built = on_thread(py, work, || interrupt.raise())?.map_err(|error| match error.kind() {
        ErrorKind::Io => FileError::new_err(error.to_string()),
        ErrorKind::Refused => CompileError::new_err(format!("{error}{note}")),
        _ => CompileError::new_err(error.to_string()),
    })?;
    if !built.warnings.is_empty() {
        let category = py.import("offload._errors")?.getattr("CompileWarning")?;
        let text = format!("clang says:\n{}", built.warnings);
        (py.import("warnings")?).call_method1("warn", (text, category))?;
    }
    Ok(built.binary)
}

/// Runs `work` on a new thread, and waits for it without the GIL. If a signal's handler raises an
/// exception meanwhile, it calls `stop` and returns that exception.
fn on_thread<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> T + Send + 'static,
    stop: impl FnOnce() + Send,
) -> PyResult<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || _ = sender.send(work()))?;
    py.detach(move || {
        loop {
            let received = receiver.recv_timeout(SIGNAL_PERIOD);
            // A terminal sends Ctrl-C to clang too, whose failure must not hide the interrupt.
            if let Err(exception) = Python::attach(|py| py.check_signals()) {
                stop();
                _ = receiver.recv_timeout(TIME_TO_CLEAN_UP);
                return Err(exception);
            }
            match received {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    let text = "offload's thread has panicked; please report its message";
                    return Err(PyRuntimeError::new_err(text));
                }
            }
        }
    })
}

fn source(given: &Bound<'_, PyAny>) -> PyResult<Source> {
    if let Ok(text) = given.cast::<PyString>() {
        let text = text.to_str()?;
        // No source with a kernel is one line without any of these.
        let is_code = text.trim().contains(['\n', '{', '#', ';']);
        if !is_code && (Path::new(text).extension().is_some() || Path::new(text).exists()) {
            let name = given.repr()?;
            return Err(PyValueError::new_err(format!(
                "`source` is the text of a source, but {name} looks like a file's name; \
                 pass pathlib.Path({name})"
            )));
        }
        return Ok(Source::Text(text.into()));
    }
    if !given.hasattr("__fspath__")? {
        return Err(PyTypeError::new_err(format!(
            "`source` must be a str or a path, not {}; `load` takes code that is compiled already",
            given.get_type().name()?
        )));
    }
    given.extract().map(Source::File)
}

fn language_named(name: &str) -> PyResult<Language> {
    let word = name.to_ascii_lowercase().replace([' ', '-', '_', '.'], "");
    match word.as_str() {
        "c" => Ok(Language::C),
        "c++" | "cpp" | "cxx" | "cc" => Ok(Language::Cpp),
        "cuda" | "cu" | "cudac" | "cudac++" => Ok(Language::Cuda),
        "hip" => Ok(Language::Hip),
        "opencl" | "cl" | "openclc" | "ocl" => Ok(Language::OpenCl),
        _ => Err(PyValueError::new_err(format!(
            "`language` must be \"c\", \"c++\", \"cuda\", \"hip\" or \"opencl\", not {name:?}"
        ))),
    }
}

/// The language whose keyword declares the kernels of `text`.
fn language_of_kernels(text: &str) -> &'static str {
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    match () {
        () if has(&["OFFLOAD_KERNEL", "<offload.h>"]) => "C",
        () if has(&["hip/hip_runtime.h"]) => "HIP",
        () if has(&["__global__"]) => "CUDA",
        () if has(&["__kernel", "kernel void"]) => "OpenCL C",
        () => "C",
    }
}

/// Clang's arguments, in the order that `offload build` gives them.
fn flags(arguments: &Arguments<'_, '_>) -> PyResult<Vec<OsString>> {
    let mut flags: Vec<OsString> = Vec::new();
    for folder in items("include_dirs", arguments.include_dirs)? {
        flags.extend(["-I".into(), folder]);
    }
    let defines = arguments.defines.map(|defines| defines.items());
    for item in defines.transpose()?.into_iter().flatten() {
        let (name, value): (String, Bound<'_, PyAny>) = item.extract()?;
        flags.push(OsString::from(match value.cast::<PyBool>() {
            Ok(truth) => format!("-D{name}={}", u8::from(truth.is_true())),
            Err(_) if value.is_none() => format!("-D{name}"),
            Err(_) => format!("-D{name}={}", value.str()?),
        }));
    }
    flags.extend(items("flags", arguments.flags)?);
    match flags.iter().find(|it| it.as_encoded_bytes().contains(&0)) {
        Some(flag) => Err(PyValueError::new_err(format!(
            "clang's argument {flag:?} has a null character"
        ))),
        None => Ok(flags),
    }
}

/// The strings or paths in the `list` that was passed for the parameter `name`.
fn items(name: &str, list: Option<&Bound<'_, PyAny>>) -> PyResult<Vec<OsString>> {
    let Some(list) = list else {
        return Ok(Vec::new());
    };
    let Ok(items) = list.extract::<Vec<PathBuf>>() else {
        return Err(PyTypeError::new_err(format!(
            "`{name}` must be a list of strings or paths, one for each item, not {}",
            list.repr()?
        )));
    };
    Ok(items.into_iter().map(PathBuf::into_os_string).collect())
}
