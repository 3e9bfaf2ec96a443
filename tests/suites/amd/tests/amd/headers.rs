//! `hsa-sys` against ROCr's own headers, through the C++ compiler.

use crate::shim::rocm_folder;
use hsa_sys::{CONSTANTS, LAYOUTS, SIGNATURES, amd_queue_t, hsa_amd_pointer_info_t};
use offload::{AmdgpuDriver, Result};
use std::mem::offset_of;
use std::process::Command;

const PRELUDE: &str = "
#include <hsa/amd_hsa_queue.h>
#include <hsa/hsa_ext_amd.h>
template <class T> constexpr size_t bytes = sizeof(T);
template <> constexpr size_t bytes<void> = 0;
template <size_t...> struct Sizes {};
template <class R, class... A> Sizes<bytes<R>, bytes<A>...> sizes(R (*)(A...));
";

pub fn declarations_match_the_headers(_: AmdgpuDriver) -> Result<()> {
    let mut claims: Vec<String> = Vec::new();
    claims.extend(
        CONSTANTS
            .iter()
            .map(|(name, value)| format!("{name} == {value}")),
    );
    for (name, size, fields) in LAYOUTS {
        claims.push(format!("sizeof({name}) == {size}"));
        for (field, offset, size) in *fields {
            let field = field.trim_start_matches("r#");
            claims.push(format!("offsetof({name}, {field}) == {offset}"));
            claims.push(format!("sizeof({name}::{field}) == {size}"));
        }
    }
    for (field, offset) in [
        (
            "group",
            offset_of!(amd_queue_t, group_segment_aperture_base_hi),
        ),
        (
            "private",
            offset_of!(amd_queue_t, private_segment_aperture_base_hi),
        ),
    ] {
        claims.push(format!(
            "offsetof(amd_queue_t, {field}_segment_aperture_base_hi) == {offset}"
        ));
    }
    claims.push(format!(
        "offsetof(hsa_amd_pointer_info_t, agentOwner) == {}",
        offset_of!(hsa_amd_pointer_info_t, agentOwner)
    ));
    claims.push("offsetof(hsa_amd_event_t, hw_exception.agent) == offsetof(hsa_amd_event_t, memory_fault.agent)".into());
    for (name, sizes) in SIGNATURES {
        let sizes: Vec<String> = sizes.iter().map(usize::to_string).collect();
        claims.push(format!(
            "__is_same(decltype(sizes({name})), Sizes<{}>)",
            sizes.join(", ")
        ));
    }

    let source = tempfile::Builder::new().suffix(".cpp").tempfile().unwrap();
    let assertions: String = claims
        .iter()
        .map(|claim| format!("static_assert({claim});\n"))
        .collect();
    std::fs::write(&source, format!("{PRELUDE}{assertions}")).unwrap();
    let mut clang = Command::new("clang-22");
    clang.args([
        "-std=c++17",
        "-fsyntax-only",
        "-nostdinc++",
        "-w",
        "-idirafter",
    ]);
    clang.arg(rocm_folder().join("include")).arg(source.path());
    assert!(clang.status().unwrap().success());
    Ok(())
}
