//! Kernels, and launching them.

use crate::device_state::DeviceState;
use crate::error::{ArgumentError, OrRaise, UnsupportedError, about, exception};
use crate::order::{Place, Streams};
use crate::parameter::Parameter;
use crate::scope;
use crate::uses::Uses;
use crate::value::expected;
use offload_engine::{self as engine, Argument, Arguments, Grid};
use offload_support::text::escaped;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyTuple};
use smallvec::{SmallVec, smallvec};
use std::sync::Once;

/// No device takes more bytes of arguments, so an image that claims more is damaged.
const MOST_ARGUMENT_BYTES: usize = 1 << 20;

/// An entry point of a `Program`.
///
/// `kernel[groups, group_size](arguments...)` launches it, and a third index gives each group that
/// many bytes of dynamic shared memory. The first two are numbers, or tuples of up to three.
#[pyclass(frozen, module = "offload")]
pub struct Kernel {
    kernel: engine::Kernel,
    device: &'static DeviceState,
    /// Its name in the source if the image records that, and otherwise its symbol.
    source_name: String,
    signature: Option<String>,
    parameters: Vec<Parameter>,
    /// The sum of the parameters' sizes.
    argument_bytes: usize,
    is_kept_loaded: Once,
}

/// A kernel with its grid. Call it with the kernel's arguments.
#[pyclass(frozen, module = "offload")]
pub struct Launcher {
    kernel: Py<Kernel>,
    grid: Grid,
}

/// Reads a count of the grid, which errors call `what`.
#[inline]
fn count(value: &Bound<'_, PyAny>, what: &str) -> PyResult<u64> {
    value.extract().map_err(
        |error: PyErr| match error.is_instance_of::<PyTypeError>(value.py()) {
            true => expected(&format!("integers as the {what}"), value),
            false => exception!(
                ArgumentError,
                "the {what} must be from 0 to the device's limit, not {value}"
            ),
        },
    )
}

#[inline]
fn extent(value: &Bound<'_, PyAny>, what: &str) -> PyResult<[u64; 3]> {
    let mut axes = [1; 3];
    if value.is_instance_of::<PyInt>() || value.len().is_err() {
        axes[0] = count(value, what)?;
        return Ok(axes);
    }
    let length = value.len()?;
    if !(1..=3).contains(&length) {
        return Err(exception!(
            PyTypeError,
            "expected 1 to 3 numbers as the {what}, found {length}"
        ));
    }
    for (axis, given) in axes.iter_mut().zip(value.try_iter()?) {
        *axis = count(&given?, what)?;
    }
    Ok(axes)
}

#[inline]
fn grid_of(
    groups: &Bound<'_, PyAny>,
    group_size: &Bound<'_, PyAny>,
    shared_bytes: Option<&Bound<'_, PyAny>>,
) -> PyResult<Grid> {
    let grid = Grid::new(extent(groups, "groups")?, extent(group_size, "group size")?);
    let shared_bytes = shared_bytes.map_or(Ok(0), |it| count(it, "shared bytes"))?;
    Ok(grid.shared_bytes(shared_bytes as usize))
}

impl Kernel {
    pub fn new(device: &'static DeviceState, kernel: engine::Kernel) -> PyResult<Self> {
        let signature = kernel.signature();
        let parameter = |(index, param)| {
            let declared = signature.as_ref().and_then(|it| it.params.get(index));
            Parameter::new(index, param, declared)
        };
        let parameters: Vec<_> = kernel.params().iter().enumerate().map(parameter).collect();
        let argument_bytes: usize = parameters.iter().map(|it| it.bytes).sum();
        if argument_bytes > MOST_ARGUMENT_BYTES {
            return Err(exception!(
                UnsupportedError,
                "the arguments of `{}` take {argument_bytes} bytes, over the limit of {MOST_ARGUMENT_BYTES}",
                kernel.name().escape_debug()
            ));
        }
        let source_name = signature.as_ref().map_or(kernel.name(), |it| &it.name);
        Ok(Self {
            source_name: source_name.to_owned(),
            kernel,
            device,
            signature: signature.map(|it| it.to_string()),
            parameters,
            argument_bytes,
            is_kept_loaded: Once::new(),
        })
    }

    /// Its declaration or else its name, for a message.
    fn shown(&self) -> String {
        escaped(self.signature.as_deref().unwrap_or(self.name()), &[])
    }

