//! Folders, environments and several paths at once.

use crate::made::{padded_zstd, zstd_fatbin};
use crate::shell::{Shell, column, ptx};
use offload_conformance::fixture;
use serde_json::{Value, json};

/// `NAME RESULT` for each package.
pub fn results(report: &Value) -> Vec<String> {
    let packages = &report["targets"][0]["packages"];
    let pairs = column(packages, "name")
        .into_iter()
        .zip(column(packages, "result"));
    pairs
        .map(|(name, result)| format!("{name} {result}"))
        .collect()
}

fn pip_install(shell: &Shell, title: &str, files: &[&str]) {
    shell.script(&format!("mkdir -p env/site/{title}.dist-info"));
    let rows: String = files
        .iter()
        .map(|file| format!("{file},sha256=x,1\r\n"))
        .collect();
    shell.write(&format!("env/site/{title}.dist-info/RECORD"), rows);
}

/// Two packages share a folder, and a third has a program outside the site folder.
fn environment() -> Shell {
    let shell = Shell::with(&[]);
    shell.cuda_library("env/site/nvidia/libnew.so", "80 90 120");
    shell.cuda_library("env/site/nvidia/lib,old.so", "75 80");
    shell.cuda_library("env/bin/tool", "ptx75");
    shell.cuda_library("env/lib/libconda.so", "80 90");
    shell.cuda_library("env/stray/lib.so", "80 90");
    pip_install(&shell, "new-2.0", &["nvidia/libnew.so"]);
    pip_install(&shell, "old-1.0", &["\"nvidia/lib,old.so\""]);
    pip_install(&shell, "tool-3", &["../bin/tool"]);
    pip_install(&shell, "pure-1", &["pure.py"]);
    shell.script("mkdir env/conda-meta");
    let record = json!({"name": "from-conda", "version": "5", "files": ["lib/libconda.so"]});
    shell.write("env/conda-meta/from-conda-5-0.json", record.to_string());
    shell
}

#[test]
fn each_package_has_a_line_with_problems_first_and_the_answer_last() {
    let shell = environment();
    let expected = "\
no    old 1.0       lib,old.so: has only cubin sm_75, sm_80
fits  from-conda 5  1 file
fits  new 2.0       1 file
fits  stray         1 file
fits  tool 3        1 file
  fix: install a build of the package for sm_90, which takes CUDA 11.8 or later
  fix: rebuild with --offload-arch=sm_90 (clang) or -gencode arch=compute_90,code=sm_90 (nvcc)
partly: 1 of 5 packages will fail on sm_90: old
";
    assert_eq!(
        shell.expect(1, "check env -t H100"),
        (expected.into(), String::new())
    );
    let text = shell.text("check env -t A100");
    assert!(
        text.ends_with("fits: 5 packages have code for sm_80, and all run\n"),
        "{text}"
    );
    assert!(text.contains("needs: a driver for CUDA 13.0"), "{text}");
    assert!(
        shell
            .text("check env -t A100 --verbose")
            .contains("fits: env/bin/tool")
    );
    shell.expect(1, "check env -t A100,H100");
    assert_eq!(shell.json(1, "check env -t gfx942")["result"], "none");
}

#[test]
fn inspect_lists_the_gpus_that_check_accepts() {
    let shell = environment();
    let report = shell.json(0, "inspect env");
    assert_eq!(
        report["serves"],
        json!(["sm_80", "sm_86", "sm_87", "sm_88", "sm_89"])
    );
    assert_eq!(
        column(&report["packages"], "name"),
        ["from-conda", "new", "old", "stray", "tool"]
    );
    let text = shell.text("inspect env");
    assert!(text.contains("sm_80 to sm_90, sm_120, sm_121\n"), "{text}");
    let list = text
        .rsplit("serves: ")
        .next()
        .unwrap()
        .trim()
        .replace(' ', "");
    shell.expect(0, &format!("check env -t {list}"));
    shell.fails("inspect env --kernels", "one library");
}

