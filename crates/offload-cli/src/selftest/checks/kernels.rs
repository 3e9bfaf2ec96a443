//! Loading, and what a single launch can do.

use super::compare::{Checked, Stop, same, words};
use super::subject::{MAIN, Subject, damaged};
use offload::image::Format;
use offload::{Backend, Grid, Program, Queue};

pub fn load(subject: &Subject) -> Checked {
    let program = subject.program()?;
    program.kernel("describe")?;
    subject.findings.borrow_mut().image = program.images().next().map(|image| {
        let format = image.format.map(|it| it.to_string()).unwrap_or_default();
        format!("{format} {}", image.target).trim().into()
    });
    Ok(())
}

pub fn launch(subject: &Subject) -> Checked {
    describe(&subject.queue, subject.program()?)
}

pub fn shared_memory(subject: &Subject) -> Checked {
    rotate(&subject.queue, subject.program()?)
}

/// Runs kernels from their SPIR-V, which our own compiler translates for the device.
pub fn spirv(subject: &Subject) -> Checked {
    if subject.device.backend() == Backend::LevelZero {
        let reason = "Intel's driver compiles SPIR-V itself, as in the other checks";
        return Err(Stop::Skip(reason.into()));
    }
    let file = MAIN.unpack()?;
    let contents = offload::image::read(&file).map_err(damaged)?;
    let image = (contents.images().iter()).find(|image| image.format() == Format::Spirv);
    let image = image.ok_or_else(|| damaged("they have no SPIR-V"))?;
    // SAFETY: the image is ours, and runs nothing when it loads.
    let program = unsafe { subject.device.load(&image.bytes().map_err(damaged)?) }?;
    describe(&subject.queue, &program)?;
    rotate(&subject.queue, &program)?;
    lanes(subject, &program)?;
    Ok(program.unload()?)
}

/// A grid of three dimensions, with arguments of every size.
fn describe(queue: &Queue, program: &Program) -> Checked {
    let (groups, size): ([u32; 3], [u32; 3]) = ([3, 5, 2], [8, 2, 4]);
    let [width, height, depth] = [0, 1, 2].map(|axis| groups[axis] * size[axis]);
    let expected = Vec::from_iter((0..width * height * depth).map(|i| {
        let place = [i % width, i / width % height, i / width / height];
        let digits = |axis: usize| (place[axis] / size[axis]) << 4 | (place[axis] % size[axis]);
        digits(0) << 16 | digits(1) << 8 | digits(2)
    }));
    let mut ids = queue.upload(&vec![u32::MAX; expected.len()])?;
    let mut given = queue.upload(&[u32::MAX; 14])?;
    let (wide, triple) = (7_u64 << 32 | 6, [11_u32, 12, 13]);
    let arguments = (
        201_u8, &mut ids, 60_001_u16, wide, triple, 2.25_f32, &mut given,
    );
    // SAFETY: the kernel writes one id for each item, and 14 words of `given`.
    unsafe {
        queue.launch(
            &program.kernel("describe")?,
            Grid::new(groups, size),
            arguments,
        )
    }?;
    let arguments = [&[201, 60_001, 6, 7, 9][..], &triple, &groups, &size].concat();
    same(
        "the arguments and sizes",
        &queue.download(&given)?,
        &arguments,
    )?;
    same("the items' ids", &queue.download(&ids)?, &expected)
}

fn rotate(queue: &Queue, program: &Program) -> Checked {
    const ROUNDS: usize = 8;
    let data = words(4 * 256, 6);
    let mut buffer = queue.upload(&data)?;
    let grid = Grid::new(4, 256).shared_bytes(256 * 4);
    // SAFETY: each item uses its own word of the buffer, and one of dynamic shared memory.
    unsafe {
        queue.launch(
            &program.kernel("rotate")?,
            grid,
            (&mut buffer, ROUNDS as u32),
        )
    }?;
    let mut expected = Vec::from_iter(data.iter().map(|word| word.wrapping_add(ROUNDS as u32)));
    for group in expected.chunks_mut(256) {
        group.rotate_left(ROUNDS * (65 + 2) % 256);
    }
    same(
        "words passed within groups",
        &queue.download(&buffer)?,
        &expected,
    )
}

