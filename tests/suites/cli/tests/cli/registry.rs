//! `offload::Registry`, on the CPU device.

use crate::made::bundle;
use crate::shell::{Shell, ptx};
use offload::{Device, ErrorKind, Grid, Kernel, Registry, Runtime};
use offload_conformance::fixture;
use std::sync::{LazyLock, mpsc};

/// Two CPU images. `tick` and `tock` report the next number of their program's own counter.
static MODULES: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let shell = Shell::with(&[]);
    let source = "#include <offload.h>
        OFFLOAD_VARIABLE uint32_t next = FIRST;
        OFFLOAD_KERNEL(NAME, (OFFLOAD_GLOBAL uint32_t *, out)) { *out = next++; }
        OFFLOAD_KERNEL(tock, (OFFLOAD_GLOBAL uint32_t *, out)) { *out = next++; }";
    [("tick", 0), ("other", 100)].map(|(name, first)| {
        shell.write("k.c", source.replace("NAME", name));
        let build = offload_build::Build::new(shell.path("k.c"));
        build.define("FIRST", first).image("host").unwrap()
    })
});

/// An OffloadBinary of one image. Version 1 has no length for a value, so it ends at a NUL.
fn container(version: u32, image: &[u8], symbols: Option<&[u8]>) -> Vec<u8> {
    let key: &[u8; 8] = if symbols.is_some() {
        b"symbols\0"
    } else {
        b"ignored\0"
    };
    let value = symbols.unwrap_or_default();
    let image_start = (104 + value.len() + 1).next_multiple_of(8);
    let size = (image_start + image.len()).next_multiple_of(8);
    let entries = if version == 1 { 40 } else { 1 };
    let fields = [
        size,
        32,
        entries,
        1 | 8 << 16,
        72,
        1,
        image_start,
        image.len(),
        96,
        104,
        value.len(),
    ];
    let mut file = [*b"\x10\xff\x10\xad", version.to_le_bytes()].concat();
    file.extend(
        fields
            .iter()
            .flat_map(|&field| (field as u64).to_le_bytes()),
    );
    file.extend([key, value].concat());
    file.resize(image_start, 0);
    file.extend(image);
    file.resize(size, 0);
    file
}

/// The newer encoding of `symbols`: a count, each name's offset and length, and the names.
fn symbol_table(names: &[&str]) -> Vec<u8> {
    let mut words: Vec<u32> = vec![names.len() as u32];
    let mut offset = 4 + 8 * names.len() as u32;
    for name in names {
        words.extend([offset, name.len() as u32]);
        offset += name.len() as u32;
    }
    [bytemuck::cast_slice(&words), names.concat().as_bytes()].concat()
}

fn register(registry: &Registry, binary: &[u8]) -> offload::Result<()> {
    // SAFETY: the code is ours, and no test asks for a kernel once its registered bytes are gone.
    unsafe { registry.register(binary) }
}

fn cpu() -> Device {
    Device::select("cpu").unwrap()
}

fn call(device: &Device, kernel: &Kernel) -> u32 {
    let queue = device.queue().unwrap();
    let mut out = queue.zeros::<u32>(1).unwrap();
    // SAFETY: the kernel writes one element.
    unsafe { queue.launch(kernel, Grid::new(1, 1), (&mut out,)) }.unwrap();
    queue.download(&out).unwrap()[0]
}

fn call_by_name(registry: &Registry, name: &str) -> Result<u32, ErrorKind> {
    let kernel = registry
        .kernel(&cpu(), name)
        .map_err(|error| error.kind())?;
    Ok(call(&cpu(), &kernel))
}

#[test]
fn kernels_are_indexed_from_either_encoding_or_from_the_image() {
    let table = symbol_table(&["unused", "tick"]);
    for (version, symbols, tock) in [
        (1, Some(&b"unused\ntick\n"[..]), Err(ErrorKind::NotFound)),
        (2, Some(&table), Err(ErrorKind::NotFound)),
        (1, None, Ok(1)),
    ] {
        let (binary, registry) = (container(version, &MODULES[0], symbols), Registry::new());
        register(&registry, &binary).unwrap();
        assert_eq!(call_by_name(&registry, "tick"), Ok(0));
        assert_eq!(call_by_name(&registry, "tock"), tock);
        assert_eq!(call_by_name(&registry, "unused"), Err(ErrorKind::NotFound));
    }
}

