//! Which images fit which devices, and why the others do not.

use crate::made::{ptx, zstd_fatbin_of_ptx};
use crate::{assert_mentions, file, label, made, pack, patched};
use offload_image::{Packer, Reason, Target, Verdict, read};

pub fn target(name: &str) -> Target {
    name.parse().unwrap()
}

pub fn check(bytes: &[u8], target: &Target) -> Verdict {
    read(bytes).unwrap().check(target)
}

/// The winners, which must be there exactly when the file fits.
pub fn chosen(bytes: &[u8], target: &Target) -> Vec<String> {
    let contents = read(bytes).unwrap();
    let verdict = contents.check(target);
    assert_eq!(verdict.fits(), !verdict.chosen().is_empty());
    verdict
        .chosen()
        .iter()
        .map(|&index| label(&contents.images()[index]))
        .collect()
}

/// Why a lone image loses, unless it fits.
pub fn reason(name: &str, target: &Target) -> Option<Reason> {
    check(&file(name), target)
        .losers()
        .first()
        .map(|loser| loser.reason.clone())
}

pub fn fits(name: &str, device: &str) -> bool {
    check(&file(name), &target(device)).fits()
}

#[test]
fn verdicts_match_what_a_real_hopper_gpu_accepts() {
    let hopper = Target::nvidia(90).with_cuda_driver(13, 0);
    for name in [
        "sm_90.cubin",
        "sm_90a.cubin",
        "sm_75.ptx",
        "sm_80.ptx",
        "sm_89.ptx",
        "sm_90.ptx",
        "sm_90a.ptx",
    ] {
        assert_eq!(reason(name, &hopper), None, "{name}");
    }
    let cubins = ["75", "80", "89", "100", "100f", "120"].map(|arch| format!("sm_{arch}.cubin"));
    let ptx = ["100", "100f", "120"].map(|arch| format!("sm_{arch}.ptx"));
    for name in cubins.iter().chain(&ptx) {
        assert!(
            matches!(reason(name, &hopper), Some(Reason::Architecture(_))),
            "{name}"
        );
    }
    assert!(check(&made::ptx("9.0", "sm_90", ""), &hopper).fits());
    assert!(!check(&made::ptx("9.1", "sm_90", ""), &hopper).fits());
}

#[test]
fn suffixes_narrow_the_devices_served() {
    for (name, served) in [
        ("sm_100.cubin", [true, true, false]),
        ("sm_100f.cubin", [true, true, false]),
        ("sm_100a.cubin", [true, false, false]),
        ("sm_100.ptx", [true, true, true]),
        ("sm_100f.ptx", [true, true, false]),
        ("sm_100a.ptx", [true, false, false]),
    ] {
        assert_eq!(
            ["sm_100", "sm_103", "sm_120"].map(|device| fits(name, device)),
            served,
            "{name}"
        );
    }
    assert_eq!(
        reason("sm_100a.cubin", &target("10.3")),
        Some(Reason::Suffix("sm_100 only".into()))
    );
    assert!(!fits("sm_89.cubin", "sm_86"));
}

#[test]
fn the_best_fit_wins_in_every_order_of_the_images() {
    let mut names = [
        "sm_75.ptx",
        "sm_80.ptx",
        "sm_80.cubin",
        "sm_89.cubin",
        "sm_90.cubin",
        "sm_90a.cubin",
        "sm_100f.cubin",
        "nvptx.bc",
        "gfx1100.hsaco",
        "gfx11-generic.hsaco",
        "gfx90a.hsaco",
        "gfx90a_xnack-.hsaco",
        "amdgcn.bc",
        "sample.spv",
        "tgllp.zebin",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        random.shuffle(&mut names);
        let bytes = pack(&names);
        for (device, best) in [
            ("sm_70", "bitcode:nvptx64"),
            ("sm_75", "ptx:sm_75"),
            ("sm_86", "cubin:sm_80"),
            ("sm_89", "cubin:sm_89"),
            ("sm_90", "cubin:sm_90a"),
            ("sm_103", "cubin:sm_100f"),
            ("sm_120", "ptx:sm_80"),
            ("gfx1100", "amdgpu:gfx1100"),
            ("gfx1151", "amdgpu:gfx11-generic"),
            ("gfx90a", "amdgpu:gfx90a:xnack-"),
            ("gfx90a:xnack+", "amdgpu:gfx90a"),
            ("gfx942", "bitcode:amdgcn"),
            ("12.0.0", "zebin:12.0.0"),
            ("12.60.7", "spirv:"),
            ("spirv64", "spirv:"),
        ] {
            assert_eq!(
                chosen(&bytes, &target(device)),
                [best],
                "{device} from {names:?}"
            );
        }
    }
}

