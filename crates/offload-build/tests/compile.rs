//! Builds through the real clang.

use offload_build::{Build, ErrorKind};
use offload_image::{Format, Metadata, ParamKind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

const FAMILIES: [&str; 4] = ["sm_60", "gfx942", "spirv64", "host"];
const SCALE: &str = "#include <offload.h>
OFFLOAD_KERNEL(scale, (uint8_t, by), (OFFLOAD_GLOBAL float *, data)) {
  data[offload_global_id(0)] *= by;
}";

fn source(name: &str, text: &str) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, text).unwrap();
    (folder, path)
}

fn targets_of(fat_binary: &[u8]) -> Vec<String> {
    let contents = offload_image::read(fat_binary).unwrap();
    contents
        .images()
        .iter()
        .map(|image| image.target().into())
        .collect()
}

fn refusal(text: &str, target: &str) -> String {
    let (_folder, path) = source("bad.c", text);
    let error = Build::new(path).image(target).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Refused, "{error}");
    error.to_string()
}

#[test]
fn every_family_has_the_same_signature() {
    let (_folder, path) = source(
        "my kernels.TXT",
        &format!("\u{feff}{}", SCALE.replace('\n', "\r\n")),
    );
    let fat_binary = Build::new(path)
        .targets(FAMILIES)
        .target("aarch64")
        .compile()
        .unwrap();
    let contents = offload_image::read(&fat_binary).unwrap();
    assert!(contents.images().len() >= FAMILIES.len());
    for image in contents.images() {
        let metadata = Metadata::read(image.format(), &image.bytes().unwrap()).unwrap();
        let params = &metadata.kernel("scale").unwrap().params;
        let found: Vec<_> = params
            .iter()
            .map(|param| (param.offset, param.size, param.kind))
            .collect();
        assert_eq!(
            found,
            [(0, 1, ParamKind::Value), (8, 8, ParamKind::Pointer)],
            "{}",
            image.target()
        );
    }
}

#[test]
fn targets_keep_their_suffixes_and_features() {
    let (_folder, path) = source("k.c", SCALE);
    let written = [
        "SM_90A",
        "8.0",
        "sm_80",
        "gfx90a",
        "gfx90a:xnack+",
        "gfx11-generic",
    ];
    let fat_binary = Build::new(path).targets(written).compile().unwrap();
    assert_eq!(
        targets_of(&fat_binary),
        [
            "sm_90a",
            "sm_80",
            "gfx90a",
            "gfx90a:xnack+",
            "gfx11-generic"
        ]
    );
}

#[test]
fn defines_and_include_folders_reach_the_source() {
    let (headers, _) = source("size.h", "#define SIZE (2 * HALF)");
    let (_folder, path) = source(
        "k.c",
        "#include <offload.h>\n#include <size.h>\nOFFLOAD_VARIABLE char data[SIZE];",
    );
    let image = Build::new(path)
        .include(&headers)
        .define("HALF", 21)
        .image("host")
        .unwrap();
    assert_eq!(
        Metadata::read(Format::Host, &image)
            .unwrap()
            .global("data")
            .unwrap()
            .size,
        42
    );
}

