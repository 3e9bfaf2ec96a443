//! What `target/dist` holds, against Debian's package of the original.

use offload_suite_capi::*;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const FIELDS: [(&str, &str); 6] = [
    (
        "ol_code_location_t",
        "FunctionName SourceFile LineNumber ColumnNumber",
    ),
    ("ol_dimensions_t", "x y z"),
    ("ol_error_struct_t", "Code Details"),
    ("ol_init_args_t", "Size NumPlatforms Platforms"),
    ("ol_kernel_launch_prop_t", "type data"),
    (
        "ol_kernel_launch_size_args_t",
        "Dimensions NumGroups GroupSize DynSharedMemory",
    ),
];

/// With their versions.
fn exports(library: &Path) -> BTreeSet<String> {
    let symbols = run(Command::new("nm")
        .args(["-D", "--defined-only"])
        .arg(library));
    let functions = symbols.lines().filter_map(|line| line.split_once(" T "));
    functions.map(|(_, name)| name.to_owned()).collect()
}

#[test]
fn it_exports_the_originals_functions_and_no_other_names_but_its_own() {
    for release in Release::ALL {
        let mut ours = exports(&dist("lib").join(release.soname()));
        ours.retain(|name| !(name.starts_with("olx") && name.ends_with("@@OFFLOAD_0.1")));
        assert_eq!(ours.len(), 2 * release.functions());
        assert_eq!(
            ours,
            exports(&release.original("lib").join(release.soname()))
        );
        let sycl = ["__sycl_register_lib", "__sycl_unregister_lib"].map(String::from);
        assert_eq!(exports(&sycl_library(release)), sycl.into());
    }
}

fn sycl_library(release: Release) -> PathBuf {
    dist(&format!("lib/liboffload_sycl{}.so", release.suffix()))
}

#[test]
fn it_exports_every_released_function_with_its_version() {
    let released = fs::read_to_string(checkout("tests/api/c.txt")).unwrap();
    for release in Release::ALL {
        let mut ours = exports(&dist("lib").join(release.soname()));
        ours.extend(exports(&sycl_library(release)));
        let lost: Vec<&str> = released
            .lines()
            .filter(|name| !ours.contains(*name))
            .collect();
        assert_eq!(lost, [""; 0]);
    }
}

fn dynamic_section(file: &Path) -> String {
    run(Command::new("readelf").arg("-d").arg(file))
}

#[test]
fn each_sycl_library_needs_only_its_own_release() {
    for release in Release::ALL {
        let dynamic = dynamic_section(&sycl_library(release));
        assert!(dynamic.contains(&release.soname()), "{dynamic}");
        assert_eq!(dynamic.matches("libLLVMOffload").count(), 1);
    }
}

#[test]
fn it_is_small_and_needs_only_the_c_runtime() {
    Release::ALL.into_iter().for_each(check_size_and_needs);
}

fn check_size_and_needs(release: Release) {
    let library = dist(&format!("lib/libLLVMOffload{}.so", release.suffix()));
    assert!(fs::metadata(&library).unwrap().len() < 5_000_000);
    let dynamic = dynamic_section(&library);
    assert!(dynamic.contains(&format!("Library soname: [{}]", release.soname())));
    let allowed = [
        "libc.",
        "libm.",
        "libdl.",
        "libpthread.",
        "libgcc_s.",
        "ld-linux",
    ];
    for needed in dynamic.split("Shared library: [").skip(1) {
        assert!(
            allowed.iter().any(|name| needed.starts_with(name)),
            "{needed}"
        );
    }
}

/// C++ that prints every constant, type, field and function that LLVM's header names.
fn description_of_the_header(release: Release) -> String {
    let header = release.original("include/offload/OffloadAPI.h");
    let code = run(Command::new("cc").args(["-E", "-P"]).arg(header));
    let names: BTreeSet<&str> = code
        .split(|it: char| !it.is_alphanumeric() && it != '_')
        .collect();
    let mut lines: Vec<String> = Vec::new();
    for name in
        names
            .iter()
            .copied()
            .chain(["OL_VERSION_MAJOR", "OL_VERSION_MINOR", "OL_VERSION_PATCH"])
    {
        let is_internal = name.ends_with("_params_t") || name.ends_with("_impl_t");
        if name.starts_with("OL_") {
            lines.push(format!("show<decltype({name})>(\"{name}\", {name});"));
        } else if name.starts_with("ol_") && !is_internal {
            lines.push(format!("show<{name}>(\"{name}\", sizeof({name}));"));
        } else if name.starts_with("ol") && !is_internal {
            lines.push(format!("show<decltype({name})>(\"{name}\", 0);"));
        }
    }
    for (record, fields) in FIELDS.iter().filter(|(record, _)| names.contains(record)) {
        lines.extend(fields.split(' ').map(|field| {
            format!("show<decltype({record}::{field})>(\"{field}\", offsetof({record}, {field}));")
        }));
    }
    format!(
        "#include <OffloadAPI.h>\n#include <stdio.h>\n\
         template <class T> void show(const char *name, long value) {{\n\
           printf(\"%s %ld %s\\n\", name, value, __PRETTY_FUNCTION__);\n}}\n\
         int main() {{\n{}\n}}\n",
        lines.join("\n")
    )
}

