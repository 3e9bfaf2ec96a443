//! OpenCL C through the real clang. The language suite checks its results.
#![cfg(feature = "spirv")]

mod sources;

use offload_build::{Build, Language};
use offload_image::Format;
use sources::{folder_with, image, kernel_names};

const IN_C: &str = "#include <stdint.h>\n#include <offload.h>
OFFLOAD_KERNEL(in_c, (OFFLOAD_GLOBAL int *, p)) { *p = 1; }";

/// A build of all `files` for the CPU. It gives the names of the kernels, or the error.
fn kernels_of(
    files: &[(&str, &str)],
    change: impl Fn(Build) -> Build,
) -> Result<Vec<String>, String> {
    let folder = folder_with(files);
    let [first, others @ ..] = files else {
        unreachable!("every test has a file")
    };
    let paths = others.iter().map(|file| folder.path().join(file.0));
    let build = paths.fold(Build::new(folder.path().join(first.0)), Build::source);
    let image = change(build)
        .image("host")
        .map_err(|error| error.to_string())?;
    Ok(kernel_names(Format::Host, &image))
}

#[test]
fn every_target_records_the_same_signature_without_local_pointers() {
    let text =
        "kernel void k(global float4 *out, local int *tile, constant uint *table, short2 pair) {
        tile[get_local_id(0)] = table[pair.x]; barrier(CLK_LOCAL_MEM_FENCE); *out = tile[1]; }";
    let folder = folder_with(&[("K.CL", text)]);
    let targets = ["sm_70", "gfx942", "spirv64", "x86_64", "aarch64"];
    let file = Build::new(folder.path().join("K.CL"))
        .targets(targets)
        .compile()
        .unwrap();
    let contents = offload_image::read(&file).unwrap();
    assert_eq!(contents.images().len(), targets.len());
    for image in contents.images() {
        let signature = image.signatures().unwrap().read().unwrap().remove(0);
        assert_eq!(
            signature.to_string(),
            "k(float4 *out, uint *table, short2 pair)"
        );
        assert_eq!(
            signature.params[1].passing,
            offload_image::Passing::ConstPointer
        );
        assert!(signature.agrees_with(&image.metadata().unwrap().kernels[0].params));
    }
}

#[test]
fn sources_are_linked_and_read_as_the_oldest_version_that_takes_them() {
    let named = "#define NAME(version) JOIN(version)\n#define JOIN(version) in_##version
        int twice(int); kernel void NAME(__OPENCL_C_VERSION__)(global int *p) { *p = twice(*p); }";
    let with = |twice: &str, flag: &str| {
        kernels_of(&[("a.cl", named), ("b.cl", twice)], |build| {
            build.flag(flag)
        })
    };
    let [old, new] = ["return 2 * x;", "return ctz(4) * x;"]
        .map(|body| format!("int twice(int x) {{ {body} }}"));
    assert_eq!(with(&old, "-cl-fast-relaxed-math").unwrap(), ["in_120"]);
    assert_eq!(with(&new, "-cl-mad-enable").unwrap(), ["in_300"]);
    assert_eq!(with(&new, "-cl-std=CL2.0").unwrap(), ["in_200"]);
    assert!(
        with(&new, "-cl-std=CL1.2")
            .unwrap_err()
            .contains("b.cl:1:27: error")
    );
}

#[test]
fn a_file_with_our_header_is_still_c() {
    assert_eq!(kernels_of(&[("k.cl", IN_C)], |it| it).unwrap(), ["in_c"]);
    let stated = kernels_of(&[("k.cl", IN_C)], |it| it.language(Language::OpenCl));
    assert!(stated.unwrap_err().contains("file not found"));
    let with = |other: &str| kernels_of(&[("k.c", IN_C), ("other.cl", other)], |it| it);
    assert_eq!(with("int one(void) { return 1; }").unwrap(), ["in_c"]);
    assert!(
        with("kernel void k() {}")
            .unwrap_err()
            .contains("OpenCL C cannot be linked")
    );
}

#[test]
fn errors_name_the_line_or_the_feature() {
    for (text, part) in [
        (
            "int missing(void);\nkernel void k(global int *p) { *p = missing(); }",
            "k.cl:2: error: undefined",
        ),
        (
            "kernel void k(global int *p, image2d_t picture) { *p = get_image_width(picture); }",
            "image",
        ),
        (
            "kernel void k(global int *p, pipe int numbers) { read_pipe(numbers, p); }",
            "pipe",
        ),
    ] {
        let error = image(&[("k.cl", text)], "sm_70").unwrap_err().to_string();
        assert!(
            error.starts_with("cannot compile") && error.contains(part),
            "{error}"
        );
    }
}
