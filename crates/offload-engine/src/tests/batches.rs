//! Noted launches, among the sender and the other threads that may send them.

use super::{Script, beside, copy, explore, gate, read, word};
use crate::{Argument, Arguments, Device, Grid, Kernel, Memory, Queue};
use offload_image::{KernelInfo, Param, ParamKind};
use plugin_core::{ErrorKind, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A queue whose next burst is batched from its second launch, and a word that is 0.
struct Scene {
    queue: Arc<Queue>,
    kernel: Kernel,
    digits: Memory,
}

impl Scene {
    fn new(device: &Device, script: &Script) -> Result<Arc<Self>> {
        let params = vec![
            Param::new(0, 8, ParamKind::Pointer),
            Param::new(8, 4, ParamKind::Value),
        ];
        let scene = Self {
            queue: Arc::new(Queue::new(device)?),
            kernel: Kernel::of_function(
                device,
                KernelInfo::new("append", params),
                Arc::new(|_, _| ()),
            )?,
            digits: word(device)?,
        };
        scene.append(&[0; 9])?;
        scene.queue.synchronize()?;
        assert_eq!(script.state().batched_launches, 1);
        Ok(Arc::new(scene))
    }

    fn append(&self, digits: &[u32]) -> Result<()> {
        digits.iter().try_for_each(|digit| {
            let bytes = digit.to_ne_bytes();
            let list = [
                Argument::Write(self.digits.region()),
                Argument::Value(&bytes),
            ];
            // SAFETY: the kernel updates one word.
            unsafe { (self.queue).launch(&self.kernel, &Grid::new(1, 1), Arguments::List(&list)) }
        })
    }

    /// Runs `work` on another thread. The result waits for that.
    fn beside(
        self: &Arc<Self>,
        work: fn(&Self) -> Result<()>,
    ) -> impl FnOnce() -> Result<()> + use<> {
        let scene = Arc::clone(self);
        beside(move || work(&scene))
    }
}

#[test]
fn noted_launches_run_without_a_further_call() {
    explore(|device, script| {
        let scene = Scene::new(device, script)?;
        let address = scene.digits.region().address;
        scene.append(&[1, 2, 3, 4])?;
        while script.word_at(address) != 1234 {
            shuttle::thread::yield_now();
        }
        Ok(())
    });
}

#[test]
fn other_threads_wait_and_poll_while_launches_are_noted() {
    explore(|device, script| {
        let scene = Scene::new(device, script)?;
        let waiter = scene.beside(|scene| scene.queue.synchronize());
        let poller = scene.beside(|scene| {
            let end = scene.queue.timeline.end();
            end.timeline
                .poll(end.number)
                .and(scene.queue.record()?.wait())
        });
        scene.append(&[1, 2, 3, 4, 5])?;
        assert_eq!(read(&scene.queue, &scene.digits)?, 12345);
        waiter().and(poller())
    });
}

#[test]
fn another_queue_and_a_callback_come_after_noted_launches() {
    explore(|device, script| {
        let (scene, other, seen) = (
            Scene::new(device, script)?,
            Queue::new(device)?,
            word(device)?,
        );
        scene.append(&[1, 2, 3])?;
        copy(&other, &seen, &scene.digits)?;
        scene.append(&[4, 5])?;
        let latch = gate(&scene.queue)?;
        scene.append(&[6])?;
        latch.set();
        scene.append(&[7, 8, 9])?;
        assert_eq!(
            [read(&other, &seen)?, read(&other, &scene.digits)?],
            [123, 123_456_789]
        );
        Ok(())
    });
}

#[test]
fn launches_follow_a_callback_that_a_shared_stream_gave_to_the_driver() {
    explore(|device, script| {
        let (scene, shared, seen) = (
            Scene::new(device, script)?,
            Queue::new(device)?,
            word(device)?,
        );
        let latch = gate(&scene.queue)?;
        scene.append(&[1])?;
        shared.native()?;
        copy(&shared, &seen, &scene.digits)?;
        latch.set();
        scene.append(&[2, 3, 4])?;
        assert_eq!(
            [read(&shared, &seen)?, read(&scene.queue, &scene.digits)?],
            [1, 1234]
        );
        Ok(())
    });
}

#[test]
fn an_address_that_is_given_out_meanwhile_leaves_nothing_noted() {
    explore(|device, script| {
        let scene = Scene::new(device, script)?;
        let launcher = scene.beside(|scene| scene.append(&[1, 2, 3, 4]));
        let address = scene.digits.expose_address();
        launcher()?;
        script.wait_for_device();
        assert_eq!(script.word_at(address), 1234);
        Ok(())
    });
}

#[test]
fn a_noted_launch_that_is_refused_fails_the_next_wait() {
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    explore(|device, script| {
        let scene = Scene::new(device, script)?;
        scene.append(&[1])?;
        script.change(|state| state.refusals = 1);
        scene.append(&[2, 3])?;
        let failure = scene.queue.synchronize().err().map(|error| error.kind());
        // A launch that found no free sender was not noted, and its own call tried again.
        let outcome = (failure, read(&scene.queue, &scene.digits)?);
        assert!(
            matches!(outcome, (Some(ErrorKind::OutOfMemory), 13) | (None, 123)),
            "{outcome:?}"
        );
        HAS_FAILED.fetch_or(failure.is_some(), Ordering::Relaxed);
        Ok(())
    });
    assert!(HAS_FAILED.load(Ordering::Relaxed));
}

#[test]
fn a_device_is_lost_while_launches_are_noted() {
    explore(|device, script| {
        let scene = Scene::new(device, script)?;
        scene.append(&[1, 2, 3])?;
        script.change(|state| state.is_lost = true);
        let error = (scene.append(&[4, 5]))
            .and_then(|()| scene.queue.synchronize())
            .unwrap_err();
        assert!(
            error.to_string().contains("Kernels in flight: `append`"),
            "{error}"
        );
        Ok(())
    });
}

#[test]
fn no_free_waits_for_noted_launches() {
    explore(|device, script| {
        let scene = Scene::new(device, script)?;
        device.set_pool_limit(plugin_core::backend::MemoryKind::Device, 0)?;
        script.change(|state| state.must_be_idle_to_free = true);
        let spare = word(device)?;
        scene.append(&[1, 2])?;
        drop(spare);
        scene.append(&[3, 4])?;
        scene.queue.synchronize()?;
        drop(script.wait_until(|state| state.blocks.len() == 1));
        script.change(|state| state.must_be_idle_to_free = false);
        assert_eq!(read(&scene.queue, &scene.digits)?, 1234);
        Ok(())
    });
}
