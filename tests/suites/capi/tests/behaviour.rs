//! The same executables on both libraries, on whatever devices there are.

use libtest_mimic::{Arguments, Completion, Trial};
use offload_conformance::{fixture_path, required_backends};
use offload_suite_capi::*;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::{Arc, LazyLock};

const NO_DEVICE: i32 = 77;

/// Lists functions as tests of a release.
macro_rules! trials {
    ($release:ident: $($test:ident),*) => {
        [$(Trial::test(format!("llvm_{}::{}", $release, stringify!($test)), move || {
            $test($release);
            Ok(())
        })),*]
    };
}

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for release in Release::ALL {
        trials.extend(trials![
            release:
            on_the_cpu,
            every_twin_does_what_its_function_does,
            llvms_tool_lists_the_real_cpu_last,
            a_trace_reads_as_the_originals,
            valgrind_finds_nothing_on_the_cpu
        ]);
        trials.extend(on_a_gpu(release, "on_an_intel_gpu", "level-zero", None));
        trials.extend(on_a_gpu(
            release,
            "on_an_amd_gpu",
            "amdgpu",
            Some(compare_on_amd),
        ));
        trials.extend(on_a_gpu(
            release,
            "on_an_nvidia_gpu",
            "cuda",
            Some(compare_on_nvidia),
        ));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Runs the program on the original too, and compares the result with our library's report.
type Comparison = fn(Release, &Program, &str) -> Completion;

/// The test of our library on `backend`, and that of `comparison`. Without a device both are ignored.
fn on_a_gpu(
    release: Release,
    name: &str,
    backend: &'static str,
    comparison: Option<Comparison>,
) -> Vec<Trial> {
    let name = format!("llvm_{release}::{name}");
    let ours = Arc::new(LazyLock::new(move || {
        let program = Program::for_llvm(release, "behaviour");
        passes_on_ours(&program, backend).map(|report| (program, report))
    }));
    let trial = |name: String, check: Comparison| {
        let ours = Arc::clone(&ours);
        Trial::ignorable_test(name, move || {
            Ok(match &**ours {
                Some((program, report)) => check(release, program, report),
                None => Completion::ignored_with(format!("there is no {backend} device or rig")),
            })
        })
    };
    let mut trials = vec![trial(name.clone(), |_, _, _| Completion::Completed)];
    trials.extend(
        comparison.map(|check| trial(format!("{name}_it_agrees_with_the_original"), check)),
    );
    trials
}

fn arguments<'a>(command: &'a mut Command, library: &str, backend: &str) -> &'a mut Command {
    let (image, misfit) = match backend {
        "cuda" => ("ptx", "gfx942.co"),
        "amdgpu" => ("gfx942.co", "ptx"),
        "level-zero" => ("spv", "ptx"),
        _ => ("so", "ptx"),
    };
    let files = [image, "offload", misfit].map(|it| fixture_path(&format!("conformance.{it}")));
    command.args([library, backend]).args(files)
}

/// The program's report on our library, or `None` if `backend` has no device.
fn passes_on_ours(program: &Program, backend: &str) -> Option<String> {
    let output = arguments(&mut on_ours(&program.path), "ours", backend)
        .output()
        .unwrap();
    if output.status.code() == Some(NO_DEVICE) {
        let is_required = required_backends().iter().any(|name| name == backend);
        assert!(
            !is_required,
            "OFFLOAD_TEST_REQUIRE lists {backend}, but it has no device"
        );
        return None;
    }
    let (report, complaints) = texts(output);
    assert!(!complaints.contains("version information"), "{complaints}");
    let manual = std::fs::read_to_string(checkout("docs/c-api.md"))
        .unwrap()
        .to_lowercase();
    for line in report
        .lines()
        .filter_map(|line| line.strip_prefix("differs ["))
    {
        let topic = line.split(']').next().unwrap().to_lowercase();
        assert!(
            manual.contains(&format!("\n| {topic} |")),
            "the manual lacks {topic:?}"
        );
    }
    Some(report)
}

fn assert_same_lines<T: PartialEq + std::fmt::Debug>(ours: &[T], original: &[T]) {
    let pairs = ours.iter().zip(original);
    let different: Vec<_> = pairs.filter(|(ours, original)| ours != original).collect();
    assert!(
        different.is_empty(),
        "ours, then the original: {different:#?}"
    );
    assert_eq!(ours.len(), original.len());
}

/// `drivers` holds the names that the original opens.
fn agrees_with_the_original(
    release: Release,
    program: &Program,
    backend: &str,
    report: &str,
    drivers: &Path,
) {
    let original = run(arguments(
        &mut release.on_original(drivers, &program.path),
        "original",
        backend,
    ));
    let [ours, original] = [report, &original].map(|report| {
        let common = report.lines().filter(|line| !line.starts_with("differs ["));
        common.collect::<Vec<&str>>()
    });
    assert!(ours.len() > 400);
    assert_same_lines(&ours, &original);

    let listings = [
        release.device_info_on_ours(),
        release.on_original(drivers, release.device_info()),
    ]
    .map(|mut it| run(&mut it));
    let [ours, original] = listings.each_ref().map(|listing| {
        let wanted = format!("\nPlatform Backend: {}\n", backend.to_uppercase());
        let gpus = listing.split("\n[").filter(|it| it.contains(&wanted));
        gpus.flat_map(str::lines).collect::<Vec<&str>>()
    });
    assert!(ours.contains(&"Type: GPU"));
    assert_same_lines(&ours, &original);
}

