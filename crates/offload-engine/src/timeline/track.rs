//! A timeline's part of the profile: the device's times of its launches, copies and fills.

use super::{Marker, Operation, Submission, Timeline};
use crate::profile::{self, Label, Profile, Profiles, Span, Tracked};
use crate::sync::{Mutex, Rank};
use plugin_core::Result;
use plugin_core::backend::{Command, CopyKind};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

/// A timed marker, and the host's time of it.
pub(super) type Anchor = (Arc<Marker>, Instant);

pub(super) struct Track(Mutex<State>);

#[derive(Default)]
struct State {
    /// The latest marker with a known time. Drivers give only differences, and are precise for short ones.
    anchor: Option<Anchor>,
    /// The operations that have not been written yet, each with the marker behind it.
    unwritten: VecDeque<(OpenSpan, Arc<Marker>)>,
}

/// An operation with a marker in front of it.
pub(super) struct OpenSpan {
    label: Label,
    start: Arc<Marker>,
    added_at: Instant,
    /// Those that were recording then.
    profiles: Profiles,
}

fn copy_label(kind: CopyKind, bytes: usize) -> Label {
    let name = match kind {
        CopyKind::HostToDevice => "upload",
        CopyKind::DeviceToHost => "download",
        _ => "copy",
    };
    Label {
        category: "copy",
        name: name.into(),
        bytes: Some(bytes),
    }
}

fn label(operation: Operation<'_>) -> Label {
    let (category, name, bytes) = match operation {
        Operation::Command(&Command::Copy { kind, bytes, .. }) => return copy_label(kind, bytes),
        Operation::DirectUpload { bytes, .. } => return copy_label(CopyKind::HostToDevice, bytes),
        Operation::Command(&Command::Fill { bytes, .. }) => ("fill", "fill", Some(bytes)),
        Operation::Command(Command::CopyBox(copy)) => return copy_label(copy.kind, copy.bytes()),
        Operation::Command(Command::FillBox(fill)) => ("fill", "fill", Some(fill.bytes())),
        Operation::Command(&Command::Prefetch { bytes, .. }) => ("copy", "prefetch", Some(bytes)),
        Operation::Launch(_, kernel, _) => ("launch", kernel, None),
        Operation::Command(_) | Operation::Graph(..) => ("graph", "graph", None),
    };
    Label {
        category,
        name: name.into(),
        bytes,
    }
}

impl Track {
    /// Writes the operations that have finished.
    #[cold]
    pub(super) fn write_finished(&self, timeline: &Timeline) {
        let mut spans: Vec<(Profiles, Span)> = Vec::new();
        let mut state = self.0.lock();
        // A wait for an operation does not cover the marker behind it, which finishes a moment later.
        let has_ended = |(_, end): &mut (OpenSpan, Arc<Marker>)| {
            timeline.has_completed(end.number - 1)
                && timeline.is_issued(end.number)
                && timeline.driver().check().is_ok()
                && (timeline.has_completed(end.number) || timeline.sleep_on_marker(end).is_ok())
        };
        while let Some((open, end)) = state.unwritten.pop_front_if(has_ended) {
            let own = state.anchor.take();
            let anchor = timeline.later_clock(own.as_ref(), open.added_at).or(own);
            let since = |(anchor, time): Anchor| {
                time + open.start.elapsed_since(&anchor).unwrap_or_default()
            };
            // Nothing starts before it is added, which keeps the device's clock from falling behind.
            let start = anchor.map_or(open.added_at, since).max(open.added_at);
            let length = end.elapsed_since(&open.start).unwrap_or_default();
            let span = Span {
                label: open.label,
                start,
                length,
            };
            spans.push((open.profiles, span));
            state.anchor = Some((end, start + length));
        }
        for run in spans.chunk_by(|(first, _), (next, _)| are_same(first, next)) {
            let spans: Vec<&Span> = run.iter().map(|(_, span)| span).collect();
            (run[0].0.iter()).for_each(|profile| profile.add_spans(timeline.id, &spans));
        }
    }

    /// Lets go of the markers, when the timeline is closed.
    pub(super) fn close(&self) {
        let _markers = std::mem::take(&mut *self.0.lock());
    }
}

fn are_same(first: &Profiles, second: &Profiles) -> bool {
    first
        .iter()
        .map(Arc::as_ptr)
        .eq(second.iter().map(Arc::as_ptr))
}

impl OpenSpan {
    #[cold]
    pub(super) fn end(self, timeline: &Arc<Timeline>, submission: &mut Submission) {
        if let Ok(end) = timeline.add_marker(submission, true) {
            timeline.track().0.lock().unwritten.push_back((self, end));
        }
    }
}

