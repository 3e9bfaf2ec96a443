//! What Python sees of a `Device`.

use crate::array::{self, Array, lengths, shape_of};
use crate::compile;
use crate::dtype::DType;
use crate::error::{FileError, OrRaise, exception};
use crate::graph::Graph;
use crate::order::{self, Place};
use crate::program::Program;
use crate::queue::{Event, Queue};
use crate::queue_state::QueueState;
use crate::runtime::{self, Device};
use crate::uses::Uses;
use crate::value::expected;
use plugin_core::backend::MemoryKind;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyMapping, PyMemoryView, PyString};
use std::path::PathBuf;

impl Device {
    fn allocate(
        &self,
        kind: MemoryKind,
        shape: &Bound<'_, PyAny>,
        dtype: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Array> {
        let (py, dtype) = (shape.py(), DType::or_default(dtype)?);
        Array::allocate(py, self.0, kind, shape_of(&lengths(shape)?)?, dtype)
    }
}

#[pymethods]
impl Device {
    #[new]
    #[pyo3(signature = (selector=None))]
    fn new(py: Python<'_>, selector: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let is_wrong = |it: &&Bound<'_, PyAny>| {
            !it.is_instance_of::<PyString>() && !it.is_instance_of::<PyInt>()
        };
        if let Some(wrong) = selector.filter(is_wrong) {
            return Err(expected("a selector such as \"cuda:0\" or \"cpu\"", wrong));
        }
        let selector: Option<String> = selector.map(ToString::to_string);
        runtime::select(py, selector.as_deref()).map(Self)
    }

    /// Its product name.
    #[getter]
    fn name(&self) -> &str {
        &self.0.device.info().name
    }

    /// "cuda", "amdgpu", "level-zero" or "host".
    #[getter]
    fn backend(&self) -> &str {
        self.0.device.backend().name()
    }

    /// Its place among its back end's devices, which is the driver's own number for it.
    #[getter]
    fn index(&self) -> usize {
        self.0.device.index()
    }

    /// What to compile for, such as "sm_90".
    #[getter]
    fn target(&self) -> String {
        self.0.device.info().target.to_string()
    }

    /// The size of its memory.
    #[getter]
    fn memory_bytes(&self) -> u64 {
        self.0.device.info().memory_bytes
    }

    /// Loads the code that fits this device best, from a path or from a file's bytes.
    ///
    /// The file is an image, a fat binary, or a library that holds some. Load only code that you trust.
    fn load(&self, file: &Bound<'_, PyAny>) -> PyResult<Program> {
        let py = file.py();
        if let Ok(view) = PyMemoryView::from(file) {
            let bytes = view.call_method0("tobytes")?.cast_into::<PyBytes>()?;
            return Program::load(py, self.0, bytes.as_bytes());
        }
        let path: PathBuf = (file.extract()).map_err(|_| expected("a path or bytes", file))?;
        let bytes = py.detach(|| std::fs::read(&path)).map_err(|cause| {
            match path.to_string_lossy().contains('\n') {
                true => exception!(
                    FileError,
                    "a str is a path here; pass an image's text as bytes, or source to `compile`"
                ),
                false => exception!(FileError, "cannot read {path:?}: {cause}"),
            }
        })?;
        Program::load(py, self.0, &bytes).map_err(|error| {
            PyErr::from_type(error.get_type(py), format!("{path:?}: {}", error.value(py)))
        })
    }

