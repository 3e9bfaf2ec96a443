//! The grid of an OpenMP kernel: by the rules of LLVM's runtime, and tuned for NVIDIA GPUs.

use crate::process::number_from_environment;
use offload_image::{ExecutionMode, KernelEnvironment, Vendor};
use plugin_core::backend::DeviceInfo;

/// A short loop's teams shrink to this, so that it spreads over more of the device.
const FEWEST_THREADS: u64 = 32;
/// In a tuned grid a team has at least this many iterations, and each of its threads at least
/// [`TRIPS_PER_THREAD`], before there are more teams than LLVM's. That hides the cost of its start.
const TRIPS_PER_TEAM: u64 = 1024;
const TRIPS_PER_THREAD: u64 = 8;
/// More teams than this for each compute unit gain nothing.
const MOST_TEAMS_PER_UNIT: u64 = 256;

/// A loop for an OpenMP kernel to run: its length, and any clauses that shape its grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    pub(crate) trip_count: u64,
    pub(crate) teams: u32,
    pub(crate) threads: u32,
}

impl Loop {
    /// A loop of `trip_count` iterations. 0 means that the number is unknown, and the kernel still runs.
    pub fn new(trip_count: u64) -> Self {
        Self {
            trip_count,
            teams: 0,
            threads: 0,
        }
    }

    /// Asks for this many teams, as `num_teams` does. 0 leaves it to the runtime.
    #[must_use]
    pub fn teams(self, teams: u32) -> Self {
        Self { teams, ..self }
    }

    /// Asks for this many threads in a team, as `thread_limit` does. 0 leaves it to the runtime.
    #[must_use]
    pub fn threads(self, threads: u32) -> Self {
        Self { threads, ..self }
    }
}

/// What one kernel on one device brings to the choice. No number is 0.
pub(crate) struct Sizing {
    mode: ExecutionMode,
    warp_size: u64,
    default_threads: u64,
    most_threads: u64,
    default_teams: u64,
    most_teams: u64,
    /// The most teams that a tuned grid gives a long loop. Without it, nothing is tuned.
    tuned_teams: Option<u64>,
}

impl Sizing {
    /// `group_items` is the most that the compiled kernel takes, and `private_bytes` what each has.
    pub(crate) fn new(
        kernel: &KernelEnvironment,
        group_items: u32,
        private_bytes: u32,
        device: &DeviceInfo,
    ) -> Self {
        let limits = &device.limits;
        let (default_threads, default_teams): (u32, u64) = match device.target.vendor() {
            Vendor::Amd => (256, 4 * u64::from(device.compute_units.max(1))),
            _ => (128, 3200),
        };
        let most_threads = group_items.min(limits.group_size[0]);
        let most_threads = most_threads.min(kernel.max_threads.unwrap_or(u32::MAX));
        let widest_teams = limits.grid_items[0] / u64::from(limits.group_size[0].max(1));
        // Teams take turns to reduce, and each thread may have to fill its private memory. An old
        // kernel without a launch environment does not say whether it reduces.
        let has_cheap_teams =
            kernel.launch_param.is_some() && kernel.reduction_bytes == 0 && private_bytes == 0;
        let tuned_teams = match has_cheap_teams {
            true => default_teams.max(MOST_TEAMS_PER_UNIT * u64::from(device.compute_units)),
            false => default_teams,
        };
        let is_tuned =
            device.target.vendor() == Vendor::Nvidia && kernel.mode == ExecutionMode::Spmd;
        Self {
            tuned_teams: is_tuned.then_some(tuned_teams),
            mode: kernel.mode,
            warp_size: device.warp_size.max(1).into(),
            default_threads: default_threads.max(kernel.min_threads.unwrap_or(0)).into(),
            most_threads: most_threads.max(1).into(),
            default_teams,
            most_teams: widest_teams.min(limits.groups[0].into()).max(1),
        }
    }

    /// Lowers the limits as OpenMP's environment variables ask.
    pub(crate) fn with_settings(mut self) -> Self {
        let limit = |name: &str| number_from_environment(name).unwrap_or(u64::MAX);
        self.most_teams = self.most_teams.min(limit("OMP_NUM_TEAMS"));
        self.most_threads = self.most_threads.min(limit("OMP_TEAMS_THREAD_LIMIT"));
        self
    }

