//! All handles of one variable are ordered against each other.

use crate::harness::{STALL, Subject, while_held};
use offload::Result;
use std::thread;

cases![
    a_write_to_a_variable_is_seen_through_the_next_handle,
    a_write_to_a_variable_waits_for_a_read_through_another_handle,
    two_threads_write_one_variable,
];

fn a_write_to_a_variable_is_seen_through_the_next_handle(t: &Subject) -> Result<()> {
    let (program, other) = (t.program()?, t.device.queue()?);
    let mut out = t.device.alloc::<u32>(1)?;
    for (value, is_kept) in [(7_u32, true), (8, false)] {
        while_held(&t.queue, || {
            let mut first = program.global::<u32>("counter")?;
            t.queue.fill(&mut first, value)?;
            let _kept = is_kept.then_some(first);
            other.copy(&mut out, &program.global::<u32>("counter")?)?;
            thread::sleep(STALL);
            Ok(())
        })?;
        assert_eq!(other.download(&out)?, [value]);
    }
    Ok(())
}

fn a_write_to_a_variable_waits_for_a_read_through_another_handle(t: &Subject) -> Result<()> {
    let (program, other) = (t.program()?, t.device.queue()?);
    let mut out = t.device.alloc::<u32>(4)?;
    while_held(&t.queue, || {
        t.queue.copy(&mut out, &program.global::<u32>("table")?)?;
        other.fill(&mut program.global::<u8>("table")?, 0)?;
        thread::sleep(STALL);
        Ok(())
    })?;
    assert_eq!(t.queue.download(&out)?, [10, 20, 30, 40]);
    assert_eq!(t.queue.download(&program.global::<u32>("table")?)?, [0; 4]);
    Ok(())
}

fn two_threads_write_one_variable(t: &Subject) -> Result<()> {
    let (device, program) = (&t.device, t.program()?);
    let write_and_read = |value: u32| {
        let (queue, mut variable) = (device.queue()?, program.global::<u32>("zeroed")?);
        for _ in 0..100 {
            queue.write(&mut variable, &[value; 8])?;
            let found = queue.download(&variable)?;
            assert!(found == [1; 8] || found == [u32::MAX; 8], "{found:?}");
        }
        Ok(())
    };
    thread::scope(|scope| {
        let second = scope.spawn(|| write_and_read(u32::MAX));
        write_and_read(1).and(second.join().expect("the thread's checks hold"))
    })
}
