//! A forked child has HIP's exit handlers, but none of the threads that they wait for.

use crate::{gpu, load, one_item};
use offload::{AmdgpuDriver, Result};

pub fn a_forked_child_exits_after_a_hostcall(driver: AmdgpuDriver) -> Result<()> {
    let device = gpu(driver);
    let (queue, greet) = (device.queue()?, load(&device, "printf")?.kernel("greet")?);
    // SAFETY: the kernel uses only memory that it allocates.
    unsafe { queue.launch(&greet, one_item(), (21,)) }?;
    queue.synchronize()?;
    let mut status = 0;
    // SAFETY: the child only ends, and an alarm ends it if it hangs.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(20);
                libc::exit(7)
            }
            child => libc::waitpid(child, &mut status, 0),
        }
    };
    assert!(libc::WIFEXITED(status), "signal {}", libc::WTERMSIG(status));
    assert_eq!(libc::WEXITSTATUS(status), 7);
    Ok(())
}
