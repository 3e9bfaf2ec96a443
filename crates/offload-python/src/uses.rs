//! The arrays that one piece of work uses.

use crate::device_state::DeviceState;
use crate::dlpack;
use crate::error::exception;
use crate::foreign::Foreign;
use crate::kept::Kept;
use crate::library::Library;
use crate::storage::Storage;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use smallvec::SmallVec;
use std::sync::Arc;

/// The arrays that one piece of work uses.
#[derive(Default)]
pub struct Uses<'a> {
    pub own: SmallVec<[&'a Arc<Storage>; 8]>,
    pub others: Others,
}

/// Those that belong to other libraries.
#[derive(Default)]
pub struct Others {
    pub arrays: SmallVec<[Kept; 8]>,
    /// The libraries with whose current streams the work is ordered.
    pub libraries: SmallVec<[&'static Library; 2]>,
    /// The arrays of a GPU whose libraries name no stream. Each `__dlpack__` orders the default
    /// stream behind their work so far.
    pub exporters: Vec<(&'static Library, Py<PyAny>)>,
    /// The work must have finished when its call returns, since nothing else keeps an array's
    /// library from using that array too early.
    pub must_finish: bool,
}

impl Others {
    /// Adds `array`, or fails if `device` cannot use it.
    #[inline]
    pub fn add(&mut self, device: &DeviceState, array: Foreign) -> PyResult<()> {
        if array.device != device.dlpack {
            return Err(wrong_device(device, array.device));
        }
        let library = array.library;
        if !device.is_host() {
            device.check_sharing()?;
            self.add_library(library);
        }
        self.must_finish |= device.is_host();
        if let Some(exporter) = array.exporter.filter(|_| !device.is_host()) {
            self.exporters.push((library, exporter));
            self.must_finish = true;
        }
        self.arrays.push(Kept {
            owner: array.owner,
            address: array.address,
            bytes: array.bytes,
            view_of: library.has_allocations.then_some(library),
        });
        Ok(())
    }

    #[inline]
    fn add_library(&mut self, library: &'static Library) {
        if !self.libraries.iter().any(|it| std::ptr::eq(*it, library)) {
            self.libraries.push(library);
        }
    }

    /// Adds all that `other` has.
    pub fn extend(&mut self, py: Python<'_>, other: &Self) {
        (self.arrays).extend(other.arrays.iter().map(|array| array.clone_ref(py)));
        other.libraries.iter().for_each(|it| self.add_library(it));
        let exporters = other.exporters.iter();
        (self.exporters).extend(exporters.map(|(library, it)| (*library, it.clone_ref(py))));
        self.must_finish |= other.must_finish;
    }
}

/// The selector of the device that DLPack calls `device`.
fn selector_of(device: dlpack::Device) -> Option<String> {
    let backend = match device.kind {
        dlpack::CUDA => "cuda",
        dlpack::ROCM => "amdgpu",
        dlpack::ONE_API => "level-zero",
        _ => return None,
    };
    Some(format!("{backend}:{}", device.index))
}

#[cold]
fn wrong_device(device: &DeviceState, found: dlpack::Device) -> PyErr {
    let ours = device.label();
    match selector_of(found) {
        _ if found.kind == dlpack::CPU => exception!(
            PyValueError,
            "the array is in host memory, which {ours} cannot use; upload it with `device.upload(array)`"
        ),
        Some(theirs) => exception!(
            PyValueError,
            "the array is on {theirs}, not {ours}; move it there, or use `offload.Device(\"{theirs}\")`"
        ),
        None => exception!(
            PyValueError,
            "the array is on a device of DLPack's type {}, not {ours}; copy it through NumPy",
            found.kind
        ),
    }
}
