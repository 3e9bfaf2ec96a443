//! Damaged files: an error with the place and the cause, or the intact images with a warning.

use crate::{BUNDLE, assert_mentions, file, label, made, pack, patched, position, refusal};
use fastrand::Rng;
use offload_image::{Metadata, Target, read, sniff};

const IMAGES: [&str; 7] = [
    "sm_90.cubin",
    "cuda12-sm_90a.cubin",
    "gfx90a.hsaco",
    "sample.spv",
    "tgllp.zebin",
    "libplain.so",
    "double.spv",
];
const OTHERS: [&str; 16] = [
    "sm_90.ptx",
    "nvptx.bc",
    "plain.fatbin",
    "lz4.fatbin",
    "concat.fatbin",
    "plain.bundle",
    "compressed-v2.bundle",
    "llvm.offload",
    "intel.ar",
    "libcuda-sample.so",
    "libdpcpp.so",
    "libopenmp-spirv.so",
    "libkpack.so",
    "openmp.o",
    "libsample.a",
    "sample.whl",
];

/// Everything that is said about a file.
fn messages(bytes: &[u8]) -> Vec<String> {
    let contents = match read(bytes) {
        Ok(contents) => contents,
        Err(error) => return vec![error.to_string()],
    };
    let mut messages = contents.notes().to_vec();
    messages.extend(contents.warnings().iter().map(ToString::to_string));
    for image in contents.images() {
        messages.extend([image.origin(), label(image), image.serves()]);
        messages.extend(image.metadata().err().map(|error| error.to_string()));
    }
    for target in [
        Target::nvidia(90),
        Target::amd("gfx90a").unwrap(),
        Target::intel(None),
    ] {
        let verdict = contents.check(&target);
        assert_eq!(
            verdict.chosen().len() + verdict.losers().len(),
            contents.images().len()
        );
        messages.extend(verdict.to_string().split('\n').map(String::from));
    }
    messages
}

fn damage(bytes: &mut Vec<u8>, random: &mut Rng) {
    // Headers lie at the start and tables at the end.
    let length = bytes.len();
    let start = match random.u8(..3) {
        0 => random.usize(..length.min(256)),
        1 => length - 1 - random.usize(..length.min(1024)),
        _ => random.usize(..length),
    };
    let end = length.min(start + (1 << random.u8(..4)));
    match random.u8(..8) {
        0 => bytes.truncate(start + 1),
        1 => bytes.insert(start, random.u8(..)),
        2 | 3 => bytes[start..end].fill(0xff),
        4 => bytes[start..end].fill(0),
        5 => bytes[start] ^= 1 << random.u8(..8),
        _ => random.fill(&mut bytes[start..end]),
    }
}

#[test]
fn random_damage_never_panics_or_reaches_a_terminal() {
    for name in IMAGES.iter().chain(&OTHERS) {
        let clean = file(name);
        for seed in 0..300 {
            let (mut bytes, mut random) = (clean.clone(), Rng::with_seed(seed));
            (0..random.u8(1..4)).for_each(|_| damage(&mut bytes, &mut random));
            let said = std::panic::catch_unwind(|| messages(&bytes))
                .unwrap_or_else(|_| panic!("{name}, seed {seed}"));
            assert!(
                !said.concat().contains(char::is_control),
                "{name}, seed {seed}: {said:?}"
            );
        }
    }
}

#[test]
fn no_cut_off_image_passes_validation() {
    for name in IMAGES {
        let image = file(name);
        let format = sniff(&image).unwrap();
        for length in (0..image.len()).step_by(4).chain([image.len() - 1]) {
            assert!(
                Metadata::read(format, &image[..length]).is_err(),
                "{name} cut to {length} bytes"
            );
        }
    }
}

#[test]
fn no_cut_off_container_passes_in_silence() {
    for name in [
        "lz4.fatbin",
        "plain.bundle",
        "compressed-v3.bundle",
        "cuda.o",
        "sample.whl",
    ] {
        let bytes = file(name);
        for length in (0..bytes.len()).step_by(37) {
            let is_silent =
                read(&bytes[..length]).is_ok_and(|contents| contents.warnings().is_empty());
            assert!(!is_silent, "{name} cut to {length} bytes");
        }
    }
}

#[test]
fn cut_off_ptx_names_the_line() {
    let text = made::ptx("8.0", "sm_80", ".entry k(.param .u32 n) {\n  ret;");
    assert_mentions(refusal(&text), &["line 6", "closing brace", "cut off"]);
    assert_mentions(
        refusal(&made::ptx("8.0", "sm_80", ".entry k(.param n) {}")),
        &["k > line 4", "expected a type"],
    );
}

#[test]
fn a_nul_inside_ptx_is_named_and_hides_no_kernel() {
    let text = made::ptx("8.0", "sm_80", ".entry a() {}\0.entry b() {}");
    assert_mentions(refusal(&text), &["NUL byte at offset 0x39"]);
}

#[test]
fn a_spirv_string_without_an_end_is_an_error() {
    let module = file("double.spv");
    let name = position(&module, b"OpenCL.std");
    assert_mentions(
        refusal(&patched(module, name + 10, b"xx")),
        &["string of OpExtInstImport", "no end"],
    );
}

#[test]
fn a_damaged_container_does_not_hide_those_after_it() {
    let broken = patched(file("zstd.fatbin"), 16 + 4, &[8]);
    let bytes = [broken, file("plain.bundle")].concat();
    let contents = read(&bytes).unwrap();
    assert_eq!(
        contents.images().iter().map(label).collect::<Vec<_>>(),
        BUNDLE
    );
    assert_mentions(
        &contents.warnings()[0],
        &["fat binary at 0x0", "offset 0x10", "header of 8 bytes"],
    );
}

#[test]
fn a_damaged_image_is_left_out_and_named_in_a_refusal() {
    let bytes = pack(&["sm_90.cubin", "gfx1100.hsaco"]);
    let section_table = position(&bytes, b"\x7fELF") + 0x28;
    let bytes = patched(bytes, section_table, &[0xff; 4]);
    let contents = read(&bytes).unwrap();
    assert_eq!(
        contents.images().iter().map(label).collect::<Vec<_>>(),
        ["amdgpu:gfx1100"]
    );
    assert_mentions(
        contents.check(&Target::nvidia(90)),
        &["OffloadBinary at 0x0 > cubin image", "section table"],
    );
}

#[test]
fn names_from_a_file_stay_text() {
    let bytes = made::bundle("hip-\x1b[2J\n", 1, &file("gfx90a.hsaco"));
    assert_mentions(
        read(&bytes).unwrap().images()[0].origin(),
        &["hip-\\u{1b}[2J\\n"],
    );
}