#[test]
fn ptx_for_a_newer_gpu_is_refused_with_both_targets_and_the_flag() {
    let verdict = check(&file("sm_75.ptx"), &target("6.1"));
    assert_mentions(
        verdict,
        &[
            "no image fits sm_61",
            "ptx sm_75",
            "--offload-arch=sm_61",
            "arch=compute_61,code=sm_61",
        ],
    );
}

#[test]
fn ptx_newer_than_the_driver_names_both_versions_and_the_driver_needed() {
    let verdict = check(
        &file("sm_90.ptx"),
        &Target::nvidia(90).with_cuda_driver(12, 4),
    );
    assert_mentions(
        verdict,
        &["PTX 8.8", "up to PTX 8.4", "CUDA 12.9", "update the driver"],
    );
    for (ptx, oldest, before) in [
        ("7.8", (11, 8), (11, 7)),
        ("8.5", (12, 5), (12, 4)),
        ("8.6", (12, 7), (12, 6)),
        ("9.0", (13, 0), (12, 9)),
    ] {
        let on = |(major, minor)| {
            check(
                &made::ptx(ptx, "sm_80", ""),
                &Target::nvidia(80).with_cuda_driver(major, minor),
            )
        };
        assert!(on(oldest).fits(), "{ptx}");
        assert_mentions(
            on(before),
            &[&format!("CUDA {}.{} or later", oldest.0, oldest.1)],
        );
    }
}

#[test]
fn a_compressed_fat_binary_needs_no_new_driver_since_it_is_unpacked_here() {
    let bytes = file("zstd.fatbin");
    let contents = read(&bytes).unwrap();
    let verdict = contents.check(&Target::nvidia(86).with_cuda_driver(12, 9));
    // Its cubins are from CUDA 13, so our runtime falls back on the PTX.
    assert_eq!(label(&contents.images()[verdict.chosen()[0]]), "ptx:sm_75");
    let old = zstd_fatbin_of_ptx(&ptx("7.0", "sm_80", ".entry k() { ret; }"));
    let (contents, target) = (
        read(&old).unwrap(),
        Target::nvidia(86).with_cuda_driver(11, 8),
    );
    assert!(contents.check(&target).fits());
    assert_mentions(contents.assess(&target).verdict, &["CUDA 12.4", "zstd"]);
}

#[test]
fn generic_targets_serve_their_members_only() {
    assert!(
        ["gfx1100", "gfx1103", "gfx1153"]
            .iter()
            .all(|device| fits("gfx11-generic.hsaco", device))
    );
    assert!(
        ["gfx1030", "gfx1200"]
            .iter()
            .all(|device| !fits("gfx11-generic.hsaco", device))
    );
    let old_runtime = target("gfx1100").with_generic_targets(false);
    assert_eq!(
        reason("gfx11-generic.hsaco", &old_runtime),
        Some(Reason::GenericTarget)
    );
}

#[test]
fn a_code_object_newer_than_the_runtime_names_both_versions() {
    let runtime = target("gfx90a").with_max_code_object_version(5);
    assert_mentions(
        check(&file("gfx90a.hsaco"), &runtime),
        &[
            "version 6, but this runtime takes up to 5",
            "-mcode-object-version=5",
        ],
    );
    let versions = pack(&["v4.hsaco", "gfx90a.hsaco", "v5.hsaco"]);
    assert_eq!(check(&versions, &runtime).chosen(), [2]);
    assert_eq!(check(&versions, &target("gfx90a")).chosen(), [1]);
}

#[test]
fn xnack_and_sramecc_match_as_on_off_or_any() {
    for (name, device, expected) in [
        ("gfx90a.hsaco", "gfx90a:sramecc-:xnack+", None),
        ("gfx90a_xnack+.hsaco", "gfx90a:xnack+", None),
        (
            "gfx90a_xnack+.hsaco",
            "gfx90a:xnack-",
            Some(Reason::Xnack(true)),
        ),
        ("gfx90a_xnack+.hsaco", "gfx90a", Some(Reason::Xnack(true))),
        ("gfx90a_xnack-.hsaco", "gfx90a", None),
        (
            "gfx90a_xnack-.hsaco",
            "gfx90a:xnack+",
            Some(Reason::Xnack(false)),
        ),
        ("gfx90a_sramecc+.hsaco", "gfx90a", None),
        (
            "gfx90a_sramecc+.hsaco",
            "gfx90a:sramecc-",
            Some(Reason::Sramecc(true)),
        ),
    ] {
        assert_eq!(
            reason(name, &target(device)),
            expected,
            "{name} on {device}"
        );
    }
    assert_mentions(
        Reason::Xnack(true),
        &["needs xnack+, but the device has xnack-"],
    );
}

#[test]
fn a_feature_that_is_fixed_on_a_processor_is_no_misfit() {
    let records_xnack_on = patched(file("gfx1250.hsaco"), 49, &[0x03]);
    assert_eq!(
        chosen(&records_xnack_on, &target("gfx1250")),
        ["amdgpu:gfx1250"]
    );
}

