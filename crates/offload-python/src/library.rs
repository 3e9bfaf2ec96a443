//! The libraries whose arrays are arguments. `_libraries.py` holds what is particular to each.

use crate::dlpack::{self, ExchangeTable};
use offload_support::sync::Mutex;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;
use pyo3::{ffi, intern};

/// How the arrays of one type are read, and ordered with their library's work.
pub struct Library {
    /// An instance of the class `Library` in `_libraries.py`.
    hooks: Py<PyAny>,
    pub table: Option<&'static ExchangeTable>,
    /// Its arrays are in host memory, and are described by `__array_interface__`.
    pub has_array_interface: bool,
    /// It adds its work to a current stream, which it can name.
    pub has_streams: bool,
    /// It can name the [allocation](Self::allocation) in which an array lies.
    pub has_allocations: bool,
    /// Its arrays never change.
    pub is_immutable: bool,
}

/// What has been learnt of each type. It is locked only with the GIL, and calls nothing meanwhile.
static KNOWN: Mutex<Vec<(Py<PyType>, Option<&'static Library>)>> = Mutex::new(Vec::new());

fn module(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let import = || py.import("offload._libraries").map(Bound::unbind);
    Ok(MODULE.get_or_try_init(py, import)?.bind(py))
}

impl Library {
    /// The library of the arrays of `class`, or `None` if that is no array type.
    #[inline]
    pub fn of(class: &Bound<'_, PyType>) -> PyResult<Option<&'static Self>> {
        let known = KNOWN
            .lock()
            .iter()
            .find(|it| class.is(&it.0))
            .map(|it| it.1);
        known.map_or_else(|| Self::learn(class), Ok)
    }

    #[cold]
    fn learn(class: &Bound<'_, PyType>) -> PyResult<Option<&'static Self>> {
        let hooks = module(class.py())?.call_method1("library_of", (class,))?;
        let mut library: Option<&'static Self> = None;
        if !hooks.is_none() {
            let is_set = |name: &str| hooks.getattr(name)?.is_truthy();
            let table = exchange_table(class)?;
            library = Some(Box::leak(Box::new(Self {
                table,
                has_array_interface: is_set("has_array_interface")?,
                has_streams: table.is_some() || is_set("has_streams")?,
                has_allocations: is_set("has_allocations")?,
                is_immutable: is_set("is_immutable")?,
                hooks: hooks.unbind(),
            })));
        }
        KNOWN.lock().push((class.clone().unbind(), library));
        Ok(library)
    }

    /// The imported libraries that may be using a GPU array which we have exported.
    pub fn imported(py: Python<'_>) -> PyResult<Vec<&'static Self>> {
        let classes = module(py)?.call_method0(intern!(py, "imported_types"))?;
        let libraries = classes.try_iter()?.map(|class| Self::of(class?.cast()?));
        libraries.filter_map(Result::transpose).collect()
    }

    /// A DLPack capsule of `array`.
    pub fn export<'py>(&self, array: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = array.py();
        (self.hooks.bind(py)).call_method1(intern!(py, "export"), (array, self.has_streams))
    }

    /// The object that keeps the memory of `array` alive, and that memory's address and size.
    pub fn allocation(&self, array: &Bound<'_, PyAny>) -> PyResult<(Py<PyAny>, usize, usize)> {
        let hooks = self.hooks.bind(array.py());
        (hooks.call_method1(intern!(array.py(), "allocation"), (array,))?).extract()
    }

    /// The stream on `device` with which work on its arrays must be ordered.
    #[inline]
    pub fn current_stream(&self, py: Python<'_>, device: dlpack::Device) -> PyResult<usize> {
        let Some(ask) = self.table.and_then(|table| table.current_stream) else {
            let stream = (self.hooks).call_method1(py, intern!(py, "stream"), (device.index,))?;
            return stream.extract(py);
        };
        let mut stream = std::ptr::null_mut();
        // SAFETY: the GIL is held, and the function writes one pointer.
        match unsafe { ask(device.kind, device.index, &raw mut stream) } {
            0 => Ok(stream as usize),
            _ => Err(PyErr::fetch(py)),
        }
    }

    /// An object that keeps its current stream on `device` alive, if there is one.
    pub fn stream_owner(
        &self,
        py: Python<'_>,
        device: dlpack::Device,
    ) -> PyResult<Option<Py<PyAny>>> {
        let owner = self.hooks.call_method1(py, "stream_owner", (device.index,));
        owner.map(|owner| (!owner.is_none(py)).then_some(owner))
    }

    /// Whether its current stream on `device` is recording a graph instead of running work.
    pub fn is_capturing(&self, py: Python<'_>, device: dlpack::Device) -> PyResult<bool> {
        let answer = (self.hooks).call_method1(py, intern!(py, "is_capturing"), (device.index,));
        answer?.is_truthy(py)
    }
}

fn exchange_table(class: &Bound<'_, PyType>) -> PyResult<Option<&'static ExchangeTable>> {
    let Some(capsule) = class.getattr_opt("__dlpack_c_exchange_api__")? else {
        return Ok(None);
    };
    let (capsule, name) = (capsule.as_ptr(), dlpack::TABLE_CAPSULE.as_ptr());
    // SAFETY: a capsule of this name points to a table that lives as long as the process. Every
    // version of the table starts with its version.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, name) == 0 {
            return Ok(None);
        }
        let table = ffi::PyCapsule_GetPointer(capsule, name).cast::<ExchangeTable>();
        Ok((*table.cast::<u32>() == dlpack::MAJOR_VERSION).then(|| &*table))
    }
}
