//! The shape of a launch, as the application gives it.

/// A size in one, two or three dimensions: an integer, or an array or tuple of two or three.
pub trait Extent: sealed::Axes {}

mod sealed {
    pub trait Axes {
        fn axes(self) -> [i128; 3];
    }
}

macro_rules! extents {
    ($($integer:ty),*) => {$(
        extents!($integer => |x| [x as i128, 1, 1]);
        extents!([$integer; 2] => |[x, y]| [x as i128, y as i128, 1]);
        extents!(($integer, $integer) => |(x, y)| [x as i128, y as i128, 1]);
        extents!([$integer; 3] => |[x, y, z]| [x as i128, y as i128, z as i128]);
        extents!(($integer, $integer, $integer) => |(x, y, z)| [x as i128, y as i128, z as i128]);
    )*};
    ($shape:ty => |$parts:pat_param| $axes:expr) => {
        impl Extent for $shape {}
        impl sealed::Axes for $shape {
            #[inline]
            fn axes(self) -> [i128; 3] {
                let $parts = self;
                $axes
            }
        }
    };
}

// `i32` is what a bare literal becomes.
extents!(i32, u32, u64, usize);

/// The shape of a launch: how many groups, of how many work-items, with how much shared memory.
///
/// It takes any numbers. The launch checks them against the device and the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub(crate) groups: [i128; 3],
    pub(crate) group_size: [i128; 3],
    pub(crate) shared_bytes: usize,
    pub(crate) is_cooperative: bool,
    pub(crate) cluster_size: Option<[i64; 3]>,
}

impl Grid {
    /// Exactly `groups` groups of `group_size` work-items. With no groups, a launch does nothing.
    #[inline]
    pub fn new(groups: impl Extent, group_size: impl Extent) -> Self {
        Self {
            groups: groups.axes(),
            group_size: group_size.axes(),
            shared_bytes: 0,
            is_cooperative: false,
            cluster_size: None,
        }
    }

    /// Enough groups of `group_size` to cover `items`. The kernel must ignore the work-items beyond.
    #[inline]
    pub fn cover(items: impl Extent, group_size: impl Extent) -> Self {
        let mut grid = Self::new(items, group_size);
        for (groups, size) in grid.groups.iter_mut().zip(grid.group_size) {
            if *groups > 0 && size > 0 {
                *groups = (*groups as u64).div_ceil(size as u64).into();
            }
        }
        grid
    }

    /// Gives each group `bytes` of dynamic shared memory.
    #[inline]
    #[must_use]
    pub fn shared_bytes(mut self, bytes: usize) -> Self {
        self.shared_bytes = bytes;
        self
    }

    /// Runs all groups at the same time, so that they may wait for each other, as CUDA's
    /// `this_grid().sync()` does. The launch fails if the device does not hold that many groups at
    /// once, or has no cooperative launches.
    #[inline]
    #[must_use]
    pub fn cooperative(mut self) -> Self {
        self.is_cooperative = true;
        self
    }

    /// Runs the groups in clusters of `groups`, which must divide the grid along each axis. The groups
    /// of a cluster run at the same time, and reach each other's shared memory.
    #[inline]
    #[must_use]
    pub fn cluster_size(mut self, groups: impl Extent) -> Self {
        let narrow = |axis: i128| i64::try_from(axis).unwrap_or(i64::MAX);
        self.cluster_size = Some(groups.axes().map(narrow));
        self
    }
}

/// Reads as "[4, 1, 1] groups of [256, 1, 1] work-items".
impl std::fmt::Display for Grid {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{:?} groups of {:?} work-items",
            self.groups, self.group_size
        )
    }
}