    /// Teams, and threads in each.
    pub(crate) fn choose(&self, request: Loop) -> (u64, u64) {
        let trips = request.trip_count;
        let threads = match (u64::from(request.threads), self.mode) {
            (0, _) => self.default_threads,
            // The thread that runs the serial code has a warp to itself.
            (asked, ExecutionMode::Generic) => asked + self.warp_size,
            (asked, _) => asked,
        };
        let threads = threads.min(self.most_threads);
        if request.teams > 0 {
            return (self.most_teams.min(request.teams.into()), threads);
        }
        let (teams, threads) = match self.mode {
            ExecutionMode::SpmdNoLoop => return (trips.div_ceil(threads).max(1), threads),
            _ if trips == 0 => (self.default_teams, threads),
            ExecutionMode::Spmd if request.threads > 0 => (trips.div_ceil(threads), threads),
            ExecutionMode::Spmd => {
                let threads = self.spread(trips, threads);
                (trips.div_ceil(threads), threads)
            }
            _ => (trips, threads),
        };
        (teams.min(self.default_teams).min(self.most_teams), threads)
    }

    /// Like [`choose`](Self::choose), but departs from LLVM's grid where another is faster.
    ///
    /// Teams stay wide for a short loop. Clang deals the loop out in chunks of the kernel's largest
    /// team, so that of LLVM's narrow teams only a quarter have work. A long loop gets more teams,
    /// so that the last of them leave less of the device idle.
    pub(crate) fn choose_tuned(&self, request: Loop) -> (u64, u64) {
        let trips = request.trip_count;
        let Some(tuned_teams) = self.tuned_teams.filter(|_| trips > 0 && request.teams == 0) else {
            return self.choose(request);
        };
        let (_, threads) = self.choose(Loop {
            trip_count: 0,
            ..request
        });
        let wanted = trips / TRIPS_PER_TEAM.max(threads * TRIPS_PER_THREAD);
        let mut teams = wanted.clamp(self.default_teams, tuned_teams);
        // A counter of 32 bits, signed or not, passes the loop's end by up to one step of all teams.
        let passed = trips..=trips.saturating_add(teams * self.most_threads);
        if passed.contains(&(i32::MAX as u64)) || passed.contains(&u32::MAX.into()) {
            teams = self.default_teams;
        }
        (
            teams.min(trips.div_ceil(threads)).min(self.most_teams),
            threads,
        )
    }

