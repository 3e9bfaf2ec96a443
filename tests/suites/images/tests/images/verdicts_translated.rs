//! Verdicts on SPIR-V for the devices that our own compiler serves.

use crate::verdicts::{check, target};
use crate::{assert_mentions, file, made, pack, patched};
use offload_image::{Outcome, Packer, Reason, Target, Translator, Vendor, read};

#[test]
fn it_ranks_below_all_else_that_fits() {
    let packed = pack(&["sample.spv", "sm_80.cubin", "gfx90a.hsaco", "nvptx.bc"]);
    for (name, winner) in [("sm_80", 1), ("gfx90a", 2), ("sm_120", 3)] {
        let verdict = check(&packed, &target(name));
        assert_eq!(
            (verdict.chosen(), verdict.translated()),
            (&[winner][..], &[][..])
        );
        assert_eq!(verdict.losers()[0].reason, Reason::Outranked);
    }
    for name in ["gfx1100", "aarch64"] {
        let verdict = check(&packed, &target(name));
        assert_eq!(
            (verdict.chosen(), verdict.translated()),
            (&[0][..], &[0][..])
        );
        assert_mentions(verdict, &["spirv: chosen; offload's own compiler"]);
    }
    assert!(check(&packed, &target("pvc")).translated().is_empty());
    assert!(!check(&packed, &Target::other("abacus")).fits());
}

#[test]
fn it_stands_in_for_ptx_that_is_too_new_but_not_for_faulty_ptx() {
    let with_ptx = |ptx: &[u8]| {
        let mut packer = Packer::new();
        packer
            .add(ptx)
            .and(packer.add(&file("sample.spv")))
            .unwrap();
        packer.finish()
    };
    let old_driver = Target::nvidia(90).with_cuda_driver(12, 0);
    let too_new = with_ptx(&made::ptx("8.5", "sm_80", ".entry k() { ret; }"));
    assert_eq!(check(&too_new, &old_driver).translated(), [1]);
    assert!(!check(&with_ptx(&file("unlinked.ptx")), &target("sm_90")).fits());
}

#[test]
fn every_module_of_a_split_program_is_translated_but_none_beside_native_code() {
    let packed = pack(&["sample.spv", "double.spv", "sm_80.cubin"]);
    assert_eq!(check(&packed, &target("gfx942")).translated(), [0, 1]);
    assert_eq!(check(&packed, &target("sm_80")).chosen(), [2]);
}

#[test]
fn other_kinds_of_spirv_are_not_translated() {
    let sample = file("sample.spv");
    // `OpMemoryModel` with the addressing model `Physical64`.
    let memory_model = crate::position(&sample, &[14, 0, 3, 0, 2, 0, 0, 0]);
    let narrow = patched(sample.clone(), memory_model + 4, &[1]);
    let for_hip = patched(sample, 8, &[0xff, 0xff]);
    let [shader, library] = ["shader.spv", "libopenmp-spirv.so"].map(file);
    for bytes in [narrow, for_hip, shader, library] {
        for device in ["sm_90", "gfx942", "x86_64"].map(target) {
            assert!(!check(&bytes, &device).fits(), "{device}");
            assert_ne!(read(&bytes).unwrap().assess(&device).outcome, Outcome::Fits);
        }
    }
}

#[test]
fn a_verdict_follows_what_is_known_of_the_compiler() {
    let bytes = file("sample.spv");
    let mut contents = read(&bytes).unwrap();
    contents.set_translator(Translator::Absent);
    let verdict = contents.check(&target("sm_90"));
    assert_eq!(verdict.losers()[0].reason, Reason::Vendor(Vendor::Intel));
    assert!(!verdict.to_string().contains("spirv64"), "{verdict}");

    fn is_refused(on: &Target) -> bool {
        let sm = on.processor().strip_prefix("sm_");
        on.vendor() == Vendor::Amd || sm.is_some_and(|sm| sm.parse::<u32>().unwrap() < 86)
    }
    contents.set_translator(Translator::Asked(|_, on| {
        is_refused(on).then(|| "why".into())
    }));
    assert_mentions(
        contents.check(&target("gfx942")),
        &["no image fits", "refuses it: why"],
    );
    let outcomes = contents.outcomes();
    assert!(outcomes.contains(&(target("sm_86"), Outcome::Fits)));
    for (device, outcome) in outcomes {
        assert_eq!(outcome != Outcome::Fits, is_refused(&device), "{device}");
    }
}
