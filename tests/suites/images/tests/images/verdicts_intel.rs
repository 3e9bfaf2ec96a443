//! Verdicts on SPIR-V and zebins.

use crate::verdicts::{check, chosen, fits, reason, target};
use crate::{assert_mentions, file, made, pack, patched};
use offload_image::{Reason, Target};

#[test]
fn every_module_of_a_split_program_is_chosen() {
    assert_eq!(
        check(
            &pack(&["sample.spv", "double.spv", "sample.spv"]),
            &target("spirv64")
        )
        .chosen()
        .len(),
        2
    );
    let with_native = pack(&["sample.spv", "double.spv", "tgllp.zebin"]);
    assert_eq!(
        check(&with_native, &target("12.0.0").with_fp64(true)).chosen(),
        [1, 2]
    );
    let module = file("sample.spv");
    let by_symbols = made::offload_binary_v2(&[(&module, b"mixed"), (&module, b"tile")]);
    assert_eq!(check(&by_symbols, &target("spirv64")).chosen(), [0, 1]);
}

#[test]
fn spirv_that_a_device_cannot_run_loses_with_that_reason() {
    let device = Target::intel(None);
    assert_eq!(reason("shader.spv", &device), Some(Reason::Shader));
    assert_eq!(reason("double.spv", &device), None);
    assert_eq!(
        reason("double.spv", &device.clone().with_fp64(false)),
        Some(Reason::Fp64)
    );
    assert_eq!(reason("sample.spv", &device.clone().with_fp64(false)), None);
    let newer = patched(file("sample.spv"), 5, &[6]);
    assert_mentions(
        check(&newer, &device.with_max_spirv(1, 2)),
        &["SPIR-V 1.6", "up to SPIR-V 1.2", "spirv64v1.2"],
    );
}

#[test]
fn a_zebin_is_a_last_resort_where_an_ip_version_is_unknown() {
    assert_eq!(
        chosen(&file("tgllp.zebin"), &Target::intel(None)),
        ["zebin:12.0.0"]
    );
    assert_eq!(
        chosen(&pack(&["tgllp.zebin", "sample.spv"]), &Target::intel(None)),
        ["spirv:"]
    );
    assert!(!fits("tgllp.zebin", "spirv64") && !fits("tgllp.zebin", "12.60.7"));
}

#[test]
fn intel_gpus_that_are_known_to_lack_double_are_judged_so() {
    assert_eq!(
        ["tgllp", "12.55.8", "pvc"].map(|device| fits("double.spv", device)),
        [false, false, true]
    );
}

#[test]
fn amds_dialect_of_spirv_is_not_taken_for_intels() {
    let marked = patched(file("sample.spv"), 8, &[0xff, 0xff]);
    assert!(!check(&marked, &target("spirv64")).fits());
    let bytes = made::bundle(
        "hip-spirv64-amd-amdhsa--amdgcnspirv",
        1,
        &file("sample.spv"),
    );
    assert_mentions(
        check(&bytes, &target("spirv64")),
        &["no image fits", "is for AMD GPUs"],
    );
    assert_mentions(
        check(&bytes, &target("gfx942")),
        &["no image fits", "HIP runtime"],
    );
}
