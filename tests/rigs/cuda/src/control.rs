//! Counting calls and making them fail.

use crate::status::{self, Result, Status};
use crate::{devices, memory, objects, streams};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, Once};
use std::time::Duration;

/// Such calls do their work even when they are made to fail, since no caller could make up for it.
const RELEASES: [&str; 7] = [
    "Free",
    "Close",
    "Destroy",
    "Unload",
    "Unregister",
    "Release",
    "Pop",
];

#[derive(Default)]
struct Ledger {
    calls: u64,
    by_name: BTreeMap<&'static str, u64>,
    misuses: u64,
    fail_call: u64,
    fail_status: Status,
    failed: Option<&'static str>,
}

static LEDGER: LazyLock<Mutex<Ledger>> = LazyLock::new(|| {
    Mutex::new(Ledger {
        fail_call: setting("FAIL_CALL", 0) as u64,
        fail_status: setting("FAIL_STATUS", status::UNKNOWN as usize) as Status,
        ..Ledger::default()
    })
});
static NEEDS_ROOM: LazyLock<Option<String>> =
    LazyLock::new(|| std::env::var("CUDA_RIG_NEEDS_ROOM").ok());
static REFUSES: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("CUDA_RIG_REFUSES").ok());
static LAUNCH_TIME: LazyLock<Duration> =
    LazyLock::new(|| Duration::from_micros(setting("LAUNCH_MICROSECONDS", 0) as u64));
static FIRST_PROCESS: LazyLock<u32> = LazyLock::new(std::process::id);

thread_local! {
    pub(crate) static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
    static CALL: Cell<&'static str> = const { Cell::new("queued work") };
}

pub(crate) fn setting(name: &str, default: usize) -> usize {
    let text = std::env::var(format!("CUDA_RIG_{name}"));
    text.map_or(default, |text| text.parse().expect("a number"))
}

fn lacks_room(call: &str) -> bool {
    NEEDS_ROOM
        .as_ref()
        .is_some_and(|start| call.starts_with(start))
        && memory::bytes_of(memory::Kind::Device, None) > devices::memory_bytes() / 2
}

static HAS_ENDED: AtomicBool = AtomicBool::new(false);

/// Registers the exit handler after which every call fails, as NVIDIA's first `cuInit` does.
pub(crate) fn end_at_exit() {
    extern "C" fn end() {
        HAS_ENDED.store(true, Ordering::SeqCst);
    }
    static REGISTERING: Once = Once::new();
    // SAFETY: the handler only changes an atomic.
    REGISTERING.call_once(|| _ = unsafe { libc::atexit(end) });
}

pub(crate) fn call(name: &'static str, body: impl FnOnce() -> Result) -> Status {
    // A forked child has none of the streams' threads, and locks may be held for ever.
    if *FIRST_PROCESS != std::process::id() {
        return status::NOT_INITIALIZED;
    }
    if HAS_ENDED.load(Ordering::SeqCst) {
        return status::DEINITIALIZED;
    }
    // A loop of polls is one call, so that a job's calls have the same numbers however long it waits.
    let is_repeat = CALL.replace(name) == name && name.ends_with("Query");
    if IN_CALLBACK.get() {
        return misuse(status::NOT_PERMITTED, "called from a callback".into());
    }
    let mut ledger = LEDGER.lock().unwrap();
    ledger.calls += u64::from(!is_repeat);
    *ledger.by_name.entry(name).or_default() += 1;
    if is_repeat || ledger.calls != ledger.fail_call {
        drop(ledger);
        if lacks_room(name) {
            return status::OUT_OF_MEMORY;
        }
        if REFUSES.as_deref() == Some(name) {
            return status::NOT_SUPPORTED;
        }
        if matches!(name, "cuLaunchKernel" | "cuGraphLaunch") {
            std::thread::sleep(*LAUNCH_TIME);
        }
        return body().err().unwrap_or(0);
    }
    ledger.failed = Some(name);
    let status = ledger.fail_status;
    drop(ledger);
    if RELEASES.iter().any(|word| name.contains(word)) {
        _ = body();
    }
    if status::is_sticky(status) {
        devices::lose_all(status);
    }
    status
}

pub(crate) fn misuse(status: Status, complaint: String) -> Status {
    LEDGER.lock().unwrap().misuses += 1;
    _ = writeln!(
        std::io::stderr(),
        "CUDA MISUSE in {}: {complaint}",
        CALL.get()
    );
    status
}

/// The number of calls whose name starts with `what`, if that starts with `cu`. Otherwise `what` is
/// - `live`: contexts, allocations, registrations, streams, events, modules and graphs;
/// - `abandoned`: those that were still live when their context was released;
/// - `device bytes` or `pinned bytes`: what is allocated;
/// - `spinning waits`: waits for an event without blocking sync, in which the driver takes a core;
/// - `misuses`;
/// - `failed ` and the start of a name: 1 if the injected failure has hit such a call.
///
/// # Safety
/// `what` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuda_rig_count(what: *const c_char) -> u64 {
    // SAFETY: as the caller promises.
    let what = unsafe { CStr::from_ptr(what) }.to_str().unwrap();
    let ledger = || LEDGER.lock().unwrap();
    if let Some(start) = what.strip_prefix("failed ") {
        return ledger()
            .failed
            .is_some_and(|name| name.starts_with(start))
            .into();
    }
    match what {
        "live" => (objects::live() + memory::live() + devices::retained()) as u64,
        "abandoned" => devices::abandoned() as u64,
        "device bytes" => memory::bytes_of(memory::Kind::Device, None) as u64,
        "pinned bytes" => memory::bytes_of(memory::Kind::Pinned, None) as u64,
        "spinning waits" => streams::SPINNING_WAITS.load(Ordering::Relaxed),
        "misuses" => ledger().misuses,
        _ => {
            assert!(what.starts_with("cu"), "there is no count of {what:?}");
            let ledger = ledger();
            let named = ledger
                .by_name
                .iter()
                .filter(|(name, _)| name.starts_with(what));
            named.map(|(_, count)| count).sum()
        }
    }
}

/// Makes the `nth` call from now, counting from 1, return `status`. 0 fails none.
/// A sticky status also loses the devices.
#[unsafe(no_mangle)]
pub extern "C" fn cuda_rig_fail(nth: u64, status: Status) {
    let mut ledger = LEDGER.lock().unwrap();
    ledger.fail_call = ledger.calls + nth;
    ledger.fail_status = status;
    ledger.failed = None;
}
