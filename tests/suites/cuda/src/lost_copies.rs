//! Losing the device frees no memory that work still uses.

use crate::{Case, assert_error, case};
use anyhow::Result;
use offload::{Device, ErrorKind, Grid};
use std::thread;
use std::time::Duration;

pub fn cases() -> Vec<Case> {
    vec![case!(a_trap_frees_no_vector_under_a_copy)]
}

const TRAP: &str = ".version 6.0\n.target sm_60\n.address_size 64\n\
                    .visible .entry stop()\n{\ntrap;\n}\n";
/// The allocator gives a vector this large back to the system, so a late access to it faults.
const BYTES: usize = 192 << 20;

fn a_trap_frees_no_vector_under_a_copy() -> Result<()> {
    let device = Device::select("cuda")?;
    // SAFETY: it has no constructors.
    let trap = unsafe { device.load(TRAP.as_bytes()) }?.kernel("stop")?;
    let (copier, trapper) = (device.queue()?, device.queue()?);
    // Where the target's pages are still untouched, the first copy is slower than freeing its source.
    let (from, mut to) = (
        device.register(vec![1_u8; BYTES])?,
        device.register(vec![0_u8; BYTES])?,
    );
    let watched = to.as_slice()?[BYTES / 64..].as_ptr();
    // There are several, so that one is under way whenever the trap comes.
    (0..16).try_for_each(|_| copier.copy(&mut to, &from))?;
    // SAFETY: the vector is alive, and any value that the copy leaves in the byte is valid.
    while unsafe { watched.read_volatile() } != 1 {
        thread::yield_now();
    }
    // SAFETY: the kernel touches no memory.
    let trapped = unsafe { trapper.launch(&trap, Grid::new(1, 1), ()) };
    let error = trapped.and_then(|()| trapper.synchronize()).unwrap_err();
    assert_error(&error, ErrorKind::DeviceLost, &["cuda:0 is lost"]);
    drop((from, to));

    // This is likely to get the addresses of a vector that was freed, and so to show a late write.
    let successor = std::hint::black_box(vec![3_u8; BYTES]);
    thread::sleep(Duration::from_millis(500));
    let is_intact = std::hint::black_box(&successor)
        .chunks(4096)
        .all(|page| page[0] == 3);
    assert!(is_intact, "a copy wrote to memory that had been freed");
    Ok(())
}
