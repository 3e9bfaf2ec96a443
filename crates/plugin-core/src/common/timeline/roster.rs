use super::{Points, Progress, Timeline};
use crate::common::BriefLock;
use crate::common::driver::Driver;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Every timeline of one runtime.
#[derive(Default)]
pub(crate) struct Roster(BriefLock<Vec<Arc<Progress>>>);

impl Roster {
    pub(super) fn add(&self, progress: &Arc<Progress>) {
        self.0.lock().push(Arc::clone(progress));
    }

    pub(super) fn remove(&self, progress: &Arc<Progress>) {
        self.0
            .lock()
            .retain(|listed| !Arc::ptr_eq(listed, progress));
    }

    /// The end of each timeline that is not known to be idle.
    pub(crate) fn unfinished(&self) -> Points {
        let mut points = Points::new();
        for progress in self.0.lock().iter() {
            let number = progress.tail();
            if number > progress.completed.load(Ordering::Acquire)
                && let Some(timeline) = progress.timeline.upgrade()
            {
                points.push(super::Point { timeline, number });
            }
        }
        points
    }

    /// Like [`unfinished`](Self::unfinished), for one device.
    pub(crate) fn unfinished_on(&self, driver: &Driver) -> Points {
        let mut points = self.unfinished();
        points.retain(|point| std::ptr::eq(&*point.timeline.driver, driver));
        points
    }

    /// Lets go of what finished work needed, also on timelines that no one has waited for since.
    pub(crate) fn release_finished(&self) {
        let upgrade = |progress: &Arc<Progress>| progress.timeline.upgrade();
        let timelines: Vec<Arc<Timeline>> = self.0.lock().iter().filter_map(upgrade).collect();
        timelines.iter().for_each(|it| it.release_finished());
    }

    pub(crate) fn kernels_in_flight(&self, driver: &Driver) -> Vec<String> {
        let names_on = |timeline: &Timeline| timeline.ledger.lock().kernel_names();
        let points = self.unfinished_on(driver);
        let mut names: Vec<String> = points
            .iter()
            .flat_map(|at| names_on(&at.timeline))
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}
