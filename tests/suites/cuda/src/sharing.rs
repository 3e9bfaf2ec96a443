//! Living in one process with cudarc.

use crate::{Case, assert_error, case, gpu, hold};
use anyhow::Result;
use cudarc::driver::{CudaContext, CudaSlice, DevicePtr, result};
use offload::{Device, ErrorKind, Grid};
use std::time::Duration;

pub fn cases() -> Vec<Case> {
    vec![
        case!(cudarc_uses_our_buffer_and_stream),
        case!(we_use_cudarcs_buffer_and_stream),
        case!(an_adopted_slice_is_ordered_after_cudarcs_work),
        case!(lent_memory_is_ordered_against_other_queues),
        case!(a_conversion_refuses_another_gpu_or_stream),
        case!(a_write_has_consumed_a_slice_that_the_driver_knows),
    ]
}

fn cudarc_uses_our_buffer_and_stream() -> Result<()> {
    let (device, queue, program) = gpu()?;
    let _context = CudaContext::new(0)?;
    let (mut data, bump) = (queue.upload(&[1_u32, 2, 3, 4])?, program.kernel("bump")?);
    let (address, other) = (data.device_address(), device.queue()?);
    let gate = hold(&queue)?;
    // SAFETY: the range is the buffer's first half, and there is one counter for each item.
    unsafe {
        let clear =
            |stream: *mut std::ffi::c_void| result::memset_d8_async(address, 0, 8, stream.cast());
        queue.with_native((&mut data,), clear)??;
        other.launch(&bump, Grid::new(1, 4), (&mut data,))?;
    }
    drop(gate);
    assert_eq!(other.download(&data)?, [1, 1, 4, 5]);
    Ok(())
}

fn we_use_cudarcs_buffer_and_stream() -> Result<()> {
    let stream = CudaContext::new(0)?.new_stream()?;
    let theirs: CudaSlice<u32> = stream.clone_htod(&[10, 20, 30])?;
    let (device, _, program) = gpu()?;
    // SAFETY: the stream and the memory outlive their wrappers, and all work is on that stream.
    unsafe {
        let queue = device.adopt_queue(stream.cu_stream().cast())?;
        assert_eq!(queue.native()?, stream.cu_stream().cast());
        let mut ours = device.adopt_buffer::<u32>(theirs.device_ptr(&stream).0, 3, ())?;
        queue.launch(&program.kernel("bump")?, Grid::new(1, 3), (&mut ours,))?;
    }
    device.synchronize()?;
    assert_eq!(stream.clone_dtoh(&theirs)?, [11, 21, 31]);
    Ok(())
}

fn an_adopted_slice_is_ordered_after_cudarcs_work() -> Result<()> {
    let (device, queue, program) = gpu()?;
    let (other, bump) = (device.queue()?, program.kernel("bump")?);
    let context = CudaContext::new(0)?;
    let (home, elsewhere) = (context.new_stream()?, context.new_stream()?);
    let source: CudaSlice<u32> = home.clone_htod(&[10, 20, 30])?;
    for writer in [&home, &elsewhere] {
        let mut theirs: CudaSlice<u32> = home.alloc_zeros(3)?;
        // SAFETY: the stream outlives its queue, cudarc tracks the copy, and each item has a counter.
        unsafe {
            let writers_queue = device.adopt_cudarc_stream(writer)?;
            writers_queue.call_host(|| std::thread::sleep(Duration::from_millis(100)))?;
            writer.memcpy_dtod(&source, &mut theirs)?;
            let mut ours = queue.adopt_cudarc_slice(theirs)?;
            other.launch(&bump, Grid::new(1, 3), (&mut ours,))?;
            assert_eq!(other.download(&ours)?, [11, 21, 31]);
        }
    }
    Ok(())
}

fn lent_memory_is_ordered_against_other_queues() -> Result<()> {
    let (device, queue, program) = gpu()?;
    let (producer, consumer) = (device.queue()?, device.queue()?);
    let (context, bump) = (CudaContext::new(0)?, program.kernel("bump")?);
    let (mut x, mut y) = (queue.upload(&[1_u32, 2, 3])?, queue.zeros::<u32>(4)?);
    device.synchronize()?;
    let gate = hold(&producer)?;
    // SAFETY: the queue outlives the stream, the copy is on that stream, and each item has a counter.
    unsafe {
        producer.launch(&bump, Grid::new(1, 3), (&mut x,))?;
        let (stream, tail) = (queue.as_cudarc_stream(&context)?, y.slice_mut(1..)?);
        queue.lend_to_cudarc(&stream, &x, |x| {
            queue.lend_to_cudarc_mut(&stream, tail, |tail| stream.memcpy_dtod(x, tail))
        })???;
        consumer.launch(&bump, Grid::new(1, 4), (&mut y,))?;
    }
    drop(gate);
    assert_eq!(consumer.download(&y)?, [1, 3, 4, 5]);
    Ok(())
}

fn a_conversion_refuses_another_gpu_or_stream() -> Result<()> {
    let (_, queue, _) = gpu()?;
    let (stream, data) = (CudaContext::new(0)?.new_stream()?, queue.zeros::<u32>(1)?);
    let mut strangers = Device::all();
    strangers.retain(|device| *device != queue.device());
    // SAFETY: every call is refused before it uses its arguments.
    unsafe {
        let error = queue.lend_to_cudarc(&stream, &data, |_| ()).unwrap_err();
        assert_error(&error, ErrorKind::InvalidArgument, &["not this queue's"]);
        for device in strangers {
            let (queue, slice) = (device.queue()?, stream.alloc_zeros::<u32>(1)?);
            for error in [
                device.adopt_cudarc_stream(&stream).unwrap_err(),
                queue.as_cudarc_stream(stream.context()).unwrap_err(),
                queue.adopt_cudarc_slice(slice).unwrap_err(),
            ] {
                assert_error(&error, ErrorKind::InvalidArgument, &["primary context"]);
            }
        }
    }
    Ok(())
}

/// The driver reads ordinary memory at once, but pinned and managed memory only when the copy runs.
fn a_write_has_consumed_a_slice_that_the_driver_knows() -> Result<()> {
    let (device, queue, _) = gpu()?;
    let (mut pinned, mut managed) = (
        device.alloc_pinned::<u32>(4)?,
        device.alloc_managed::<u32>(4)?,
    );
    let mut theirs = [0_u32; 4];
    let mut targets = [queue.zeros::<u32>(4)?, queue.zeros(4)?, queue.zeros(4)?];
    let _context = CudaContext::new(0)?;
    let address = theirs.as_mut_ptr().cast();
    // SAFETY: the array is unregistered before it goes.
    unsafe { cudarc::driver::sys::cuMemHostRegister_v2(address, 16, 3) }.result()?;
    let sources: [&mut [u32]; 3] = [pinned.as_mut_slice()?, managed.as_mut_slice()?, &mut theirs];
    // A pause, where a gate would hang a runtime that rightly chose to wait.
    queue.call_host(|| std::thread::sleep(Duration::from_millis(200)))?;
    for (target, source) in targets.iter_mut().zip(sources) {
        source.fill(1);
        queue.write(target, source)?;
        source.fill(2);
    }
    for target in &targets {
        assert_eq!(queue.download(target)?, [1; 4]);
    }
    // SAFETY: it was registered above.
    Ok(unsafe { cudarc::driver::sys::cuMemHostUnregister(address) }.result()?)
}
