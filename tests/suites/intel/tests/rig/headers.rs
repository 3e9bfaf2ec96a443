//! `level-zero-sys` against Intel's current headers, by a C++ compiler.

use level_zero_sys::*;
use offload_suite_intel::is_on;
use std::ffi::c_void;
use std::process::Command;

const PRELUDE: &str = "
#include <level_zero/ze_api.h>
#include <level_zero/loader/ze_loader.h>
#include <level_zero/driver_experimental/zex_driver.h>
#include <cstddef>
#include <string_view>
#include <type_traits>
using u8 = uint8_t; using u32 = uint32_t; using u64 = uint64_t; using usize = size_t;
using c_char = char; using c_void = void;

// Our integers stand for enumerations of their size. All other types must be the same.
template <class Theirs, class Ours> constexpr bool agree() {
  if constexpr (std::is_enum_v<Theirs>) return std::is_integral_v<Ours> && sizeof(Theirs) == sizeof(Ours);
  else if constexpr (std::is_pointer_v<Theirs> && std::is_pointer_v<Ours>)
    return agree<std::remove_pointer_t<Theirs>, std::remove_pointer_t<Ours>>();
  else return std::is_same_v<Theirs, Ours>;
}
template <class... Ours, class... Theirs> constexpr bool takes(ze_result_t (*)(Theirs...)) {
  return (agree<Theirs, Ours>() && ...);
}
";

/// Each function's name, with the Rust types of its parameters.
macro_rules! signatures {
    ($($need:ident { $(fn $name:ident($($parameter:ident: $type:ty),*);)* })*) => {
        [$($((stringify!($name), &[$(stringify!($type)),*][..]),)*)*]
    };
}

/// The same for a function that is fetched by name, which must be the type of that name.
macro_rules! fetched {
    ($name:ident($($type:ty),*)) => {{
        let _: Option<$name> = None::<unsafe extern "C" fn($($type),*) -> ze_result_t>;
        (stringify!($name), &[$(stringify!($type)),*][..])
    }};
}

fn in_cpp(rust_type: &str) -> String {
    let rust_type = rust_type.trim();
    let pointer = rust_type.strip_prefix('*').map(str::trim);
    let pointee = |kind: &str| pointer?.strip_prefix(kind).map(in_cpp);
    match (pointee("mut"), pointee("const")) {
        (Some(pointee), _) => format!("{pointee} *"),
        (_, Some(pointee)) => format!("{pointee} const *"),
        _ => rust_type.to_owned(),
    }
}

fn claims() -> Vec<String> {
    let mut claims: Vec<String> = Vec::new();
    for (name, value) in CONSTANTS.iter().chain(STATUSES) {
        claims.push(format!("{name} == {value}"));
    }
    for Layout { name, size, fields } in LAYOUTS {
        claims.push(format!("sizeof({name}) == {size}"));
        for (field, offset, size) in *fields {
            let field = field.trim_start_matches("r#");
            claims.push(format!(
                "offsetof({name}, {field}) == {offset} && sizeof({name}::{field}) == {size}"
            ));
        }
    }
    let fetched = [
        fetched!(zexDriverImportExternalPointer(ze_driver_handle_t, *mut c_void, usize)),
        fetched!(zexDriverReleaseImportedPointer(ze_driver_handle_t, *mut c_void)),
    ];
    for (name, types) in functions!(signatures).into_iter().chain(fetched) {
        let types = Vec::from_iter(types.iter().copied().map(in_cpp));
        claims.push(format!("takes<{}>({name})", types.join(", ")));
    }
    let names = [
        (
            "ZE_DEVICE_IP_VERSION_EXT_NAME",
            ZE_DEVICE_IP_VERSION_EXT_NAME,
        ),
        (
            "ZE_EXTERNAL_MEMORY_MAPPING_EXT_NAME",
            ZE_EXTERNAL_MEMORY_MAPPING_EXT_NAME,
        ),
        ("ZE_PCI_PROPERTIES_EXT_NAME", ZE_PCI_PROPERTIES_EXT_NAME),
    ];
    claims.extend(names.map(|(name, text)| format!("std::string_view({name}) == {text:?}")));
    claims.push(format!("ZE_MAKE_VERSION(1, 6) == {}", make_version(1, 6)));
    claims
}

#[test]
fn declarations_match_intels_headers() {
    if !is_on("level-zero") {
        return;
    }
    let source = tempfile::Builder::new().suffix(".cpp").tempfile().unwrap();
    let assertion = |claim: &String| format!("static_assert({claim});\n");
    let assertions: String = claims().iter().map(assertion).collect();
    std::fs::write(&source, [PRELUDE, &assertions].concat()).unwrap();
    let headers = std::env::var("OFFLOAD_TEST_ZE_HEADERS").unwrap();
    let output = Command::new("clang++-22")
        .args(["-std=c++20", "-fsyntax-only"])
        .args(["", "/level_zero"].map(|folder| format!("-I{headers}{folder}")))
        .arg(source.path())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
