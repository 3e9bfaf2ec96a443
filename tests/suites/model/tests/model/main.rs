//! Random work on several queues, threads and devices, compared byte for byte with a sequential model.
//!
//! Each device in turn gets most of the work, as `cuda:0::model`, and the others the rest.
//! Launches are batched where the device can, and `cuda:0::model_without_batching` is the same without.
//! `OFFLOAD_MODEL_SEED`, `OFFLOAD_MODEL_OPERATIONS` and `OFFLOAD_MODEL_THREADS` change the run.
//! The seed is otherwise a fresh one, which is printed. With one thread, a seed makes the same calls
//! every time. On a rig, each GPU is also lost in the middle of such work, as `cuda:0::loss`.

#![allow(unexpected_cfgs, reason = "`cargo xtask race` sets `race_checker`")]

mod boxes;
mod cell;
#[cfg(race_checker)]
mod checker;
mod fault;
mod footprint;
mod loss;
mod order;
mod sharing;
mod step;
mod transfers;
mod variables;
mod worker;
mod world;

use footprint::Footprint;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use offload::{Backend, Device, Runtime};
use parking_lot::Mutex;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{fmt, thread};
use worker::Worker;
use world::World;

/// A run in which no operation ends for this long has hung.
const PATIENCE: Duration = Duration::from_secs(60);
/// Memory is measured after each of this many parts of a run.
const PARTS: u64 = 10;

#[derive(Clone, Copy)]
struct Settings {
    seed: u64,
    operations: u64,
    threads: u64,
}

impl Settings {
    fn from_environment() -> Result<Self, Failed> {
        let number = |name: &str, default: u64| match std::env::var(name) {
            Ok(text) => (text.trim().parse())
                .map_err(|_| format!("{name} is {text:?}; expected a whole number")),
            Err(_) => Ok(default),
        };
        Ok(Self {
            seed: number("OFFLOAD_MODEL_SEED", fastrand::u64(..))?,
            operations: number("OFFLOAD_MODEL_OPERATIONS", 8000)?,
            threads: number("OFFLOAD_MODEL_THREADS", 4)?.max(1),
        })
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "OFFLOAD_MODEL_SEED={} OFFLOAD_MODEL_OPERATIONS={} OFFLOAD_MODEL_THREADS={}",
            self.seed, self.operations, self.threads
        )
    }
}

/// Runs one part on fresh threads, which check and drop all that they made.
fn run_part(world: &World, seeds: &mut fastrand::Rng, settings: Settings) -> Result<(), Failed> {
    let operations = settings.operations.div_ceil(PARTS * settings.threads);
    let outcomes: Vec<thread::Result<offload::Result<()>>> = thread::scope(|scope| {
        let start = |_| {
            let rng = seeds.fork();
            scope.spawn(move || Worker::new(world, rng).run(operations))
        };
        let threads: Vec<_> = (0..settings.threads).map(start).collect();
        threads.into_iter().map(|thread| thread.join()).collect()
    });
    for outcome in outcomes {
        outcome.map_err(|_| "the device and the model differ, as shown above")??;
    }
    Ok(world.clear()?)
}

fn run_parts(world: &World, settings: Settings) -> Result<(), Failed> {
    let (start, mut seeds) = (Instant::now(), fastrand::Rng::with_seed(settings.seed));
    let mut footprints: Vec<Footprint> = Vec::new();
    println!();
    for _ in 0..PARTS {
        run_part(world, &mut seeds, settings)?;
        let footprint = footprints.push_mut(Footprint::measure(world)?);
        let (done, seconds) = (world.done.load(Ordering::Relaxed), start.elapsed());
        println!("{done:>9} operations, {seconds:>7.1?}: {footprint}");
    }
    Footprint::check_flat(&footprints)
}

/// Ends the process if the run hangs, since its threads cannot be stopped.
fn watch(world: &World, running: &Mutex<()>, settings: Settings) {
    let mut seen = 0;
    while running.try_lock_for(PATIENCE).is_none() {
        let done = world.done.load(Ordering::Relaxed);
        if std::mem::replace(&mut seen, done) == done {
            eprintln!("the model test hangs after {done} operations, with {settings}");
            std::process::abort();
        }
    }
}

fn model(
    runtime: &Runtime,
    device: &Device,
    settings: Settings,
    is_batching: bool,
) -> Result<(), Failed> {
    let world = &World::new(runtime, device, is_batching)?;
    // The race checker cannot follow the standard library's channels.
    let running = &Mutex::new(());
    let outcome = thread::scope(|scope| {
        let _running = running.lock();
        scope.spawn(move || watch(world, running, settings));
        run_parts(world, settings)
    });
    outcome.map_err(|why| format!("{}\nwith {settings}", why.message().unwrap_or("")).into())
}

fn trials_on(runtime: &Arc<Runtime>, device: Device, settings: Settings) -> Vec<Trial> {
    let trial = |name: &str, is_batching: bool| {
        let (runtime, subject) = (Arc::clone(runtime), device.clone());
        Trial::test(format!("{device}::{name}"), move || {
            model(&runtime, &subject, settings, is_batching)
        })
    };
    let victim = device.clone();
    let mut trials = vec![
        trial("model", true),
        Trial::ignorable_test(format!("{device}::loss"), move || {
            loss::in_a_child(&victim, settings)
        }),
    ];
    if device.backend() == Backend::Cuda && device.index() == 0 {
        trials.push(trial("model_without_batching", false));
    }
    // The race checker sees only what the CPU device writes.
    if device.backend() == Backend::Host {
        let name = format!("{device}::two_threads_write_one_variable");
        trials.push(Trial::test(name, move || Ok(variables::contest(&device)?)));
    }
    trials
}

fn main() -> Result<ExitCode, Failed> {
    footprint::use_one_heap();
    let settings = Settings::from_environment()?;
    if let Ok(selector) = std::env::var(loss::VICTIM) {
        loss::lose(&selector, settings)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut arguments = Arguments::from_args();
    if !arguments.list {
        println!("{settings}");
    }
    // Pool statistics and resident memory are the whole process's.
    arguments.test_threads = Some(1);
    // It is dropped before the process ends, so that leak checkers see every device stop.
    let runtime = Arc::new(Runtime::new());
    let required = offload_conformance::required_backends();
    let absent = runtime.unavailable().into_iter().map(|why| {
        let is_required = required.iter().any(|name| name == why.backend.name());
        Trial::ignorable_test(
            format!("{}::model", why.backend),
            move || match is_required {
                true => Err(format!("OFFLOAD_TEST_REQUIRE lists it, but: {why}").into()),
                false => Ok(Completion::ignored_with(why)),
            },
        )
    });
    let present =
        (runtime.devices().into_iter()).flat_map(|device| trials_on(&runtime, device, settings));
    Ok(libtest_mimic::run(&arguments, absent.chain(present).collect()).exit_code())
}
