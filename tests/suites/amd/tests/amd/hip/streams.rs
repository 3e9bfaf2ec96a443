//! Calls in which HIP would wait for a stream, or end another library's capture.

use crate::queues::{Folder, Spinner};
use crate::shim::{Shim, open_hip};
use crate::{folded, gpu};
use offload::{AmdgpuDriver, BoxLayout, PrefetchTo, Result};
use std::ffi::c_void;
use std::ptr;
use std::sync::mpsc;
use std::time::Duration;

pub fn copies_within_the_host_do_not_wait_for_the_stream(driver: AmdgpuDriver) -> Result<()> {
    // Such copies go in pieces of 4 MiB. The range and the box each take two.
    const BYTES: usize = 6 << 20;
    const SIZE: [usize; 3] = [(1 << 19) + 1, 3, 3];
    const ROW_PITCH: usize = SIZE[0] + 2;
    let device = gpu(driver);
    let queue = device.queue()?;
    let source: Vec<u8> = Vec::from_iter(0..=250).repeat(BYTES / 251 + 1)[..BYTES].into();
    let registered = device.register(source.clone())?;
    let (mut managed, mut other_managed) = (
        device.alloc_managed::<u8>(BYTES)?,
        device.alloc_managed::<u8>(100)?,
    );
    let (mut pinned, mut filled) = (
        device.alloc_pinned::<u8>(BYTES)?,
        device.alloc_pinned::<u32>(50_000)?,
    );

    // A shared stream gets the driver's own callbacks, so the calls below reach HIP at once.
    queue.native()?;
    let ((release, released), (report, reported)) = (mpsc::channel(), mpsc::channel());
    queue.call_host(move || _ = report.send(released.recv_timeout(Duration::from_secs(60))))?;
    queue.copy(&mut managed, &registered)?;
    queue.copy(&mut other_managed, managed.slice(1..101)?)?;
    let gaps = BoxLayout::pitched(SIZE, ROW_PITCH, 3 * ROW_PITCH)?;
    queue.copy_box(&mut pinned, BoxLayout::new(SIZE), &managed, gaps)?;
    queue.fill(&mut filled, 0x0102_0304)?;
    _ = release.send(());
    assert_eq!(
        reported.recv(),
        Ok(Ok(())),
        "a call waited for the callback"
    );

    assert!(managed.as_slice()? == source);
    assert_eq!(other_managed.as_slice()?, &source[1..101]);
    let rows = pinned.as_slice()?.chunks(SIZE[0]);
    for (row, expected) in rows.zip(source.chunks(ROW_PITCH)).take(9) {
        assert!(row == &expected[..SIZE[0]]);
    }
    assert!(filled.as_slice()? == [0x0102_0304; 50_000]);
    Ok(())
}

/// The rig moves no pages, so HIP would not wait there. This checks what HIP is asked to do instead.
pub fn a_prefetch_is_not_put_behind_other_work(driver: AmdgpuDriver) -> Result<()> {
    let shim = Shim::install(driver, "");
    let device = gpu(driver);
    let (queue, managed) = (device.queue()?, device.alloc_managed::<u32>(2000)?);
    let spinner = Spinner::start(&queue)?;
    let streams = shim.calls("hipStreamCreateWithFlags");
    queue.prefetch(&managed, PrefetchTo::Host)?;
    assert_eq!(shim.calls("hipMemPrefetchAsync"), 0);
    queue.prefetch(&managed, PrefetchTo::Device)?;
    assert_eq!(shim.calls("hipMemPrefetchAsync"), 1);
    assert_eq!(shim.calls("hipStreamCreateWithFlags"), streams + 1);
    spinner.release();
    queue.synchronize()
}

pub fn another_library_s_capture_survives_allocations_and_loads(
    driver: AmdgpuDriver,
) -> Result<()> {
    const NON_BLOCKING: usize = 1;
    const GLOBAL_MODE: usize = 0;
    let (device, hip) = (gpu(driver), open_hip());
    // SAFETY: each function below takes two integers or pointers, and gets valid ones.
    let call = |name: &str, first: usize, second: usize| unsafe {
        let function = hip.get::<unsafe extern "C" fn(usize, usize) -> u32>(name);
        assert_eq!(function.unwrap()(first, second), 0, "{name}");
    };
    // HIP 7 refuses this one during any capture.
    let mut managed = device.alloc_managed::<u32>(1)?;
    let [mut stream, mut graph]: [*mut c_void; 2] = [ptr::null_mut(); 2];
    call(
        "hipStreamCreateWithFlags",
        &raw mut stream as usize,
        NON_BLOCKING,
    );
    call("hipStreamBeginCapture", stream as usize, GLOBAL_MODE);

    let mut folder = Folder::new(&device)?;
    folder.fold(1..4)?;
    let mut registered = device.register(vec![0_u32])?;
    folder.queue.prefetch(&managed, PrefetchTo::Device)?;
    folder.queue.copy(&mut managed, &folder.state)?;
    folder.queue.copy(&mut registered, &managed)?;
    assert_eq!(registered.into_vec()?, [folded(1..4)]);

    call(
        "hipStreamEndCapture",
        stream as usize,
        &raw mut graph as usize,
    );
    Ok(())
}
