//! The rig notices mistakes, so that its silence elsewhere means something.

use level_zero_sys::*;
use offload_suite_intel::{gpu, spawn};
use std::ptr::null_mut;

#[test]
fn misuse_and_leaks_are_reported() {
    let printed = spawn(&[], || unsafe {
        let queue = gpu().queue()?;
        let buffer = queue.device().alloc::<u8>(12)?;
        let api = Api::load(libloading::Library::new(LOADER).unwrap()).unwrap();
        let (list, to) = (
            ze_command_list_handle_t(queue.native()? as usize),
            buffer.device_address(),
        );
        let (pattern, none) = ([1_u8, 2, 3], ze_event_handle_t::default());
        let fill = api.zeCommandListAppendMemoryFill;
        let status = fill(
            list,
            to as _,
            pattern.as_ptr().cast(),
            3,
            12,
            none,
            0,
            null_mut(),
        );
        assert_eq!(status, ZE_RESULT_ERROR_INVALID_SIZE);
        assert_ne!(
            (api.zeEventHostReset)(ze_event_handle_t(8)),
            ZE_RESULT_SUCCESS
        );
        std::mem::forget(buffer);
        Ok(())
    });
    let Some(printed) = printed else { return };
    let alarms = [
        "MISUSE: the engine takes no fill pattern",
        "MISUSE: the validation layer refused zeEventHostReset",
        "---> LEAK",
    ];
    // The output itself is not shown, since it would set off the alarms of this very run.
    assert_eq!(alarms.map(|alarm| printed.contains(alarm)), [true; 3]);
}
