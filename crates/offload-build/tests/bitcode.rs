//! Bitcode that the real clang compiles for a device.

use offload_build::{Build, Clang, Error, ErrorKind};
use offload_image::{Format, Metadata, Packer, Target};
use std::process::Command;

/// The bitcode of a kernel `k` with this body, which has `data` and the item's number `i`.
fn bitcode(body: &str, target: &str) -> Vec<u8> {
    let source = format!(
        "#include <offload.h>
         OFFLOAD_GROUP_KERNEL(k, (OFFLOAD_GLOBAL int *, data)) {{ int i = offload_local_id(0); {body} }}"
    );
    let build = Build::of_text("k.c", source.as_bytes());
    let build = build.flag("-Xclang").flag("-emit-llvm-bc").flag("-c");
    let image = build.image(target).unwrap();
    assert_eq!(offload_image::sniff(&image), Some(Format::Bitcode));
    image
}

fn compile(bitcode: &[u8], target: &str) -> Result<Vec<u8>, Error> {
    let clang = Clang::find().unwrap();
    clang.compile_bitcode(bitcode, &target.parse().unwrap())
}

/// What LLVM's tool `name` prints of `image`.
fn report(name: &str, flag: &str, image: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, image).unwrap();
    let output = Command::new(name).arg(flag).arg(file.path()).output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

#[test]
fn bitcode_becomes_a_loadable_image() {
    for (name, format) in [("sm_90", Format::Ptx), ("gfx942", Format::Amdgpu)] {
        let image = compile(&bitcode("data[i] *= 3;", name), name).unwrap();
        assert_eq!(Metadata::read(format, &image).unwrap().kernels[0].name, "k");
    }
    let error = compile(b"BC\xc0\xde", "sm_90").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Refused);
}

#[test]
fn ptx_is_no_newer_than_the_driver_loads() {
    let bitcode = bitcode("data[i] = offload_subgroup_shuffle(i, 3);", "sm_80");
    for ((major, minor), version) in [((11, 4), "7.4"), ((11, 0), "7.0"), ((13, 0), "8.0")] {
        let target = Target::nvidia(80).with_cuda_driver(major, minor);
        let ptx = Clang::find().unwrap().compile_bitcode(&bitcode, &target);
        let ptx = String::from_utf8(ptx.unwrap()).unwrap();
        assert!(ptx.contains(&format!(".version {version}\n")), "{ptx}");
    }
}

#[test]
fn a_flag_sets_the_ptx_of_a_source_with_assembly() {
    let source = "__global__ void k(int *to) { asm(\"mov.u32 %0, %%laneid;\" : \"=r\"(*to)); }";
    let flag = offload_build::old_driver_flag(&Target::nvidia(80).with_cuda_driver(11, 4));
    let build = Build::of_text("k.cu", source.as_bytes()).language(offload_build::Language::Cuda);
    let ptx = build.flag(flag.unwrap()).image("sm_80").unwrap();
    assert!(String::from_utf8(ptx).unwrap().contains(".version 7.4\n"));
}

#[test]
fn portable_bitcode_gets_the_instructions_of_another_amd_processor() {
    let body = "data[i] += 3; offload_barrier(); data[64 + i] = data[63 - i];";
    for (made_for, device, store, lanes) in [
        ("gfx90a", "gfx1201", "global_store_b32", 64),
        ("gfx1100", "gfx90a", "global_store_dword", 64),
        ("gfx1030", "gfx1100", "global_store_b32", 32),
    ] {
        let image = compile(&bitcode(body, made_for), device).unwrap();
        // The disassembler goes by the processor that the file states.
        let code = report("llvm-objdump-22", "-d", &image);
        let is_sound = code.contains(store) && code.contains("s_endpgm") && !code.contains(".long");
        assert!(is_sound, "{made_for} on {device}:\n{code}");
        let notes = report("llvm-readelf-22", "--notes", &image);
        assert!(
            notes.contains(&format!(".wavefront_size: {lanes}")),
            "{notes}"
        );
    }
}

#[test]
fn bitcode_that_is_particular_to_an_amd_processor_stays_there() {
    let vote = "data[i] = __builtin_amdgcn_ballot_w64(data[i] > 0);";
    let register = "data[i] = __builtin_amdgcn_s_getreg(4);";
    let assembly = "__asm__ volatile(\"s_nop 0\");";
    for (body, made_for, runs_on, refused_on, cause) in [
        (vote, "gfx90a", "gfx942", "gfx1100", "llvm.amdgcn.ballot"),
        (register, "gfx11-generic", "gfx1101", "gfx1201", "s.getreg"),
        (assembly, "gfx90a", "gfx90a", "gfx942", "inline assembly"),
    ] {
        let bitcode = bitcode(body, made_for);
        compile(&bitcode, runs_on).unwrap();
        let error = compile(&bitcode, refused_on).unwrap_err();
        let words = [made_for, cause, &format!("-mcpu={refused_on}")];
        let text = error.to_string();
        assert!(words.iter().all(|word| text.contains(word)), "{text}");
    }
}

#[test]
fn the_bitcode_for_the_device_itself_is_chosen() {
    let mut packer = Packer::new();
    for target in ["gfx90a", "gfx11-generic", "gfx1100", "gfx942"] {
        packer.add(&bitcode("data[i] = 1;", target)).unwrap();
    }
    let file = packer.finish();
    let contents = offload_image::read(&file).unwrap();
    for (device, index) in [("gfx90a", 0), ("gfx1101", 1), ("gfx1100", 2), ("gfx942", 3)] {
        let verdict = contents.check(&device.parse().unwrap());
        assert_eq!(verdict.chosen(), [index], "{device}");
    }
}
