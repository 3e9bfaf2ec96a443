//! `level-zero-sys` against Intel's headers, by a C++ compiler.

use level_zero_sys::*;
use offload_suite_intel::is_on;
use std::process::Command;

/// What the oldest headers, Debian's of API 1.4, lack, with a macro of the headers that have it.
/// `OFFLOAD_TEST_ZE_HEADERS` names a folder of newer ones.
const NEWER: [(&str, &[&str]); 3] = [
    ("ZE_DEVICE_IP_VERSION_EXT_NAME", &["device_ip_version"]),
    ("ZE_EXTERNAL_MEMORY_MAPPING_EXT_NAME", &["external_mem"]),
    (
        "ZE_API_VERSION_CURRENT_M",
        &[
            "init_driver_type",
            "zeinitdrivers",
            "flag_in_order",
            "listhostsynchronize",
            "listgetcontext",
        ],
    ),
];

const PRELUDE: &str = "
#include <ze_api.h>
#include <loader/ze_loader.h>
#include <array>
#include <cstddef>
#include <string_view>
template <class R, class... P> constexpr auto sizes(R (*)(P...)) { return std::array{sizeof(R), sizeof(P)...}; }
";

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
    for (name, sizes) in Api::SIZES {
        let sizes: Vec<String> = sizes.iter().map(|size| format!("{size}ul")).collect();
        claims.push(format!(
            "sizes({name}) == std::array{{{}}}",
            sizes.join(", ")
        ));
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

fn assertion(claim: &str) -> String {
    let lower = claim.to_lowercase();
    let guard = NEWER
        .iter()
        .find(|(_, words)| words.iter().any(|word| lower.contains(word)));
    match guard {
        Some((guard, _)) => format!("#ifdef {guard}\nstatic_assert({claim});\n#endif\n"),
        None => format!("static_assert({claim});\n"),
    }
}

#[test]
fn declarations_match_intels_headers() {
    if !is_on("level-zero") {
        return;
    }
    let source = tempfile::Builder::new().suffix(".cpp").tempfile().unwrap();
    let assertions: String = claims().iter().map(|claim| assertion(claim)).collect();
    std::fs::write(&source, [PRELUDE, &assertions].concat()).unwrap();
    let headers = std::env::var_os("OFFLOAD_TEST_ZE_HEADERS").unwrap();
    let output = Command::new("clang++-22")
        .args(["-std=c++20", "-fsyntax-only", "-I"])
        .args([&headers, source.path().as_os_str()])
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
