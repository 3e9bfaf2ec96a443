//! Which queued operations use an allocation.

use super::{Point, Points, Timeline};
use crate::sync::{BriefLock, Mutex, Rank};
use plugin_core::Result;
use smallvec::SmallVec;
use std::sync::Arc;

/// What an operation does with memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    /// It replaces every byte, whatever was there.
    Overwrite,
    ReadWrite,
}

impl Mode {
    #[inline]
    pub(crate) fn writes(self) -> bool {
        self != Self::Read
    }
}

/// One operation's use of the addresses `start..end`.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub(crate) usage: &'a Usage,
    pub(crate) start: usize,
    pub(crate) end: usize,
    pub(crate) mode: Mode,
}

/// The stamps of one allocation: its last read and its last write on each queue.
pub(crate) struct Usage {
    stamps: BriefLock<Stamps>,
    /// The host can wait for this memory itself, without going through a queue.
    pub(super) is_host_visible: bool,
    /// Several buffers can name a variable, so no `&mut` keeps two threads from writing it at once.
    /// This lock is then held from the search for conflicts until the stamp is made.
    pub(super) alias_lock: Option<Box<Mutex<()>>>,
}

type Stamps = SmallVec<[Stamp; 2]>;

/// `start..end` spans all that the unfinished reads, or writes, up to `point` touch. One span is
/// enough for queues that work through a buffer in chunks not to wait for each other.
struct Stamp {
    point: Point,
    start: usize,
    end: usize,
    writes: bool,
    /// A later write has covered the span, so a failure of this work no longer shows there.
    is_replaced: bool,
}

/// The work of other queues on which an operation depends.
#[derive(Default)]
pub(crate) struct Conflicts {
    /// It must wait for these.
    pub(crate) unfinished: Points,
    /// It reads what these wrote, so a failure of theirs becomes its own.
    pub(super) sources: Points,
}

impl Stamp {
    /// Whether it no longer matters: its work has completed, and left nothing that a reader must hear of.
    #[inline]
    fn is_obsolete(&self) -> bool {
        let Point { timeline, number } = &self.point;
        timeline.has_completed(*number) && !(self.is_source() && timeline.failures.reach(*number))
    }

    /// Whether a reader of the span gets what this work wrote.
    #[inline]
    fn is_source(&self) -> bool {
        self.writes && !self.is_replaced
    }
}

/// Adds `point`, or moves the point that `points` has on the same timeline forward to it.
fn add_latest(points: &mut Points, point: &Point) {
    // An allocation has at most two stamps of a queue, so a duplicate further back costs little.
    let mut recent = points.iter_mut().rev().take(8);
    match recent.find(|known| known.is_on(&point.timeline)) {
        Some(known) => known.number = known.number.max(point.number),
        None => points.push(point.clone()),
    }
}

impl Usage {
    #[inline]
    pub(crate) fn new(is_host_visible: bool) -> Self {
        Self {
            stamps: BriefLock::default(),
            is_host_visible,
            alias_lock: None,
        }
    }

    /// The usage of a variable, which any number of buffers share.
    pub(crate) fn of_variable(is_host_visible: bool) -> Self {
        Self {
            alias_lock: Some(Box::new(Mutex::new(Rank::Variable, ()))),
            ..Self::new(is_host_visible)
        }
    }

    /// Adds to `points` what must finish before the allocation is used for anything else.
    pub(crate) fn add_unfinished(&self, points: &mut Points) {
        for stamp in self.stamps.lock().iter().filter(|it| !it.point.is_past()) {
            add_latest(points, &stamp.point);
        }
    }

    /// Like [`add_unfinished`](Self::add_unfinished), for an allocation that is being dropped.
    #[inline]
    pub(crate) fn take_unfinished(&mut self, points: &mut Points) {
        while let Some(Stamp { point, .. }) = self.stamps.get_mut().pop() {
            if !point.is_past() {
                add_latest(points, &point);
            }
        }
    }
}

impl Access<'_> {
    /// Whether any queue but `ours` has a stamp on the allocation, or another thread could add one now.
    #[inline]
    pub(super) fn may_conflict(&self, ours: &Timeline) -> bool {
        let is_foreign = |stamp: &Stamp| !stamp.point.is_on(ours);
        self.usage.alias_lock.is_some() || self.usage.stamps.lock().iter().any(is_foreign)
    }

    /// Adds the work on which this access depends, apart from that of its own queue `ours`.
    pub(crate) fn find_conflicts(&self, ours: Option<&Timeline>, conflicts: &mut Conflicts) {
        let mut stamps = self.usage.stamps.lock();
        let obsolete = remove_obsolete(&mut stamps);
        for stamp in stamps.iter() {
            let overlaps = stamp.start < self.end && self.start < stamp.end;
            if !overlaps || ours.is_some_and(|ours| stamp.point.is_on(ours)) {
                continue;
            }
            if (stamp.writes || self.mode.writes()) && !stamp.point.has_completed() {
                add_latest(&mut conflicts.unfinished, &stamp.point);
            }
            if stamp.is_source() && self.mode != Mode::Overwrite {
                add_latest(&mut conflicts.sources, &stamp.point);
            }
        }
        // A stamp may be the last owner of a device, whose end calls the driver.
        drop((stamps, obsolete));
    }

    /// Notes the access as operation `number` of `timeline`, which has waited for its conflicts.
    #[inline]
    pub(crate) fn stamp(&self, timeline: &Arc<Timeline>, number: u64) {
        let writes = self.mode.writes();
        let mut stamps = self.usage.stamps.lock();
        let is_ours = |stamp: &&mut Stamp| stamp.writes == writes && stamp.point.is_on(timeline);
        let Some(stamp) = stamps.iter_mut().find(is_ours) else {
            std::hint::cold_path();
            return stamps.push(Stamp {
                point: timeline.point(number),
                start: self.start,
                end: self.end,
                writes,
                is_replaced: false,
            });
        };
        (stamp.start, stamp.end) = if stamp.is_obsolete() {
            (self.start, self.end)
        } else {
            (stamp.start.min(self.start), stamp.end.max(self.end))
        };
        stamp.point.number = number;
        stamp.is_replaced = false;
    }

    /// Notes which writes of other queues this one has replaced.
    pub(super) fn replace_earlier_writes(&self, ours: Option<&Timeline>) {
        if self.mode.writes() {
            for stamp in self.usage.stamps.lock().iter_mut() {
                let is_ours = ours.is_some_and(|ours| stamp.point.is_on(ours));
                stamp.is_replaced |= !is_ours && self.start <= stamp.start && stamp.end <= self.end;
            }
        }
    }

    /// Waits until the host may make this access. It fails if the host would read what failed work wrote.
    pub(crate) fn wait_on_host(&self) -> Result<()> {
        let mut conflicts = Conflicts::default();
        self.find_conflicts(None, &mut conflicts);
        for point in &conflicts.unfinished {
            point.timeline.wait(point.number)?;
        }
        let read = |point: &Point| point.timeline.failure_of_output(point.number);
        self.replace_earlier_writes(None);
        conflicts.sources.iter().try_for_each(read)
    }
}

/// Takes out the stamps that no longer matter, for the caller to drop after the lock.
fn remove_obsolete(stamps: &mut Stamps) -> Stamps {
    let mut removed = Stamps::new();
    for index in (0..stamps.len()).rev() {
        if stamps[index].is_obsolete() {
            removed.push(stamps.swap_remove(index));
        }
    }
    removed
}
