//! Every driver call of a whole job fails in turn.

use crate::OLD_DRIVER;
use level_zero_sys::*;
use offload::{Backend, BoxLayout, Error, ErrorKind, Grid, PrefetchTo, Result, Runtime};
use offload_suite_intel::{image, isolated, load, rig};
use std::time::{Duration, Instant};

const UNKNOWN: ze_result_t = ze_result_t(0x7123_4567);
/// A wait polls as often as time allows, so only the first of those calls fail.
const MOST_POLLS: u64 = 12;

/// Where the runtime makes these calls for its own sake, it tries again or waits in another way.
/// The job's first timed event needs each of them, so that call's failure must be reported.
const RETRIED: [&str; 3] = [
    "zeCommandListAppendBarrier",
    "zeEventCreate",
    "zeEventPoolCreate",
];
/// The same, but timing decides whether any of the failed calls is made for the job's sake.
const POLLED: [&str; 2] = ["zeEventHostReset", "zeEventHostSynchronize"];

/// Whether the job can succeed though this call fails: it has a fallback, or only tidies up.
fn is_dispensable(function: &str) -> bool {
    let others = [
        "zeInitDrivers",
        "zeDeviceCanAccessPeer",
        "zeDeviceGetStatus",
        "zeDevicePciGetPropertiesExt",
        "zeModuleBuildLogGetString",
        "zeMemFree",
    ];
    function.ends_with("Destroy") || others.contains(&function)
}

/// Returns whether the planned failure came before the end, where drops cannot report one.
fn job(spirv: &[u8]) -> Result<bool> {
    let gpus = Runtime::new().devices_of(Backend::LevelZero);
    let gpus = gpus.map_err(|reason| Error::new(ErrorKind::NotFound, reason.to_string()))?;
    let (gpu, peer) = (&gpus[0], &gpus[1]);
    let program = load(gpu, spirv)?;
    let (first, second) = (gpu.queue()?, gpu.queue()?);
    let start = first.record_timed()?;
    let mut x = first.upload(&[[1.0_f32, 0.0]; 32].concat())?;
    let column = |x: usize| BoxLayout::new([2, 32]).part([x, 0], [1, 32]);
    first.copy_box_within(&mut x, column(1)?, column(0)?)?;
    let mut y = gpu.alloc_managed::<f32>(64)?;
    first.prefetch(&y, PrefetchTo::Device)?;
    first.fill(&mut y, 2.0)?;
    for _ in 0..3 {
        first.call_host(|| ())?;
        first.synchronize()?;
    }
    let saxpy = program.kernel("saxpy")?;
    unsafe { second.launch(&saxpy, Grid::cover(64, 32), (3.0_f32, &x, &mut y, 64_u32))? };
    let mut remote = peer.alloc::<f32>(64)?;
    first.copy(&mut remote, &y)?;
    let end = first.record_timed()?;
    end.elapsed_since(&start)?;
    let (third, counter) = (peer.queue()?, program.global::<u32>("counter")?);
    let results = (third.download(&remote)?, first.download(&counter)?);
    gpus.iter().try_for_each(|gpu| gpu.synchronize())?;
    assert_eq!(results, (vec![5.0; 64], vec![41]));
    Ok(rig::has_failed())
}

fn expect_no_leak(case: &str) {
    // What was dropped with work in flight is released on another thread.
    let start = Instant::now();
    while rig::live() > 0 {
        assert!(
            start.elapsed() < Duration::from_secs(20),
            "{case}: {} objects are left",
            rig::live()
        );
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn fail_each_call(status: ze_result_t) -> Result<()> {
    let spirv = image("basic.spv");
    job(&spirv)?;
    expect_no_leak("no failure");
    let calls: Vec<(&str, u64)> = Api::SIZES
        .iter()
        .map(|(name, _)| (*name, rig::calls(name)))
        .collect();
    let (mut errors, mut recoveries) = (0, 0);
    for (function, count) in calls {
        let (errors_before, is_retried) = (errors, RETRIED.contains(&function));
        let may_pass = status == UNKNOWN && (is_retried || POLLED.contains(&function));
        for skip in 0..count.min(if function.ends_with("HostSynchronize") {
            MOST_POLLS
        } else {
            count
        }) {
            let case = format!("call {skip} of {function}");
            rig::fail(function, skip, status);
            let outcome = job(&spirv);
            expect_no_leak(&case);
            rig::recover();
            match outcome {
                Err(error) => {
                    assert!(
                        error.to_string().contains(&status.to_string()),
                        "{case}: {error}"
                    );
                    errors += 1;
                }
                // The pools are emptied and an allocation is tried again.
                Ok(has_failed) if status == ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY => {
                    recoveries += u32::from(has_failed && !is_dispensable(function));
                }
                Ok(has_failed) => assert!(
                    !has_failed || is_dispensable(function) || may_pass,
                    "{case} went unreported"
                ),
            }
        }
        if status == UNKNOWN && is_retried && count > 0 {
            assert!(
                errors > errors_before,
                "no failure of {function} was reported"
            );
        }
    }
    assert!(
        errors + recoveries > 50,
        "only {errors} calls gave an error, and {recoveries} were tried again"
    );
    job(&spirv).map(drop)
}

#[test]
fn an_unknown_status() {
    isolated(&[], || fail_each_call(UNKNOWN));
}

#[test]
fn an_unknown_status_from_an_old_driver() {
    isolated(OLD_DRIVER, || fail_each_call(UNKNOWN));
}

#[test]
fn a_lack_of_memory() {
    isolated(&[], || fail_each_call(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY));
}

#[test]
fn a_lost_device() {
    isolated(&[], || fail_each_call(ZE_RESULT_ERROR_DEVICE_LOST));
}