fn on_the_cpu(release: Release) {
    assert!(passes_on_ours(&Program::for_llvm(release, "behaviour"), "host").is_some());
}

fn every_twin_does_what_its_function_does(release: Release) {
    let twins = Program::for_llvm_with_twins(release, "behaviour");
    let imports = run(Command::new("nm").arg("-u").arg(&twins.path));
    assert_eq!(imports.matches("WithCodeLoc").count(), release.functions());
    let reports = [twins, Program::for_llvm(release, "behaviour")]
        .map(|program| passes_on_ours(&program, "host").unwrap());
    assert_eq!(reports[0], reports[1]);
}

fn compare_on_amd(release: Release, program: &Program, report: &str) -> Completion {
    if std::env::var("OFFLOAD_AMDGPU_DRIVER").is_ok_and(|driver| driver == "hip") {
        return Completion::ignored_with(
            "the original uses HSA, and HIP describes a GPU differently",
        );
    }
    agrees_with_the_original(release, program, "amdgpu", report, program.folder.path());
    Completion::Completed
}

fn compare_on_nvidia(release: Release, program: &Program, report: &str) -> Completion {
    if std::env::var_os("CUDA_RIG").is_some() {
        return Completion::ignored_with("the original needs NVIDIA's own driver");
    }
    // The original opens the name without a version, which only the toolkit installs.
    let known = run(Command::new("/sbin/ldconfig").arg("-p"));
    let driver = known
        .lines()
        .find(|line| line.contains("libcuda.so.1 (libc6,x86-64"));
    let (_, driver) = driver.and_then(|line| line.split_once("=> ")).unwrap();
    std::os::unix::fs::symlink(driver, program.folder.path().join("libcuda.so")).unwrap();
    agrees_with_the_original(release, program, "cuda", report, program.folder.path());
    Completion::Completed
}

fn llvms_tool_lists_the_real_cpu_last(release: Release) {
    let (listing, complaints) = texts(release.device_info_on_ours().output().unwrap());
    assert_eq!(complaints, "");
    let (_, last) = listing.rsplit_once("\n[").unwrap();
    let cores = std::thread::available_parallelism().unwrap();
    assert!(last.contains("\nType: HOST\n"), "{last}");
    assert!(
        last.contains(&format!("\nNum Compute Units: {cores}\n")),
        "{last}"
    );
    assert!(!last.contains("Global Mem Size: 0 B"), "{last}");
}

/// The calls of a trace, with every address alike and without the errors' own words.
fn calls(trace: &str) -> Vec<String> {
    let blank_addresses = |line: &str| {
        let mut parts = line.split("0x");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |so_far, part| {
            so_far + "0x" + part.trim_start_matches(|digit: char| digit.is_ascii_hexdigit())
        })
    };
    let shorten = |line| {
        if str::contains(line, "*Error Details*") {
            "details"
        } else {
            line
        }
    };
    trace.lines().map(shorten).map(blank_addresses).collect()
}

fn a_trace_reads_as_the_originals(release: Release) {
    let program = Program::for_llvm(release, "trace.c");
    let original = release.on_original(&release.original("lib"), &program.path);
    let [mut ours, mut original] = [on_ours(&program.path), original]
        .map(|mut command| calls(&texts(command.env("OFFLOAD_TRACE", "0").output().unwrap()).1));
    // The original breaks off its last line.
    assert_eq!(ours.pop().unwrap(), "---> olShutDown()-> OL_SUCCESS");
    assert_eq!(original.pop().unwrap(), "---> olShutDown");
    assert!(ours.len() > 15);
    assert_same_lines(&ours, &original);
    assert_eq!(texts(on_ours(&program.path).output().unwrap()).1, "");
}

fn valgrind_finds_nothing_on_the_cpu(release: Release) {
    let program = Program::for_llvm(release, "behaviour");
    let mut valgrind = Command::new("valgrind");
    // No rig's variables: other vendors' drivers are not under test.
    valgrind
        .env_clear()
        .env("PATH", "/usr/bin")
        .env("LD_LIBRARY_PATH", dist("lib"));
    valgrind.args([
        "-q",
        "--error-exitcode=9",
        "--leak-check=full",
        "--fair-sched=yes",
    ]);
    // Threads that outlive `main` own blocks that look "possibly lost".
    valgrind.args([
        "--show-leak-kinds=definite,indirect",
        "--errors-for-leak-kinds=definite,indirect",
    ]);
    run(arguments(valgrind.arg(&program.path), "ours", "host"));
}
