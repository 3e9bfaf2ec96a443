//! Queues that share rings and copy engines.

use crate::shim::{Shim, open_hip};
use crate::{folded, gpu, gpus, heap, load, one_item};
use offload::{
    AmdgpuDriver, Buffer, Device, HostBuffer, Kernel, PrefetchTo, Queue, RawPointer, Result,
};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

/// A queue whose launches leave their order in one word.
pub struct Folder {
    pub queue: Queue,
    kernel: Kernel,
    pub state: Buffer<u32>,
}

impl Folder {
    pub fn new(device: &Device) -> Result<Self> {
        let queue = device.queue()?;
        Ok(Self {
            kernel: load(device, "work")?.kernel("fold")?,
            state: queue.upload(&[0])?,
            queue,
        })
    }

    pub fn fold(&mut self, values: impl IntoIterator<Item = u32>) -> Result<()> {
        values.into_iter().try_for_each(|value| {
            // SAFETY: the kernel updates one word.
            unsafe {
                self.queue
                    .launch(&self.kernel, one_item(), (&mut self.state, value))
            }
        })
    }

    pub fn result(&self) -> Result<u32> {
        Ok(self.queue.download(&self.state)?[0])
    }
}

/// A kernel that runs until it is released.
pub struct Spinner(HostBuffer<u32>);

impl Spinner {
    pub fn start(queue: &Queue) -> Result<Self> {
        let mut flag = queue.device().alloc_pinned::<u32>(1)?;
        flag.as_mut_slice()?[0] = 0;
        let kernel = load(&queue.device(), "work")?.kernel("await_flag")?;
        // SAFETY: the kernel only reads the flag, which lives until the queue has passed it.
        unsafe { queue.launch(&kernel, one_item(), (RawPointer(flag.device_address()),)) }?;
        Ok(Self(flag))
    }

    pub fn release(&self) {
        // SAFETY: pinned memory has one address, and the kernel reads it atomically.
        unsafe { AtomicU32::from_ptr(self.0.device_address() as *mut u32) }
            .store(1, Ordering::Release);
    }
}

/// Holds `queue` in a callback until the result is dropped.
pub fn hold(queue: &Queue) -> Result<mpsc::Sender<()>> {
    let (release, released) = mpsc::channel::<()>();
    queue.call_host(move || _ = released.recv())?;
    Ok(release)
}

/// Runs `submit`, which counts its steps, and calls `release` once it has stalled short of `steps`.
fn stall_then_release(
    steps: u32,
    submit: impl FnOnce(&AtomicU32) -> Result<()> + Send,
    release: impl FnOnce(),
) -> Result<()> {
    let progress = AtomicU32::new(0);
    thread::scope(|scope| {
        let submitter = scope.spawn(|| submit(&progress));
        let mut seen: u32 = 0;
        while seen == 0 || seen != progress.load(Ordering::Relaxed) {
            seen = progress.load(Ordering::Relaxed);
            thread::sleep(Duration::from_millis(200));
        }
        release();
        assert!(
            seen < steps,
            "all {steps} steps were taken while none could run"
        );
        submitter.join().unwrap()
    })
}

fn counted(steps: u32, progress: &AtomicU32) -> impl Iterator<Item = u32> {
    (0..steps).inspect(|_| _ = progress.fetch_add(1, Ordering::Relaxed))
}

pub fn launches_from_four_threads_wrap_the_rings(driver: AmdgpuDriver) -> Result<()> {
    const THREADS: u32 = 4;
    const WARM_UP: u32 = 5000;
    const LAUNCHES: u32 = 25_000;
    let device = gpu(driver);
    let folders: Result<Vec<Folder>> = (0..THREADS).map(|_| Folder::new(&device)).collect();
    let (folders, barrier) = (folders?, Barrier::new(THREADS as usize));
    let work = |mut folder: Folder, first: u32| -> Result<(u32, u64, usize)> {
        folder.fold(first..first + WARM_UP)?;
        folder.result()?;
        barrier.wait();
        let (resident, allocations) = (heap::resident_bytes(), heap::allocations());
        folder.fold(first + WARM_UP..first + WARM_UP + LAUNCHES)?;
        let (allocations, result) = (heap::allocations() - allocations, folder.result()?);
        barrier.wait();
        Ok((
            result,
            allocations,
            heap::resident_bytes().saturating_sub(resident),
        ))
    };
    thread::scope(|scope| {
        let start = |(folder, first)| (first, scope.spawn(move || work(folder, first)));
        let threads: Vec<_> = folders
            .into_iter()
            .zip((0..).step_by(1 << 20))
            .map(start)
            .collect();
        threads.into_iter().try_for_each(|(first, thread)| {
            let (result, allocations, growth) = thread.join().unwrap()?;
            assert_eq!(result, folded(first..first + WARM_UP + LAUNCHES));
            // The bound on how far a caller runs ahead allocates its few markers when it is first reached.
            // So do the queue's first batch, and the start of a sender.
            assert!(allocations < 25, "{allocations} allocations");
            // Keeping even 32 bytes for each launch would take more.
            assert!(growth < 3 << 20, "the process grew by {growth} bytes");
            Ok(())
        })
    })
}

