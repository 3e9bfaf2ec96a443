//! What LLVM's library lacks: the pools' controls, and SYCL registration.

use offload_capi_tests::*;
use offload_conformance::fixture_path;

#[test]
fn pools_and_registration_work_on_every_device() {
    let program = Program::for_dist("extensions.c");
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
