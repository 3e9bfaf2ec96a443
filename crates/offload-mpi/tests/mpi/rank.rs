//! What a test has on each rank.

use crate::job::{self, Setup};
use offload::{Backend, Buffer, Device, ErrorKind, Queue, Result};
use offload_mpi::Communicator;
use offload_mpi::mpi::topology::SimpleCommunicator;
use offload_mpi::mpi::traits::CommunicatorCollectives;
use std::ffi::{CStr, c_char};
use std::sync::{LazyLock, mpsc};

/// This many `u32`s make five staged pieces, which is more than are under way at once, or two in place.
pub const LONG: usize = (1 << 20) + 3;
/// No elements, a few that MPI sends at once, and many.
pub const LENGTHS: [usize; 3] = [0, 5, LONG];

pub struct Rank<'a> {
    world: &'a Communicator,
    queue: Queue,
}

pub type Case = fn(&Rank<'_>) -> Result<()>;

/// Runs `cases` one after another on each of `ranks` processes.
pub fn run_cases(ranks: usize, cases: &[Case]) {
    job::on_ranks(ranks, || {
        offload_mpi::run(|world| {
            for case in cases {
                case(&Rank::new(world)?)?;
                barrier();
            }
            Ok(())
        });
    });
}

/// A barrier of the application's own, in which this crate has no part.
pub fn barrier() {
    SimpleCommunicator::world().barrier();
}

/// Elements that differ with their place and with `seed`.
pub fn pattern(seed: i32, len: usize) -> Vec<u32> {
    // Counting is slow without optimisation, and copying is not.
    static NUMBERS: LazyLock<Vec<u32>> = LazyLock::new(|| (0..LONG as u32 + 9000).collect());
    NUMBERS[seed as usize * 37..][..len].to_vec()
}

/// Checks that `outcome` is an error of `kind` that says `text`.
#[track_caller]
pub fn refused<T>(outcome: Result<T>, kind: ErrorKind, text: &str) {
    let error = outcome.err().expect("an error");
    assert!(
        error.kind() == kind && error.to_string().contains(text),
        "{error:?}"
    );
}

impl<'a> Rank<'a> {
    pub fn new(world: &'a Communicator) -> Result<Self> {
        let me = world.rank();
        let setup = Setup::of_this_rank().unwrap();
        let is_on_cpu = setup == Setup::Mixed && me == 2;
        let device = Device::select(if is_on_cpu { "cpu" } else { "rank" })?;
        if job::is_on_stand_in() && !is_on_cpu {
            let place = (device.backend(), device.index());
            assert_eq!(place, (Backend::Cuda, me as usize % 2));
            let is_aware = setup == Setup::GpuAware || setup == Setup::Mixed && me == 0;
            assert_eq!(offload_mpi::takes_device_pointers(&device), is_aware);
        }
        let queue = device.queue()?;
        Ok(Self { world, queue })
    }

    /// Its communicator, its queue, its number, and those of the next and the previous rank in a ring.
    pub fn parts(&self) -> (&Communicator, &Queue, i32, i32, i32) {
        let (me, size) = (self.world.rank(), self.world.size());
        let (next, previous) = ((me + 1) % size, (me + size - 1) % size);
        (self.world, &self.queue, me, next, previous)
    }

    pub fn upload(&self, seed: i32, len: usize) -> Result<Buffer<u32>> {
        self.queue.upload(&pattern(seed, len))
    }

    #[track_caller]
    pub fn check(&self, buffer: &Buffer<u32>, expected: &[u32]) {
        let is_right = self.queue.download(buffer).unwrap() == expected;
        assert!(is_right, "the elements are wrong");
    }

    /// Holds up the later work of `queue` until the result is dropped.
    pub fn hold(queue: &Queue) -> Result<mpsc::Sender<()>> {
        let (sender, receiver) = mpsc::channel();
        queue.call_host(move || _ = receiver.recv())?;
        Ok(sender)
    }

    /// Adds work that fails.
    pub fn fail(&self) -> Result<()> {
        self.queue.call_host(|| panic!("this failure is meant"))
    }

    /// The copies that the stand-in driver makes during `work`, if this rank's device is one of its.
    pub fn count_copies(&self, work: impl FnOnce() -> Result<()>) -> Result<Option<u64>> {
        type Count = unsafe extern "C" fn(*const c_char) -> u64;
        let rig = std::env::var_os("CUDA_RIG");
        let Some(rig) = rig.filter(|_| self.queue.device().backend() == Backend::Cuda) else {
            return work().map(|()| None);
        };
        // SAFETY: the stand-in is loaded already, and has this function.
        let count = |name: &CStr| unsafe {
            let rig = libloading::Library::new(&rig).unwrap();
            rig.get::<Count>("cuda_rig_count").unwrap()(name.as_ptr())
        };
        let before = count(c"cuMemcpy");
        work()?;
        Ok(Some(count(c"cuMemcpy") - before))
    }
}
