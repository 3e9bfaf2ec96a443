//! The shapes with which the driver has accepted a kernel.
//!
//! A driver can refuse a launch that is within all stated limits, such as one whose group needs too
//! many registers. That error must come from the launch's own call, so a launch is noted only after
//! the driver has accepted its like: the same group size, with at least as much shared memory.

use plugin_core::backend::Launch;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

/// The most group sizes that are remembered of one kernel.
const REMEMBERED: usize = 16;
const AXIS_BITS: u32 = 11;
const SHARED_BITS: u32 = u64::BITS - 3 * AXIS_BITS;

#[derive(Default)]
pub(crate) struct AcceptedShapes {
    /// Each is 0, or a [`Shape`].
    shapes: [AtomicU64; REMEMBERED],
    added: AtomicUsize,
}

/// A group size in the high bits, and bytes of shared memory in the low ones.
type Shape = u64;

/// It is `None` for a shape that does not fit one word, which no GPU takes.
#[inline]
fn shape_of(launch: &Launch<'_>) -> Option<Shape> {
    let [x, y, z] = launch.group_size.map(u64::from);
    let shared_bytes = u64::from(launch.shared_bytes);
    let fits = (x | y | z) >> AXIS_BITS == 0 && shared_bytes >> SHARED_BITS == 0;
    fits.then_some(((x << AXIS_BITS | y) << AXIS_BITS | z) << SHARED_BITS | shared_bytes)
}

impl AcceptedShapes {
    /// The place that has the group size of `shape`, and what is in it.
    #[inline]
    fn find(&self, shape: Shape) -> Option<(&AtomicU64, Shape)> {
        let mut known = (self.shapes.iter()).map(|place| (place, place.load(Ordering::Relaxed)));
        known.find(|(_, known)| known >> SHARED_BITS == shape >> SHARED_BITS)
    }

    #[inline]
    pub(super) fn contains(&self, launch: &Launch<'_>) -> bool {
        shape_of(launch).is_some_and(|shape| self.find(shape).is_some_and(|(_, it)| it >= shape))
    }

    /// Notes that the driver has accepted `launch`. Threads that race may lose a shape, which only
    /// sends one more launch straight to the driver.
    #[inline]
    pub(crate) fn insert(&self, launch: &Launch<'_>) {
        let Some(shape) = shape_of(launch) else {
            return;
        };
        let place = match self.find(shape) {
            Some((_, known)) if known >= shape => return,
            Some((place, _)) => place,
            None => &self.shapes[self.added.fetch_add(1, Ordering::Relaxed) % REMEMBERED],
        };
        place.store(shape, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use plugin_core::backend::KernelHandle;

    fn launch(group_size: [u32; 3], shared_bytes: u32) -> Launch<'static> {
        let mut launch = Launch::new(KernelHandle(0), [1; 3], group_size, &[]);
        launch.shared_bytes = shared_bytes;
        launch
    }

    #[test]
    fn a_shape_covers_less_shared_memory_and_nothing_else() {
        let shapes = AcceptedShapes::default();
        shapes.insert(&launch([1024, 1, 1], 100));
        shapes.insert(&launch([1024, 1, 1], 50));
        shapes.insert(&launch([1, 1, 2049], 0));
        let asked = [
            ([1024, 1, 1], 100),
            ([1024, 1, 1], 0),
            ([1024, 1, 1], 101),
            ([1, 1024, 1], 0),
            ([1, 1, 2049], 0),
            ([1, 1, 1], 0),
        ];
        let known = asked.map(|(size, bytes)| shapes.contains(&launch(size, bytes)));
        assert_eq!(known, [true, true, false, false, false, false]);
    }

    #[test]
    fn the_oldest_group_size_is_forgotten() {
        let shapes = AcceptedShapes::default();
        (1..=17).for_each(|x| shapes.insert(&launch([x, 1, 1], 0)));
        let is_unknown = |x: &u32| !shapes.contains(&launch([*x, 1, 1], 0));
        assert_eq!((1..=18).filter(is_unknown).collect::<Vec<u32>>(), [1, 18]);
    }
}
