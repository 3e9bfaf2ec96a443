//! The class `DType`, and reading the many spellings of an element type.

use crate::element::Element;
use crate::error::exception;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use std::sync::Arc;

/// The type of an array's elements.
///
/// It equals each spelling of that type, such as "float32", "f4", `numpy.float32` and
/// `torch.float32`. NumPy takes it wherever it takes a dtype.
#[pyclass(frozen, module = "offload")]
#[derive(Clone)]
pub struct DType {
    pub element: Element,
    /// NumPy's own description of a type that is opaque to us, such as a structured one.
    record: Option<Arc<Py<PyAny>>>,
}

impl From<Element> for DType {
    fn from(element: Element) -> Self {
        let record = None;
        Self { element, record }
    }
}

impl DType {
    /// Reads `dtype`, which is `float32` if it is left out.
    pub fn or_default(dtype: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        dtype.map_or(Ok(Element::FLOAT32.into()), Self::new)
    }

    /// Whether arrays of the two types hold the same kind of data.
    pub fn matches(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        match (&self.record, &other.record) {
            (Some(ours), Some(theirs)) => ours.bind(py).eq(theirs.bind(py)),
            _ => Ok(self.element == other.element),
        }
    }

    fn through_numpy(dtype: &Bound<'_, PyAny>) -> PyResult<Self> {
        let dtype = numpy_dtype(dtype)?;
        let bytes: u32 = dtype.getattr("itemsize")?.extract()?;
        let is_set = |name: &str| dtype.getattr(name)?.is_truthy();
        if bytes == 0 || is_set("hasobject")? || !is_set("isnative")? {
            return Err(exception!(
                PyTypeError,
                "a device cannot hold the dtype {dtype}; convert to numbers in this machine's byte order"
            ));
        }
        if is_set("subdtype")? {
            return Err(exception!(
                PyTypeError,
                "the dtype {dtype} has axes of its own; add them to the array's shape instead"
            ));
        }
        let named = Element::named(&dtype.getattr("name")?.to_string());
        Ok(named.map_or_else(
            || Self {
                element: Element::opaque(bytes),
                record: Some(Arc::new(dtype.unbind())),
            },
            Self::from,
        ))
    }
}

fn numpy_dtype<'py>(dtype: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let module = dtype.py().import("offload._host")?;
    module.call_method1("numpy_dtype", (dtype,))
}

#[pymethods]
impl DType {
    #[new]
    pub fn new(dtype: &Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(own) = dtype.cast::<Self>() {
            return Ok(own.get().clone());
        }
        if dtype.is_none() {
            return Err(PyTypeError::new_err("expected a dtype, found None"));
        }
        let name = dtype.str()?;
        let name = name.to_str()?;
        let named = match dtype.is_instance_of::<PyString>() {
            true => Element::named(name),
            false => name.strip_prefix("torch.").and_then(Element::named),
        };
        named.map_or_else(|| Self::through_numpy(dtype), |it| Ok(it.into()))
    }

    /// Its name, such as "float32".
    #[getter]
    fn name(&self) -> String {
        self.element.to_string()
    }

    /// The bytes of one element.
    #[getter]
    fn itemsize(&self) -> u32 {
        self.element.bytes
    }

    /// The same type as a `numpy.dtype`.
    #[getter]
    pub fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match &self.record {
            Some(record) => Ok(record.bind(py).clone()),
            None => numpy_dtype(&PyString::new(py, &self.name())),
        }
    }

    fn __eq__(&self, other: &Bound<'_, PyAny>) -> PyResult<bool> {
        Self::new(other).map_or(Ok(false), |it| self.matches(other.py(), &it))
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        PyString::new(py, &self.name()).hash()
    }

    pub fn __str__(&self) -> String {
        (self.record.as_ref()).map_or_else(|| self.name(), |record| record.to_string())
    }

    fn __repr__(&self) -> String {
        format!("DType({})", self.__str__())
    }
}