    /// Narrows the teams of a loop that is too short to give each of the usual number a full share.
    fn spread(&self, trips: u64, threads: u64) -> u64 {
        let fewest = FEWEST_THREADS.min(threads);
        if trips < self.default_teams * fewest {
            return fewest;
        }
        let share = trips.div_ceil(self.default_teams).min(threads);
        share.next_power_of_two().min(threads)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ExecutionMode::*;
    use offload_image::{LaunchParam, Target};

    fn nvidia() -> DeviceInfo {
        let mut device = DeviceInfo::new("", Target::nvidia(90));
        (device.warp_size, device.limits.groups[0]) = (32, i32::MAX as u32);
        device
    }

    fn amd() -> DeviceInfo {
        let mut device = DeviceInfo::new("", Target::amd("gfx90a").unwrap());
        (device.warp_size, device.compute_units) = (64, 104);
        device.limits.grid_items[0] = u32::MAX.into();
        device
    }

    fn grid(device: DeviceInfo, mode: ExecutionMode, request: Loop) -> (u64, u64) {
        let mut kernel = KernelEnvironment::default();
        kernel.mode = mode;
        Sizing::new(&kernel, 1024, 0, &device).choose(request)
    }

    #[test]
    fn combined_loops_get_llvms_grids() {
        let on = |device: DeviceInfo, trips: u64| grid(device, Spmd, Loop::new(trips));
        assert_eq!(on(nvidia(), 100), (4, 32));
        assert_eq!(on(nvidia(), 20_000), (625, 32));
        assert_eq!(on(nvidia(), 102_401), (1601, 64));
        assert_eq!(on(nvidia(), 10_000_000), (3200, 128));
        assert_eq!(on(nvidia(), u64::MAX), (3200, 128));
        assert_eq!(on(nvidia(), 0), (3200, 128));
        assert_eq!(on(amd(), 20_000), (313, 64));
        assert_eq!(on(amd(), 10_000_000), (416, 256));
    }

    #[test]
    fn each_mode_divides_its_loop_in_its_own_way() {
        let on = |mode: ExecutionMode| grid(nvidia(), mode, Loop::new(1000).threads(64));
        assert_eq!(on(Spmd), (16, 64));
        assert_eq!(on(Generic), (1000, 96));
        assert_eq!(on(GenericSpmd), (1000, 64));
        assert_eq!(
            grid(amd(), Generic, Loop::new(1000).threads(64)),
            (416, 128)
        );
        let uncapped = |trips: u64| grid(nvidia(), SpmdNoLoop, Loop::new(trips));
        assert_eq!(
            [uncapped(0), uncapped(10_000_000)],
            [(1, 128), (78_125, 128)]
        );
    }

    /// A combined loop as clang describes it, on a GPU of 132 units.
    fn tuned(change: fn(&mut KernelEnvironment), private_bytes: u32, request: Loop) -> (u64, u64) {
        let (mut kernel, mut device) = (KernelEnvironment::default(), nvidia());
        (kernel.mode, kernel.max_threads) = (Spmd, Some(128));
        (kernel.launch_param, device.compute_units) = (Some(LaunchParam::First), 132);
        change(&mut kernel);
        Sizing::new(&kernel, 1024, private_bytes, &device).choose_tuned(request)
    }

    #[test]
    fn tuned_teams_are_wide_and_grow_in_number_with_the_loop() {
        let on = |trips: u64| tuned(|_| {}, 0, Loop::new(trips));
        assert_eq!(
            [on(1), on(1024), on(16_385)],
            [(1, 128), (8, 128), (129, 128)]
        );
        assert_eq!([on(0), on(1 << 20)], [(3200, 128); 2]);
        assert_eq!(on(1 << 25), (32_768, 128));
        assert_eq!([on(1 << 30), on(u64::MAX)], [(33_792, 128); 2]);
    }

    #[test]
    fn costly_teams_are_no_more_than_llvms() {
        let (short, long) = (Loop::new(16_384), Loop::new(1 << 25));
        assert_eq!(tuned(|it| it.reduction_bytes = 8, 0, short), (128, 128));
        assert_eq!(tuned(|it| it.reduction_bytes = 8, 0, long), (3200, 128));
        assert_eq!(tuned(|it| it.launch_param = None, 0, long), (3200, 128));
        assert_eq!(tuned(|it| it.mode = GenericSpmd, 0, long), (3200, 128));
        assert_eq!(tuned(|_| {}, 512, long), (3200, 128));
    }

    #[test]
    fn more_teams_never_overflow_a_counter_that_llvms_grid_would_not() {
        for limit in [i32::MAX as u64, u32::MAX.into()] {
            for trips in (limit - 5_000_000..limit - 3200 * 128).step_by(9973) {
                let (teams, threads) = tuned(|_| {}, 0, Loop::new(trips));
                assert!(trips + teams * threads <= limit, "{trips}: {teams} teams");
            }
        }
    }

    #[test]
    fn tuned_grids_obey_clauses_and_leave_amd_alone() {
        let long = Loop::new(1 << 24);
        assert_eq!(tuned(|_| {}, 0, long.teams(7)), (7, 128));
        assert_eq!(tuned(|_| {}, 0, long.threads(1)), (16_384, 1));
        assert_eq!(tuned(|_| {}, 0, Loop::new(100).threads(48)), (3, 48));

        let mut kernel = KernelEnvironment::default();
        (kernel.mode, kernel.launch_param) = (Spmd, Some(LaunchParam::First));
        let on_amd = Sizing::new(&kernel, 1024, 0, &amd());
        assert_eq!(on_amd.choose_tuned(Loop::new(20_000)), (313, 64));
        assert_eq!(on_amd.choose_tuned(long), (416, 256));
    }

    #[test]
    fn requests_stay_within_the_limits() {
        let most = Loop::new(5).teams(u32::MAX).threads(u32::MAX);
        assert_eq!(grid(nvidia(), Generic, most), (i32::MAX as u64, 1024));
        assert_eq!(grid(amd(), Spmd, most), (4_194_303, 1024));

        let mut kernel = KernelEnvironment::default();
        (kernel.mode, kernel.min_threads, kernel.max_threads) = (Spmd, Some(300), Some(500));
        let threads = |group_items: u32, asked: u32| {
            let request = Loop::new(1 << 40).threads(asked);
            Sizing::new(&kernel, group_items, 0, &nvidia())
                .choose(request)
                .1
        };
        assert_eq!(threads(1024, 0), 300);
        assert_eq!(threads(1024, 900), 500);
        assert_eq!(threads(96, 0), 96);
    }
}
