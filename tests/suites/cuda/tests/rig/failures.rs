//! Failing each driver call in turn.

use crate::stand_in::{configure, count, fail, falls_to};
use anyhow::Result;
use offload::{ErrorKind, Grid, Runtime};
use offload_suite_cuda::{Case, assert_error, case, gpu, kernels};

const OUT_OF_MEMORY: u32 = 2;
const ILLEGAL_ADDRESS: u32 = 700;
const FROM_THE_FUTURE: u32 = 4242;

pub fn cases() -> Vec<Case> {
    vec![
        case!(an_unknown_status_is_a_plain_error),
        case!(
            a_misaligned_allocation_is_refused_and_freed,
            |process, _| configure(process, &[("SKEW", "8")])
        ),
        Case::new("each_call_fails_with_an_unknown_status", || {
            fail_each_call(FROM_THE_FUTURE)
        }),
        Case::new("each_call_runs_out_of_memory", || {
            fail_each_call(OUT_OF_MEMORY)
        }),
        Case::new("each_call_loses_the_device", || {
            fail_each_call(ILLEGAL_ADDRESS)
        }),
    ]
}

/// Uses every kind of object on a runtime of its own. A wrong result panics.
pub fn whole_job() -> offload::Result<()> {
    const WORDS: usize = 150_000;
    let runtime = Runtime::new();
    let device = runtime.select("cuda:0")?;
    let (first, second, program) = (device.queue()?, device.queue()?, kernels(&device)?);
    let (affine, bump) = (program.kernel("affine")?, program.kernel("bump")?);
    assert_eq!(
        (bump.groups_per_unit(256, 0)?, bump.best_group_items(0)?),
        (8, 1024)
    );

    let start = first.record_timed()?;
    let mut large = first.upload(&vec![1_u32; WORDS])?;
    let mut registered = device.register(vec![2_u32; 4])?;
    let (mut pinned, mut managed) = (
        device.alloc_pinned::<u32>(4)?,
        device.alloc_managed::<u64>(2)?,
    );
    second.fill(&mut managed, 0x4_0000_0003)?;
    // SAFETY: there are 4 words for the 4 items.
    unsafe { second.launch(&bump, Grid::new(1, 4), (&mut large,)) }?;
    second.call_host(|| ())?;
    first.copy(&mut pinned, &registered)?;

    let mut recording = device.record_graph()?;
    recording.fill(large.slice_mut(4..8)?, 5)?;
    recording.copy(large.slice_mut(8..12)?, &pinned)?;
    let step = recording.launch(
        &affine,
        Grid::new(1, 4),
        (&mut registered, &managed, 1_u32, 0_u32, 4_u32),
    )?;
    let mut graph = recording.build()?;
    graph.set_argument(step, 2, 10_u32)?;
    // SAFETY: there are 4 words for the 4 items, and the host holds no slice.
    unsafe { graph.replay(&first) }?;
    first.record_timed()?.elapsed_since(&start)?;

    let far = runtime.select("cuda:1")?.queue()?;
    let mut table = far.zeros::<u32>(4)?;
    far.copy(&mut table, &program.global::<u32>("table")?)?;
    assert_eq!(
        far.download_async(&table)?.wait()?.as_slice()?,
        [10, 20, 30, 40]
    );
    let result: Vec<u32> = second.download(&large)?;
    assert_eq!(result[..12], [2, 2, 2, 2, 5, 5, 5, 5, 2, 2, 2, 2]);
    assert!(result[12..].iter().all(|&word| word == 1));
    assert_eq!(registered.into_vec()?, [30, 40, 30, 40]);
    Ok(())
}

fn fail_each_call(status: u32) -> Result<()> {
    let mut errors: u64 = 0;
    for nth in 1.. {
        let abandoned = count("abandoned");
        fail(nth, status);
        // A thread of its own starts with no context, as the first did.
        let outcome = std::thread::spawn(whole_job).join().unwrap();
        assert!(
            falls_to("live", 0),
            "call {nth} left {} objects after {outcome:?}",
            count("live")
        );
        assert_eq!(count("misuses"), 0, "call {nth}");
        let excused = match status {
            // A lost context frees nothing until it is released.
            ILLEGAL_ADDRESS => u64::MAX,
            // One object, or a graph's two, cannot be freed if the context cannot be entered.
            _ => 2 * count("failed cuCtx"),
        };
        assert!(
            count("abandoned") - abandoned <= excused,
            "call {nth} leaked after {outcome:?}"
        );
        if count("failed cu") == 0 {
            assert!(
                errors > nth / 3,
                "only {errors} of {nth} failures were reported"
            );
            return Ok(outcome?);
        }
        if let Err(error) = outcome {
            assert!(
                error.to_string().contains(&status.to_string()),
                "call {nth} gave {error:?}"
            );
            errors += 1;
        }
    }
    unreachable!("a job makes only so many calls")
}

fn an_unknown_status_is_a_plain_error() -> Result<()> {
    let (_, queue, program) = gpu()?;
    let (mut counter, bump) = (queue.zeros::<u32>(1)?, program.kernel("bump")?);
    // SAFETY: there is one counter for the one item.
    let mut launch = || unsafe { queue.launch(&bump, Grid::new(1, 1), (&mut counter,)) };
    fail(2, FROM_THE_FUTURE);
    assert_error(
        &launch().unwrap_err(),
        ErrorKind::Driver,
        &["cuLaunchKernel", "unknown status 4242"],
    );
    launch()?;
    assert_eq!(queue.download(&counter)?, [1]);
    Ok(())
}

fn a_misaligned_allocation_is_refused_and_freed() -> Result<()> {
    let error = offload::Device::select("cuda:0")?
        .alloc::<u8>(100)
        .unwrap_err();
    assert_error(&error, ErrorKind::Driver, &["multiple of 256"]);
    assert!(count("cuMemAlloc") > 0);
    assert_eq!(count("cuMemFree"), count("cuMemAlloc"));
    Ok(())
}