pub fn a_full_ring_waits(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    let mut folder = Folder::new(&device)?;
    let spinner = Spinner::start(&folder.queue)?;
    stall_then_release(
        3000,
        |progress| folder.fold(counted(3000, progress)),
        || spinner.release(),
    )?;
    assert_eq!(folder.result()?, folded(0..3000));

    // These fill the ring of arguments long before the ring of packets.
    let kernel = load(&device, "work")?.kernel("fold_large")?;
    let (queue, mut state) = (&folder.queue, folder.queue.upload(&[0_u32])?);
    let spinner = Spinner::start(queue)?;
    let submit = |progress: &AtomicU32| {
        // SAFETY: the kernel updates one word.
        counted(400, progress).try_for_each(|value| unsafe {
            queue.launch(&kernel, one_item(), (&mut state, [value; 1000]))
        })
    };
    stall_then_release(400, submit, || spinner.release())?;
    assert_eq!(
        queue.download(&state)?,
        [folded((0..400).map(|value| 2 * value))]
    );
    Ok(())
}

/// The backlog holds more launches than a ring does.
pub fn a_long_backlog_keeps_its_order(driver: AmdgpuDriver) -> Result<()> {
    let mut folder = Folder::new(&gpu(driver))?;
    let held = hold(&folder.queue)?;
    folder.fold(0..10_000)?;
    drop(held);
    assert_eq!(folder.result()?, folded(0..10_000));
    Ok(())
}

/// More queues than rings are held, directly or through an event, with launches and copies behind them.
pub fn held_queues_hold_up_no_other(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    let mut held: Vec<(Folder, HostBuffer<u32>)> = Vec::new();
    let mut releases: Vec<mpsc::Sender<()>> = Vec::new();
    for index in 0..10 {
        let (mut folder, mut result) = (Folder::new(&device)?, device.alloc_pinned::<u32>(1)?);
        folder.fold([index])?;
        match held.last() {
            Some((earlier, _)) if index % 2 == 1 => {
                folder.queue.wait_for(&earlier.queue.record()?)?
            }
            _ => releases.push(hold(&folder.queue)?),
        }
        folder.fold([7, 8])?;
        folder.queue.copy(&mut result, &folder.state)?;
        held.push((folder, result));
    }
    let mut free = Folder::new(&device)?;
    free.fold(0..50)?;
    assert_eq!(free.result()?, folded(0..50));
    for (folder, _) in &held {
        assert!(!folder.queue.record()?.is_finished()?);
    }
    drop(releases);
    for ((_, result), index) in held.iter().zip(0..) {
        assert_eq!(result.as_slice()?, [folded([index, 7, 8])]);
    }
    Ok(())
}

/// However many queues there are, one that starts to work takes a ring that is idle.
pub fn a_busy_ring_is_left_to_its_queue(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    let mut folders: Vec<Folder> = (0..9)
        .map(|_| Folder::new(&device))
        .collect::<Result<_>>()?;
    device.synchronize()?;
    let spinner = Spinner::start(&folders[0].queue)?;
    for folder in &mut folders[1..] {
        folder.fold(1..9)?;
        assert_eq!(folder.result()?, folded(1..9));
    }
    spinner.release();
    folders[0].queue.synchronize()
}

/// Each step reads what another engine wrote just before, for longer than any pool of signals lasts.
pub fn kernels_copies_and_fills_alternate(driver: AmdgpuDriver) -> Result<()> {
    const ROUNDS: u32 = 300;
    let device = gpu(driver);
    let mut folder = Folder::new(&device)?;
    let (mut spare, mut log) = (
        device.alloc::<u32>(1 << 14)?,
        device.alloc_pinned::<u32>(ROUNDS as usize)?,
    );
    for round in 0..ROUNDS {
        folder.fold([round])?;
        let (queue, place) = (&folder.queue, round as usize..=round as usize);
        if round % 50 == 0 {
            queue.fill(&mut spare, round)?;
        }
        queue.copy(spare.slice_mut(..1)?, &folder.state)?;
        queue.copy(log.slice_mut(place.clone())?, spare.slice(..1)?)?;
        queue.fill(&mut folder.state, 0)?;
        queue.copy(&mut folder.state, log.slice(place)?)?;
    }
    let expected: Vec<u32> = (0..ROUNDS).map(|round| folded(0..=round)).collect();
    assert_eq!(log.as_slice()?, expected);
    assert_eq!(
        folder.queue.download(spare.slice(1..)?)?,
        [250; (1 << 14) - 1]
    );
    Ok(())
}

