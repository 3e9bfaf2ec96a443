//! Which kernels are split at their barriers for the CPU. The language suite checks their results.
#![cfg(feature = "spirv")]

mod sources;

use offload_build::Build;

/// Each kernel's name and what it does behind a barrier, and a part of the reason why it keeps its fibers.
const KERNELS: [(&str, &str, Option<&str>); 12] = [
    ("plain", "p[i] = p[0] * 2;", None),
    ("sums", "p[i] = offload_subgroup_reduce_add(p[i]);", None),
    ("prints", "printf(\"%d\", i);", Some("calls `printf`")),
    ("asserts", "assert(p[i]);", Some("assertion")),
    ("waits", "offload_grid_barrier();", Some("grid's barrier")),
    ("polls", "while (!offload_atomic_load(p)) {}", Some("poll")),
    (
        "parts",
        "if (i < 32) p[i] = offload_subgroup_any(p[i]);",
        Some("subgroup"),
    ),
    ("wide", "p[i] = p[i] / 3.0L;", Some("long double")),
    (
        "own",
        "static _Thread_local int n; p[i] = n++;",
        Some("no plain variable"),
    ),
    (
        "calls",
        "(*(void (**)(void))p)();",
        Some("through a pointer"),
    ),
    (
        "large",
        "volatile int a[4096]; a[p[i]] = 1;",
        Some("bytes of arrays"),
    ),
    (
        "lined",
        "_Alignas(256) volatile int a[9]; a[i] = 1;",
        Some("aligned to 256"),
    ),
];

/// The reasons why the first `count` kernels keep their fibers in a build that `change` has set up.
fn reasons(count: usize, change: impl Fn(Build) -> Build) -> Vec<Option<String>> {
    let mut text =
        String::from("#include <assert.h>\n#include <offload.h>\nint printf(const char *, ...);\n");
    for (name, code, _) in &KERNELS[..count] {
        text += &format!(
            "OFFLOAD_GROUP_KERNEL({name}, (int *, p)) {{ int i = offload_local_id(0); offload_barrier(); {code} }}\n"
        );
    }
    let folder = sources::folder_with(&[("k.c", &text)]);
    let report = change(Build::new(folder.path().join("k.c"))).compile_with_report();
    let kernels = report.unwrap().group_kernels.into_iter();
    kernels.map(|kernel| kernel.reason_for_fibers).collect()
}

#[test]
fn a_kernel_keeps_its_fibers_only_for_a_reason_of_its_own() {
    let found = reasons(KERNELS.len(), |build| build.target("host"));
    assert_eq!(found.len(), KERNELS.len());
    for ((name, _, expected), found) in KERNELS.iter().zip(&found) {
        let is_right = match (expected, found) {
            (Some(part), Some(reason)) => reason.contains(part),
            _ => expected.is_none() && found.is_none(),
        };
        assert!(is_right, "{name}: {found:?}");
    }
}

#[test]
fn a_build_can_keep_all_fibers() {
    let reason = |change: fn(Build) -> Build| {
        reasons(1, |build| change(build.target("host")))
            .remove(0)
            .unwrap()
    };
    assert_eq!(
        reason(|it| it.keep_fibers(true)),
        "the build asks for fibers"
    );
    assert_eq!(reason(|it| it.flag("-g")), "the build has the flag -g");
}

#[test]
fn a_kernel_is_split_for_another_architecture_too() {
    let text = "#include <offload.h>\nOFFLOAD_GROUP_KERNEL(k, (OFFLOAD_GLOBAL char *, p)) { offload_barrier(); ++*p; }";
    let folder = sources::folder_with(&[("k.c", text)]);
    let build = Build::new(folder.path().join("k.c")).targets(["x86_64", "aarch64", "spirv64"]);
    let kernels = build.compile_with_report().unwrap().group_kernels;
    let lines: Vec<String> = kernels.iter().map(ToString::to_string).collect();
    assert_eq!(
        lines,
        ["x86_64", "aarch64"].map(|it| format!("{it}: `k` is split at its barriers"))
    );
}
