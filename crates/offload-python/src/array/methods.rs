//! What Python sees of an `Array`.

use super::copy::{Direction, End, source};
use super::{Array, lengths, shape_of};
use crate::dlpack;
use crate::dtype::DType;
use crate::error::{UnsupportedError, about, as_tuple, exception};
use crate::foreign::{Shape, bytes_of};
use crate::queue_state::DEFAULT_STREAM;
use crate::runtime::{self, Device};
use crate::{scope, value};
use plugin_core::backend::MemoryKind;
use pyo3::exceptions::{PyAttributeError, PyBufferError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PySlice, PyTuple};
use std::sync::Arc;

/// The `stream` with which a consumer of DLPack asks for no order.
const NO_STREAM: i64 = -1;

impl Array {
    /// The elements from `offset` bytes on, which `shape` stays within.
    fn view(&self, offset: usize, shape: Shape) -> Self {
        Self {
            storage: Arc::clone(&self.storage),
            offset: self.offset + offset,
            bytes: bytes_of(&shape, self.dtype.element).unwrap_or(0),
            shape,
            dtype: self.dtype.clone(),
        }
    }

    /// A new NumPy array with its elements.
    fn download<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let layout = (self.shape(py)?, self.dtype.dtype(py)?);
        let out = py.import("numpy")?.call_method1("empty", layout)?;
        self.copy_to(&out).map(|()| out)
    }

    /// Raises DLPack's own exception for what cannot be shared.
    fn unshareable(py: Python<'_>, error: PyErr) -> PyErr {
        match error.is_instance_of::<UnsupportedError>(py) {
            true => PyBufferError::new_err(error.value(py).to_string()),
            false => error,
        }
    }
}