#[test]
fn the_manual_s_atomics_and_mathematics_build_everywhere() {
    let text = "#include <offload.h>
OFFLOAD_GROUP_KERNEL(all, (OFFLOAD_GLOBAL float *, f), (OFFLOAD_GLOBAL double *, d), (OFFLOAD_GLOBAL int64_t *, i)) {
  float x = __builtin_fmaf(__builtin_sqrtf(f[1]), __builtin_fabsf(f[2]), __builtin_floorf(f[3]));
  offload_atomic_add(f, __builtin_fminf(x, f[4])), offload_atomic_max(f + 5, x), offload_atomic_sub(d, 1);
  offload_atomic_min(i, offload_atomic_exchange(i + 1, 2)), offload_atomic_compare_exchange(i + 2, 3, 4);
}";
    let (_folder, path) = source("k.c", text);
    let fat_binary = Build::new(path)
        .targets(FAMILIES)
        .flag("-Werror")
        .compile()
        .unwrap();
    assert_eq!(targets_of(&fat_binary).len(), FAMILIES.len());
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_guarded_loop_is_vectorised_with_any_index() {
    for index in ["size_t", "uint32_t"] {
        let text = format!(
            "#include <offload.h>
OFFLOAD_KERNEL(triad, (OFFLOAD_GLOBAL double *, a), (OFFLOAD_GLOBAL const double *, b), (double, s), (uint32_t, n)) {{
  {index} i = offload_global_id(0);
  if (i < n) a[i] += s * b[i];
}}"
        );
        let (_folder, path) = source("k.c", &text);
        let assembly =
            String::from_utf8(Build::new(path).flag("-S").image("host").unwrap()).unwrap();
        // The baseline has no masked stores, so `mulpd` shows that the guard is gone.
        for (operation, register) in [("\tmulpd", "%xmm"), ("vfmadd", "%ymm"), ("vfmadd", "%zmm")] {
            let is_wide = |line: &str| line.contains(operation) && line.contains(register);
            assert!(
                assembly.lines().any(is_wide),
                "no {register} arithmetic with a {index} index"
            );
        }
    }
}

#[test]
fn mistakes_come_with_the_compiler_s_log() {
    let log = refusal("int x = nowhere; // \u{1b}[2J", "sm_80");
    assert!(
        log.contains("bad.c for sm_80") && log.contains("nowhere") && !log.contains('\u{1b}'),
        "{log}"
    );
    let log = refusal(
        "#include <offload.h>\nOFFLOAD_KERNEL(k) { offload_barrier(); }",
        "host",
    );
    assert!(log.contains("declared with OFFLOAD_GROUP_KERNEL"), "{log}");
    let log = refusal(
        "#include <offload.h>\nOFFLOAD_KERNEL(k, (float *, p)) {}",
        "spirv64",
    );
    assert!(log.contains("address space"), "{log}");
    let log = refusal(
        "#include <offload.h>\nvoid absent(void);\nOFFLOAD_KERNEL(k) { absent(); }",
        "gfx942",
    );
    assert!(log.contains("absent"), "{log}");
}

#[test]
fn bad_requests_are_named() {
    let (folder, path) = source("k.c", SCALE);
    let missing = folder.path().join("missing.c");
    for (build, kind, cause) in [
        (Build::new(&path), ErrorKind::BadTarget, "no target"),
        (
            Build::new(&path).target("voodoo2"),
            ErrorKind::BadTarget,
            "voodoo2",
        ),
        (
            Build::new(&path).target("gfx9999"),
            ErrorKind::Refused,
            "gfx9999",
        ),
        (
            Build::new(missing).target("host"),
            ErrorKind::Io,
            "missing.c",
        ),
    ] {
        let error = build.compile().unwrap_err();
        assert!(
            error.kind() == kind && error.to_string().contains(cause),
            "{error}"
        );
    }
}

/// What this test program prints when it acts as the build script of the `k.c` in `folder`.
fn build_script_output(test: &str, folder: &Path, clang: Option<&str>) -> String {
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args(["--exact", test, "--nocapture"])
        .env("BUILD_SCRIPT_OF", folder)
        .env("OUT_DIR", folder);
    let output = command
        .envs(clang.map(|clang| ("OFFLOAD_CLANG", clang)))
        .output()
        .unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_build_script_tells_cargo_what_it_read() {
    const TEST: &str = "a_build_script_tells_cargo_what_it_read";
    if let Some(folder) = env::var_os("BUILD_SCRIPT_OF") {
        let embedded = Build::new(Path::new(&folder).join("k.c"))
            .target("sm_70")
            .embed("k.offload");
        return println!("{embedded:?}");
    }
    let (folder, _) = source("k.c", "#include \"a b.h\"\n#warning mind this");
    fs::write(folder.path().join("a b.h"), SCALE).unwrap();
    let output = build_script_output(TEST, folder.path(), None);
    let watched: Vec<&str> = output
        .split("cargo::rerun-if-changed=")
        .skip(1)
        .flat_map(|rest| rest.lines().next())
        .collect();
    assert_eq!(
        watched,
        ["a b.h", "k.c"].map(|name| folder.path().join(name).display().to_string())
    );
    assert!(
        output
            .lines()
            .any(|line| line.starts_with("cargo::warning=") && line.contains("mind this"))
    );
    assert_eq!(
        targets_of(&fs::read(folder.path().join("k.offload")).unwrap()),
        ["sm_70"]
    );

    let output = build_script_output(TEST, folder.path(), Some("/nonexistent/clang"));
    assert!(
        output.contains("OFFLOAD_CLANG is set") && output.contains("apt install clang-22"),
        "{output}"
    );
}

#[test]
fn a_large_frame_on_the_cpu_touches_each_page_in_turn() {
    const LARGE_FRAME: &str = "#include <offload.h>
OFFLOAD_GROUP_KERNEL(large, (OFFLOAD_GLOBAL uint32_t *, data)) {
  volatile uint32_t words[100000];
  words[data[0]] = 1;
  data[1] = words[data[2]];
}";
    let (_folder, path) = source("large.c", LARGE_FRAME);
    // These instructions move the stack pointer down by one page.
    for (target, step) in [
        ("x86_64", "subq $4096, %rsp"),
        ("aarch64", "sub sp, sp, #1, lsl #12"),
    ] {
        let steps_by_pages = |build: Build| {
            let image = path.with_extension("so");
            fs::write(&image, build.image(target).unwrap()).unwrap();
            let mut objdump = Command::new("llvm-objdump-22");
            objdump.args(["-d", "--no-print-imm-hex"]).arg(image);
            let code = String::from_utf8(objdump.output().unwrap().stdout).unwrap();
            code.replace('\t', " ").contains(step)
        };
        assert!(steps_by_pages(Build::new(&path)), "{target}");
        let unprotected = Build::new(&path).flag("-fno-stack-clash-protection");
        assert!(!steps_by_pages(unprotected), "{target}");
    }
}

#[test]
fn amd_atomics_are_right_on_any_memory_unless_flags_ask_for_the_faster_form() {
    let text = "#include <offload.h>
        OFFLOAD_KERNEL(k, (OFFLOAD_GLOBAL float *, to)) { offload_atomic_add(to, to[1]); }";
    let (_folder, path) = source("k.c", text);
    let is_native = |flags: &[&str]| {
        let build = flags.iter().fold(Build::new(&path), Build::flag);
        let assembly = build.flag("-S").image("gfx1100").unwrap();
        String::from_utf8(assembly)
            .unwrap()
            .contains("atomic_add_f32")
    };
    assert!(!is_native(&[]));
    assert!(is_native(&[
        "-fno-atomic-fine-grained-memory",
        "-fno-atomic-remote-memory"
    ]));
}