pub fn peers_copy_buffers_and_variables(driver: AmdgpuDriver) -> Result<()> {
    let gpus = gpus(driver);
    let (mut here, mut there) = (Folder::new(&gpus[0])?, Folder::new(&gpus[1])?);
    let mut variable = load(&gpus[1], "work")?.global::<u32>("variable")?;
    here.queue.copy(&mut here.state, &variable)?;
    for round in 0..20 {
        here.fold([2 * round])?;
        let queue = if round % 2 == 0 {
            &here.queue
        } else {
            &there.queue
        };
        queue.copy(&mut there.state, &here.state)?;
        there.fold([2 * round + 1])?;
        here.queue.copy(&mut here.state, &there.state)?;
    }
    here.queue.copy(&mut variable, &here.state)?;
    assert_eq!(
        there.queue.download(&variable)?,
        [folded([7].into_iter().chain(0..40))]
    );
    Ok(())
}

pub fn a_waiter_blocks_no_other_use_of_its_event(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    let (queue, mut follower) = (device.queue()?, Folder::new(&device)?);
    follower.result()?;
    let held = hold(&queue)?;
    let event = queue.record()?;
    thread::scope(|scope| {
        let waiter = scope.spawn(|| event.wait());
        // Either order must work; this makes it likely that the waiter is asleep.
        thread::sleep(Duration::from_millis(200));
        assert!(!event.is_finished()?);
        follower.queue.wait_for(&event)?;
        drop(held);
        waiter.join().unwrap()
    })?;
    follower.fold(1..5)?;
    assert_eq!(follower.result()?, folded(1..5));
    Ok(())
}

pub fn hip_streams_are_shared(driver: AmdgpuDriver) -> Result<()> {
    let (mut owner, mut borrower) = (Folder::new(&gpu(driver))?, Folder::new(&gpu(driver))?);
    borrower.result()?;
    // SAFETY: both runtimes drive the same GPU through HIP, and the owner outlives the borrower.
    borrower.queue = unsafe { borrower.queue.device().adopt_queue(owner.queue.native()?) }?;
    let held = hold(&owner.queue)?;
    borrower.fold(1..5)?;
    let event = borrower.queue.record()?;
    assert!(!event.is_finished()?);
    drop(held);
    assert_eq!(borrower.result()?, folded(1..5));
    drop((event, borrower));
    owner.fold(1..9)?;
    assert_eq!(owner.result()?, folded(1..9));
    Ok(())
}

pub fn a_graph_holds_another_library_s_calls(driver: AmdgpuDriver) -> Result<()> {
    type Copy = unsafe extern "C" fn(u64, u64, usize, *mut std::ffi::c_void) -> u32;
    let device = gpu(driver);
    let hip = open_hip();
    let (mut folder, fold) = (
        Folder::new(&device)?,
        load(&device, "work")?.kernel("fold")?,
    );
    let mut seen = folder.queue.zeros::<u32>(1)?;
    let (to, from) = (seen.device_address(), folder.state.device_address());
    let mut recording = device.record_graph()?;
    recording.launch(&fold, one_item(), (&mut folder.state, 1_u32))?;
    // SAFETY: this is the function's type, and each buffer has one word.
    let copy =
        |stream| unsafe { hip.get::<Copy>("hipMemcpyDtoDAsync").unwrap()(to, from, 4, stream) };
    assert_eq!(recording.with_native((&mut seen, &folder.state), copy)?, 0);
    recording.launch(&fold, one_item(), (&mut folder.state, 2_u32))?;
    let mut graph = recording.build()?;
    assert_eq!(folder.result()?, 0, "recording runs nothing");
    // SAFETY: each step touches one word.
    unsafe { graph.replay(&folder.queue) }?;
    let held = hold(&folder.queue)?;
    // SAFETY: as above.
    unsafe { graph.replay(&folder.queue) }?;
    drop((graph, held));
    assert_eq!(device.queue()?.download(&seen)?, [folded([1, 2, 1])]);
    assert_eq!(folder.result()?, folded([1, 2, 1, 2]));
    Ok(())
}

pub fn hip_is_asked_to_prefetch(driver: AmdgpuDriver) -> Result<()> {
    let shim = Shim::install(driver, "");
    let device = gpu(driver);
    let (queue, mut managed) = (device.queue()?, device.alloc_managed::<u32>(2000)?);
    queue.prefetch(managed.slice(3..)?, PrefetchTo::Device)?;
    queue.fill(&mut managed, 7)?;
    queue.synchronize()?;
    queue.prefetch(&managed, PrefetchTo::Host)?;
    assert_eq!(managed.as_slice()?, [7; 2000]);
    assert_eq!(shim.calls("hipMemPrefetchAsync"), 2);
    Ok(())
}
