//! Reading where another library's array lies, and what it holds.

use crate::dlpack::{self, LegacyTensor, Tensor, VersionedTensor};
use crate::dtype::DType;
use crate::element::Element;
use crate::error::{as_tuple, exception, type_name};
use crate::library::Library;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pyo3::{ffi, intern};
use smallvec::SmallVec;

pub type Shape = SmallVec<[usize; 4]>;

/// Another library's array, whose elements lie in C's order without gaps.
pub struct Foreign {
    pub library: &'static Library,
    /// It keeps the memory valid.
    pub owner: Py<PyAny>,
    /// The array itself, if only a call of its `__dlpack__` orders work with that of its library.
    pub exporter: Option<Py<PyAny>>,
    /// All kinds of host memory are the CPU's here, and managed memory is its GPU's.
    pub device: dlpack::Device,
    pub address: usize,
    pub bytes: usize,
    pub shape: Shape,
    pub dtype: DType,
    pub is_read_only: bool,
}

/// The size of an array, if an address space can hold it.
pub fn bytes_of(shape: &[usize], element: Element) -> Option<usize> {
    let bytes = (shape.iter()).try_fold(element.bytes as usize, |all, it| all.checked_mul(*it));
    bytes.filter(|bytes| isize::try_from(*bytes).is_ok())
}

/// The size of an array of this layout. Its `strides` count in units of `stride_bytes`.
#[inline]
fn contiguous_bytes(
    shape: &[usize],
    element: Element,
    strides: Option<&[i64]>,
    stride_bytes: u32,
) -> PyResult<usize> {
    let bytes = bytes_of(shape, element).ok_or_else(|| {
        exception!(
            PyValueError,
            "the array's shape {} is impossible",
            as_tuple(shape)
        )
    })?;
    let Some(strides) = strides.filter(|_| bytes > 0) else {
        return Ok(bytes);
    };
    let mut expected = i64::from(element.bytes / stride_bytes);
    for (&length, &stride) in shape.iter().zip(strides).rev() {
        if length != 1 && stride != expected {
            return Err(exception!(
                PyValueError,
                "the array is not contiguous: it has the shape {} and the strides {}; \
                 pass a copy from `.contiguous()` or `ascontiguousarray`",
                as_tuple(shape),
                as_tuple(strides)
            ));
        }
        expected *= length as i64;
    }
    Ok(bytes)
}

/// Fails if `tensor` has the method `is_{flag}`, and that says yes.
fn refuse_flag(tensor: &Bound<'_, PyAny>, flag: &str, state: &str) -> PyResult<()> {
    match tensor.getattr_opt(format!("is_{flag}"))? {
        Some(is_set) if is_set.call0()?.is_truthy()? => Err(exception!(
            PyValueError,
            "the tensor is only marked as {state}; pass `.resolve_{flag}()`"
        )),
        _ => Ok(()),
    }
}

impl Foreign {
    /// Reads `array`. It is `None` if that is no array.
    #[inline]
    pub fn of(array: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        let Some(library) = Library::of(&array.get_type())? else {
            return Ok(None);
        };
        if library.has_array_interface {
            return Self::from_array_interface(library, array).map(Some);
        }
        let Some(describe) = library.table.and_then(|table| table.describe) else {
            let mut foreign = Self::from_capsule(library, &library.export(array)?)?;
            // Work on JAX's arrays is waited for too, since it cannot donate one that we hold.
            foreign.exporter = (!library.has_streams).then(|| array.clone().unbind());
            if library.has_allocations {
                foreign.owner = array.clone().unbind();
            }
            return Ok(Some(foreign));
        };
        let mut tensor = Tensor::default();
        // SAFETY: the GIL is held, and the table is that of the array's type.
        if unsafe { describe(array.as_ptr(), &raw mut tensor) } != 0 {
            // Any other call of Python's would clear the reason. PyTorch adds a C++ backtrace to it.
            let reason = PyErr::take(array.py()).map(|it| it.value(array.py()).to_string());
            let reason = reason.as_deref().and_then(|it| it.lines().next());
            return Err(exception!(
                PyTypeError,
                "DLPack cannot describe this {}; pass a dense array ({})",
                type_name(array),
                reason.unwrap_or("its library gives no reason")
            ));
        }
        // SAFETY: the description is valid until Python code runs again.
        let foreign = unsafe { Self::from_tensor(library, array, &tensor, false) }?;
        // PyTorch conjugates and negates by setting flags, which the description lacks. Only
        // `conj().imag` negates, and that has gaps unless it is a single element.
        let element = foreign.dtype.element;
        if element.is_complex() {
            refuse_flag(array, "conj", "conjugated")?;
        } else if foreign.bytes == element.bytes as usize {
            refuse_flag(array, "neg", "negated")?;
        }
        Ok(Some(foreign))
    }

