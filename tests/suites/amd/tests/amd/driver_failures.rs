//! A driver that fails, or is too old.

use crate::availability::expect_unavailable;
use crate::kernels::{expected_reports, reports};
use crate::queues::Folder;
use crate::shim::{self, Shim};
use crate::{folded, gpu, load, runtime};
use offload::{AmdgpuDriver, BoxLayout, ErrorKind, PrefetchTo, Result, UnavailableCause};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// A status that neither driver has.
const UNKNOWN: usize = 0x7777;
/// How often these are called depends on timing, so only their first few calls fail.
const POLLED: [&str; 3] = ["hipStreamQuery", "hipEventQuery", "hipGetDevice"];
const POLLED_CALLS: usize = 12;
/// Without these a copy goes through the host, a fill is made from copies, a stream counts as not
/// captured, or the thread keeps our device or its own capture mode.
const OPTIONAL: [&str; 6] = [
    "hipStreamIsCapturing",
    "hsa_amd_pointer_info",
    "hipDeviceCanAccessPeer",
    "hipDeviceEnablePeerAccess",
    "hipSetDevice",
    "hipThreadExchangeStreamCaptureMode",
];

/// Where the runtime makes these calls for its own sake, it tries again or waits in another way.
const RETRIED: [&str; 3] = [
    "hipEventCreateWithFlags",
    "hipEventRecord",
    "hsa_amd_signal_create",
];

/// Uses every kind of call, and checks each result that it gets.
fn job(driver: AmdgpuDriver) -> Result<()> {
    let runtime = runtime(driver);
    let device = runtime.select("amdgpu")?;
    let (mut folder, other) = (Folder::new(&device)?, device.queue()?);
    let program = load(&device, "work")?;
    let start = folder.queue.record_timed()?;
    folder
        .queue
        .copy(&mut folder.state, &program.global::<u32>("variable")?)?;
    folder.fold([1, 2])?;
    let (call, called) = mpsc::channel::<()>();
    folder.queue.call_host(move || _ = call.send(()))?;
    folder.fold([3])?;

    let (mut large, mut managed) = (
        device.alloc::<u32>(1 << 14)?,
        device.alloc_managed::<u32>(2)?,
    );
    let mut registered = device.register(vec![0_u32; 2])?;
    other.fill(&mut large, 0x0102_0304)?;
    other.copy(large.slice_mut(..1)?, &folder.state)?;
    let column = BoxLayout::pitched([1, 2], 3, 0)?;
    other.copy_box(&mut managed, BoxLayout::new([1, 2]), &large, column)?;
    other.prefetch(&managed, PrefetchTo::Device)?;
    other.copy(&mut registered, &managed)?;
    let end = other.record_timed()?;
    end.elapsed_since(&start)?;
    let expected: [u32; 2] = [folded([7, 1, 2, 3]), 0x0102_0304];
    if let Ok(peer) = runtime.select("amdgpu:1") {
        let mut copy = peer.alloc::<u32>(2)?;
        other.copy(&mut copy, large.slice(..2)?)?;
        let copied = other.download(&copy)?;
        device.synchronize()?;
        assert_eq!(copied, expected);
    }
    device.synchronize()?;
    assert_eq!(registered.into_vec()?, expected);
    called.try_recv().unwrap();
    program.unload()
}

/// Waits for the runtime's own threads to let go of the last job.
#[track_caller]
fn expect_live(shim: &Shim, expected: isize, after: &str) {
    let deadline = Instant::now() + Duration::from_secs(20);
    while shim.live() > expected {
        assert!(
            Instant::now() < deadline,
            "{} objects are live after {after}",
            shim.live()
        );
        thread::sleep(Duration::from_millis(1));
    }
}

pub fn each_call_fails_in_turn(driver: AmdgpuDriver) -> Result<()> {
    let shim = Shim::install(driver, "");
    let is_hsa = driver == AmdgpuDriver::Hsa;
    if is_hsa {
        // ROCr is started once in a process, and then stays.
        for (function, starts) in [
            ("hsa_init", 0),
            ("hsa_amd_register_system_event_handler", 1),
        ] {
            shim.fail(function, 1, UNKNOWN);
            expect_unavailable(
                &runtime(driver),
                UnavailableCause::DriverFailed,
                &[function, "0x7777"],
            )?;
            expect_live(&shim, starts, function);
        }
        shim.fail_nothing();
        gpu(driver);
    }
    let mut kept: isize = shim.live();
    shim.fail_nothing();
    job(driver)?;
    expect_live(&shim, kept, "a job");

    let counts: Vec<(&str, usize)> = shim
        .functions
        .iter()
        .filter(|name| shim::role(name) != "NO_STATUS")
        .map(|name| (name.as_str(), shim.calls(name)))
        .collect();
    let mut errors: usize = 0;
    for (function, count) in counts {
        let count = if POLLED.contains(&function) {
            count.min(POLLED_CALLS)
        } else {
            count
        };
        let errors_before = errors;
        for call in 1..=count {
            shim.fail(function, call, UNKNOWN);
            let outcome = job(driver);
            let place = format!("call {call} of {function}");
            // Nobody is told of a failure in a drop, or in a glance at a queue that is waited for later.
            let may_pass = shim::role(function) == "FREES"
                || OPTIONAL.contains(&function)
                || RETRIED.contains(&function)
                || POLLED.contains(&function)
                || shim.calls(function) < call;
            match outcome {
                Ok(()) => assert!(may_pass, "the failure of {place} went unreported"),
                Err(error) => {
                    let status = if is_hsa {
                        format!("{UNKNOWN:#x}")
                    } else {
                        UNKNOWN.to_string()
                    };
                    let text = error.to_string();
                    assert!(
                        text.contains(function) && text.contains(&status),
                        "{place}: {text}"
                    );
                    errors += 1;
                }
            }
            expect_live(&shim, kept, &place);
            // A failed free that was tried again has counted twice.
            kept = shim.live();
        }
        if RETRIED.contains(&function) && count > 0 {
            assert!(
                errors > errors_before,
                "no failure of {function} was reported"
            );
        }
    }
    assert!(errors > 30, "only {errors} calls failed");
    shim.fail_nothing();
    job(driver)
}

pub fn a_missing_function_is_named(driver: AmdgpuDriver) -> Result<()> {
    let missing = match driver {
        AmdgpuDriver::Hip => "hipGetDevicePropertiesR0600",
        _ => "hsa_amd_memory_lock_to_pool",
    };
    let _shim = Shim::install(driver, missing);
    expect_unavailable(
        &runtime(driver),
        UnavailableCause::DriverFailed,
        &[missing, "or newer"],
    )
}

pub fn an_older_rocr_runs_what_it_can(driver: AmdgpuDriver) -> Result<()> {
    let shim = Shim::install(driver, "hsa_amd_memory_async_copy_on_engine");
    shim.act_old();
    let device = gpu(driver);
    let error = reports(&device, 6).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DoesNotFit, "{error}");
    assert!(error.to_string().contains("up to 5"), "{error}");
    assert_eq!(shim.calls("hsa_executable_load_agent_code_object"), 0);
    assert_eq!(reports(&device, 5)?, expected_reports(driver));
    Ok(())
}
