use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The bit of the count that says that no more work may begin.
const STOPPED: usize = 1 << (usize::BITS - 1);

/// Counts the work that host threads do for one device, such as callbacks.
///
/// That work goes on when the device is lost, so the memory that it uses must outlive it.
#[derive(Clone, Debug, Default)]
pub struct HostWork(Arc<AtomicUsize>);

/// One piece of [`HostWork`], which ends when this value is dropped.
#[derive(Debug)]
#[must_use]
pub struct Unfinished(Arc<AtomicUsize>);

impl HostWork {
    /// Counts one piece of work. After [`stop`](Self::stop) it returns `None`, and the work must be left out.
    pub fn begin(&self) -> Option<Unfinished> {
        let add_one = |count: usize| (count & STOPPED == 0).then_some(count + 1);
        let added = self
            .0
            .try_update(Ordering::Relaxed, Ordering::Relaxed, add_one);
        added.ok().map(|_| Unfinished(Arc::clone(&self.0)))
    }

    /// Lets no more work begin, and returns whether all that began has ended.
    pub fn stop(&self) -> bool {
        self.0.fetch_or(STOPPED, Ordering::Acquire) & !STOPPED == 0
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_has_stopped_once_all_that_began_has_ended() {
        let work = HostWork::default();
        let [first, second] = [work.begin(), work.begin()].map(Option::unwrap);
        drop(first);
        assert!(!work.stop());
        assert!(work.begin().is_none());
        drop(second);
        assert!(work.stop());
    }
}
