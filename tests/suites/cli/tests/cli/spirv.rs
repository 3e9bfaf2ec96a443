//! SPIR-V on the devices for which our own compiler translates it.

use crate::run::{elements, npy};
use crate::shell::{OFFLOAD, Shell, column, labels, patched};
use offload::{Backend, Device, Registry};
use offload_conformance::spirv_of;
use serde_json::json;
use std::process::Command;

/// A folder with `saxpy.spv`, and the arrays that [`saxpy_command`] reads.
pub fn with_saxpy() -> Shell {
    let shell = Shell::with(&[]);
    let file = spirv_of("saxpy.offload");
    let contents = offload::image::read(&file).unwrap();
    shell.write("saxpy.spv", contents.images()[0].bytes().unwrap());
    shell.write("x.npy", npy("<f4", "(4,)", &[1.0_f32, 2.0, 3.0, 4.0]));
    shell.write("y.npy", npy("<f4", "(4,)", &[0.5_f32; 4]));
    shell
}

fn command_for(shell: &Shell, file: &str, device: &str, kernel: &str) -> Command {
    let mut command = shell.command(OFFLOAD, &format!("run -d {device} {file}"));
    command.args([kernel, "2", "x.npy", "inout:y.npy:z.npy", "4"]);
    command
}

pub fn saxpy_command(shell: &Shell, file: &str, device: &str) -> Command {
    command_for(shell, file, device, "saxpy")
}

#[track_caller]
pub fn assert_saxpy(shell: &Shell, command: &mut Command) {
    _ = std::fs::remove_file(shell.path("z.npy"));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(elements::<f32>(&shell.read("z.npy")), [2.5, 4.5, 6.5, 8.5]);
}

#[track_caller]
fn assert_fails(command: &mut Command, words: &[&str]) {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{text}");
    assert!(words.iter().all(|word| text.contains(word)), "{text}");
}

/// The first device of each back end among `backends`.
fn devices_of(backends: &[Backend]) -> Vec<String> {
    let first = |backend: &Backend| {
        Device::all()
            .into_iter()
            .find(|it| it.backend() == *backend)
    };
    (backends.iter().filter_map(first).map(|it| it.to_string())).collect()
}

#[test]
fn a_kernels_name_may_be_any_text() {
    let shell = with_saxpy();
    for device in devices_of(&[Backend::Cuda, Backend::Amdgpu, Backend::Host]) {
        for name in ["\"*/\n#", "`$(;\\", "float", "é\x1b[J"] {
            let module = patched(shell.read("saxpy.spv"), b"saxpy", name.as_bytes());
            shell.write("odd.spv", module);
            let mut command = command_for(&shell, "odd.spv", &device, name);
            assert_saxpy(&shell, command.env("OFFLOAD_PROFILE", "profile.json"));
            let profile = String::from_utf8(shell.read("profile.json")).unwrap();
            assert!(profile.contains(&json!(name).to_string()), "{profile}");
        }
    }
}

#[test]
fn a_missing_or_failing_c_compiler_says_what_to_install() {
    let shell = with_saxpy();
    let run = || saxpy_command(&shell, "saxpy.spv", "cpu");
    let install = "apt install gcc";
    assert_fails(run().env("PATH", "/none"), &["SPIR-V", "no cc", install]);
    assert_fails(run().env("OFFLOAD_CC", "x.npy"), &["OFFLOAD_CC", install]);
    assert_fails(run().env("OFFLOAD_CC", "false"), &["status: 1", install]);
    assert_saxpy(&shell, run().env("OFFLOAD_CC", "clang-22"));
}

