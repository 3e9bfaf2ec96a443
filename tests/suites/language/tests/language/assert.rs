//! `assert`: the error's text, and which queue and which launch get it.

use crate::harness::Subject;
use crate::printf::{kernel_with_small_ring, printed_and_noted};
use offload::{Backend, ErrorKind, Grid, Queue, Result};

cases![
    a_failure_names_its_place_and_spares_the_device,
    all_failed_items_are_counted,
    only_the_queue_that_failed_hears_of_it,
    a_failure_lies_at_its_launch_and_reaches_readers,
    a_graph_fails_its_queue,
    more_failed_launches_than_slots_report_one_of_them,
    a_full_printf_buffer_costs_no_assertion,
    the_other_items_pass_a_barrier,
    cuda_source_asserts_in_templates_and_called_functions,
    ndebug_removes_assertions,
];

/// The text of a failed assertion, without the device's name.
#[track_caller]
fn failure<T>(outcome: Result<T>) -> String {
    let error = outcome.err().expect("an assertion has failed");
    assert_eq!(error.kind(), ErrorKind::AssertionFailed, "{error}");
    error.to_string().split_once(": ").unwrap().1.into()
}

const NOT_POSITIVE: &str = "assertion `value > 0` failed at messages.c:100 in `int checked(int)`";

/// The text for one failed item of a grid that has a single group.
fn not_positive(kernel: &str, item: usize) -> String {
    format!("{NOT_POSITIVE}, in item ({item}, 0, 0) of group (0, 0, 0) of kernel `{kernel}`")
}

fn launch_boxed(subject: &Subject, queue: &Queue, fields: [i32; 3]) -> Result<()> {
    let kernel = subject.kernel("messages", "boxed")?;
    // SAFETY: the kernel uses no memory.
    unsafe { queue.launch(&kernel, Grid::new(1, 1), (fields,)) }
}

fn a_failure_names_its_place_and_spares_the_device(subject: &Subject) -> Result<()> {
    let queue = &subject.queue;
    let grid = Grid::new([2, 3], [4, 2]);
    // The same launch fails twice, and then passes.
    let mut x = queue.upload(&[0; 48])?;
    let mut y = queue.upload(&[0; 48])?;
    for bad in [Some((6, 5)), Some((1, 2)), None] {
        let mut values: Vec<i32> = (1..=48).collect();
        bad.inspect(|(column, row)| values[row * 8 + column] = 0);
        queue.copy(&mut x, &queue.upload(&values)?)?;
        queue.fill(&mut y, -1)?;
        subject.launch("messages", "copy_positive", grid, (&x, &mut y))?;
        if let Some((i, j)) = bad {
            let (item, group) = ((i % 4, j % 2, 0), (i / 4, j / 2, 0));
            assert_eq!(
                failure(queue.synchronize()),
                format!(
                    "{NOT_POSITIVE}, in item {item:?} of group {group:?} of kernel `copy_positive`"
                )
            );
            // That item has ended at its assertion, and all others have gone on.
            values[j * 8 + i] = -1;
        }
        assert_eq!(queue.download(&y)?, values);
    }
    Ok(())
}

fn all_failed_items_are_counted(subject: &Subject) -> Result<()> {
    let values: Vec<i32> = (0..300).map(|i| i % 3).collect();
    let (x, mut y) = (
        subject.queue.upload(&values)?,
        subject.queue.upload(&values)?,
    );
    for _ in 0..2 {
        subject.launch("messages", "copy_positive", Grid::new(3, 100), (&x, &mut y))?;
        let text = failure(subject.queue.synchronize());
        assert!(
            text.ends_with("`copy_positive`; 99 more items failed an assertion"),
            "{text}"
        );
    }
    Ok(())
}

fn only_the_queue_that_failed_hears_of_it(subject: &Subject) -> Result<()> {
    let kernel = subject.kernel("messages", "copy_positive")?;
    let inputs = [[1, 1, 1], [1, 0, 1], [1, 1, 1], [1, 1, 0]];
    let mut jobs = Vec::new();
    for input in inputs {
        let queue = subject.device.queue()?;
        jobs.push((queue.upload(&input)?, queue.upload(&input)?, queue));
    }
    for (x, y, queue) in &mut jobs {
        // SAFETY: the buffers have an element for each item.
        unsafe { queue.launch(&kernel, Grid::new(1, 3), (&*x, y)) }?;
    }
    // The queues that pass are asked first, while the others' records wait.
    for index in [0, 2] {
        jobs[index].2.synchronize()?;
    }
    for (index, item) in [(3, 2), (1, 1)] {
        assert_eq!(
            failure(jobs[index].2.synchronize()),
            not_positive("copy_positive", item)
        );
    }

    // These launches differ only within a struct.
    let (passing, failing) = (&jobs[0].2, &jobs[1].2);
    launch_boxed(subject, failing, [7, 0, 7])?;
    launch_boxed(subject, passing, [7, 1, 7])?;
    passing.synchronize()?;
    assert_eq!(failure(failing.synchronize()), not_positive("boxed", 0));
    Ok(())
}

