//! Sharing our arrays with other libraries, through DLPack and the array interfaces.

use super::Array;
use crate::dlpack::{self, LegacyTensor, Tensor, VersionedTensor};
use crate::error::{OrRaise, exception};
use crate::order::{self, Streams};
use crate::queue_state::{DEFAULT_STREAM, QueueState};
use crate::storage::View;
use offload_engine::{Queue, Region};
use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use std::ffi::CStr;

/// One of DLPack's two owning tensors, with all that it points to.
#[repr(C)]
struct Exported<T> {
    managed: T,
    _lengths_and_strides: Vec<i64>,
    _view: View,
}

trait Managed: Sized {
    const CAPSULE: &CStr;
    fn new(tensor: Tensor, flags: u64) -> Self;
}

impl Managed for LegacyTensor {
    const CAPSULE: &CStr = dlpack::LEGACY_CAPSULE;

    fn new(tensor: Tensor, _: u64) -> Self {
        Self {
            tensor,
            context: std::ptr::null_mut(),
            deleter: Some(delete),
        }
    }
}

impl Managed for VersionedTensor {
    const CAPSULE: &CStr = dlpack::VERSIONED_CAPSULE;

    fn new(tensor: Tensor, flags: u64) -> Self {
        Self {
            version: [dlpack::MAJOR_VERSION, 0],
            context: std::ptr::null_mut(),
            deleter: Some(delete),
            flags,
            tensor,
        }
    }
}

/// It needs no GIL, so any thread may call it, even after the interpreter has ended.
///
/// # Safety
/// `managed` is the start of a leaked `Box<Exported<T>>`, which is not used again.
unsafe extern "C" fn delete<T>(managed: *mut T) {
    // SAFETY: the caller's promise.
    drop(unsafe { Box::from_raw(managed.cast::<Exported<T>>()) });
}

/// # Safety
/// `capsule` was made by [`Array::capsule`], and is being destroyed.
unsafe extern "C" fn delete_unless_consumed<T: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: a consumer renames the capsule when it takes the tensor over.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, T::CAPSULE.as_ptr()) != 0 {
            delete::<T>(ffi::PyCapsule_GetPointer(capsule, T::CAPSULE.as_ptr()).cast());
        }
    }
}

/// Makes later work of `queue` wait for all that uses `region`, and share the failure of what wrote it.
fn order_behind_uses(queue: &Queue, region: Region<'_>) -> plugin_core::Result<()> {
    queue.lend(region, false, false)?;
    queue.lend(region, true, false).map(drop)
}

impl Array {
    pub(super) fn dlpack_device(&self) -> dlpack::Device {
        match self.storage.is_on_host() {
            true => dlpack::Device::HOST,
            false => self.storage.device.dlpack,
        }
    }

    /// Other libraries expect an empty array to lie at null.
    fn shared_address(&self) -> usize {
        if self.bytes == 0 { 0 } else { self.address() }
    }

    /// Waits for the work that uses it, and for no other.
    pub(super) fn wait_for_uses(&self, py: Python<'_>) -> PyResult<()> {
        let device = self.storage.device;
        let (own, region) = (QueueState::create(py, &device.device)?, self.region()?);
        (py.detach(|| order_behind_uses(&own.queue, region))).or_raise()?;
        order::wait_for_queue(py, device, &own)
    }

    /// Makes this array of a GPU known to other libraries. Their current streams wait for our work
    /// on it so far, as does `stream`.
    pub(super) fn share(&self, py: Python<'_>, stream: Option<usize>) -> PyResult<()> {
        let device = self.storage.device;
        device.default_queue(py)?;
        device.check_sharing()?;
        let mut streams = Streams::of_libraries(py, device, &[], true)?.running()?;
        streams.extend(stream.map(|it| device.adopt(py, it, None)).transpose()?);
        self.storage.export();
        let region = self.region()?;
        let order = || (streams.iter()).try_for_each(|it| order_behind_uses(&it.queue, region));
        py.detach(order).or_raise()
    }

    /// A DLPack capsule of it, with `flags` if the consumer takes the versioned form.
    pub(super) fn to_dlpack<'py>(
        &self,
        py: Python<'py>,
        stream: Option<usize>,
        flags: Option<u64>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let dtype = self.dtype.element.to_dlpack().ok_or_else(|| {
            let dtype = self.dtype.__str__();
            exception!(
                PyBufferError,
                "DLPack has no type for {dtype}; use `numpy()`"
            )
        })?;
        match self.storage.is_on_host() {
            true => self.wait_for_uses(py)?,
            false => self.share(py, stream)?,
        }
        match flags {
            Some(flags) => self.capsule::<VersionedTensor>(py, dtype, flags),
            None => self.capsule::<LegacyTensor>(py, dtype, 0),
        }
    }

    fn capsule<'py, T: Managed>(
        &self,
        py: Python<'py>,
        dtype: dlpack::DataType,
        flags: u64,
    ) -> PyResult<Bound<'py, PyAny>> {
        let axes = self.shape.len();
        let stride = |axis: usize| {
            let later = self.shape[axis + 1..].iter();
            later.fold(1, |all: usize, length| all.wrapping_mul(*length.max(&1)))
        };
        let both = self.shape.iter().copied().chain((0..axes).map(stride));
        let both: Vec<i64> = both.map(|it| it as i64).collect();
        let tensor = Tensor {
            data: self.shared_address() as *mut _,
            device: self.dlpack_device(),
            ndim: axes as i32,
            dtype,
            shape: both.as_ptr(),
            strides: both[axes..].as_ptr(),
            byte_offset: 0,
        };
        let exported = Box::into_raw(Box::new(Exported {
            managed: T::new(tensor, flags),
            _lengths_and_strides: both,
            _view: View::new(&self.storage),
        }));
        // SAFETY: the GIL is held, and the name is static. The box is freed once, with or without a capsule.
        unsafe {
            let destructor: ffi::PyCapsule_Destructor = delete_unless_consumed::<T>;
            let capsule =
                ffi::PyCapsule_New(exported.cast(), T::CAPSULE.as_ptr(), Some(destructor));
            Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| delete::<T>(exported.cast()))
        }
    }

    /// Its description in NumPy's or CUDA's array interface.
    pub(super) fn interface<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("shape", PyTuple::new(py, &self.shape)?)?;
        interface.set_item("strides", py.None())?;
        interface.set_item("typestr", self.dtype.element.type_string())?;
        interface.set_item("data", (self.shared_address(), false))?;
        Ok(interface)
    }

    pub(super) fn cuda_interface<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.share(py, Some(DEFAULT_STREAM))?;
        // JAX ignores the stream that is named below, and would read too early.
        self.wait_for_uses(py)?;
        let interface = self.interface(py)?;
        // That is the interface's number for CUDA's legacy default stream. HIP has none for its own.
        let stream = (self.dlpack_device().kind == dlpack::CUDA).then_some(1);
        interface.set_item("stream", stream)?;
        Ok(interface)
    }
}
