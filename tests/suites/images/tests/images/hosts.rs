//! Device code inside libraries, objects, archives and wheels.

use crate::{
    BUNDLE, FATBIN, assert_mentions, file, groups, label, listing, made, patched, position, refusal,
};
use offload_image::{KernelInfo, Target, read, read_registered, read_with_progress};

fn notes(name: &str) -> String {
    read(&file(name)).unwrap().notes().join("\n")
}

#[test]
fn objects_and_libraries_list_their_fat_binaries() {
    assert_eq!(listing(&file("cuda.o")), FATBIN);
    assert_eq!(listing(&file("cuda-rdc.o")), FATBIN);
    assert_eq!(groups(&file("libcuda-sample.so")), [0, 0, 0, 0, 1]);
}

#[test]
fn every_compressed_bundle_of_a_section_is_walked() {
    assert_eq!(listing(&file("libhip-sample.so")), BUNDLE.repeat(2));
    assert_eq!(groups(&file("libhip-sample.so")), [0, 0, 1, 1]);
}

#[test]
fn unlinked_bitcode_has_the_processor_that_its_container_names() {
    assert_eq!(listing(&file("hip-rdc.o")), ["bitcode:gfx90a"]);
    assert_eq!(
        listing(&file("openmp.o")),
        ["bitcode:gfx942", "bitcode:sm_80"]
    );
}

#[test]
fn an_openmp_program_is_told_the_flags_of_openmp() {
    let bytes = file("openmp.o");
    let remedy = |target: &str| {
        read(&bytes)
            .unwrap()
            .check(&target.parse().unwrap())
            .remedy()
    };
    assert_eq!(
        remedy("x86_64").unwrap(),
        "rebuild with -fopenmp-targets=x86_64-unknown-linux-gnu"
    );
}

#[test]
fn registered_images_are_alternatives_whatever_their_order() {
    let [old, new, cpu] = ["sm_80.cubin", "sm_90.cubin", "libplain.so"].map(file);
    for images in [[&old, &new, &cpu], [&cpu, &new, &old]] {
        let contents = read_registered(images.map(|it| &it[..]).into_iter().chain([&b"junk"[..]]));
        assert_eq!(contents.warnings().len(), 1);
        let chosen = |target: &str| {
            let verdict = contents.check(&target.parse().unwrap());
            Vec::from_iter(
                verdict
                    .chosen()
                    .iter()
                    .map(|&it| label(&contents.images()[it])),
            )
        };
        assert_eq!(chosen("sm_86"), ["cubin:sm_80"]);
        assert_eq!(chosen("sm_90"), ["cubin:sm_90"]);
        assert_eq!(chosen("x86_64"), ["host:x86_64"]);
        let remedy = contents.check(&Target::nvidia(75)).remedy();
        assert_eq!(remedy.unwrap(), "rebuild with --offload-arch=sm_75");
    }
}

#[test]
fn a_region_of_a_cpu_image_is_a_kernel() {
    let folder = tempfile::tempdir().unwrap();
    let source = "void __omp_offloading_1_2_main_l3(void) {} void helper(void) {}";
    std::fs::write(folder.path().join("region.c"), source).unwrap();
    let mut clang = std::process::Command::new("clang-22");
    clang.args(["-shared", "-nostdlib", "region.c", "-o", "region.so"]);
    assert!(clang.current_dir(&folder).status().unwrap().success());
    let bytes = std::fs::read(folder.path().join("region.so")).unwrap();
    let kernels = read(&bytes).unwrap().images()[0]
        .metadata()
        .unwrap()
        .kernels;
    assert_eq!(
        kernels,
        [KernelInfo::new("__omp_offloading_1_2_main_l3", vec![])]
    );
}

#[test]
fn the_device_linkers_input_need_not_fit_once_it_is_linked() {
    const LTO_IR: u64 = 8;
    let fits_with_lto_input = |name: &str| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("host"), file(name)).unwrap();
        std::fs::write(
            folder.path().join("input"),
            made::fatbin(LTO_IR, 1, &[0; 8]),
        )
        .unwrap();
        let mut objcopy = std::process::Command::new("llvm-objcopy-22");
        objcopy.args(["--add-section=__nv_relfatbin=input", "host"]);
        assert!(objcopy.current_dir(&folder).status().unwrap().success());
        let bytes = std::fs::read(folder.path().join("host")).unwrap();
        assert_eq!(listing(&bytes).last().unwrap(), "ltoir:sm_90");
        read(&bytes)
            .unwrap()
            .check(&"sm_80".parse().unwrap())
            .fits()
    };
    assert!(fits_with_lto_input("libcuda-sample.so"));
    assert!(!fits_with_lto_input("cuda.o"));
}

#[test]
fn containers_outside_the_usual_sections_are_found() {
    assert_eq!(
        listing(&file("libstray.so")),
        [&FATBIN[..], &BUNDLE, &["spirv:"]].concat()
    );
}

