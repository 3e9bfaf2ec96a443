//! A child never hangs, whatever its parent's threads were doing at the fork.

use crate::child::{alone, forked};
use crate::forks::refused;
use crate::{OnDrop, cpu, gate};
use offload::{Device, Grid, Kernel, MemoryKind, Queue, Registry, Result, Runtime};
use std::pin::Pin;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Waker};
use std::thread;

const FORKS: usize = 100;

static KERNELS: LazyLock<Vec<u8>> =
    LazyLock::new(|| offload_conformance::fixture("conformance.so"));

fn registry() -> Result<Registry> {
    let registry = Registry::new();
    // SAFETY: the bytes are static, and the fixture has no constructors.
    unsafe { registry.register(&KERNELS) }?;
    Ok(registry)
}

/// Uses the pool, a queue, the threads that share a launch, a callback and an event.
fn compute(queue: &Queue, bump: &Kernel) -> Result<()> {
    let mut counters = queue.filled(256, 41_u32)?;
    // SAFETY: there is one counter for each item.
    unsafe { queue.launch(bump, Grid::new(64, 4), (&mut counters,)) }?;
    queue.call_host(|| ())?;
    assert_eq!(
        queue.download_async(&counters)?.wait()?.as_slice()?,
        [42; 256]
    );
    Ok(())
}

fn compute_in_rust(device: &Device) -> Result<()> {
    let bump = device.rust_kernel("bump", |group, (counters,): (*mut u32,)| {
        for index in group.items_below(256) {
            // SAFETY: there are 256 counters, and each group has its own.
            unsafe { *counters.add(index) += 1 };
        }
    })?;
    compute(&device.queue()?, &bump)
}

/// Runs `forks` while other threads keep the device and the registry busy.
fn under_load(device: &Device, registry: &Registry, forks: impl FnOnce()) -> Result<()> {
    let (queue, has_ended) = (device.queue()?, &AtomicBool::new(false));
    let loads: [&(dyn Fn() -> Result<()> + Sync); 3] = [
        &|| compute(&queue, &registry.kernel(device, "bump")?),
        &|| device.alloc::<u8>(100).map(|it| _ = it.device_address()),
        &|| device.queue().and_then(|_| device.synchronize()),
    ];
    thread::scope(|scope| {
        let end = OnDrop(|| has_ended.store(true, Ordering::Relaxed));
        let threads = loads.map(|load| {
            scope.spawn(move || {
                while !has_ended.load(Ordering::Relaxed) {
                    load()?;
                }
                Ok(())
            })
        });
        forks();
        drop(end);
        (threads.into_iter()).try_for_each(|thread| thread.join().expect("its checks hold"))
    })
}

fn poll_once<F: IntoFuture<IntoFuture: Unpin>>(future: F) -> F::Output {
    let mut context = Context::from_waker(Waker::noop());
    match Pin::new(&mut future.into_future()).poll(&mut context) {
        Poll::Ready(output) => output,
        Poll::Pending => panic!("the future waits for a thread that the child lacks"),
    }
}

#[test]
fn everything_of_a_busy_parent_refuses() -> Result<()> {
    alone(|| {
        let (device, registry) = (cpu()?, registry()?);
        // SAFETY: the fixture has no constructors.
        let program = unsafe { device.load(&KERNELS) }?;
        let (queue, bump) = (device.queue()?, program.kernel("bump")?);
        let (mut buffer, pinned) = (queue.upload(&[5_u32])?, device.alloc_pinned::<u32>(1)?);
        let mut recording = device.record_graph()?;
        recording.fill(&mut buffer, 6)?;
        let (graph, finished) = (recording.build()?, queue.record()?);
        compute(&queue, &registry.kernel(&device, "bump")?)?;
        // It is of another runtime, since the parent's threads wait for the whole device.
        let held_queue = cpu()?.queue()?;
        let held = gate(&held_queue)?;
        let (unfinished, pending) = (held_queue.record()?, held_queue.download_async(&buffer)?);
        let mut owned = Some((buffer, pinned, graph, pending, program));
        let mut in_the_child = || {
            let (mut buffer, mut pinned, mut graph, pending, program) =
                owned.take().expect("the child's copy");
            refused(device.queue());
            refused(device.alloc::<u8>(100));
            refused(device.register(vec![0_u8]).map_err(Into::into));
            refused(device.pool_stats(MemoryKind::Device));
            refused(device.set_pool_limit(MemoryKind::Device, 0));
            refused(device.empty_pools());
            refused(device.synchronize());
            refused(queue.zeros::<u32>(1));
            refused(queue.write(&mut buffer, &[1]));
            refused(queue.download(&buffer));
            refused(queue.record());
            refused(queue.call_host(|| ()));
            refused(queue.wait_for(&unfinished));
            refused(pinned.as_mut_slice());
            for event in [&finished, &unfinished] {
                refused(event.is_finished());
                refused(event.wait());
                refused(poll_once(event));
            }
            refused(poll_once(pending));
            refused(program.kernel("bump"));
            refused(program.global::<u32>("counter"));
            refused(registry.kernel(&device, "bump"));
            // SAFETY: the fixture has no constructors, and the work stays within the one element.
            unsafe {
                refused(device.load(&KERNELS));
                refused(queue.launch(&bump, Grid::new(1, 1), (&mut buffer,)));
                refused(graph.replay(&queue));
            }
            refused(program.unload());
            Ok(())
        };
        under_load(&device, &registry, || {
            (0..FORKS).for_each(|_| forked(&mut in_the_child));
        })?;
        drop(held);
        let (_, _, _, pending, _) = owned.expect("the parent's");
        assert_eq!(pending.wait()?.as_slice()?, [5]);
        Ok(())
    })
}

#[test]
fn the_child_of_a_busy_parent_computes_on_a_device_of_its_own() -> Result<()> {
    /// A second CPU device for a runtime, which shares that runtime with the first.
    struct SecondCpu;
    impl plugin_core::backend::Plugin for SecondCpu {
        fn backend(&self) -> offload::Backend {
            offload::Backend::Other("second")
        }
        fn discover(&self) -> Result<Vec<offload::DeviceInfo>, offload::Unavailable> {
            plugin_host::HostPlugin::default().discover()
        }
        fn start(&self, index: usize) -> Result<Box<dyn plugin_core::backend::Device>> {
            plugin_host::HostPlugin::default().start(index)
        }
    }
    alone(|| {
        let runtime = Runtime::builder().plugin(SecondCpu).build();
        let (busy, unstarted) = (runtime.select("second")?, runtime.select("cpu")?);
        under_load(&busy, &registry()?, || {
            for _ in 0..FORKS {
                forked(|| compute_in_rust(&unstarted).and_then(|()| compute_in_rust(&cpu()?)));
            }
        })?;
        compute_in_rust(&unstarted)
    })
}