#[test]
fn a_program_is_built_once_for_each_image_and_device() {
    let binary = MODULES
        .each_ref()
        .map(|image| container(1, image, None))
        .concat();
    let registry = Registry::new();
    register(&registry, &binary).unwrap();
    let calls = ["tick", "other", "tick", "other"].map(|name| call_by_name(&registry, name));
    assert_eq!(calls, [0, 100, 1, 101].map(Ok));
    let second = Runtime::new().select("cpu").unwrap();
    assert_eq!(call(&second, &registry.kernel(&second, "tick").unwrap()), 0);
    let error = registry.kernel(&cpu(), "tikc").unwrap_err();
    assert!(error.to_string().contains("tick"), "{error}");
}

#[test]
fn only_the_registered_pair_unregisters() {
    let (binary, registry) = (container(1, &MODULES[0], None), Registry::new());
    register(&registry, &binary).unwrap();
    for wrong in [&binary[1..], &binary[..binary.len() - 8], &binary.clone()] {
        assert_eq!(
            registry.unregister(wrong).unwrap_err().kind(),
            ErrorKind::NotFound
        );
    }
    assert_eq!(call_by_name(&registry, "tick"), Ok(0));
    registry.unregister(&binary).unwrap();
    assert_eq!(call_by_name(&registry, "tick"), Err(ErrorKind::NotFound));
    assert!(registry.unregister(&binary).is_err());
    register(&registry, &binary).unwrap();
    assert_eq!(call_by_name(&registry, "tick"), Ok(0));
}

#[test]
fn a_second_or_damaged_registration_changes_nothing() {
    let [binary, sound] = MODULES.each_ref().map(|image| container(1, image, None));
    let registry = Registry::new();
    register(&registry, &binary).unwrap();
    assert_eq!(call_by_name(&registry, "tick"), Ok(0));
    assert_eq!(
        register(&registry, &binary).unwrap_err().kind(),
        ErrorKind::InvalidArgument
    );
    for damage in [
        binary[..binary.len() / 2].to_vec(),
        container(1, &MODULES[0][..MODULES[0].len() / 2], Some(b"tick")),
        container(2, &MODULES[0], Some(&symbol_table(&["tick"])[..13])),
    ] {
        let damaged = [&sound[..], &damage].concat();
        assert_eq!(
            register(&registry, &damaged).unwrap_err().kind(),
            ErrorKind::InvalidImage
        );
        assert!(registry.unregister(&damaged).is_err());
    }
    assert!(register(&registry, &[]).is_err());
    assert_eq!(call_by_name(&registry, "other"), Err(ErrorKind::NotFound));
    assert_eq!(call_by_name(&registry, "tick"), Ok(1));
    registry.unregister(&binary).unwrap();
    assert_eq!(call_by_name(&registry, "tick"), Err(ErrorKind::NotFound));
}

#[test]
fn a_kernel_comes_from_whichever_image_fits() {
    let for_gpu = container(
        1,
        ptx("8.0", "sm_80", ".entry tick() { ret; }").as_bytes(),
        None,
    );
    let registry = Registry::new();
    register(&registry, &for_gpu).unwrap();
    let error = registry.kernel(&cpu(), "tick").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DoesNotFit);
    assert!(error.to_string().contains("ptx sm_80"), "{error}");
    let start = "no image with the kernel `tick` fits host:0";
    assert!(error.to_string().contains(start), "{error}");
    // SAFETY: the image does not fit, so none of it runs.
    let refusal = unsafe { cpu().load(&for_gpu) }.unwrap_err();
    for error in [error, refusal] {
        let verdict = error.verdict().expect("the error keeps its verdict");
        assert!(!verdict.fits() && verdict.to_string().contains("ptx sm_80"));
    }

    // An archive, in which one member has code only for another CPU.
    let mut foreign = MODULES[1].clone();
    foreign[18] = 243;
    let shell = Shell::with(&[]);
    shell.write("own", container(1, &MODULES[0], None));
    shell.write("foreign", container(1, &foreign, None));
    shell.tool("llvm-ar-22", "rcS both.a own foreign");
    let archive = shell.read("both.a");
    assert!(!cpu().fits(&archive));
    register(&registry, &archive).unwrap();
    assert_eq!(call_by_name(&registry, "tick"), Ok(0));
    assert_eq!(call_by_name(&registry, "other"), Err(ErrorKind::DoesNotFit));
}