    /// The capsule is left unconsumed, so its own destructor frees the tensor.
    fn from_capsule(library: &'static Library, capsule: &Bound<'_, PyAny>) -> PyResult<Self> {
        // SAFETY: a capsule of either name points to such a tensor, which lives as long as it does.
        unsafe {
            let content = |name: &std::ffi::CStr| {
                (ffi::PyCapsule_IsValid(capsule.as_ptr(), name.as_ptr()) != 0)
                    .then(|| ffi::PyCapsule_GetPointer(capsule.as_ptr(), name.as_ptr()))
            };
            if let Some(legacy) = content(dlpack::LEGACY_CAPSULE) {
                let tensor = &(*legacy.cast::<LegacyTensor>()).tensor;
                return Self::from_tensor(library, capsule, tensor, false);
            }
            let versioned = content(dlpack::VERSIONED_CAPSULE)
                .filter(|it| *it.cast::<u32>() == dlpack::MAJOR_VERSION)
                .ok_or_else(|| {
                    PyTypeError::new_err("its `__dlpack__` returned no capsule of DLPack 0 or 1")
                })?;
            let VersionedTensor { flags, tensor, .. } = &*versioned.cast();
            // What a kernel wrote to a copy would be lost.
            let is_read_only = flags & (dlpack::READ_ONLY | dlpack::IS_COPIED) != 0;
            Self::from_tensor(library, capsule, tensor, is_read_only)
        }
    }

    /// # Safety
    /// The shape and the strides of `tensor` are valid during the call.
    #[inline]
    unsafe fn from_tensor(
        library: &'static Library,
        owner: &Bound<'_, PyAny>,
        tensor: &Tensor,
        is_read_only: bool,
    ) -> PyResult<Self> {
        let element = Element::from_dlpack(tensor.dtype).ok_or_else(|| {
            PyTypeError::new_err("the array's elements are no whole bytes; view it as uint8")
        })?;
        let axes = usize::try_from(tensor.ndim).unwrap_or(0);
        let list = |it: *const i64| {
            // SAFETY: the caller's promise.
            (!it.is_null()).then(|| unsafe { std::slice::from_raw_parts(it, axes) })
        };
        let lengths = list(tensor.shape).unwrap_or_default();
        let shape: Shape = lengths.iter().map(|length| *length as usize).collect();
        let bytes = contiguous_bytes(&shape, element, list(tensor.strides), element.bytes)?;
        if tensor.data.is_null() && bytes > 0 {
            return Err(PyValueError::new_err("the array has no memory"));
        }
        let device = match tensor.device.kind {
            dlpack::CPU | dlpack::CUDA_HOST | dlpack::ROCM_HOST => dlpack::Device::HOST,
            dlpack::CUDA_MANAGED => dlpack::Device {
                kind: dlpack::CUDA,
                ..tensor.device
            },
            _ => tensor.device,
        };
        Ok(Self {
            library,
            owner: owner.clone().unbind(),
            exporter: None,
            device,
            address: (tensor.data as usize).wrapping_add(tensor.byte_offset as usize),
            bytes,
            shape,
            dtype: element.into(),
            is_read_only: is_read_only || library.is_immutable,
        })
    }

    /// Unlike DLPack, this describes structured and read-only arrays in every version of NumPy.
    fn from_array_interface(library: &'static Library, array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = array.py();
        let interface = array.getattr(intern!(py, "__array_interface__"))?;
        let spelling = interface.get_item(intern!(py, "typestr"))?;
        let dtype = match Element::named(spelling.extract()?) {
            Some(element) => element.into(),
            None => DType::new(&array.getattr_opt("dtype")?.unwrap_or(spelling))?,
        };
        let shape: Vec<usize> = interface.get_item(intern!(py, "shape"))?.extract()?;
        let strides = interface.call_method1(intern!(py, "get"), (intern!(py, "strides"),))?;
        let strides: Option<Vec<i64>> = strides.extract()?;
        let bytes = contiguous_bytes(&shape, dtype.element, strides.as_deref(), 1)?;
        let data = interface.get_item(intern!(py, "data"))?;
        let (owner, (address, is_read_only)) = match data.cast::<PyBytes>() {
            Ok(given) if given.as_bytes().len() == bytes => {
                (&data, (given.as_bytes().as_ptr() as usize, true))
            }
            _ => (array, data.extract()?),
        };
        Ok(Self {
            library,
            owner: owner.clone().unbind(),
            exporter: None,
            device: dlpack::Device::HOST,
            address,
            bytes,
            shape: shape.into(),
            dtype,
            is_read_only,
        })
    }

    pub fn is_on_host(&self) -> bool {
        self.device == dlpack::Device::HOST
    }
}
