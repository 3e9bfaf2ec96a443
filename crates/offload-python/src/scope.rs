//! What `with queue:` and `with device.graph():` have chosen for this thread's work.

use crate::device_state::DeviceState;
use crate::error::OrRaise;
use crate::queue_state::QueueState;
use crate::storage::Storage;
use crate::uses::{Others, Uses};
use offload_engine::GraphBuilder;
use offload_support::sync::Mutex;
use pyo3::prelude::*;
use std::cell::RefCell;
use std::sync::Arc;

/// A graph's steps so far, with their arrays.
pub struct Steps {
    pub builder: GraphBuilder,
    pub own: Vec<Arc<Storage>>,
    pub others: Others,
}

/// It holds nothing once the recording has ended, and is locked only with the GIL.
pub struct Recording(pub Mutex<Option<Steps>>);

impl Recording {
    /// Lets `record` add a step that has `uses`.
    pub fn add(
        &self,
        py: Python<'_>,
        uses: &Uses<'_>,
        record: impl FnOnce(&mut GraphBuilder) -> plugin_core::Result<()>,
    ) -> PyResult<()> {
        if let Some(steps) = &mut *self.0.lock() {
            record(&mut steps.builder).or_raise()?;
            steps.own.extend(uses.own.iter().map(|it| Arc::clone(it)));
            steps.others.extend(py, &uses.others);
        }
        Ok(())
    }
}

/// Where a thread's work for one device goes.
#[derive(Clone)]
pub enum Scope {
    Queue(Arc<QueueState>),
    Graph(Arc<Recording>),
}

impl Scope {
    fn address(&self) -> usize {
        match self {
            Self::Queue(queue) => Arc::as_ptr(queue).addr(),
            Self::Graph(recording) => Arc::as_ptr(recording).addr(),
        }
    }
}

thread_local! {
    /// The innermost comes last.
    static SCOPES: RefCell<Vec<(&'static DeviceState, Scope)>> = const { RefCell::new(Vec::new()) };
}

pub fn enter(device: &'static DeviceState, scope: Scope) {
    SCOPES.with_borrow_mut(|scopes| scopes.push((device, scope)));
}

/// Ends `scope`. Generators may end scopes in any order.
pub fn leave(scope: &Scope) {
    // Dropping it may run Python code, so that happens after the borrow.
    let _left = SCOPES.with_borrow_mut(|scopes| {
        let place = (scopes.iter()).rposition(|it| it.1.address() == scope.address());
        place.map(|place| scopes.remove(place))
    });
}

#[inline]
fn innermost<T>(device: &DeviceState, pick: impl Fn(&Scope) -> Option<T>) -> Option<T> {
    let find = |scopes: &RefCell<Vec<(&DeviceState, Scope)>>| {
        let scopes = scopes.borrow();
        let ours = scopes.iter().rev().filter(|it| it.0.is(device));
        ours.map(|it| &it.1).find_map(pick)
    };
    // A destructor may run Python code while its thread ends.
    SCOPES.try_with(find).ok().flatten()
}

/// The queue that this thread has chosen for `device`.
#[inline]
pub fn queue(device: &DeviceState) -> Option<Arc<QueueState>> {
    innermost(device, |scope| match scope {
        Scope::Queue(queue) => Some(Arc::clone(queue)),
        Scope::Graph(_) => None,
    })
}

/// The graph that this thread is recording for `device`.
#[inline]
pub fn recording(device: &DeviceState) -> Option<Arc<Recording>> {
    innermost(device, |scope| match scope {
        Scope::Graph(recording) => Some(Arc::clone(recording)),
        Scope::Queue(_) => None,
    })
}