#[test]
fn an_image_with_build_options_needs_no_other_group_to_fit() {
    let mut foreign = MODULES[1].clone();
    foreign[18] = 243;
    let shell = Shell::with(&[]);
    shell.write("own.so", &MODULES[0]);
    shell.write("foreign", container(1, &foreign, None));
    let image = "--image=file=own.so,triple=x86_64-unknown-linux-gnu,kind=sycl,compile-opts=-O2";
    shell.tool("llvm-offload-binary-22", &format!("{image} -o own"));
    shell.tool("llvm-ar-22", "rcS both.a foreign own");
    let (archive, registry) = (shell.read("both.a"), Registry::new());
    let contents = offload_image::read(&archive).unwrap();
    assert_eq!(contents.images()[1].build_options(), "-O2");
    assert!(!cpu().fits(&archive));
    register(&registry, &archive).unwrap();
    assert_eq!(call_by_name(&registry, "tick"), Ok(0));
    assert_eq!(call_by_name(&registry, "tock"), Ok(1));
}

#[test]
fn a_kernel_that_only_an_outranked_image_has_is_found() {
    let mut winners: Vec<u32> = Vec::new();
    for [first, second] in [[0, 1], [1, 0]] {
        // The images of a bundle are alternatives, so one of the two loses.
        let binary = bundle(&[&MODULES[first], &MODULES[second]]);
        assert_eq!(cpu().check(&binary).unwrap().len(), 1);
        let registry = Registry::new();
        register(&registry, &binary).unwrap();
        winners.push(call_by_name(&registry, "tock").unwrap());
        let calls = ["tick", "other"].map(|name| call_by_name(&registry, name).unwrap());
        assert!(calls == [1, 100] || calls == [0, 101], "{calls:?}");
    }
    assert_eq!(winners[0], winners[1]);
}

#[test]
fn queued_work_outlives_an_unregistration() {
    let (mut binary, registry) = (container(1, &MODULES[1], None), Registry::new());
    register(&registry, &binary).unwrap();
    let (kernel, queue) = (
        registry.kernel(&cpu(), "other").unwrap(),
        cpu().queue().unwrap(),
    );
    let mut out = queue.zeros::<u32>(1).unwrap();
    let (open, gate) = mpsc::channel::<()>();
    queue.call_host(move || _ = gate.recv()).unwrap();
    // SAFETY: the kernel writes one element.
    unsafe { queue.launch(&kernel, Grid::new(1, 1), (&mut out,)) }.unwrap();
    drop(kernel);
    registry.unregister(&binary).unwrap();
    binary.fill(0xff);
    drop((registry, open));
    assert_eq!(queue.download(&out).unwrap(), [100]);
}

#[test]
fn threads_share_one_program_while_others_come_and_go() {
    let (stable, registry) = (container(1, &MODULES[0], None), Registry::new());
    register(&registry, &stable).unwrap();
    let churn = || {
        let kernel = registry.kernel(&cpu(), "tick").unwrap();
        for _ in 0..10 {
            let mut own = container(1, &MODULES[1], None);
            register(&registry, &own).unwrap();
            // It may come from a binary that another thread is just taking away.
            registry.kernel(&cpu(), "other").unwrap();
            registry.unregister(&own).unwrap();
            own.fill(0xff);
        }
        kernel
    };
    let kernels: [Kernel; 6] = std::thread::scope(|scope| {
        [(); 6]
            .map(|()| scope.spawn(churn))
            .map(|thread| thread.join().unwrap())
    });
    assert_eq!(
        kernels.map(|kernel| call(&cpu(), &kernel)),
        [0, 1, 2, 3, 4, 5]
    );
    assert_eq!(call_by_name(&registry, "other"), Err(ErrorKind::NotFound));
}

#[test]
fn every_vendor_s_images_register() {
    let (binary, registry) = (fixture("conformance.offload"), Registry::new());
    register(&registry, &binary).unwrap();
    registry.unregister(&binary).unwrap();
}

/// Runs the test above alone. The dynamic loader's log shows each library that is looked for.
#[test]
fn registering_loads_no_driver_and_no_image() {
    let mut alone = std::process::Command::new(std::env::current_exe().unwrap());
    alone.args(["--exact", "registry::every_vendor_s_images_register"]);
    let output = alone.env("LD_DEBUG", "files").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(
        log.contains("needed by") && !log.contains("dynamically loaded"),
        "{log}"
    );
}