#[test]
fn several_paths_are_judged_together() {
    let shell = Shell::with(&[
        "images/sm_90.cubin",
        "images/sm_80.cubin",
        "images/libplain.so",
    ]);
    shell.write("README", "Not code.");
    shell.expect(0, "check sm_90.cubin libplain.so README -t 9.0");
    let report = shell.json(1, "check sm_90.cubin sm_80.cubin -t 9.0");
    assert_eq!(results(&report), ["sm_80.cubin no", "sm_90.cubin fits"]);
    shell.fails("check sm_90.cubin absent -t 9.0", "cannot read absent");
    shell.script("\"$0\" check <(cat sm_90.cubin) libplain.so -t 9.0");
}

#[test]
fn files_without_code_or_that_only_look_like_it_fail_no_folder() {
    let names = [
        "libkpack.so",
        "gfx90a.hsaco",
        "nvptx.bc",
        "shader.spv",
        "function.ptx",
        "thin.a",
    ];
    let shell = Shell::with(&[]);
    names
        .iter()
        .for_each(|name| shell.write(name, fixture(&format!("images/{name}"))));
    shell.write("cut.cubin", &fixture("images/sm_80.cubin")[..500]);
    shell.write("fragment.ptx", ".version 8.0\n.target {{arch}}\n");
    shell.write("licence.h", "// Text.\n".repeat(2000));
    shell.write("data.gz", b"\x1f\x8b\x08 is how it happens to start");
    shell.script("mkfifo pipe");
    assert_eq!(shell.json(1, "check . -t 7.5")["result"], "unknown");
    shell.cuda_library("good/lib.so", "75");
    let (text, warnings) = shell.expect(0, "check . -t 7.5");
    assert!(text.contains("unknown  cut.cubin"), "{text}");
    assert!(
        warnings.contains("cut.cubin") && !warnings.contains("licence"),
        "{warnings}"
    );
}

#[test]
fn compressed_data_gets_no_line_and_no_warning() {
    let shell = Shell::with(&[]);
    shell.cuda_library("good/lib.so", "75");
    shell.script(
        "mkdir data; seq 9999 >data/n; for tool in gzip xz bzip2 zstd; do
           $tool -k data/n 2>/dev/null; seq 3 | $tool >data/piped-$tool
         done",
    );
    let report = shell.json(0, "check . -t 7.5");
    assert_eq!(results(&report), ["good fits"]);
    assert_eq!(report["warnings"], json!([]));
}

#[test]
fn a_missing_driver_is_mentioned_only_if_nothing_fits_or_on_request() {
    let shell = Shell::with(&["images/gfx1250.hsaco", "images/sm_120.cubin"]);
    assert!(shell.expect(1, "check .").0.contains("UNAVAILABLE"));
    shell.write("saxpy.offload", fixture("saxpy.offload"));
    shell.script("rm gfx1250.hsaco sm_120.cubin");
    assert!(!shell.text("check .").contains("UNAVAILABLE"));
    assert!(shell.text("check . -v").contains("UNAVAILABLE"));
}

#[test]
fn a_note_is_given_once() {
    let shell = Shell::with(&[]);
    for name in ["a", "b", "c"] {
        shell.write(name, fixture("images/libkpack.so"));
    }
    for arguments in ["check . -t gfx942", "check . -t gfx942,gfx90a -v"] {
        let (text, _) = shell.expect(1, arguments);
        assert_eq!(text.matches("kept elsewhere").count(), 1, "{text}");
    }
}

