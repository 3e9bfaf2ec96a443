//! What `target/dist` holds, against Debian's package of the original.

use offload_suite_capi::*;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

const LIBRARY: &str = "libLLVMOffload.so.22.1";
const FIELDS: [(&str, &str); 4] = [
    (
        "ol_code_location_t",
        "FunctionName SourceFile LineNumber ColumnNumber",
    ),
    ("ol_dimensions_t", "x y z"),
    ("ol_error_struct_t", "Code Details"),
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
    let mut ours = exports(&dist("lib").join(LIBRARY));
    ours.retain(|name| !(name.starts_with("olx") && name.ends_with("@@OFFLOAD_0.1")));
    assert_eq!(ours.len(), 70);
    assert_eq!(ours, exports(&Path::new(LLVM_LIBRARIES).join(LIBRARY)));
    let sycl = ["__sycl_register_lib", "__sycl_unregister_lib"].map(String::from);
    assert_eq!(exports(&dist("lib/liboffload_sycl.so")), sycl.into());
}

#[test]
fn it_exports_every_released_function_with_its_version() {
    let mut ours = exports(&dist("lib").join(LIBRARY));
    ours.extend(exports(&dist("lib/liboffload_sycl.so")));
    let released = fs::read_to_string(checkout("tests/api/c.txt")).unwrap();
    let lost: Vec<&str> = released
        .lines()
        .filter(|name| !ours.contains(*name))
        .collect();
    assert_eq!(lost, [""; 0]);
}

#[test]
fn it_is_small_and_needs_only_the_c_runtime() {
    let library = dist("lib/libLLVMOffload.so");
    assert!(fs::metadata(&library).unwrap().len() < 5_000_000);
    let dynamic = run(Command::new("readelf").arg("-d").arg(library));
    assert!(dynamic.contains(&format!("Library soname: [{LIBRARY}]")));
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
fn description_of_the_header() -> String {
    let header = Path::new(LLVM_HEADERS).join("OffloadAPI.h");
    let code = run(Command::new("cc").args(["-E", "-P"]).arg(header));
    let names: BTreeSet<&str> = code
        .split(|it: char| !it.is_alphanumeric() && it != '_')
        .collect();
    let mut lines: Vec<String> = Vec::new();
    for name in
        names
            .into_iter()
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
    for (record, fields) in FIELDS {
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
    let folder = tempfile::tempdir().unwrap();
    let (source, program) = (folder.path().join("show.cpp"), folder.path().join("show"));
    fs::write(&source, description_of_the_header()).unwrap();
    let [ours, original] = [dist("include/offload"), LLVM_HEADERS.into()].map(|headers| {
        let mut compile = Command::new("clang++-22");
        run(compile
            .arg("-I")
            .arg(headers)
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
fn the_example_builds_with_cmake_against_either_library() {
    let folder = elsewhere();
    let cmake =
        |arguments: &[&str]| run(Command::new("cmake").args(arguments).current_dir(&folder));
    let prefix = format!("-DCMAKE_PREFIX_PATH={}/dist", folder.path().display());
    for linkage in ["-DLINK_STATICALLY=OFF", "-DLINK_STATICALLY=ON"] {
        cmake(&["-S", "c", "-B", "build", &prefix, linkage]);
        cmake(&["--build", "build"]);
        let build = folder.path().join("build");
        let dynamic = run(Command::new("readelf").arg("-d").arg(build.join("saxpy")));
        assert_eq!(dynamic.contains(LIBRARY), linkage.ends_with("OFF"));
        assert_saxpy_ran(&run(
            Command::new(build.join("saxpy")).arg(build.join("saxpy.offload"))
        ));
    }
}

#[test]
fn the_example_builds_with_pkg_config() {
    let folder = elsewhere();
    let mut build = Command::new("sh");
    build.args([
        "-c",
        "cc c/main.c -o saxpy $(pkg-config --cflags --libs offload)",
    ]);
    run(build
        .env("PKG_CONFIG_PATH", "dist/lib/pkgconfig")
        .current_dir(&folder));
    let kernels = offload_conformance::fixture_path("saxpy.offload");
    assert_saxpy_ran(&run(on_ours(folder.path().join("saxpy")).arg(kernels)));
}
