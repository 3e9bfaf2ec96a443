//! What a timeline keeps alive until the work that needs it has finished.

use super::{Marker, Operation, Point, Timeline};
use crate::process::Context;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// A timeline keeps this many things before it looks at which of them have finished. It is also the
/// number of finished markers that it keeps for reuse.
const ROOM: usize = 64;

/// A kernel or a graph, which must outlive its runs.
pub(crate) trait KeptAlive: Send + Sync {
    /// Calls `visit` with the name of each kernel in it, and the identity of that kernel's program.
    fn visit_kernels(&self, visit: &mut dyn FnMut(&str, usize));

    /// Hears that `operation`, which runs it, is about to be added as `number` of `timeline`.
    #[inline]
    fn note_run(&self, _timeline: &Arc<Timeline>, _number: u64, _operation: Operation<'_>) {}
}

struct Kept {
    /// The last operation that needs the item.
    until: u64,
    /// The address of the item, by which a launch recognises it without following the pointer.
    address: usize,
    item: Arc<dyn KeptAlive>,
}

/// Operation `number` makes the driver wait for `marker` of the timeline `other`.
struct Wait {
    number: u64,
    other: Arc<Timeline>,
    marker: Arc<Marker>,
}

pub(super) struct InFlight {
    kept: Vec<Kept>,
    /// In rising order.
    markers: VecDeque<Arc<Marker>>,
    /// In rising order.
    waits: VecDeque<Wait>,
    /// Finished markers that no one else has. Reusing them keeps a launch from allocating.
    spare_markers: Vec<Arc<Marker>>,
    /// Upkeep is due when this many things are kept.
    upkeep_at: usize,
}

impl Default for InFlight {
    fn default() -> Self {
        Self {
            kept: Vec::with_capacity(ROOM),
            markers: VecDeque::new(),
            waits: VecDeque::new(),
            spare_markers: Vec::new(),
            upkeep_at: ROOM,
        }
    }
}

impl InFlight {
    pub(super) fn marker_from(&self, number: u64) -> Option<Arc<Marker>> {
        let index = self.markers.partition_point(|it| it.number < number);
        self.markers.get(index).cloned()
    }

    pub(super) fn take_spare_marker(&mut self) -> Option<Arc<Marker>> {
        self.spare_markers.pop()
    }

    pub(super) fn keeps_anything(&self) -> bool {
        !self.kept.is_empty()
    }

    fn len(&self) -> usize {
        self.kept.len() + self.markers.len() + self.waits.len()
    }

    /// Takes out the markers up to `reached`, and returns those that are not kept for reuse.
    fn take_markers(&mut self, reached: u64) -> SmallVec<[Arc<Marker>; 4]> {
        let mut surplus = SmallVec::new();
        while let Some(marker) = self.markers.pop_front_if(|it| it.number <= reached) {
            if !marker.timed && Arc::strong_count(&marker) == 1 && self.spare_markers.len() < ROOM {
                self.spare_markers.push(marker);
            } else {
                surplus.push(marker);
            }
        }
        surplus
    }
}

impl Timeline {
    /// Keeps `item` until operation `until` has finished.
    #[inline]
    pub(super) fn keep<T: KeptAlive + 'static>(&self, until: u64, item: &Arc<T>) {
        let mut in_flight = self.in_flight.lock();
        match in_flight.kept.last_mut() {
            Some(last) if last.address == Arc::as_ptr(item).addr() => last.until = until,
            _ => self.keep_another(&mut in_flight, until, item),
        }
    }