    /// Compiles a source for this device with clang 22 or later, and loads it. The result is cached on disk.
    ///
    /// `source` is the text, or the `pathlib.Path` of a file. `language` is "c", "c++", "cuda", "hip" or
    /// "opencl". Without it a file's extension decides, and text is read as C unless it declares its
    /// kernels as CUDA or OpenCL C does. `defines` maps macros to their values, `include_dirs` lists
    /// folders of headers, and `flags` lists further arguments for clang.
    #[pyo3(signature = (source, language=None, *, defines=None, include_dirs=None, flags=None))]
    fn compile(
        &self,
        source: &Bound<'_, PyAny>,
        language: Option<&str>,
        defines: Option<&Bound<'_, PyMapping>>,
        include_dirs: Option<&Bound<'_, PyAny>>,
        flags: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Program> {
        let arguments = compile::Arguments {
            source,
            language,
            defines,
            include_dirs,
            flags,
        };
        let binary = compile::compile(&self.0.device, &arguments)?;
        Program::load(source.py(), self.0, &binary)
    }

    /// A new array, which holds leftovers until it is written.
    #[pyo3(signature = (shape, dtype=None), text_signature = "($self, shape, dtype='float32')")]
    fn empty(&self, shape: &Bound<'_, PyAny>, dtype: Option<&Bound<'_, PyAny>>) -> PyResult<Array> {
        self.allocate(MemoryKind::Device, shape, dtype)
    }

    /// A new array of zeros.
    #[pyo3(signature = (shape, dtype=None), text_signature = "($self, shape, dtype='float32')")]
    fn zeros(&self, shape: &Bound<'_, PyAny>, dtype: Option<&Bound<'_, PyAny>>) -> PyResult<Array> {
        let array = self.empty(shape, dtype)?;
        array.fill_now(shape.py(), &[0]).map(|()| array)
    }

    /// A new array of zeros in page-locked host memory.
    ///
    /// Kernels use it in place, `numpy()` gives a view of it, and copies with it run in the background.
    #[pyo3(signature = (shape, dtype=None), text_signature = "($self, shape, dtype='float32')")]
    fn pinned(
        &self,
        shape: &Bound<'_, PyAny>,
        dtype: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Array> {
        let array = self.allocate(MemoryKind::Pinned, shape, dtype)?;
        let (address, bytes) = (array.address(), array.bytes);
        // SAFETY: the host reaches pinned memory, and no work uses a new allocation.
        (shape.py()).detach(|| unsafe { (address as *mut u8).write_bytes(0, bytes) });
        Ok(array)
    }

    /// A new array with the elements of `data`: any library's array, a list, or a bytes-like object.
    ///
    /// With `dtype`, NumPy converts an array or a list first, and raw bytes are read as that type.
    #[pyo3(signature = (data, dtype=None))]
    fn upload(&self, data: &Bound<'_, PyAny>, dtype: Option<&Bound<'_, PyAny>>) -> PyResult<Array> {
        array::upload(self.0, data, dtype.map(DType::new).transpose()?)
    }

    /// A new queue, whose work runs beside the device's other work.
    fn queue(&self, py: Python<'_>) -> PyResult<Queue> {
        self.0.default_queue(py)?;
        Ok(Queue {
            device: self.0,
            state: QueueState::create(py, &self.0.device)?,
        })
    }

    /// A new graph, which `with` records.
    fn graph(&self, py: Python<'_>) -> PyResult<Graph> {
        Graph::new(py, self.0)
    }

    /// The point after the work so far that names no queue or, within `with queue:`, after that queue's.
    fn record(&self, py: Python<'_>) -> PyResult<Event> {
        let place = Place::of(py, self.0, &Uses::default())?;
        place.close_groups(py)?;
        Ok(Event {
            device: self.0,
            event: place.add(py, |queue| queue.record_timed())?,
        })
    }

    /// Waits for all of its queues, and raises a failure of their work that no call has raised yet.
    fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        order::wait_for_device(py, self.0)
    }

    /// Waits for it, and gives the memory of dropped arrays back to the driver, for other libraries.
    fn empty_pools(&self, py: Python<'_>) -> PyResult<()> {
        self.synchronize(py)?;
        py.detach(|| self.0.device.empty_pools()).or_raise()
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0.is(other.0)
    }

    fn __hash__(&self) -> usize {
        std::ptr::from_ref(self.0).addr()
    }

    fn __str__(&self) -> &str {
        self.0.label()
    }

    fn __repr__(&self) -> String {
        format!(
            "Device({}, {:?}, {})",
            self.0.label(),
            self.name(),
            self.target()
        )
    }
}