/// ROCm's library with the version and the numbers of actions that ROCm 6.4 has.
const COMGR_3: &str = "
    #include <dlfcn.h>
    void amd_comgr_get_version(long *major, long *minor) { *major = MAJOR, *minor = 0; }
    int amd_comgr_do_action(int kind, long info, long input, long result) {
      int (*real)(int, long, long, long) = dlsym(dlopen(REAL, RTLD_LAZY), \"amd_comgr_do_action\");
      return kind == 4 || kind == 7 ? real(kind + 2, info, input, result) : 2;
    }";

#[test]
fn an_amd_gpu_takes_either_comgr_or_else_clang() {
    let shell = with_saxpy();
    for device in devices_of(&[Backend::Amdgpu]) {
        let run = |variables: &[(&str, &str)]| {
            let mut command = saxpy_command(&shell, "saxpy.spv", &device);
            command.env("OFFLOAD_CACHE", "0");
            command.envs(variables.iter().copied());
            command
        };
        let (no_comgr, no_clang) = (("OFFLOAD_COMGR", "none"), ("OFFLOAD_CLANG", "none"));
        assert_saxpy(&shell, &mut run(&[no_clang]));
        assert_saxpy(&shell, &mut run(&[no_comgr]));
        let advice = ["the package comgr", "apt install clang"];
        assert_fails(&mut run(&[no_comgr, no_clang]), &advice);

        let rocm = std::env::var("ROCM_PATH").unwrap_or("/opt/rocm".into());
        let real = format!("{rocm}/lib/libamd_comgr.so.2");
        if !std::path::Path::new(&real).exists() {
            continue;
        }
        shell.write("comgr.c", COMGR_3);
        for major in [3, 4] {
            let link = format!("-Wl,--no-as-needed {real} -ldl -o {major}.so");
            let names = format!("-DMAJOR={major} -DREAL={real:?}");
            shell.tool("cc", &format!("-shared -fPIC {names} comgr.c {link}"));
        }
        assert_saxpy(&shell, &mut run(&[("OFFLOAD_COMGR", "3.so"), no_clang]));
        let unknown = [("OFFLOAD_COMGR", "4.so"), no_clang];
        assert_fails(&mut run(&unknown), &["version 4.0"]);
    }
}

#[test]
fn check_says_when_our_compiler_makes_a_file_fit() {
    let shell = with_saxpy();
    shell.write("all", offload_conformance::fixture("saxpy.offload"));
    for target in ["sm_90", "gfx1151", "gfx803", "x86_64"] {
        let report = shell.json(0, &format!("check saxpy.spv --target {target}"));
        assert_eq!(report["targets"][0]["translated"], true);
        assert_eq!(report["targets"][0]["loads"], true);
        let text = shell.text(&format!("check saxpy.spv --target {target}"));
        assert!(text.contains("offload's own compiler"), "{text}");
    }
    for (target, chosen, is_translated) in [
        ("sm_90", "ptx:sm_60", false),
        ("sm_52", "spirv:", true),
        ("gfx1151", "amdgpu:gfx11-generic", false),
        ("gfx803", "spirv:", true),
        ("pvc", "spirv:", false),
        ("aarch64", "spirv:", true),
    ] {
        let report = &shell.json(0, &format!("check all --target {target}"))["targets"][0];
        assert_eq!(labels(&report["chosen"]), [chosen], "{target}");
        assert_eq!(report["translated"], is_translated, "{target}");
    }
}

#[test]
fn spirv_in_a_library_or_a_package_is_left_to_its_vendors_runtime() {
    let shell = with_saxpy();
    shell.write("packed", spirv_of("saxpy.offload"));
    shell.script(
        r#"mkdir folder; cp saxpy.spv folder; cp saxpy.spv second.spv; tar czf package.tar.gz folder
        python3 -m zipfile -c package.whl folder
        for name in saxpy.spv packed; do
          echo ".section .rodata; .balign 8; .incbin \"$name\"" | cc -shared -x assembler - -o $name.so
        done"#,
    );
    for path in ["saxpy.spv.so", "folder", "package.tar.gz", "package.whl"] {
        assert_eq!(
            shell.json(0, &format!("check {path} --target pvc"))["result"],
            "fits"
        );
        let report = shell.json(1, &format!("check {path} --target H100"));
        assert_eq!(report["result"], "none", "{path}");
        assert!(!report.to_string().contains("spirv64"), "{report}");
    }
    // The program that holds what `offload build` has made loads it with our runtime.
    for paths in ["packed.so", "saxpy.spv second.spv"] {
        shell.text(&format!("check {paths} --target H100"));
    }
}

#[test]
fn a_module_that_our_compiler_refuses_does_not_fit() {
    let shell = with_saxpy();
    let source = "kernel void paint(write_only image2d_t to) { write_imagef(to, (int2)0, 1.0f); }";
    shell.write("paint.cl", source);
    shell.tool("clang-22", "--target=spirv64 -O2 -c paint.cl -o paint.spv");
    shell.text("check paint.spv --target pvc");
    let report = &shell.json(1, "check paint.spv --target sm_90")["targets"][0];
    assert_eq!(
        (&report["result"], &report["loads"]),
        (&json!("no"), &json!(false))
    );
    let cpu = Device::select("cpu").unwrap();
    let module = shell.read("paint.spv");
    // SAFETY: the module has no constructors.
    let errors = [cpu.check(&module).err(), unsafe { cpu.load(&module) }.err()];
    let errors = errors.map(Option::unwrap);
    assert!((errors.iter()).all(|error| error.kind() == offload::ErrorKind::DoesNotFit));
    let mut texts = errors.map(|error| error.to_string()).to_vec();
    texts.push(column(&report["rejected"], "reason").concat());
    for text in texts {
        assert!(text.contains("`paint`") && text.contains("image"), "{text}");
    }
}

#[test]
fn a_file_that_does_not_fit_is_told_to_add_spirv() {
    let shell = Shell::with(&[]);
    shell.write("k.c", "#include <offload.h>\nOFFLOAD_KERNEL(empty) {}\n");
    shell.text("build k.c --target gfx803 -o k");
    let (text, _) = shell.expect(1, "check k --target gfx942");
    assert!(text.contains("add the target spirv64"), "{text}");
    shell.fails("run -d cpu k empty", "add the target spirv64");
}

#[test]
fn specialisation_constants_take_their_values_on_every_device() {
    let shell = Shell::with(&[]);
    let source = "
        __attribute__((overloadable)) int __spirv_SpecConstant(int, int);
        __attribute__((overloadable)) float __spirv_SpecConstant(int, float);
        __attribute__((overloadable)) bool __spirv_SpecConstant(int, bool);
        kernel void tell(global float *out) {
          out[0] = __spirv_SpecConstant(1, 10), out[1] = __spirv_SpecConstant(2, 1.5f);
          out[2] = __spirv_SpecConstant(7, (bool)false);
        }";
    shell.write("k.cl", source);
    shell.tool("clang-22", "--target=spirv64 -O2 -c k.cl -o k.spv");
    for device in column(&shell.json(0, "devices")["devices"], "selector") {
        for (constants, expected) in [
            ("", [10.0, 1.5, 0.0]),
            ("--spec 1=-3 --spec 7=true", [-3.0, 1.5, 1.0]),
            ("--spec 2=f32:0.25 --spec 1=0x20", [32.0, 0.25, 0.0]),
        ] {
            shell.text(&format!(
                "run -d {device} k.spv tell out:f32:3:z.npy -n 1 {constants}"
            ));
            assert_eq!(elements::<f32>(&shell.read("z.npy")), expected, "{device}");
        }
    }
    shell.fails("run k.spv tell null --spec 3=1", "constant 3");
    shell.fails("run k.spv tell null --spec 1=0x100000000", "32 bits");
    shell.fails("run k.spv tell null --spec 2=0.5", "f32:");
}

#[test]
fn a_kernel_keeps_the_limits_that_its_module_states() {
    let shell = Shell::with(&[]);
    let source = "
        __attribute__((reqd_work_group_size(8, 2, 1))) kernel void mirror(global int *out) {
          local int tile[1000];
          tile[out[get_local_id(0)]] = 1;
          barrier(CLK_LOCAL_MEM_FENCE);
          out[get_local_id(0)] = tile[out[15]];
        }";
    shell.write("k.cl", source);
    shell.tool("clang-22", "--target=spirv64 -O2 -c k.cl -o k.spv");
    for selector in devices_of(&[Backend::Cuda, Backend::Amdgpu, Backend::Host]) {
        let device = Device::select(&selector).unwrap();
        // SAFETY: the module has no constructors.
        let program = unsafe { device.load(&shell.read("k.spv")) }.unwrap();
        let kernel = program.kernel("mirror").unwrap();
        assert_eq!(kernel.required_group_size(), Some([8, 2, 1]), "{device}");
        assert_eq!(kernel.static_shared_bytes(), 4000, "{device}");
    }
}

#[test]
fn a_registry_prefers_native_code_in_a_later_binary() {
    let (cpu, registry) = (Device::select("cpu").unwrap(), Registry::new());
    let (spirv, native) = (
        spirv_of("saxpy.offload"),
        offload_conformance::fixture("conformance.so"),
    );
    // Only SPIR-V tells a float from an integer.
    let is_spirv = || {
        registry.kernel(&cpu, "saxpy").unwrap().params()[0]
            .number
            .is_some()
    };
    // SAFETY: the files have no constructors, and outlive their last use.
    unsafe { registry.register(&spirv).and(registry.register(&native)) }.unwrap();
    assert!(!is_spirv());
    registry.unregister(&native).unwrap();
    assert!(is_spirv());
}
