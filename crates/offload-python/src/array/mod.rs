//! Our own arrays. `methods` has what Python sees of them.

mod copy;
mod export;
mod methods;

pub use copy::upload;

use crate::device_state::DeviceState;
use crate::dtype::DType;
use crate::error::{OrRaise, OutOfMemoryError, as_tuple, exception};
use crate::foreign::{Shape, bytes_of};
use crate::storage::Storage;
use crate::uses::Uses;
use crate::{order, scope};
use offload_engine::{Memory, Region};
use plugin_core::backend::MemoryKind;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::sync::Arc;

/// Elements in a device's memory, in C's order and without gaps.
///
/// A `Device` makes one. Kernels take it, and other libraries share it through DLPack or
/// `__cuda_array_interface__`. It may be dropped while work still uses it.
#[pyclass(frozen, weakref, module = "offload")]
pub struct Array {
    pub storage: Arc<Storage>,
    /// Where it starts in the storage, in bytes.
    offset: usize,
    pub bytes: usize,
    shape: Shape,
    pub dtype: DType,
}

/// Reads a length or a sequence of lengths.
pub fn lengths(shape: &Bound<'_, PyAny>) -> PyResult<Vec<i64>> {
    match shape.len() {
        Ok(_) => shape.try_iter()?.map(|length| length?.extract()).collect(),
        Err(_) => Ok(vec![shape.extract()?]),
    }
}

pub fn shape_of(lengths: &[i64]) -> PyResult<Shape> {
    let shape: Result<Shape, _> = lengths.iter().map(|it| usize::try_from(*it)).collect();
    shape.map_err(|_| {
        exception!(
            PyValueError,
            "the shape {} has a negative length",
            as_tuple(lengths)
        )
    })
}

impl Array {
    /// All of `memory`, which has the size of `shape`.
    pub fn new(device: &'static DeviceState, memory: Memory, shape: Shape, dtype: DType) -> Self {
        Self {
            bytes: memory.bytes(),
            storage: Storage::new(device, memory),
            offset: 0,
            shape,
            dtype,
        }
    }

    /// A new array with leftovers in it.
    pub fn allocate(
        py: Python<'_>,
        device: &'static DeviceState,
        kind: MemoryKind,
        shape: Shape,
        dtype: DType,
    ) -> PyResult<Self> {
        let bytes = bytes_of(&shape, dtype.element).ok_or_else(|| {
            exception!(
                OutOfMemoryError,
                "an array of the shape {} is more than an address space holds",
                as_tuple(&shape)
            )
        })?;
        let (chosen, default) = (scope::queue(device), device.default_queue(py)?);
        let allocate = || match kind {
            MemoryKind::Device => chosen.as_ref().unwrap_or(default).queue.allocate(bytes),
            _ => Memory::allocate(&device.device, kind, bytes),
        };
        let memory = py.detach(allocate).or_raise()?;
        Ok(Self::new(device, memory, shape, dtype))
    }

    #[inline]
    pub fn address(&self) -> usize {
        self.storage.memory.address() + self.offset
    }

    #[inline]
    pub fn region(&self) -> PyResult<Region<'_>> {
        let whole = self.storage.memory.region();
        whole.part(self.offset, self.bytes).or_raise()
    }

    fn uses(&self) -> Uses<'_> {
        let mut uses = Uses::default();
        uses.own.push(&self.storage);
        uses
    }

    /// Fails unless kernels on `device` can use it.
    #[inline]
    pub fn check_reached_by(&self, device: &DeviceState) -> PyResult<()> {
        let owner = self.storage.device;
        let is_near = || device.is_host() || device.dlpack.kind == owner.dlpack.kind;
        if owner.is(device) || self.storage.is_pinned() && is_near() {
            return Ok(());
        }
        Err(exception!(
            PyValueError,
            "the array is on {}, not {}; copy it there with `device.upload(array)`",
            owner.label(),
            device.label()
        ))
    }

    /// Fills it with copies of `pattern`, even while a graph is being recorded.
    pub fn fill_now(&self, py: Python<'_>, pattern: &[u8]) -> PyResult<()> {
        let region = self.region()?;
        // SAFETY: the region is of our own memory.
        let fill = |queue: &offload_engine::Queue| unsafe { queue.fill(region, pattern) };
        order::add(py, self.storage.device, self.uses(), fill)
    }
}
