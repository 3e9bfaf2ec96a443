//! The constructors and destructors of `lifetime.c`.

use crate::{Case, Files, Needs, Subject, cases};
use offload::{Buffer, Grid, Program, Queue, Result};
use std::time::{Duration, Instant};

const IMAGES: Files = Files {
    amd: &["lifetime.co"],
    nvidia: &["lifetime.ptx", "lifetime.cubin"],
};

pub const CASES: &[&[Case]] = &[&cases![IMAGES, Needs::FullDevice;
    constructors_and_destructors_run_in_order,
    unloading_destroys_a_program_whose_work_was_only_polled,
    a_dropped_program_is_destroyed_after_its_work,
]];

/// The number to which the program's destructors will add their digits.
fn watch(program: &Program, queue: &Queue) -> Result<Buffer<u32>> {
    let number = queue.zeros::<u32>(1)?;
    queue.write(
        &mut program.global::<u64>("destroyed")?,
        &[number.device_address()],
    )?;
    queue.synchronize()?;
    Ok(number)
}

pub fn constructors_and_destructors_run_in_order(subject: &Subject) -> Result<()> {
    let (program, queue) = subject.load()?;
    assert_eq!(program.initial_value::<u32>("constructed")?, 0);
    assert_eq!(
        queue.download(&program.global::<u32>("constructed")?)?,
        [123]
    );
    assert_eq!(Vec::from_iter(program.kernel_names()), ["mark"]);
    assert_eq!(program.warnings().count(), 0);
    let number = watch(&program, &queue)?;
    program.unload()?;
    assert_eq!(queue.download(&number)?, [456]);
    Ok(())
}

fn unloading_destroys_a_program_whose_work_was_only_polled(subject: &Subject) -> Result<()> {
    let (program, queue) = subject.load()?;
    let (number, other) = (watch(&program, &queue)?, program.device().queue()?);
    // SAFETY: it writes to `number`, which outlives it.
    unsafe { other.launch(&program.kernel("mark")?, Grid::new(1, 1), ()) }?;
    let event = other.record()?;
    while !event.is_finished()? {
        std::thread::yield_now();
    }
    program.unload()?;
    assert_eq!(queue.download(&number)?, [9456]);
    Ok(())
}

fn a_dropped_program_is_destroyed_after_its_work(subject: &Subject) -> Result<()> {
    let (program, queue) = subject.load()?;
    let number = watch(&program, &queue)?;
    // SAFETY: it writes to `number`, which outlives it.
    unsafe { queue.launch(&program.kernel("mark")?, Grid::new(1, 1), ()) }?;
    drop(program);
    // The destructors may run on another thread.
    let give_up = Instant::now() + Duration::from_secs(60);
    while queue.download(&number)?[0] < 1000 && Instant::now() < give_up {
        std::thread::sleep(Duration::from_millis(5));
    }
    assert_eq!(queue.download(&number)?, [9456]);
    Ok(())
}
