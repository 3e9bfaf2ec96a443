//! `offload selftest` on the CPU, where results are wrong or a worker crashes or hangs.

use crate::selftest::{PATIENT, check, json_of, named, text_of, with_faults};
use crate::shell::{Shell, column};
use crate::signals::wait_until;
use serde_json::json;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

/// The command with no compiler on its `PATH`, and with `fault` at the request that has `place`.
fn faulty(shell: &Shell, fault: &str, place: &str, arguments: &str) -> Command {
    let mut command = with_faults(shell, "", arguments);
    command.envs([("FAULT", fault), ("FAULT_AT", place), ("PATH", "")]);
    command
}

/// The process ids in a file that `faults.c` writes.
fn processes(shell: &Shell, name: &str) -> Vec<String> {
    let text = std::fs::read_to_string(shell.path(name)).unwrap_or_default();
    text.lines().map(Into::into).collect()
}

fn wait_until_hung_processes_end(shell: &Shell) {
    for id in processes(shell, "hung") {
        // A process that has ended has no command line, even before its status is collected.
        let words = || std::fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default();
        wait_until(|| words().is_empty());
    }
}

#[test]
fn one_process_checks_the_cpu_without_a_compiler() {
    let shell = Shell::with(&[]);
    let mut command = faulty(&shell, "crash", "nowhere", PATIENT);
    let report = json_of(command.env("OFFLOAD_DEVICE", "cpu"), 0);
    assert_eq!(column(&report["devices"], "selector"), ["host:0"]);
    assert_eq!(report["variables"]["OFFLOAD_DEVICE"], "cpu");
    let device = &report["devices"][0];
    assert_eq!(named(device, "skipped"), ["spirv", "peer-copy"]);
    let reason = check(device, "spirv")["reason"].to_string();
    assert!(reason.contains("takes a C compiler"), "{reason}");
    assert_eq!(processes(&shell, "workers").len(), 1);
}

#[test]
fn each_check_of_kernels_fails_if_they_do_nothing() {
    let shell = Shell::with(&[]);
    // The symbol of the first kernel from SPIR-V begins with `k0_`.
    let kernels =
        "k0_,describe,advance,spin,rotate,look_up,lanes,integer_,increase,float_,double_,print";
    let flags = format!("-DNO_EFFECT=\"{kernels}\"");
    let mut command = with_faults(&shell, &flags, &format!("-d cpu {PATIENT}"));
    let device = &json_of(&mut command, 1)["devices"][0];
    let without_kernels = "start copies pinned-copies fills load boxes exit";
    assert_eq!(named(device, "passed").join(" "), without_kernels);
    assert_eq!(named(device, "skipped"), ["peer-copy"]);
    assert_eq!(named(device, "crashed"), [""; 0]);
    assert_eq!(
        check(device, "launch")["reason"],
        "the arguments and sizes: value 0 is 4294967295, expected 201 (14 of 14 wrong)"
    );
    assert!(device["times"].is_null());
}

#[test]
fn the_checks_go_on_after_a_crash() {
    for (fault, reason) in [
        ("crash", "the process was ended by SIGABRT"),
        ("exit", "the process exited with status 0"),
    ] {
        let shell = Shell::with(&[]);
        let mut command = faulty(&shell, fault, "\"launch\"", &format!("-d cpu {PATIENT}"));
        let device = &json_of(&mut command, 1)["devices"][0];
        assert_eq!(
            *check(device, "launch"),
            json!({"name": "launch", "outcome": "crashed", "reason": reason, "output": ["last words"]})
        );
        assert_eq!(named(device, "crashed"), ["launch"]);
        assert_eq!(named(device, "skipped"), ["spirv", "peer-copy"]);
        assert_eq!(processes(&shell, "workers").len(), 2);
    }
}

#[test]
fn a_crash_in_a_listing_or_at_exit_counts() {
    let shell = Shell::with(&[]);
    let mut command = faulty(&shell, "crash", "List", PATIENT);
    let report = json_of(command.env_remove("OFFLOAD_AMDGPU_DRIVER"), 1);
    let failures = &report["driver_failures"];
    let backends = ["cuda", "amdgpu", "amdgpu", "level-zero", "host"];
    assert_eq!(column(failures, "selector"), backends);
    assert_eq!(column(failures, "outcome"), ["crashed"; 5]);

    let text = text_of(&mut faulty(&shell, "crash", "exit", "-d cpu:7"), 1);
    assert!(
        text.contains("CRASHED   exit: the process was ended"),
        "{text}"
    );

    let mut command = faulty(&shell, "crash", "exit", &format!("-d cpu {PATIENT}"));
    let device = &json_of(&mut command, 1)["devices"][0];
    assert_eq!(named(device, "crashed"), ["exit"]);
}

