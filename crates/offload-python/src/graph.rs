//! Work that is recorded once and replayed.

use crate::device_state::DeviceState;
use crate::error::{ArgumentError, OrRaise, UnsupportedError};
use crate::order;
use crate::scope::{self, Recording, Scope, Steps};
use crate::storage::Storage;
use crate::uses::{Others, Uses};
use offload_engine as engine;
use offload_support::sync::Mutex;
use pyo3::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// Launches, fills and copies that are recorded once, and replayed at less cost than adding them anew.
///
/// `with device.graph() as graph:` records this thread's work for that device instead of running it.
/// The graph keeps its arrays alive, and each replay uses what they hold by then.
#[pyclass(frozen, module = "offload")]
pub struct Graph {
    device: &'static DeviceState,
    recording: Arc<Recording>,
    was_entered: AtomicBool,
    built: OnceLock<Built>,
}

struct Built {
    /// It is locked only without the GIL.
    graph: Mutex<engine::Graph>,
    own: Vec<Arc<Storage>>,
    others: Others,
}

impl Graph {
    pub fn new(py: Python<'_>, device: &'static DeviceState) -> PyResult<Self> {
        device.default_queue(py)?;
        let steps = Steps {
            builder: engine::GraphBuilder::new(&device.device).or_raise()?,
            own: Vec::new(),
            others: Others::default(),
        };
        Ok(Self {
            device,
            recording: Arc::new(Recording(Mutex::new(Some(steps)))),
            was_entered: AtomicBool::new(false),
            built: OnceLock::new(),
        })
    }

    fn scope(&self) -> Scope {
        Scope::Graph(Arc::clone(&self.recording))
    }
}

#[pymethods]
impl Graph {
    /// Adds one run, which is ordered as its steps would be.
    fn replay(&self, py: Python<'_>) -> PyResult<()> {
        let built = self.built.get().ok_or_else(|| {
            ArgumentError::new_err(
                "the graph has not been recorded; replay it after its `with` block has ended without an error",
            )
        })?;
        if scope::recording(self.device).is_some() {
            return Err(UnsupportedError::new_err(
                "a graph cannot record the replay of another; add that one's steps instead",
            ));
        }
        for (library, array) in &built.others.exporters {
            library.export(array.bind(py))?;
        }
        let mut uses = Uses::default();
        uses.own.extend(&built.own);
        uses.others.extend(py, &built.others);
        // SAFETY: `uses` keeps the arrays alive and orders them, and the user vouches for the kernels.
        let replay = |queue: &engine::Queue| unsafe { built.graph.lock().replay(queue) };
        order::add(py, self.device, uses, replay)
    }

    fn __enter__(this: Py<Self>) -> PyResult<Py<Self>> {
        let graph = this.get();
        if graph.was_entered.swap(true, Ordering::Relaxed) {
            return Err(ArgumentError::new_err(
                "a graph is recorded only once; make another with `device.graph()`",
            ));
        }
        scope::enter(graph.device, graph.scope());
        Ok(this)
    }

    #[pyo3(signature = (kind, _error, _traceback, /))]
    fn __exit__(
        &self,
        kind: &Bound<'_, PyAny>,
        _error: Py<PyAny>,
        _traceback: Py<PyAny>,
    ) -> PyResult<()> {
        scope::leave(&self.scope());
        let steps = self.recording.0.lock().take();
        let Some(mut steps) = steps.filter(|_| kind.is_none()) else {
            return Ok(());
        };
        // Each replay goes through these lists, so they name an array only once.
        steps.own.sort_unstable_by_key(Arc::as_ptr);
        steps.own.dedup_by_key(|it| Arc::as_ptr(it));
        let arrays = &mut steps.others.arrays;
        arrays.iter_mut().try_for_each(|it| it.widen(kind.py()))?;
        arrays.sort_unstable_by_key(|it| it.owner.as_ptr());
        arrays.dedup_by_key(|it| it.owner.as_ptr());
        let exporters = &mut steps.others.exporters;
        exporters.sort_unstable_by_key(|it| it.1.as_ptr());
        exporters.dedup_by_key(|it| it.1.as_ptr());
        let builder = steps.builder;
        _ = self.built.set(Built {
            graph: Mutex::new(kind.py().detach(|| builder.build()).or_raise()?),
            own: steps.own,
            others: steps.others,
        });
        Ok(())
    }

    fn __repr__(&self) -> String {
        format!("Graph({})", self.device.label())
    }
}