    #[inline]
    fn launch(&self, grid: &Grid, given: &Bound<'_, PyTuple>) -> PyResult<()> {
        let (py, kernel, device) = (given.py(), &self.kernel, self.device);
        if given.len() != self.parameters.len() {
            return Err(exception!(
                PyTypeError,
                "`{}` takes {} arguments, but got {}",
                self.shown(),
                self.parameters.len(),
                given.len()
            ));
        }
        let mut values: SmallVec<[u8; 256]> = smallvec![0; self.argument_bytes];
        let mut unused: &mut [u8] = &mut values;
        let mut list: SmallVec<[Argument<'_>; 16]> = SmallVec::new();
        let mut uses = Uses::default();
        for (parameter, value) in self.parameters.iter().zip(given.iter_borrowed()) {
            let out;
            (out, unused) = std::mem::take(&mut unused).split_at_mut(parameter.bytes);
            let refused = |error| {
                let (name, label) = (self.source_name.escape_debug(), &parameter.label);
                about(py, error, format_args!("launching `{name}`: {label}"))
            };
            list.push((parameter.read(value, device, out, &mut uses)).map_err(refused)?);
        }
        let arguments = Arguments::List(&list);
        if let Some(recording) = scope::recording(device) {
            return recording.add(py, &uses, |it| it.launch(kernel, grid, arguments).map(drop));
        }
        match Streams::of(py, device, &uses)? {
            Streams::Capturing(stream) if uses.own.is_empty() => {
                // Nothing tells when the other library's graph is destroyed.
                (self.is_kept_loaded).call_once(|| std::mem::forget(kernel.clone()));
                // SAFETY: it is the arrays' current stream, and that library's rules for a graph keep
                // them alive. The user vouches for the kernel, as for any extension module.
                let launch = || unsafe { kernel.launch_captured(stream, grid, arguments) };
                py.detach(launch).or_raise()
            }
            streams => {
                let place = Place::beside(py, device, streams.running()?)?;
                // SAFETY: `finish` keeps the arrays alive, and the user vouches for the kernel.
                place.add(py, |queue| unsafe { queue.launch(kernel, grid, arguments) })?;
                place.finish(py, uses)
            }
        }
    }
}

#[pymethods]
impl Kernel {
    /// Its symbol in the image.
    #[getter]
    fn name(&self) -> &str {
        self.kernel.name()
    }

    /// Its declaration, such as "fill(float *x, int n)", if the image records one.
    #[getter]
    fn signature(&self) -> Option<&str> {
        self.signature.as_deref()
    }

    /// The most work-items in one of its groups.
    #[getter]
    fn max_group_items(&self) -> u32 {
        self.kernel.max_group_items()
    }

    fn __getitem__(this: Py<Self>, grid: &Bound<'_, PyAny>) -> PyResult<Launcher> {
        let parts = grid.cast::<PyTuple>().ok();
        let parts = parts.filter(|it| matches!(it.len(), 2 | 3)).ok_or_else(|| {
            PyTypeError::new_err(
                "expected kernel[groups, group_size] or kernel[groups, group_size, shared_bytes]",
            )
        })?;
        let part = |index| parts.get_borrowed_item(index);
        let shared_bytes = (parts.len() == 3).then(|| part(2)).transpose()?;
        let grid = grid_of(&*part(0)?, &*part(1)?, shared_bytes.as_deref())?;
        Ok(Launcher { kernel: this, grid })
    }

    /// Like `kernel[...]`, for a launch whose groups all run at once and may wait for each other.
    #[pyo3(signature = (groups, group_size, shared_bytes=None))]
    #[pyo3(text_signature = "($self, groups, group_size, shared_bytes=0)")]
    fn cooperative(
        this: Py<Self>,
        groups: &Bound<'_, PyAny>,
        group_size: &Bound<'_, PyAny>,
        shared_bytes: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Launcher> {
        let grid = grid_of(groups, group_size, shared_bytes)?.cooperative();
        Ok(Launcher { kernel: this, grid })
    }

    fn __repr__(&self) -> String {
        format!("Kernel({}, {})", self.shown(), self.device.label())
    }
}

#[pymethods]
impl Launcher {
    #[pyo3(signature = (*arguments))]
    fn __call__(&self, arguments: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.kernel.get().launch(&self.grid, arguments)
    }

    fn __repr__(&self) -> String {
        format!("Launcher({}, {})", self.kernel.get().shown(), self.grid)
    }
}