#[pymethods]
impl Array {
    /// The length of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.shape)
    }

    /// The type of its elements.
    #[getter]
    fn dtype(&self) -> DType {
        self.dtype.clone()
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements.
    #[getter]
    fn size(&self) -> usize {
        self.bytes / self.dtype.element.bytes as usize
    }

    /// Its size in bytes.
    #[getter]
    fn nbytes(&self) -> usize {
        self.bytes
    }

    /// The device that it belongs to.
    #[getter]
    fn device(&self) -> Device {
        Device(self.storage.device)
    }

    /// Whether it is in page-locked host memory.
    #[getter]
    fn is_pinned(&self) -> bool {
        self.storage.is_pinned()
    }

    /// Waits for the work on it, and returns its elements as a NumPy array.
    ///
    /// That is a copy, except of a pinned array. Later work on that one does not wait for you, so
    /// call this again before you use the view.
    fn numpy<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let (py, array) = (this.py(), this.get());
        if !array.is_pinned() || array.bytes == 0 {
            return array.download(py);
        }
        array.wait_for_uses(py)?;
        let module = py.import("offload._host")?;
        module.call_method1("view_of", (this, array.interface(py)?))
    }

    /// Waits for the work on it, and returns its bytes. It needs no NumPy.
    fn tobytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        PyBytes::new_with(py, self.bytes, |out| {
            let out = End::Host(out.as_mut_ptr() as usize);
            self.copy(py, Direction::OutOfArray, out)
        })
    }

    /// Overwrites it with `source`, which has the same shape and dtype.
    ///
    /// Ordinary host memory has been read when this returns. Any other copy runs in the background.
    fn copy_from(&self, source: &Bound<'_, PyAny>) -> PyResult<()> {
        let data = self::source(source, Some(&self.dtype))?;
        self.copy(data.py(), Direction::IntoArray, End::of(&data)?)
    }

    /// Overwrites `destination`, a contiguous array of the same shape and dtype.
    ///
    /// Ordinary host memory has been written when this returns. Any other copy runs in the background.
    fn copy_to(&self, destination: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = destination.py();
        let other = End::of(destination).map_err(|error| about(py, error, "the destination"))?;
        self.copy(py, Direction::OutOfArray, other)
    }

    /// Sets every element to `value`.
    fn fill(&self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, element) = (value.py(), self.dtype.element);
        let pattern = value::element_bytes(value, element)
            .map_err(|error| about(py, error, format_args!("filling an array of {element}")))?;
        let Some(recording) = scope::recording(self.storage.device) else {
            return self.fill_now(py, &pattern);
        };
        let region = self.region()?;
        recording.add(py, &self.uses(), |graph| graph.fill(region, &pattern))
    }

    /// The same memory in another shape. One length may be -1, and is then worked out.
    #[pyo3(signature = (*shape))]
    fn reshape(&self, shape: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let given = match shape.len() {
            1 => lengths(&shape.get_item(0)?)?,
            _ => lengths(shape)?,
        };
        let mut wanted = given.clone();
        if let Some(free) = wanted.iter().position(|length| *length == -1) {
            wanted[free] = 1;
            let others = bytes_of(&shape_of(&wanted)?, self.dtype.element);
            wanted[free] = others
                .and_then(|it| self.bytes.checked_div(it))
                .unwrap_or(0) as i64;
        }
        let shape = shape_of(&wanted)?;
        if bytes_of(&shape, self.dtype.element) != Some(self.bytes) {
            return Err(exception!(
                PyValueError,
                "an array of {} elements cannot have the shape {}",
                self.size(),
                as_tuple(&given)
            ));
        }
        Ok(self.view(0, shape))
    }

    fn __len__(&self) -> PyResult<usize> {
        let first = self.shape.first().copied();
        first.ok_or_else(|| PyTypeError::new_err("an array with no axes has no length"))
    }

    /// A view of some rows, such as `x[10:20]`.
    fn __getitem__(&self, rows: &Bound<'_, PyAny>) -> PyResult<Self> {
        let what = "a slice such as x[10:20], since single elements are read through `numpy()`";
        let slice = (rows.cast::<PySlice>()).map_err(|_| value::expected(what, rows))?;
        let length = self.__len__()?;
        let range = slice.indices(length as isize)?;
        if range.step != 1 {
            return Err(exception!(
                PyValueError,
                "the slice has the step {}, but an array has no gaps; take a step of 1",
                range.step
            ));
        }
        let mut shape = self.shape.clone();
        shape[0] = range.slicelength;
        let row_bytes = self.bytes.checked_div(length).unwrap_or(0);
        Ok(self.view(range.start as usize * row_bytes, shape))
    }

    /// Lets `numpy.asarray` download it.
    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        this: &Bound<'py, Self>,
        dtype: Option<&Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let elements = match copy {
            Some(true) => this.get().download(this.py())?,
            Some(false) if !this.get().is_pinned() => {
                return Err(PyValueError::new_err(
                    "NumPy needs a copy of this array; leave out `copy=False`",
                ));
            }
            _ => Self::numpy(this)?,
        };
        (this.py().import("numpy")?).call_method1("asarray", (elements, dtype))
    }

    /// Shares it with another library, whose `stream` waits for our work on it.
    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<i64>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let stream = match stream {
            Some(NO_STREAM) => None,
            Some(handle) => Some(usize::try_from(handle).map_err(|_| {
                exception!(PyValueError, "expected a stream or -1, found {handle}")
            })?),
            None => Some(DEFAULT_STREAM),
        };
        let (ours, is_moved) = (self.__dlpack_device__(), |it| {
            it != self.__dlpack_device__()
        });
        let device = match dl_device.filter(|it| is_moved(*it)) {
            None => (copy == Some(true)).then_some(self.storage.device),
            Some((dlpack::CPU, 0)) if copy != Some(false) => {
                Some(runtime::select(py, Some("cpu"))?)
            }
            Some(wanted) => {
                return Err(exception!(
                    PyBufferError,
                    "the array is on DLPack's device {ours:?}, not {wanted:?}; share it there, or copy it to the host"
                ));
            }
        };
        let is_versioned = max_version.is_some_and(|it| it.0 >= dlpack::MAJOR_VERSION);
        let exported = match device {
            None => self.to_dlpack(py, stream, is_versioned.then_some(0)),
            Some(device) => {
                let kind = match self.is_pinned() {
                    true => MemoryKind::Pinned,
                    false => MemoryKind::Device,
                };
                let copy = Self::allocate(py, device, kind, self.shape.clone(), self.dtype())?;
                copy.copy_into(py, Direction::IntoArray, End::Own(self), None)?;
                copy.to_dlpack(py, stream, is_versioned.then_some(dlpack::IS_COPIED))
            }
        };
        exported.map_err(|error| Self::unshareable(py, error))
    }

    /// DLPack's type and number of the device that holds it. Pinned memory is the CPU's.
    fn __dlpack_device__(&self) -> (i32, i32) {
        let device = self.dlpack_device();
        (device.kind, device.index)
    }

    /// Shares it with a library that takes CUDA's array interface. Only a GPU's array has it.
    #[getter]
    fn __cuda_array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        if self.storage.is_on_host() {
            return Err(PyAttributeError::new_err(
                "an array in host memory has no `__cuda_array_interface__`; use DLPack",
            ));
        }
        let absent = |error: PyErr| PyAttributeError::new_err(error.value(py).to_string());
        self.storage.device.check_sharing().map_err(absent)?;
        self.cuda_interface(py)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let pinned = if self.is_pinned() { ", pinned" } else { "" };
        Ok(format!(
            "Array({}, {}, {}{pinned})",
            self.shape(py)?,
            self.dtype.__str__(),
            self.storage.device.label()
        ))
    }
}
