//! What batching must not change: errors, faults, and what another library sees.

use crate::{Case, assert_error, case, gpu, slow_launches};
use anyhow::Result;
use cudarc::driver::{CudaContext, CudaSlice, DevicePtr, result};
use offload::{Arguments, Buffer, ErrorKind, Grid, Kernel, Queue, RawPointer};

pub fn cases() -> Vec<Case> {
    vec![
        case!(giving_out_an_address_sends_what_is_noted, slow_launches),
        case!(giving_out_a_stream_sends_what_is_noted, slow_launches),
        case!(another_library_never_finds_its_memory_late, slow_launches),
        case!(memory_behind_a_stored_address_is_never_late, slow_launches),
        case!(a_refused_grid_is_the_launch_s_own_error, slow_launches),
        case!(a_fault_in_a_batch_names_its_kernels, slow_launches),
    ]
}

const LAUNCHES: u32 = 300;

/// Each kernel adds 1 to a word, which it finds in its own way.
const PTX: &str = "
.version 7.8
.target sm_60
.address_size 64
.visible .entry by_integer(.param .u64 word)
{
    .reg .u64 address;
    .reg .u32 value;
    ld.param.u64 address, [word];
    ld.u32 value, [address];
    add.u32 value, value, 1;
    st.u32 [address], value;
    ret;
}
.visible .entry by_struct(.param .align 8 .b8 fields[24])
{
    .reg .u64 address;
    .reg .u32 value;
    ld.param.u64 address, [fields+16];
    ld.u32 value, [address];
    add.u32 value, value, 1;
    st.u32 [address], value;
    ret;
}
.visible .entry by_table(.param .u64 table)
{
    .reg .u64 address;
    .reg .u32 value;
    ld.param.u64 address, [table];
    ld.u64 address, [address];
    ld.u32 value, [address];
    add.u32 value, value, 1;
    st.u32 [address], value;
    ret;
}
";

const CLUSTERED: &str = "
.version 7.8
.target sm_90
.address_size 64
.visible .entry pairs()
.reqnctapercluster 2
{
    ret;
}
";

fn kernel(queue: &Queue, ptx: &str, name: &str) -> Result<Kernel> {
    // SAFETY: it has no constructors.
    Ok(unsafe { queue.device().load(ptx.as_bytes()) }?.kernel(name)?)
}

/// Launches one work-item many times in a row.
fn often<A: Arguments>(queue: &Queue, kernel: &Kernel, arguments: impl Fn() -> A) -> Result<()> {
    // SAFETY: each case gives the one item a word.
    Ok((0..LAUNCHES)
        .try_for_each(|_| unsafe { queue.launch(kernel, Grid::new(1, 1), arguments()) })?)
}

/// Adds 1 to the first word of `counter` in each of so many `launches`.
pub fn bump_often(
    queue: &Queue,
    bump: &Kernel,
    counter: &mut Buffer<u32>,
    launches: u32,
) -> Result<()> {
    // SAFETY: there is a counter for the one item.
    Ok((0..launches)
        .try_for_each(|_| unsafe { queue.launch(bump, Grid::new(1, 1), (&mut *counter,)) })?)
}

/// The word at `address`, as a library reads it that waits for the whole device and knows nothing of us.
fn seen_by_others(context: &CudaContext, address: u64) -> Result<u32> {
    let mut word = [0];
    context.synchronize()?;
    // SAFETY: each case passes a live word.
    unsafe { result::memcpy_dtoh_async(&mut word, address, std::ptr::null_mut()) }?;
    context.synchronize()?;
    Ok(word[0])
}

fn giving_out_an_address_sends_what_is_noted() -> Result<()> {
    let ((_, queue, program), context) = (gpu()?, CudaContext::new(0)?);
    let (bump, mut counter) = (program.kernel("bump")?, queue.zeros::<u32>(1)?);
    for round in 1..=2 {
        bump_often(&queue, &bump, &mut counter, LAUNCHES)?;
        assert_eq!(
            seen_by_others(&context, counter.device_address())?,
            round * LAUNCHES
        );
    }
    Ok(())
}