#[test]
fn nothing_runs_on_a_device_that_does_not_start() {
    let shell = Shell::with(&[]);
    let device = &json_of(&mut faulty(&shell, "crash", "Start", "-d cpu"), 1)["devices"][0];
    assert_eq!(named(device, "crashed"), ["start"]);
    assert_eq!(named(device, "passed"), [""; 0]);
    assert_eq!(check(device, "exit")["reason"], "the device did not start");
}

#[test]
fn copies_are_checked_where_kernels_do_not_load() {
    let shell = Shell::with(&[]);
    let mut command = faulty(&shell, "crash", "\"load\"", &format!("-d cpu {PATIENT}"));
    let device = &json_of(&mut command, 1)["devices"][0];
    let passed = "start copies pinned-copies fills boxes exit";
    assert_eq!(named(device, "passed").join(" "), passed);
    assert_eq!(check(device, "burst")["reason"], "the kernels did not load");
}

#[test]
fn a_device_is_left_after_three_hangs() {
    let shell = Shell::with(&[]);
    let mut command = faulty(&shell, "hang", "Check", "-d cpu --timeout 1");
    let device = &json_of(&mut command, 1)["devices"][0];
    assert_eq!(named(device, "hung"), ["copies", "pinned-copies", "fills"]);
    assert_eq!(check(device, "fills")["output"], json!(["last words"]));
    assert_eq!(check(device, "load")["reason"], "three checks have hung");
    assert_eq!(processes(&shell, "hung").len(), 6);
    wait_until_hung_processes_end(&shell);
}

#[test]
fn a_hang_at_exit_counts() {
    let shell = Shell::with(&[]);
    let mut command = faulty(&shell, "hang", "exit", "-d cpu:7 --timeout 1");
    let report = json_of(&mut command, 1);
    assert_eq!(report["driver_failures"][0]["name"], "exit");
    assert_eq!(report["driver_failures"][0]["outcome"], "hung");
}

#[test]
fn a_worker_that_cannot_be_killed_is_left_behind() {
    let shell = Shell::with(&[]);
    let mut command = faulty(&shell, "hang", "Check", "-d cpu --timeout 1");
    let device = &json_of(command.env("UNKILLABLE", "1"), 1)["devices"][0];
    assert_eq!(named(device, "hung"), ["copies"]);
    let reason = check(device, "copies")["reason"].to_string();
    let words = format!("process {} cannot be killed", processes(&shell, "hung")[0]);
    assert!(reason.contains(&words), "{reason}");
    // The kernel's own signal reaches it when the command ends.
    wait_until_hung_processes_end(&shell);
}

#[test]
fn an_interrupted_selftest_leaves_no_process() {
    let shell = Shell::with(&[]);
    let mut command = faulty(&shell, "hang", "Check", &format!("-d cpu {PATIENT}"));
    let child = command
        .process_group(0)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| processes(&shell, "hung").len() == 2);
    // A test that runs in the background inherits an ignored SIGINT, which has the same handler.
    shell.script(&format!("kill -TERM -- -{}", child.id()));
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(15));
    assert!(!String::from_utf8_lossy(&output.stdout).contains("CRASHED"));
    wait_until_hung_processes_end(&shell);
}

#[test]
fn the_text_is_one_code_block_without_names_or_control_characters() {
    let shell = Shell::with(&[]);
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let words = format!(
        "```\n\x1b[2J/home/maria/a /scratch/maria [{}:1]",
        host.trim()
    );
    let mut command = faulty(&shell, "crash", "\"graph\"", &format!("-d cpu {PATIENT}"));
    command.envs([
        ("HOME", "/home/maria"),
        ("USER", "maria"),
        ("LAST_WORDS", &words),
    ]);
    command.envs([("HSA_NOTE", "/home/maria/b\n```"), ("AMD_TOKEN", "secret")]);
    let text = text_of(&mut command, 1);
    let lines = Vec::from_iter(text.lines().map(str::trim));
    assert_eq!(
        lines[..2],
        [
            "```",
            concat!("offload ", env!("CARGO_PKG_VERSION"), " selftest")
        ]
    );
    assert!(
        text.ends_with(" passed, 1 failed, 2 skipped\n```\n"),
        "{text}"
    );
    // Markdown takes a fence that is indented by four or more for text.
    let fences = text
        .lines()
        .filter(|it| !it.starts_with("    ") && it.trim().starts_with("```"));
    assert_eq!(fences.count(), 2, "{text}");
    for line in [
        "CRASHED   graph: the process was ended by SIGABRT",
        "| \\u{1b}[2J~/a /scratch/USER [HOST:1]",
    ] {
        assert!(lines.contains(&line), "{line} in {text}");
    }
    for (part, is_there) in [
        ("HSA_NOTE=~/b", true),
        ("GB/s", true),
        ("maria", false),
        ("secret", false),
    ] {
        assert_eq!(text.contains(part), is_there, "{part} in {text}");
    }
}
