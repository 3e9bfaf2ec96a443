//! A buffer that two processes use. The second process is this program again.

use crate::harness::{KERNELS, Subject, affine, eventually, load, random_words, refused};
use offload::ErrorKind::{InvalidArgument, Unsupported};
use offload::{Backend, Device, IpcHandle, Result};
use std::process::Command;

cases![
    another_process_opens_a_buffer,
    a_handle_that_is_damaged_or_stale_is_refused,
];

/// Set in the second process, to a selector and a handle with a space between them.
pub const REQUEST: &str = "OFFLOAD_TEST_OPEN";

/// The second process: it makes each word `3 * word + 1`, and prints how that went.
pub fn serve(request: &str) {
    let work = || -> Result<usize> {
        let (selector, handle) = request.split_once(' ').unwrap();
        let device = Device::select(selector)?;
        // SAFETY: the first process keeps the buffer and leaves it alone until this one has ended.
        let mut words = unsafe { device.open_ipc::<u32>(&handle.parse()?) }?;
        let (queue, kernel) = (device.queue()?, load(&device, &KERNELS)?.kernel("affine")?);
        let old = queue.upload(&queue.download(&words)?)?;
        affine(&queue, &kernel, &mut words, &old, (3, 1))?;
        queue.synchronize().map(|()| words.len())
    };
    println!("{:?}", work());
}

fn in_other_process(t: &Subject, handle: &str) -> String {
    let mut other = Command::new(std::env::current_exe().unwrap());
    let output = other
        .env(REQUEST, format!("{} {handle}", t.device))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn shares_memory(t: &Subject) -> bool {
    matches!(t.device.backend(), Backend::Cuda | Backend::Host)
}

fn another_process_opens_a_buffer(t: &Subject) -> Result<()> {
    if !shares_memory(t) {
        refused(
            t.device.alloc_ipc::<u32>(1),
            Unsupported,
            &["another process"],
        );
        return Ok(());
    }
    let data = random_words(1, 1001);
    let (mut words, handle) = t.device.alloc_ipc::<u32>(data.len())?;
    t.queue.write(&mut words, &data)?;
    t.queue.synchronize()?;
    // The second time it is as a line of a file from Windows, in capitals.
    for text in [handle.to_string(), format!("{handle}\r\n").to_uppercase()] {
        assert_eq!(in_other_process(t, &text), "Ok(1001)\n");
    }
    let twice = data.iter().map(|word| word.wrapping_mul(9).wrapping_add(4));
    assert_eq!(t.queue.download(&words)?, twice.collect::<Vec<u32>>());
    let (_empty, handle) = t.device.alloc_ipc::<u32>(0)?;
    assert_eq!(in_other_process(t, &handle.to_string()), "Ok(0)\n");
    Ok(())
}

fn a_handle_that_is_damaged_or_stale_is_refused(t: &Subject) -> Result<()> {
    for text in [
        "",
        "offload-ipc-1:host:4:abc",
        "offload-ipc-1:host:4:aé1",
        "offload-ipc-2:host:4:",
    ] {
        refused(
            text.parse::<IpcHandle>(),
            InvalidArgument,
            &["no IPC handle"],
        );
    }
    // SAFETY: it names no memory.
    let foreign = unsafe {
        t.device
            .open_ipc::<u8>(&"offload-ipc-1:\x1b[2j:4:00".parse()?)
    };
    refused(foreign, InvalidArgument, &["\\u{1b}[2j device"]);
    if !shares_memory(t) {
        return Ok(());
    }
    let (bytes, handle) = t.device.alloc_ipc::<u8>(1001)?;
    let handle = handle.to_string();
    for (text, complaint) in [
        (&handle[..], "1001 bytes, which are no whole number of u32"),
        (&handle[..handle.len() - 2], "damaged"),
        (&handle.replace(":1001:", ":40000000:"), "damaged"),
    ] {
        let printed = in_other_process(t, text);
        assert!(printed.contains(complaint), "{text}: {printed}");
    }
    drop(bytes);
    eventually("the freed buffer cannot be opened", || {
        in_other_process(t, &handle).contains("must still hold")
    });
    Ok(())
}
