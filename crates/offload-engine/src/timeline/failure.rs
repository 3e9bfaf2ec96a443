//! Failures of queued work that leave the device usable, such as a panic in a Rust kernel.
//!
//! A failure lies at one operation, and makes all later work of its timeline suspect. Three kinds of
//! caller hear of it:
//!
//! - The first wait on its own queue, for that operation or a later one, takes it away.
//! - Until then, whoever reads what the suspect work wrote gets it. The host gets it as an error.
//!   Another queue gets it as a failure of its own, as it does when it waits for a suspect event.
//! - `Device::synchronize` returns it if no one else has heard of it.
//!
//! Once anyone has heard of it, work that is added afterwards is not suspect.

use super::Timeline;
use crate::sync::{AtomicBool, AtomicU64, BriefLock};
use plugin_core::backend::FaultSink;
use plugin_core::{Error, Result};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock, Weak};

/// A timeline keeps this many failures apart. Later ones are counted as repeats of the last of those.
const MOST_FAILURES: usize = 64;
/// A device remembers this many failures of which no one has heard.
const MOST_UNSEEN: usize = 1024;

/// One failure, which the timelines that it has spread to share.
struct Failure {
    error: Error,
    is_seen: AtomicBool,
}

/// A failure on one timeline, at the operations from `first` to `last`.
struct Entry {
    failure: Arc<Failure>,
    first: u64,
    last: u64,
    /// The last operation whose output is suspect.
    suspect_through: u64,
}

/// Operation `number` of `timeline` depends on this timeline's operation `source`.
struct Dependent {
    source: u64,
    timeline: Weak<Timeline>,
    number: u64,
}

/// The failures of one timeline.
pub(super) struct Failures {
    /// The lowest `first` of the entries, or `u64::MAX`. Only this is read while nothing has failed.
    earliest: AtomicU64,
    state: BriefLock<State>,
}

#[derive(Default)]
struct State {
    /// In rising order of `first`.
    entries: Vec<Entry>,
    dependents: Vec<Dependent>,
}

impl Default for Failures {
    fn default() -> Self {
        Self {
            earliest: AtomicU64::new(u64::MAX),
            state: BriefLock::default(),
        }
    }
}

impl Failures {
    /// Whether a failure lies at or before operation `number`.
    #[inline]
    pub(super) fn reach(&self, number: u64) -> bool {
        let earliest = self.earliest.load(Ordering::Acquire);
        earliest <= number && earliest != u64::MAX
    }

    fn note_change(&self, state: &State) {
        let earliest = state.entries.first().map_or(u64::MAX, |entry| entry.first);
        self.earliest.store(earliest, Ordering::Release);
    }
}

/// What a timeline has gained from a failure.
#[derive(PartialEq)]
enum Added {
    /// That failure already made the operation suspect.
    Nothing,
    /// An earlier failure stands for it, so whoever hears of that one has heard of both.
    Repeat,
    Failure,
}

impl State {
    fn suspecting(&mut self, number: u64) -> Option<&mut Entry> {
        let suspects = |entry: &&mut Entry| (entry.first..=entry.suspect_through).contains(&number);
        self.entries.iter_mut().find(suspects)
    }

    fn add(&mut self, number: u64, failure: &Arc<Failure>) -> Added {
        let is_known = |entry: &Entry| {
            Arc::ptr_eq(&entry.failure, failure)
                && (entry.first..=entry.suspect_through).contains(&number)
        };
        if self.entries.iter().any(is_known) {
            return Added::Nothing;
        }
        let place = self.entries.partition_point(|entry| entry.first <= number);
        if self.entries.len() >= MOST_FAILURES && place > 0 {
            let earlier = &mut self.entries[place - 1];
            (earlier.last, earlier.suspect_through) = (earlier.last.max(number), u64::MAX);
            if !earlier.failure.is_seen.load(Ordering::Relaxed) {
                return Added::Repeat;
            }
            earlier.failure = Arc::clone(failure);
            return Added::Failure;
        }
        let entry = Entry {
            failure: Arc::clone(failure),
            first: number,
            last: number,
            suspect_through: u64::MAX,
        };
        self.entries.insert(place, entry);
        Added::Failure
    }
}

impl Timeline {
    /// The sink through which the back end reports to a timeline that is about to be made.
    pub(super) fn fault_sink(timeline: Arc<OnceLock<Weak<Self>>>) -> FaultSink {
        FaultSink::with_listener(move |number, error| {
            match (timeline.get().and_then(Weak::upgrade), number) {
                (Some(timeline), Some(number)) => timeline.report(number, error),
                (Some(timeline), None) => timeline.report_unplaced(error),
                (None, _) => tracing::warn!(%error, "a queue failed after its work had finished"),
            }
        })
    }

    /// Notes that some operation failed which is not known to have finished.
    pub(super) fn report_unplaced(self: &Arc<Self>, error: Error) {
        let first_unfinished = self.completed.load(Ordering::Acquire) + 1;
        self.report(first_unfinished.min(self.tail()), error);
    }

    /// Notes that operation `number` failed, before it counts as completed.
    pub(crate) fn report(self: &Arc<Self>, number: u64, error: Error) {
        let is_seen = AtomicBool::new(false);
        self.spread(number, &Arc::new(Failure { error, is_seen }));
    }

