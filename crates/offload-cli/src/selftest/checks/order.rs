//! Whether each piece of work sees what the one before it wrote.
//!
//! A missing fence or cache flush shows only now and then, so these checks have many rounds. They
//! reuse small buffers, whose old contents stay in the device's caches.

use super::compare::{Checked, Stop, advanced, same, words};
use super::subject::{Advance, Subject};
use offload::{HostBuffer, PrefetchTo};

const LENGTH: usize = 1024;
const ROUNDS: u32 = 100;

/// Many launches with no wait between them, which are more than a driver's ring holds.
pub fn burst(subject: &Subject) -> Checked {
    let (queue, advance) = (&subject.queue, subject.advance()?);
    let mut expected = words(96, 9);
    let (mut from, mut to) = (queue.upload(&expected)?, queue.alloc(expected.len())?);
    let addends = 0..1500;
    for addend in addends.clone() {
        advance.launch(queue, &from, &mut to, addend)?;
        std::mem::swap(&mut from, &mut to);
    }
    addends.for_each(|addend| expected = advanced(&expected, addend));
    same(
        "the last launch's words",
        &queue.download(&from)?,
        &expected,
    )
}

pub fn between_queues(subject: &Subject) -> Checked {
    let (first, second) = (&subject.queue, &subject.device.queue()?);
    let advance = subject.advance()?;
    let mut expected = words(LENGTH, 10);
    let (mut one, mut other) = (first.upload(&expected)?, first.alloc(LENGTH)?);
    for round in 0..ROUNDS {
        advance.launch(first, &one, &mut other, round)?;
        // In the other rounds, the runtime must find by itself that the queues share the buffers.
        if round % 2 == 0 {
            second.wait_for(&first.record()?)?;
        }
        advance.launch(second, &other, &mut one, 1)?;
    }
    (0..ROUNDS).for_each(|round| expected = advanced(&advanced(&expected, round), 1));
    same(
        "words that two queues took turns on",
        &first.download(&one)?,
        &expected,
    )
}

pub fn between_kernels_and_copies(subject: &Subject) -> Checked {
    let (queue, advance) = (&subject.queue, subject.advance()?);
    let mut expected = words(LENGTH, 11);
    let (mut input, mut output) = (queue.upload(&expected)?, queue.alloc(LENGTH)?);
    let mut pinned = subject.device.alloc_pinned(LENGTH)?;
    for round in 0..ROUNDS {
        advance.launch(queue, &input, &mut output, round)?;
        queue.copy(&mut pinned, &output)?;
        queue.copy(&mut input, &pinned)?;
        advance.launch(queue, &input, &mut output, 1)?;
        queue.copy(&mut input, &output)?;
        queue.fill(input.slice_mut(round as usize..=round as usize)?, round)?;
    }
    for round in 0..ROUNDS {
        expected = advanced(&advanced(&expected, round), 1);
        expected[round as usize] = round;
    }
    same(
        "words after kernels, copies and fills",
        &queue.download(&input)?,
        &expected,
    )?;

    for round in 0..ROUNDS / 2 {
        let data = words(LENGTH, 100 + round);
        queue.write(&mut input, &data)?;
        advance.launch(queue, &input, &mut output, round)?;
        let what = format_args!("an upload, a kernel and a download in round {round}");
        same(what, &queue.download(&output)?, &advanced(&data, round))?;
    }
    Ok(())
}

pub fn graph(subject: &Subject) -> Checked {
    let (queue, advance) = (&subject.queue, subject.advance()?);
    let mut expected = words(LENGTH, 12);
    let (mut input, mut output) = (queue.upload(&expected)?, queue.alloc::<u32>(LENGTH)?);
    let mut recording = subject.device.record_graph()?;
    let arguments = (&input, &mut output, 0_u32, LENGTH as u32);
    let launch = recording.launch(&advance.0, Advance::grid(LENGTH), arguments)?;
    recording.fill(output.slice_mut(..4)?, 77)?;
    recording.copy(&mut input, &output)?;
    let mut graph = recording.build()?;
    for addend in 1..=10_u32 {
        graph.set_argument(launch, 2, addend)?;
        // SAFETY: the kernel stays within both buffers, which nothing else uses meanwhile.
        unsafe { graph.replay(queue) }?;
        expected = advanced(&expected, addend);
        expected[..4].fill(77);
    }
    same("words after ten runs", &queue.download(&input)?, &expected)
}

pub fn pinned(subject: &Subject) -> Checked {
    let mut buffer = subject.device.alloc_pinned(LENGTH)?;
    between_host_and_kernels(subject, &mut buffer, 200)
}

pub fn managed(subject: &Subject) -> Checked {
    let mut buffer = subject.device.alloc_managed(LENGTH)?;
    subject.queue.prefetch(&buffer, PrefetchTo::Device)?;
    between_host_and_kernels(subject, &mut buffer, 300)
}

pub fn registered(subject: &Subject) -> Checked {
    let (queue, data) = (&subject.queue, words(LENGTH, 13));
    let mut buffer = (subject.device.register(data.clone())).map_err(|refused| refused.error)?;
    let mut on_device = queue.alloc(LENGTH)?;
    queue.copy(&mut on_device, &buffer)?;
    same("a copy from it", &queue.download(&on_device)?, &data)?;
    let data = words(LENGTH, 14);
    queue.write(&mut on_device, &data)?;
    queue.copy(&mut buffer, &on_device)?;
    same("a copy to it", buffer.as_slice()?, &data)?;
    match between_host_and_kernels(subject, &mut buffer, 400) {
        Err(Stop::Error(error)) => Err(error.context("copies work, but in a kernel").into()),
        other => other,
    }?;
    let last = buffer.as_slice()?.to_vec();
    same("the vector that it gave back", &buffer.into_vec()?, &last)
}

/// The host and kernels take turns on memory that both reach.
fn between_host_and_kernels(subject: &Subject, buffer: &mut HostBuffer<u32>, seed: u32) -> Checked {
    let (queue, advance) = (&subject.queue, subject.advance()?);
    let mut on_device = queue.alloc(LENGTH)?;
    for round in 0..ROUNDS / 2 {
        let data = words(LENGTH, seed + round);
        buffer.as_mut_slice()?.copy_from_slice(&data);
        advance.launch(queue, buffer, &mut on_device, round)?;
        advance.launch(queue, &on_device, buffer, 1)?;
        let what = format_args!("words that kernels read and wrote in round {round}");
        same(
            what,
            buffer.as_slice()?,
            &advanced(&advanced(&data, round), 1),
        )?;
    }
    Ok(())
}