    #[inline(never)]
    fn keep_another<T: KeptAlive + 'static>(
        &self,
        in_flight: &mut InFlight,
        until: u64,
        item: &Arc<T>,
    ) {
        let address = Arc::as_ptr(item).addr();
        let mut recent = in_flight.kept.iter_mut().rev().take(ROOM);
        if let Some(known) = recent.find(|kept| kept.address == address) {
            known.until = until;
            return;
        }
        let item = Arc::clone(item) as Arc<dyn KeptAlive>;
        in_flight.kept.push(Kept {
            until,
            address,
            item,
        });
        self.note_growth(in_flight);
    }

    pub(super) fn keep_marker(&self, marker: Arc<Marker>) {
        let mut in_flight = self.in_flight.lock();
        in_flight.markers.push_back(marker);
        self.note_growth(&in_flight);
    }

    /// Keeps another timeline's `marker` until the wait for it, operation `number`, has finished.
    pub(super) fn keep_wait(&self, number: u64, other: Arc<Timeline>, marker: Arc<Marker>) {
        // This also leaves nothing to collect where `other` is completed under the lock below.
        self.expect_reports_of(number, &other, marker.number);
        let mut in_flight = self.in_flight.lock();
        in_flight.waits.push_back(Wait {
            number,
            other,
            marker,
        });
        self.note_growth(&in_flight);
    }

    fn note_growth(&self, in_flight: &InFlight) {
        if in_flight.len() >= in_flight.upkeep_at {
            self.needs_upkeep.store(true, Ordering::Relaxed);
        }
    }

    /// Asks the driver about the oldest markers, and lets go of those that have finished.
    #[cold]
    pub(super) fn release_finished_markers(&self) {
        let next = || self.marker_from(self.completed.load(Ordering::Acquire) + 1);
        while next().is_some_and(|marker| self.poll_marker(&marker).unwrap_or(false)) {}
        let reached = self.completed.load(Ordering::Acquire);
        let _surplus = self.in_flight.lock().take_markers(reached);
    }

    /// Notes on other timelines what the waits up to operation `reached` have shown to be finished.
    pub(super) fn complete_waits(&self, reached: u64) {
        let in_flight = self.in_flight.lock();
        for wait in in_flight.waits.iter().take_while(|it| it.number <= reached) {
            wait.other.complete_through(wait.marker.number);
        }
    }

    /// Lets go of what finished work needed. That can unload a program, so no lock may be held.
    #[inline]
    pub(crate) fn release_finished(&self) {
        if let Some(track) = self.track.get() {
            track.write_finished(self);
        }
        let completed = self.completed.load(Ordering::Acquire);
        let reached = if self.driver().has_stopped() {
            u64::MAX
        } else {
            completed
        };
        let mut in_flight = self.in_flight.lock();
        if in_flight.len() == 0 {
            return;
        }
        let markers = in_flight.take_markers(reached);
        let mut waits: SmallVec<[Wait; 2]> = SmallVec::new();
        while let Some(wait) = in_flight.waits.pop_front_if(|it| it.number <= reached) {
            if wait.number <= completed {
                wait.other.complete_through(wait.marker.number);
            }
            waits.push(wait);
        }
        let finished = in_flight.kept.extract_if(.., |kept| kept.until <= reached);
        let items: SmallVec<[Arc<dyn KeptAlive>; 4]> = finished.map(|kept| kept.item).collect();
        in_flight.upkeep_at = ROOM.max(2 * in_flight.len());
        // `Program::unload` waits for the engine's threads to let go. The application's own threads
        // are not counted, which keeps a shared counter out of every wait.
        let is_counted = !items.is_empty() && Context::current() == Context::Engine;
        if is_counted {
            self.device
                .releasing_threads
                .fetch_add(1, Ordering::Relaxed);
        }
        drop(in_flight);
        drop((markers, waits, items));
        if is_counted {
            self.device
                .releasing_threads
                .fetch_sub(1, Ordering::Release);
        }
    }

    /// Lets go of everything, once the timeline is closed.
    pub(super) fn release_all(&self) {
        self.release_finished();
        let _spare = std::mem::take(&mut self.in_flight.lock().spare_markers);
        if let Some(track) = self.track.get() {
            track.close();
        }
    }

    /// Calls `visit` for each kernel that is kept alive, with the last operation that needs it.
    fn visit_kernels(&self, mut visit: impl FnMut(u64, &str, usize)) {
        for kept in &self.in_flight.lock().kept {
            (kept.item).visit_kernels(&mut |name, program| visit(kept.until, name, program));
        }
    }

    /// The quoted names of the kernels that are not known to have finished.
    pub(super) fn kernel_names(&self) -> Vec<String> {
        let mut names: Vec<String> = Vec::new();
        self.visit_kernels(|until, name, _| {
            names
                .extend((!self.has_completed(until)).then(|| format!("`{}`", name.escape_debug())));
        });
        names
    }

    /// The last operation that runs a kernel of the program with this identity.
    pub(super) fn last_use_of_program(self: &Arc<Self>, wanted: usize) -> Option<Point> {
        let mut last: Option<u64> = None;
        self.visit_kernels(|until, _, program| {
            if program == wanted {
                last = last.max(Some(until));
            }
        });
        last.map(|number| self.point(number))
    }
}
