//! What the tests of the Level Zero back end share.
//!
//! ```text
//! cargo xtask rig level-zero cargo test -p offload-suite-intel --test rig
//! cargo xtask rig intel-capture cargo test -p offload-suite-intel --test capture
//! ```

use level_zero_sys::{LOADER, ze_result_t};
use libloading::Library;
use offload::{Backend, Device, Program, Result, Runtime};
use std::ffi::{CString, c_char};
use std::io::Write;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, thread};

const IN_CHILD: &str = "OFFLOAD_TEST_IN_CHILD";

/// Whether the process is on `rig`. If not, it says that the test is skipped.
pub fn is_on(rig: &str) -> bool {
    if env::var("OFFLOAD_TEST_INTEL_RIG").is_ok_and(|current| current == rig) {
        return true;
    }
    let need = format!("{} needs `cargo xtask rig {rig}`", test_name());
    let is_required =
        env::var("OFFLOAD_TEST_REQUIRE").is_ok_and(|list| list.contains("level-zero"));
    assert!(!is_required, "{need}");
    _ = writeln!(std::io::stderr(), "skipped: {need}");
    false
}

fn test_name() -> String {
    thread::current()
        .name()
        .expect("a test's thread has its name")
        .to_owned()
}

/// Runs `test` on the Level Zero rig in a process of its own, with these variables and Intel's
/// leak checker, and returns what it printed. A loader reads its settings only once.
pub fn spawn(variables: &[(&str, &str)], test: impl FnOnce() -> Result<()>) -> Option<String> {
    spawn_on("level-zero", variables, test)
}

/// Like [`spawn`], on either rig.
pub fn spawn_on(
    rig: &str,
    variables: &[(&str, &str)],
    test: impl FnOnce() -> Result<()>,
) -> Option<String> {
    if env::var_os(IN_CHILD).is_some() {
        test().unwrap();
        return None;
    }
    if !is_on(rig) {
        return None;
    }
    let output = Command::new("timeout")
        .arg("300")
        .arg(env::current_exe().unwrap())
        .args(["--exact", &test_name(), "--nocapture"])
        .envs([(IN_CHILD, "1"), ("ZEL_ENABLE_BASIC_LEAK_CHECKER", "1")])
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let has_passed = output.status.success() && printed.contains("1 passed");
    assert!(has_passed, "{}\n{printed}", output.status);
    Some(printed)
}

/// Like [`spawn`], for a test in which the rig must find no misuse and no leak.
pub fn isolated(variables: &[(&str, &str)], test: impl FnOnce() -> Result<()>) {
    let printed = spawn(variables, test).unwrap_or_default();
    assert!(
        !printed.contains("MISUSE") && !printed.contains("LEAK"),
        "{printed}"
    );
}

/// The GPUs of a new runtime, which ends with them.
pub fn gpus() -> Vec<Device> {
    Runtime::new().devices_of(Backend::LevelZero).unwrap()
}

/// The first of [`gpus`].
pub fn gpu() -> Device {
    gpus().remove(0)
}

/// A file that `cargo xtask fixtures intel` built.
pub fn image(name: &str) -> Vec<u8> {
    offload_conformance::fixture(&format!("intel/{name}"))
}

/// Loads `file`, which is one of our own and has no constructors.
pub fn load(device: &Device, file: &[u8]) -> Result<Program> {
    // SAFETY: there are no constructors to run.
    unsafe { device.load(file) }
}

/// The controls of the Level Zero rig, which its source documents.
#[allow(missing_docs)]
pub mod rig {
    use super::*;

    fn control<F: Copy>(name: &str) -> F {
        // SAFETY: on the rig, this is the rig's library.
        static RIG: LazyLock<Library> = LazyLock::new(|| unsafe { Library::new(LOADER) }.unwrap());
        // SAFETY: each caller below names the function's type.
        *unsafe { RIG.get::<F>(name) }.unwrap()
    }

    pub fn calls(function: &str) -> u64 {
        let name = CString::new(function).unwrap();
        control::<extern "C" fn(*const c_char) -> u64>("rig_calls")(name.as_ptr())
    }

    pub fn fail(function: &str, skip: u64, status: ze_result_t) {
        let name = CString::new(function).unwrap();
        control::<extern "C" fn(*const c_char, u64, ze_result_t)>("rig_fail")(
            name.as_ptr(),
            skip,
            status,
        );
    }

    pub fn has_failed() -> bool {
        control::<extern "C" fn() -> bool>("rig_has_failed")()
    }

    pub fn hang() {
        control::<extern "C" fn()>("rig_hang")();
    }

    pub fn kept_patterns() -> usize {
        control::<extern "C" fn() -> usize>("rig_kept_patterns")()
    }

    pub fn recover() {
        control::<extern "C" fn()>("rig_recover")();
    }

    pub fn live() -> usize {
        control::<extern "C" fn() -> usize>("rig_live")()
    }
}