#[test]
fn the_header_has_the_originals_constants_layouts_and_signatures() {
    Release::ALL.into_iter().for_each(compare_headers);
}

fn compare_headers(release: Release) {
    let folder = tempfile::tempdir().unwrap();
    let (source, program) = (folder.path().join("show.cpp"), folder.path().join("show"));
    fs::write(&source, description_of_the_header(release)).unwrap();
    let [ours, original] = [release.our_include(), release.original("include")].map(|headers| {
        let mut compile = Command::new("clang++-22");
        run(compile
            .arg("-I")
            .arg(headers.join("offload"))
            .arg(&source)
            .arg("-o")
            .arg(&program));
        run(&mut Command::new(&program))
    });
    assert!(original.lines().count() > 200);
    for (ours, original) in ours.lines().zip(original.lines()) {
        assert_eq!(ours, original);
    }
}

/// A copy of the example and of `target/dist`, far from the checkout.
fn elsewhere() -> tempfile::TempDir {
    let folder = tempfile::Builder::new()
        .prefix("with space")
        .tempdir()
        .unwrap();
    let mut copy = Command::new("cp");
    run(copy
        .arg("-a")
        .args([checkout("examples/c"), dist("")])
        .arg(folder.path()));
    folder
}

fn assert_saxpy_ran(output: &str) {
    assert!(output.lines().count() > 0);
    for line in output.lines() {
        assert!(line.ends_with(": y[999] = 2997"), "{output}");
    }
}

#[test]
fn the_example_builds_with_cmake_against_every_library() {
    let folder = elsewhere();
    let cmake =
        |arguments: &[&str]| run(Command::new("cmake").args(arguments).current_dir(&folder));
    let prefix = format!("-DCMAKE_PREFIX_PATH={}/dist", folder.path().display());
    let build = folder.path().join("build");
    for release in Release::ALL {
        let abi = format!("-DLLVM_RELEASE={release}");
        for linkage in ["-DLINK_STATICALLY=OFF", "-DLINK_STATICALLY=ON"] {
            cmake(&["-S", "c", "-B", "build", &prefix, &abi, linkage]);
            cmake(&["--build", "build"]);
            let dynamic = dynamic_section(&build.join("saxpy"));
            assert_eq!(
                dynamic.contains(&release.soname()),
                linkage.ends_with("OFF")
            );
            assert_saxpy_ran(&run(
                Command::new(build.join("saxpy")).arg(build.join("saxpy.offload"))
            ));
        }
    }

    let list = folder.path().join("c/CMakeLists.txt");
    let both = "target_link_libraries(saxpy PRIVATE Offload::SYCL)\n";
    fs::write(&list, fs::read_to_string(&list).unwrap() + both).unwrap();
    let refusal = Command::new("cmake").arg(&build).output().unwrap();
    assert!(!refusal.status.success());
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("OFFLOAD_LLVM_RELEASE"));
}

#[test]
fn the_example_builds_with_pkg_config() {
    let folder = elsewhere();
    for release in Release::ALL {
        let flags = format!("$(pkg-config --cflags --libs offload{})", release.suffix());
        let mut build = Command::new("sh");
        build.args(["-c", &format!("cc c/main.c -o saxpy {flags}")]);
        run(build
            .env("PKG_CONFIG_PATH", "dist/lib/pkgconfig")
            .current_dir(&folder));
        let program = folder.path().join("saxpy");
        assert!(dynamic_section(&program).contains(&release.soname()));
        let kernels = offload_conformance::fixture_path("saxpy.offload");
        assert_saxpy_ran(&run(on_ours(program).arg(kernels)));
    }
}

#[test]
fn a_program_for_one_release_can_open_the_other_privately() {
    let program = Program::for_dist("both_releases.c");
    run(on_ours(&program.path).arg(Release::Llvm23.soname()));
}

#[test]
fn llvm_23s_launch_lays_out_large_arguments() {
    let program = Program::for_dist_of(Release::Llvm23, "large_arguments.c");
    let kernels = program.folder.path().join("kernels.offload");
    let mut build = Command::new(dist("bin/offload"));
    build
        .args(["build", "--target", "host", "--output"])
        .arg(&kernels);
    run(build.arg(checkout("tests/suites/capi/c/large_kernels.c")));
    run(on_ours(&program.path).arg(kernels));
}
