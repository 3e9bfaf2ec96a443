//! The names of targets.

use crate::assert_mentions;
use crate::verdicts::target;
use offload_image::{Target, Vendor};

#[test]
fn targets_are_accepted_as_people_write_them() {
    let cases: [(&[&str], &str, Vendor); 7] = [
        (
            &[
                "sm_90",
                "SM_90",
                "9.0",
                "90",
                " sm90 ",
                "compute_90",
                "sm_90a",
            ],
            "sm_90",
            Vendor::Nvidia,
        ),
        (&["12.0", "sm_120f"], "sm_120", Vendor::Nvidia),
        (
            &[
                "GFX90A:XNACK-:SRAMECC+",
                "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-",
            ],
            "gfx90a:sramecc+:xnack-",
            Vendor::Amd,
        ),
        (
            &["12.60.7", "PVC", "intel_gpu_pvc"],
            "12.60.7",
            Vendor::Intel,
        ),
        (
            &["spirv64", "SPIR-V", "spirv64-unknown-unknown"],
            "spirv64",
            Vendor::Intel,
        ),
        (
            &["x86_64", "x86-64", "amd64", "x86_64-pc-linux-gnu"],
            "x86_64",
            Vendor::Cpu,
        ),
        (&["aarch64", "arm64"], "aarch64", Vendor::Cpu),
    ];
    for (names, exact, vendor) in cases {
        for name in names {
            assert_eq!(
                (&*target(name).to_string(), target(name).vendor()),
                (exact, vendor),
                "{name}"
            );
        }
    }
    assert_eq!(target("host"), Target::host());
    assert_eq!(target("gfx942:xnack+").processor(), "gfx942");
}

#[test]
fn a_name_that_is_no_target_is_refused_with_examples() {
    for name in ["", "h100", "sm_9", "9.10", "12.60.7.1"] {
        assert_mentions(name.parse::<Target>().unwrap_err(), &["sm_90", "gfx90a"]);
    }
    assert_mentions("DG2".parse::<Target>().unwrap_err(), &["dg2-g10, dg2-g11"]);
    assert_mentions(Target::amd("gfx94").unwrap_err(), &["gfx94", "gfx90a"]);
    assert_mentions(Target::amd("gfx90a:xnack").unwrap_err(), &["xnack+"]);
    assert_mentions(
        Target::amd("gfx90a:xnack+:xnack-").unwrap_err(),
        &["both on and off"],
    );
    assert_mentions("\x1b[2J".parse::<Target>().unwrap_err(), &["\\u{1b}[2J"]);
}

#[test]
fn a_target_says_what_it_assumes() {
    assert_eq!(
        target("gfx90a").assumptions(),
        ["xnack is off", "sramecc may be either on or off"]
    );
    assert_mentions(target("sm_90").assumptions()[0], &["PTX"]);
    assert_mentions(target("gfx1400").assumptions()[0], &["not known"]);
    for complete in [
        target("gfx90a:sramecc+:xnack-"),
        target("gfx1100"),
        target("sm_90").with_cuda_driver(13, 0),
    ] {
        assert_eq!(complete.assumptions(), [""; 0]);
    }
}
