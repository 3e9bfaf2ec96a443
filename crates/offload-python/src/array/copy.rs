//! Copies between our arrays, other libraries' arrays and host memory.

use super::Array;
use crate::device_state::DeviceState;
use crate::dtype::DType;
use crate::error::{OrRaise, UnsupportedError, as_tuple, exception};
use crate::foreign::{Foreign, Shape};
use crate::order::{self, Place};
use crate::scope::{self, Recording};
use crate::uses::Uses;
use crate::value::expected;
use offload_engine::{Memory, Queue, Region};
use plugin_core::backend::MemoryKind;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

/// An upload of up to this size waits in pinned memory if the queue is busy, and the caller goes on.
const UNAWAITED_BYTES: usize = 1 << 20;

/// The other end of a copy to or from one of our arrays.
pub enum End<'a> {
    Own(&'a Array),
    Foreign(Foreign),
    /// As much host memory as the array has, which stays valid during the copy's call.
    Host(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    IntoArray,
    OutOfArray,
}

impl<'a> End<'a> {
    pub fn of(value: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(array) = value.cast::<Array>() {
            return Ok(Self::Own(array.get()));
        }
        let foreign = Foreign::of(value)?.ok_or_else(|| expected("an array", value))?;
        Ok(Self::Foreign(foreign))
    }

    fn layout(&self) -> Option<(&Shape, &DType)> {
        match self {
            Self::Own(array) => Some((&array.shape, &array.dtype)),
            Self::Foreign(array) => Some((&array.shape, &array.dtype)),
            Self::Host(_) => None,
        }
    }
}

/// `data` as an array that a copy can read. Numbers that have no dtype yet get `dtype`.
pub fn source<'py>(data: &Bound<'py, PyAny>, dtype: Option<&DType>) -> PyResult<Bound<'py, PyAny>> {
    if data.is_instance_of::<Array>() {
        return Ok(data.clone());
    }
    let module = data.py().import("offload._host")?;
    module.call_method1("contiguous", (data, dtype.cloned()))
}

/// A new array on `device` with the elements of `data`, which are converted to `dtype` on the host.
pub fn upload(
    device: &'static DeviceState,
    data: &Bound<'_, PyAny>,
    dtype: Option<DType>,
) -> PyResult<Array> {
    let py = data.py();
    let module = py.import("offload._host")?;
    let data = match &dtype {
        Some(dtype) => &module.call_method1("converted", (data, dtype.clone()))?,
        None => data,
    };
    let data = source(data, None)?;
    let from = End::of(&data)?;
    let (shape, found) = from.layout().ok_or_else(|| expected("an array", &data))?;
    let dtype = dtype.unwrap_or_else(|| found.clone());
    let array = Array::allocate(py, device, MemoryKind::Device, shape.clone(), dtype)?;
    array.copy_into(py, Direction::IntoArray, from, None)?;
    Ok(array)
}

impl Array {
    /// Adds a copy between this array and `other`, or records it if this thread is recording a graph.
    pub(super) fn copy(
        &self,
        py: Python<'_>,
        direction: Direction,
        other: End<'_>,
    ) -> PyResult<()> {
        let recording = scope::recording(self.copier(&other));
        self.copy_into(py, direction, other, recording.as_deref())
    }

    /// The device that makes a copy between this array and `other`.
    fn copier(&self, other: &End<'_>) -> &'static DeviceState {
        match other {
            End::Own(other) if self.storage.is_on_host() && !other.storage.device.is_host() => {
                other.storage.device
            }
            _ => self.storage.device,
        }
    }

    fn check_copy(&self, py: Python<'_>, direction: Direction, other: &End<'_>) -> PyResult<()> {
        let Some((shape, dtype)) = other.layout() else {
            return Ok(());
        };
        let end = match direction {
            Direction::IntoArray => "source",
            Direction::OutOfArray => "destination",
        };
        if !self.dtype.matches(py, dtype)? {
            let (expected, found) = (self.dtype.__str__(), dtype.__str__());
            return Err(exception!(
                PyTypeError,
                "expected a {end} of {expected}, found one of {found}; convert it first"
            ));
        }
        if *shape != self.shape {
            return Err(exception!(
                PyValueError,
                "expected a {end} of the shape {}, found {}; slice or reshape one of the arrays",
                as_tuple(&self.shape),
                as_tuple(shape)
            ));
        }
        let is_read_only = matches!(other, End::Foreign(it) if it.is_read_only);
        match is_read_only && direction == Direction::OutOfArray {
            true => Err(PyValueError::new_err("the destination is read-only")),
            false => Ok(()),
        }
    }

    /// Adds a copy to `recording` or, without one, to a queue.
    pub(super) fn copy_into(
        &self,
        py: Python<'_>,
        direction: Direction,
        other: End<'_>,
        recording: Option<&Recording>,
    ) -> PyResult<()> {
        self.check_copy(py, direction, &other)?;
        let device = self.copier(&other);
        let mut uses: Uses<'_> = self.uses();
        let adopted: Memory;
        let theirs = match other {
            End::Own(array) => {
                uses.own.push(&array.storage);
                array.region()?
            }
            End::Host(address) => Region::ordinary(address, self.bytes),
            End::Foreign(ref array) if array.is_on_host() => {
                Region::ordinary(array.address, array.bytes)
            }
            End::Foreign(array) => {
                let (address, bytes) = (array.address, array.bytes);
                uses.others.add(device, array)?;
                // SAFETY: it is memory of this device, which `uses` keeps until the copy has finished.
                let memory = unsafe {
                    Memory::adopt(
                        &device.device,
                        MemoryKind::Device,
                        address,
                        bytes,
                        Box::new(()),
                    )
                };
                adopted = memory.or_raise()?;
                adopted.region()
            }
        };
        let (to, from) = match direction {
            Direction::IntoArray => (self.region()?, theirs),
            Direction::OutOfArray => (theirs, self.region()?),
        };
        match recording {
            Some(_) if theirs.is_ordinary() => Err(exception!(
                UnsupportedError,
                "a graph cannot record a copy with ordinary host memory; copy outside the `with` \
                 block, or use `device.pinned`"
            )),
            Some(recording) => recording.add(py, &uses, |graph| graph.copy(to, from)),
            None => add_copy(py, device, uses, to, from),
        }
    }
}

fn add_copy(
    py: Python<'_>,
    device: &'static DeviceState,
    mut uses: Uses<'_>,
    to: Region<'_>,
    from: Region<'_>,
) -> PyResult<()> {
    let elsewhere = uses.own.iter().find(|it| !it.device.is(device));
    if let Some(storage) = elsewhere.filter(|it| it.is_exported()) {
        // The streams of another device are not ordered with this one's work.
        let mut there = Uses::default();
        there.own.push(storage);
        Place::of(py, storage.device, &there)?.wait(py)?;
        uses.others.must_finish = true;
    }
    let is_long_upload = from.is_ordinary() && from.bytes() > UNAWAITED_BYTES;
    if to.is_ordinary() || is_long_upload || elsewhere.is_some() {
        // The copy itself would wait for this work, and not answer Ctrl-C meanwhile.
        let place = Place::of(py, device, &uses)?;
        place.add(py, |queue| {
            queue.lend(from, false, false)?;
            queue.lend(to, true, false)
        })?;
        place.wait(py)?;
    }
    // SAFETY: the copy is done with ordinary memory when it returns, and other memory is stamped.
    let copy = |queue: &Queue| unsafe { queue.copy(to, from) };
    order::add(py, device, uses, copy)
}