    /// Adds `failure` at operation `number`, and at all that depends on that on other timelines.
    fn spread(self: &Arc<Self>, number: u64, failure: &Arc<Failure>) {
        let mut reached: Vec<(Arc<Self>, u64)> = vec![(Arc::clone(self), number)];
        while let Some((timeline, number)) = reached.pop() {
            let mut state = timeline.failures.state.lock();
            let added = state.add(number, failure);
            if added == Added::Nothing {
                continue;
            }
            timeline.failures.note_change(&state);
            let dependents = state.dependents.iter().filter(|it| it.source >= number);
            reached.extend(dependents.filter_map(|it| Some((it.timeline.upgrade()?, it.number))));
            drop(state);
            if added == Added::Failure {
                timeline.device.unseen_failures.add(&timeline, failure);
            }
        }
    }

    /// Notes that operation `number` of `dependent` reads the output of, or waits for, operation `source`.
    pub(super) fn add_dependent(&self, source: u64, dependent: &Arc<Self>, number: u64) {
        let mut state = self.failures.state.lock();
        let failure = state.suspecting(source).map(|it| Arc::clone(&it.failure));
        let dependents = &mut state.dependents;
        let timeline = Arc::downgrade(dependent);
        // A failure that spreads to an earlier operation makes this one suspect too.
        let is_covered = |last: &Dependent| {
            last.timeline.ptr_eq(&timeline) && last.source >= source && last.number <= number
        };
        if !self.has_completed(source) && !dependents.last().is_some_and(is_covered) {
            if dependents.len() == dependents.capacity() {
                dependents.retain(|it| !self.has_completed(it.source));
                // With at least as much room as is in use, the search above is rare.
                dependents.reserve(dependents.len());
            }
            dependents.push(Dependent {
                source,
                timeline,
                number,
            });
        }
        drop(state);
        if let Some(failure) = failure {
            dependent.spread(number, &failure);
        }
    }

    /// Whether it has a failure that no wait on its queue has taken yet.
    #[inline]
    pub(crate) fn has_failure(&self) -> bool {
        self.failures.reach(u64::MAX)
    }

    /// Takes the failures up to operation `number`, which has completed, and returns the first.
    #[inline]
    pub(crate) fn take_failure(&self, number: u64) -> Result<()> {
        match self.failures.reach(number) {
            true => self.take_failures_through(number),
            false => self.driver().check_host_calls(),
        }
    }

    #[cold]
    fn take_failures_through(&self, number: u64) -> Result<()> {
        let mut state = self.failures.state.lock();
        let mut outcome = Ok(());
        for entry in state.entries.iter_mut().take_while(|it| it.first <= number) {
            entry.failure.is_seen.store(true, Ordering::Relaxed);
            outcome = outcome.and_then(|()| Err(entry.failure.error.clone()));
            entry.first = number + 1;
        }
        state.entries.retain(|entry| entry.first <= entry.last);
        self.failures.note_change(&state);
        outcome
    }

    /// Drops the failures of which anyone has heard. It does nothing in a forked child.
    pub(crate) fn forget_heard_failures(&self) {
        if self.has_failure() && self.driver().check().is_ok() {
            let mut state = self.failures.state.lock();
            (state.entries).retain(|entry| !entry.failure.is_seen.load(Ordering::Relaxed));
            self.failures.note_change(&state);
        }
    }

    /// The failure that makes the output of operation `number` suspect, for a reader on the host.
    pub(super) fn failure_of_output(&self, number: u64) -> Result<()> {
        if !self.failures.reach(number) {
            return self.driver().check_host_calls();
        }
        let failure = self
            .failures
            .state
            .lock()
            .suspecting(number)
            .map(|it| Arc::clone(&it.failure));
        failure.map_or(Ok(()), |failure| {
            self.note_seen(&failure);
            Err(failure.error.clone())
        })
    }

    /// Notes that someone other than this timeline's queue has heard of `failure`.
    fn note_seen(&self, failure: &Arc<Failure>) {
        failure.is_seen.store(true, Ordering::Relaxed);
        let mut state = self.failures.state.lock();
        for entry in state
            .entries
            .iter_mut()
            .filter(|it| Arc::ptr_eq(&it.failure, failure))
        {
            entry.suspect_through = entry.suspect_through.min(self.tail());
        }
    }
}

/// The failures on one device's timelines of which no one may have heard yet.
#[derive(Default)]
pub(super) struct UnseenFailures(BriefLock<Vec<(Weak<Timeline>, Arc<Failure>)>>);

impl UnseenFailures {
    fn add(&self, timeline: &Arc<Timeline>, failure: &Arc<Failure>) {
        let mut unseen = self.0.lock();
        unseen.retain(|(_, known)| !known.is_seen.load(Ordering::Relaxed));
        if unseen.len() < MOST_UNSEEN {
            unseen.push((Arc::downgrade(timeline), Arc::clone(failure)));
        }
    }

    /// Returns the first of them, after which all count as seen.
    pub(super) fn take(&self) -> Result<()> {
        let mut unseen = std::mem::take(&mut *self.0.lock());
        unseen.retain(|(_, failure)| !failure.is_seen.load(Ordering::Relaxed));
        for (timeline, failure) in &unseen {
            match timeline.upgrade() {
                Some(timeline) => timeline.note_seen(failure),
                None => failure.is_seen.store(true, Ordering::Relaxed),
            }
        }
        unseen
            .first()
            .map_or(Ok(()), |(_, failure)| Err(failure.error.clone()))
    }
}