impl Tracked for Timeline {
    fn flush(self: Arc<Self>, profile: &Profile) -> Result<bool> {
        let is_its = |open: &OpenSpan| open.profiles.iter().any(|it| std::ptr::eq(&**it, profile));
        let first_end = || {
            let state = self.track().0.lock();
            let first = state.unwritten.iter().find(|(open, _)| is_its(open));
            first.map(|(_, end)| end.number)
        };
        let Some(number) = first_end() else {
            return Ok(true);
        };
        // A marker has that number, so none is added.
        if self.poll(number)? {
            self.release_finished_markers();
            self.track().write_finished(&self);
        }
        Ok(first_end().is_none())
    }
}

impl Timeline {
    fn track(&self) -> &Track {
        let new = || Box::new(Track(Mutex::new(Rank::Track, State::default())));
        self.track.get_or_init(new)
    }

    /// Ties the device's clock to the host's while this timeline is idle. A queue's first operation
    /// cannot do that, since it may have to wait for another queue.
    fn add_anchor(self: &Arc<Self>) -> Option<Anchor> {
        let now = Instant::now();
        let marker = self.add_marker(&mut self.submission.lock(), true);
        Some((marker.ok()?, now))
    }

    /// Sets the clock of a timeline that is opened while a profile records.
    #[cold]
    pub(super) fn set_own_clock(self: &Arc<Self>) {
        // An adopted stream may be busy, so the device's clock is better if there is one.
        if !self.was_ever_shared() || self.device.clock.lock().is_none() {
            let anchor = self.add_anchor();
            self.track().0.lock().anchor = anchor;
        }
    }

    /// Sets the clock of all of the device's timelines from this idle one, for a profile that starts.
    pub(crate) fn set_clock_of_device(self: &Arc<Self>) {
        let anchor = self.add_anchor();
        let _earlier = std::mem::replace(&mut *self.device.clock.lock(), anchor);
    }

    /// The device's clock, if it was set after the `own` anchor and before an operation was `added`.
    fn later_clock(&self, own: Option<&Anchor>, added: Instant) -> Option<Anchor> {
        let (marker, time) = self.device.clock.lock().clone()?;
        let is_later = own.is_none_or(|(_, own)| *own < time) && time <= added;
        // SAFETY: the marker owns its event. That has been recorded, since its timeline was idle.
        let has_finished = || (self.device).call(|it| unsafe { it.is_finished(marker.event) });
        (is_later && has_finished().unwrap_or(false)).then_some((marker, time))
    }

    /// The profiles that are recording, each of which now has a track for this timeline.
    fn join_profiles(self: &Arc<Self>) -> Option<Profiles> {
        let profiles = profile::recording();
        for profile in &profiles {
            profile.add_track(&self.driver.label, self.id, Arc::<Self>::downgrade(self));
        }
        (!profiles.is_empty()).then_some(profiles)
    }

    /// Adds the marker in front of `operation`.
    #[cold]
    pub(super) fn begin_span(
        self: &Arc<Self>,
        submission: &mut Submission,
        operation: Operation<'_>,
    ) -> Option<Box<OpenSpan>> {
        Some(Box::new(OpenSpan {
            profiles: self.join_profiles()?,
            label: label(operation),
            added_at: Instant::now(),
            start: self.add_marker(submission, true).ok()?,
        }))
    }

    /// Runs a `copy` of `bytes` that the calling thread makes in this idle queue's place, and adds it to the profile.
    pub(crate) fn profile_host_copy(self: &Arc<Self>, bytes: usize, copy: impl FnOnce()) {
        self.profile_host_work(|| copy_label(CopyKind::HostToHost, bytes), copy);
    }

    /// The same for the kernel `name`.
    pub(crate) fn profile_host_launch(self: &Arc<Self>, name: &str, kernel: impl FnOnce()) {
        let label = || Label {
            category: "launch",
            name: name.into(),
            bytes: None,
        };
        self.profile_host_work(label, kernel);
    }

    fn profile_host_work(self: &Arc<Self>, label: impl FnOnce() -> Label, work: impl FnOnce()) {
        let Some(Some(profiles)) = profile::is_recording().then(|| self.join_profiles()) else {
            return work();
        };
        let start = Instant::now();
        work();
        let span = Span {
            length: start.elapsed(),
            label: label(),
            start,
        };
        (profiles.iter()).for_each(|profile| profile.add_spans(self.id, &[&span]));
    }
}
