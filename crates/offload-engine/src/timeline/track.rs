//! A timeline's part of the profile: the device's times of its launches, copies and fills.

use super::{Marker, Operation, Submission, Timeline};
use crate::profile::{Label, Profile, Span};
use crate::sync::{Mutex, Rank};
use plugin_core::backend::{Command, CopyKind};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

pub(super) struct Track {
    profile: &'static Profile,
    id: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The latest marker with a known time. Drivers give only differences, and are precise for short ones.
    anchor: Option<(Arc<Marker>, Duration)>,
    /// The operations that have not been written yet, each with the marker behind it.
    unwritten: VecDeque<(OpenSpan, Arc<Marker>)>,
}

/// An operation with a marker in front of it.
pub(super) struct OpenSpan {
    label: Label,
    start: Arc<Marker>,
    added_at: Duration,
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
    pub(super) fn new(profile: &'static Profile, device: &str, id: u64) -> Self {
        profile.name_track(device, id);
        let state = Mutex::new(Rank::Track, State::default());
        Self { profile, id, state }
    }

    /// Ties the device's clock to the host's while the queue is idle. Its first operation cannot do
    /// that, since it may have to wait for another queue.
    #[cold]
    pub(super) fn set_clock(&self, timeline: &Arc<Timeline>) {
        let now = self.profile.now();
        let marker = timeline
            .add_marker(&mut timeline.submission.lock(), true)
            .ok();
        self.state.lock().anchor = marker.map(|marker| (marker, now));
    }

    #[cold]
    pub(super) fn begin(
        &self,
        timeline: &Arc<Timeline>,
        submission: &mut Submission,
        operation: Operation<'_>,
    ) -> Option<Box<OpenSpan>> {
        Some(Box::new(OpenSpan {
            label: label(operation),
            added_at: self.profile.now(),
            start: timeline.add_marker(submission, true).ok()?,
        }))
    }

    /// Writes the operations that have finished.
    #[cold]
    pub(super) fn write_finished(&self, timeline: &Timeline) {
        let mut spans: Vec<Span> = Vec::new();
        let mut state = self.state.lock();
        // A wait for an operation does not cover the marker behind it, which finishes a moment later.
        let has_ended = |(_, end): &mut (OpenSpan, Arc<Marker>)| {
            timeline.has_completed(end.number - 1)
                && timeline.is_issued(end.number)
                && timeline.driver().check().is_ok()
                && (timeline.has_completed(end.number) || timeline.sleep_on_marker(end).is_ok())
        };
        while let Some((open, end)) = state.unwritten.pop_front_if(has_ended) {
            let since = |(anchor, time): (Arc<Marker>, Duration)| {
                time + open.start.elapsed_since(&anchor).unwrap_or_default()
            };
            // Nothing starts before it is added, which keeps the device's clock from falling behind.
            let start = state
                .anchor
                .take()
                .map(since)
                .unwrap_or_default()
                .max(open.added_at);
            let length = end.elapsed_since(&open.start).unwrap_or_default();
            spans.push(Span {
                label: open.label,
                start,
                length,
            });
            state.anchor = Some((end, start + length));
        }
        self.profile.add_spans(self.id, &spans);
    }

    /// Lets go of the markers, when the timeline is closed.
    pub(super) fn close(&self) {
        let _markers = std::mem::take(&mut *self.state.lock());
    }
}

impl OpenSpan {
    #[cold]
    pub(super) fn end(self, timeline: &Arc<Timeline>, submission: &mut Submission) {
        if let (Some(track), Ok(end)) = (&timeline.track, timeline.add_marker(submission, true)) {
            track.state.lock().unwritten.push_back((self, end));
        }
    }
}

impl Timeline {
    /// Runs a `copy` of `bytes` that the calling thread makes in this idle queue's place, and adds it to the profile.
    pub(crate) fn profile_host_copy(&self, bytes: usize, copy: impl FnOnce()) {
        self.profile_host_work(|| copy_label(CopyKind::HostToHost, bytes), copy);
    }

    /// The same for the kernel `name`.
    pub(crate) fn profile_host_launch(&self, name: &str, kernel: impl FnOnce()) {
        let label = || Label {
            category: "launch",
            name: name.into(),
            bytes: None,
        };
        self.profile_host_work(label, kernel);
    }

    fn profile_host_work(&self, label: impl FnOnce() -> Label, work: impl FnOnce()) {
        let Some(Track { profile, id, .. }) = self.track.as_deref() else {
            return work();
        };
        let start = profile.now();
        work();
        let length = profile.now() - start;
        profile.add_spans(
            *id,
            &[Span {
                label: label(),
                start,
                length,
            }],
        );
    }
}
