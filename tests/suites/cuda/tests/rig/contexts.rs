//! Two GPUs, and contexts that other libraries make current.

use crate::stand_in::{calls_in, configure, count, falls_to};
use anyhow::Result;
use cudarc::driver::{CudaContext, result};
use offload::{Device, ErrorKind, Grid, Runtime};
use offload_suite_cuda::{Case, assert_error, case, gpu, hold_in_driver, kernels};

pub fn cases() -> Vec<Case> {
    vec![
        case!(a_foreign_context_stays_current),
        case!(a_stream_of_another_context_is_refused),
        case!(a_copy_between_gpus_is_one_ordered_call),
        case!(a_buffer_outlives_both_devices),
        case!(a_gpu_without_an_image_spares_the_other, |process, _| {
            configure(process, &[("FIRST_MAJOR", "3")])
        }),
    ]
}

fn a_foreign_context_stays_current() -> Result<()> {
    let (_, queue, program) = gpu()?;
    let (mut counter, bump) = (queue.zeros::<u32>(1)?, program.kernel("bump")?);
    let foreign = CudaContext::new(1)?;
    for (current, total) in [(Some(foreign.cu_ctx()), 1), (None, 2)] {
        // SAFETY: the context is live or null, and there is one counter for the one item.
        unsafe {
            result::ctx::set_current(current.unwrap_or_default())?;
            queue.launch(&bump, Grid::new(1, 1), (&mut counter,))?;
        }
        assert_eq!(queue.download(&counter)?, [total]);
        assert_eq!(
            result::ctx::get_current()? == Some(foreign.cu_ctx()),
            current.is_some()
        );
    }
    assert_eq!(count("cuCtxPush"), count("cuCtxPop"));
    Ok(())
}

fn a_stream_of_another_context_is_refused() -> Result<()> {
    let device = Device::select("cuda:0")?;
    let stream = CudaContext::new(1)?.new_stream()?;
    // SAFETY: each is a stream that outlives its queue.
    let adopt = |stream: usize| unsafe { device.adopt_queue(stream as *mut _) };
    let foreign = adopt(stream.cu_stream() as usize).unwrap_err();
    assert_error(&foreign, ErrorKind::InvalidArgument, &["primary context"]);
    assert_error(
        &adopt(2).unwrap_err(),
        ErrorKind::InvalidArgument,
        &["CU_STREAM_PER_THREAD"],
    );
    for default_stream in [0, 1] {
        let queue = adopt(default_stream)?;
        assert_eq!(queue.download(&queue.upload(&[6_u8])?)?, [6]);
    }
    Ok(())
}

fn a_copy_between_gpus_is_one_ordered_call() -> Result<()> {
    let (near, far) = (
        Device::select("cuda:0")?.queue()?,
        Device::select("cuda:1")?.queue()?,
    );
    let (mut from, mut to) = (near.zeros::<u32>(3)?, far.zeros::<u32>(3)?);
    for (queue, value) in [(&near, 1), (&far, 2), (&far, 3)] {
        let gate = hold_in_driver(&near)?;
        near.fill(&mut from, value)?;
        assert_eq!(
            calls_in(["cuMemcpy"], || Ok(queue.copy(&mut to, &from)?))?,
            [1]
        );
        drop(gate);
        assert_eq!(far.download(&to)?, [value; 3]);
    }
    assert_eq!(count("cuCtxEnablePeerAccess"), 2);
    Ok(())
}

fn a_gpu_without_an_image_spares_the_other() -> Result<()> {
    let (old, new) = (Device::select("cuda:0")?, Device::select("cuda:1")?);
    let (queue, bump) = (new.queue()?, kernels(&new)?.kernel("bump")?);
    let mut counter = queue.upload(&[6_u32])?;
    assert_error(
        &kernels(&old).unwrap_err(),
        ErrorKind::DoesNotFit,
        &["cuda:0", "sm_30"],
    );
    // SAFETY: there is one counter for the one item.
    unsafe { queue.launch(&bump, Grid::new(1, 1), (&mut counter,)) }?;
    assert_eq!(queue.download(&counter)?, [7]);
    Ok(())
}

fn a_buffer_outlives_both_devices() -> Result<()> {
    let runtime = Runtime::new();
    let (near, far) = (runtime.select("cuda:0")?, runtime.select("cuda:1")?);
    let mut buffer = far.alloc::<u32>(3)?;
    let queue = near.queue()?;
    queue.copy(&mut buffer, &queue.upload(&[1_u32, 2, 3])?)?;
    assert_eq!(far.queue()?.download(&buffer)?, [1, 2, 3]);
    drop((queue, near, far, runtime));
    std::thread::spawn(move || drop(buffer))
        .join()
        .expect("a drop does not panic");
    assert!(falls_to("live", 0) && count("misuses") == 0);
    Ok(())
}