#[test]
fn links_count_once_and_a_loop_is_a_warning() {
    let shell = Shell::with(&[]);
    shell.cuda_library("env/lib/real.so.1", "90");
    shell.cuda_library("outside/other.so", "90");
    shell.script(
        "cd env; ln -s real.so.1 lib/a.so; ln lib/real.so.1 lib/z.so; ln -s lib alias; ln -s .. lib/up
         ln -s self self; ln -s absent dangling; ln -s ../outside far; ln -s ../outside far2",
    );
    let report = shell.json(0, "check env env/lib -t 9.0");
    let packages = report["targets"][0]["packages"].as_array().unwrap();
    let files: Vec<&str> = packages
        .iter()
        .flat_map(|one| column(&one["files"], "file"))
        .collect();
    assert_eq!(files, ["env/far/other.so", "env/lib/real.so.1"]);
    let warnings = report["warnings"].to_string();
    for part in [
        "env/lib/up: the link makes a loop",
        "env/self",
        "env/dangling",
    ] {
        assert!(warnings.contains(part), "{warnings}");
    }
    assert_eq!(report["warnings"].as_array().unwrap().len(), 3);
}

#[test]
fn an_unreadable_file_is_a_warning() {
    let shell = Shell::with(&["images/sm_90.cubin"]);
    // Not even root can read the start of a process's memory.
    shell.script("ln -s /proc/self/mem memory");
    let (_, warnings) = shell.expect(0, "check . -t 9.0");
    assert!(
        warnings.starts_with("warning: cannot read ./memory"),
        "{warnings}"
    );
}

#[test]
fn a_package_may_hold_one_file_for_each_gpu_or_toolkit() {
    let shell = Shell::with(&[]);
    shell.cuda_library("env/variants/lib_cuda118.so", "75 80");
    shell.cuda_library("env/variants/lib_cuda128.so", "80 90 120");
    shell.cuda_library("env/special/main.so", "80 90 120");
    shell.cuda_library("env/special/hopper_only.so", "90a");
    shell.script("mkdir env/images");
    for sm in ["80", "90", "120"] {
        shell.write(
            &format!("env/images/k{sm}.sm_{sm}.cubin"),
            fixture(&format!("images/sm_{sm}.cubin")),
        );
    }
    shell.expect(0, "check env -t 12.0");
    let strict = shell.json(1, "check env -t 12.0 --strict");
    assert_eq!(
        results(&strict),
        ["special partly", "variants partly", "images fits"]
    );
    shell.cuda_library("env/variants/other_cuda118.so", "80");
    assert_eq!(
        results(&shell.json(1, "check env -t 12.0"))[0],
        "variants partly"
    );
    assert_eq!(shell.json(1, "check env -t 10.0")["result"], "no");
}

#[test]
fn names_stay_text() {
    let shell = Shell::with(&[]);
    shell.write("k\x1b[2J", ptx("8.0", "sm_90", ".entry k() { ret; }"));
    shell.script("cp k* $'\\xff'");
    for arguments in [
        "check . -t 8.0",
        "check . -t 8.0 -v",
        "check . -t 8.0 --json",
    ] {
        let (text, _) = shell.expect(1, arguments);
        assert!(text.contains("[2J") && !text.contains('\x1b'), "{text}");
    }
}

/// cuRAND keeps its tables in such a group.
#[test]
fn a_missing_group_of_variables_is_explained() {
    let fatbin = |text: &str| zstd_fatbin(&padded_zstd(text.as_bytes(), 0), text.len());
    let kernels = fatbin(&ptx("8.0", "sm_80", ".visible .entry k() { ret; }"));
    let mut tables = fatbin(&ptx("9.0", "sm_80", ".visible .global .u32 table;"));
    // This byte of the entry's header is the major version of its PTX.
    tables[42] = 9;
    let shell = Shell::with(&[]);
    shell.script("mkdir env");
    shell.write("env/random", [kernels.repeat(2), tables].concat());
    let (text, _) = shell.expect(1, "check env -t A100 --cuda-driver 12.4");
    let expected =
        "partly  random  lacks a group without kernels: PTX 9.0 is newer than the driver";
    assert!(text.starts_with(expected), "{text}");
}