fn giving_out_a_stream_sends_what_is_noted() -> Result<()> {
    let ((_, queue, program), context) = (gpu()?, CudaContext::new(0)?);
    let (bump, mut counter) = (program.kernel("bump")?, queue.zeros::<u32>(1)?);
    let address = counter.device_address();
    queue.set_batching(true);
    for round in 1..=2 {
        bump_often(&queue, &bump, &mut counter, LAUNCHES)?;
        if round == 1 {
            queue.native()?;
        }
        assert_eq!(seen_by_others(&context, address)?, round * LAUNCHES);
    }
    Ok(())
}

fn another_library_never_finds_its_memory_late() -> Result<()> {
    let ((device, queue, _), context) = (gpu()?, CudaContext::new(0)?);
    let stream = context.new_stream()?;
    let theirs: CudaSlice<u32> = stream.clone_htod(&[0])?;
    let address = theirs.device_ptr(&stream).0;
    let by_integer = kernel(&queue, PTX, "by_integer")?;
    let by_struct = kernel(&queue, PTX, "by_struct")?;
    assert_eq!(seen_by_others(&context, address)?, 0);
    often(&queue, &by_integer, || (RawPointer(address),))?;
    assert_eq!(seen_by_others(&context, address)?, LAUNCHES);
    often(&queue, &by_integer, || (address,))?;
    assert_eq!(seen_by_others(&context, address)?, 2 * LAUNCHES);
    often(&queue, &by_struct, || ([7 << 32 | 5, 0, address],))?;
    assert_eq!(seen_by_others(&context, address)?, 3 * LAUNCHES);
    // SAFETY: the slice outlives the buffer, and both libraries wait for each other's work.
    let mut adopted = unsafe { device.adopt_buffer::<u32>(address, 1, ()) }?;
    bump_often(&queue, &by_integer, &mut adopted, LAUNCHES)?;
    assert_eq!(seen_by_others(&context, address)?, 4 * LAUNCHES);
    Ok(queue.synchronize()?)
}

fn memory_behind_a_stored_address_is_never_late() -> Result<()> {
    let ((_, queue, _), context) = (gpu()?, CudaContext::new(0)?);
    let counter = queue.zeros::<u32>(1)?;
    let address = counter.device_address();
    let table = queue.upload(&[address])?;
    often(&queue, &kernel(&queue, PTX, "by_table")?, || (&table,))?;
    assert_eq!(seen_by_others(&context, address)?, LAUNCHES);
    Ok(())
}

fn a_refused_grid_is_the_launch_s_own_error() -> Result<()> {
    let (device, queue, _) = gpu()?;
    if device.target().processor() != "sm_90" {
        println!("skipped: this needs a GPU of compute capability 9.0");
        return Ok(());
    }
    let pairs = kernel(&queue, CLUSTERED, "pairs")?;
    // SAFETY: the kernel does nothing.
    let launch = |groups: u32| unsafe { queue.launch(&pairs, Grid::new(groups, 1), ()) };
    (0..LAUNCHES).try_for_each(|_| launch(2))?;
    assert_error(
        &launch(3).unwrap_err(),
        ErrorKind::InvalidArgument,
        &[
            "launching `pairs`",
            "along x is 3",
            "cluster size, which is 2",
        ],
    );
    Ok(queue.synchronize()?)
}

fn a_fault_in_a_batch_names_its_kernels() -> Result<()> {
    let (_, queue, program) = gpu()?;
    let (bump, by_table) = (program.kernel("bump")?, kernel(&queue, PTX, "by_table")?);
    let mut counter = queue.zeros::<u32>(1)?;
    let table = queue.upload(&[counter.device_address(), 4096])?;
    queue.set_batching(true);
    let mut work = || -> Result<()> {
        let [sound, faulting] = [table.slice(..1)?, table.slice(1..)?];
        often(&queue, &by_table, || (sound,))?;
        bump_often(&queue, &bump, &mut counter, LAUNCHES)?;
        often(&queue, &by_table, || (faulting,))?;
        Ok(queue.synchronize()?)
    };
    let error: offload::Error = work().unwrap_err().downcast()?;
    assert_error(
        &error,
        ErrorKind::DeviceLost,
        &["cuda:0 is lost", "ILLEGAL_ADDRESS", "`by_table`"],
    );
    Ok(())
}
