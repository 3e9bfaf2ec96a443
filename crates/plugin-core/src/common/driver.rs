//! A started back-end device, and whether it may be called.

use super::background;
use super::process::{self, Lineage};
use super::timeline::{Roster, Tracer};
use crate::backend::{self, Abilities, Backend, EventHandle};
use crate::{Error, ErrorKind, Result, error};
use parking_lot::Mutex;
use std::mem::ManuallyDrop;
use std::sync::{Arc, OnceLock};

/// Events kept for reuse, of each of the two kinds.
const SPARE_EVENTS: usize = 1024;

pub(crate) struct Driver {
    backend: ManuallyDrop<Box<dyn backend::Device>>,
    pub(crate) abilities: Abilities,
    pub(crate) family: Backend,
    /// Such as `cuda:0`.
    pub(crate) label: String,
    pub(crate) roster: Arc<Roster>,
    pub(crate) tracer: Option<&'static Tracer>,
    lineage: Lineage,
    lost: OnceLock<Error>,
    /// Untimed, then timed.
    spare_events: [Mutex<Vec<EventHandle>>; 2],
}

impl Driver {
    pub(crate) fn new(
        backend: Box<dyn backend::Device>,
        family: Backend,
        label: String,
        roster: Arc<Roster>,
    ) -> Result<Self> {
        Ok(Self {
            tracer: Tracer::from_environment()?,
            abilities: backend.abilities(),
            backend: ManuallyDrop::new(backend),
            family,
            label,
            roster,
            lineage: Lineage::current(),
            lost: OnceLock::new(),
            spare_events: Default::default(),
        })
    }

    /// Fails if the driver may not be called here and now.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        if self.is_forked() {
            return Err(process::forked_error(&self.label));
        }
        if process::in_callback() {
            return Err(process::callback_error(&self.label));
        }
        self.lost.get().map_or(Ok(()), |lost| {
            std::hint::cold_path();
            Err(lost.clone())
        })
    }

    /// Calls the back end, after a [`check`](Self::check). No timeline's ledger may be locked.
    #[inline]
    pub(crate) fn call<T>(
        &self,
        call: impl FnOnce(&dyn backend::Device) -> Result<T>,
    ) -> Result<T> {
        call(&**self.backend).map_err(|error| self.explain(error))
    }

    /// The back end, for questions that cannot fail.
    pub(crate) fn backend(&self) -> &dyn backend::Device {
        &**self.backend
    }

    #[cold]
    fn explain(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::DeviceLost {
            return error.context(&self.label);
        }
        let kernels = self.roster.kernels_in_flight(self);
        let kernels = if kernels.is_empty() {
            "none".into()
        } else {
            kernels.join(", ")
        };
        let lost = error!(
            DeviceLost,
            "device {} is lost: {error}. Kernels in flight: {kernels}. Check their pointers and \
             indices. The device works again in a new process",
            self.label
        );
        self.lost.get_or_init(|| lost).clone()
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.lost.get().is_some()
    }

    #[inline]
    pub(crate) fn is_forked(&self) -> bool {
        self.lineage.is_forked()
    }

    /// Whether the two share pinned memory and events.
    pub(crate) fn shares_domain(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.roster, &other.roster)
            && self.family == other.family
            && self.abilities.domain == other.abilities.domain
    }

    /// Destroys something on behalf of a destructor, which has no one to tell of a failure.
    pub(crate) fn dispose(
        self: &Arc<Self>,
        destroy: impl FnOnce(&dyn backend::Device) -> Result<()> + Send + 'static,
    ) {
        if self.is_forked() {
            std::mem::forget(destroy);
        } else if process::in_callback() {
            let driver = Arc::clone(self);
            background::defer(move || driver.dispose(destroy));
        } else if let Err(error) = self.call(destroy) {
            tracing::warn!(%error, "clean-up failed");
        }
    }

    pub(crate) fn take_event(&self, timed: bool) -> Result<EventHandle> {
        let spare = self.spare_events[usize::from(timed)].lock().pop();
        spare.map_or_else(|| self.call(|backend| backend.create_event(timed)), Ok)
    }

    /// Takes back an event whose recording and waits have finished.
    pub(crate) fn return_event(self: &Arc<Self>, event: EventHandle, timed: bool) {
        if self.is_forked() {
            return;
        }
        let mut spare = self.spare_events[usize::from(timed)].lock();
        if spare.len() < SPARE_EVENTS {
            return spare.push(event);
        }
        drop(spare);
        // SAFETY: the caller is done with the event.
        self.dispose(move |backend| unsafe { backend.destroy_event(event) });
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if self.is_forked() {
            return;
        }
        // SAFETY: the field is not used again.
        let backend = unsafe { ManuallyDrop::take(&mut self.backend) };
        let spare = self.spare_events.iter_mut();
        let events: Vec<EventHandle> = spare.flat_map(|spare| spare.get_mut().drain(..)).collect();
        let stop = move || {
            for event in events {
                // SAFETY: a spare event is unused.
                _ = unsafe { backend.destroy_event(event) };
            }
        };
        if process::in_callback() {
            background::defer(stop);
        } else {
            stop();
        }
    }
}
