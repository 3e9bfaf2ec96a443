//! What LLVM's library lacks: pools, SYCL registration, profiles, and errors after a fork.

use offload_conformance::fixture_path;
use offload_suite_capi::*;
use std::collections::HashSet;
use std::process::Command;

#[test]
fn pools_and_registration_work_on_every_device() {
    Release::ALL.into_iter().for_each(use_extensions);
}

fn use_extensions(release: Release) {
    let program = Program::for_dist_of(release, "extensions.c");
    let files = ["conformance.offload", "saxpy.offload", "conformance.so"].map(fixture_path);
    let (_, complaints) = texts(on_ours(&program.path).args(files).output().unwrap());
    let warnings: Vec<&str> = complaints
        .lines()
        .filter(|line| line.starts_with("__sycl_"))
        .collect();
    assert!(
        matches!(warnings[..], [only] if only.contains("of 100 bytes")),
        "{complaints}"
    );
}

#[test]
fn a_loop_that_runs_ahead_stays_within_the_pools_limit() {
    run(&mut on_ours(&Program::for_dist("loop_ahead.c").path));
}

#[test]
fn a_loop_beside_a_held_queue_needs_only_a_few_blocks() {
    run(&mut on_ours(
        &Program::for_dist("loop_beside_held_queue.c").path,
    ));
}

#[test]
fn launches_are_batched_only_on_request() {
    let program = Program::for_dist("batching.c");
    for (variable, asks, expected) in [
        ("", false, "no graphs"),
        ("1", false, "graphs"),
        ("", true, "graphs"),
        ("0", true, "no graphs"),
    ] {
        let mut command = on_ours(&program.path);
        command.env("KERNELS", fixture_path("conformance.offload"));
        command
            .env("OFFLOAD_BATCH", variable)
            .envs(asks.then_some(("ASK", "")));
        let report = run(command.env("CUDA_RIG_LAUNCH_MICROSECONDS", "100"));
        if std::env::var_os("CUDA_RIG").is_some() {
            assert_eq!(
                report.lines().last(),
                Some(expected),
                "{variable:?}, {asks}"
            );
        }
    }
}

#[test]
fn children_forked_while_a_thread_allocates_get_an_error() {
    run(&mut on_ours(&Program::for_dist("forks.c").path));
}

#[test]
fn clangs_sycl_program_registers_its_kernel() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program");
    let mut clang = Command::new("clang++-22");
    // It looks for its own tools by their names without a version.
    clang.env("PATH", "/usr/lib/llvm-22/bin:/usr/bin");
    clang.args(["-fsycl", "-O2", "-o"]).arg(&program);
    clang.arg(checkout("tests/suites/capi/c/sycl.cpp"));
    clang
        .arg("-I")
        .arg(dist("include/offload"))
        .arg("-L")
        .arg(dist("lib"));
    run(clang.args(["-loffload_sycl", "-lLLVMOffload"]));

    let (report, complaints) = texts(on_ours(program).output().unwrap());
    assert!(!complaints.contains("__sycl_"), "{complaints}");
    // Its SPIR-V runs on every device.
    let results: HashSet<&str> = report.lines().collect();
    assert_eq!(results, HashSet::from(["result 42"]));
}

#[test]
fn a_profile_records_a_c_programs_launches() {
    let program = Program::for_dist("../../../../examples/c/main.c");
    let profile = program.folder.path().join("trace.json");
    let mut example = on_ours(&program.path);
    let devices = run(example
        .arg(fixture_path("saxpy.offload"))
        .env("OFFLOAD_PROFILE", &profile));
    let launches = std::fs::read_to_string(profile)
        .unwrap()
        .matches("\"saxpy\"")
        .count();
    assert_eq!(launches, devices.lines().count());
}

#[test]
fn two_libraries_register_without_a_driver_and_share_the_runtime() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let cc = |source: &str, output: &str| {
        let mut cc = Command::new("cc");
        cc.arg(checkout("tests/suites/capi/c").join(source));
        cc.arg("-o")
            .arg(path(output))
            .arg("-I")
            .arg(dist("include"));
        cc.arg("-L")
            .arg(dist("lib"))
            .env("LD_LIBRARY_PATH", dist("lib"));
        cc
    };
    for (name, container, kernel) in [
        ("one", "saxpy.offload", "saxpy"),
        ("two", "conformance.offload", "bump"),
    ] {
        run(cc("library.c", name)
            .args(["-shared", "-fPIC", "-loffload_sycl", "-lLLVMOffload"])
            .args([format!("-DNAME={name}"), format!("-DKERNEL={kernel:?}")])
            .arg(format!("-DCONTAINER={:?}", fixture_path(container))));
    }
    run(cc("two_libraries.c", "program").args([path("one"), path("two")]));
    let loads_a_library = |arguments: &[&str]| {
        let mut program = on_ours(path("program"));
        let (_, log) = texts(
            program
                .args(arguments)
                .env("LD_DEBUG", "files")
                .output()
                .unwrap(),
        );
        assert!(!log.contains("__sycl_"), "{log}");
        log.contains("dynamically loaded")
    };
    assert!(!loads_a_library(&[]));
    assert!(loads_a_library(&["use"]));
}

#[test]
fn a_name_that_cannot_be_a_symbol_is_a_cxx_name() {
    let program = Program::for_dist("cxx_names.c");
    let [source, kernels] = ["k.cu", "k.offload"].map(|name| program.folder.path().join(name));
    let text = "namespace ns { __device__ unsigned five = 5; }
        __global__ void plain(unsigned *out) { *out = ns::five; }
        template <int N> __global__ void store(unsigned *out) { *out = N; }
        template __global__ void store<128>(unsigned *);";
    std::fs::write(&source, text).unwrap();
    let mut build = Command::new(dist("bin/offload"));
    run(build
        .args(["build", "--target", "host", "--output"])
        .args([&kernels, &source]));
    assert_eq!(
        run(on_ours(&program.path).env("KERNELS", kernels)),
        "found\n"
    );
}

#[test]
fn a_kernel_prints_in_order_with_the_program_and_fails_its_queue() {
    let program = Program::for_dist("messages.c");
    let kernels = fixture_path("language/messages.offload");
    let output = run(on_ours(&program.path).env("KERNELS", kernels));
    let round = "before\na message that takes much of a small ring\nafter\n";
    assert_eq!(output, round.repeat((output.len() / round.len()).max(2)));
}