#[test]
fn a_refusal_names_the_target_each_image_and_the_flag() {
    let verdict = check(
        &pack(&["gfx1100.hsaco", "sm_90.cubin", "gfx90a_xnack+.hsaco"]),
        &target("gfx90a:xnack-"),
    );
    let expected = "no image fits gfx90a:xnack-
  amdgpu gfx90a:xnack+: needs xnack+, but the device has xnack-
  amdgpu gfx1100: wrong architecture: it runs on gfx1100 only
  cubin sm_90: is for NVIDIA GPUs
to mend it, rebuild with --offload-arch=gfx90a:xnack- (clang, hipcc); \
         or add the target spirv64 (offload build), which offload runs on every device";
    assert_eq!(verdict.to_string(), expected);
}

#[test]
fn a_misfit_on_one_device_leaves_the_others_alone() {
    let bytes = file("compressed-v3.bundle");
    let contents = read(&bytes).unwrap();
    let fits = ["gfx1036", "gfx1100", "sm_90", "gfx90a"]
        .map(|device| contents.check(&target(device)).fits());
    assert_eq!(fits, [false, true, false, true]);
    assert_mentions(
        contents.check(&target("sm_90")),
        &["no code for NVIDIA GPUs"],
    );
    assert!(!contents.check(&Target::other("gfx90a")).fits());
}

#[test]
fn every_group_with_code_for_the_vendor_needs_a_winner() {
    let library = file("libcuda-sample.so");
    assert_eq!(
        chosen(&library, &target("sm_86")),
        ["cubin:sm_80", "cubin:sm_80"]
    );
    let verdict = check(&library, &target("sm_90"));
    assert_eq!(
        (verdict.fits(), verdict.chosen(), verdict.failed_groups()),
        (false, &[1][..], &[1][..])
    );
    assert_mentions(verdict, &["1 of the file's 2 groups", "cubin sm_80"]);
    assert!(fits("libsample.a", "sm_90") && fits("libsample.a", "gfx1100"));
}

#[test]
fn only_a_group_that_holds_nothing_is_passed_over() {
    let newer = target("sm_120");
    let beside_ptx = |group: Vec<u8>| check(&[file("plain.fatbin"), group].concat(), &newer);
    let verdict = beside_ptx(file("stub.fatbin"));
    assert_eq!(
        (verdict.fits(), verdict.loads(), verdict.remedy()),
        (false, true, None)
    );
    assert_mentions(verdict, &["link stub"]);
    assert!(!check(&file("stub.fatbin"), &newer).loads());
    let stub = file("stub.cubin");
    assert!(beside_ptx(made::fatbin(2, 2, &stub)).loads());
    assert!(!beside_ptx(made::fatbin(2, 1, &stub[..stub.len() / 2])).loads());
    for name in ["function.cubin", "variable.cubin", "sm_80.cubin"] {
        let groups = [file("stub.fatbin"), made::fatbin(2, 1, &file(name))];
        assert!(!beside_ptx(groups.concat()).loads(), "{name}");
    }
}

#[test]
fn a_report_stays_short_for_thousands_of_images() {
    let alike = made::fatbin(2, 5000, &[0; 8]);
    assert_mentions(
        check(&alike, &target("sm_80")),
        &["cubin sm_90 (5000 images)"],
    );
    let one_for = |sm: u32| patched(made::fatbin(2, 1, &[0; 8]), 16 + 0x1c, &sm.to_le_bytes());
    let report = check(
        &(100..3100).flat_map(one_for).collect::<Vec<u8>>(),
        &target("sm_80"),
    )
    .to_string();
    assert!(report.lines().count() < 50, "{report}");
    assert_mentions(report, &["and 2960 more images"]);
}

#[test]
fn unlinked_code_fits_nothing() {
    assert_eq!(
        reason("unlinked.amdgpu.o", &target("gfx90a")),
        Some(Reason::NotLinked)
    );
    assert_mentions(
        check(&made::fatbin(8, 1, &[0; 8]), &target("sm_90")),
        &["ltoir sm_90: must be linked"],
    );
}

#[test]
fn a_cpu_image_fits_its_own_architecture() {
    let library = file("libplain.so");

    let mut packer = Packer::new();
    for e_machine in [62, 183] {
        packer
            .add(&patched(library.clone(), 18, &[e_machine]))
            .unwrap();
    }
    let bytes = packer.finish();
    assert_eq!(chosen(&bytes, &target("arm64")), ["host:aarch64"]);
    assert_eq!(chosen(&bytes, &target("x86_64")), ["host:x86_64"]);
    assert_eq!(chosen(&bytes, &target("riscv64")), [""; 0]);
}
