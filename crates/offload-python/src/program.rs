//! Loaded code.

use crate::array::Array;
use crate::device_state::DeviceState;
use crate::dtype::DType;
use crate::error::{OrRaise, exception};
use crate::kernel::Kernel;
use crate::runtime::Device;
use offload_engine as engine;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyList, PyString};
use smallvec::smallvec;

/// Code that is loaded on one device.
///
/// `program[name]` is the kernel with that symbol or C++ name, and iterating gives the symbols.
#[pyclass(frozen, mapping, module = "offload")]
pub struct Program {
    program: engine::Program,
    device: &'static DeviceState,
    /// The kernels that have been looked up, by the names that were given.
    kernels: Py<PyDict>,
}

impl Program {
    /// Loads the code in `file` that fits `device` best.
    pub fn load(py: Python<'_>, device: &'static DeviceState, file: &[u8]) -> PyResult<Self> {
        device.default_queue(py)?;
        // SAFETY: the user vouches for the code, as for any extension module.
        let program = py.detach(|| unsafe { engine::Program::load(&device.device, file) });
        Ok(Self {
            program: program.or_raise()?,
            device,
            kernels: PyDict::new(py).unbind(),
        })
    }
}

#[pymethods]
impl Program {
    /// The device that it is loaded on.
    #[getter]
    fn device(&self) -> Device {
        Device(self.device)
    }

    /// The variable `name` on the device, as an array of as many elements of `dtype` as it holds.
    ///
    /// Nothing shows which kernels use a variable, so read and write it on the queue that runs them.
    fn variable(&self, name: &str, dtype: &Bound<'_, PyAny>) -> PyResult<Array> {
        let (py, dtype) = (dtype.py(), DType::new(dtype)?);
        let find = || self.program.global(self.program.global_symbol(name)?);
        let memory = py.detach(find).or_raise()?;
        let (bytes, element) = (memory.bytes(), dtype.element);
        if !bytes.is_multiple_of(element.bytes as usize) {
            return Err(exception!(
                PyTypeError,
                "the variable `{}` has {bytes} bytes, which are no whole number of {element}; name its own type",
                name.escape_debug()
            ));
        }
        let shape = smallvec![bytes / element.bytes as usize];
        Ok(Array::new(self.device, memory, shape, dtype))
    }

    fn __getitem__<'py>(&self, name: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
        let (py, kernels) = (name.py(), self.kernels.bind(name.py()));
        if let Some(known) = kernels.get_item(name)? {
            return Ok(known);
        }
        let text = name.to_str()?;
        let found = py.detach(|| self.program.find_kernel(text)).or_raise()?;
        let kernel = Bound::new(py, Kernel::new(self.device, found)?)?.into_any();
        kernels.set_item(name, &kernel).map(|()| kernel)
    }

    fn __contains__(&self, name: &str) -> bool {
        self.program.kernel_names().any(|it| it == name) || self.program.find_kernel(name).is_ok()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        PyList::new(py, Vec::from_iter(self.program.kernel_names()))?.try_iter()
    }

    fn __len__(&self) -> usize {
        self.program.kernel_names().count()
    }

    fn __repr__(&self) -> String {
        format!(
            "Program({}, {} kernels)",
            self.device.label(),
            self.__len__()
        )
    }
}
