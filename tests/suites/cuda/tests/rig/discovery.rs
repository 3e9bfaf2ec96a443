//! Drivers that are absent, old, odd or without a GPU.

use crate::failures::whole_job;
use crate::stand_in::{configure, count};
use anyhow::{Result, ensure};
use offload::{Backend, Device, Runtime, UnavailableCause};
use offload_suite_cuda::{Case, case};
use std::path::Path;
use std::process::Command;

pub fn cases() -> Vec<Case> {
    vec![
        case!(only_the_versioned_name_is_there, |process, folder| {
            driver_without(process, folder, &[])
        }),
        case!(
            a_stub_beside_the_driver_is_passed_over,
            |process, folder| {
                driver_without(process, folder, &[])?;
                stub(process, &folder.join("libcuda.so"))
            }
        ),
        case!(a_stub_alone_is_no_driver, |process, folder| stub(
            process,
            &folder.join("libcuda.so.1")
        )),
        case!(an_old_driver_works_without_graphs, |process, folder| {
            configure(process, &[("VERSION", "11000")])?;
            driver_without(
                process,
                folder,
                &["cuGraphInstantiateWithFlags", "cuDeviceGetUuid_v2"],
            )
        }),
        case!(a_missing_function_is_named, |process, folder| {
            driver_without(process, folder, &["cuLaunchKernel"])
        }),
        case!(too_old_a_driver_is_named, |process, _| configure(
            process,
            &[("VERSION", "10020")]
        )),
        case!(no_device, |process, _| configure(
            process.env("CUDA_VISIBLE_DEVICES", "-1"),
            &[("DEVICES", "0")]
        )),
        case!(no_permission, |process, _| configure(
            process,
            &[("FAIL_CALL", "2"), ("FAIL_STATUS", "800")]
        )),
        case!(a_mismatched_kernel_module, |process, _| configure(
            process,
            &[("FAIL_CALL", "2"), ("FAIL_STATUS", "803")]
        )),
        case!(inspecting_and_the_cpu_load_no_driver),
    ]
}

/// A copy of the stand-in in which the `symbols` have other names.
fn driver_without(process: &mut Command, folder: &Path, symbols: &[&str]) -> Result<()> {
    let mut library: Vec<u8> = std::fs::read(std::env::var("CUDA_RIG")?)?;
    for symbol in symbols {
        // The dynamic symbols' names come first in the file.
        let name = memchr::memmem::find(&library, format!("\0{symbol}\0").as_bytes());
        library[name.expect("an exported symbol") + 1] = b'_';
    }
    process.env("LD_LIBRARY_PATH", folder);
    Ok(std::fs::write(folder.join("libcuda.so.1"), library)?)
}

/// Like the toolkit's link stub, it answers with `CUDA_ERROR_STUB_LIBRARY`.
fn stub(process: &mut Command, library: &Path) -> Result<()> {
    let source = library.with_file_name("stub.c");
    std::fs::write(
        &source,
        "int cuInit() { return 34; }\nint cuDriverGetVersion() { return 34; }\n",
    )?;
    let built = Command::new("cc")
        .args(["-shared", "-fPIC", "-o"])
        .args([library, &source])
        .status()?;
    ensure!(built.success(), "cc ended with {built}");
    process.env("LD_LIBRARY_PATH", library.parent().unwrap());
    Ok(())
}

/// Checks the reason, and that the CPU takes over.
fn unavailable(cause: UnavailableCause, words: &[&str]) -> Result<()> {
    let reason = Runtime::shared().devices_of(Backend::Cuda).unwrap_err();
    let has_words = words.iter().all(|word| reason.details.contains(word));
    assert!(reason.cause == cause && has_words, "{reason}");
    let queue = Device::all().last().expect("the CPU").queue()?;
    assert_eq!(queue.download(&queue.upload(&[1_u8])?)?, [1]);
    Ok(())
}

fn only_the_versioned_name_is_there() -> Result<()> {
    whole_job()?;
    assert!(count("cuGraphLaunch") > 0);
    Ok(())
}

fn a_stub_beside_the_driver_is_passed_over() -> Result<()> {
    Ok(whole_job()?)
}

fn a_stub_alone_is_no_driver() -> Result<()> {
    unavailable(UnavailableCause::NoDriver, &["link stub"])
}

fn an_old_driver_works_without_graphs() -> Result<()> {
    whole_job()?;
    assert_eq!(count("cuGraph"), 0);
    assert!(Device::select("cuda")?.info().uid.starts_with("GPU-a0a0"));
    Ok(())
}

fn a_missing_function_is_named() -> Result<()> {
    unavailable(UnavailableCause::DriverFailed, &["lacks cuLaunchKernel"])
}

fn too_old_a_driver_is_named() -> Result<()> {
    unavailable(
        UnavailableCause::DriverFailed,
        &["10.2 is too old", "11.0 or later"],
    )
}

fn no_device() -> Result<()> {
    unavailable(
        UnavailableCause::NoDevice,
        &["CUDA_VISIBLE_DEVICES is \"-1\""],
    )
}

fn no_permission() -> Result<()> {
    unavailable(
        UnavailableCause::NoPermission,
        &["cuInit", "CUDA_ERROR_NOT_PERMITTED"],
    )
}

fn a_mismatched_kernel_module() -> Result<()> {
    unavailable(UnavailableCause::DriverFailed, &["cuInit", "kernel module"])
}

fn inspecting_and_the_cpu_load_no_driver() -> Result<()> {
    let is_loaded =
        || std::fs::read_to_string("/proc/self/maps").map(|maps| maps.contains("librig_cuda"));
    let file = offload_conformance::fixture("conformance.offload");
    assert!(offload::image::read(&file)?.check(&"sm_90".parse()?).fits());
    offload_suite_cuda::kernels(&Device::select("cpu")?)?;
    assert!(!is_loaded()?);
    Device::select("cuda")?;
    assert!(is_loaded()?);
    Ok(())
}
