//! Runs of launches, counted by the doorbells that they ring.

use crate::queues::Folder;
use crate::shim::Shim;
use crate::{folded, gpu, load, one_item};
use offload::{AmdgpuDriver, Result};

/// The back end stores to no signal but a doorbell while it launches.
const DOORBELL: &str = "hsa_signal_store_screlease";

pub fn a_run_rings_one_doorbell(driver: AmdgpuDriver) -> Result<()> {
    let shim = Shim::install(driver, "");
    let device = gpu(driver);
    let (mut folder, fold) = (
        Folder::new(&device)?,
        load(&device, "work")?.kernel("fold")?,
    );
    let mut recording = device.record_graph()?;
    for value in 0..100_u32 {
        recording.launch(&fold, one_item(), (&mut folder.state, value))?;
    }
    let mut graph = recording.build()?;
    folder.queue.synchronize()?;
    let before = shim.calls(DOORBELL);
    // SAFETY: the kernel updates one word.
    unsafe { graph.replay(&folder.queue) }?;
    assert_eq!(shim.calls(DOORBELL) - before, 1);
    assert_eq!(folder.result()?, folded(0..100));
    Ok(())
}

pub fn plain_launches_share_doorbells(driver: AmdgpuDriver) -> Result<()> {
    const LAUNCHES: u32 = 800;
    let shim = Shim::install(driver, "");
    let mut folder = Folder::new(&gpu(driver))?;
    // Launches pile up while the sender is in the driver.
    shim.slow_down(DOORBELL);
    let mut doorbells = |is_batching: bool| {
        folder.queue.set_batching(is_batching);
        folder.queue.write(&mut folder.state, &[0])?;
        folder.queue.synchronize()?;
        let before = shim.calls(DOORBELL);
        folder.fold(0..LAUNCHES)?;
        folder.queue.set_batching(false);
        let rung = shim.calls(DOORBELL) - before;
        assert_eq!(folder.result()?, folded(0..LAUNCHES));
        Ok::<u32, offload::Error>(rung as u32)
    };
    assert_eq!(doorbells(false)?, LAUNCHES);
    let rung = doorbells(true)?;
    assert!(rung < LAUNCHES / 4, "{rung} doorbells");
    Ok(())
}