pub fn private_memory(subject: &Subject) -> Checked {
    let (queue, kernel) = (&subject.queue, subject.kernel("look_up")?);
    let data = words(512, 7);
    let mut buffer = queue.upload(&data)?;
    // SAFETY: each item uses its own word, and its table has 64.
    unsafe { queue.launch(&kernel, Grid::new(4, 128), (&mut buffer, 64_u32)) }?;
    let expected = Vec::from_iter(data.iter().map(|it| it.wrapping_add((it % 64).pow(2))));
    same(
        "words from the items' tables",
        &queue.download(&buffer)?,
        &expected,
    )
}

pub fn subgroups(subject: &Subject) -> Checked {
    lanes(subject, subject.program()?)
}

fn lanes(subject: &Subject, program: &Program) -> Checked {
    const ITEMS: usize = 256;
    type Model = fn(&[u32], usize) -> u32;
    fn sum(values: &[u32]) -> u32 {
        values.iter().copied().fold(0, u32::wrapping_add)
    }
    fn ballot(values: &[u32]) -> u64 {
        (values.iter().rev()).fold(0, |bits, value| bits << 1 | u64::from(value & 1))
    }
    // Each gives a lane's result from its subgroup's values, in the order in which the kernel writes.
    let models: [(&str, Model); 7] = [
        ("the subgroup's size", |values, _| values.len() as u32),
        ("the lane", |_, lane| lane as u32),
        ("a shuffle", |values, lane| values[lane ^ 17]),
        ("a ballot's low half", |values, _| ballot(values) as u32),
        ("a ballot's high half", |values, _| {
            (ballot(values) >> 32) as u32
        }),
        ("a sum", |values, _| sum(values)),
        ("a scan", |values, lane| sum(&values[..=lane])),
    ];
    let (device, queue) = (&subject.device, &subject.queue);
    // Only AMD's own code has the lanes of the hardware. Our SPIR-V asks for 32 on every device.
    let is_amd_code = program.images().any(|it| it.format == Some(Format::Amdgpu));
    let has_wide_waves = is_amd_code && device.info().warp_size == 64;
    let size = if has_wide_waves { 64 } else { 32 };
    let data = words(ITEMS, 8);
    let input = queue.upload(&data)?;
    let mut results = queue.upload(&[u32::MAX; 7 * ITEMS])?;
    let grid = Grid::cover(ITEMS, 128);
    // SAFETY: each item reads one word, and writes seven.
    unsafe { queue.launch(&program.kernel("lanes")?, grid, (&input, &mut results)) }?;
    for ((what, model), found) in models.iter().zip(queue.download(&results)?.chunks(ITEMS)) {
        let expected = (0..ITEMS).map(|i| model(&data[i - i % size..][..size], i % size));
        same(what, found, &Vec::from_iter(expected))?;
    }
    Ok(())
}

pub fn variables(subject: &Subject) -> Checked {
    let (queue, kernel) = (&subject.queue, subject.kernel("increase")?);
    let mut counter = subject.program()?.global::<u32>("counter")?;
    same("the first value", &queue.download(&counter)?, &[41])?;
    let mut seen = queue.upload(&[0_u32])?;
    for value in [1000, 2000_u32] {
        queue.write(&mut counter, &[value])?;
        // SAFETY: the one item writes one word, and the variable is used only on this queue.
        unsafe { queue.launch(&kernel, Grid::new(1, 1), (&mut seen, 5_u32)) }?;
        same("what the host wrote", &queue.download(&seen)?, &[value])?;
        same(
            "what the kernel wrote",
            &queue.download(&counter)?,
            &[value + 5],
        )?;
    }
    Ok(())
}