fn a_failure_lies_at_its_launch_and_reaches_readers(subject: &Subject) -> Result<()> {
    let (queue, reader) = (&subject.queue, subject.device.queue()?);
    let (good, bad) = (queue.upload(&[5])?, queue.upload(&[0])?);
    let [mut first, mut second, mut copied] = [(); 3].map(|()| queue.upload(&[0]).unwrap());
    subject.launch(
        "messages",
        "copy_positive",
        Grid::new(1, 1),
        (&good, &mut first),
    )?;
    let between = queue.record()?;
    subject.launch(
        "messages",
        "copy_positive",
        Grid::new(1, 1),
        (&bad, &mut second),
    )?;
    reader.copy(&mut copied, &second)?;

    let expected = not_positive("copy_positive", 0);
    assert_eq!(failure(reader.download(&copied)), expected);
    between.wait()?;
    assert_eq!(reader.download(&first)?, [5]);
    assert_eq!(failure(queue.synchronize()), expected);
    Ok(())
}

fn a_graph_fails_its_queue(subject: &Subject) -> Result<()> {
    let kernel = subject.kernel("messages", "boxed")?;
    let mut recording = subject.device.record_graph()?;
    for value in [1, 0, 2] {
        recording.launch(&kernel, Grid::new(1, 1), ([0, value, 0],))?;
    }
    let mut graph = recording.build()?;
    for _ in 0..2 {
        // SAFETY: the kernel uses no memory.
        unsafe { graph.replay(&subject.queue) }?;
        launch_boxed(subject, &subject.device.queue()?, [0, 3, 0])?;
        assert_eq!(
            failure(subject.queue.synchronize()),
            not_positive("boxed", 0)
        );
        subject.device.synchronize()?;
    }
    Ok(())
}

fn more_failed_launches_than_slots_report_one_of_them(subject: &Subject) -> Result<()> {
    for other in 0..270 {
        launch_boxed(subject, &subject.queue, [other, 0, 0])?;
    }
    assert_eq!(
        failure(subject.queue.synchronize()),
        not_positive("boxed", 0)
    );
    launch_boxed(subject, &subject.queue, [0, 1, 0])
}

fn a_full_printf_buffer_costs_no_assertion(subject: &Subject) -> Result<()> {
    kernel_with_small_ring(subject, "noisy")?;
    let mut outcome = Ok(());
    printed_and_noted(|| {
        subject.launch("messages", "noisy", Grid::new(1, 40), (39_u32,))?;
        outcome = subject.queue.synchronize();
        Ok(())
    })?;
    let text = failure(outcome);
    assert_eq!(
        text,
        "assertion `offload_global_id(0) != failing` failed at odd\\u{1b}[2Jname.c:200, in item (39, 0, 0) \
         of group (0, 0, 0) of kernel `noisy`"
    );
    Ok(())
}

fn the_other_items_pass_a_barrier(subject: &Subject) -> Result<()> {
    // SPIR-V leaves a barrier undefined that some items do not reach.
    let is_spirv =
        subject.device.backend() == Backend::LevelZero || offload_conformance::is_spirv_alone();
    let mut values: Vec<i32> = (1..=160).collect();
    values[80..if is_spirv { 160 } else { 150 }].fill(0);
    let (x, mut y) = (
        subject.queue.upload(&values)?,
        subject.queue.upload(&[0; 160])?,
    );
    subject.launch("messages", "before_barrier", Grid::new(2, 80), (&x, &mut y))?;
    let text = failure(subject.queue.synchronize());
    assert!(
        text.contains("of group (1, 0, 0) of kernel `before_barrier`"),
        "{text}"
    );
    assert_eq!(subject.queue.download(&y)?, values);
    Ok(())
}

fn cuda_source_asserts_in_templates_and_called_functions(subject: &Subject) -> Result<()> {
    subject.launch("messages_cuda", "below<8>", Grid::new(1, 4), (5,))?;
    assert_eq!(
        failure(subject.queue.synchronize()),
        "assertion `value + threadIdx.x < Limit && \"too large\"` failed at messages.cu:30 in \
         `void below(int) [Limit = 8]`, in item (3, 0, 0) of group (0, 0, 0) of kernel `below<8>`"
    );
    let mut y = subject.queue.upload(&[-1])?;
    subject.launch("messages_cuda", "call", Grid::new(1, 1), (3, &mut y))?;
    assert_eq!(
        failure(subject.queue.synchronize()),
        "assertion `n < 3` failed at messages.cu:20 in `int ones(int)`, in item (0, 0, 0) of \
         group (0, 0, 0) of kernel `call`"
    );
    assert_eq!(subject.queue.download(&y)?, [-1]);
    subject.launch("messages_cuda", "call", Grid::new(1, 1), (2, &mut y))?;
    assert_eq!(subject.queue.download(&y)?, [3]);
    Ok(())
}

fn ndebug_removes_assertions(subject: &Subject) -> Result<()> {
    let mut y = subject.queue.upload(&[1])?;
    subject.launch("messages", "unchecked", Grid::new(1, 1), (&mut y,))?;
    assert_eq!(subject.queue.download(&y)?, [11]);
    Ok(())
}
