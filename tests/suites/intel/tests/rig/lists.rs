//! Making command lists, and keeping the driver from making a caller wait in a copy.

use crate::OLD_DRIVER;
use offload::{HostBuffer, Queue, Result};
use offload_suite_intel::{gpu, isolated, rig};

#[test]
fn a_list_of_another_context_is_not_adopted() {
    isolated(&[], || {
        let foreign = gpu().queue()?;
        let error = unsafe { gpu().adopt_queue(foreign.native()?) }.unwrap_err();
        assert!(error.to_string().contains("another context"), "{error}");
        Ok(())
    });
}

#[test]
fn a_list_is_not_reset_where_that_damages_it() {
    // Intel's check of lifetimes takes a list for closed until it is reset.
    let release_23_43 = [
        OLD_DRIVER[0],
        ("ZE_RIG_BUILD", "27642"),
        ("ZE_ENABLE_HANDLE_LIFETIME", "0"),
    ];
    isolated(&release_23_43, || {
        let queue = gpu().queue()?;
        assert_eq!(queue.download(&queue.upload(&[1_u8, 2])?)?, [1, 2]);
        assert_eq!(rig::calls("zeCommandListReset"), 0);
        Ok(())
    });
}

#[test]
fn queues_take_the_compute_engines_in_turn() {
    isolated(&[], || {
        let gpu = gpu();
        let queues = [gpu.queue()?, gpu.queue()?, gpu.queue()?, gpu.queue()?];
        let (mut from, mut to) = (queues[0].upload(&[7_u32])?, gpu.alloc::<u32>(1)?);
        for queue in &queues {
            queue.copy(&mut to, &from)?;
            queue.fill(&mut from, 0)?;
            std::mem::swap(&mut from, &mut to);
        }
        assert_eq!(queues[0].download(&from)?, [7]);
        let lists = rig::calls("zeCommandListCreateImmediate");
        assert_eq!(rig::calls("lists on the second engine"), lists / 2);
        Ok(())
    });
}

/// Copies `host` up and down behind other work.
fn expect_no_wait(queue: &Queue, mut host: HostBuffer<u8>) -> Result<()> {
    let len = host.len();
    let data = Vec::from_iter((0..len).map(|i| (i % 251) as u8));
    host.as_mut_slice()?.copy_from_slice(&data);
    let mut device = queue.zeros::<u8>(len)?;
    let before = rig::calls("copies that made the caller wait");
    queue.copy(&mut device, &host)?;
    queue.copy(host.slice_mut(..100)?, device.slice(1..101)?)?;
    assert_eq!(rig::calls("copies that made the caller wait"), before);
    assert_eq!(host.as_slice()?[..100], data[1..101]);
    assert!(queue.download(&device)? == data);
    Ok(())
}

on_both_drivers!(a_small_copy_of_pinned_memory_does_not_wait);

fn a_small_copy_of_pinned_memory_does_not_wait() -> Result<()> {
    let gpu = gpu();
    expect_no_wait(&gpu.queue()?, gpu.alloc_pinned(10_007)?)?;
    assert_eq!(rig::calls("zeCommandListAppendMemoryCopyRegion"), 0);
    Ok(())
}

#[test]
fn a_copy_of_imported_memory_does_not_wait_on_an_old_driver() {
    isolated(OLD_DRIVER, || {
        let gpu = gpu();
        expect_no_wait(&gpu.queue()?, gpu.register(vec![0; 1_000_003])?)
    });
}

#[test]
fn a_small_copy_does_not_wait_after_another_library_has_copied_ordinary_memory() {
    use level_zero_sys::*;
    isolated(&[], || {
        let gpu = gpu();
        let (queue, target) = (gpu.queue()?, gpu.alloc::<u8>(1)?);
        expect_no_wait(&queue, gpu.alloc_pinned(200)?)?;
        let list = ze_command_list_handle_t(queue.native()? as usize);
        let (to, from) = (target.device_address() as _, (&raw const *b"x").cast());
        let (none, null) = (Default::default(), std::ptr::null_mut());
        let pinned = gpu.alloc_pinned(10_007)?;
        let status = unsafe {
            let api = Api::load(libloading::Library::new(LOADER).unwrap()).unwrap();
            (api.zeCommandListAppendMemoryCopy)(list, to, from, 1, none, 0, null)
        };
        assert_eq!(status, ZE_RESULT_SUCCESS);
        expect_no_wait(&queue, pinned)
    });
}
