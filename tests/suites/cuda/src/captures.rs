//! Another library's calls in a graph. cudarc's plain driver calls play that library.

use crate::{Case, assert_error, case, gpu, hold};
use anyhow::Result;
use cudarc::driver::{CudaContext, result};
use offload::{Buffer, Enqueue, ErrorKind, Grid, Kernel};
use std::panic::{self, AssertUnwindSafe};

pub fn cases() -> Vec<Case> {
    vec![
        case!(a_graph_holds_another_library_s_calls),
        case!(a_broken_capture_records_nothing),
    ]
}

/// Adds 1 to the first two words, has the library copy them to the last two, and adds 1 to all four.
fn step(to: &mut impl Enqueue, bump: &Kernel, words: &mut Buffer<u32>) -> Result<()> {
    let start = words.device_address();
    // SAFETY: the buffer has four words.
    unsafe {
        to.launch(bump, Grid::new(1, 2), (&mut *words,))?;
        to.with_native((&mut *words,), |stream| {
            result::memcpy_dtod_async(start + 8, start, 4, stream.cast())?;
            result::memcpy_dtod_async(start + 12, start + 4, 4, stream.cast())
        })??;
        to.launch(bump, Grid::new(1, 4), (words,))?;
    }
    Ok(())
}

/// The calls run in order on each replay, also on a held queue.
pub fn a_graph_holds_another_library_s_calls() -> Result<()> {
    let ((device, queue, program), _context) = (gpu()?, CudaContext::new(0)?);
    let (bump, mut words) = (program.kernel("bump")?, queue.upload(&[10_u32, 20, 0, 0])?);
    let (mut recording, other) = (device.record_graph()?, device.queue()?);
    step(&mut recording, &bump, &mut words)?;
    let mut graph = recording.build()?;
    assert_eq!(
        queue.download(&words)?,
        [10, 20, 0, 0],
        "recording runs nothing"
    );
    // SAFETY: the steps stay within the buffer, of which the host has no slice.
    let mut replay = |queue| unsafe { graph.replay(queue) };
    replay(&queue)?;
    assert_eq!(queue.download(&words)?, [12, 22, 12, 22]);
    let gate = hold(&other)?;
    replay(&other)?;
    replay(&queue)?;
    drop((graph, gate));
    assert_eq!(queue.download(&words)?, [16, 26, 16, 26]);
    step(&mut &queue, &bump, &mut words)?;
    assert_eq!(queue.download(&words)?, [18, 28, 18, 28]);
    Ok(())
}

fn a_broken_capture_records_nothing() -> Result<()> {
    let ((device, queue, program), _context) = (gpu()?, CudaContext::new(0)?);
    let (bump, mut words) = (program.kernel("bump")?, queue.upload(&[10_u32, 20, 0, 0])?);
    let (mut recording, start) = (device.record_graph()?, words.device_address());
    // SAFETY: the range is the buffer's.
    let clear = |stream: *mut std::ffi::c_void| unsafe {
        result::memset_d8_async(start, 0, 16, stream.cast())
    };
    let waited = recording.with_native((&mut words,), |stream| {
        // SAFETY: the stream is live.
        clear(stream).and_then(|()| unsafe { result::stream::synchronize(stream.cast()) })
    });
    assert_error(
        &waited.unwrap_err(),
        ErrorKind::Driver,
        &["another library's calls", "CAPTURE_INVALIDATED"],
    );
    let unwound = panic::catch_unwind(AssertUnwindSafe(|| {
        recording.with_native((&mut words,), |stream| {
            panic::resume_unwind(Box::new(clear(stream).is_ok()));
        })
    }));
    assert_eq!(unwound.unwrap_err().downcast_ref(), Some(&true));
    step(&mut recording, &bump, &mut words)?;
    // SAFETY: the steps stay within the buffer, of which the host has no slice.
    unsafe { recording.build()?.replay(&queue) }?;
    assert_eq!(queue.download(&words)?, [12, 22, 12, 22]);
    Ok(())
}