#[test]
fn a_container_is_found_at_any_offset_of_the_scan() {
    for offset in (1 << 16) - 10..(1 << 16) + 2 {
        let program = [
            patched(vec![0x55; offset], 0, b"MZ\x90\0"),
            file("sm_80.fatbin"),
        ]
        .concat();
        assert_eq!(listing(&program), ["cubin:sm_80"], "{offset}");
    }
}

#[test]
fn dpcpp_sections_mix_raw_and_compressed_images() {
    let bytes = file("libdpcpp.so");
    assert_eq!(
        listing(&bytes),
        [
            "spirv:",
            "spirv:",
            "spirv:",
            "zebin:12.0.0",
            "zebin:12.10.0",
            "zebin:12.0.0"
        ]
    );
    let contents = read(&bytes).unwrap();
    for (index, name) in [
        (0, "sample.spv"),
        (1, "sample.spv"),
        (2, "library.spv"),
        (5, "tgllp.zebin"),
    ] {
        assert!(
            *contents.images()[index].bytes().unwrap() == file(name),
            "{name}"
        );
    }
    // The library needs double, but no kernel asks for it.
    assert!(
        contents
            .check(&Target::intel(Some(12 << 22)).with_fp64(false))
            .fits()
    );
}

#[test]
fn intels_wrapper_gives_spirv_with_its_build_options() {
    let bytes = file("libopenmp-spirv.so");
    assert_eq!(listing(&bytes), ["spirv:"]);
    assert_mentions(
        &read(&bytes).unwrap().images()[0]
            .metadata()
            .unwrap()
            .kernels[0]
            .name,
        &["on_device"],
    );

    // Clang 22 leaves both options empty, in a note that has room for three more bytes.
    let note = position(&bytes, b"\x03\0\0\0INTELONEOMPOFFLOAD\0");
    let with_options = patched(patched(bytes, note - 4, &[8]), note + 24, b"0\x001\0-g\0x");
    assert_eq!(
        read(&with_options).unwrap().images()[0].build_options(),
        "-g x"
    );
}

#[test]
fn archives_and_wheels_are_read_member_by_member() {
    assert_eq!(
        listing(&file("libsample.a")),
        [&FATBIN[..], &BUNDLE].concat()
    );
    let bytes = file("sample.whl");
    assert_eq!(groups(&bytes), [0, 0, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4]);
    let contents = read(&bytes).unwrap();
    // Out of order, so that no image is served by what the one before it unpacked.
    for (index, name) in [
        (8, "gfx90a_xnack-.hsaco"),
        (1, "gfx11-generic.hsaco"),
        (11, "gfx1100.hsaco"),
        (2, "gfx90a_xnack-.hsaco"),
    ] {
        assert!(
            *contents.images()[index].bytes().unwrap() == file(name),
            "{name}"
        );
    }
    assert_mentions(
        contents.images()[4].origin(),
        &["libsample.a > cuda.o > .nv_fatbin > fat binary at"],
    );
}

#[test]
fn code_that_is_elsewhere_is_never_called_none() {
    assert_mentions(notes("libkpack.so"), &["HIPK", ".kpack/rand.kpack"]);
    assert_mentions(notes("thin.a"), &["thin archive"]);
    assert_mentions(notes("openmp-lto.o"), &["embeds device code"]);
    let verdict = read(&file("libkpack.so"))
        .unwrap()
        .check(&"gfx942".parse().unwrap())
        .to_string();
    assert!(
        verdict.contains(".kpack") && !verdict.contains("no device code"),
        "{verdict}"
    );
}

#[test]
fn an_ordinary_program_or_library_has_no_device_code() {
    for name in ["plain", "libplain.so"] {
        assert_eq!((listing(&file(name)), notes(name)), (vec![], String::new()));
        assert_mentions(
            read(&file(name)).unwrap().check(&Target::nvidia(90)),
            &["holds no device code"],
        );
    }
}

#[test]
fn a_library_that_is_cut_off_lists_its_intact_images_with_a_warning() {
    let bytes = file("libcuda-sample.so");
    let second = position(&bytes, &file("sm_80.fatbin"));
    let contents = read(&bytes[..second + 100]).unwrap();
    assert_eq!(
        contents.images().iter().map(label).collect::<Vec<_>>(),
        FATBIN
    );
    assert_mentions(&contents.warnings()[0], &["section table", "cut off"]);
}

#[test]
fn other_files_are_refused_with_what_they_are() {
    assert_mentions(refusal(b""), &["empty"]);
    assert_mentions(refusal(&file("plain.c")), &["int answer", "no known image"]);
    assert_mentions(refusal(b"\x1f\x8b\x08\0"), &["gzip", "unpack"]);
}

#[test]
fn long_reads_report_their_progress() {
    let bytes = made::fatbin(2, 4, &vec![0; 1 << 20]);
    let mut reports = Vec::new();
    read_with_progress(&bytes, |progress| {
        reports.push((progress.done >> 20, progress.images, progress.total))
    })
    .unwrap();
    let total = bytes.len() as u64;
    assert_eq!(reports, [(1, 1, total), (2, 2, total), (3, 3, total)]);
}
