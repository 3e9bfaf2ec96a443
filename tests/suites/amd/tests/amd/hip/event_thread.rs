//! What must hold however late ROCr's event thread runs HIP's handlers. `slow_events.c` delays them,
//! and fails the process if one is left when HIP's own exit handler starts.

use crate::queues::{Folder, Spinner};
use crate::shim::Shim;
use crate::{folded, gpu, one_item, restart_with, runtime};
use offload::{AmdgpuDriver, Result};
use std::ffi::c_int;
use std::process::{self, Command};
use std::sync::Mutex;
use std::time::Duration;
use std::{env, ptr, thread};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/amd/hip/slow_events.c");

/// Runs `case` in a process that has `slow_events.c` preloaded.
fn with_slow_events(case: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut folder = None;
    let restarted = restart_with(|child| {
        let library = folder
            .insert(tempfile::tempdir().unwrap())
            .path()
            .join("slow.so");
        let mut clang = Command::new("clang-22");
        clang.args(["-shared", "-fPIC", SOURCE, "-o"]).arg(&library);
        assert!(clang.status().unwrap().success());
        let rig = env::var("LD_PRELOAD").unwrap();
        child.env("LD_PRELOAD", format!("{rig}:{}", library.display()))
    });
    restarted.map_or_else(case, |_| Ok(()))
}

pub fn exit_waits_for_the_handlers_of_finished_work(driver: AmdgpuDriver) -> Result<()> {
    with_slow_events(|| {
        let mut folder = Folder::new(&gpu(driver))?;
        for last in 1..4 {
            folder.fold([last])?;
            assert_eq!(folder.result()?, folded(1..=last));
        }
        process::exit(0)
    })
}

pub fn exit_waits_for_work_that_is_finishing(driver: AmdgpuDriver) -> Result<()> {
    with_slow_events(|| {
        let shim = Shim::install(driver, "");
        let queue = gpu(driver).queue()?;
        let spinner = Spinner::start(&queue)?;
        assert!(!queue.record()?.is_finished()?);
        // The kernel ends only once the exiting process has asked about it.
        let queries = shim.calls("hipStreamQuery");
        thread::spawn(move || {
            while shim.calls("hipStreamQuery") == queries {
                thread::sleep(Duration::from_millis(1));
            }
            spinner.release();
        });
        process::exit(0)
    })
}

pub fn exit_leaves_hip_no_work_on_the_default_stream(driver: AmdgpuDriver) -> Result<()> {
    with_slow_events(|| {
        let device = gpu(driver);
        let mut folder = Folder::new(&device)?;
        assert_eq!(folder.result()?, 0);
        // SAFETY: the default stream lives as long as the process.
        folder.queue = unsafe { device.adopt_queue(ptr::null_mut()) }?;
        folder.fold([1])?;
        process::exit(0)
    })
}

/// The engine registers its exit handler with its first thread, which here comes before HIP is loaded.
pub fn exit_waits_for_drops_when_the_cpu_came_first(driver: AmdgpuDriver) -> Result<()> {
    with_slow_events(|| {
        let runtime = runtime(driver);
        let queue = runtime.select("cpu")?.queue()?;
        queue.call_host(|| {})?;
        queue.synchronize()?;
        let device = runtime.select("amdgpu")?;
        let mut folders = [Folder::new(&device)?, Folder::new(&device)?];
        folders.iter_mut().try_for_each(|it| it.fold(0..50))?;
        drop((folders, device, queue, runtime));
        process::exit(0)
    })
}

pub fn a_call_after_hip_has_ended_is_an_error(driver: AmdgpuDriver) -> Result<()> {
    static FOLDER: Mutex<Option<Folder>> = Mutex::new(None);
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }
    // It is registered before HIP is loaded, so it runs after HIP's exit handler.
    extern "C" fn use_the_gpu() {
        let mut folder = FOLDER.lock().unwrap().take().unwrap();
        let error = folder.fold([2]).unwrap_err();
        assert!(error.to_string().contains("exit handler"), "{error}");
    }
    assert_eq!(atexit(use_the_gpu), 0);
    let mut folder = Folder::new(&gpu(driver))?;
    folder.fold([1])?;
    assert_eq!(folder.result()?, 1);
    *FOLDER.lock().unwrap() = Some(folder);
    Ok(())
}

pub fn destructors_do_not_depend_on_the_event_thread(driver: AmdgpuDriver) -> Result<()> {
    with_slow_events(|| {
        let device = gpu(driver);
        let image = format!("openmp/lifetime.{}.co", device.target().processor());
        // SAFETY: its constructors and destructors write to its variables, and to `number`.
        let program = unsafe { device.load(&offload_conformance::fixture(&image)) }?;
        let queue = device.queue()?;
        let constructed = queue.download(&program.global::<u32>("constructed")?)?;
        assert_eq!(constructed, [123]);
        let number = queue.zeros::<u32>(1)?;
        let address = [number.device_address()];
        queue.write(&mut program.global::<u64>("destroyed")?, &address)?;
        // SAFETY: it writes to `number`, which outlives it.
        unsafe { queue.launch(&program.kernel("mark")?, one_item(), ()) }?;
        queue.synchronize()?;
        program.unload()?;
        assert_eq!(queue.download(&number)?, [9456]);
        Ok(())
    })
}
