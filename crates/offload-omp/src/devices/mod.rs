//! The devices' numbers. A device gets one at the first call after a library that it fits has
//! registered, and keeps it. The host's number is the one after the last.

mod offer;
mod policy;
mod queries;

use crate::device::Device;
use crate::{libomp, library, report};
use offer::Offer;
use offload_engine::SetupLock;
use plugin_core::backend::Backend;
use plugin_core::{Error, Result, error};
use policy::Policy;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

/// What compilers pass for a construct without a `device` clause.
const DEFAULT_DEVICE: i64 = -1;
/// `omp_initial_device`, which names the host.
const INITIAL_DEVICE: i64 = -1;
const MOST_DEVICES: usize = 256;

/// By their numbers. The first [`COUNT`] are set.
static DEVICES: [OnceLock<Box<Device>>; MOST_DEVICES] = [const { OnceLock::new() }; MOST_DEVICES];
static COUNT: AtomicUsize = AtomicUsize::new(0);
/// The latest [`library::generation`] for which devices have been numbered.
static GENERATION: AtomicU64 = AtomicU64::new(0);
static NUMBERING: SetupLock<()> = SetupLock::outermost(());
static IS_ALL_WANTED: AtomicBool = AtomicBool::new(false);
static HAS_WARNED: AtomicBool = AtomicBool::new(false);

/// The devices that have numbers so far. It loads no driver.
pub fn numbered() -> impl Iterator<Item = &'static Device> {
    DEVICES
        .iter()
        .map_while(|place| place.get().map(|device| &**device))
}

/// Gives numbers also to the devices that no image fits, from the next call on.
pub fn offer_all() {
    IS_ALL_WANTED.store(true, Ordering::Relaxed);
    library::start_generation();
}

/// The number of devices, once those of `generation` have been numbered.
#[inline]
fn count_at(generation: u64) -> Result<usize> {
    if GENERATION.load(Ordering::Acquire) < generation {
        number_new_devices()?;
    }
    Ok(COUNT.load(Ordering::Acquire))
}

#[cold]
fn number_new_devices() -> Result<()> {
    let _numbering = NUMBERING.lock("the list of OpenMP devices")?;
    let generation = library::generation();
    if GENERATION.load(Ordering::Relaxed) < generation && Policy::current() != Policy::Disabled {
        let offer = Offer::new()?;
        for (engine, copies) in offer.devices(IS_ALL_WANTED.load(Ordering::Relaxed)) {
            let known = numbered().filter(|it| it.data.engine() == engine).count();
            (known..copies).for_each(|copy| add(engine, copy));
        }
        // Without a device, a mandatory construct gives the same reasons in its error.
        if numbered().next().is_some() || Policy::current() == Policy::Default {
            warn_of_cpu(offer.disappointments(false));
        }
    }
    COUNT.store(numbered().count(), Ordering::Release);
    GENERATION.store(generation, Ordering::Release);
    Ok(())
}

fn add(engine: &offload_engine::Device, copy: usize) {
    let uid = match (engine.backend(), &*engine.info().uid) {
        (Backend::Host, _) => format!("cpu-{copy}"),
        (_, "") => engine.label().into(),
        (_, uid) => uid.into(),
    };
    let number = numbered().count();
    if let Some(place) = DEVICES.get(number) {
        _ = place.set(Box::new(Device::new(engine, number, &uid)));
    }
}

/// Puts each of `reasons` on lines of its own.
fn listed(reasons: &[String]) -> String {
    String::from_iter(
        reasons
            .iter()
            .map(|reason| format!("\n- {}", reason.replace('\n', "\n  "))),
    )
}

fn warn_of_cpu(reasons: Vec<String>) {
    if !reasons.is_empty() && !HAS_WARNED.swap(true, Ordering::Relaxed) {
        report::warn(format_args!(
            "target regions will run on the CPU, because:{}",
            listed(&reasons)
        ));
    }
}

/// The number of devices, which is also the host's number.
#[inline]
pub fn count() -> usize {
    count_at(library::generation()).unwrap_or_else(|error| {
        report::error(error);
        COUNT.load(Ordering::Acquire)
    })
}

#[cold]
fn no_such_device(number: i64, count: usize) -> Error {
    let devices = match count {
        0 => "there are no devices".into(),
        1 => "the only device is 0".into(),
        _ => format!("the devices are 0 to {}", count - 1),
    };
    error!(
        NotFound,
        "there is no device {number}: {devices}, and the host is {count}"
    )
}

/// The device `number` as it is, or `None` for the host.
#[inline]
fn find(number: i64, count: usize) -> Result<Option<&'static Device>> {
    if number == INITIAL_DEVICE || number == count as i64 {
        return Ok(None);
    }
    let place = usize::try_from(number)
        .ok()
        .and_then(|it| DEVICES[..count].get(it));
    match place.and_then(OnceLock::get) {
        Some(device) => Ok(Some(device)),
        None => Err(no_such_device(number, count)),
    }
}

/// The device `number` with every registered library loaded, or `None` for the host.
#[inline]
pub fn resolve(number: i64) -> Result<Option<&'static Device>> {
    let generation = library::generation();
    let count = count_at(generation)?;
    let device = find(number, count)?;
    device.map_or(Ok(()), |device| device.prepare(generation, count))?;
    Ok(device)
}

/// Like [`resolve`], for the number that a compiler passes. `None` makes the host do the work.
#[inline]
pub fn for_construct(number: i64) -> Result<Option<&'static Device>> {
    if count_at(library::generation())? == 0 {
        return leave_to_host().map(|()| None);
    }
    resolve(match number {
        DEFAULT_DEVICE => libomp::default_device().into(),
        number => number,
    })
}

/// Applies the policy to a construct of a program that has no device.
fn leave_to_host() -> Result<()> {
    static HAS_LOOKED: AtomicBool = AtomicBool::new(false);
    match Policy::current() {
        Policy::Mandatory => Err(error!(
            NotFound,
            "{} is MANDATORY, but no device can run this program:{}",
            policy::VARIABLE,
            listed(&Offer::new()?.explain_absence())
        )),
        Policy::Default if !HAS_LOOKED.load(Ordering::Relaxed) => {
            warn_of_cpu(Offer::new()?.disappointments(true));
            HAS_LOOKED.store(true, Ordering::Relaxed);
            Ok(())
        }
        _ => Ok(()),
    }
}
